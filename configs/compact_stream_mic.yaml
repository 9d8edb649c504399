# compact_stream for a microphone array: TAU's, or the one that the dataset describes.
base: compact_stream
features: {parts: {soundfield: mic}}
