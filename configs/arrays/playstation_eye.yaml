# The PlayStation Eye: a line, with the microphone of channel 4 on the left.
# The positions are those of ODAS's settings, and have not been checked against the maker's drawing.
microphones:
  - [0, -0.03]
  - [0, 0.01]
  - [0, -0.01]
  - [0, 0.03]
