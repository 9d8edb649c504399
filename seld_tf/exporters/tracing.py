"""Traces a function once. Keras and TensorFlow would do so several times to save it, and each time
takes seconds."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf


def traced(function: Callable[..., Any], specs: Sequence[tf.TensorSpec]) -> Callable[..., Any]:
    """The function as a graph for these inputs. An archive finds its variables by itself."""
    graph = tf.function(function, autograph=False).get_concrete_function(*specs)
    return lambda *inputs: graph(*inputs)  # an archive takes a plain function
