"""The TFLite file: built-in ops only, with the card appended."""

import json
import math
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import flatbuffers
import keras
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema

from seld_tf.exporters.tracing import traced
from seld_tf.features.stft import Portable
from seld_tf.inference.card import CARD_FILE
from seld_tf.inference.damage import checksum
from seld_tf.inference.tflite import (
    CHUNK_FRAMES,
    CHUNK_SIGNATURE,
    STREAM_SIGNATURE,
    WINDOW_SIGNATURE,
)
from seld_tf.models import System
from seld_tf.models.system import build_stream, readout
from seld_tf.training.runs import Run

# A function of named tensors, and their specs.
Signature = tuple[Callable[..., Any], list[tf.TensorSpec]]


def write(run: Run, path: Path, quantize: bool) -> None:
    portable: Portable = "quantized" if quantize else True
    card, config = run.card, run.members[0].config
    window = tf.TensorSpec(
        (1, card.windowing.frames * card.windowing.hop, card.channels), name="waveform"
    )
    signatures = {WINDOW_SIGNATURE: (System(run.members, portable).call, [window])}
    tree = card.to_json()
    if card.streams:
        signatures[STREAM_SIGNATURE] = _stream(run, portable, 1, live=True)
        # Only for a causal model: where it finds this, release 0.6 assumes the windows' delay.
        tree["chunk_samples"] = CHUNK_FRAMES * config.features.hop
    if run.chunk_delay is not None:
        steps = CHUNK_FRAMES // config.model.stride
        signatures[CHUNK_SIGNATURE] = _stream(run, portable, steps, live=False)
        tree["chunk_delay"] = run.chunk_delay
    path.write_bytes(flatbuffer := convert(signatures, quantize))
    text = json.dumps(tree | {"checksum": checksum(flatbuffer)})
    with zipfile.ZipFile(path, "a") as appended:
        appended.writestr(zipfile.ZipInfo(CARD_FILE), text, zipfile.ZIP_DEFLATED)


def _stream(run: Run, portable: Portable, steps: int, live: bool) -> Signature:
    stream, _ = build_stream(run.members[0], len(run.card.classes), portable, steps, live)

    def step(waveform: Any, state: Any) -> dict[str, Any]:
        outputs, next_state = call_with_state(stream, [waveform], state)
        return {**readout(run.members, [outputs]), "next_state": next_state}

    return step, [tf.TensorSpec(stream.inputs[0].shape, name="waveform"), state_spec(stream, 1)]


def state_spec(stream: keras.Model, inputs: int) -> tf.TensorSpec:
    """All the layers' states travel as one flat vector. They follow so many other inputs."""
    return tf.TensorSpec([sum(math.prod(x.shape) for x in stream.inputs[inputs:])], name="state")


def call_with_state(stream: keras.Model, inputs: list[Any], state: Any) -> tuple[Any, Any]:
    shapes = [tuple(x.shape) for x in stream.inputs[len(inputs) :]]
    parts = tf.split(state, [math.prod(shape) for shape in shapes])
    states = map(tf.reshape, parts, shapes, strict=True)
    outputs, *following = stream([*inputs, *states], training=False)
    return outputs, tf.concat([tf.reshape(part, [-1]) for part in following], axis=0)


def convert(signatures: Mapping[str, Signature], quantize: bool = False) -> bytes:
    """By way of a SavedModel whose shapes are fixed: with any left open, a GRU needs TensorFlow
    ops that LiteRT lacks."""
    archive = keras.export.ExportArchive()
    for name, (function, specs) in signatures.items():
        archive.add_endpoint(name, traced(function, specs), specs)
    with tempfile.TemporaryDirectory() as scratch:
        archive.write_out(scratch, verbose=False)
        converter = tf.lite.TFLiteConverter.from_saved_model(scratch)
        if quantize:
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
        return _stripped(converter.convert())


def _stripped(flatbuffer: bytes) -> bytes:
    """Drops what only describes the inner tensors. That is an eighth of a quantised namer."""
    model = schema.ModelT.InitFromPackedBuf(flatbuffer, 0)
    in_use = {0} | {entry.buffer for entry in model.metadata}
    for graph in model.subgraphs:
        outer = {*graph.inputs, *graph.outputs}
        for index, tensor in enumerate(graph.tensors):
            tensor.name = tensor.name if index in outer else None
            if tensor.quantization and tensor.quantization.scale is None:
                tensor.quantization = None
            if model.buffers[tensor.buffer].data is None:
                tensor.buffer = 0
            in_use.add(tensor.buffer)
    numbers = {old: new for new, old in enumerate(sorted(in_use))}
    model.buffers = [model.buffers[old] for old in numbers]
    for user in (*model.metadata, *(t for graph in model.subgraphs for t in graph.tensors)):
        user.buffer = numbers[user.buffer]
    builder = flatbuffers.Builder(len(flatbuffer))
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
