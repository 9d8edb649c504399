"""The fields of a config. Times are in seconds; frame and sample counts derive from them."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from seld_tf.audio import Layout
from seld_tf.errors import SeldError
from seld_tf.geometry import FORMATS, Format
from seld_tf.geometry.arrays import Array

Part = Literal["logmel", "gcc", "active", "reactive", "spectrum", "soundfield"]
Share = Annotated[float, Field(ge=0, le=1)]
Size = Annotated[int, Field(gt=0, le=4096)]
Seconds = Annotated[float, Field(ge=0, le=600)]
Counts = Annotated[tuple[Size, ...], Field(min_length=1, max_length=32)]

# Channels of each kind of feature, in the order in which a network sees them.
PART_CHANNELS: dict[Part, int] = {
    "logmel": 4,
    "gcc": 6,
    "active": 3,
    "reactive": 3,
    "spectrum": 8,
    "soundfield": 5,
}


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_the_default(cls, tree: Any) -> Any:
        if not isinstance(tree, dict):
            return tree
        return {k: v for k, v in tree.items() if v is not None or k not in cls.model_fields}


def _require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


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

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _require(
            not self.array or self.parts == {"soundfield": "mic"},
            "an array of your own needs the features of compact_mic",
        )
        for part in ("active", "reactive"):
            _require(self.parts.get(part, "foa") == "foa", f"{part} needs foa audio")
        for part in ("spectrum", "soundfield"):
            _require(
                part not in self.parts or len(self.parts) == 1, f"{part} must be the only part"
            )
        _require(
            self.mel_min_hz < self.mel_max_hz <= self.sample_rate / 2,
            "expected mel_min_hz < mel_max_hz <= sample_rate / 2",
        )
        _require(
            abs(self.hop_seconds * self.sample_rate - self.hop) < 1e-6,
            "hop_seconds must be a whole number of samples",
        )
        _require(self.hop <= self.window <= self.fft, "expected hop <= window <= FFT size")
        _require(self.fft % 4 == 0, f"the FFT size must be a multiple of 4, found {self.fft}")
        _require(
            "gcc" not in self.parts or self.gcc_window % 4 == 0,
            "gcc_window_seconds must be a multiple of 4 samples",
        )
        return self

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
    def channels(self) -> int:
        return sum(PART_CHANNELS[part] for part in self.parts)

    @property
    def formats(self) -> tuple[Format, ...]:
        return tuple(name for name in FORMATS if name in self.parts.values())

    @property
    def audio_channels(self) -> int:
        return self.layout.channels

    @property
    def layout(self) -> Layout:
        return Layout.of(self.formats, self.sample_rate, self.array)

    def for_array(self, array: Array | None, where: object) -> "Features":
        """These features for the array of a dataset or of its records, if it has one."""
        if array is None or array == self.array:
            return self
        if self.array or self.parts != {"soundfield": "mic"}:
            wanted = "the config's array" if self.array else "TAU's array for these features"
            raise SeldError(f"{where}: expected {wanted}, found another; compact_mic takes any")
        return self.model_copy(update={"array": array})

    @property
    def shapes(self) -> dict[Part, tuple[int, int]]:
        """`(bins, channels)` of each stored part. GCC has one more lag, to be symmetric."""
        return {
            part: (self.bins + (part == "gcc"), channels)
            for part, channels in PART_CHANNELS.items()
            if part in self.parts
        }

    def includes(self, other: "Features") -> bool:
        """Whether records of these features serve the other's: alike, with perhaps more parts."""
        alike = self.model_dump(exclude={"parts"}) == other.model_dump(exclude={"parts"})
        return alike and other.parts.items() <= self.parts.items()

    def frames(self, seconds: float) -> int:
        return round(seconds / self.hop_seconds)


class Network(Section):
    width: float = Field(default=1.0, gt=0, le=8)

    def scaled(self, units: int) -> int:
        return max(2, round(units * self.width))


class Temporal(Section):
    """A bidirectional GRU of `layers` layers, or a bidirectional TrellisNet."""

    kind: Literal["gru", "trellis"] = "gru"
    units: Size = 256
    layers: int = Field(default=1, ge=1, le=16)
    dilations: Counts = (1, 2, 4, 8, 16, 32)
    dropout: float = Field(default=0.1, ge=0, lt=1)


