"""Scenes of a user's clips among other sounds, in simulated places. None is written to disk."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from seld_tf.audio import assorted
from seld_tf.geometry import Array
from seld_tf.inference.tagging.yamnet import RATE
from seld_tf.teaching.examples import Scene
from tfrecords_builder.simulation.clips import Clip
from tfrecords_builder.simulation.varied import Cast, varied_scene

GENERATED = ""  # the label of a generated sound; a clip's is its fingerprint
_SECONDS = 15
_LONGEST_SECONDS = 4
_AT_ONCE, _PAUSES = (0, 0.2, 0.45, 0.35), (0.8, 4)
_SPEED = 0.1  # how much faster or slower a clip may be played
_GENERATED_SHARE, _OTHERS_SHARE = 0.2, 0.2
_TALKING_SHARE = 0.3  # of the generated sounds, as people are the commonest sound of no class


def minutes_for(classes: int) -> float:
    """How much audio is worth rendering."""
    return max(min(15 + 5 * classes, 60), 3 * classes)


def scenes(
    array: Array,
    minutes: float,
    seed: int,
    classes: Mapping[str, Sequence[Clip]] | None = None,
    others: Sequence[Clip] = (),
) -> list[Callable[[], Scene]]:
    """Without classes, of generated sounds alone."""
    draw = partial(_draw, list((classes or {}).values()), others)
    cast = Cast(draw, _AT_ONCE, _PAUSES)

    def render(number: int) -> Scene:
        rng = np.random.default_rng([seed, number])
        scene = varied_scene(rng, array.as_read(), _SECONDS, RATE, cast)
        return Scene(scene.samples, scene.events)

    return [partial(render, number) for number in range(round(minutes * 60 / _SECONDS))]


def _draw(
    classes: Sequence[Sequence[Clip]],
    others: Sequence[Clip],
    rng: np.random.Generator,
    longest: float,
    rate: int,
    talker: bool,
) -> tuple[str, np.ndarray]:
    longest, chance = min(longest, _LONGEST_SECONDS), rng.random()
    if not classes or chance < _GENERATED_SHARE:
        kind = "speech" if rng.random() < _TALKING_SHARE else None
        return GENERATED, assorted.draw(rate, rng, longest, kind)
    clips = (
        others
        if others and chance > 1 - _OTHERS_SHARE
        else classes[int(rng.integers(len(classes)))]
    )
    clip, slower = clips[int(rng.integers(len(clips)))], 1 + rng.uniform(-_SPEED, _SPEED)
    return clip.fingerprint, clip.draw(rng, longest / slower, round(rate * slower))
