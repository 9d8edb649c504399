# compact_foa for a microphone array: TAU's, or the one that the dataset describes.
base: compact_foa
features: {parts: {soundfield: mic}}
