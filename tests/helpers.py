import io
import socket

import numpy as np
import soundfile

from seld_tf.config import load_config
from seld_tf.geometry import foa_gains, separation, to_vectors

TINY = [
    "model.width=0.03",
    "stages.*.steps=2",
    "train.batch_size=2",
    "train.window_seconds=0.64",
    "inference={window_seconds: 1.28, margin_before_seconds: 0.16, margin_after_seconds: 0.16}",
]
# For tests in which the model does not matter. A namer takes several times as long to trace.
QUICK_MODEL = ["model={kind: compact, filters: [32, 48], dilations: [1]}", "augment.other_sounds=0"]
SHALLOW_LOCATOR = "model.locator={dilations: [1], hindsight: [2]}"


def tiny_config(name, *overrides):
    model, own = load_config(name).model, []
    if model.kind == "locator":  # a window longer than its hindsight, and maps that have peaks
        own = ["train.window_seconds=1.28", "model.width=0.25"]
    if model.kind == "namer":  # each of the locator's layers takes a second to trace and export
        own = [SHALLOW_LOCATOR]
    if model.kind == "crnn":  # each level of a TrellisNet takes seconds to trace
        own = [f"model.{part}.dilations=[1, 2]" for part in ("sed", "doa")]
    return load_config(name, [*TINY, *own, *overrides], strict=False)


def source_targets(present, label=0, direction=(1, 0, 0), distance=0):
    """From `present` `(batch, frames, sources)`, and the rest for each source or for all."""
    present = np.array(present, np.float32)
    return {
        "present": present,
        "label": np.broadcast_to(label, present.shape).astype(np.int32),
        "direction": np.broadcast_to(direction, (*present.shape, 3)).astype(np.float32),
        "distance": np.broadcast_to(distance, present.shape).astype(np.float32),
    }


def plane_wave(azimuth, elevation, samples=24000, seed=0):
    """FOA white noise from one direction."""
    noise = np.random.default_rng(seed).normal(0, 0.05, (samples, 1))
    return (noise * foa_gains(to_vectors(azimuth, elevation))).astype(np.float32)


def angle(a, b):
    return separation(to_vectors(*np.array(a, float)), to_vectors(*np.array(b, float)))


def assert_same_frames(found, expected, tolerance=1e-4):
    np.testing.assert_allclose(found["activity"], expected["activity"], atol=tolerance, rtol=0)
    vectors = [to_vectors(f["azimuth"], f["elevation"]) for f in (found, expected)]
    # Rounding shows more in a silent class's direction, and can even choose another source for it.
    heard = expected["activity"] > 0.05
    np.testing.assert_allclose(*(v[heard] for v in vectors), atol=tolerance, rtol=0)
    assert np.mean(abs(vectors[0] - vectors[1]) > 10 * tolerance) < 0.02


def assert_same_events(found, expected):
    assert expected and [e.label for e in found] == [e.label for e in expected]
    for a, b in zip(found, expected, strict=True):
        assert np.allclose([a.onset, a.offset], [b.onset, b.offset], atol=1e-3)
        assert angle((a.azimuth, a.elevation), (b.azimuth, b.elevation)) < 0.05


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def weights(run):
    with np.load(run / "weights.npz") as file:
        return dict(file)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def amb_bytes(samples, rate):
    """A 16-bit WAV file whose header says that it is FuMa B-format."""
    file = io.BytesIO()
    soundfile.write(file, samples, rate, "PCM_16", format="WAVEX")
    plain, b_format = "00001000800000aa00389b71", "2107d3118644c8c1ca000000"  # the GUIDs' ends
    return file.getvalue().replace(bytes.fromhex(plain), bytes.fromhex(b_format), 1)


def in_a_room(events, array="foa", seconds=None, kind="speech", rate=16000, seed=0):
    """Generated sounds along these events' paths, 1.2 m away in a reverberant room."""
    from seld_tf.audio import assorted
    from seld_tf.config import load_array
    from tfrecords_builder.simulation.rooms import Room
    from tfrecords_builder.simulation.scenes import PlacedSound, Scene, render

    rng, sounds = np.random.default_rng(seed), []
    for event in events:
        dry = np.concatenate([assorted.draw(rate, rng, 9, kind) for _ in range(6)])
        sounds.append(PlacedSound(event, dry[: round((event.offset - event.onset) * rate)], 1.2))
    seconds = seconds or max(event.offset for event in events) + 1
    scene = Scene(Room((7, 6, 3.5), (3, 2.8, 1.7), 0.4), sounds, seconds, 0.03)
    return 0.02 * render(scene, load_array(array).as_read(), rate)


def share_followed(found, truth, degrees=15):
    """The share of a true event's time in which some event is within this angle of it."""
    times = np.arange(truth.onset, truth.offset, 0.05)
    target, hit = to_vectors(*truth.directions(times).T), np.zeros(len(times), bool)
    for event in found:
        near = separation(to_vectors(*event.directions(times).T), target) < degrees
        hit |= near & (event.onset <= times) & (times < event.offset)
    return hit.mean()
