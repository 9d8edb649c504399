"""Runs a locator on any array with LiteRT alone. The package ships one.

Its folder is a run with one more file, which holds graphs made from the same Keras layers as any
export. They take the array's matrices as inputs.
"""

import io
import lzma
import tarfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from seld_tf import storage
from seld_tf.config import parse_config
from seld_tf.errors import SeldError
from seld_tf.geometry import Array
from seld_tf.geometry.steering import mixdown, steering
from seld_tf.inference import damage
from seld_tf.inference.card import Card, thresholds
from seld_tf.inference.chunker import Frames, run_windows
from seld_tf.inference.frames import completed
from seld_tf.inference.lite import GRAPHS
from seld_tf.inference.model import Model, read_ahead
from seld_tf.inference.tflite import STREAM_SIGNATURE, WINDOW_SIGNATURE, Graph
from seld_tf.parallel import cores

BUILT_IN = Path(str(files("seld_tf.presets"))) / "locator"
# A front end has a graph for each of these numbers of channels. Others are padded with zeros.
CHANNEL_COUNTS = (2, 4, 6, 8, 12, 16)
CHUNK_FRAMES = 48  # that a front end takes at once offline, so that its work stays in the cache


def front_end_name(channels: int | None, frames: int) -> str:
    """`channels` is None for FOA."""
    return f"front_end_{channels or 'foa'}_{frames}"


class Locator:
    """A locator's folder, opened for one array.

    Args:
        overrides: Changes to its `decode` fields.
    """

    def __init__(
        self, array: Array, folder: Path = BUILT_IN, overrides: Sequence[str] = ()
    ) -> None:
        self.path, self._array = folder, array
        with storage.reading(folder):
            card = Card.from_json(storage.read_manifest(folder, "run")["card"], folder)
        if wrong := [override for override in overrides if not override.startswith("decode")]:
            raise SeldError(f"--set {wrong[0]}: expected a decode field, for the locator")
        config = parse_config(card.configs[0], card.name, overrides)
        self.card = replace(card, thresholds=thresholds(config)).heard_by(array)
        self._features, self._step = config.features, config.model.step
        try:
            content = io.BytesIO(lzma.decompress((folder / GRAPHS).read_bytes()))
            self._graphs = tarfile.TarFile(fileobj=content)
        except (lzma.LZMAError, tarfile.TarError) as error:
            raise damage.damaged(folder / GRAPHS, error) from None

    def _graph(self, name: str, threads: int, **constants: Any) -> Graph:
        member = self._graphs.extractfile(f"{name}.tflite")
        assert member
        return Graph(member.read(), self.path, threads, constants)

    def _front_end(self, frames: int) -> Callable[[np.ndarray], np.ndarray]:
        """Maps `(frames + 1) × hop` samples to features, from the frame at the second hop on."""
        array = self._array
        if array.ambisonics:
            graph = self._graph(front_end_name(None, frames), 1)
            return lambda samples: graph(waveform=samples[None])["field"][0]
        mixer = mixdown(array)
        used = array.count if mixer is None else mixer.shape[1]
        channels = min(count for count in CHANNEL_COUNTS if count >= used)
        matrices = steering(array, self._features.band_centres, channels)
        graph = self._graph(front_end_name(channels, frames), 1, **matrices._asdict())

        def extract(samples: np.ndarray) -> np.ndarray:
            if mixer is not None:
                samples = samples @ mixer
            if channels > used:
                samples = np.pad(samples, [(0, 0), (0, channels - used)])
            return graph(waveform=samples[None])["field"][0]

        return extract

    def model(self) -> Model:
        extract, hop = self._front_end(CHUNK_FRAMES), self._features.hop
        network = self._graph(WINDOW_SIGNATURE, min(4, cores()), **self._array.reach._asdict())
        windowing = replace(self.card.windowing, hop=self._step)

        def run(blocks: Iterable[np.ndarray]) -> Iterator[Frames]:
            fields = _fields(blocks, extract, hop, self._array.count)
            ahead = read_ahead(fields, windowing.frames * windowing.hop)
            return run_windows(
                ahead, windowing, lambda field: completed(network(field=field[None]))
            )

        return Model(self.card, run, "LiteRT")

    def live(self) -> Callable[[np.ndarray], dict[str, np.ndarray]]:
        """As `TfliteFile.live`."""
        extract, hop = self._front_end(self._step), self._features.hop
        network = self._graph(STREAM_SIGNATURE, 1, **self._array.reach._asdict())
        earlier = np.zeros((hop, self._array.count), np.float32)

        def step(samples: np.ndarray) -> dict[str, np.ndarray]:
            nonlocal earlier
            field, earlier = extract(np.concatenate([earlier, samples])), samples[-hop:]
            return network.step(field=field[None])

        return step


def _fields(
    blocks: Iterable[np.ndarray],
    extract: Callable[[np.ndarray], np.ndarray],
    hop: int,
    channels: int,
) -> Iterator[np.ndarray]:
    """The features of all ceil(samples / hop) frames, a chunk at a time."""
    held, size = np.zeros((hop, channels), np.float32), (CHUNK_FRAMES + 1) * hop
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) >= size:
            yield extract(held[:size])
            held = held[size - hop :]
    if len(held) > hop:
        yield extract(np.pad(held, [(0, size - len(held)), (0, 0)]))[: -(-len(held) // hop) - 1]
