"""The TFRecord format: one shard for each recording, one example for each second of it.

An example holds raw little-endian arrays:

- each feature part, `(chunk frames, bins, channels)`, with zeros after the recording's end;
- `events`, float64 `(events, 5)`: index in the recording, class, onset, offset, and the chunk's
  first frame, for each event that touches the chunk;
- `directions`, float32 `(events, chunk frames, 2)`: their azimuth and elevation in degrees;
- `distances`, float32 `(events, chunk frames)`: in metres, or 0 if unknown. Records of
  versions 1 to 3 have none.

The manifest lists each example's byte offset, so that any window can be read directly.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import tensorflow as tf

from seld_tf import storage
from seld_tf.config import Features, parse_features
from seld_tf.datasets import folds
from seld_tf.datasets.editions import BY_YEAR
from seld_tf.errors import SeldError
from seld_tf.events import Event, places_among, with_distances
from seld_tf.metrics import Judge, choose_metric
from seld_tf.storage import paths
from seld_tf.storage.paths import PathLike, Place

KIND = "records"
STATISTICS = "statistics.npz"
FRAMING_BYTES = 16  # a TFRecord's length and two checksums
EVENT_COLUMNS = 5
LABELS = ("events", "directions", "distances")
_READ_CHUNKS = 10


def chunk_frames(features: Features) -> int:
    return features.frames(1.0)


def storage_type(features: Features, part: str) -> str:
    """Quantities that are linear in power would underflow in float16."""
    intensity = part in ("active", "reactive") and not features.unit_intensity
    linear = features.family == "field" or intensity
    return "float32" if linear else "float16"


def encode(
    parts: Mapping[str, np.ndarray],
    first_frame: int,
    events: Mapping[int, Event],
    classes: Sequence[str],
    hop_seconds: float,
) -> bytes:
    """One example, from a whole chunk of each part in its storage type."""
    times = (first_frame + np.arange(len(next(iter(parts.values()))))) * hop_seconds
    rows = [(i, classes.index(e.label), e.onset, e.offset, first_frame) for i, e in events.items()]
    arrays = {
        **parts,
        "events": np.array(rows, "<f8"),
        "directions": np.array([event.directions(times) for event in events.values()], "<f4"),
        "distances": np.nan_to_num([e.distances(times) for e in events.values()]).astype("<f4"),
    }
    example = tf.train.Example()
    for name, values in arrays.items():
        example.features.feature[name].bytes_list.value.append(values.tobytes())
    return example.SerializeToString(deterministic=True)


def decode(examples: Any, features: Features) -> dict[str, Any]:
    """Joins consecutive examples into tensors: parts `(frames, bins, channels)` in their storage
    type, and the `LABELS`."""
    text = tf.io.FixedLenFeature((), tf.string)
    specs = dict.fromkeys([*features.shapes, *LABELS], text)
    raw = tf.io.parse_example(
        examples, specs | {"distances": tf.io.FixedLenFeature((), tf.string, "")}
    )
    decoded = {
        str(part): tf.reshape(
            tf.io.decode_raw(raw[part], storage_type(features, part)), (-1, *size)
        )
        for part, size in features.shapes.items()
    }
    for name, dtype, shape in (
        ("events", tf.float64, (-1, EVENT_COLUMNS)),
        ("directions", tf.float32, (-1, chunk_frames(features), 2)),
        ("distances", tf.float32, (-1, chunk_frames(features))),
    ):
        decoded[name] = tf.reshape(
            tf.io.decode_raw(tf.strings.reduce_join(raw[name]), dtype), shape
        )
    lacking = tf.shape(decoded["events"])[0] - tf.shape(decoded["distances"])[0]
    return decoded | {"distances": tf.pad(decoded["distances"], [[0, lacking], [0, 0]])}


@dataclass(frozen=True)
class Shard:
    """One recording. `offsets` has the start of each example, then the size of the file.
    `fingerprints` are those of the `Recording`. `distances` says whether a label has one."""

    name: str
    split: int
    file: str
    frames: int
    labelled: bool
    offsets: list[int]
    fingerprints: Sequence[str] = ()
    distances: bool = False

    @classmethod
    def from_json(cls, entry: storage.Json) -> Shard:
        fields = {key: value for key, value in entry.items() if key != "marks"}
        return cls(**fields, fingerprints=entry.get("marks", ()))

    def to_json(self) -> storage.Json:
        fields = asdict(self)
        fields["marks"] = fields.pop("fingerprints")
        return fields

    def damage(self, folder: Place) -> str | None:
        """What is wrong, if the file is missing or has another size."""
        path = folder / self.file
        size = paths.size(path) if path.is_file() else "no such file"
        fault = f"{path}: expected {self.offsets[-1]} bytes, found {size}"
        return None if size == self.offsets[-1] else fault


@contextmanager
def storage_errors(where: PathLike) -> Iterator[None]:
    """Turns TensorFlow's faults of storage into one line."""
    errors = tf.errors
    try:
        yield
    except errors.DataLossError:
        raise SeldError(
            f"{where}: expected whole records, found a corrupted record; delete the shard, and "
            "the same `seld-tf build` mends it"
        ) from None
    except errors.InvalidArgumentError:
        raise
    except errors.OpError as error:
        reason = next((n for n in error.message.splitlines()[::-1] if "; " in n), error.message)
        raise SeldError(f"{where}: {' '.join(reason.split()):.300}") from None


