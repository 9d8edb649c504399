import numpy as np
import pytest
from helpers import plane_wave, source_targets

from seld_tf import SeldError, augment
from seld_tf.augment import colour, mixing, others, rotation
from seld_tf.config import Augment, load_config
from seld_tf.features import FrontEnd, Standardize
from seld_tf.geometry import foa_gains, to_vectors
from seld_tf.geometry.arrays import TAU_ARRAY


def heard(formats, sources):
    """Noises from these directions, rendered anew by each format's physics."""
    hz, rng, total = np.fft.rfftfreq(4096, 1 / 32000), np.random.default_rng(0), 0
    for angles in sources:
        vector = to_vectors(*angles)[None]
        gains = {
            "foa": foa_gains(vector)[0, :, None] + 0 * hz,
            "mic": TAU_ARRAY.response(vector, hz)[0],
        }
        total += np.concatenate([gains[f] for f in formats]) * np.fft.rfft(
            rng.normal(0, 0.01, 4096)
        )
    return np.fft.irfft(total).T.astype(np.float32)


@pytest.mark.parametrize(
    ("name", "overrides", "count"),
    [
        ("two_stage", [], 8),
        ("reassembly", [], 8),
        ("reassembly", ["features.parts={logmel: foa, gcc: foa}"], 16),
        ("baseline_foa", [], 16),
        ("baseline_mic", [], 8),
    ],
)
def test_rotating_features_equals_extracting_them_from_rotated_audio(name, overrides, count):
    features = load_config(name, overrides).features
    group, sources = rotation.symmetries(features.layout.arrays), [(25, 15), (-110, -30), (170, 50)]
    assert len(group) == count
    images = [[(s.mirror * a + 90 * s.turns, s.flip * e) for a, e in sources] for s in group]
    expected = FrontEnd(features)(np.stack([heard(features.formats, own) for own in images]))
    parts = FrontEnd(features)(np.stack([heard(features.formats, sources)] * count))
    doa = np.tile(np.float32([[1, *np.radians(sources[0])], [0, 0, 0]]), (count, 1, 1, 1, 1))
    draws = {"rotation": (np.arange(count, dtype=np.float32)[:, None] + 0.5) / count}
    found, turned = rotation.rotate(parts, {"doa": doa}, features, draws)
    listed = source_targets(np.ones((count, 1, 1)), direction=to_vectors(*sources[0]))
    doa, listed = turned["doa"], rotation.rotate(parts, listed, features, draws)[1]
    for part in parts:
        a, b = np.array(found[part]), np.array(expected[part])
        if part == "spectrum":
            a, b = (x[..., :4] * np.exp(1j * x[..., 4:]) for x in (a, b))
        np.testing.assert_allclose(a, b, atol=2e-3 * np.abs(b).max())
    angles = np.degrees(np.array(doa)[:, 0, 0, 0, 1:])
    wanted = to_vectors(*np.array(images)[:, 0].T)
    np.testing.assert_allclose(to_vectors(*angles.T), wanted, atol=1e-5)
    np.testing.assert_allclose(listed["direction"][:, 0, 0], wanted, atol=1e-5)
    assert np.abs(angles).max() <= 180 and not np.array(doa)[:, 0, 0, 1].any()


def field_of(waveform):
    return FrontEnd(load_config("compact_foa").features)(waveform[None])["soundfield"].numpy()


def test_scenes_add_as_their_audio_does():
    a, b = plane_wave(30, 0, 96000, 1), plane_wave(-100, 20, 96000, 2)
    apart, together = (field.mean(axis=1) for field in (field_of(a) + field_of(b), field_of(a + b)))
    np.testing.assert_allclose(
        apart.mean(axis=1), together.mean(axis=1), atol=0.03 * apart.mean(1).max()
    )


def test_gain_is_that_of_louder_audio():
    features, sound = load_config("two_stage").features, heard(["mic"], [(25, 15)])[None]
    draws = augment.draw(1, None, [0]) | {"gain": np.float32([[0.5]])}
    found = colour.recolour_parts(FrontEnd(features)(sound), Augment(gain_db=40), draws)
    for part, expected in FrontEnd(features)(10 * sound).items():
        np.testing.assert_allclose(found[part], expected, atol=1e-3)


