"""Feeds a day of audio to `stream --device --view` as fast as it goes, and checks what comes out.

    python benchmarks/day.py [HOURS]

It needs Linux: the device is ALSA's file plugin, which reads one generated minute over and over
from a pipe. One reader follows the event stream, and another connects and never reads. A day takes
about 25 minutes of one core.
"""

import fcntl
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from urllib.request import urlopen

import numpy as np

from seld_tf.geometry import FOA
from tfrecords_builder.simulation.varied import Cast, varied_scene

RATE, MINUTE = 16000, 60
ALSA = """pcm.day {{ type file; slave.pcm {{ type null }}; file "/dev/null"; infile "{}"; format raw
    hint {{ show on }} }}"""


def feed(folder: Path) -> subprocess.Popen:
    """The plugin does not wait for a pipe that runs dry, so this one is large."""
    scene = varied_scene(np.random.default_rng(0), FOA, MINUTE, RATE, Cast(at_once=(0, 0, 0, 1)))
    scene.samples.astype(np.float32).tofile(folder / "minute")
    os.mkfifo(folder / "audio")
    pipe = os.open(folder / "audio", os.O_RDWR)
    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 1 << 20)
    return subprocess.Popen(["cat", *["minute"] * 10_000], cwd=folder, stdout=pipe)


def megabytes(process: int) -> float:
    """Resident, with its children's."""
    own = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
    return int(own[1]) / 1000 + sum(megabytes(int(child)) for child in children)


def main(hours: float, folder: Path) -> None:
    feeder = feed(folder)
    (folder / "asound.conf").write_text(ALSA.format(folder / "audio"))
    os.environ["ALSA_CONFIG_PATH"] = f"/usr/share/alsa/alsa.conf:{folder}/asound.conf"
    flags = f"stream --array foa --device day --rate {RATE} --view --port 0".split()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    stream = subprocess.Popen([sys.executable, "-m", "seld_tf", *flags], **pipes)
    port = next(int(found[1]) for line in stream.stderr if (found := re.search(r":(\d+)/", line)))
    stalled = socket.create_connection(("127.0.0.1", port))
    stalled.sendall(b"GET /events HTTP/1.0\r\nHost: localhost\r\n\r\n")
    viewed: list[int] = []
    events = urlopen(f"http://127.0.0.1:{port}/events")
    viewer = threading.Thread(target=lambda: viewed.append(sum(b'"onset"' in x for x in events)))
    viewer.start()

    onsets, sounding, memory, notices = [], set(), [], 0
    for update in map(json.loads, stream.stdout):
        notices += "message" in update
        if update["kind"] == "onset":
            sounding.add(update["id"])
            onsets.append(update["time"])
        elif update["kind"] == "offset":
            sounding.remove(update["id"])
        if len(memory) < 24 and update["time"] > (len(memory) + 1) * hours * 150:
            memory.append(round(megabytes(stream.pid)))
            if len(memory) == 24:
                stream.terminate()
    viewer.join()
    feeder.kill()
    print(stream.stderr.read(), end="")
    minutes, within = np.divmod(onsets, MINUTE)
    early, late = (within[minutes == minute] for minute in (2, minutes[-1] - 1))
    print(f"{update['time'] / 3600:.2f} hours, exit status {stream.wait()}, {notices} notices")
    print(f"{len(onsets)} events, {len(sounding)} left open, {viewed[0]} seen by the viewer")
    print(f"Memory in MB: {memory}")
    print(f"Onsets within the third minute: {early.round(3)}\nand within the last: {late.round(3)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(float(sys.argv[1]) if sys.argv[1:] else 24, Path(scratch))
