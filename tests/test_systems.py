"""What other operating systems do differently, as far as it can be played on this one."""

import os
from pathlib import Path

import numpy as np
import pytest
import soundfile

from seld_tf import audio
from seld_tf.storage.outputs import claim


@pytest.fixture
def windows_locks(monkeypatch):
    """As on Windows, a file that is open cannot be deleted."""
    descriptors, unlink = Path("/proc/self/fd"), os.unlink
    if not descriptors.is_dir():
        pytest.skip("open files cannot be listed here")

    def careful_unlink(path, *, dir_fd=None):
        whole = os.path.realpath(descriptors / str(dir_fd) / path if dir_fd else path)
        if whole in [os.path.realpath(link) for link in descriptors.iterdir()]:
            raise PermissionError(13, "The file is being used by another process")
        unlink(path, dir_fd=dir_fd)

    monkeypatch.setattr(os, "unlink", careful_unlink)


def test_a_folder_is_tidied_where_an_open_lock_cannot_be_deleted(windows_locks, tmp_path):
    with claim(tmp_path / "done", "run", {}) as output:
        (output.scratch / "checkpoint").touch()
        with pytest.raises(PermissionError):
            (output.scratch / "lock").unlink()
        output.finish({})
    with pytest.raises(KeyError), claim(tmp_path / "failed", "run", {}):
        raise KeyError
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "done", tmp_path / "done/manifest.json"]


def test_windows_is_given_a_files_name_as_text(tmp_path, monkeypatch):
    """libsndfile reads bytes there in the local code page."""
    soundfile.write(path := tmp_path / "größe 声.flac", np.zeros((9, 4)), 16000)
    names, real = [], soundfile.SoundFile
    monkeypatch.setattr(
        soundfile, "SoundFile", lambda name: names.append(name) or real(path.open("rb"))
    )
    monkeypatch.setattr("sys.platform", "win32")
    assert audio.read_header(path).samples == 9 and names == [str(path)]
