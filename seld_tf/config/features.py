"""The `features` of a config: its front end, and the microphones that it is for."""

from typing import Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    field_serializer,
    field_validator,
    model_validator,
)

from seld_tf.audio import Layout
from seld_tf.audio.mel import band_centres
from seld_tf.config.arrays import load_array, parse_array
from seld_tf.config.kinds import FEATURE_KINDS, Family, FeatureKind, Part
from seld_tf.config.reading import validate
from seld_tf.config.section import Section, require
from seld_tf.errors import SeldError
from seld_tf.geometry import FORMATS, Array, Format, arrays_of

_RATE_STEP = 2000  # at a multiple of this, the presets' windows are whole multiples of 4 samples
_PASSBAND = 0.47  # of a sample rate; a device's filter takes away what lies above


class Features(Section):
    """The front end. `parts` names each kind of feature and the format that it comes from."""

    parts: dict[Part, Format] = Field(min_length=1)
    array: Array | None = None
    sample_rate: int = Field(default=32000, ge=8000, le=192000)
    hop_seconds: float = Field(default=0.01, ge=0.001, le=0.5)
    window_seconds: float = Field(default=0.032, ge=0.002, le=0.5)
    fft_size: int | None = Field(default=None, ge=16, le=32768)
    gcc_window_seconds: float = Field(default=0.064, ge=0.002, le=0.5)
    mel_bands: int = Field(default=96, ge=2, le=512, multiple_of=2)
    mel_min_hz: NonNegativeFloat = 50
    mel_max_hz: PositiveFloat = 16000
    unit_intensity: bool = True
    edge: Literal["reflect", "zeros"] = "reflect"

    @field_validator("array", mode="before")
    @classmethod
    def _read_array(cls, value: Any) -> Any:
        if isinstance(value, str):
            return load_array(value)
        return parse_array(value, "") if isinstance(value, dict) else value

    @field_serializer("array")
    def _write_array(self, array: Array | None) -> dict[str, Any] | None:
        return array.to_json() if array else None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for part, kind in self.kinds.items():
            require(
                self.parts[part] in kind.layers, f"{part} needs {next(iter(kind.layers))} audio"
            )
            require(not kind.alone or len(self.parts) == 1, f"{part} must be the only part")
        if self.array:
            format_ = self.array.format
            require(
                format_ in self.formats,
                f"this array needs {format_} features, as compact_{format_} has",
            )
        require(
            "spectrum" in self.parts or self.mel_min_hz < self.mel_max_hz <= self.sample_rate / 2,
            "expected mel_min_hz < mel_max_hz <= sample_rate / 2",
        )
        require(
            abs(self.hop_seconds * self.sample_rate - self.hop) < 1e-6,
            "hop_seconds must be a whole number of samples",
        )
        require(self.hop <= self.window <= self.fft, "expected hop <= window <= FFT size")
        require(self.fft % 4 == 0, f"the FFT size must be a multiple of 4, found {self.fft}")
        require(
            "gcc" not in self.parts or self.gcc_window % 4 == 0,
            "gcc_window_seconds must be a multiple of 4 samples",
        )
        return self

    def __hash__(self) -> int:
        return hash(self.model_dump_json())  # pydantic's own fails on the dict of parts

    @property
    def hop(self) -> int:
        return round(self.hop_seconds * self.sample_rate)

    @property
    def window(self) -> int:
        return round(self.window_seconds * self.sample_rate)

    @property
    def fft(self) -> int:
        return self.fft_size or self.window

    @property
    def gcc_window(self) -> int:
        return round(self.gcc_window_seconds * self.sample_rate)

    @property
    def bins(self) -> int:
        """The size of the frequency axis that a network sees."""
        return self.fft // 2 if "spectrum" in self.parts else self.mel_bands

    @property
    def band_centres(self) -> tuple[float, ...]:
        return band_centres(self.mel_bands, self.mel_min_hz, self.mel_max_hz)

    @property
    def kinds(self) -> dict[Part, FeatureKind]:
        return {part: kind for part, kind in FEATURE_KINDS.items() if part in self.parts}

    @property
    def family(self) -> Family:
        return next(iter(self.kinds.values())).family

    @property
    def channels(self) -> int:
        return sum(channels for _, channels in self.shapes.values())

    @property
    def formats(self) -> tuple[Format, ...]:
        return tuple(name for name in FORMATS if name in self.parts.values())

    @property
    def arrays(self) -> dict[Format, Array]:
        return arrays_of(self.formats, self.array)

    @property
    def layout(self) -> Layout:
        return Layout(tuple(self.arrays.values()), self.sample_rate)

    def heard_by(self, array: Array) -> Features:
        """The same features, at the same rate, from another array of any format."""
        parts = dict.fromkeys(self.parts, array.format)
        return self.model_copy(update={"parts": parts, "array": array})

    def for_array(self, array: Array | None, where: object) -> Features:
        """These features for the array of a dataset or of its records, if it has one. Unless the
        config names the array too, they come down to the rate of a device that is slower."""
        if array is None:
            return self
        if self.array and not array.hears_like(self.array):
            raise SeldError(f"{where}: expected the config's array, found another")
        tree = self.model_dump(exclude={"array"}) | {"array": array}
        if array.rate and array.rate < self.sample_rate and not self.array:
            tree["sample_rate"] = rate = array.rate // _RATE_STEP * _RATE_STEP
            tree["mel_max_hz"] = min(self.mel_max_hz, _PASSBAND * rate)
        return validate(Features, tree, where)

    @property
    def shapes(self) -> dict[Part, tuple[int, int]]:
        """`(bins, channels)` of each stored part. GCC has one more lag, to be symmetric."""
        return {
            part: (
                self.bins + 1 if part == "gcc" else self.bins,
                kind.channels(self.arrays[self.parts[part]].count),
            )
            for part, kind in self.kinds.items()
        }

    def includes(self, other: Features) -> bool:
        """Whether records of these features serve the other's: alike, with perhaps more parts."""
        ours, theirs = (f.model_dump(exclude={"parts", "array"}) for f in (self, other))
        heard_alike = other.arrays.items() <= self.arrays.items()
        return ours == theirs and heard_alike and other.parts.items() <= self.parts.items()

    def frames(self, seconds: float) -> int:
        return round(seconds / self.hop_seconds)
