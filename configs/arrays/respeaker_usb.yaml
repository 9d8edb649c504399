# The ReSpeaker USB array v2, with its six-channel firmware. Channel 1 is processed, 6 is playback.
# The front is the microphone of channel 4.
# The positions are those of ODAS's settings, and have not been checked against the maker's drawing.
rate: 16000
recorded_channels: 6
channels: [2, 3, 4, 5]
microphones:
  - [-0.032, 0]
  - [0, -0.032]
  - [0.032, 0]
  - [0, 0.032]
