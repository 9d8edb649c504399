# FuMa B-format: W, X, Y, Z, with W 3 dB down.
ambisonics: fuma
