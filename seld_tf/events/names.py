"""Class names. Two that look the same, or differ only in letter case, are one class."""

import unicodedata
from collections.abc import Iterable, Sequence

ANY_CLASS = "sound"  # the class of a source that has not been named
OTHER_CLASS = "other"  # that of a source which fits none of a model's
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\ufeff\u00ad"))  # spaces and a soft hyphen


def clean_name(name: str) -> str:
    """With accents composed, and every run of spaces of any kind as one plain space."""
    return " ".join(unicodedata.normalize("NFC", name.translate(_INVISIBLE)).split())


def name_key(name: str) -> str:
    """The same for every spelling of a class."""
    return clean_name(name).casefold()


def places_among(names: Iterable[str], classes: Sequence[str]) -> list[int]:
    """The index of each name among these classes, whatever its spelling."""
    places = {name_key(name): index for index, name in enumerate(classes)}
    return [places[name_key(name)] for name in names]
