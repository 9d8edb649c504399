"""Records from a sound card for as long as it takes, through overruns and unplugging.

PortAudio lists the devices only once, and may hang on one that has gone. So it runs in a process of
its own, which is replaced when it fails.
"""

import multiprocessing
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from seld_tf.console import muted
from seld_tf.errors import SeldError

BLOCK_SECONDS = 0.04
_BUFFER_SECONDS = 0.5  # of the device, which is how long a busy machine may fall behind
OPENING_SECONDS, STALLED_SECONDS, RETRY_SECONDS = 20, 3, 1


@dataclass(frozen=True)
class Interruption:
    """A break in the audio. So many `seconds` have passed without any. One without a
    `message` only prolongs the one before."""

    kind: Literal["overrun", "disconnected", "reconnected"]
    message: str
    seconds: float = 0.0


class SoundCard:
    """Opens a device at once. Iterating gives blocks `(samples, channels)` and interruptions.

    Args:
        name: A part of its name.
        channels, rate: By default, all that it has, and its usual rate.

    Attributes:
        recorded_at: The end of the last block or interruption, by `time.monotonic`.
    """

    def __init__(self, name: str, channels: int | None, rate: int | None) -> None:
        self._wanted = name
        self.name, self.channels, self.rate = self._open(channels, rate)
        self.recorded_at = time.monotonic()

    def _open(self, channels: int | None, rate: int | None) -> tuple[str, int, int]:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe(duplex=False)
        arguments = theirs, self._wanted, channels, rate
        self._process = context.Process(target=_record, args=arguments, daemon=True)
        self._process.start()
        theirs.close()
        return self._receive(OPENING_SECONDS)

    def _receive(self, seconds: float) -> Any:
        try:
            found = self._pipe.recv() if self._pipe.poll(seconds) else f"no audio for {seconds} s"
        except EOFError, OSError:
            found = "its recorder stopped"
        if isinstance(found, str):
            self.close()
            raise SeldError(f"--device {self._wanted}: {found}")
        return found

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def __iter__(self) -> Iterator[np.ndarray | Interruption]:
        connected = True
        while True:
            try:
                data, overran, recorded_at = self._receive(STALLED_SECONDS)
            except SeldError as error:
                if connected:
                    yield Interruption("disconnected", str(error), self._missed(time.monotonic()))
                connected = False
                yield from self._reopen()
                continue
            block = np.frombuffer(data, np.float32).reshape(-1, self.channels)
            start = recorded_at - len(block) / self.rate
            if not connected:
                yield Interruption("reconnected", f"{self.name} is back", self._missed(start))
            elif overran:
                lost = self._missed(start)
                yield Interruption("overrun", f"{lost:.2f} s of audio were not read in time", lost)
            connected, self.recorded_at = True, recorded_at
            yield block

    def _missed(self, until: float) -> float:
        """The seconds without audio up to then, which now count as past."""
        seconds = max(0.0, until - self.recorded_at)
        self.recorded_at += seconds
        return seconds

    def _reopen(self) -> Iterator[Interruption]:
        """Tells of the time that passes meanwhile, so that what was sounding can end."""
        while True:
            time.sleep(RETRY_SECONDS)
            yield Interruption("disconnected", "", self._missed(time.monotonic()))
            with suppress(SeldError):
                self._open(self.channels, self.rate)
                return


def _record(pipe: Any, name: str, channels: int | None, rate: int | None) -> None:
    """Sends the device's name, channels and rate, and then its blocks; or a text, for a failure."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the process that listens
    with muted(), suppress(BrokenPipeError):
        try:
            import sounddevice
        except OSError:
            return pipe.send("expected the PortAudio library, found none; install libportaudio2")
        try:
            device = _find(name, sounddevice.query_devices())
            channels = channels or device["max_input_channels"]
            rate = rate or round(device["default_samplerate"])
            size = round(BLOCK_SECONDS * rate)
            with sounddevice.RawInputStream(
                rate, size, device["index"], channels, "float32", _BUFFER_SECONDS
            ) as stream:
                pipe.send((device["name"], channels, rate))
                while True:
                    data, overran = stream.read(size)
                    recorded_at = time.monotonic() - stream.read_available / rate
                    pipe.send((bytes(data), overran, recorded_at))
        except SeldError as error:
            return pipe.send(str(error))
        except sounddevice.PortAudioError as error:
            return pipe.send(f"expected {channels} channels at {rate} Hz, found a failure: {error}")


def _find(name: str, devices: Any) -> Any:
    """Windows lists a device once for each of its audio interfaces; the first will do."""
    inputs = [device for device in devices if device["max_input_channels"]]
    found = [device for device in inputs if name.casefold() == device["name"].casefold()]
    found = found or [device for device in inputs if name.casefold() in device["name"].casefold()]
    if found and sum(device["hostapi"] == found[0]["hostapi"] for device in found) == 1:
        return found[0]
    listed = dict.fromkeys(
        f'"{device["name"]}" ({device["max_input_channels"]} channels)'
        for device in found or inputs
    )
    if found:
        raise SeldError(f"expected the name of one device, found that it fits {', '.join(listed)}")
    raise SeldError(f"found no such device; those that record are: {', '.join(listed) or 'none'}")
