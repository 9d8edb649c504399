"""The two ways to teach a tagger: from a folder of clips, and from a dataset of labelled scenes."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from seld_tf import storage
from seld_tf.config.taggers import TaggerConfig
from seld_tf.console import note
from seld_tf.datasets import Dataset, get_fold
from seld_tf.datasets.dataset import check_times
from seld_tf.errors import SeldError
from seld_tf.geometry import Array
from seld_tf.inference.tagging.file import to_bytes
from seld_tf.inference.tagging.heads import Taught
from seld_tf.inference.tagging.tagger import Tagger, describe
from seld_tf.inference.tflite import TFLITE_FILE
from seld_tf.metrics.judge import LOCATOR_METRIC
from seld_tf.storage import Json, paths
from seld_tf.storage.outputs import Output, claim
from seld_tf.storage.paths import PathLike
from seld_tf.teaching import held_out, rendering
from seld_tf.teaching.examples import Ears, Examples, Scene
from seld_tf.teaching.fitting import NO_CLASS, fit_head
from tfrecords_builder.simulation.clips import Clip, read_classes, read_clips

_FEW_CLIPS = 5


def teach_clips(
    config: TaggerConfig, sounds: PathLike, others: PathLike | None, array: Array, out: PathLike
) -> Json:
    """Writes a run, and returns its manifest, which has the `held_out` scores and the `doubts`.

    Args:
        sounds: A folder with a subfolder of clips for each class.
        others: A folder of sounds to leave unnamed.
    """
    classes, unwanted = read_classes(sounds), read_clips(others) if others else []
    labels = {clip.fingerprint: n for n, own in enumerate(classes.values()) for clip in own}
    if twin := next((clip for clip in unwanted if clip.fingerprint in labels), None):
        raise SeldError(f"{twin.path}: expected a sound of no class, found it in {sounds} too")
    if few := [name for name, own in classes.items() if len(own) < _FEW_CLIPS]:
        note(f"These classes have fewer than five clips, and need more: {', '.join(few)}")
    used = [
        (name, [clip.fingerprint for clip in own])
        for name, own in [*classes.items(), ("", unwanted)]
    ]
    trained_on = {
        "dataset": Path(sounds).resolve().name,
        "terms": "Those of the sounds that it was taught.",
        "metric": LOCATOR_METRIC.year,
        "fold": 1,
        "splits": [],
        "labels": {},
        "recordings": {},
    }

    def teach(output: Output) -> None:
        ears, settings = Ears(array), config.train
        minutes = settings.scene_minutes or rendering.minutes_for(len(classes))
        scenes = rendering.scenes(array, minutes, settings.seed, classes, unwanted)
        examples, by_scene = ears.listen(scenes)
        clips = np.array([event.label for events in by_scene for event in events])
        places = {clip: place for _, own in used for place, clip in enumerate(own)}
        folds = np.array([places.get(clip, n) for n, clip in enumerate(clips)]) % held_out.FOLDS
        truth = np.array([labels.get(clip, NO_CLASS) for clip in clips])
        lesson = _Lesson(config, ears.tagger, tuple(classes), examples, truth, sounds)
        found = held_out.answers(examples, folds, lesson.fit, config.decode)
        lesson.save(output, trained_on, found, _doubts(classes, clips, found))

    return _once(out, config, {"array": array.to_json(), "sounds": storage.digest(used)}, teach)


def teach_scenes(
    config: TaggerConfig,
    dataset: Dataset,
    array: Array,
    number: int,
    out: PathLike,
    check_format: bool = True,
) -> Json:
    """The same for the training and validation splits of this fold."""
    splits = get_fold(number, dataset.folds).training_splits("merged")
    everything, dataset = len(dataset.recordings), dataset.only(splits)
    if kept := everything - len(dataset.recordings):
        note(f"{kept} of {everything} recordings are kept for testing; --fold 0 trains on all.")
    if not (dataset.classes and any(recording.labels for recording in dataset.recordings)):
        raise SeldError(f"{dataset.name}: expected labelled recordings to train on, found none")
    trained_on = {
        "dataset": dataset.name,
        "terms": dataset.terms,
        "metric": dataset.year,
        "fold": number,
        "splits": splits,
        "labels": {own["labels"]: "trained" for own in dataset.fingerprints().values()},
        "recordings": {key: "trained" for r in dataset.recordings for key in r.fingerprints},
    }

    def teach(output: Output) -> None:
        settings, scenes = config.train, []
        for recording in dataset.recordings:
            events = dataset.events(recording) or []
            check_times(recording, events, min(dataset.seconds(recording).values()))
            scenes.append(partial(Scene, recording.audio, events, settings.copies, check_format))
        ears = Ears(array)
        generated = rendering.scenes(array, settings.other_minutes, settings.seed)
        examples, by_scene = ears.listen([*scenes, *generated])
        folds = np.repeat(np.arange(len(by_scene)), list(map(len, by_scene))) % held_out.FOLDS
        labels = {name: index for index, name in enumerate(dataset.classes)}
        truth = np.array([labels.get(e.label, NO_CLASS) for events in by_scene for e in events])
        lesson = _Lesson(config, ears.tagger, dataset.classes, examples, truth, dataset.name)
        lesson.save(
            output, trained_on, held_out.answers(examples, folds, lesson.fit, config.decode)
        )

    job = {"array": array.to_json(), "data": storage.digest(trained_on)}
    return _once(out, config, job, teach)


def _once(out: PathLike, config: TaggerConfig, job: Json, teach: Callable[[Output], None]) -> Json:
    job = {"config": config.model_dump(mode="json"), **job}
    with claim(paths.local(out), "run", job) as output:
        if output.finished:
            note(f"{out} is already taught.")
        else:
            teach(output)
    return storage.read_manifest(output.folder, "run")


class _Lesson:
    """Examples with their classes. `truth` has each event's."""

    def __init__(
        self,
        config: TaggerConfig,
        base: Tagger,
        classes: tuple[str, ...],
        examples: Examples,
        truth: np.ndarray,
        where: object,
    ) -> None:
        self._config, self._base, self._classes = config, base, classes
        self._examples, self._truth = examples, truth
        self._labels = examples.of_events(truth, NO_CLASS)
        unheard = [name for index, name in enumerate(classes) if index not in self._labels]
        if len(unheard) == len(classes):
            raise SeldError(
                f"{where}: expected sounds that the locator finds where their labels say, found "
                "none; `seld-tf check` tests a dataset and its array"
            )
        if unheard:
            note(f"These classes were not in training, so will not be named: {', '.join(unheard)}")

    def fit(self, chosen: np.ndarray | slice) -> Taught:
        chances, features, _, weights = (values[chosen] for values in self._examples)
        names, decay = self._base.yamnet.names, self._config.train.weight_decay
        labels = self._labels[chosen]
        return fit_head(chances, features, labels, weights, len(self._classes), names, decay)

    def save(
        self, output: Output, trained_on: Json, found: np.ndarray, doubts: Sequence[Json] = ()
    ) -> None:
        base, head = self._base, self.fit(slice(None))
        card = describe(self._config, base.locator, head, self._classes, trained_on)
        tagger = Tagger(card, base.locator, base.yamnet, head, TFLITE_FILE)
        storage.write_bytes(output.folder / TFLITE_FILE, to_bytes(tagger))
        scores = held_out.class_scores(self._truth, found, self._classes)
        output.finish({"card": card.to_json(), "held_out": scores, "doubts": doubts})


def _doubts(
    classes: Mapping[str, Sequence[Clip]], clips: np.ndarray, found: np.ndarray
) -> list[Json]:
    """The clips that the other clips of their class do not bear out."""
    names = {NO_CLASS: "no class", held_out.MISSED: "silence", **dict(enumerate(classes))}
    return [
        {"clip": str(clip.path), "taken_for": names[answer]}
        for label, own in enumerate(classes.values())
        for clip in own
        if len(own) > 1
        and (answer := held_out.doubt(label, found[clips == clip.fingerprint])) is not None
    ]
