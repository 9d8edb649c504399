"""Joins trained runs into one."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from seld_tf import storage
from seld_tf.errors import SeldError
from seld_tf.inference import Card
from seld_tf.storage import Json
from seld_tf.storage.outputs import claim
from seld_tf.storage.paths import PathLike, Place, place
from seld_tf.training.cards import describe, provenance
from seld_tf.training.runs import KIND, Run, load, save


def ensemble(folders: Sequence[PathLike], out: PathLike, doa_from: PathLike | None = None) -> Place:
    """Writes a run that averages the activity of these runs, and their directions as unit vectors.

    Args:
        doa_from: The one of them whose directions alone count.
    """
    paths = [_resolved(folder) for folder in folders]
    chosen = paths if doa_from is None else [_resolved(doa_from)]
    if len(set(paths)) < max(2, len(paths)):
        raise SeldError(f"expected two or more different runs, found {len(set(paths))}")
    if chosen[0] not in paths:
        raise SeldError(f"{doa_from}: expected one of the ensemble's runs, found another")
    runs = [load(folder) for folder in folders]
    if not runs[0].card.names_sources:
        raise SeldError(f"{folders[0]}: expected a run that has classes, found a locator")
    if runs[0].members[0].config.model.head == "tracks":
        raise SeldError(
            f"{folders[0]}: expected a model whose sources can be averaged, found multi-ACCDOA"
        )
    for folder, run in zip(folders, runs, strict=True):
        if difference := storage.first_difference(_must_agree(runs[0].card), _must_agree(run.card)):
            key, expected, found = difference
            raise SeldError(
                f"{folder}: expected {key} {expected}, as in {folders[0]}; found {found}"
            )
    members = [
        replace(member, localises=member.localises and path in chosen)
        for path, run in zip(paths, runs, strict=True)
        for member in run.members
    ]
    trained_on = provenance([run.card.trained_on for run in runs])
    card = describe(members, runs[0].card.classes, trained_on)

    def upgrade(job: Json) -> Json:
        """A fingerprint covers the configs, which gain fields from release to release."""
        if not (place(out) / storage.MANIFEST).is_file() or "ensemble" not in job:
            return job
        stored = load(out)
        return {"ensemble": describe(stored.members, card.classes, trained_on).fingerprint}

    with claim(out, KIND, {"ensemble": card.fingerprint}, upgrade=upgrade) as output:
        if not output.finished:
            save(output, Run(card, members))
    return output.folder


def _resolved(folder: PathLike) -> Place:
    found = place(folder)
    return found.resolve() if isinstance(found, Path) else found


def _must_agree(card: Card) -> Json:
    return {
        "classes": card.classes,
        "outputs": "sources" if card.finds_others else "by class",
        "array": card.array and card.array.to_json(),
        "sample rate": card.sample_rate,
        "hop in seconds": card.hop_seconds,
        "lookahead in frames": card.windowing.delay,
        "causal": card.configs[0]["model"].get("causal", False),
    }
