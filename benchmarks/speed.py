"""Times prediction from a 48 kHz WAV to events, through each interface. Run it on an idle machine.

    python benchmarks/speed.py MINUTE.wav MODEL...

MINUTE.wav is a 16-bit recording of about a minute in the models' format. Each MODEL is a run, a
SavedModel or a .tflite file. A .tflite file is also timed cold, on two hours of audio, and live.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

import seld_tf
from seld_tf.inference import Stream


def median_seconds(work: Callable[[], object], repeats: int = 7) -> float:
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def command(*arguments: object) -> tuple[float, float]:
    """Wall seconds and peak MB of one `seld-tf` process."""
    # The peak comes from the child: a parent's rusage would count the memory that it forked with.
    script = (
        "import sys; from seld_tf.cli.main import main; assert not main(); "
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0], file=sys.stderr)"
    )
    start = time.perf_counter()
    line = [sys.executable, "-c", script, *map(str, arguments)]
    done = subprocess.run(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) * 1024 / 1e6


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


def live(model: str, samples: np.ndarray, rate: int, minutes: int) -> None:
    """Blocks of 20 ms: first paced by the clock, as from a microphone, then as fast as they go."""
    blocks = np.array_split(samples, len(samples) // (rate // 50))
    stream, frames, fed, waits = Stream(model, rate), 0, 0, []
    start, cpu = time.perf_counter(), time.process_time()
    for block in blocks[:1000]:
        fed += len(block)
        time.sleep(max(0, start + fed / rate - time.perf_counter()))
        stream.push(block)
        if done := len(stream.frames["activity"]):
            waits.append(time.perf_counter() - start - frames * stream.card.hop_seconds)
            frames += done
    share = (time.process_time() - cpu) / (time.perf_counter() - start)
    print(f"  live: {share:.2%} of a core; from a frame's sound to its result", end=" ")
    print(f"{1000 * np.median(waits):.0f} ms median, {1000 * max(waits):.0f} ms at most")
    sizes = []
    for _ in range(minutes):
        for block in blocks:
            stream.push(block)
        sizes.append(resident_mb())
    print(f"  memory after 1 and {minutes} minutes of stream: {sizes[0]:.1f}, {sizes[-1]:.1f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wav")
    parser.add_argument("models", nargs="+")
    parser.add_argument(
        "--long", type=int, default=120, help="minutes of the long file; 0 skips it"
    )
    args = parser.parse_args()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    samples, rate = soundfile.read(args.wav, dtype="int16")
    seconds = len(samples) / rate
    for path in args.models:
        model = seld_tf.load(path)
        warm = median_seconds(partial(model.predict, args.wav))
        short = median_seconds(partial(model.predict, samples[:rate], rate))
        print(f"{path}: {model.card.name}, {model.runtime_name}")
        print(
            f"  Python: {warm:.3f} s, {seconds / warm:.0f}× real time; 1 s of audio {short:.3f} s"
        )
        if not Path(path).is_file():
            continue
        cold = statistics.median(command("predict", "--model", path, args.wav)[0] for _ in range(3))
        print(f"  command line, cold: {cold:.2f} s")
        if model.card.streams:
            live(path, samples, rate, max(1, args.long // 2))
        elif args.long:
            with tempfile.TemporaryDirectory() as scratch:
                long = Path(scratch) / "long.wav"
                with soundfile.SoundFile(long, "w", rate, samples.shape[1], format="RF64") as file:
                    for _ in range(args.long):
                        file.write(samples)
                wall, peak = command("predict", "--model", path, long)
            speed = args.long * seconds / wall
            print(
                f"  command line, {args.long} minutes: {speed:.0f}× real time, peak {peak:.0f} MB"
            )


if __name__ == "__main__":
    main()
