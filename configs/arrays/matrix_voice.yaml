# The Matrix Voice. The front is between the microphones of channels 5 and 6.
# The positions are those of ODAS's settings, and have not been checked against the maker's drawing.
microphones:
  - [0, 0]
  - [-0.0381, 0.0036]
  - [-0.021, 0.032]
  - [0.012, 0.0364]
  - [0.0359, 0.0133]
  - [0.0328, -0.0198]
  - [0.005, -0.038]
  - [-0.0266, -0.0276]