class Crnn(Network):
    """Convolution blocks, a mean over frequency, a temporal part and heads."""

    kind: Literal["crnn"]
    block: Literal["relu", "glu"] = "relu"
    filters: Counts = (64, 128, 256, 512)
    convolutions: int = Field(default=2, ge=1, le=16)
    time_pool: int = Field(default=2, ge=1, le=16)
    shared: bool = False
    sed: Temporal = Temporal()
    doa: Temporal = Temporal()

    @property
    def stride(self) -> int:
        return self.time_pool ** len(self.filters)


class Baseline(Network):
    """The network of the 2019 challenge's baseline. With the `original` layout, the first half of
    the frequency axis has the magnitudes of two bins in each row, and the second half phases."""

    kind: Literal["baseline"]
    layout: Literal["channels", "original"] = "channels"
    filters: Size = 64
    frequency_pools: Counts = (8, 8, 4)
    units: Size = 128

    @property
    def stride(self) -> int:
        return 1


class Compact(Network):
    """A small network that learns which bins to trust and pools their physical directions."""

    kind: Literal["compact"]
    filters: Annotated[Counts, Field(min_length=2)] = (32, 48, 64, 96)
    units: Size = 128
    dilations: Counts = (1, 2, 4, 8, 16, 1)
    dropout: float = Field(default=0.1, ge=0, lt=1)
    bands: Size = 8
    level_seconds: float = Field(default=2.0, ge=0.1, le=30)
    pool_seconds: float = Field(default=0.2, ge=0.02, le=5)
    compare_seconds: float = Field(default=0, ge=0, le=5)
    focus: float = Field(default=0, ge=0, le=50)
    direction_max_hz: PositiveFloat = 9000
    causal: bool = False
    lookahead_seconds: float = Field(default=0, ge=0, le=1)

    @property
    def stride(self) -> int:
        return 2


class Mixup(Section):
    """λ ~ Beta(alpha, beta) for each pair. `targets` mixes the angles; `losses` keeps both."""

    alpha: PositiveFloat = 0.2
    beta: PositiveFloat = 0.2
    mix: Literal["targets", "losses"] = "targets"


class Decay(Section):
    """The learning rate over a stage. `warmup`, `start` and `every` are shares of the stage."""

    kind: Literal["none", "linear", "steps"] = "none"
    warmup: Share = 0
    start: float = Field(default=0, ge=0, lt=1)
    every: float = Field(default=0.04, gt=0, le=1)
    factor: Share = 0.9


class Stage(Section):
    """One Keras fit. It trains whatever feeds a loss with a weight, less the `freeze` blocks."""

    sed_weight: NonNegativeFloat = 0
    doa_weight: NonNegativeFloat = 0
    mask: Literal["reference", "estimate", "none"] = "reference"
    transfer: dict[str, str] = {}
    freeze: tuple[str, ...] = ()
    mixup: Mixup | None = None
    epochs: float = Field(default=1, gt=0, le=1e6)
    steps: PositiveInt | None = None
    rate: PositiveFloat = 1e-3
    decay: Decay = Decay()
    optimizer: Literal["adam", "muon"] = "adam"
    amsgrad: bool = False
    weight_decay: NonNegativeFloat = 0
    clip_norm: PositiveFloat | None = None
    validate_epochs: PositiveFloat | None = None
    patience: PositiveInt | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _require(self.sed_weight or self.doa_weight, "expected a sed_weight or a doa_weight")
        _require(self.validate_epochs or not self.patience, "patience needs validate_epochs")
        return self


class Augment(Section):
    """Random changes to the training windows. Zero turns one off."""

    rotate: bool = False
    time_stretch: float = Field(default=0, ge=0, le=0.5)
    splice: float = Field(default=0, ge=0, le=0.5)
    mel_warp: float = Field(default=0, ge=0, le=0.5)
    mel_shift_bands: NonNegativeFloat = 0
    equaliser_db: float = Field(default=0, ge=0, le=30)
    gain_db: float = Field(default=0, ge=0, le=60)
    mask_bands: Share = 0
    mask_time: Share = 0
    scene_mix: Share = 0
    noise: Share = 0
    noise_alone: Share = 0
    band_limit: Share = 0
    silence: Share = 0


