"""The `model` of a config: a class for each kind of network."""

import math
from typing import Annotated, ClassVar, Literal

from pydantic import Field, PositiveFloat

from seld_tf.config.features import Features
from seld_tf.config.kinds import Family
from seld_tf.config.section import Counts, Section, Size, require


class Network(Section):
    """
    Attributes:
        family: That of the features which it takes.
        head: What it gives. For each class: `angles`, one of `vectors`, or three `tracks`. Or a
            `map` of the sources, or the `sources` themselves with their classes.
        any_array: Whether the same weights serve every array.
        step: Frames of features for each frame of its results.
    """

    family: ClassVar[Family] = "maps"
    head: ClassVar[Literal["angles", "vectors", "tracks", "map", "sources"]] = "angles"
    any_array: ClassVar[bool] = False
    step: ClassVar[int] = 1

    width: float = Field(default=1.0, gt=0, le=8)

    def scaled(self, units: int) -> int:
        return max(2, round(units * self.width))

    @property
    def is_causal(self) -> bool:
        return False

    @property
    def gives_distance(self) -> bool:
        return getattr(self, "distance", False)

    def delay_frames(self, features: Features) -> int:
        """How many frames after a frame a causal network gives its result."""
        return 0

    def chunk_delay_frames(self, features: Features) -> int | None:
        """The same when it takes a recording chunk by chunk, with a state. None if it cannot."""
        return self.delay_frames(features) if self.is_causal else None


def _check_pooling(features: Features, pools: tuple[int, ...]) -> None:
    message = f"the model pools frequency more than {features.bins} bins allow"
    require(features.bins >= math.prod(pools), message)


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

    def check(self, features: Features, window_frames: int) -> None:
        _check_pooling(features, (2,) * len(self.filters))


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

    def check(self, features: Features, window_frames: int) -> None:
        _check_pooling(features, self.frequency_pools)
        fits = self.layout == "channels" or "spectrum" in features.parts
        require(fits, "the original layout needs spectrum features")


class Accdoa(Network):
    """The network of the 2024 challenge's baseline, with three tracks for each class.

    Attributes:
        distance: Whether it learns distance, where labels have it.
    """

    head = "tracks"
    step = 5

    kind: Literal["accdoa"]
    filters: Size = 64
    frequency_pools: Counts = (4, 4, 2)
    units: Size = 128
    attention_layers: int = Field(default=2, ge=0, le=16)
    heads: int = Field(default=8, ge=1, le=64)
    dropout: float = Field(default=0.05, ge=0, lt=1)
    distance: bool = True

    @property
    def stride(self) -> int:
        return self.step

    def check(self, features: Features, window_frames: int) -> None:
        _check_pooling(features, self.frequency_pools)


class Compact(Network):
    """The network of compact runs up to format version 3, with one direction for each class."""

    family = "field"
    head = "vectors"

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

    @property
    def is_causal(self) -> bool:
        return self.causal

    def delay_frames(self, features: Features) -> int:
        return features.frames(self.lookahead_seconds)

    def check(self, features: Features, window_frames: int) -> None:
        divisor = 2 ** len(self.filters)
        require(
            features.bins % divisor == features.bins % self.bands == 0,
            f"features.mel_bands must be a multiple of {divisor} and of model.bands",
        )
        require(
            window_frames % self.stride == 0,
            "train.window_seconds must be an even number of frames",
        )
        require(self.causal or not self.lookahead_seconds, "lookahead_seconds needs model.causal")
        require(
            not self.causal or (features.fft == 2 * features.hop and features.edge == "zeros"),
            "a causal model needs an FFT of two hops and features.edge = zeros",
        )


class Locator(Network):
    """Finds sources of any kind, with one small network that looks in every direction.

    Attributes:
        filters: Of the convolutions that weigh each band of each frame.
        maps: How many weights they give, each for a map of where its bands point.
        units, bottleneck: The widths of the network that reads the maps.
        dilations: Of its layers that hear only the past, and serve live audio too.
        hindsight: Of its last layers, which also hear ahead.
    """

    family = "field"
    head = "map"
    any_array = True
    step = 4

    kind: Literal["locator"] = "locator"
    filters: Counts = (16, 16)
    maps: Size = 14
    units: Size = 32
    bottleneck: Size = 16
    dilations: Counts = (1, 2, 4, 8, 16, 1)
    hindsight: Counts = (2, 6, 1)
    floor_seconds: float = Field(default=7.0, ge=0.2, le=30)

    @property
    def stride(self) -> int:
        return self.step

    @property
    def delay(self) -> int:
        """The steps by which its maps with hindsight lag."""
        return sum(self.hindsight)

    @property
    def is_causal(self) -> bool:
        return True

    def delay_frames(self, features: Features) -> int:
        return self.delay * self.step

    def check(self, features: Features, window_frames: int) -> None:
        require(
            window_frames % self.step == 0, "train.window_seconds must be a multiple of 4 frames"
        )
        require(
            features.fft == 2 * features.hop and features.edge == "zeros",
            "a locator needs an FFT of two hops and features.edge = zeros",
        )


class Namer(Network):
    """The built-in locator, and a small network that listens in the direction of each source.

    Attributes:
        sources: How many of the locator's sources it names at once.
        filters: Of its convolutions, each of which halves the bands.
        units, dilations: Of its layers along time.
        level_seconds: Over how long it measures the level that it compares each band with.
        causal: Whether it hears only the past and one step ahead, so that it can run live.
        distance: Whether it learns distance, where labels have it.
    """

    family = "field"
    head = "sources"
    DISTANCE_DILATIONS: ClassVar[Counts] = (2, 6)

    kind: Literal["namer"]
    locator: Locator = Locator()
    sources: int = Field(default=4, ge=1, le=6)
    filters: Counts = (32, 48, 64, 96)
    units: Size = 128
    dilations: Counts = (1, 2, 4, 8, 1)
    dropout: float = Field(default=0.1, ge=0, lt=1)
    level_seconds: float = Field(default=2.0, ge=0.1, le=30)
    causal: bool = False
    distance: bool = True

    @property
    def stride(self) -> int:
        return self.locator.step

    @property
    def is_causal(self) -> bool:
        return self.causal

    @property
    def locator_lag(self) -> int:
        """The steps by which its locator hears further ahead than a causal one's."""
        return 0 if self.causal else self.locator.delay

    @property
    def lag(self) -> int:
        """The steps by which the whole network hears further ahead than a causal one."""
        ahead = max(sum(self.dilations), sum(self.DISTANCE_DILATIONS))
        return 0 if self.causal else self.locator_lag + ahead

    def delay_frames(self, features: Features) -> int:
        return self.stride if self.causal else 0

    def chunk_delay_frames(self, features: Features) -> int | None:
        return self.delay_frames(features) + self.lag * self.stride

    def check(self, features: Features, window_frames: int) -> None:
        divisor = 2 ** len(self.filters)
        require(features.bins % divisor == 0, f"features.mel_bands must be a multiple of {divisor}")
        self.locator.check(features, window_frames)
