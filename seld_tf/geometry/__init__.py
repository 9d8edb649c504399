"""Directions, and the microphones that hear them."""

from seld_tf.geometry.angles import (
    angles_of,
    between,
    cartesian,
    separation,
    spread,
    to_angles,
    to_vectors,
    wrap,
)
from seld_tf.geometry.arrays import FOA, TAU_ARRAY, Array, arrays_of
from seld_tf.geometry.channels import (
    FOA_XYZ,
    FORMATS,
    SPEED_OF_SOUND,
    TETRAHEDRON,
    Format,
    foa_gains,
)

__all__ = [
    "FOA",
    "FOA_XYZ",
    "FORMATS",
    "SPEED_OF_SOUND",
    "TAU_ARRAY",
    "TETRAHEDRON",
    "Array",
    "Format",
    "angles_of",
    "arrays_of",
    "between",
    "cartesian",
    "foa_gains",
    "separation",
    "spread",
    "to_angles",
    "to_vectors",
    "wrap",
]