_EITHER = {"time_stretch", "splice", "mel_warp", "mel_shift_bands", "equaliser_db", "mask_bands"}
# What the papers' features take, and what `soundfield` does. Compact models see neither rotation
# nor gain, and only linear features add up.
_AUGMENTS = (
    _EITHER | {"rotate", "gain_db", "mask_time"},
    set(Augment.model_fields) - {"rotate", "gain_db", "mask_time"},
)


class Training(Section):
    window_seconds: float = Field(default=2.0, gt=0, le=600)
    hop_seconds: float = Field(default=0.5, gt=0, le=600)
    batch_size: Size = 32
    validation: Literal["merged", "held_out"] = "merged"
    mixed_precision: bool | None = None
    xla: bool = False
    seed: NonNegativeInt = Field(default=0, lt=2**31)


class Inference(Section):
    """Long audio is run in windows; the margins of each give context and are dropped."""

    window_seconds: float = Field(default=11.2, gt=0, le=600)
    margin_before_seconds: Seconds = 0.48
    margin_after_seconds: Seconds = 0.48


class Decoding(Section):
    """An event starts above `threshold`, and goes on while above either that or `release`."""

    threshold: float = Field(default=0.5, gt=0, lt=1)
    release: float | None = Field(default=None, gt=0, lt=1)
    gap_seconds: Seconds = 0
    shortest_seconds: Seconds = 0
    merge_degrees: float = Field(default=0, ge=0, le=90)
    settle_seconds: float = Field(default=0.6, ge=0.1, le=600)


class Config(Section):
    name: str
    features: Features
    model: Crnn | Baseline | Compact = Field(discriminator="kind")
    stages: dict[Annotated[str, Field(pattern=r"^\w+$")], Stage] = Field(min_length=1)
    augment: Augment = Augment()
    train: Training = Training()
    inference: Inference = Inference()
    decode: Decoding = Decoding()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        model, features = self.model, self.features
        linear = "soundfield" in features.parts
        _require(linear == isinstance(model, Compact), "soundfield features go with compact models")
        for key, value in self.augment:
            on_mel = key.startswith(("mel_", "equaliser", "gain"))
            _require(
                not (value and on_mel) or linear or "logmel" in features.parts,
                f"augment.{key} needs logmel features",
            )
            _require(
                not value or key in _AUGMENTS[linear],
                f"augment.{key} " + ("does not suit" if linear else "needs") + " compact models",
            )
        if isinstance(model, Baseline) and model.layout == "original":
            _require("spectrum" in features.parts, "the original layout needs spectrum features")
        _require(
            self.window_frames >= model.stride + self.delay_frames,
            "train.window_seconds is shorter than one step of the model",
        )
        if isinstance(model, Compact):
            divisor = 2 ** len(model.filters)
            _require(
                features.bins % divisor == features.bins % model.bands == 0,
                f"features.mel_bands must be a multiple of {divisor} and of model.bands",
            )
            _require(
                self.window_frames % model.stride == 0,
                "train.window_seconds must be an even number of frames",
            )
            _require(model.causal or not self.delay_frames, "lookahead_seconds needs model.causal")
            _require(
                not model.causal or (features.fft == 2 * features.hop and features.edge == "zeros"),
                "a causal model needs an FFT of two hops and features.edge = zeros",
            )
        else:
            pools = (2,) * len(model.filters) if isinstance(model, Crnn) else model.frequency_pools
            bins = features.bins
            for pool in pools:
                bins //= pool
            _require(bins, f"the model pools frequency more than {features.bins} bins allow")
        for name, stage in self.stages.items():
            _require(
                self.train.validation == "held_out" or not stage.validate_epochs,
                f"stages.{name}.validate_epochs needs train.validation = held_out",
            )
            _require(not (linear and stage.mask == "none"), "compact models need a DOA mask")
        return self

    @property
    def window_frames(self) -> int:
        """Frames in a training window."""
        return self.features.frames(self.train.window_seconds)

    @property
    def causal(self) -> bool:
        return isinstance(self.model, Compact) and self.model.causal

    @property
    def delay_frames(self) -> int:
        """How many frames after a frame the model gives its result."""
        if isinstance(self.model, Compact):
            return self.features.frames(self.model.lookahead_seconds)
        return 0
