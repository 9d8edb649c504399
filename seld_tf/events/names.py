"""Class names. Two that look the same, or differ only in letter case, are one class."""

import unicodedata

ANY_CLASS = "sound"  # the class of a source that has not been named
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\ufeff\u00ad"))  # spaces and a soft hyphen


def clean_name(name: str) -> str:
    """With accents composed, and every run of spaces of any kind as one plain space."""
    return " ".join(unicodedata.normalize("NFC", name.translate(_INVISIBLE)).split())


def name_key(name: str) -> str:
    """The same for every spelling of a class."""
    return clean_name(name).casefold()
