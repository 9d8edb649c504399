"""Runs a tagger with LiteRT and NumPy, on a file or live."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from seld_tf import storage
from seld_tf.config.taggers import TaggerConfig, load_tagger_config
from seld_tf.geometry import Array, to_vectors
from seld_tf.inference.card import Card, tagger_thresholds
from seld_tf.inference.chunker import Frames, Windowing
from seld_tf.inference.damage import checksum
from seld_tf.inference.frames import strongest_of_classes
from seld_tf.inference.locator import Locator, open_locator
from seld_tf.inference.model import Model, Step
from seld_tf.inference.tagging import listening, yamnet
from seld_tf.inference.tagging.audioset import Classes, preferences, read_groups
from seld_tf.inference.tagging.download import CREDIT, yamnet_file
from seld_tf.inference.tagging.heads import HEADS, BestName, Groups, Head
from seld_tf.inference.tagging.listening import BLOCK, FRAME_SAMPLES, MARGIN, WINDOW, Listener
from seld_tf.inference.tagging.yamnet import Yamnet
from seld_tf.storage import Json
from seld_tf.storage.paths import PathLike

_OF_SOURCES = ("presence", "source_azimuth", "source_elevation")


class Naming:
    """A step of a stream: the locator's, with scores for its sources. It takes whole blocks, and
    lags by `MARGIN` more frames.

    Args:
        lag: By how many frames the locator's step lags.
        name: Maps patches to `(patches, width)` values, which become their sources' scores.
    """

    def __init__(
        self,
        locate: Step,
        lag: int,
        listener: Listener,
        name: Callable[[np.ndarray], np.ndarray],
        width: int,
    ) -> None:
        self._locate, self._listener, self._name, self._width = locate, listener, name, width
        self._history = (lag + 2 * MARGIN) * FRAME_SAMPLES + listening.LEAD_SAMPLES
        self._samples: np.ndarray | None = None
        self._frames: Frames = {}

    def __call__(self, samples: np.ndarray) -> dict[str, np.ndarray]:
        found = self._locate(samples)
        if self._samples is None:
            self._samples = np.zeros((self._history, samples.shape[1]), np.float32)
            silence = np.zeros((2 * MARGIN, found["presence"].shape[2]), np.float32)
            self._frames = dict.fromkeys(_OF_SOURCES, silence)
        samples = np.concatenate([self._samples, samples])
        frames = {key: np.concatenate([old, found[key][0]]) for key, old in self._frames.items()}
        self._samples = samples[-self._history :]
        self._frames = {key: values[-2 * MARGIN :] for key, values in frames.items()}

        presence = frames["presence"]
        vectors = to_vectors(frames["source_azimuth"], frames["source_elevation"])
        vectors = vectors.astype(np.float32)
        scores = [
            self._scores(samples[n * FRAME_SAMPLES :], presence[n:][:WINDOW], vectors[n:][:WINDOW])
            for n in range(0, len(presence) - 2 * MARGIN, BLOCK)
        ]
        frames = {key: values[MARGIN:-MARGIN] for key, values in frames.items()}
        frames["scores"] = np.concatenate(scores)
        return {key: x[None] for key, x in (frames | strongest_of_classes(frames)).items()}

    def _scores(self, samples: np.ndarray, presence: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        if presence[MARGIN:-MARGIN].max() <= listening.LEAST_PRESENCE:
            return np.zeros((BLOCK, presence.shape[1], self._width), np.float32)
        aim = self._listener.aim(presence, vectors).used()
        signals = np.ascontiguousarray(samples[: listening.WINDOW_SAMPLES].T)
        frames = np.lib.stride_tricks.sliding_window_view(signals, yamnet.WINDOW, axis=1)
        patches = self._listener.patches(frames[:, :: yamnet.HOP], aim)
        return aim.owners[MARGIN:-MARGIN] @ self._name(patches)


@dataclass(frozen=True)
class Tagger:
    """A locator, YAMNet and a head, for one array."""

    card: Card
    locator: Locator
    yamnet: Yamnet
    head: Head
    path: PathLike

    @cached_property
    def listener(self) -> Listener:
        return Listener(self.card.layout.arrays[0], self.yamnet)

    def _name(self, patches: np.ndarray) -> np.ndarray:
        return self.head.scores(self.yamnet.hear(patches))

    def model(self) -> Model:
        return listening_model(self.card, self.locator, self.listener, self._name)

    def live(self) -> Step:
        """As `TfliteFile.live`."""
        step, lag = self.locator.live(), self.locator.card.stream_delay

        def locate(samples: np.ndarray) -> dict[str, np.ndarray]:
            parts = [step(part) for part in np.split(samples, BLOCK)]
            return {key: np.hstack([part[key] for part in parts]) for key in _OF_SOURCES}

        return Naming(locate, lag, self.listener, self._name, len(self.card.classes))


def listening_model(
    card: Card, locator: Locator, listener: Listener, name: Callable[[np.ndarray], np.ndarray]
) -> Model:
    """`name` maps patches to a value for each of the card's classes."""
    start, lag = locator.chunks(), locator.card.windowing.delay
    return Model.of_chunks(
        card,
        lambda: Naming(start(), lag, listener, name, len(card.classes)),
        locator.chunk_samples,
        card.windowing.delay,
        "LiteRT",
    )


def describe(
    config: TaggerConfig, locator: Locator, head: Head, classes: tuple[str, ...], trained_on: Json
) -> Card:
    """A tagger's card."""
    own, kind = locator.card, next(key for key, type_ in HEADS.items() if isinstance(head, type_))
    model = {"kind": "tagger", "head": kind}
    tree = config.model_dump(mode="json") | {"model": model, "features": own.configs[0]["features"]}
    delay, weights = own.windowing.delay + MARGIN, [checksum(x.tobytes()) for x in head]
    before, frames = (
        BLOCK * -(-count // BLOCK)
        for count in (own.windowing.before + WINDOW, own.windowing.frames)
    )
    return replace(
        own,
        name=config.name,
        fingerprint=storage.digest([own.fingerprint, weights, classes, tree]),
        classes=classes,
        windowing=Windowing(FRAME_SAMPLES, frames, before, delay, BLOCK, delay),
        thresholds=tagger_thresholds(config.decode, own.hop_seconds),
        trained_on=trained_on,
        configs=(tree,),
        stream_delay=own.stream_delay + MARGIN,
    )


def open_audioset(
    array: Array, classes: Classes | None = None, overrides: Sequence[str] = ()
) -> Tagger:
    """YAMNet as it is, with all its names or with a user's classes of them."""
    config = load_tagger_config("audioset_classes" if classes else "audioset", overrides, False)
    network, locator = Yamnet(yamnet_file()), open_locator(array)
    labels = network.names
    head: Head = BestName(preferences(labels))
    if classes is not None:
        groups = read_groups(classes, network.names)
        labels, head = list(groups), Groups.of(groups, network.names)
    trained_on = locator.card.trained_on | {
        "dataset": "AudioSet",
        "terms": CREDIT + ".",
        "splits": [],
    }
    card = describe(config, locator, head, tuple(labels), trained_on)
    return Tagger(card, locator, network, head, config.name)
