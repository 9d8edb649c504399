"""What the benchmarks measure with."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence


def medians_in_turn(works: Sequence[Callable[[], object]], repeats: int = 5) -> list[float]:
    """The seconds that each takes, after a first round that warms them up."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(repeats + 1):
        for work, own in zip(works, times, strict=True):
            start = time.perf_counter()
            work()
            own.append(time.perf_counter() - start)
    return [statistics.median(own[1:]) for own in times]


def median_seconds(work: Callable[[], object], repeats: int = 7) -> float:
    return medians_in_turn([work], repeats)[0]


def command(*arguments: object, status: int = 0) -> tuple[float, float]:
    """Wall seconds and peak MB of one `seld-tf` process."""
    # The peak comes from the child: a parent's rusage would count the memory that it forked with.
    script = (
        f"import sys; from seld_tf.cli.main import main; assert main() == {status}; "
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0], file=sys.stderr)"
    )
    start = time.perf_counter()
    line = [sys.executable, "-c", script, *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) * 1024 / 1e6


def show(what: str, figure: str, beside: str = "") -> None:
    print(f"{what:58} {figure:34} {beside}", flush=True)
