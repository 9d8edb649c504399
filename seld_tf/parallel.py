"""Work on every core."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from seld_tf.console import progress


def cores() -> int:
    """How many this process may use."""
    return os.process_cpu_count() or 1


def in_parallel[Item, Result](
    work: Callable[[Item], Result],
    items: Sequence[Item],
    title: str | None = None,
    stop: threading.Event | None = None,
) -> Iterator[Result]:
    """The results in order. An error or Ctrl-C drops the items that have not begun.

    Args:
        title: That of a progress bar, if there is to be one.
        stop: Is then set, for the items in hand to see.
    """
    pool = ThreadPoolExecutor(cores())
    try:
        done = pool.map(work, items)
        yield from progress(done, total=len(items), desc=title, unit="file") if title else done
    finally:
        if stop:
            stop.set()
        pool.shutdown(cancel_futures=True)
