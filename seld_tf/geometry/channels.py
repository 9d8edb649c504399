"""The two four-channel formats of the challenge, and their channel order."""

from typing import Literal

import numpy as np

from seld_tf.geometry.angles import to_vectors

Format = Literal["foa", "mic"]

# A model that needs both formats takes their channels side by side, in this order.
FORMATS: tuple[Format, ...] = ("foa", "mic")
CHANNELS = 4
SPEED_OF_SOUND = 343.0

# FOA is in ACN order: W, Y, Z, X. These are the channels of the x, y and z axes.
FOA_XYZ = (3, 1, 2)
MIC_PAIRS = ((0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3))


def from_fuma(samples: np.ndarray) -> np.ndarray:
    """FuMa B-format `(..., 4)` is W, X, Y, Z, with W 3 dB down. Gives ACN order with SN3D gains."""
    return samples[..., [0, 2, 3, 1]] * np.array([np.sqrt(2), 1, 1, 1], np.float32)


def foa_gains(vectors: np.ndarray) -> np.ndarray:
    """SN3D gains `(..., 4)` of plane waves that come from unit vectors `(..., 3)`."""
    gains = np.ones((*vectors.shape[:-1], CHANNELS))
    gains[..., FOA_XYZ] = vectors
    return gains


# TAU's four capsules, in metres. They sit on a rigid sphere.
TETRAHEDRON = 0.042 * to_vectors([45, -45, 135, -135], [35, -35, -35, 35])
