"""`check` on one recording without labels."""

import re

import pytest
import soundfile
from helpers import in_a_room

from seld_tf import Event
from seld_tf.config import load_array

TALK = [Event("a", 0.3, 3, 20, 10), Event("a", 3.3, 6, -110, 25), Event("a", 6.3, 9, 140, 0)]
RING = "microphones: [[{r}, 0], [0, {r}], [-{r}, 0], [0, -{r}]]\n"


def recording(folder, array, order=slice(None)):
    soundfile.write(folder / "a.wav", in_a_room(TALK, array)[:, order], 16000)
    return folder / "a.wav"


@pytest.mark.parametrize("name", ["foa", "tau_mic", "respeaker_hat", "matrix_voice"])
def test_the_right_array_passes(name, tmp_path, cli):
    status, out, _ = cli("check", "--array", name, recording(tmp_path, name))
    assert status == 0 and float(re.search(r"plane waves: (\S+)", out)[1]) > 0.85


@pytest.mark.parametrize(
    ("name", "order"), [("respeaker_hat", [0, 2, 1, 3]), ("respeaker_6", [0, 1, 4, 3, 2, 5])]
)
def test_the_order_that_it_suggests_passes(name, order, tmp_path, cli):
    path = recording(tmp_path, name, order)
    status, out, _ = cli("check", "--array", name, path)
    assert status == 1 and str([index + 1 for index in order]) in out
    channels = re.search(r"channels: (\[.*?\])", out)[1]
    (tmp_path / "mended.yaml").write_text(
        f"device: {name}\nrecorded_channels: {len(order)}\nchannels: {channels}\n"
    )
    assert cli("check", "--array", tmp_path / "mended.yaml", path)[0] == 0


def test_positions_at_half_their_size_are_named(tmp_path, cli):
    for name, radius in (("true", 0.04), ("typed", 0.02)):
        (tmp_path / f"{name}.yaml").write_text(RING.format(r=radius))
    path = recording(tmp_path, load_array(tmp_path / "true.yaml"))
    status, out, _ = cli("check", "--array", tmp_path / "typed.yaml", path)
    assert status == 1 and "positions × 2" in out


def test_a_background_alone_proves_nothing(tmp_path, cli):
    soundfile.write(tmp_path / "a.wav", in_a_room([], "respeaker_hat", 5), 16000)
    status, out, log = cli("check", "--array", "respeaker_hat", tmp_path / "a.wav")
    assert status == 1 and "not checked" in out and "not verified" in log


def test_real_recordings(reference, tmp_path, cli):
    folder = reference / "recordings"
    for array, name in (("usb", "usb_two_talkers"), ("hat", "hat_speech")):
        assert cli("check", "--array", folder / f"{array}.yaml", folder / f"{name}.flac")[0] == 0
    (tmp_path / "wrong.yaml").write_text("device: respeaker_usb\nchannels: [2, 4, 3, 5]\n")
    status, out, _ = cli(
        "check", "--array", tmp_path / "wrong.yaml", folder / "usb_two_talkers.flac"
    )
    assert status == 1 and "[2, 3, 4, 5]" in out
