"""Times prediction from a WAV file to events: warm, cold, on a long file, and live.

    python benchmarks/inference.py WAV MODEL... [--array ARRAY] [--long_minutes N]

WAV is a minute of audio. Each MODEL is a built-in one, a run, a SavedModel or a .tflite file.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from measure import command, medians_in_turn, show

import seld_tf
from seld_tf.inference import Stream
from seld_tf.inference.lite import runs_without_tensorflow

LIVE_SECONDS = 12


def paced(samples: np.ndarray, rate: int, milliseconds: int) -> Iterator[np.ndarray]:
    """Blocks at the times when a microphone would hand them over."""
    size, start = rate * milliseconds // 1000, time.perf_counter()
    for end in range(size, len(samples) + 1, size):
        time.sleep(max(0, start + end / rate - time.perf_counter()))
        yield samples[end - size : end]


def live(model: str, array: str | None, samples: np.ndarray, rate: int, milliseconds: int) -> None:
    stream, frames, waits = Stream(model, rate, array=array), 0, []
    start, cpu = time.perf_counter(), time.process_time()
    for block in paced(samples, rate, milliseconds):
        stream.push(block)
        if done := len(stream.frames["activity"]):
            waits.append(time.perf_counter() - start - frames * stream.card.hop_seconds)
            frames += done
    share = (time.process_time() - cpu) / (time.perf_counter() - start)
    waited = f"{1000 * np.median(waits):.0f} ms median, {1000 * max(waits):.0f} ms at most"
    show(f"  live, blocks of {milliseconds} ms", f"{share:.2%} of a core", f"results in {waited}")


def cpu_seconds(pid: int) -> float:
    tasks = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def live_command(flags: list[str], samples: np.ndarray, rate: int) -> None:
    line = [Path(sys.executable).with_name("seld-tf"), "stream", *flags, f"--rate={rate}"]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as child:
        child.stdin.write(samples[:rate].tobytes())  # more than a pipe holds: waits for its start
        time.sleep(0.5)
        start, cpu = time.perf_counter(), cpu_seconds(child.pid)
        for block in paced(samples[rate:], rate, 40):
            child.stdin.write(block.tobytes())
            child.stdin.flush()
        share = (cpu_seconds(child.pid) - cpu) / (time.perf_counter() - start)
    show("  live, command line, blocks of 40 ms", f"{share:.2%} of a core")


def repeat(source: Path, target: Path, times: int) -> None:
    samples, rate = soundfile.read(source, dtype="int16")
    with soundfile.SoundFile(target, "w", rate, samples.shape[1], format="RF64") as file:
        for _ in range(times):
            file.write(samples)


def time_in_turn(paths: list[str], wav: Path, array: str | None = None) -> None:
    """Warm, in Python. The models take turns, so that a host's changing load slows them alike."""
    samples, rate = soundfile.read(wav, dtype="int16")
    models = [seld_tf.load(path, array=array) for path in paths]
    whole = medians_in_turn([partial(model.predict, wav) for model in models])
    short = medians_in_turn([partial(model.predict, samples[:rate], rate) for model in models])
    for model, minute, second in zip(models, whole, short, strict=True):
        name, speed = (
            f"predict {model.card.name}, {model.runtime_name}",
            len(samples) / rate / minute,
        )
        show(name, f"{speed:.0f}×", f"one second of audio {1000 * second:.0f} ms")


def time_commands(
    path: str, wav: Path, scratch: Path, array: str | None = None, long_minutes: int = 120
) -> None:
    """`wav` is a minute of the model's audio."""
    flags = [f"--model={path}", *([f"--array={array}"] if array else [])]
    samples, rate = soundfile.read(wav, dtype="int16")
    seconds = len(samples) / rate
    print(path)
    show("  command line, cold", "{:.1f} s, {:.0f} MB".format(*command("predict", *flags, wav)))
    if not runs_without_tensorflow(path):
        return
    repeat(wav, long := scratch / "long.wav", long_minutes)
    wall, peak = command("predict", *flags, long)
    show(
        f"  command line, {long_minutes} minutes",
        f"{long_minutes * seconds / wall:.0f}×, {peak:.0f} MB",
    )
    if seld_tf.load(path, array=array).card.streams:
        for milliseconds in (40, 20):
            live(path, array, samples[: LIVE_SECONDS * rate], rate, milliseconds)
        live_command(flags, samples[: LIVE_SECONDS * rate], rate)
        peaks = [command("stream", *flags, file)[1] for file in (wav, long)]
        show("  stream a minute, and the long file", "{:.0f} MB, {:.0f} MB".format(*peaks))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wav", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--array")
    parser.add_argument("--long_minutes", type=int, default=120)
    args = parser.parse_args()
    time_in_turn(args.models, args.wav, args.array)
    with tempfile.TemporaryDirectory() as scratch:
        for model in args.models:
            time_commands(model, args.wav, Path(scratch), args.array, args.long_minutes)


if __name__ == "__main__":
    main()
