"""Says what training runs on, and why an NVIDIA card that is there goes unused."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import tensorflow as tf

from seld_tf.parallel import cores

PCI_DEVICES = Path("/sys/bus/pci/devices")
_NVIDIA, _DISPLAY = "0x10de", "0x03"  # a vendor's number, and the start of a class's


def describe_devices() -> str:
    if gpus := tf.config.get_visible_devices("GPU"):
        details = map(tf.config.experimental.get_device_details, gpus)
        return f"Training on {', '.join(d.get('device_name', 'a GPU') for d in details)}."
    text = f"Training on the CPU, with {cores()} of its cores."
    if shutil.which("nvidia-smi") or _has_card():
        text += f" The NVIDIA card is not used: {_obstacle()}."
    return text


def _has_card() -> bool:
    """Linux lists a card even if it has no driver."""
    return any(
        (device / "vendor").read_text().strip() == _NVIDIA
        and (device / "class").read_text().startswith(_DISPLAY)
        for device in PCI_DEVICES.glob("*")
    )


def _obstacle() -> str:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return "CUDA_VISIBLE_DEVICES hides it"
    if tf.config.list_physical_devices("GPU"):
        return "this process has hidden it"
    if not tf.test.is_built_with_cuda():
        return "this TensorFlow has no CUDA, which needs Linux or WSL 2"
    if not shutil.which("nvidia-smi"):
        return "its driver is not installed, or is not passed into this container"
    if not (find_spec("nvidia") and find_spec("nvidia.cudnn")):
        return "CUDA's libraries are missing, and pip install '.[gpu]' adds them"
    return (
        "TensorFlow cannot load CUDA, perhaps for an old driver; python -c 'import tensorflow as "
        "tf; tf.config.list_physical_devices()' prints its reason"
    )