class Records:
    """A finished folder of records.

    Args:
        features: What the caller needs. Records may hold more parts, but may not differ otherwise.

    Attributes:
        features: Those, for the array that the records were made with.
    """

    def __init__(self, folder: PathLike, features: Features) -> None:
        self.folder = paths.place(folder)
        with storage_errors(folder), storage.reading(folder):
            self._open(storage.read_manifest(self.folder, KIND), features)

    def _open(self, manifest: storage.Json, features: Features) -> None:
        folder = self.folder
        stored = parse_features(manifest["job"]["features"], folder)
        if stored.array and stored.array.format in features.formats:
            features = features.for_array(stored.array, folder)
        self.features = features
        if not stored.includes(features):
            key = next(key for key, value in features if value != getattr(stored, key))
            expected, found = getattr(features, key), getattr(stored, key)
            raise SeldError(
                f"{folder}: expected records with features.{key} = {expected}, found {found} "
                f"(built for {manifest['config']['name']}); build records for this config"
            )
        self.classes: tuple[str, ...] = tuple(manifest["job"]["classes"])
        self._numbers = list(range(len(self.classes)))  # of the stored classes, among `classes`
        self.dataset: str = manifest["dataset"]
        self.terms: str = manifest["terms"]
        self.folds = folds.from_json(manifest["folds"]) if "folds" in manifest else folds.FOUR_FOLDS
        year = manifest.get("metric", 2019)
        official = manifest.get("official", True)  # version 1 knows only the 2019 metric
        self.metric = choose_metric(BY_YEAR[year] if official else None, year)
        self.judge = Judge(self.classes, self.metric, features.array)
        self._fingerprints = manifest["fingerprints"]
        self._shards = [Shard.from_json(entry) for entry in manifest["shards"]]

    def with_classes(self, classes: Sequence[str]) -> Records:
        """The records for a model of these classes, among which their own must be."""
        records = copy(self)
        records.classes, records.judge = tuple(classes), replace(self.judge, classes=tuple(classes))
        records._numbers = places_among((self.classes[n] for n in self._numbers), classes)
        return records

    def decode(self, examples: Any) -> dict[str, Any]:
        """As the function `decode`, with class numbers that index `classes`."""
        decoded = decode(examples, self.features)
        index, label, *rest = tf.unstack(decoded["events"], axis=1)
        label = tf.gather(tf.constant(self._numbers, tf.float64), tf.cast(label, tf.int32))
        return decoded | {"events": tf.stack([index, label, *rest], axis=1)}

    def unlabelled_classes(self, splits: Collection[int]) -> list[str]:
        """Those that no event of these splits has."""
        lacking = set(range(len(self.classes)))
        for shard in self.shards(splits):
            for chunk in self.chunks(shard) if lacking & set(self._numbers) else ():
                lacking -= set(chunk["events"][:, 1].astype(int).tolist())
        return [self.classes[number] for number in sorted(lacking)]

    def shards(self, splits: Collection[int], labelled: bool = True) -> list[Shard]:
        """The recordings of these splits. Each must be there, whole and, by default, labelled."""
        chosen = [shard for shard in self._shards if shard.split in splits]
        if missing := set(splits) - {shard.split for shard in chosen}:
            raise SeldError(
                f"{self.folder}: expected recordings of split {min(missing)}, found none"
            )
        for shard in chosen:
            if labelled and not shard.labelled:
                raise SeldError(f"{self.folder}: expected labels for {shard.name}, found none")
            if damage := shard.damage(self.folder):
                raise SeldError(f"{damage}; the same `seld-tf build` mends it")
        return chosen

    def labelled_shards(self, split: int) -> list[Shard]:
        """Those of a split that the records may lack."""
        return [shard for shard in self._shards if shard.split == split and shard.labelled]

    def fingerprints(self, splits: Collection[int]) -> dict[str, dict[str, str]]:
        """Identifies the labels of these splits, and the audio that the caller's features use."""
        self.shards(splits, labelled=False)
        keys = ("labels", *self.features.formats)
        return {str(s): {key: self._fingerprints[str(s)][key] for key in keys} for s in splits}

    def moments(self, splits: Collection[int]) -> dict[str, np.ndarray]:
        """Each part's mean and mean square over these splits, `(2, bins, channels)`."""
        frames = sum(shard.frames for shard in self.shards(splits))
        with storage.open_arrays(self.folder / STATISTICS) as sums:
            return {
                part: np.sum([sums[f"{split}/{part}"] for split in splits], axis=0) / frames
                for part in self.features.shapes
            }

    def chunks(self, shard: Shard) -> Iterator[dict[str, np.ndarray]]:
        """A recording's decoded examples, a few at a time, without the padding after its end."""
        left = shard.frames
        path = self.folder / shard.file
        with storage_errors(path), paths.local_copy(path) as file:
            for examples in tf.data.TFRecordDataset(str(file)).batch(_READ_CHUNKS):
                chunk = {k: value.numpy() for k, value in self.decode(examples).items()}
                yield chunk | {str(part): chunk[part][:left] for part in self.features.shapes}
                left -= _READ_CHUNKS * chunk_frames(self.features)

    def verify(self, splits: Collection[int]) -> None:
        """Reads these splits through, and names the first shard that is damaged."""
        for shard in self.shards(splits):
            with storage_errors(path := self.folder / shard.file), paths.local_copy(path) as file:
                tf.data.TFRecordDataset(str(file)).reduce(0, lambda count, _: count + 1)

    def events(self, chunks: Sequence[Mapping[str, np.ndarray]]) -> list[Event]:
        """The labels of a recording, from the `LABELS` of all its chunks."""
        rows, directions, distances = (np.concatenate([c[key] for c in chunks]) for key in LABELS)
        metres = np.where(distances > 0, distances, np.nan).astype(float)
        events = []
        for index in np.unique(rows[:, 0]):
            own = rows[:, 0] == index
            _, label, onset, offset, _ = rows[own][0].tolist()
            times = (rows[own, 4:] + np.arange(directions.shape[1])) * self.features.hop_seconds
            path = np.column_stack([times.ravel(), directions[own].reshape(-1, 2)])
            moves = np.ptp(path[:, 1:], axis=0).any()
            azimuth, elevation = path[np.argmin(np.abs(path[:, 0] - (onset + offset) / 2)), 1:]
            fields = self.classes[int(label)], onset, offset, float(azimuth), float(elevation)
            event = Event(*fields, trajectory=path if moves else None)
            events.append(with_distances(event, path[:, 0], metres[own].ravel()))
        return events
