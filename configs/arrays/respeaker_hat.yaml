# The ReSpeaker 4-mic HAT for the Raspberry Pi. The front is the microphone of channel 3.
# The positions are those of ODAS's settings, and have not been checked against the maker's drawing.
microphones:
  - [-0.0405, 0]
  - [0, 0.0405]
  - [0.0405, 0]
  - [0, -0.0405]
