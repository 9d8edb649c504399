"""Run folders: a card, and the weights and input scaling of one network or of an ensemble's."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import tensorflow as tf
import yaml

from seld_tf import storage
from seld_tf.config import Config, parse_config
from seld_tf.errors import SeldError
from seld_tf.features import Standardize
from seld_tf.geometry import FORMATS
from seld_tf.inference import Card, Model
from seld_tf.inference.chunker import Windowing
from seld_tf.inference.decoder import Thresholds
from seld_tf.models import Member, System, build_network
from seld_tf.models.system import build_stream
from seld_tf.storage import Json, PathLike

KIND = "run"
WEIGHTS = "weights.npz"


@dataclass(frozen=True)
class Run:
    card: Card
    members: Sequence[Member]

    def model(self) -> Model:
        """The run as something that predicts, through Keras."""
        return Model(self.card, tf.function(System(self.members), autograph=False), "Keras")


def windowing(members: Sequence[Member], classes: int) -> Windowing:
    """The first member's windows, rounded up to whole steps of every member."""
    config = members[0].config
    features, settings = config.features, config.inference
    stride = math.lcm(*(member.config.model.stride for member in members))
    before = features.frames(settings.margin_before_seconds)
    after = features.frames(settings.margin_after_seconds)
    if config.causal:  # with all the history that it uses, windows give exactly the live results
        before = max(build_stream(member, classes)[1] for member in members)
        after = config.delay_frames
    before, after, frames = (
        stride * math.ceil(count / stride)
        for count in (before, after, features.frames(settings.window_seconds))
    )
    frames = max(frames, 2 * (before + after), stride)
    return Windowing(
        features.hop, frames, before, after, stride, config.delay_frames, features.edge
    )


def thresholds(config: Config) -> Thresholds:
    decode, frames = config.decode, config.features.frames
    release = decode.release or decode.threshold
    return Thresholds(
        decode.threshold, release, frames(decode.gap_seconds), frames(decode.shortest_seconds)
    )


def fingerprint(arrays: Sequence[np.ndarray]) -> str:
    hashed = hashlib.sha256()
    for values in arrays:
        hashed.update(np.asarray(values).tobytes())
    return hashed.hexdigest()[:20]


def describe(members: Sequence[Member], classes: Sequence[str], trained_on: Json) -> Card:
    configs = [member.config for member in members]
    weights = [fingerprint(member.network.get_weights()) for member in members]
    trees = tuple(config.model_dump(mode="json") for config in configs)
    return Card(
        name=" + ".join(config.name for config in configs),
        fingerprint=storage.digest([weights, trees, [member.localises for member in members]]),
        classes=tuple(classes),
        formats=tuple(f for f in FORMATS if any(f in c.features.formats for c in configs)),
        sample_rate=configs[0].features.sample_rate,
        windowing=windowing(members, len(classes)),
        thresholds=thresholds(configs[0]),
        streams=len(members) == 1 and configs[0].causal,
        trained_on=trained_on,
        configs=trees,
    )


def _named_weights(member: Member) -> dict[str, Any]:
    """By block and position. Keras's own files go by depth in the graph, which any edit shifts."""
    blocks = {"standardize": member.standardize} | {b.name: b for b in member.network.layers}
    return {f"{name}/{i}": w for name, block in blocks.items() for i, w in enumerate(block.weights)}


def save(output: storage.Output, run: Run, extra: Json) -> None:
    entries = []
    for index, member in enumerate(run.members):
        name = "." if len(run.members) == 1 else f"member{index + 1}"
        folder = output.folder / name
        folder.mkdir(exist_ok=True)
        weights = {key: variable.numpy() for key, variable in _named_weights(member).items()}
        np.savez(folder / WEIGHTS, allow_pickle=False, **weights)
        text = yaml.safe_dump(run.card.configs[index], sort_keys=False, allow_unicode=True)
        storage.write_text(folder / "config.yaml", text)
        entries.append({"folder": name, "localises": member.localises})
    output.finish({"card": run.card.to_json(), "members": entries, **extra})


def load(folder: PathLike) -> Run:
    folder = Path(folder)
    manifest = storage.read_manifest(folder, KIND)
    card = Card.from_json(manifest["card"], folder)
    members = []
    for tree, entry in zip(card.configs, manifest["members"], strict=True):
        config, home = parse_config(tree, folder), folder / entry["folder"]
        network = build_network(config, len(card.classes))
        members.append(Member(config, Standardize(config.features), network, entry["localises"]))
        try:
            with np.load(home / WEIGHTS) as weights:
                for key, variable in _named_weights(members[-1]).items():
                    variable.assign(weights[key])
        except (BadZipFile, EOFError, KeyError, ValueError) as error:
            raise SeldError(
                f"{home / WEIGHTS}: expected whole weights, found damage ({error})"
            ) from None
    return Run(card, members)


def ensemble(folders: Sequence[PathLike], out: PathLike, doa_from: PathLike | None = None) -> Path:
    """Writes a run that averages the activity of these runs, and their directions as unit vectors.

    Args:
        doa_from: The one of them whose directions alone count.
    """
    paths = [Path(folder).resolve() for folder in folders]
    chosen = paths if doa_from is None else [Path(doa_from).resolve()]
    if len(set(paths)) < max(2, len(paths)):
        raise SeldError(f"expected two or more different runs, found {len(set(paths))}")
    if chosen[0] not in paths:
        raise SeldError(f"{doa_from}: expected one of the ensemble's runs, found another")
    runs = [load(folder) for folder in folders]
    for folder, run in zip(folders, runs, strict=True):
        if difference := storage.first_difference(_must_agree(runs[0].card), _must_agree(run.card)):
            key, expected, found = difference
            raise SeldError(
                f"{folder}: expected {key} {expected}, as in {folders[0]}; found {found}"
            )
    members = [
        replace(member, localises=member.localises and path in chosen)
        for path, run in zip(paths, runs, strict=True)
        for member in run.members
    ]
    sources = [run.card.trained_on for run in runs]
    trained_on = {
        **{key: "; ".join(dict.fromkeys(s[key] for s in sources)) for key in ("dataset", "terms")},
        "fold": sources[0]["fold"],
        "splits": sorted({split for source in sources for split in source["splits"]}),
    }
    card = describe(members, runs[0].card.classes, trained_on)
    with storage.claim(out, KIND, {"ensemble": card.fingerprint}) as output:
        if not output.finished:
            save(output, Run(card, members), {})
    return output.folder


def _must_agree(card: Card) -> Json:
    return {
        "classes": card.classes,
        "sample rate": card.sample_rate,
        "hop in seconds": card.hop_seconds,
        "lookahead in frames": card.windowing.delay,
        "causal": card.configs[0]["model"].get("causal", False),
    }
