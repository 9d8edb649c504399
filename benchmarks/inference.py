"""Times prediction from a 48 kHz WAV to events: warm, cold, on two hours, and live."""

import resource
import statistics
import time
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from measure import command, median_seconds, show

import seld_tf
from seld_tf.inference import Stream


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
    waited = f"{1000 * np.median(waits):.0f} ms median, {1000 * max(waits):.0f} ms at most"
    show("  live", f"{share:.2%} of a core", f"from a sound to its result {waited}")
    sizes = []
    for _ in range(minutes):
        for block in blocks:
            stream.push(block)
        sizes.append(resident_mb())
    show(f"  memory after 1 and {minutes} minutes", f"{sizes[0]:.1f}, {sizes[-1]:.1f} MB")


def repeat(source: Path, target: Path, times: int) -> None:
    samples, rate = soundfile.read(source, dtype="int16")
    with soundfile.SoundFile(target, "w", rate, samples.shape[1], format="RF64") as file:
        for _ in range(times):
            file.write(samples)


def time_model(path: str, wav: Path, scratch: Path) -> None:
    samples, rate = soundfile.read(wav, dtype="int16")
    model, seconds = seld_tf.load(path), len(samples) / rate
    warm = median_seconds(partial(model.predict, wav))
    short = median_seconds(partial(model.predict, samples[:rate], rate))
    name = f"predict {model.card.name}, {model.runtime_name}"
    show(name, f"{seconds / warm:.0f}×", f"one second of audio {1000 * short:.0f} ms")
    if not Path(path).is_file():
        return
    cold = statistics.median(command("predict", "--model", path, wav)[0] for _ in range(3))
    show("  command line, cold", f"{cold:.2f} s")
    if model.card.streams:
        return live(path, samples, rate, 60)
    if not (long := scratch / "long.wav").exists():
        repeat(wav, long, 120)
    wall, peak = command("predict", "--model", path, long)
    return show("  command line, two hours", f"{120 * seconds / wall:.0f}×, {peak:.0f} MB")
