"""Directions, and the microphones that hear them."""

from seld_tf.geometry.angles import (
    angles_of,
    cartesian,
    separation,
    spread,
    to_angles,
    to_vectors,
    wrap,
)
from seld_tf.geometry.channels import (
    CHANNELS,
    FOA_XYZ,
    FORMATS,
    MIC_PAIRS,
    SPEED_OF_SOUND,
    TETRAHEDRON,
    Format,
    foa_gains,
    from_fuma,
)

__all__ = [
    "CHANNELS",
    "FOA_XYZ",
    "FORMATS",
    "MIC_PAIRS",
    "SPEED_OF_SOUND",
    "TETRAHEDRON",
    "Format",
    "angles_of",
    "cartesian",
    "foa_gains",
    "from_fuma",
    "separation",
    "spread",
    "to_angles",
    "to_vectors",
    "wrap",
]
