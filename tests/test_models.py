import keras
import numpy as np
import pytest
from helpers import angle, assert_same_frames, plane_wave, tiny_config
from scipy.special import expit

from seld_tf import SeldError
from seld_tf.config import load_config
from seld_tf.exporters.agreement import probe
from seld_tf.features import Standardize
from seld_tf.models import Member, System, TrellisNet, build_network
from seld_tf.models.readouts import read_classes
from seld_tf.training.cards import describe
from seld_tf.training.runs import Run


def parameters(*layers):
    return sum(int(np.prod(weight.shape)) for layer in layers for weight in layer.trainable_weights)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("two_stage", 5_890_977), ("ts_crnn", 9_026_337), ("ts_c2rnn_p", 10_209_057)],
)
def test_each_branch_with_all_heads_has_the_published_size(name, expected):
    network = build_network(load_config(name), 11)
    for branch in ("sed", "doa"):
        blocks = [f"{branch}_cnn", f"{branch}_temporal", "sed_head", "doa_head"]
        assert parameters(*map(network.get_layer, blocks)) == expected


@pytest.mark.parametrize(
    ("name", "classes", "expected"),
    [("seldnet", 11, 5_890_977), ("baseline_foa", 11, 611_201), ("baseline_2024", 13, 742_172)],
)
def test_joint_networks_have_the_published_size(name, classes, expected):
    assert parameters(build_network(load_config(name), classes)) == expected


@pytest.mark.parametrize(
    ("name", "frames", "repeat"),
    [("ts_c2rnn", 192, 16), ("ts_c2rnn_p", 200, 1), ("reassembly", 200, 4)],
)
def test_time_pooling(name, frames, repeat):
    x = np.random.default_rng(0).normal(size=(1, 200, 96, 10))
    logits = build_network(tiny_config(name, "model.width=0.06"), 3)(x)["logits"].numpy()[0]
    assert logits.shape == (frames, 3)
    assert len(np.unique(logits, axis=0)) == frames // repeat


def trellis_loop(x, u, v, b, dilations):
    """One direction, one step at a time, from the equations."""
    units = len(b) // 4
    h = c = np.zeros((len(x), units))
    for d in dilations:
        new_h, new_c = np.zeros_like(h), np.zeros_like(c)
        for t in range(len(x)):
            x_old, h_old, c_old = (a[t - d] if t >= d else 0 * a[0] for a in (x, h, c))
            a = np.concatenate([x_old, x[t]]) @ u + np.concatenate([h_old, h[t]]) @ v + b
            i, o, g, f = a.reshape(4, units)
            new_c[t] = expit(f) * c_old + expit(i) * np.tanh(g)
            new_h[t] = expit(o) * np.tanh(new_c[t])
        h, c = new_h, new_c
    return h


def random_trellis(*args, **kwargs):
    layer = TrellisNet(*args, **kwargs)
    layer.build((None, None, 3))
    rng = np.random.default_rng(0)
    layer.set_weights([rng.normal(0, 0.7, weight.shape) for weight in layer.weights])
    return layer


@pytest.mark.parametrize("weight_norm", [False, True])
def test_trellis_equals_a_plain_loop(weight_norm):
    dilations = (1, 2, 4, 1, 32)
    layer = random_trellis(5, dilations, 0.5, bidirectional=True, weight_norm=weight_norm)
    u, v, b, *gains = layer.get_weights()
    if weight_norm:
        u, v = (
            g * w / np.linalg.norm(w, axis=1, keepdims=True)
            for w, g in zip((u, v), gains, strict=True)
        )
    x = np.random.default_rng(1).normal(size=(20, 3))
    forward = trellis_loop(x, u[0], v[0], b[0], dilations)
    backward = trellis_loop(x[::-1], u[1], v[1], b[1], dilations)[::-1]
    np.testing.assert_allclose(layer(x[None])[0], np.hstack([forward, backward]), atol=1e-5)


def test_trellis_is_causal_with_the_stated_field():
    layer = random_trellis(8, (1, 2, 4, 8))
    x = np.random.default_rng(1).normal(size=(1, 60, 3))
    changed = x.copy()
    changed[0, 20] += 3
    affected = np.flatnonzero(np.abs(layer(x) - layer(changed))[0].max(axis=1) > 0)
    assert layer.receptive_field == 16
    assert affected.tolist() == list(range(20, 36))


def test_trellis_size_and_start():
    layer = TrellisNet(16)
    layer.build((None, None, 10))
    assert parameters(layer) == 8 * 16 * (10 + 16) + 4 * 16 + 8 * 16
    np.testing.assert_allclose(
        layer.input_gain[:, 0], np.linalg.norm(layer.input_kernel, axis=1), 1e-5
    )


