"""Serves the live page, and the stream's lines as server-sent events, on this machine alone."""

import itertools
import json
import threading
from collections import deque
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any

import numpy as np

from seld_tf.audio import to_float
from seld_tf.errors import SeldError
from seld_tf.storage import Json

HOST = "127.0.0.1"
KEPT_MESSAGES = 4096  # a reader that falls further behind loses the oldest
_LEVEL_SECONDS = 0.1
_QUIET_SECONDS = 10  # after which a reader is sent a comment, or given up if it takes nothing
_MOST_READERS = 32
_PAGE = {
    "/": ("index.html", "text/html"),
    "/view.css": ("view.css", "text/css"),
    "/view.js": ("view.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class View(ThreadingHTTPServer):
    """Publishing only adds to a list, which each reader's own thread follows. So no reader can
    delay the audio.

    Args:
        about: What the page says of the model.
    """

    def __init__(self, port: int, about: Json) -> None:
        try:
            super().__init__((HOST, port), _Request)
        except OSError as error:
            raise SeldError(f"--port {port}: {error.strerror}; choose another") from None
        self.about, self.url = about, f"http://{HOST}:{self.server_port}/"
        self.seats = threading.BoundedSemaphore(_MOST_READERS)
        self.count, self.ended = 0, False  # how many messages there have been
        self._messages: deque[bytes] = deque(maxlen=KEPT_MESSAGES)
        self._news = threading.Condition()
        self._peaks: Any = 0.0
        self._levels_due = 0.0
        threading.Thread(target=self.serve_forever, args=[0.2], daemon=True).start()

    def publish(self, line: str, kind: str = "message") -> None:
        with self._news:
            self.count += 1
            self._messages.append(f"event: {kind}\ndata: {line}\n\n".encode())
            self._news.notify_all()

    def hear(self, block: np.ndarray, seconds: float) -> None:
        """Publishes each channel's peak in dB, ten times a second."""
        self._peaks = np.maximum(self._peaks, np.abs(to_float(block)).max(axis=0, initial=0))
        if seconds >= self._levels_due:
            decibels = np.round(20 * np.log10(self._peaks + 1e-6)).tolist()
            self.publish(json.dumps({"time": round(seconds, 3), "peaks": decibels}), "levels")
            self._peaks, self._levels_due = 0.0, seconds + _LEVEL_SECONDS

    def after(self, seen: int) -> tuple[int, bytes]:
        """Waits for messages beyond so many. Returns how many there now are, and their text."""
        with self._news:
            self._news.wait_for(lambda: self.count > seen, _QUIET_SECONDS)
            newest = list(itertools.islice(reversed(self._messages), self.count - seen))
            count = self.count
        return count, b"".join(reversed(newest)) or b":\n\n"

    def __exit__(self, *_: object) -> None:
        """Gives the readers a moment to get the last lines."""
        with self._news:
            self.publish("{}", "end")
            self.ended = True
        self.shutdown()
        all(self.seats.acquire(timeout=1) for _ in range(_MOST_READERS))
        self.server_close()


class _Request(BaseHTTPRequestHandler):
    server: View
    timeout = _QUIET_SECONDS

    def do_GET(self) -> None:
        if not self._is_from_here():
            return self.send_error(HTTPStatus.FORBIDDEN)
        if self.path in ("/events", "/events?history"):
            return self._send_events()
        if self.path not in _PAGE:
            return self.send_error(HTTPStatus.NOT_FOUND)
        name, kind = _PAGE[self.path]
        self._start(kind)
        self.wfile.write((files("seld_tf.live") / "page" / name).read_bytes())
        return None

    def _is_from_here(self) -> bool:
        """Another site's page names itself as the origin or, if its name leads here, as the host.
        Any port will do, for an SSH tunnel."""
        host = self.headers.get("Host", "")
        local = host.partition(":")[0] in (HOST, "localhost")
        return local and self.headers.get("Origin", f"http://{host}") == f"http://{host}"

    def _start(self, kind: str) -> None:
        self.send_response(HTTPStatus.OK)
        for name, value in (_HEADERS | {"Content-Type": f"{kind}; charset=utf-8"}).items():
            self.send_header(name, value)
        self.end_headers()

    def _send_events(self) -> None:
        view = self.server
        if not view.seats.acquire(blocking=False):
            return self.send_error(HTTPStatus.SERVICE_UNAVAILABLE)
        seen = 0 if self.path.endswith("history") else view.count
        try:
            self._start("text/event-stream")
            self.wfile.write(f"event: start\ndata: {json.dumps(view.about)}\n\n".encode())
            while not (view.ended and seen == view.count):
                seen, text = view.after(seen)
                self.wfile.write(text)
        finally:
            view.seats.release()
        return None

    def handle(self) -> None:
        with suppress(OSError):  # the reader has gone
            super().handle()

    def log_message(self, *_: Any) -> None:
        """Requests are no news."""
