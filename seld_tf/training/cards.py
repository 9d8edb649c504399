"""Derives a model's card from its trained networks."""

import hashlib
from collections.abc import Sequence

import numpy as np

from seld_tf import storage
from seld_tf.config import Config
from seld_tf.datasets import get_fold
from seld_tf.events import ANY_CLASS
from seld_tf.inference import Card
from seld_tf.inference.card import thresholds
from seld_tf.models import Member
from seld_tf.models.kinds import KINDS
from seld_tf.models.system import layout_of, windowing
from seld_tf.records import Records
from seld_tf.storage import Json


def fingerprint(arrays: Sequence[np.ndarray]) -> str:
    hashed = hashlib.sha256()
    for values in arrays:
        hashed.update(np.asarray(values).tobytes())
    return hashed.hexdigest()[:20]


def trained_on(config: Config, source: Records, number: int) -> Json:
    """What a card says of the data, after training for this fold."""
    fold = get_fold(number, source.folds)
    splits = fold.training_splits(config.train.validation)
    uses = {s: "trained" if s in splits else "validated" for s in fold.training_splits("merged")}
    return {
        "dataset": source.dataset,
        "terms": source.terms,
        "metric": source.metric.year,
        "fold": number,
        "splits": splits,
        "labels": {own["labels"]: uses[int(s)] for s, own in source.fingerprints(uses).items()},
        "recordings": {key: uses[s.split] for s in source.shards(uses) for key in s.fingerprints},
    }


def provenance(sources: Sequence[Json]) -> Json:
    """The `trained_on` of a model from several trainings. The first one's fold stands."""
    merged = dict(sources[0])
    for key in ("dataset", "terms"):
        merged[key] = "; ".join(dict.fromkeys(source[key] for source in sources))
    alike = [source for source in sources if source["dataset"] == sources[0]["dataset"]]
    merged["splits"] = sorted({split for source in alike for split in source["splits"]})
    for key in ("labels", "recordings"):
        # Where they used something differently, "trained" comes last and stands.
        uses = (use for source in sources for use in source.get(key, {}).items())
        merged[key] = dict(sorted(uses, reverse=True))
    return merged


def describe(members: Sequence[Member], classes: Sequence[str], trained_on: Json) -> Card:
    configs = [member.config for member in members]
    classes = (ANY_CLASS,) if configs[0].model.head == "map" else classes
    weights = [fingerprint(member.network.get_weights()) for member in members]
    trees = tuple(config.model_dump(mode="json") for config in configs)
    return Card(
        name=" + ".join(config.name for config in configs),
        fingerprint=storage.digest([weights, trees, [member.localises for member in members]]),
        classes=tuple(classes),
        formats=layout_of(members).formats,
        sample_rate=configs[0].features.sample_rate,
        windowing=windowing(members, len(classes)),
        thresholds=thresholds(configs[0]),
        streams=len(members) == 1 and configs[0].causal,
        trained_on=trained_on,
        configs=trees,
        stream_delay=KINDS[configs[0].model.kind].stream_delay(configs[0]),
    )
