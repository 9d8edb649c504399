"""Run folders: a card, and the weights and input scaling of one network or of an ensemble's."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf
import yaml
from numpy.typing import DTypeLike

from seld_tf import storage
from seld_tf.config import parse_config
from seld_tf.errors import SeldError
from seld_tf.features import Standardize
from seld_tf.geometry import Array
from seld_tf.inference import Card, Model
from seld_tf.inference.lite import LOCATOR
from seld_tf.inference.locator import BUILT_IN
from seld_tf.inference.model import Step
from seld_tf.models import Member, System, build_network
from seld_tf.models.system import build_stream, copy_weights, readout
from seld_tf.records import storage_errors
from seld_tf.storage import Json, paths
from seld_tf.storage.outputs import Output
from seld_tf.storage.paths import PathLike
from seld_tf.training.cards import describe

KIND = "run"
WEIGHTS = "weights.npz"
_CHUNK_FRAMES = 192  # more than LiteRT takes, since TensorFlow is slower to start each operation


@dataclass(frozen=True)
class Run:
    card: Card
    members: Sequence[Member]
    stages: Json = field(default_factory=dict)  # each one's steps, losses and validation scores

    @property
    def chunk_delay(self) -> int | None:
        """As its config's. An ensemble takes no chunks."""
        return self.members[0].config.chunk_delay if len(self.members) == 1 else None

    def model(self) -> Model:
        """The run as something that predicts, through Keras: in chunks, if it can."""
        if self.chunk_delay is None:
            return self.in_windows()
        config = self.members[0].config
        steps = math.ceil(_CHUNK_FRAMES / config.model.stride)
        samples = steps * config.model.stride * config.features.hop
        start = self.stream(steps, live=False)
        return Model.of_chunks(self.card, start, samples, self.chunk_delay, "Keras")

    def stream(self, steps: int, live: bool) -> Callable[[], Step]:
        """What starts `build_stream`'s model, with a copy of the weights as they are now."""
        stream, _ = build_stream(self.members[0], len(self.card.classes), False, steps, live)

        @tf.function(autograph=False)
        def advance(samples: Any, states: list[Any]) -> tuple[Any, list[Any]]:
            outputs, *following = stream([samples, *states], training=False)
            return readout(self.members, [outputs]), following

        def start() -> Step:
            states = [tf.zeros(state.shape) for state in stream.inputs[1:]]

            def step(samples: np.ndarray) -> Any:
                frames, states[:] = advance(samples[None], states)
                return frames

            return step

        return start

    def in_windows(self) -> Model:
        """The same in overlapping windows, as a SavedModel is run. Unless the network is causal,
        they forget what lies before their margins, which chunks do not."""
        system = tf.function(System(self.members), autograph=False)
        return Model.of_windows(self.card, system, "Keras")


def named_weights(member: Member) -> dict[str, Any]:
    """By block and position. Keras's own files go by depth in the graph, which any edit shifts."""
    blocks = {"standardize": member.standardize} | {b.name: b for b in member.network.layers}
    return {f"{name}/{i}": w for name, block in blocks.items() for i, w in enumerate(block.weights)}


def save(output: Output, run: Run, dtype: DTypeLike = np.float32) -> None:
    entries = []
    for index, member in enumerate(run.members):
        name = "." if len(run.members) == 1 else f"member{index + 1}"
        folder = output.folder / name
        folder.mkdir(exist_ok=True)
        weights = {
            key: variable.numpy().astype(dtype) for key, variable in named_weights(member).items()
        }
        storage.write_arrays(folder / WEIGHTS, weights)
        text = yaml.safe_dump(run.card.configs[index], sort_keys=False, allow_unicode=True)
        storage.write_text(folder / "config.yaml", text)
        entries.append({"folder": name, "localises": member.localises})
    output.finish({"card": run.card.to_json(), "members": entries, "stages": run.stages})


def heard_by(run: Run, array: Array) -> Run:
    """A locator, for other microphones."""
    card = run.card.heard_by(array)
    config = parse_config(card.configs[0], card.name)
    network = build_network(config, len(card.classes))
    copy_weights(run.members[0].network, network)
    return Run(card, [Member(config, Standardize(config.features), network)], run.stages)


def load(folder: PathLike, overrides: Sequence[str] = (), array: Array | None = None) -> Run:
    """Opens a run, or the built-in `locator`. `overrides` may change its `decode` and `inference`
    fields, and a locator takes any `array`."""
    for override in overrides:
        if not re.match(r"\s*(decode|inference)[.=]", override):
            raise SeldError(
                f"--set {override}: expected a decode or inference field, for a trained run"
            )
    folder = paths.place(BUILT_IN if folder == LOCATOR else folder)
    with storage_errors(folder), storage.reading(folder):
        manifest = storage.read_manifest(folder, KIND)
        card = Card.from_json(manifest["card"], folder)
        if card.kind == "tagger":
            raise SeldError(
                f"{folder}: expected a run that was trained on records, found a taught one"
            )
        entries = [(folder / entry["folder"], entry["localises"]) for entry in manifest["members"]]
    members = []
    for tree, (home, localises) in zip(card.configs, entries, strict=True):
        config = parse_config(tree, folder, overrides)
        network = build_network(config, len(card.classes), start=False)
        members.append(Member(config, Standardize(config.features), network, localises))
        with storage.open_arrays(home / WEIGHTS) as weights:
            for key, variable in named_weights(members[-1]).items():
                variable.assign(weights[key].astype(variable.dtype))
    card = describe(members, card.classes, card.trained_on) if overrides else card
    run = Run(card, members, manifest.get("stages", {}))
    return heard_by(run, array) if array and not card.names_sources else run
