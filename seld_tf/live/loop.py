"""Feeds a stream until its audio ends or it is told to stop, and writes its lines."""

import json
import signal
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

import numpy as np

from seld_tf.audio.sound_cards import Interruption
from seld_tf.inference import Stream
from seld_tf.inference.decoder import Update

if TYPE_CHECKING:
    from seld_tf.live.view import View

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def listen(
    stream: Stream,
    audio: Iterable[np.ndarray | Interruption],
    view: View | None = None,
    age: Callable[[], float] | None = None,
) -> None:
    """Prints a JSON line for each update. However it ends, every onset gets its offset.

    Args:
        age: How many seconds ago the last sample was recorded, if lines are to have a `wall_clock`.
            They count back from there, so they do not drift with a sound card's own clock.
    """

    def emit(updates: list[Update]) -> None:
        for update in updates:
            fields = _fields(update)
            if age:
                moment = datetime.now(UTC) - timedelta(seconds=age() + stream.seconds - update.time)
                fields["wall_clock"] = moment.isoformat(timespec="milliseconds")
            print(line := json.dumps(fields), flush=True)
            if view:
                view.publish(line)

    try:
        for item in _until_stopped(iter(audio)):
            if isinstance(item, Interruption):
                began, updates = stream.seconds, stream.skip(item.seconds)
                moment = stream.seconds if item.kind == "reconnected" else began
                if item.message:
                    emit([Update.notice(item.kind, moment, item.message)])
                emit(updates)
                continue
            emit(stream.push(item))
            if view:
                view.hear(item, stream.seconds)
    finally:
        emit(stream.close())


def _fields(update: Update) -> dict[str, object]:
    fields = {k: round(v, 3) if isinstance(v, float) else v for k, v in vars(update).items()}
    if update.message:
        fields = {key: fields[key] for key in ("kind", "time", "message")}
    return {key: value for key, value in fields.items() if value not in ("", None)}


def _until_stopped[Item](items: Iterator[Item]) -> Iterator[Item]:
    """Ends at Ctrl-C or SIGTERM: at once while it waits for an item, and else after the one in
    hand, so that no update is lost halfway. A second signal has its usual effect."""
    waiting = stopped = False

    def restore() -> None:
        for number, handler in earlier.items():
            signal.signal(number, handler)

    def stop(*_: object) -> None:
        nonlocal stopped
        stopped = True
        restore()
        if waiting:
            raise KeyboardInterrupt

    earlier = {number: signal.getsignal(number) for number in _SIGNALS}
    for number in _SIGNALS:
        signal.signal(number, stop)
    try:
        with suppress(KeyboardInterrupt, StopIteration):
            while True:
                waiting = True
                if stopped:
                    return
                item = next(items)
                waiting = False
                yield item
    finally:
        restore()


def at_own_speed(blocks: Iterable[np.ndarray], rate: float) -> Iterator[np.ndarray]:
    """Gives each block when it would have been recorded."""
    due = time.monotonic()
    for block in blocks:
        due += len(block) / rate
        time.sleep(max(0, due - time.monotonic()))
        yield block
