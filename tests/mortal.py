"""Runs a command that is killed at a chosen moment, with a checkpoint after every step.

Usage: mortal.py MOMENT ARGUMENT..., where MOMENT is `step N`, `write N` (while the Nth file is
still a temporary one) or anything else for never.
"""

import os
import signal
import sys
from pathlib import Path

from seld_tf.cli.main import main

if __name__ == "__main__":
    from seld_tf.training import monitor

    kind, _, left = sys.argv[1].partition(" ")
    left, monitor._CHECKPOINT_SECONDS = int(left or 0), -1
    owner, name = (monitor.Monitor, "on_train_batch_end") if kind == "step" else (Path, "replace")
    original = getattr(owner, name)

    def counted(*arguments, **options):
        global left
        left -= 1
        if not left:
            os.kill(os.getpid(), signal.SIGKILL)
        return original(*arguments, **options)

    setattr(owner, name, counted)
    sys.exit(main(sys.argv[2:]))
