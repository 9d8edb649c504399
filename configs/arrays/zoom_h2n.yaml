# The Zoom H2n in its spatial audio mode: ACN order, with nothing in Z.
ambisonics: acn
horizontal: true
