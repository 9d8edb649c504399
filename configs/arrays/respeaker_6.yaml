# The ReSpeaker 6-mic circular array. The front is the microphone of channel 5.
# The positions are those of ODAS's settings, and have not been checked against the maker's drawing.
recorded_channels: 8
channels: [1, 2, 3, 4, 5, 6]
microphones:
  - [-0.0232, 0.0401]
  - [-0.0463, 0]
  - [-0.0232, -0.0401]
  - [0.0232, -0.0401]
  - [0.0463, 0]
  - [0.0232, 0.0401]
