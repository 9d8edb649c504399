"""What the benchmarks measure with."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable


def median_seconds(work: Callable[[], object], repeats: int = 7) -> float:
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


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
