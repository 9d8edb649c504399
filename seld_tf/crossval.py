"""Cross-validation: builds, trains and scores each system on each fold, and pools the counts."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from seld_tf import storage
from seld_tf.config import Config, load_config
from seld_tf.console import note
from seld_tf.datasets import get_fold, open_dataset
from seld_tf.datasets.folds import EVALUATION
from seld_tf.errors import SeldError
from seld_tf.evaluation.results import write_results
from seld_tf.metrics import AnyCounts
from seld_tf.records import Records
from seld_tf.reports import published
from seld_tf.reports.tables import Row, comparison
from seld_tf.storage import Json
from seld_tf.storage.outputs import claim
from seld_tf.storage.paths import PathLike, Place, local
from seld_tf.training import runs
from seld_tf.training.ensembles import ensemble
from seld_tf.training.replay import Replay
from seld_tf.training.trainer import train
from tfrecords_builder.build import build


def cross_validate(
    systems: Sequence[str],
    data: PathLike,
    out: PathLike,
    folds: Sequence[int] = (),
    overrides: Sequence[str] = (),
    seeds: Sequence[int] = (),
    minutes: float | None = None,
    check_format: bool = True,
    check_directions: bool = True,
) -> str:
    """Writes `table.md` and `table.csv`, and returns the Markdown. Finished work is not redone.

    Args:
        systems: Presets, YAML files, and the names in `published.TABLES` and `ENSEMBLES`.
        folds: By default, all whose test split the data has.
        seeds: Each gives every system a row. By default, a system has its config's.
    """
    names = list(
        dict.fromkeys(n for system in systems for n in published.TABLES.get(system, [system]))
    )
    studies = [
        _Study(names, data, local(out), overrides, seed, minutes, (check_format, check_directions))
        for seed in list(seeds) or (None,)
    ]
    with claim(out, "crossval", {}) as output:
        output.finish({})  # only marks the folder; each result in it has a manifest of its own
    rows = [row for study in studies for name in names for row in study.rows(name, folds)]
    markdown, csv = comparison(rows)
    storage.write_text(output.folder / "table.md", markdown)
    storage.write_text(output.folder / "table.csv", csv)
    return markdown


def _members(name: str) -> tuple[Sequence[str], str | None]:
    return published.ENSEMBLES.get(name, ([name], None))


class _Study:
    """The systems at one seed. Making one checks every config and the data, before any work."""

    def __init__(
        self,
        names: Iterable[str],
        data: PathLike,
        out: Path,
        overrides: Sequence[str],
        seed: int | None,
        minutes: float | None,
        checks: tuple[bool, bool],
    ) -> None:
        self._out, self._minutes, self._checks = out, minutes, checks
        self._suffix = "" if seed is None else f"-seed{seed}"
        overrides = [*overrides, *([] if seed is None else [f"train.seed={seed}"])]
        self._configs = {
            m: load_config(m, overrides, strict=False) for name in names for m in _members(name)[0]
        }
        if len({config.name for config in self._configs.values()}) < len(self._configs):
            raise SeldError("expected systems with different names, found a repeated one")
        for system, config in self._configs.items():
            if Path(config.name).name != config.name or config.name in ("", ".."):
                raise SeldError(f"{system}: expected a folder's name, found {config.name}")
        formats = {config.features.formats for config in self._configs.values()}
        self._datasets = {key: open_dataset(data, key) for key in formats}
        self._records = cache(self._build)

    def rows(self, name: str, folds: Sequence[int]) -> list[Row]:
        """The development set's row, and the evaluation set's if it has labels."""
        dataset = self._datasets[self._configs[_members(name)[0][0]].features.formats]
        tested = [n for n, fold in dataset.folds.items() if dataset.only([fold.test]).recordings]
        folds = list(dict.fromkeys(folds)) or tested
        counts = {fold: list(self._score(name, fold).values()) for fold in folds}
        evaluation = counts.pop(EVALUATION, [])
        development = [part for parts in counts.values() for part in parts]
        label = self._label(name)
        paper = name if dataset.year == 2019 else ""
        rows = [
            Row(label, development, published.DEVELOPMENT.get(paper)),
            Row(f"{label}, evaluation set", evaluation, published.EVALUATION.get(paper)),
        ]
        return [row for row in rows if row.counts]

    def _label(self, name: str) -> str:
        return (self._configs[name].name if name in self._configs else name) + self._suffix

    def _home(self, name: str, fold: int) -> Path:
        return self._out / self._label(name) / f"fold{fold}"

    def _widest(self, name: str) -> str:
        """The system whose records also serve this one and have the most parts."""
        features = self._configs[name].features
        serving = [other for other, c in self._configs.items() if c.features.includes(features)]
        return max(serving, key=lambda other: len(self._configs[other].features.parts))

    def _build(self, name: str) -> Place:
        config: Config = self._configs[name]
        parts = "+".join(f"{part}_{format_}" for part, format_ in config.features.parts.items())
        key = storage.digest(config.features.model_dump(mode="json", exclude={"array"}))[:6]
        dataset = self._datasets[config.features.formats]
        return build(config, dataset, self._out / "records" / f"{parts}-{key}", *self._checks)

    def _score(self, name: str, fold: int) -> dict[str, AnyCounts]:
        members, doa_from = _members(name)
        folder = self._records(self._widest(members[0]))
        source = Records(folder, self._configs[members[0]].features)  # the first has the most parts
        shards = source.shards(
            [test := get_fold(fold, source.folds).test], labelled=fold != EVALUATION
        )
        note(f"{self._label(name)}, fold {fold}")
        paths = {member: self._home(member, fold) / "run" for member in members}
        for member, path in paths.items():
            train(self._configs[member], folder, path, fold, self._minutes, self._out / "stages")
        path = self._home(name, fold) / "run"
        if len(members) > 1:
            ensemble(list(paths.values()), path, paths.get(doa_from or ""))
        run = runs.load(path)
        replay = Replay(run.members, source)
        job: Json = {"model": run.card.fingerprint, "records": source.fingerprints([test])}
        folder = path.with_name("results")
        return write_results(replay.results(shards), replay.judge, folder, job)
