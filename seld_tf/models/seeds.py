"""Initial weights that depend on a seed alone, without touching the caller's own random numbers."""

import random
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Keras's initialisers and dropout layers draw their seeds from Python's `random`.
    `keras.utils.set_random_seed` would also reseed NumPy and the backend, for good."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)
