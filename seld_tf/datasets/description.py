"""What a dataset's files say about it: its classes, its array, and which edition it is."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from seld_tf import audio
from seld_tf.audio.dead_channels import ChannelWatch
from seld_tf.datasets import editions, frame_files
from seld_tf.datasets.dataset import Recording, needs_elevation
from seld_tf.datasets.editions import Edition
from seld_tf.errors import SeldError
from seld_tf.events import MAX_CLASSES, clean_name, delimited, name_key, read_events
from seld_tf.geometry import FOA, Array

CLASSES_FILE = "classes.txt"
TERMS_FILE = "terms.txt"
ARRAY_FILE = "array.yaml"
_PROBE_SECONDS = 3

# Takes a fault. `check` collects them; everything else stops at the first.
Report = Callable[[str], None]


def refuse(message: str) -> None:
    raise SeldError(message)


def listed_classes(*folders: Path) -> tuple[str, ...] | None:
    """The names in the first `classes.txt` of these folders."""
    for path in (folder / CLASSES_FILE for folder in folders):
        if path.is_file():
            names = tuple(filter(None, map(clean_name, delimited.read_lines(path))))
            if not 0 < len(set(names)) == len(names) <= MAX_CLASSES:
                raise SeldError(f"{path}: expected 1 to {MAX_CLASSES} distinct names, one a line")
            return names
    return None


def listed_array(*folders: Path) -> Array | None:
    """The microphones in the first `array.yaml` or `array.sofa` of these folders."""
    for path in (folder / name for folder in folders for name in (ARRAY_FILE, "array.sofa")):
        if path.is_file():
            from seld_tf.config import load_array

            return load_array(path)
    return None


def named_classes(labels: Iterable[Path], report: Report = refuse) -> tuple[str, ...]:
    """The classes that event lists name, in order. Letter case makes no second class."""
    spellings: Counter[str] = Counter()
    for path in labels:
        try:
            events = read_events(path, needs_elevation=False, needs_direction=False)
            spellings.update(event.label for event in events)
        except SeldError as error:
            report(str(error))
    names = {name_key(name): name for name, _ in reversed(spellings.most_common())}
    if len(names) > MAX_CLASSES:
        raise SeldError(f"expected at most {MAX_CLASSES} classes, found {len(names)} in the labels")
    return tuple(names[key] for key in sorted(names))


def without_labelled_elevation(array: Array | None, labels: Iterable[Path]) -> Array | None:
    """The array, as a horizontal one if it is flat and some of these event lists leave it out."""
    if not array or needs_elevation(array) or array.horizontal:
        return array
    for path in labels:
        with suppress(SeldError):  # it is named when its events are read
            events = read_events(path, needs_elevation=False, needs_direction=False)
            if any("elevation" in event.ambiguous for event in events):
                return replace(array, horizontal=True)
    return array


def without_recorded_elevation(
    array: Array | None, recordings: Sequence[Recording]
) -> Array | None:
    """The array, as a horizontal one if it is FOA and the recordings start with nothing in Z."""
    foa = array or FOA
    if not foa.ambisonics or foa.horizontal or "foa" not in recordings[0].audio:
        return array
    for recording in {r.name: r for r in (*recordings[:2], recordings[-1])}.values():
        try:
            header = audio.read_header(take := recording.audio["foa"])
            samples = audio.read_excerpt(take, 0, _PROBE_SECONDS, header.rate)
            layout = audio.Layout((foa,), header.rate).as_stated(take, header.ambisonics)
            watch = ChannelWatch(take, layout.arrays[0], header.rate, header.channels, live=True)
            watch.push(samples[:, layout.picks(take, header.channels)], last=True)
        except SeldError:
            return array  # it is named when it is read
        if not watch.lacked_z:
            return array
    return replace(foa, horizontal=True)


def are_frames(labels: Sequence[Path]) -> bool:
    """Whether these label files list frames, and not events."""
    return bool(labels) and frame_files.holds_frames(max(labels, key=lambda p: p.stat().st_size))


def find_edition(
    files: Iterable[Path], labels: Sequence[Path], classes: tuple[str, ...] | None
) -> Edition | None:
    """Which of the challenge's datasets has such file names, labels and listed classes, if any.
    That a user's classes are among TAU's does not make the data TAU's."""
    by_names = editions.recognise(files)
    by_classes = next((e for e in editions.BY_YEAR.values() if e.classes == classes), None)
    if not labels and by_names and by_names.year > 2019:
        return by_names
    if are_frames(labels):
        return next((e for e in (by_names, by_classes) if e and e.year > 2019), None)
    if classes:
        return by_classes if by_classes == editions.TAU_2019 else None
    if by_names == editions.TAU_2019 or not labels or _has_tau_header(labels[0]):
        return editions.TAU_2019
    return None


def _has_tau_header(path: Path) -> bool:
    return "sound_event_recording" in "".join(delimited.read_lines(path)[:50]).lower()


def unnumbered(where: object) -> SeldError:
    """The error for frame files whose class numbers nothing explains."""
    return SeldError(
        f"{where}: expected labels with a header of class, onset, offset, azimuth and elevation; "
        f"for frame files, expected a {CLASSES_FILE} that lists the classes in order"
    )
