"""The challenge's two formats, and the ways in which a file holds first-order ambisonics (FOA)."""

from typing import Literal

import numpy as np

from seld_tf.geometry.angles import to_vectors

Format = Literal["foa", "mic"]
# A model that needs both formats takes their channels side by side, in this order.
FORMATS: tuple[Format, ...] = ("foa", "mic")
SPEED_OF_SOUND = 343.0

# Inside the toolkit, FOA is in ACN order: W, Y, Z, X. These are the channels of x, y and z.
FOA_XYZ = (3, 1, 2)
FOA_CHANNELS = 4
# Higher orders add channels after those.
AMBISONIC_CHANNELS = tuple((order + 1) ** 2 for order in range(1, 8))

Ambisonics = Literal["acn", "fuma", "a_format"]
TITLES = {"acn": "AmbiX", "fuma": "FuMa B-format", "a_format": "A-format"}
CHANNEL_NAMES: dict[Ambisonics, tuple[str, ...]] = {
    "acn": ("W", "Y", "Z", "X"),
    "fuma": ("W", "X", "Y", "Z"),
    "a_format": ("FLU", "FRD", "BLD", "BRU"),  # front-left-up, and so on
}


def foa_gains(vectors: np.ndarray) -> np.ndarray:
    """SN3D gains `(..., 4)` of plane waves that come from unit vectors `(..., 3)`."""
    gains = np.ones((*vectors.shape[:-1], FOA_CHANNELS))
    gains[..., FOA_XYZ] = vectors
    return gains


_CORNERS = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) / np.sqrt(3)
# Each maps a row of samples in ACN order, with SN3D gains, to a row of the file.
FROM_ACN: dict[Ambisonics, np.ndarray] = {
    "acn": np.eye(FOA_CHANNELS),
    "fuma": np.eye(FOA_CHANNELS)[:, [0, *FOA_XYZ]] * [np.sqrt(0.5), 1, 1, 1],  # W is 3 dB down
    "a_format": foa_gains(_CORNERS).T / 2,  # four cardioids
}
TO_ACN = {name: np.linalg.inv(matrix).astype(np.float32) for name, matrix in FROM_ACN.items()}

# TAU's four capsules, in metres. They sit on a rigid sphere.
TETRAHEDRON = 0.042 * to_vectors([45, -45, 135, -135], [35, -35, -35, 35])
