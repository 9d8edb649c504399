"""The settings of a tagger, which names the locator's sources with YAMNet."""

from collections.abc import Iterable

from pydantic import Field, NonNegativeInt

from seld_tf.config.files import read_with_bases
from seld_tf.config.overrides import assign, parse_override
from seld_tf.config.reading import presets_folder, validate
from seld_tf.config.schema import Decoding
from seld_tf.config.section import Section, Share
from seld_tf.errors import SeldError
from seld_tf.storage import Json


class TaggerDecoding(Decoding):
    """An event starts where a source's presence is above `presence`, and goes on above `release`.
    `threshold` is for its class. It is of no class if that has `no_class_share` of its scores."""

    presence: float = Field(default=0.75, gt=0, lt=1)
    no_class_share: Share = 0.5


class Teaching(Section):
    """
    Attributes:
        scene_minutes: How much audio to render from clips. By default, it suits the classes.
        other_minutes: How much to render of generated sounds, beside labelled scenes.
        copies: How many recoloured copies of each beam of a labelled scene to learn from too.
    """

    manual = "docs/naming.md"

    scene_minutes: float | None = Field(default=None, ge=0.25, le=2000)
    other_minutes: float = Field(default=10, ge=0, le=2000)
    copies: int = Field(default=2, ge=0, le=8)
    weight_decay: float = Field(default=0.03, gt=0)
    seed: NonNegativeInt = 0


class TaggerConfig(Section):
    name: str
    decode: TaggerDecoding
    train: Teaching = Teaching()


def load_tagger_config(
    name: str, overrides: Iterable[str] = (), teaches: bool = True
) -> TaggerConfig:
    """One of the presets in `taggers/`. Unless it `teaches`, only `decode` may be changed."""
    tree = {"name": name, **read_with_bases(presets_folder() / "taggers" / f"{name}.yaml")}
    return parse_tagger_config(tree, name, overrides, teaches)


def parse_tagger_config(
    tree: Json, where: object, overrides: Iterable[str], teaches: bool
) -> TaggerConfig:
    for override in overrides:
        key, value = parse_override(override)
        if key[0] != "decode" and not teaches:
            raise SeldError(f"--set {override}: expected a decode field, for {where}")
        tree = assign(tree, key, value)
    return validate(TaggerConfig, tree, where)
