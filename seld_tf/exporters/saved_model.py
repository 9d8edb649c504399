"""The SavedModel for TF Serving: its signatures, warm-up requests and card."""

import io
import json
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
import soundfile
import tensorflow as tf

from seld_tf import storage
from seld_tf.audio import PEAK_LIMIT
from seld_tf.errors import SeldError
from seld_tf.exporters.tracing import traced
from seld_tf.exporters.wav import decode_wav, require
from seld_tf.inference import Card, Model, damage
from seld_tf.inference.card import CARD_FILE

VERSIONS = "saved_model"
GRAPH = "saved_model.pb"
EXTRA = "assets.extra"
WARMUP = "tf_serving_warmup_requests"


def versions(folder: Path) -> list[Path]:
    """The numbered SavedModels in a folder, oldest first."""
    found = [path.parent for path in folder.glob(f"*/{GRAPH}") if path.parent.name.isdecimal()]
    return sorted(found, key=lambda path: int(path.name))


def find(folder: Path) -> Path | None:
    """The SavedModel that this folder is, or the newest one that it holds."""
    if (folder / GRAPH).is_file():
        return folder
    found = versions(folder) or versions(folder / VERSIONS)
    return found[-1] if found else None


def open_saved_model(folder: Path) -> Model:
    if not (folder / EXTRA / CARD_FILE).is_file():
        raise SeldError(
            f"{folder}: expected a SavedModel from `seld-tf export`, found no card in it"
        )
    card = Card.from_json(tree := storage.read_json(folder / EXTRA / CARD_FILE), folder)
    if "checksum" in tree:  # of the graph; TensorFlow checks the variables itself
        damage.check_sum((folder / GRAPH).read_bytes(), tree["checksum"], folder)
    try:
        loaded = tf.saved_model.load(str(folder))
    except Exception as error:  # protobuf, the checkpoint reader and TensorFlow each have their own
        reason = str(error).splitlines()[0]
        raise SeldError(f"{folder}: expected a whole SavedModel, found damage ({reason})") from None
    rate = tf.constant(card.sample_rate)

    def run(waveform: np.ndarray) -> Any:
        return loaded.signatures["serving_default"](
            waveform=tf.constant(waveform), sample_rate=rate
        )

    return Model.of_windows(card, run, "SavedModel")


def write(card: Card, system: keras.Model, folder: Path) -> None:
    """`system` is a `System`, or maps audio to frames as one does."""
    text = json.dumps(card.to_json())
    respond = traced(partial(_respond, system, card), [tf.TensorSpec((None, None, card.channels))])

    def from_waveform(waveform: Any, sample_rate: Any) -> dict[str, Any]:
        return respond(_checked(waveform, sample_rate, card))

    def from_wav(wav: Any) -> dict[str, Any]:
        wav = tf.reshape(wav, [-1])
        with tf.control_dependencies([require(tf.size(wav) > 0, "expected at least one WAV file")]):
            spec = tf.RaggedTensorSpec([None, card.channels], ragged_rank=0)
            waveforms, rates = tf.map_fn(
                lambda file: decode_wav(file, card.layout),
                tf.identity(wav),
                fn_output_signature=(spec, tf.int32),
            )
        lengths = waveforms.row_lengths()
        alike = require(
            tf.equal(lengths, lengths[0]), "expected WAV files of one length in a batch"
        )
        with tf.control_dependencies([alike]):
            return from_waveform(waveforms.to_tensor(), rates)

    archive = keras.export.ExportArchive()
    # A server does not hold requests to a declared shape, and the graph would take one on trust.
    waveform = tf.TensorSpec(None, tf.float32, "waveform")
    rate = tf.TensorSpec(None, tf.int32, "sample_rate")
    archive.add_endpoint("serving_default", from_waveform, [waveform, rate])
    archive.add_endpoint("wav", from_wav, [tf.TensorSpec((None,), tf.string, "wav")])
    # TF Serving's REST API refuses a signature that has no input.
    ignored = tf.TensorSpec((None,), tf.string, "ignored")
    archive.add_endpoint(
        "card", lambda ignored: {"card": tf.fill(tf.shape(ignored), text)}, [ignored]
    )
    archive.write_out(str(folder), verbose=False)
    (folder / EXTRA).mkdir(exist_ok=True)
    checksum = damage.checksum((folder / GRAPH).read_bytes())
    storage.write_json(folder / EXTRA / CARD_FILE, card.to_json() | {"checksum": checksum})
    _write_warmup(card, folder / EXTRA / WARMUP)


def _checked(waveform: Any, sample_rate: Any, card: Card) -> Any:
    shape = tf.shape(waveform)
    sizes = tf.concat([shape, [0, 0, 0]], axis=0)
    checks = [
        require(
            (tf.size(shape) == 3) & (sizes[0] > 0) & (sizes[2] == card.channels),
            f"expected a waveform of shape (batch, samples, {card.channels}), found",
            shape,
        ),
        require(
            (tf.size(sample_rate) > 0) & tf.reduce_all(sample_rate == card.sample_rate),
            f"expected a sample rate of {card.sample_rate}, found",
            sample_rate,
        ),
        require(tf.abs(waveform) < PEAK_LIMIT, f"expected finite samples below {PEAK_LIMIT:g}"),
    ]
    with tf.control_dependencies(checks):
        return tf.reshape(waveform, (sizes[0], sizes[1], card.channels))


def _respond(system: keras.Model, card: Card, waveform: Any) -> dict[str, Any]:
    """Every output leads with the batch, as TF Serving's batching and REST rows need."""
    windowing = card.windowing
    batch, samples = tf.shape(waveform)[0], tf.shape(waveform)[1]
    frames = -(-samples // windowing.hop)
    # Whole steps, and enough of them for the front end to reflect its edges.
    shortest = min(windowing.frames, windowing.before + windowing.after + windowing.stride)
    padded = (
        -(-tf.maximum(frames + windowing.delay, shortest) // windowing.stride) * windowing.stride
    )
    waveform = tf.pad(waveform, [[0, 0], [0, padded * windowing.hop - samples], [0, 0]])
    outputs = system(tf.ensure_shape(waveform, (None, None, card.channels)))
    time = tf.cast(tf.range(frames), tf.float32) * card.hop_seconds
    return {
        **{name: values[:, :frames] for name, values in outputs.items()},
        "time": tf.tile(time[None], [batch, 1]),
        "classes": tf.tile(tf.constant([card.classes]), [batch, 1]),
        **({"ambiguous": tf.fill([batch], card.ambiguous)} if card.ambiguous else {}),
    }


def _write_warmup(card: Card, path: Path) -> None:
    from tensorflow_serving.apis import prediction_log_pb2

    silence = np.zeros((card.sample_rate // 2, card.channels), np.float32)
    wav = io.BytesIO()
    array = card.layout.arrays[0]
    recorded = array.recorded_channels or max([card.channels, *array.channels])
    soundfile.write(
        wav, np.zeros((len(silence), recorded)), card.sample_rate, "PCM_16", format="WAV"
    )
    requests: dict[str, dict[str, Any]] = {
        "serving_default": {"waveform": silence[None], "sample_rate": [card.sample_rate]},
        "wav": {"wav": [wav.getvalue()]},
    }
    with tf.io.TFRecordWriter(str(path)) as writer:
        for signature, inputs in requests.items():
            log = prediction_log_pb2.PredictionLog()
            request = log.predict_log.request
            request.model_spec.signature_name = signature
            for name, value in inputs.items():
                request.inputs[name].CopyFrom(tf.make_tensor_proto(value))
            writer.write(log.SerializeToString())
