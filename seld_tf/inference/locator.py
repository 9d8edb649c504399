"""Runs a locator on any array with LiteRT alone. The package ships one.

Its folder is a run with one more file, which holds graphs made from the same Keras layers as any
export. They take the array's matrices as inputs.
"""

import io
import json
import lzma
import tarfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from seld_tf import storage
from seld_tf.config import parse_config
from seld_tf.config.reading import presets_folder
from seld_tf.errors import SeldError
from seld_tf.geometry import Array
from seld_tf.geometry.steering import mixdown, steering
from seld_tf.inference import damage
from seld_tf.inference.card import Card, thresholds
from seld_tf.inference.lite import GRAPHS
from seld_tf.inference.model import Model, Step
from seld_tf.inference.tflite import (
    CHUNK_FRAMES,
    CHUNK_SIGNATURE,
    STREAM_SIGNATURE,
    Graph,
    chunk_threads,
)
from seld_tf.storage.paths import PathLike

BUILT_IN = presets_folder() / "locator"
LOCATOR_FILES = (storage.MANIFEST, GRAPHS, "weights.npz")
# A front end has a graph for each of these numbers of channels. Others are padded with zeros.
CHANNEL_COUNTS = (2, 4, 6, 8, 12, 16)


def front_end_name(channels: int | None, frames: int) -> str:
    """`channels` is None for FOA."""
    return f"front_end_{channels or 'foa'}_{frames}"


def open_locator(array: Array, folder: Path = BUILT_IN, overrides: Sequence[str] = ()) -> Locator:
    """`overrides` may change its `decode` fields."""
    if wrong := [override for override in overrides if not override.startswith("decode")]:
        raise SeldError(f"--set {wrong[0]}: expected a decode field, for the locator")
    with storage.reading(folder):
        storage.read_manifest(folder, "run")
    contents = {name: (folder / name).read_bytes() for name in LOCATOR_FILES}
    return Locator.of_files(array, contents, folder, overrides)


class Locator:
    """A locator's card and its archive of graphs, for one array.

    Args:
        files: The contents of its folder, of which it reads the `GRAPHS`.
    """

    def __init__(
        self, array: Array, card: Card, files: Mapping[str, bytes], path: PathLike
    ) -> None:
        self.path, self.files, self._array, self.card = path, files, array, card.heard_by(array)
        config = parse_config(card.configs[0], card.name)
        self._features, self._step = config.features, config.model.step
        self.chunk_samples = CHUNK_FRAMES * config.features.hop
        try:
            self._graphs = tarfile.TarFile(fileobj=io.BytesIO(lzma.decompress(files[GRAPHS])))
        except (lzma.LZMAError, tarfile.TarError) as error:
            raise damage.damaged(path, error) from None

    @classmethod
    def of_files(
        cls, array: Array, files: Mapping[str, bytes], path: PathLike, overrides: Sequence[str] = ()
    ) -> Locator:
        with storage.reading(path):
            card = Card.from_json(json.loads(files[storage.MANIFEST])["card"], path)
        config = parse_config(card.configs[0], card.name, overrides)
        return cls(array, replace(card, thresholds=thresholds(config)), files, path)

    def _graph(self, name: str, threads: int = 1, **constants: Any) -> Graph:
        member = self._graphs.extractfile(f"{name}.tflite")
        assert member
        return Graph(member.read(), self.path, threads, constants)

    def _front_end(self, frames: int) -> Callable[[np.ndarray], np.ndarray]:
        """Maps `(frames + 1) × hop` samples to features, from the frame at the second hop on."""
        array = self._array
        if array.ambisonics:
            graph = self._graph(front_end_name(None, frames))
            return lambda samples: graph(waveform=samples[None])["field"][0]
        mixer = mixdown(array)
        used = array.count if mixer is None else mixer.shape[1]
        channels = min(count for count in CHANNEL_COUNTS if count >= used)
        matrices = steering(array, self._features.band_centres, channels)
        graph = self._graph(front_end_name(channels, frames), **matrices._asdict())

        def extract(samples: np.ndarray) -> np.ndarray:
            if mixer is not None:
                samples = samples @ mixer
            if channels > used:
                samples = np.pad(samples, [(0, 0), (0, channels - used)])
            return graph(waveform=samples[None])["field"][0]

        return extract

    def model(self) -> Model:
        start, delay = self.chunks(chunk_threads()), self.card.windowing.delay
        return Model.of_chunks(self.card, start, self.chunk_samples, delay, "LiteRT")

    def chunks(self, threads: int = 1) -> Callable[[], Step]:
        """What starts a stream with hindsight, which takes `chunk_samples` at a time."""
        return self._starter(CHUNK_SIGNATURE, CHUNK_FRAMES, threads)

    def live(self) -> Step:
        """As `TfliteFile.live`."""
        return self._starter(STREAM_SIGNATURE, self._step)()

    def _starter(self, name: str, frames: int, threads: int = 1) -> Callable[[], Step]:
        extract, hop = self._front_end(frames), self._features.hop
        network = self._graph(name, threads, **self._array.reach._asdict())

        def start() -> Step:
            stream, earlier = network.stream(), np.zeros((hop, self._array.count), np.float32)

            def step(samples: np.ndarray) -> dict[str, np.ndarray]:
                nonlocal earlier
                field, earlier = extract(np.concatenate([earlier, samples])), samples[-hop:]
                return stream(field=field[None])

            return step

        return start
