"""Writes a locator as a folder that LiteRT runs on any array, as the built-in one is."""

import io
import lzma
import tarfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from seld_tf import storage
from seld_tf.config import Features
from seld_tf.console import muted, progress
from seld_tf.errors import SeldError
from seld_tf.exporters import agreement, tflite
from seld_tf.features import ArrayField, SoundField
from seld_tf.geometry import FOA, TAU_ARRAY
from seld_tf.geometry.arrays import Reach
from seld_tf.geometry.steering import Steering
from seld_tf.inference.lite import GRAPHS
from seld_tf.inference.locator import CHANNEL_COUNTS, Locator, front_end_name
from seld_tf.inference.tflite import (
    CHUNK_FRAMES,
    CHUNK_SIGNATURE,
    STREAM_SIGNATURE,
    WINDOW_SIGNATURE,
)
from seld_tf.models import Member
from seld_tf.models.context import Context
from seld_tf.models.locator import build_locator
from seld_tf.models.readouts import read_maps
from seld_tf.models.system import copy_weights, delayed_heard
from seld_tf.storage import paths
from seld_tf.storage.outputs import claim
from seld_tf.storage.paths import PathLike
from seld_tf.training import cards, runs

_REACH_SHAPES = Reach((3, 3), (3,), (3,))


def export_any_array(run: runs.Run, out: PathLike) -> Path:
    """The weights are rounded to 16 bits, which halves the folder."""
    if run.card.names_sources:
        raise SeldError(f"--any_array: expected a locator, found {run.card.name}")
    member, folder = run.members[0], paths.local(out)
    weights = {k: v.numpy().astype(np.float16) for k, v in runs.named_weights(member).items()}
    for key, variable in runs.named_weights(member).items():
        variable.assign(weights[key].astype(np.float32))
    run = replace(
        run, card=cards.describe([member], run.card.classes, run.card.trained_on), stages={}
    )
    with claim(folder, runs.KIND, {"any_array": run.card.fingerprint}) as output:
        if not output.finished:
            graphs = _archive(member)
            _check(run, graphs)
            storage.write_bytes(folder / GRAPHS, graphs)
            runs.save(output, run, np.float16)
    return folder


def _check(run: runs.Run, graphs: bytes) -> None:
    for array in (FOA, TAU_ARRAY):
        own = runs.heard_by(run, array).model()
        probe = agreement.probe(own.card, 6)
        found, expected = (
            model.frames(probe, own.card.sample_rate, check_format=False)
            for model in (Locator(array, run.card, {GRAPHS: graphs}, GRAPHS).model(), own)
        )
        agreement.require_same_frames("LiteRT", own.card, found, expected)


def _archive(member: Member) -> bytes:
    content = io.BytesIO()
    with tarfile.TarFile(fileobj=content, mode="w") as archive:
        for name, signature in progress(list(_graphs(member)), desc="export"):
            with muted():
                flatbuffer = tflite.convert({WINDOW_SIGNATURE: signature})
            entry = tarfile.TarInfo(f"{name}.tflite")
            entry.size = len(flatbuffer)
            archive.addfile(entry, io.BytesIO(flatbuffer))
    return lzma.compress(content.getvalue())


def _graphs(member: Member) -> Iterator[tuple[str, tflite.Signature]]:
    features, step = member.config.features, member.config.model.step
    for frames in (step, CHUNK_FRAMES):
        for channels in (None, *CHANNEL_COUNTS):
            yield front_end_name(channels, frames), _front_end(features, channels, frames)
    yield CHUNK_SIGNATURE, _network(member, CHUNK_FRAMES, Context("stream"))
    yield STREAM_SIGNATURE, _network(member, step, Context("stream", live=True))


def _front_end(features: Features, channels: int | None, frames: int) -> tflite.Signature:
    shape = 1, (frames + 1) * features.hop, channels or FOA.count
    specs = [tf.TensorSpec(shape, name="waveform")]
    if channels is None:
        layer = SoundField(features, portable=True, margin=1)
        return lambda waveform: {"field": layer.call(waveform)}, specs
    bands, spectra = features.mel_bands, channels**2
    shapes = Steering((bands, spectra, 2), (bands, spectra, None), (bands, None, 3), (1,), (1,))
    specs += [tf.TensorSpec(size, name=name) for name, size in shapes._asdict().items()]
    steerable = ArrayField(features, portable=True, margin=1)

    def extract(waveform: Any, *matrices: Any) -> dict[str, Any]:
        return {"field": steerable.steered(waveform, Steering(*matrices))}

    return extract, specs


def _network(member: Member, frames: int, context: Context) -> tflite.Signature:
    config: Any = member.config
    field = keras.Input((frames, config.features.bins, config.features.channels), batch_size=1)
    reach = Reach(*(keras.Input(batch_shape=shape) for shape in _REACH_SHAPES))
    maps = build_locator(field, config.model, config.features, reach, context)
    maps["heard"] = delayed_heard(config, {"soundfield": field}, context)
    inputs = [field, reach.plane, reach.lift]
    network = keras.Model([*inputs, *context.states], [maps, *context.next_states])
    copy_weights(member.network, network)
    specs = [tf.TensorSpec(field.shape, name="field")]
    specs += [tf.TensorSpec(shape, name=name) for name, shape in _REACH_SHAPES._asdict().items()]

    def run(field: Any, plane: Any, lift: Any, front: Any, state: Any) -> dict[str, Any]:
        found, next_state = tflite.call_with_state(network, [field, plane, lift], state)
        return {**read_maps(found, Reach(plane, lift, front)), "next_state": next_state}

    return run, [*specs, tflite.state_spec(network, len(inputs))]
