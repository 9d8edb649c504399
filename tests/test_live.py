"""`stream` from a sound card, which is ALSA's file plugin here, and how it ends."""

import ctypes.util
import itertools
import json
import multiprocessing
import signal
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from helpers import in_a_room

from seld_tf.audio import sound_cards
from seld_tf.audio.sound_cards import Interruption, SoundCard
from seld_tf.events import Event
from seld_tf.inference import Stream
from seld_tf.live.loop import _until_stopped, listen

RATE = 16000
ALSA = Path("/usr/share/alsa/alsa.conf")
COMMAND = [sys.executable, "-m", "seld_tf", "stream", "--array=foa"]


@pytest.fixture(scope="module")
def samples():
    """A sound that is still going on at the end."""
    return in_a_room([Event("", 0.5, 3, 50, 20)], seconds=2.56, kind="rush")


@pytest.fixture
def card(samples, tmp_path, monkeypatch):
    if not (ALSA.is_file() and ctypes.util.find_library("portaudio")):
        pytest.skip("ALSA or PortAudio is not installed")
    samples.astype(np.float32).tofile(tmp_path / "audio")
    plugin = f'type file; slave.pcm {{ type null }}; file "/dev/null"; infile "{tmp_path}/audio"'
    (tmp_path / "asound.conf").write_text(f"pcm.test_array {{ {plugin}; format raw }}")
    monkeypatch.setenv("ALSA_CONFIG_PATH", f"{ALSA}:{tmp_path}/asound.conf")
    return tmp_path / "asound.conf"


def lines_of(capfd):
    return [json.loads(line) for line in capfd.readouterr().out.splitlines()]


def test_a_wrong_name_lists_the_devices(card, refused):
    assert '"test_array" (' in refused("stream", "--array=foa", "--device=nothing")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("source", ["card", "pipe"])
def test_a_signal_ends_the_sounding_events(number, source, samples, request):
    flags = [f"--rate={RATE}", "--wall_clock", "--encoding=f32"]
    if source == "card":
        request.getfixturevalue("card")
        flags.append("--device=TEST_a")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, *flags], **pipes) as process:
        if source == "pipe":
            process.stdin.write(samples.astype(np.float32).tobytes())
            process.stdin.flush()
        lines = [json.loads(process.stdout.readline())]
        process.send_signal(number)
        lines += map(json.loads, process.stdout)
    onsets, offsets = ({x["id"] for x in lines if x["kind"] == k} for k in ("onset", "offset"))
    assert process.returncode == 0 and onsets == offsets
    assert abs(lines[0]["azimuth"] - 50) < 12 and abs(lines[0]["time"] - 0.5) < 0.3
    assert (
        0
        < (datetime.now(UTC) - datetime.fromisoformat(lines[0]["wall_clock"])).total_seconds()
        < 60
    )


@pytest.mark.parametrize("failure", [signal.SIGKILL, signal.SIGSTOP])
def test_a_device_that_fails_or_hangs_is_opened_again(failure, card, samples, monkeypatch):
    monkeypatch.setattr(sound_cards, "RETRY_SECONDS", 0.2)
    monkeypatch.setattr(sound_cards, "STALLED_SECONDS", 1)
    first = samples.reshape(-1, 1)[:640].astype(np.float32)
    with closing(SoundCard("test_array", 1, RATE)) as device:  # a block of it is one write
        items = iter(device)
        np.testing.assert_array_equal(next(items), first)
        subprocess.run(["kill", f"-{failure.value}", str(device._process.pid)], check=True)
        began = time.monotonic()
        breaks = list(itertools.islice((x for x in items if isinstance(x, Interruption)), 3))
        assert [item.kind for item in breaks] == ["disconnected", "disconnected", "reconnected"]
        assert breaks[1].seconds >= 0.2 and not breaks[1].message  # events end while it is away
        # The plugin may claim a full buffer of half a second, so its blocks seem that much older.
        assert sum(item.seconds for item in breaks) < time.monotonic() - began + 0.6
        np.testing.assert_array_equal(next(items), first)
    assert not multiprocessing.active_children()


def test_an_overrun_is_as_long_as_the_clock_says(monkeypatch):
    block = np.zeros((640, 4), np.float32).tobytes()
    sent = iter([("card", 4, RATE), (block, False, 10.04), (block, True, 10.58)])
    monkeypatch.setattr(SoundCard, "_open", lambda *_: next(sent))
    monkeypatch.setattr(SoundCard, "_receive", lambda *_: next(sent))
    _, overrun, _ = itertools.islice(SoundCard("card", 4, RATE), 3)
    assert overrun.kind == "overrun" and overrun.seconds == pytest.approx(0.5)


@pytest.mark.parametrize("missing", [0.8, 86400 * 30])
def test_missing_audio_ends_the_events_and_the_clock_stays_true(missing, samples, capfd):
    breaks = Interruption("disconnected", "gone", missing), Interruption("reconnected", "back", 1)
    listen(Stream("locator", RATE, array="foa"), [samples, *breaks, samples])
    lines = [line for line in lines_of(capfd) if line["kind"] != "direction"]
    kinds = ["onset", "disconnected", "offset", "reconnected", "onset", "offset"]
    assert [line["kind"] for line in lines] == kinds
    resumed = 2.56 + missing + 1
    expected = [0.5, 2.56, 2.56, resumed, resumed + 0.5, resumed + 2.56]
    np.testing.assert_allclose([line["time"] for line in lines], expected, atol=0.2, rtol=0)


def test_the_wall_clock_counts_back_from_the_newest_sample(samples, capfd):
    listen(Stream("locator", RATE, array="foa"), [samples], age=lambda: 100)
    onset = lines_of(capfd)[0]
    ago = datetime.now(UTC) - datetime.fromisoformat(onset["wall_clock"])
    assert ago.total_seconds() == pytest.approx(100 + 2.56 - onset["time"], abs=1)


def test_a_second_signal_ends_a_stream_that_is_stuck(request):
    earlier = signal.signal(
        signal.SIGINT, signal.default_int_handler
    )  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    items = _until_stopped(itertools.count())
    next(items)
    signal.raise_signal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    assert not list(items)
