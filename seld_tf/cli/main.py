"""Finds the command, parses its flags, and turns a user's mistake into one line."""

import io
import os
import sys
import textwrap
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from absl import flags

from seld_tf import __version__
from seld_tf.cli.options import Options
from seld_tf.console import note
from seld_tf.errors import SeldError, suggest

COMMANDS = (
    "demo",
    "teach",
    "download",
    "simulate",
    "check",
    "build",
    "train",
    "evaluate",
    "score",
    "crossval",
    "ensemble",
    "export",
    "predict",
    "stream",
    "plot",
)


def main(argv: Sequence[str] | None = None) -> int:
    # Commands have threads of their own, and NumPy's would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        dispatch(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has what it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 141
    except (SeldError, OSError, flags.Error) as error:
        note(f"seld-tf: {' '.join(str(error).split())}")
        return 2 if isinstance(error, flags.Error) else 1
    except ModuleNotFoundError as error:
        note(f"seld-tf: this needs {error.name}; an edge install only runs a .tflite file itself")
        return 1
    except KeyboardInterrupt as interrupt:
        note("; ".join(["seld-tf: interrupted", *interrupt.args]))
        return 130
    return 0


def dispatch(argv: Sequence[str]) -> None:
    name, *arguments = argv or ["--help"]
    if name in ("--help", "-h", "help"):
        return print(_overview())
    if name == "--version":
        return print(f"seld-tf {__version__}")
    if name not in COMMANDS:
        raise flags.Error(f"unknown command {name}; {suggest(name, COMMANDS)}")
    command, options = _module(name), Options()
    command.define(options)
    if {"--help", "-h"} & set(arguments):
        return print(f"{command.__doc__}\n{options.help()}")
    return command.run(options.parse(arguments))


def _module(name: str) -> ModuleType:
    return import_module(f"seld_tf.cli.{name}")


def _overview() -> str:
    lines = [f"{name:9} {str(_module(name).__doc__).splitlines()[0]}" for name in COMMANDS]
    return (
        "Sound event localization and detection.\n\nUsage: seld-tf COMMAND [flags]\n\n"
        + textwrap.indent("\n".join(lines), "  ")
        + "\n\nStart with `seld-tf demo`. `seld-tf COMMAND --help` shows flags and an example."
    )
