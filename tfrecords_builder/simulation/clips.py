"""A user's folders of dry sounds, dealt into splits that share no clip."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seld_tf import audio, storage
from seld_tf.console import note
from seld_tf.datasets.listing import walk
from seld_tf.datasets.splits import SPLIT_ORDER
from seld_tf.errors import SeldError
from seld_tf.events import MAX_CLASSES, clean_name, name_key
from seld_tf.storage.paths import PathLike
from tfrecords_builder.simulation.responses import MeasuredRoom

_STEP_SECONDS = 0.01
_SILENT = 1e-5  # in power, beside a clip's loudest step; this is trimmed from its ends
_PAUSE_SECONDS = 0.5  # a longer silence within a clip ends one sound and starts another
_BLOCK_STEPS = 500
_BACKGROUND_SECONDS = 20


@dataclass(frozen=True)
class Clip:
    """`spans` are the start and end, in seconds, of each stretch in which it sounds."""

    path: Path
    fingerprint: str
    spans: tuple[tuple[float, float], ...]

    def draw(self, rng: np.random.Generator, longest: float, rate: int) -> np.ndarray:
        """One sound from its first channel, at unit RMS: whole, or a part that fades in and out."""
        start, end = self.spans[rng.integers(len(self.spans))]
        start += rng.uniform(0, max(0, end - start - longest))
        samples = audio.read_excerpt(self.path, start, min(end - start, longest), rate)[:, 0]
        edge = np.minimum(np.arange(len(samples)), np.arange(len(samples))[::-1]) + 1
        samples = samples * np.minimum(1, edge / (0.001 * rate), dtype=np.float32)
        return samples / (np.sqrt(np.mean(samples**2)) + 1e-20)


def _read(path: Path) -> Clip:
    header, hashed, powers = audio.read_header(path), hashlib.sha256(), [np.zeros(0)]
    step = round(_STEP_SECONDS * header.rate)
    for block in audio.file_blocks(path, step * _BLOCK_STEPS):
        samples = audio.to_float(block[:, 0])
        hashed.update(samples.tobytes())
        powers.append(np.pad(samples, (0, -len(samples) % step)).reshape(-1, step).var(1, float))
    power = np.concatenate(powers)
    if not 0 < power.max(initial=0) < np.inf:
        raise SeldError(f"{path}: expected a sound, found silence or samples that are not finite")
    loud = np.flatnonzero(power > _SILENT * power.max())
    runs = np.split(loud, np.flatnonzero(np.diff(loud) * _STEP_SECONDS > _PAUSE_SECONDS) + 1)
    runs = [run for run in runs if power[run].max() > np.sqrt(_SILENT) * power.max()]
    seconds = step / header.rate
    spans = tuple((float(run[0] * seconds), float((run[-1] + 1) * seconds)) for run in runs)
    return Clip(path, hashed.hexdigest()[:20], spans)


def read_clips(folder: PathLike) -> list[Clip]:
    """The different sounds in and below a folder."""
    clips = {clip.fingerprint: clip for clip in map(_read, walk(Path(folder), audio.SUFFIXES))}
    if not clips:
        raise SeldError(f"{folder}: expected a folder with audio files, found none")
    return list(clips.values())


def read_classes(folder: PathLike) -> dict[str, list[Clip]]:
    """The clips of each subfolder, under its name."""
    root = Path(folder)
    files = walk(root, audio.SUFFIXES)
    loose = [path.name for path in files if path.parent == root]
    if loose or not files:
        raise SeldError(
            f"{root}: expected a subfolder of sounds for each class, found "
            + (f"{loose[0]} outside any" if loose else "no sounds")
        )
    names = sorted({path.relative_to(root).parts[0] for path in files})
    usable = {name_key(name) for name in names if clean_name(name).isprintable()} - {""}
    if not len(names) == len(usable) <= MAX_CLASSES:
        raise SeldError(
            f"{root}: expected up to {MAX_CLASSES} printable class names that differ by more than "
            "letter case and spaces"
        )
    classes, homes = (
        {clean_name(name): read_clips(root / name) for name in names},
        dict[str, Clip](),
    )
    for clip in (clip for clips in classes.values() for clip in clips):
        if (first := homes.setdefault(clip.fingerprint, clip)) != clip:
            raise SeldError(f"{clip.path}: expected one class for a sound, found {first.path} too")
    return classes


def check_enough_for_splits(classes: dict[str, list[Clip]], folder: PathLike) -> None:
    if few := [name for name, clips in classes.items() if len(clips) < len(SPLIT_ORDER)]:
        note(f"With fewer than four clips, these classes miss some splits: {', '.join(few)}")
    if max(map(len, classes.values())) < 2:
        raise SeldError(
            f"{folder}: expected two clips of some class, to train and to test; found one"
        )


def deal[Dealt: (Clip, MeasuredRoom)](clips: Sequence[Dealt], split: int, seed: int) -> list[Dealt]:
    """A split's share of clips or of rooms."""
    order = sorted(clips, key=lambda clip: storage.digest([seed, clip.fingerprint]))
    return order[SPLIT_ORDER.index(split) :: len(SPLIT_ORDER)]


def background(
    clips: Sequence[Clip], rng: np.random.Generator, count: int, rate: int
) -> np.ndarray:
    """With its clips, a `scenes.Background`: one recording, shifted in each row."""
    samples = clips[int(rng.integers(len(clips)))].draw(rng, _BACKGROUND_SECONDS, rate)
    return np.stack([np.roll(samples, row * len(samples) // count) for row in range(count)])
