"""How a head does on sounds that it was not fitted to."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from seld_tf.config.taggers import TaggerDecoding
from seld_tf.inference.tagging.heads import Taught
from seld_tf.inference.tagging.yamnet import Heard
from seld_tf.storage import Json
from seld_tf.teaching.examples import Examples
from seld_tf.teaching.fitting import NO_CLASS

FOLDS = 4
MISSED = -2  # the answer for an event that the locator did not find
_DOUBTFUL_SHARE = 0.5


def answers(
    examples: Examples,
    folds: np.ndarray,
    fit: Callable[[np.ndarray], Taught],
    decode: TaggerDecoding,
) -> np.ndarray:
    """What each event is called by a head that was fitted without its fold.

    Args:
        folds: Each event's.
        fit: Takes which examples to use.
    """
    found = np.full(len(folds), MISSED)
    own_folds = examples.of_events(folds, FOLDS)
    for fold in range(FOLDS):
        held = own_folds == fold
        if not held.any() or held.all():
            continue
        heard = Heard(*(x[held].astype(np.float32) for x in (examples.chances, examples.features)))
        scores, weights = fit(~held).scores(heard), examples.weights[held]
        events, places = np.unique(examples.events[held], return_inverse=True)
        means = np.zeros((len(events), scores.shape[1]))
        np.add.at(means, places, scores * (weights / np.bincount(places, weights)[places])[:, None])
        named = means.max(axis=1) > decode.threshold
        named &= 1 - means.sum(axis=1) <= decode.no_class_share
        found[events] = np.where(named, means.argmax(axis=1), NO_CLASS)
    return found


def class_scores(labels: np.ndarray, found: np.ndarray, classes: Sequence[str]) -> Json:
    """Of events: how many each class has, the share that the locator found, the share of those that
    got its name, and the share of the events with its name that are its own."""
    scores = {}
    for index, name in enumerate(classes):
        own, located = labels == index, (labels == index) & (found != MISSED)
        right = int(np.sum(own & (found == index)))
        scores[name] = {
            "events": int(own.sum()),
            "located": _share(located.sum(), own.sum()),
            "recall": _share(right, located.sum()),
            "precision": _share(right, np.sum(found == index)),
        }
    return scores


def doubt(label: int, found: np.ndarray) -> int | None:
    """What a clip is often taken for, by the answers for its events; None if for its class."""
    located = found[found != MISSED]
    if not len(located):
        return MISSED if len(found) > 2 else None
    if np.mean(located == label) > _DOUBTFUL_SHARE:
        return None
    return int(Counter(located[located != label]).most_common(1)[0][0])


def _share(part: float, whole: float) -> float | None:
    return round(float(part / whole), 3) if whole else None