def test_trellis_dropout_is_one_mask_for_all_steps_and_levels():
    dilations = (1, 2, 4)
    layer = random_trellis(3, dilations, 0.5, weight_norm=False, seed=0)
    u, v, b = (weight[0] for weight in layer.get_weights())
    x = np.random.default_rng(1).normal(size=(12, 3))
    masks = [2.0 * np.array(bits) for bits in np.ndindex(2, 2, 2)]
    possible = np.array(
        [trellis_loop(x, u, v * np.tile(m, 2)[:, None], b, dilations) for m in masks]
    )
    outputs = layer(np.tile(x, (40, 1, 1)), training=True).numpy()
    errors = np.abs(outputs[:, None] - possible).max(axis=(2, 3))
    assert errors.min(axis=1).max() < 1e-5
    assert len(set(errors.argmin(axis=1))) > 4


@pytest.mark.parametrize("name", ["reassembly", "baseline_mic", "compact_stream"])
def test_networks_survive_keras_serialisation(name, tmp_path):
    config = tiny_config(name)
    network = build_network(config, 3)
    network.save(tmp_path / "network.keras")
    x = np.random.default_rng(0).random((1, 16, config.features.bins, config.features.channels))
    for key, value in keras.saving.load_model(tmp_path / "network.keras")(x).items():
        np.testing.assert_array_equal(value, network(x)[key])


@pytest.fixture(scope="module")
def compact():
    config = tiny_config("compact_foa", "model.width=0.2", "model.locator=null")
    return System([Member(config, Standardize(config.features), build_network(config, 2))])


def test_an_untrained_compact_model_already_points_at_a_plane_wave(compact):
    result = compact(plane_wave(-130, 25, 23040)[None])
    strongest = result["source_azimuth"][0, :20, 0], result["source_elevation"][0, :20, 0]
    assert angle(strongest, (-130, 25)).max() < 3


def test_compact_ignores_level_and_scaling(compact):
    field = plane_wave(40, 10) + plane_wave(-90, -30, seed=1) * np.linspace(0, 2, 24000)[:, None]
    field = field[:23040]
    before, after = compact(field[None]), compact(field[None] * 1e-3 * np.sqrt([1, 3, 3, 3]))
    np.testing.assert_allclose(after["activity"], before["activity"], atol=1e-4)


@pytest.mark.parametrize("settings", [["model.dilations=[1, 2]"], ["model.dilations=[3, 8]"]])
@pytest.mark.slow
def test_a_namer_gives_in_chunks_what_it_gives_in_one_window(settings):
    """Either its names or its distances hear further ahead, and the others wait for them."""
    config = load_config("compact_foa", ["model.width=0.2", *settings])
    members = [Member(config, Standardize(config.features), build_network(config, 3))]
    run = Run(describe(members, ["a", "b", "c"], {}), members)
    samples = probe(run.card, 5)
    found, expected = (m.frames(samples, 24000, False) for m in (run.model(), run.in_windows()))
    assert expected["activity"].std(axis=0).min() > 1e-3
    assert_same_frames(found, expected)
    np.testing.assert_allclose(found["distance"], expected["distance"], rtol=1e-3)


def test_an_ensemble_averages_directions_as_vectors():
    outputs = [
        {"heard": 1.0, "logits": np.float32([logit]), "doa": np.radians(np.float32([[azimuth, 0]]))}
        for logit, azimuth in ((0, 170), (30, -160))
    ]
    both, first = (read_classes(None, outputs, [True, second]) for second in (True, False))
    assert float(both["activity"][0]) == float(first["activity"][0]) == pytest.approx(0.75)
    assert float(both["azimuth"][0]) == pytest.approx(-175)
    assert float(first["azimuth"][0]) == pytest.approx(170)


def test_a_namer_refuses_a_locator_that_it_has_no_weights_for():
    with pytest.raises(SeldError, match="expected the built-in one"):
        build_network(tiny_config("compact_foa", "model.locator.units=20"), 2)


def test_the_baselines_original_layout_is_a_reshape_of_magnitudes_then_phases():
    sizes = ["model.width=0.03"]
    original = build_network(load_config("baseline_foa", sizes), 2)
    plain = build_network(load_config("baseline_foa", [*sizes, "model.layout=channels"]), 2)
    plain.set_weights(original.get_weights())
    x = np.random.default_rng(0).normal(size=(1, 3, 1024, 8))
    stored = np.concatenate([x[..., :4].reshape(1, 3, -1), x[..., 4:].reshape(1, 3, -1)], axis=-1)
    np.testing.assert_allclose(original(x)["doa"], plain(stored.reshape(x.shape))["doa"], atol=1e-6)
