"""Points a beam at each source of about a second of audio, and gives YAMNet's patch for it.

A window of the locator's frames has a block in its middle, whose sources it names. `xp` is `numpy`,
or the same functions for tensors, so that a SavedModel listens in the very same way.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from seld_tf.geometry import Array, spread
from seld_tf.geometry.beams import Beamformer
from seld_tf.inference.tagging import yamnet
from seld_tf.inference.tagging.yamnet import Yamnet

BLOCK, MARGIN = 6, 3  # in the locator's frames
WINDOW = BLOCK + 2 * MARGIN
FRAME_SAMPLES = yamnet.FRAMES * yamnet.HOP // WINDOW
WINDOW_SAMPLES = (yamnet.FRAMES - 1) * yamnet.HOP + yamnet.WINDOW
LEAD_SAMPLES = (FRAME_SAMPLES + yamnet.WINDOW - yamnet.HOP) // 2  # before a first frame's centre
LEAST_PRESENCE = 0.45
_MOST_BEAMS = 4
_PARTS = 4  # of a window, in each of which a beam stands still
_APART, _FOLLOWED = (math.cos(math.radians(degrees)) for degrees in (25, 32))
_GRID = spread(1000).astype(np.float32)  # about 6° apart
_DIFFUSE = 2.0
_ABSENT_GAIN = 0.1
_LEVEL = 1.0  # the RMS of a patch's bands, at which YAMNet names sources best


class Aim(NamedTuple):
    """Where the beams of a window point. Those that have a source come first.

    Attributes:
        owners: `(WINDOW, sources, beams)`: 1 where a source is that beam's.
        presence: `(beams, WINDOW)`, of its source.
        directions: `(beams, parts, 3)`, of any length.
    """

    owners: Any
    presence: Any
    directions: Any

    def used(self, xp: Any = np, fewest: int = 0) -> Aim:
        """Only the beams that have a source, but at least `fewest`."""
        count = xp.maximum(xp.count_nonzero(xp.max(self.presence, axis=1)), fewest)
        return Aim(self.owners[..., :count], self.presence[:count], self.directions[:count])


class Listener:
    def __init__(self, array: Array, model: Yamnet) -> None:
        self._plane, self._model = array.reach.plane, model
        self._beams = Beamformer(array, yamnet.RATE, yamnet.FFT, _DIFFUSE)
        self._waves = self._beams.plane_waves(_GRID)
        times = (np.arange(yamnet.FRAMES) + 0.5) * WINDOW / yamnet.FRAMES - 0.5
        ramps = [np.interp(times, np.arange(WINDOW), row) for row in np.eye(WINDOW)]
        self._fades = np.array(ramps, np.float32)

    def aim(self, presence: Any, vectors: Any, xp: Any = np) -> Aim:
        """From the sources' presence `(WINDOW, sources)` and unit vectors. The first beam goes
        where the block has the most presence, the next where the most is left, and so on."""
        bearings = vectors @ self._plane
        bearings /= xp.sqrt(xp.sum(bearings * bearings, axis=-1, keepdims=True) + 1e-12)
        places = xp.reshape(bearings[MARGIN:-MARGIN], (-1, 3))
        left = xp.reshape(presence[MARGIN:-MARGIN], (-1,))
        left = left * xp.astype(left > LEAST_PRESENCE, "float32")
        cosines = places @ xp.transpose(places)
        nearness, apart = xp.exp(30 * (cosines - 1)), xp.astype(cosines < _APART, "float32")
        axes = []
        for _ in range(_MOST_BEAMS):
            best = xp.argmax(xp.sum(nearness * left, axis=1) * xp.sign(left))
            axes.append(places[best] * xp.sign(left[best]))
            left = left * apart[best]
        cosines = bearings @ xp.stack(axes, axis=1)
        nearest = cosines >= xp.max(cosines, axis=-1, keepdims=True)
        owners = xp.astype(nearest & (cosines > _FOLLOWED), "float32")
        weights = xp.transpose(owners * presence[..., None], (2, 0, 1))
        paths = xp.sum((weights * weights)[..., None] * vectors, axis=2)
        paths = xp.mean(xp.reshape(paths, (_MOST_BEAMS, _PARTS, -1, 3)), axis=2)
        paths += 0.15 * xp.mean(paths, axis=1, keepdims=True)  # where it is silent, its mean
        return Aim(owners, xp.max(weights, axis=2), paths)

    def patches(self, frames: Any, aim: Aim, xp: Any = np) -> Any:
        """`(beams, frames, bands)` from YAMNet's frames of each channel, `(channels, frames,
        samples)`. Each beam fades while its source is silent, and is brought to one level."""
        frames = self._beams.mixed(frames * self._model.taper, xp)
        spectra = xp.fft.rfft(frames, yamnet.FFT)[..., 1:]
        waves = xp.take(self._waves, xp.argmax(aim.directions @ _GRID.T, axis=-1), axis=0)
        bands = xp.abs(self._beams.steer(spectra, waves, xp)) @ self._model.mel

        padded = xp.pad(aim.presence, [(0, 0), (1, 1)])
        around = xp.maximum(xp.maximum(padded[:, :-2], padded[:, 2:]), aim.presence)
        gains = _ABSENT_GAIN + (1 - _ABSENT_GAIN) * xp.minimum(2 * around, 1)
        return levelled(bands * (gains @ self._fades)[..., None], xp)


def levelled(bands: Any, xp: Any = np) -> Any:
    """Patches, from their mel bands' magnitudes."""
    level = xp.sqrt(xp.mean(bands * bands, axis=(1, 2), keepdims=True) + 1e-30)
    return xp.log(bands * (_LEVEL / level) + yamnet.LOG_FLOOR)
