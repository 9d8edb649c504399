"""The TFLite file: built-in ops only, with the card appended."""

import json
import math
import zipfile
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from seld_tf.features.stft import Portable
from seld_tf.inference.card import CARD_FILE
from seld_tf.inference.damage import checksum
from seld_tf.inference.tflite import STREAM_SIGNATURE, WINDOW_SIGNATURE
from seld_tf.models import System
from seld_tf.models.system import build_stream, readout
from seld_tf.training.runs import Run


def write(run: Run, path: Path, quantize: bool, scratch: Path) -> None:
    """Converts by way of a SavedModel in `scratch` whose shapes are all fixed: with any left open,
    a GRU needs TensorFlow ops that LiteRT lacks."""
    portable: Portable = "quantized" if quantize else True
    card, system = run.card, System(run.members, portable)
    archive = keras.export.ExportArchive()
    archive.track(system)
    shape = (1, card.windowing.frames * card.windowing.hop, card.channels)
    archive.add_endpoint(WINDOW_SIGNATURE, system.call, [tf.TensorSpec(shape, name="waveform")])
    if card.streams:
        _add_stream(archive, run, portable)
    archive.write_out(str(scratch), verbose=False)
    converter = tf.lite.TFLiteConverter.from_saved_model(str(scratch))
    if quantize:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    path.write_bytes(flatbuffer := converter.convert())
    text = json.dumps(card.to_json() | {"checksum": checksum(flatbuffer)})
    with zipfile.ZipFile(path, "a") as appended:
        appended.writestr(zipfile.ZipInfo(CARD_FILE), text, zipfile.ZIP_DEFLATED)


def _add_stream(archive: keras.export.ExportArchive, run: Run, portable: Portable) -> None:
    """All the layers' states travel as one flat vector."""
    stream, _ = build_stream(run.members[0], len(run.card.classes), portable)
    samples, *states = (tuple(tensor.shape) for tensor in stream.inputs)
    sizes = [math.prod(shape) for shape in states]

    def step(waveform: Any, state: Any) -> dict[str, Any]:
        parts = map(tf.reshape, tf.split(state, sizes), states)
        outputs, *following = stream([waveform, *parts], training=False)
        next_state = tf.concat([tf.reshape(part, [-1]) for part in following], axis=0)
        return {**readout([outputs], [True]), "next_state": next_state}

    archive.track(stream)
    specs = [tf.TensorSpec(samples, name="waveform"), tf.TensorSpec([sum(sizes)], name="state")]
    archive.add_endpoint(STREAM_SIGNATURE, step, specs)
