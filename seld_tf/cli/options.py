"""One command's absl flags, and the flags that several commands share."""

import gc
import os
import sys
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from absl import flags

from seld_tf.console import muted
from seld_tf.errors import suggest

Arguments = SimpleNamespace
YEARS = ["2019", "2020", "2021", "2022", "2024", "2025"]


class Options:
    def __init__(self) -> None:
        self._values = flags.FlagValues()
        self._values.set_gnu_getopt()
        self._required: list[str] = []
        self._paths = ("no other argument", 0, 0.0)

    def add(
        self, define: Callable[..., Any], name: str, default: Any, *rest: Any, **more: Any
    ) -> None:
        """Adds a flag by one of absl's `DEFINE_*` functions."""
        define(name, default, *rest, flag_values=self._values, module_name=__name__, **more)

    def required(self, name: str, text: str) -> None:
        self.add(flags.DEFINE_string, name, None, text)
        self._required.append(name)

    def paths(self, description: str, least: int, most: float) -> None:
        """Allows arguments that are not flags. They arrive as `paths`."""
        self._paths = (description, least, most)

    def config(self) -> None:
        self.add(flags.DEFINE_string, "config", "compact_foa", "A preset's name or a YAML file.")
        self.overrides()

    def overrides(self) -> None:
        text = "key=value, to override a field of the config, as in model.width=0.25."
        self.add(flags.DEFINE_multi_string, "set", [], text)

    def run_overrides(self) -> None:
        text = (
            "key=value, to change a run's decode or inference fields, as in decode.threshold=0.4."
        )
        self.add(flags.DEFINE_multi_string, "set", [], text)

    def model(self, default: str | None = None) -> None:
        text = "The built-in locator or audioset, a run folder, a SavedModel or a .tflite file."
        if default:
            self.add(flags.DEFINE_string, "model", default, text)
        else:
            self.required("model", text)

    def classes(self) -> None:
        text = "With --model audioset: a YAML file of the classes to keep, as `dog: [Dog, Bark]`."
        self.add(flags.DEFINE_string, "classes", None, text)

    def threshold(self) -> None:
        text = "How sure an event must be, from 0 to 1. By default, as the model has it."
        self.add(flags.DEFINE_float, "threshold", None, text, 0, 1)

    def report_other(self) -> None:
        text = "Report a sound of no class too, as `other`."
        self.add(flags.DEFINE_boolean, "report_other", False, text)

    def array(self, default: str) -> None:
        text = (
            f"The microphones: foa, a device's name, or a YAML or SOFA file. By default, {default}."
        )
        self.add(flags.DEFINE_string, "array", None, text)

    def fuma(self) -> None:
        text = "The audio is FuMa B-format (W, X, Y, Z; W 3 dB down), as .amb files always are."
        self.add(flags.DEFINE_boolean, "fuma", False, text)

    def metric(self, text: str) -> None:
        self.add(flags.DEFINE_enum, "metric", None, YEARS, text)

    def check_format(self) -> None:
        text = "Refuse audio with a dead channel, or of another format; --nocheck_format does not."
        self.add(flags.DEFINE_boolean, "check_format", True, text)

    def check_directions(self) -> None:
        text = "Refuse labels that disagree with the audio; --nocheck_directions does not."
        self.add(flags.DEFINE_boolean, "check_directions", True, text)

    def parse(self, arguments: Sequence[str]) -> Arguments:
        try:
            paths = self._values(["seld-tf", *arguments])[1:]
        except flags.UnrecognizedFlagError as error:
            known = [f"--{name}" for name in self._values]
            found = f"--{error.flagname}"
            raise flags.Error(f"unknown flag {found}; {suggest(found, known)}") from None
        if missing := [f"--{name}" for name in self._required if not self._values[name].value]:
            raise flags.Error(f"expected {' and '.join(missing)}; --help shows an example")
        description, least, most = self._paths
        if not least <= len(paths) <= most:
            raise flags.Error(f"expected {description}, found {' '.join(paths) or 'none'}")
        return Arguments(**self._values.flag_values_dict(), paths=paths)

    def help(self) -> str:
        lines = []
        for name in self._values:
            flag = self._values[name]
            text = flag.help.split(";\n")[0]
            if name in self._required:
                text += " Required."
            elif flag.default not in (None, []) and not flag.boolean:
                text += f" Default: {flag.default}."
            first = f"  --{name:16} "
            lines.append(textwrap.fill(text, 100, initial_indent=first, subsequent_indent=" " * 21))
        return "\n".join(lines)


def start_tensorflow(gpu: bool = False, distributed: bool = False, split_ops: bool = True) -> None:
    """Imports TensorFlow without its start-up chatter. The first call in a process decides.

    Args:
        gpu: Whether to use the GPUs. Their TF32 arithmetic moves activities by about 1e-3, which
            suits only training and scoring.
        distributed: Whether to join the cluster.
        split_ops: Whether one operation may use several cores. That only slows a command which
            keeps every core busy by itself.
    """
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # not all of a card's memory at once
    with muted():
        if "tensorflow" not in sys.modules:
            # The import makes a million lasting objects, and collecting among them takes seconds.
            gc.disable()
            try:
                import tensorflow
            finally:
                gc.freeze()
                gc.enable()
            if not gpu:
                tensorflow.config.set_visible_devices([], "GPU")
            if not split_ops:
                tensorflow.config.threading.set_intra_op_parallelism_threads(1)
        import tensorflow

        tensorflow.get_logger().setLevel("ERROR")
        if distributed:
            from seld_tf.training.cluster import default_strategy

            default_strategy()
        tensorflow.config.list_logical_devices()


def given_array(args: Arguments) -> Any:
    """The array that --array names, or None."""
    from seld_tf.inference.model import find_array

    return find_array(args.array)


def load_model(args: Arguments, array: Any, gpu: bool = False) -> Any:
    from seld_tf.inference.lite import runs_without_tensorflow
    from seld_tf.loading import load

    if not runs_without_tensorflow(args.model):
        start_tensorflow(gpu)
    return load(args.model, args.set, array, args.threshold, classes=args.classes)


def one_take(paths: Sequence[str]) -> Any:
    """The recording that these files are."""
    from seld_tf.audio import group_takes

    take, *others = group_takes(map(Path, paths))
    if others:
        raise flags.Error(f"expected one recording, found {1 + len(others)}")
    return take
