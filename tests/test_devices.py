"""Which commands take a GPU, and what `train` says about one that it cannot use."""

import subprocess
import sys

import pytest
import tensorflow as tf

from seld_tf.training import devices

SPY = """
import os, sys
from unittest.mock import MagicMock
from importlib.machinery import ModuleSpec

class Finder:
    def find_spec(self, name, *_):
        return ModuleSpec(name, self) if name == "tensorflow" else None
    def create_module(self, spec):
        return None
    def exec_module(self, module):
        module.config, module.get_logger = MagicMock(), MagicMock()

sys.meta_path.insert(0, Finder())
from seld_tf.cli import options
real = options.start_tensorflow

def start(gpu=False, **_):
    real(gpu)
    hidden = sys.modules["tensorflow"].config.set_visible_devices.call_args
    print(hidden and hidden.args, os.environ["TF_FORCE_GPU_ALLOW_GROWTH"])
    raise SystemExit

options.start_tensorflow = start
from seld_tf.cli.main import main
main()
"""


@pytest.mark.parametrize(
    ("command", "hidden"),
    [
        ("train --records r --out o", False),
        ("crossval --data d --out o two_stage", False),
        ("export --model . --out o", True),
        ("check --data .", True),
        ("predict --model . a.wav", True),
    ],
)
def test_only_training_takes_the_gpu(command, hidden, tmp_path):
    (tmp_path / "a.wav").touch()
    line = [sys.executable, "-c", SPY, *command.split()]
    printed = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True).stdout
    assert printed == ("([], 'GPU') true\n" if hidden else "None true\n")


@pytest.mark.parametrize(
    ("vendor", "driver", "visible", "cause"),
    [
        ("0x8086", False, "0", "cores."),
        ("0x10de", False, "0", "driver is not installed"),
        ("0x10de", True, "0", "pip install '.[gpu]'"),
        ("0x10de", True, "", "CUDA_VISIBLE_DEVICES hides it"),
    ],
)
def test_an_unused_card_is_explained(vendor, driver, visible, cause, tmp_path, monkeypatch):
    (tmp_path / "card").mkdir()
    (tmp_path / "card/vendor").write_text(f"{vendor}\n")
    (tmp_path / "card/class").write_text("0x030200\n")
    monkeypatch.setattr(devices, "PCI_DEVICES", tmp_path)
    monkeypatch.setattr(devices.shutil, "which", lambda _: driver)
    monkeypatch.setattr(devices, "find_spec", lambda _: None)
    monkeypatch.setattr(tf.test, "is_built_with_cuda", lambda: True)
    for listing in ("get_visible_devices", "list_physical_devices"):
        monkeypatch.setattr(tf.config, listing, lambda _: [])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    text = devices.describe_devices()
    assert text.startswith("Training on the CPU") and cause in text
    assert ("NVIDIA" in text) == (vendor == "0x10de")
