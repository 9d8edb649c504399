"""The exceptions that the command line shows as one line."""

from collections.abc import Iterable
from difflib import get_close_matches


class SeldError(ValueError):
    """Bad input. The message is one line: the file, what was expected and what was found."""


class WorkerLostError(SeldError):
    """Another worker has gone. TensorFlow can only join the cluster again in a new process."""


def suggest(found: str, known: Iterable[str]) -> str:
    """Names the nearest known word, or all of them if none is near."""
    words = list(known)
    near = get_close_matches(found, words, n=1)
    return f"did you mean {near[0]}?" if near else f"expected one of {', '.join(words)}"
