"""Writes a dataset of random scenes in the challenge's layout."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import yaml

from seld_tf import storage
from seld_tf.audio.assorted import log_uniform
from seld_tf.datasets.description import ARRAY_FILE, CLASSES_FILE, TERMS_FILE
from seld_tf.datasets.splits import SPLIT_ORDER
from seld_tf.errors import SeldError
from seld_tf.events import Event, format_labels, moving
from seld_tf.geometry import Format, to_vectors, wrap
from seld_tf.geometry.arrays import Array, arrays_of
from seld_tf.parallel import in_parallel
from seld_tf.storage import paths
from seld_tf.storage.outputs import claim
from seld_tf.storage.paths import PathLike
from tfrecords_builder.simulation import clips
from tfrecords_builder.simulation import sounds as generated
from tfrecords_builder.simulation.responses import MeasuredRoom, read_rooms
from tfrecords_builder.simulation.rooms import Room
from tfrecords_builder.simulation.scenes import Background, PlacedSound, Scene, render, room_tone

RATE = 48000  # unless the device has its own
_LONGEST_SECONDS = 8
_ELEVATION = 45
_SPEEDS = (10, 40)  # degrees a second
_LONGEST_MOVE = 120
_INTERFERER_GAIN = 0.5
_METRES = (0.5, 4)  # as far as the walls allow

# Draws a dry sound of unit RMS, at most so many seconds long.
Voice = Callable[[np.random.Generator, float], np.ndarray]


@dataclass(frozen=True)
class Palette:
    """What one split's scenes are made of. `moving` is the share of sources that move."""

    voices: Mapping[str, Voice]
    interferers: Mapping[str, Voice]
    background: Background
    moving: float
    rate: int
    rooms: Sequence[MeasuredRoom] = ()


def _generated(label: str, rate: int, rng: np.random.Generator, longest: float) -> np.ndarray:
    return generated.generate(label, min(longest, rng.uniform(0.6, 1.8)), rate, rng)


def _recorded(
    own: Sequence[clips.Clip], rate: int, rng: np.random.Generator, longest: float
) -> np.ndarray:
    return own[int(rng.integers(len(own)))].draw(rng, longest, rate)


def _track(
    rng: np.random.Generator,
    voices: Mapping[str, Voice],
    seconds: float,
    palette: Palette,
    pause: float = 2.0,
    gain: float = 1.0,
) -> Iterator[PlacedSound]:
    """Sounds one after another, at most `pause` seconds apart."""
    onset = round(rng.uniform(0.1, 0.5) * pause, 3)
    while voices and onset < seconds - 1:
        label = list(voices)[rng.integers(len(voices))]
        dry = voices[label](rng, min(_LONGEST_SECONDS, seconds / 2))
        offset = round(onset + len(dry) / palette.rate, 3)
        if offset >= seconds:
            return
        azimuth, elevation = rng.integers([-180, -_ELEVATION], [180, _ELEVATION + 1]).tolist()
        event = Event(label, onset, offset, azimuth, elevation)
        if rng.random() < palette.moving:
            turn = min(_LONGEST_MOVE, rng.uniform(*_SPEEDS) * (offset - onset))
            rise = np.clip(elevation + turn * rng.uniform(-0.3, 0.3), -_ELEVATION, _ELEVATION)
            event = moving(event, wrap(round(azimuth + rng.choice([-1, 1]) * turn)), round(rise))
        yield PlacedSound(event, dry * gain * 10 ** rng.uniform(-0.25, 0.25))
        onset = round(offset + rng.uniform(0.25, 1) * pause, 3)


def _at_a_distance(rng: np.random.Generator, sound: PlacedSound, room: Room) -> PlacedSound:
    """A far sound is made louder, or it would drown, and its level would give its distance away."""
    event, (nearest, furthest) = sound.event, _METRES
    path = event.directions(np.linspace(event.onset, event.offset, 20))
    metres = round(log_uniform(rng, nearest, min(furthest, room.reach(to_vectors(*path.T)))), 2)
    return PlacedSound(
        replace(event, distance=metres), sound.samples * (metres / 1.5) ** 0.7, metres
    )


def random_scene(
    rng: np.random.Generator, palette: Palette, seconds: float, tracks: int
) -> tuple[Scene, list[Event]]:
    """A scene with up to `tracks` labelled sounds at once, and their labels."""
    sources = [s for _ in range(tracks) for s in _track(rng, palette.voices, seconds, palette)]
    labelled = len(sources)
    sources += _track(rng, palette.interferers, seconds, palette, 8, _INTERFERER_GAIN)
    ambience, seed = 10 ** rng.uniform(-1.8, -1.1), int(rng.integers(2**31))
    room: Room | MeasuredRoom
    if palette.rooms:
        room = measured = palette.rooms[int(rng.integers(len(palette.rooms)))]
        sources = [replace(source, event=measured.placed(source.event)) for source in sources]
    else:
        room = simulated = Room.random(rng)
        sources = [_at_a_distance(rng, source, simulated) for source in sources]
    labels = sorted((source.event for source in sources[:labelled]), key=lambda event: event.onset)
    return Scene(room, sources, seconds, ambience, seed, palette.background), labels


