"""A take is one recording: a file, or the mono files that a recorder writes for its tracks."""

from dataclasses import dataclass
from pathlib import Path

from seld_tf.geometry.channels import CHANNEL_NAMES, Ambisonics


@dataclass(frozen=True)
class MonoFiles:
    """
    Attributes:
        files: In channel order.
        stem: The take's name.
        ambisonics: What the files' names say that they are, if anything.
    """

    files: tuple[Path, ...]
    stem: str = ""
    ambisonics: Ambisonics | None = None

    def __str__(self) -> str:
        return f"{self.files[0]} to {self.files[-1].name}"


Take = Path | MonoFiles


def files_of(take: Take) -> tuple[Path, ...]:
    return take.files if isinstance(take, MonoFiles) else (take,)


def path_of(take: Take) -> Path:
    """Where the take would be if it were one file."""
    if isinstance(take, Path):
        return take
    return take.files[0].with_name(take.stem + take.files[0].suffix)


def as_fuma(take: Take) -> Take:
    """For a take that the user calls FuMa. The letters in files' names tell only their order."""
    if not (isinstance(take, MonoFiles) and take.ambisonics == "acn"):
        return take
    by_letter = dict(zip(CHANNEL_NAMES["acn"], take.files, strict=True))
    return MonoFiles(tuple(by_letter[name] for name in CHANNEL_NAMES["fuma"]), take.stem, "fuma")