def test_a_band_limit_is_what_a_low_sample_rate_leaves():
    field = field_of(plane_wave(0, 0))
    limited = np.array(colour.limit_band(field, 1, {"band": np.float32([[0, 0]])}))
    kept = (limited[0, 5, :, 0] / field[0, 5, :, 0]).round(6)
    assert set(kept[:42]) == {1} and set(kept[43:]) == {0}


def test_noise_lies_below_the_sound_or_replaces_it_and_its_labels():
    field, noise = field_of(plane_wave(0, 0)).repeat(2, 0), np.ones((3, 20, 64, 5), np.float32)
    targets = source_targets(np.ones((2, 51, 1)))
    draws = augment.draw(2, None, [0]) | {"noise": np.float32([[0.2, 0, 0, 0], [0, 0, 0, 0]])}
    config = Augment(noise=0.5, noise_alone=0.1)
    noisy, targets = mixing.add_noise((field, targets), config, noise, draws)
    assert np.mean(noisy[..., 0], (1, 2)) / field[..., 0].mean() == pytest.approx([1.1, 0.1], 1e-3)
    assert np.max(targets["present"], (1, 2)).tolist() == [1, 0]


def test_another_sound_takes_the_place_of_another_examples_source_and_has_no_label():
    sounds = augment.other_sounds(load_config("compact_foa").features)
    field, present = np.ones((3, 200, 64, 5), np.float32), np.zeros((3, 200, 1))
    field[..., 2:] = 0
    field[1, 50:90] = [9, 9, 0, 9, 0]  # a plane wave from the left
    present[1, 50:90] = 1
    batch, draws = (field, source_targets(present)), {"other": np.float32([[0.1, 0.3, 1, 1]] * 3)}
    mixed, targets = others.add_other_sounds(batch, batch, 0.5, sounds, draws)
    added = np.sum(mixed - field, axis=(1, 2))
    assert targets is batch[1] and not added[1:].any()  # these have no source to borrow from
    np.testing.assert_allclose(added[0, 2:] / added[0, 0], [0, 0.98, 0], atol=0.02)
    np.testing.assert_array_equal(others.add_other_sounds(batch, batch, 0, sounds, draws)[0], field)


@pytest.mark.parametrize("name", ["compact_foa", "compact_mic"])
def test_backgrounds_are_steady_and_diffuse_or_directional_at_the_stated_level(name):
    noise = augment.backgrounds(load_config(name).features)
    halves = noise[:, :99, :, 0].mean((1, 2)) / noise[:, 100:, :, 0].mean((1, 2))
    assert np.abs(10 * np.log10(halves)).max() < 1.5
    sums = noise[:, :, 10:50].sum((1, 2))
    coherence = np.linalg.norm(sums[:, 2:], axis=1) / np.sqrt(sums[:, 0] * sums[:, 1])
    assert coherence[0] < 0.05 and coherence.max() > 0.7
    batch = np.ones((64, 199, 64, 5), np.float32), source_targets(np.ones((64, 199, 1)))
    alone, _ = mixing.add_noise(batch, Augment(noise_alone=1), noise, augment.draw(64, None, [0]))
    decibels = 10 * np.log10(np.mean(alone[..., 0], (1, 2)))
    assert -40.01 < decibels.min() < -35 and -15 < decibels.max() < -9.99


def test_the_papers_features_keep_their_labels_through_every_change():
    changes = "{rotate: true, time_stretch: 0.2, splice: 0.1, mel_warp: 0.1, mask_time: 0.3}"
    config = load_config("two_stage", [f"augment={changes}"])
    activity = np.float32(np.random.default_rng(0).random((4, 24, 1)) < 0.5)
    shapes = config.features.shapes
    parts = {name: (1 + activity[..., None]) * np.ones(shapes[name], np.float32) for name in shapes}
    targets = {"logits": activity, "doa": activity[..., None, None] * np.float32([1, 0, 0])}
    settings = config.augment, 20, augment.draw(4, None, [1])
    x, y = augment.augment_parts(parts, targets, Standardize(config.features), *settings)
    masked = ~np.any(x, axis=(2, 3))
    assert 0 < masked.mean() < 0.6
    np.testing.assert_allclose(
        np.mean(x, (2, 3))[~masked], 1 + np.array(y["logits"])[~masked][:, 0], 1e-5
    )


def test_a_change_that_does_not_suit_the_features_is_refused():
    for name, key in (("compact_foa", "rotate=true"), ("two_stage", "scene_mix=0.5")):
        with pytest.raises(SeldError, match=r"needs .* features"):
            load_config(name, [f"augment.{key}"])
