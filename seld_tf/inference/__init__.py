"""From audio to events, on any runtime. Nothing here needs TensorFlow."""

from seld_tf.inference.card import Card
from seld_tf.inference.model import Model
from seld_tf.inference.stream import Stream

__all__ = ["Card", "Model", "Stream"]
