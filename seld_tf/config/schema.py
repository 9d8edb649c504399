"""The fields of a config. Times are in seconds; frame and sample counts derive from them."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from seld_tf.config.features import Features
from seld_tf.config.kinds import FEATURE_KINDS
from seld_tf.config.networks import Accdoa, Baseline, Compact, Crnn, Locator, Namer
from seld_tf.config.section import Seconds, Section, Share, Size, require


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
        require(self.sed_weight or self.doa_weight, "expected a sed_weight or a doa_weight")
        require(self.validate_epochs or not self.patience, "patience needs validate_epochs")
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
    other_sounds: Share = 0
    noise: Share = 0
    noise_alone: Share = 0
    band_limit: Share = 0
    silence: Share = 0


class Training(Section):
    window_seconds: float = Field(default=2.0, gt=0, le=600)
    hop_seconds: float = Field(default=0.5, gt=0, le=600)
    batch_size: Size = 32
    echoes: int = Field(default=1, ge=1, le=16)
    validation: Literal["merged", "held_out"] = "merged"
    mixed_precision: bool | None = None
    xla: bool = False
    seed: NonNegativeInt = Field(default=0, lt=2**31)


class Inference(Section):
    """Where long audio is run in windows, the margins of each give context and are dropped."""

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
    jump_degrees: float = Field(default=0, ge=0, le=180)
    follow_seconds: float = Field(default=0, ge=0, le=10)
    smooth_seconds: float = Field(default=0, ge=0, le=10)


class Config(Section):
    name: str
    features: Features
    model: Crnn | Baseline | Accdoa | Compact | Locator | Namer = Field(discriminator="kind")
    stages: dict[Annotated[str, Field(pattern=r"^\w+$")], Stage] = Field(min_length=1)
    augment: Augment = Augment()
    train: Training = Training()
    inference: Inference = Inference()
    decode: Decoding = Decoding()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        model, features = self.model, self.features
        require(features.family == model.family, "soundfield features go with compact models")
        suitable = {key for kind in features.kinds.values() for key in kind.augments}
        for key, value in self.augment:
            needed = [part for part, kind in FEATURE_KINDS.items() if key in kind.augments]
            require(
                not value or key in suitable, f"augment.{key} needs {' or '.join(needed)} features"
            )
        require(
            self.window_frames >= model.stride + self.delay_frames,
            "train.window_seconds is shorter than one step of the model",
        )
        model.check(features, self.window_frames)
        blends = any(stage.mixup for stage in self.stages.values())
        require(not blends or model.head in ("angles", "vectors"), "this model takes no mixup")
        if model.head == "map":
            require(not self.augment.scene_mix, "a locator takes no augment.scene_mix")
            unnamed = self.augment.other_sounds
            require(not unnamed, "a locator must find every sound, so none may go unlabelled")
        if model.head in ("map", "tracks"):
            weighted = any(stage.doa_weight for stage in self.stages.values())
            require(not weighted, "this model's one loss takes sed_weight, and no doa_weight")
        if model.head == "sources":
            named = all(stage.sed_weight for stage in self.stages.values())
            require(named, "a namer needs a sed_weight in every stage")
        for name, stage in self.stages.items():
            require(
                self.train.validation == "held_out" or not stage.validate_epochs,
                f"stages.{name}.validate_epochs needs train.validation = held_out",
            )
            require(stage.mask != "none" or model.head == "angles", "this model needs a DOA mask")
        return self

    @property
    def window_frames(self) -> int:
        """Frames in a training window. A namer's is rounded up to whole steps."""
        unit = self.model.stride if isinstance(self.model, Namer) else 1
        return -(-self.features.frames(self.train.window_seconds) // unit) * unit

    @property
    def causal(self) -> bool:
        return self.model.is_causal

    @property
    def delay_frames(self) -> int:
        """How many frames after a frame the model gives its result."""
        return self.model.delay_frames(self.features)

    @property
    def chunk_delay(self) -> int | None:
        """By how many frames of results a recording's chunks lag. None if it takes no chunks."""
        frames = self.model.chunk_delay_frames(self.features)
        return None if frames is None else frames // self.model.step
