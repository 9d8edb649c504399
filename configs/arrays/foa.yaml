# First-order ambisonics in ACN order (W, Y, Z, X), with SN3D gains (AmbiX) or N3D ones.
ambisonics: acn