def simulate(
    out: PathLike,
    scenes: int = 10,
    seconds: float = 60,
    formats: Sequence[Format] = ("foa",),
    seed: int = 0,
    *,
    sounds: PathLike | None = None,
    interferers: PathLike | None = None,
    noise: PathLike | None = None,
    array: Array | None = None,
    share_moving: float = 0.2,
    responses: PathLike | None = None,
    at_once: int = 2,
) -> Path:
    """Writes four splits of `scenes` recordings. They take turns to have two sounds at once, and so
    on up to `at_once`, and then one.

    Args:
        sounds: A folder with a subfolder of dry sounds for each class. By default, generated ones.
        interferers, noise: Folders of sounds that get no label, and of background recordings.
        array: The microphones of one of the formats. By default, plain FOA and TAU's capsules.
        responses: A folder of impulse responses measured with those, in place of simulated rooms.
    """
    folder = paths.local(out)
    rate = array.rate if array and array.rate else RATE
    classes = clips.read_classes(sounds) if sounds else {}
    if sounds:
        clips.check_enough_for_splits(classes, sounds)
    others, noises = (clips.read_clips(path) if path else [] for path in (interferers, noise))
    used = [*classes.items(), ("", others), ("", noises)]
    job = {"scenes": scenes, "seconds": seconds, "formats": formats, "seed": seed}
    job |= {"moving": share_moving, "array": array and array.to_json(), "version": 4}
    if responses and len(formats) > 1:
        raise SeldError(f"{responses}: expected one format with measured responses, found two")
    device = arrays_of(tuple(formats), array)[formats[0]]
    rooms = read_rooms(responses, device, rate) if responses else []
    job |= {"at_once": at_once, "rooms": [room.fingerprint for room in rooms]}
    job["sounds"] = storage.digest([(n, [clip.fingerprint for clip in own]) for n, own in used])
    dealt = {
        split: {name: own for name in classes if (own := clips.deal(classes[name], split, seed))}
        for split in sorted(SPLIT_ORDER)
    }

    def palette(split: int) -> Palette:
        voices: dict[str, Voice] = {
            n: partial(_recorded, own, rate) for n, own in dealt[split].items()
        }
        # Where there are too few to go round, splits share the unlabelled sounds.
        other, back = (clips.deal(own, split, seed) or own for own in (others, noises))
        return Palette(
            voices
            if classes
            else {name: partial(_generated, name, rate) for name in generated.VOICES},
            {"": partial(_recorded, other, rate)} if other else {},
            partial(clips.background, back) if back else room_tone,
            share_moving,
            rate,
            clips.deal(rooms, split, seed) if len(rooms) >= len(SPLIT_ORDER) else rooms,
        )

    def write(split: int, number: int) -> None:
        tracks = 1 + number % at_once
        name = f"split{split}_ov{tracks}_{number}"
        if (labels := folder / "metadata_dev" / f"{name}.csv").is_file():
            return
        rng = np.random.default_rng([seed, split, number])
        scene, events = random_scene(rng, palettes[split], seconds, tracks)
        for format_, device in arrays_of(tuple(formats), array).items():
            samples = device.as_recorded(render(scene, device, rate))
            _write_wav(folder / f"{format_}_dev" / f"{name}.wav", samples, rate)
        storage.write_text(labels, format_labels(events))

    palettes = {split: palette(split) for split in dealt if dealt[split] or not classes}
    with claim(folder, "simulation", job) as output:
        if output.finished:
            return folder
        for kind in (*formats, "metadata"):
            (folder / f"{kind}_dev").mkdir(exist_ok=True)
        storage.write_text(folder / CLASSES_FILE, "\n".join(classes or generated.VOICES) + "\n")
        given = sounds or interferers or noise or responses
        terms = "Those of the sounds that it was made from." if given else "Generated; none."
        storage.write_text(folder / TERMS_FILE, terms + "\n")
        if array:
            text = yaml.safe_dump(array.to_json(), default_flow_style=None, sort_keys=False)
            storage.write_text(folder / ARRAY_FILE, text)
        jobs = [(split, number + 1) for split in palettes for number in range(scenes)]
        list(in_parallel(lambda job: write(*job), jobs, "simulate"))
        listed = {
            split: [f"{name}/{clip.path.name}" for name in own for clip in own[name]]
            for split, own in dealt.items()
        }
        output.finish({"clips": listed})
    return folder


def _write_wav(path: Path, samples: np.ndarray, rate: int) -> None:
    samples *= 2**14 / max(samples.max(), -samples.min(), 1e-20)
    content = io.BytesIO()
    soundfile.write(content, np.rint(samples).astype(np.int16), rate, format="WAV")
    storage.write_bytes(path, content.getvalue())
