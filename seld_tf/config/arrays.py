"""Finds the array that a user names: a known device, a YAML file or a SOFA file."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, field_validator

from seld_tf.audio import Take, read_header
from seld_tf.config.reading import presets_folder, read_tree, validate
from seld_tf.config.section import Section
from seld_tf.config.sofa import read_sofa
from seld_tf.errors import SeldError, suggest
from seld_tf.geometry import Array
from seld_tf.geometry.channels import Ambisonics
from seld_tf.geometry.measured import Measured
from seld_tf.storage import Json
from seld_tf.storage.paths import PathLike

# How much of a microphone's gain is the same all round.
_PATTERNS = {
    "omni": 1.0,
    "subcardioid": 0.7,
    "cardioid": 0.5,
    "supercardioid": 0.37,
    "hypercardioid": 0.25,
    "figure8": 0.0,
}


class _ArrayFile(Section):
    """The fields of `Array`, as people write them."""

    manual = "docs/arrays.md"

    device: str | None = None
    microphones: list[Annotated[list[float], Field(min_length=2, max_length=3)]] = []
    sphere: bool = False
    facing: list[tuple[float, float]] = []
    pattern: list[float] = []
    ambisonics: Ambisonics | None = None
    measured: Measured | None = None
    channels: list[int] = []
    recorded_channels: int | None = None
    rate: int | None = None
    horizontal: bool = False
    name: str = ""

    @field_validator("pattern", mode="before")
    @classmethod
    def _numbers(cls, value: Any) -> list[Any]:
        patterns = value if isinstance(value, list) else [value]
        for name in patterns:
            if isinstance(name, str) and name.lower() not in _PATTERNS:
                raise ValueError(f"unknown pattern {name}; {suggest(name, _PATTERNS)}")
        return [_PATTERNS[name.lower()] if isinstance(name, str) else name for name in patterns]

    @field_validator("ambisonics", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return _plain(value) if isinstance(value, str) else value


def _plain(name: str) -> str:
    return re.sub(r"[ -]", "_", name.strip().lower())


def device_names() -> list[str]:
    return sorted(path.stem for path in (presets_folder() / "arrays").glob("*.yaml"))


def load_array(source: PathLike | Array) -> Array:
    """A known device by its name, or the array that a YAML or SOFA file describes."""
    if isinstance(source, Array):
        return source
    if not isinstance(source, str | os.PathLike):
        raise SeldError(f"array: expected a device's name or a file, found {source!r:.40}")
    if (name := _plain(str(source))) in device_names():
        tree = read_tree(presets_folder() / "arrays" / f"{name}.yaml")
        return parse_array(tree | {"name": name}, name)
    if not os.path.isfile(source):  # noqa: PTH113  (Path raises on a name that is too long)
        raise SeldError(f"{source}: found no such device or file; {suggest(name, device_names())}")
    if Path(source).suffix.lower() == ".sofa":
        return read_sofa(Path(source))
    return parse_array(read_tree(Path(source)), source)


def stated_array(takes: Sequence[Take]) -> Array:
    """The array that these recordings' headers name."""
    if not takes:
        raise SeldError("expected audio files, found none")
    for take in takes:
        header = read_header(take)
        array = array_from_header(take, header.channels, header.ambisonics)
    return array


def array_from_header(name: object, channels: int, ambisonics: Ambisonics | None) -> Array:
    """Only ambisonics is ever named there. The number of channels alone would be a guess."""
    if ambisonics:
        return load_array("foa")
    if channels == 1:
        raise SeldError(f"{name}: expected two or more channels to tell a direction, found one")
    fitting = [name for name in device_names() if load_array(name).picks(channels) is not None]
    choices = f"{', '.join(fitting)} can have its" if fitting else "no known device has"
    raise SeldError(
        f"{name}: expected --array, as the audio does not say what its microphones are; {choices} "
        f"{channels} channels, and a YAML or SOFA file can describe others"
    )


def parse_array(tree: Json, where: object) -> Array:
    """With `device`, the tree lists what differs from that device or SOFA file."""
    written = validate(_ArrayFile, {_plain(key): value for key, value in tree.items()}, where)
    fields = written.model_dump(exclude_unset=True, exclude={"device"})
    if written.device:
        fields = _device(written.device, where).to_json() | fields
    if positions := fields.get("microphones"):
        if len(set(map(len, positions))) > 1:
            raise SeldError(f"{where}: expected every microphone with a z, or none; found both")
        fields["microphones"] = [[*position, 0.0][:3] for position in positions]
        if len(fields.get("pattern", ())) == 1:
            fields["pattern"] *= len(positions)
    try:
        return Array.from_json(fields)
    except ValueError as error:
        raise SeldError(f"{where}: {error}".removeprefix(": ")) from None


def _device(name: str, where: object) -> Array:
    if name.lower().endswith(".sofa"):
        return load_array(Path(str(where)).parent / name)
    if _plain(name) not in device_names():
        raise SeldError(f"{where}: unknown device {name}; {suggest(_plain(name), device_names())}")
    return load_array(name)
