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
_FAINT = 0.05  # which of a locator's fainter peaks become sources is a matter of rounding
_NEARNESS = 20  # how much more a source counts as a match if it lies in the same direction
_STRONGEST_SHARE = 0.25  # of the frames, which count as events if the model hears none


def _locates(card: Card) -> bool:
    return card.finds_others or not card.names_sources


def probe(card: Card, seconds: int) -> np.ndarray:
    """Audio for the model's microphones: in each second, another sound from another direction. For
    a locator, the second half has two at once."""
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
    if _locates(card):
        half = len(samples) // 2
        samples[-half:] += samples[:half]
    samples = samples[: len(samples) // windowing.hop * windowing.hop]
    return (0.01 * samples + 1e-4 * rng.normal(size=samples.shape)).astype(np.float32)


def _source_vectors(frames: Frames, rows: np.ndarray) -> np.ndarray:
    return to_vectors(
        *(frames[f"source_{a}"][rows].astype(float) for a in ("azimuth", "elevation"))
    )


def _nearest(
    frames: Frames, rows: np.ndarray, labels: np.ndarray, vectors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """In each of these frames, the activity and the direction of the source that best matches this
    class and direction."""
    index, own = np.arange(len(rows)), _source_vectors(frames, rows)
    presence, scores = frames["presence"][rows], frames["scores"][rows, :, labels]
    nearness = np.exp(_NEARNESS * (np.einsum("nsx,nx->ns", own, vectors) - 1))
    best = np.argmax((presence + 1e-6) * scores * nearness, axis=1)
    return (presence * scores)[index, best], own[index, best]


def _changes(found: Frames, expected: Frames, *where: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By how much the `_nearest` sources differ, in activity and in degrees."""
    (activity, vectors), (true, true_vectors) = (_nearest(f, *where) for f in (found, expected))
    return activity - true, separation(vectors, true_vectors)


def _source_changes(card: Card, found: Frames, expected: Frames) -> tuple[np.ndarray, np.ndarray]:
    """`_changes` for every source that either has. Their order within a frame does not count."""
    changes, least = [(np.zeros(1), np.zeros(1))], _FAINT if _locates(card) else 0
    for frames in (found, expected):
        rows, places = np.nonzero(~(frames["presence"] < least))  # NaN counts too
        labels = frames["scores"][rows, places].argmax(axis=1)
        vectors = _source_vectors(frames, rows)[np.arange(len(rows)), places]
        changes.append(_changes(found, expected, rows, labels, vectors))
    activity, degrees = map(np.concatenate, zip(*changes, strict=True))
    return np.abs(activity), degrees


def differences(card: Card, found: Frames, expected: Frames) -> tuple[float, float]:
    """The largest in activity, and the mean in degrees."""
    activity = np.abs(found["activity"] - expected["activity"])
    return float(activity.max()), float(_source_changes(card, found, expected)[1].mean())


def require_same_frames(name: str, card: Card, found: Frames, expected: Frames) -> None:
    # Rounding can flip a raw phase at its seam, or which of two equal peaks a namer listens to.
    # And a silent class's direction is ill-defined.
    flips = card.finds_others or any("spectrum" in c["features"]["parts"] for c in card.configs)
    strongest = np.abs(found["activity"] - expected["activity"])
    of_sources, degrees = np.percentile(
        _source_changes(card, found, expected), 90 if flips else 99, axis=1
    )
    activity = np.maximum(np.percentile(strongest, 90 if flips else 100), of_sources)
    if not (activity <= FLOAT_LIMITS[0] and degrees <= FLOAT_LIMITS[1]):
        raise SeldError(
            f"{name}: expected results within {FLOAT_LIMITS[0]} and {FLOAT_LIMITS[1]}° of Keras, "
            f"found {activity:.2g} and {degrees:.2g}°; nothing was exported"
        )


def require_same_names(name: str, card: Card, found: Frames, expected: Frames) -> None:
    """For a tagger. Rounding to 8 bits can tip a close choice, so a few sources may differ."""
    confidence, degrees, _ = EVENT_LIMITS
    changes = np.percentile(_source_changes(card, found, expected), 85, axis=1)
    if not (changes[0] <= confidence and changes[1] <= degrees):
        raise SeldError(
            f"{name}: expected results within {confidence} and {degrees:g}° of LiteRT's, found "
            f"{changes[0]:.2g} and {changes[1]:.2g}°; nothing was exported"
        )


def require_same_events(name: str, card: Card, found: Frames, expected: Frames) -> None:
    """Each event that either gives must be in the other, with its class, at nearly its confidence
    and direction. One that lay at the threshold anyway may then fall on either side of it."""
    confidence, degrees, share = EVENT_LIMITS
    strong = float(np.quantile(expected["activity"].max(axis=1), 1 - _STRONGEST_SHARE))
    start = min(card.thresholds.start, strong)
    thresholds = replace(card.thresholds, start=start, release=min(start, card.thresholds.release))
    seconds = differing = 0.0
    for frames in (found, expected):
        decoder = decode([frames], card.classes, card.hop_seconds, thresholds)
        decoder.finish()
        for event in decoder.events:
            assert event.trajectory is not None
            rows = np.rint(event.trajectory[:, 0] / card.hop_seconds).astype(int)
            labels = np.full(len(rows), card.classes.index(event.label))
            vectors = to_vectors(*event.trajectory[:, 1:].T)
            change, angles = _changes(found, expected, rows, labels, vectors)
            seconds += event.offset - event.onset
            if not (abs(change.mean()) <= confidence and np.median(angles) <= degrees):
                differing += event.offset - event.onset
    if differing > share * seconds or not np.isfinite(found["presence"]).all():
        raise SeldError(
            f"{name}: expected the events that Keras gives, within {confidence} in confidence and "
            f"{degrees:g}°; found that {differing / (seconds or 1):.0%} of their time differs. "
            "Nothing was exported; leave out --quantize"
        )
