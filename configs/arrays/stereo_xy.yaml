# Two cardioids at one point, 90° apart: left, then right.
microphones: [[0, 0], [0, 0]]
facing: [[45, 0], [-45, 0]]
pattern: cardioid
