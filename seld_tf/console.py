"""Progress and notes, which go to stderr so that stdout holds results alone."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def progress(iterable: Any = None, **options: Any) -> Any:
    """A tqdm bar. In a log file it is redrawn twice a minute."""
    from tqdm import tqdm

    interval = 0.2 if sys.stderr.isatty() else 30
    return tqdm(iterable, mininterval=interval, maxinterval=interval, **options)


@contextmanager
def muted() -> Iterator[None]:
    """Hides what TensorFlow and LiteRT print from C++, whatever their log level."""
    streams = (sys.stdout, sys.stderr)
    for stream in streams:
        stream.flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    null = os.open(os.devnull, os.O_WRONLY)
    try:
        for descriptor in saved:
            os.dup2(null, descriptor)
        yield
    finally:
        for stream in streams:
            stream.flush()
        for descriptor, copy in saved.items():
            os.dup2(copy, descriptor)
            os.close(copy)
        os.close(null)
