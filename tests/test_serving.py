"""The SavedModel and the clients, against the stand-in or a real server.

For a real one, serve an FOA export as `seld` and set SELD_SERVING_EXPORT (its folder),
SELD_SERVING_REST (http://HOST:PORT) and SELD_SERVING_GRPC (grpc://HOST:PORT).
"""

import base64
import io
import os
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import requests
import soundfile
import soxr
from helpers import amb_bytes, assert_same_events

import seld_tf
from seld_tf.audio import Layout
from seld_tf.events import format_events, read_events
from seld_tf.exporters.wav import decode_wav
from seld_tf.geometry import FOA

SERVING = Path(__file__).parents[1] / "export/serving"
client = SimpleNamespace(**runpy.run_path(str(SERVING / "client.py")))


@pytest.fixture(scope="module")
def server(request, tmp_path_factory):
    if os.environ.get("SELD_SERVING_EXPORT"):
        export, rest, grpc = (
            os.environ[f"SELD_SERVING_{key}"] for key in ("EXPORT", "REST", "GRPC")
        )
        yield SimpleNamespace(model=seld_tf.load(export), rest=rest, grpc=grpc, versions=None)
        return
    if sys.platform != "linux":
        pytest.skip("the stand-in needs TensorFlow's Linux library")
    export = request.getfixturevalue("exported")
    versions = tmp_path_factory.mktemp("versions")
    (versions / "1").symlink_to(export / "saved_model/1")
    command = [sys.executable, Path(__file__).with_name("serving_stand_in.py"), versions]
    with (
        pytest.MonkeyPatch.context() as patch,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as process,
    ):
        patch.setenv("no_proxy", "127.0.0.1")
        rest, grpc = process.stdout.readline().split()
        yield SimpleNamespace(
            model=seld_tf.load(export),
            rest=f"http://127.0.0.1:{rest}",
            grpc=f"grpc://127.0.0.1:{grpc}",
            versions=versions,
        )


@pytest.fixture(scope="module")
def sound(server, scene):
    samples, rate = soundfile.read(scene, dtype="float32")
    return soxr.resample(samples, rate, server.model.card.sample_rate)


def post(server, signature, **inputs):
    body = {"signature_name": signature, "inputs": inputs}
    return requests.post(f"{server.rest}/v1/models/seld:predict", json=body, timeout=60)


def wav(samples, rate=24000, subtype="PCM_16", container="WAV", cut=None):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=container)
    return {"b64": base64.b64encode(file.getvalue()[:cut]).decode()}


@pytest.mark.parametrize("protocol", ["rest", "grpc"])
def test_the_client_chunks_long_audio_into_the_events_of_predict(server, protocol, scene):
    samples, rate = soundfile.read(scene, dtype="float32")
    long, remote = np.tile(samples, (3, 1)), client.connect(getattr(server, protocol))
    assert remote.card == server.model.card and remote.card.trained_on["terms"]
    assert_same_events(remote.predict(long, rate), server.model.predict(long, rate))


def test_the_client_as_a_program(server, scene):
    command = [sys.executable, SERVING / "client.py", server.rest, scene]
    assert subprocess.check_output(command, text=True) == format_events(server.model.predict(scene))
    failed = subprocess.run(
        [*command, "--name", "other"], capture_output=True, text=True, check=False
    )
    assert failed.returncode == 1 and len(failed.stderr.splitlines()) == 1


