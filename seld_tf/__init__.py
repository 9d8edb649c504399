"""Sound event localization and detection: `seld_tf.load(MODEL).predict(AUDIO)`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from seld_tf.errors import SeldError
    from seld_tf.events import Event
    from seld_tf.loading import load

__version__ = "0.7.0"
__all__ = ["Event", "SeldError", "load"]

_HOMES = {"Event": "events", "SeldError": "errors", "load": "loading"}


def __getattr__(name: str) -> Any:
    """Imports on first use, which keeps `seld-tf --help` instant."""
    if name not in _HOMES:
        raise AttributeError(f"module 'seld_tf' has no attribute {name!r}")
    return getattr(import_module(f"seld_tf.{_HOMES[name]}"), name)
