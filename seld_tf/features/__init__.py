"""Front ends as Keras layers. Each takes `(batch, samples, channels)` and returns
`(batch, frames, bins, channels)`, with frame t centred on sample t × hop."""

from seld_tf.features.frontend import FrontEnd, Standardize, heard
from seld_tf.features.layers import (
    ArrayField,
    GccPhat,
    Intensity,
    LogMel,
    MagnitudePhase,
    SoundField,
)

__all__ = [
    "ArrayField",
    "FrontEnd",
    "GccPhat",
    "Intensity",
    "LogMel",
    "MagnitudePhase",
    "SoundField",
    "Standardize",
    "heard",
]