@pytest.mark.parametrize("samples", [0, 1, 240, 24001])
def test_any_length_and_batch_size(server, sound, samples):
    grpc, rate = client.Grpc(server.grpc, "seld"), np.int32([24000])
    pieces = np.stack([sound[start : start + samples] for start in (0, 20000, 50000)])
    together = grpc.call("serving_default", {"waveform": pieces, "sample_rate": rate})
    alone = grpc.call("serving_default", {"waveform": pieces[1:2], "sample_rate": rate})
    frames = -(-samples // 480)
    assert together["azimuth"].shape == (3, frames, len(server.model.card.classes))
    np.testing.assert_allclose(together["time"][2], np.arange(frames) * 0.02, atol=1e-6)
    np.testing.assert_allclose(together["activity"][1:2], alone["activity"], atol=1e-5)


@pytest.mark.parametrize("container", ["WAV", "WAVEX"])
def test_wav_bytes_give_names_and_degrees(server, sound, container):
    whole = (sound[:48000] * 32768).astype(np.int16)
    outputs = post(server, "wav", wav=[wav(whole, container=container)] * 2).json()["outputs"]
    expected = post(server, "", waveform=[(whole / 32768).tolist()], sample_rate=24000).json()[
        "outputs"
    ]
    assert outputs["classes"][1] == list(server.model.card.classes)
    for key in ("activity", "azimuth", "elevation"):
        np.testing.assert_allclose(outputs[key][1], expected[key][0], atol=0.01)
    assert 4 < np.abs(outputs["azimuth"]).max() <= 180.001


def test_a_chunk_after_empty_audio_is_not_audio():
    file, tags = io.BytesIO(), b"LIST" + (40).to_bytes(4, "little") + bytes(40)
    soundfile.write(file, np.zeros((0, 4)), 24000, "PCM_16", format="WAV")
    body = file.getvalue()[8:] + tags
    assert decode_wav(b"RIFF" + len(body).to_bytes(4, "little") + body, Layout((FOA,), 24000))[
        0
    ].shape == (0, 4)


QUIET = np.zeros((960, 4))


@pytest.mark.parametrize(
    ("signature", "inputs", "message"),
    [
        ("", {"waveform": [QUIET.tolist()], "sample_rate": 48000}, "sample rate of 24000"),
        ("", {"waveform": [QUIET.tolist()], "sample_rate": []}, ""),
        ("", {"waveform": [QUIET.tolist()]}, ""),
        ("", {"waveform": [QUIET.T.tolist()], "sample_rate": 24000}, "(batch, samples, 4)"),
        ("", {"waveform": [QUIET[:, :2].tolist()], "sample_rate": 24000}, "(batch, samples, 4)"),
        ("", {"waveform": QUIET.tolist(), "sample_rate": 24000}, "(batch, samples, 4)"),
        (
            "",
            {"waveform": [QUIET[..., None].tolist()], "sample_rate": 24000},
            "(batch, samples, 4)",
        ),
        ("", {"waveform": [(QUIET + 1e30).tolist()], "sample_rate": 24000}, "finite"),
        ("wav", {"wav": [wav(QUIET, 44100)]}, "sample rate of 24000"),
        ("wav", {"wav": [wav(QUIET[:, :2])]}, "4 channels"),
        ("wav", {"wav": [wav(QUIET, subtype="PCM_24")]}, "16-bit"),
        ("wav", {"wav": [wav(QUIET, cut=1000)]}, "truncated"),
        ("wav", {"wav": [wav(QUIET), wav(QUIET[:500])]}, "one length"),
        ("wav", {"wav": [{"b64": base64.b64encode(amb_bytes(QUIET, 24000)).decode()}]}, "FuMa"),
        ("wav", {"wav": [""]}, "16-bit"),
        ("wav", {"wav": ["not audio"]}, "16-bit"),
    ],
)
def test_a_malformed_request_gets_an_error(server, signature, inputs, message):
    response = post(server, signature, **inputs)
    assert response.status_code == 400 and message in response.json()["error"]


def test_nan_over_grpc_gets_an_error(server):
    inputs = {"waveform": np.float32([QUIET * np.nan]), "sample_rate": np.int32(24000)}
    with pytest.raises(seld_tf.SeldError, match="finite"):
        client.Grpc(server.grpc, "seld").call("serving_default", inputs)


def test_the_model_config_is_one_that_the_server_reads():
    from google.protobuf import text_format
    from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

    parsed = text_format.Parse((SERVING / "models.config").read_text(), ModelServerConfig())
    (model,) = parsed.model_config_list.config
    assert (
        model.name == "seld" and f":{model.base_path}:ro" in (SERVING / "compose.yaml").read_text()
    )


@pytest.mark.parametrize("size", [b"\0\0\0\0", b"\xff\xff\xff\xff"])
def test_a_wav_written_to_a_pipe_is_read_to_its_end(server, size):
    content = base64.b64decode(wav(QUIET)["b64"])
    piped = {"b64": base64.b64encode(content[:40] + size + content[44:]).decode()}
    assert len(post(server, "wav", wav=[piped]).json()["outputs"]["time"][0]) == 2


@pytest.mark.parametrize(
    ("protocol", "exports", "restarts"),
    [("grpc", 1, 0), ("grpc", 2, 1), pytest.param("rest", 2, 1, marks=pytest.mark.slow)],
)
def test_exports_in_the_middle_of_a_recording(
    server, sound, protocol, exports, restarts, monkeypatch
):
    if not server.versions:
        pytest.skip("only the stand-in's versions can be changed")
    remote, calls = client.connect(getattr(server, protocol), threshold=0.4), []
    kind = client.Rest if protocol == "rest" else client.Grpc
    call = kind.call

    def export_after_a_window(self, signature, inputs):
        if calls == ["serving_default"]:
            for _ in range(exports):
                (server.versions / str(1 + len(list(server.versions.iterdir())))).symlink_to("1")
        calls.append(signature)
        return call(self, signature, inputs)

    monkeypatch.setattr(kind, "call", export_after_a_window)
    window = remote.card.windowing.frames * remote.card.windowing.hop
    long = np.resize(sound * 1e4, (window + 24000, 4)).round()  # whole numbers are quick in JSON
    expected = server.model.with_threshold(0.4).predict(long, 24000)
    assert_same_events(remote.predict(long, 24000), expected)
    assert calls.count("card") == restarts


@pytest.mark.parametrize("signature", ["serving_default", "wav", "card"])
def test_every_signature_can_be_batched(server, sound, signature):
    """With --enable_batching, the server joins requests along the first axis of every input, and
    splits every output along its own."""
    inputs = {
        "serving_default": {"waveform": sound[None, :4800], "sample_rate": np.int32([24000])},
        "wav": {"wav": np.array([base64.b64decode(wav(sound[:4800])["b64"])], object)},
        "card": {"ignored": np.array([""])},
    }[signature]
    grpc = client.Grpc(server.grpc, "seld")
    alone = grpc.call(signature, inputs)
    joined = grpc.call(signature, {key: np.concatenate([x] * 3) for key, x in inputs.items()})
    assert {key: x.shape for key, x in joined.items()} == {
        key: (3, *x.shape[1:]) for key, x in alone.items()
    }


def test_a_caller_with_its_own_request_gets_events(server, sound, tmp_path):
    (tmp_path / "card.json").write_text(post(server, "card", ignored=[""]).json()["outputs"][0])
    whole = (sound * 32768).astype(np.int16)
    command = [sys.executable, SERVING / "events.py", tmp_path / "card.json"]
    answer = post(server, "wav", wav=[wav(whole)]).text
    (tmp_path / "a.csv").write_text(subprocess.check_output(command, input=answer, text=True))
    found, expected = read_events(tmp_path / "a.csv"), server.model.predict(whole, 24000)
    assert expected and [e.label for e in found] == [e.label for e in expected]
    np.testing.assert_allclose(*([e.onset for e in own] for own in (found, expected)), atol=0.03)
