# The miniDSP UMA-8 in its raw mode. The front is between the microphones of channels 3 and 4.
# The positions are those of ODAS's settings, and have not been checked against the maker's drawing.
recorded_channels: 8
channels: [1, 2, 3, 4, 5, 6, 7]
microphones:
  - [0, 0]
  - [0, 0.043]
  - [0.037, 0.021]
  - [0.037, -0.021]
  - [0, -0.043]
  - [-0.037, -0.021]
  - [-0.037, 0.021]
