# Mid-side stereo with an omnidirectional mid, as left = mid + side and right = mid − side.
# The stereo data of DCASE 2025 is made so.
microphones: [[0, 0], [0, 0]]
facing: [[90, 0], [-90, 0]]
pattern: cardioid
