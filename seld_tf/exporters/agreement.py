"""Whether an export gives what Keras gives."""

from dataclasses import replace

import numpy as np

from seld_tf.errors import SeldError
from seld_tf.geometry import separation, spread, to_vectors
from seld_tf.inference import Card
from seld_tf.inference.chunker import Frames
from seld_tf.inference.decoder import decode

FLOAT_LIMITS = (1e-3, 0.5)  # the most that activity and direction (in degrees) may differ
# The most that an event's confidence and direction may differ, and the share of them that may.
EVENT_LIMITS = (0.1, 5.0, 0.05)
_FAINT = 0.05
_STRONGEST_SHARE = 0.25  # of the frames, which count as events if the model hears none


def probe(card: Card, seconds: int) -> np.ndarray:
    """Audio for the model's microphones: in each second, another sound from another direction."""
    rng, rate, windowing = np.random.default_rng(0), card.sample_rate, card.windowing
    time, hz = np.arange(rate) / rate, np.fft.rfftfreq(rate, 1 / rate)
    sounds = []
    for vector in rng.permutation(spread(seconds)):
        pitch = np.exp(rng.uniform(np.log(90), np.log(1500))) * (1 + rng.uniform(-0.2, 0.2) * time)
        buzz = (np.cumsum(pitch) / rate) % 1 - 0.5
        envelope = (time < rng.uniform(0.3, 0.8)) * np.exp(-time * rng.uniform(0, 8))
        sound = (rng.uniform() * buzz + rng.uniform(0, 0.3) * rng.normal(size=rate)) * envelope
        colour = np.exp(np.interp(hz, np.geomspace(100, rate / 2, 8), rng.normal(size=8)))
        gains = np.vstack([array.response(vector[None], hz)[0] for array in card.layout.arrays])
        sounds.append(np.fft.irfft(np.fft.rfft(sound) * colour * gains, rate).T)
    samples = np.concatenate(sounds)
    samples = samples[: len(samples) // windowing.hop * windowing.hop]
    return (0.01 * samples + 1e-4 * rng.normal(size=samples.shape)).astype(np.float32)


def _angles(found: Frames, expected: Frames) -> np.ndarray:
    pair = [(f["azimuth"].astype(float), f["elevation"].astype(float)) for f in (found, expected)]
    return separation(to_vectors(*pair[0]), to_vectors(*pair[1]))


def differences(found: Frames, expected: Frames) -> tuple[float, float]:
    """The largest in activity, and the mean in degrees."""
    activity = np.abs(found["activity"] - expected["activity"])
    return float(activity.max()), float(_angles(found, expected).mean())


def require_same_frames(name: str, card: Card, found: Frames, expected: Frames) -> None:
    # Raw phase jumps by 2π at its seam, and a silent class's direction is ill-defined.
    phase = any("spectrum" in config["features"]["parts"] for config in card.configs)
    activity = np.percentile(np.abs(found["activity"] - expected["activity"]), 90 if phase else 100)
    angles = _angles(found, expected)
    if card.thresholds.follow:  # the order of its sources' weakest peaks is a matter of rounding
        angles = np.where(expected["activity"] > _FAINT, angles, 0)
    degrees = np.percentile(angles, 90 if phase else 99)
    if not (activity <= FLOAT_LIMITS[0] and degrees <= FLOAT_LIMITS[1]):
        raise SeldError(
            f"{name}: expected results within {FLOAT_LIMITS[0]} and {FLOAT_LIMITS[1]}° of Keras, "
            f"found {activity:.2g} and {degrees:.2g}°; nothing was exported"
        )


def require_same_events(name: str, card: Card, found: Frames, expected: Frames) -> None:
    """Each event that either gives must be in the other, with its class, at nearly its confidence
    and direction. One that lay at the threshold anyway may then fall on either side of it."""
    confidence, degrees, share = EVENT_LIMITS
    strong = float(np.quantile(expected["activity"].max(axis=1), 1 - _STRONGEST_SHARE))
    start = min(card.thresholds.start, strong)
    thresholds = replace(card.thresholds, start=start, release=min(start, card.thresholds.release))
    change, angles = found["activity"] - expected["activity"], _angles(found, expected)
    seconds = differing = 0.0
    for frames in (found, expected):
        decoder = decode([frames], card.classes, card.hop_seconds, thresholds)
        decoder.finish()
        for event in decoder.events:
            assert event.trajectory is not None
            rows = np.rint(event.trajectory[:, 0] / card.hop_seconds).astype(int)
            cells = rows, card.classes.index(event.label)
            seconds += event.offset - event.onset
            if not (
                abs(change[cells].mean()) <= confidence and np.median(angles[cells]) <= degrees
            ):
                differing += event.offset - event.onset
    if differing > share * seconds or not np.isfinite(change).all():
        raise SeldError(
            f"{name}: expected the events that Keras gives, within {confidence} in confidence and "
            f"{degrees:g}°; found that {differing / (seconds or 1):.0%} of their time differs. "
            "Nothing was exported; leave out --quantize"
        )
