import itertools

import keras
import numpy as np
import pytest
from helpers import source_targets, tiny_config

from seld_tf import SeldError, losses, stages
from seld_tf.config import load_config
from seld_tf.models import build_network
from seld_tf.models.namer import build_finder


def batch(config, active=True, classes=3):
    rng, features = np.random.default_rng(0), config.features
    x = rng.random((2, 32, features.bins, features.channels)).astype(np.float32)
    activity = (rng.random((2, 32, classes)) < 0.4 * active).astype(np.float32)
    doa = np.stack([np.ones_like(activity), *rng.uniform(-1, 1, (2, *activity.shape))], axis=-1)
    return x, {
        "logits": activity,
        "doa": (doa * activity[..., None])[:, :, None].astype(np.float32),
    }


def weights(network, *blocks):
    return np.concatenate([w.ravel() for b in blocks for w in network.get_layer(b).get_weights()])


def test_three_stages_hand_their_weights_on():
    config = tiny_config("reassembly", "model.sed.layers=1", "model.doa.dilations=[1, 2]")
    network = build_network(config, 3)
    sed, doa = (
        ["_".join((b, part)) for part in ("cnn", "temporal", "head")] for b in ("sed", "doa")
    )
    first, second, third = stages.plan(config, 10)

    def fit(model, progress):
        stages.fit_stage(model, progress, (pair for pair in itertools.repeat(batch(config))))
        assert progress.step == 2

    initial = weights(network, *sed), weights(network, *doa)
    fit(stages.compile_stage(network, first.stage), first)
    after_sed = weights(network, *sed)
    assert not np.array_equal(after_sed, initial[0])
    assert np.array_equal(weights(network, *doa), initial[1])

    model = stages.compile_stage(network, second.stage)
    assert np.array_equal(weights(network, "doa_cnn"), weights(network, "sed_cnn"))
    fit(model, second)
    assert not np.array_equal(weights(network, "doa_cnn"), weights(network, "sed_cnn"))
    after_doa = weights(network, *doa)

    model = stages.compile_stage(network, third.stage)
    assert np.array_equal(weights(model, *sed), after_sed)
    assert np.array_equal(weights(model, *doa), after_doa)

    x, y = batch(config)
    outputs = {key: value.numpy() for key, value in network(x).items()}
    mask = outputs["logits"] > 0
    assert 0 < mask.mean() < 1 and (mask != y["logits"]).any()
    error = np.abs(outputs["doa"] - y["doa"][:, :, 0, :, 1:]).sum(axis=-1)[mask].mean()
    entropy = np.mean(np.logaddexp(0, outputs["logits"]) - y["logits"] * outputs["logits"])
    assert model.test_on_batch(x, y, return_dict=True)["loss"] == pytest.approx(
        0.2 * entropy + 0.8 * error, 1e-4
    )


def test_a_frozen_block_stays_as_it_was():
    config = tiny_config("reassembly", "stages.doa.freeze=[doa_cnn]", "model.doa.dilations=[1, 2]")
    network = build_network(config, 3)
    head = weights(network, "doa_head")
    stages.compile_stage(network, config.stages["doa"]).train_on_batch(*batch(config))
    assert np.array_equal(weights(network, "doa_cnn"), weights(network, "sed_cnn"))
    assert not np.array_equal(weights(network, "doa_head"), head)


def test_a_mistyped_block_is_named():
    config = tiny_config("two_stage", "stages.doa.freeze=[doa_cn]")
    with pytest.raises(SeldError, match="did you mean doa_cnn"):
        stages.check_blocks(build_network(config, 3), config)


@pytest.mark.slow
def test_a_batch_of_silence_without_events_has_a_finite_loss_and_update():
    config = tiny_config("compact_foa")
    model = stages.compile_stage(build_network(config, 3), config.stages["joint"])
    x, y = batch(config)[0], source_targets(np.zeros((2, 32, 1)))
    sources = build_finder(config.model, config.features)(0 * x)
    logs = model.train_on_batch((0 * x, *sources), y, return_dict=True)
    assert logs["log_distance_loss"] == 0 and np.isfinite(logs["loss"])
    assert all(np.isfinite(weight).all() for weight in model.get_weights())


def test_layers_and_losses_work_in_a_plain_fit():
    config = tiny_config("seldnet")
    network = build_network(config, 3)
    loss = {"logits": losses.DetectionLoss(), "doa": losses.MaskedDoaLoss()}
    network.compile(keras.optimizers.Adam(0.01), loss)
    history = network.fit(*batch(config), epochs=8, verbose=0).history["loss"]
    assert history[-1] < history[0]


def target(*tracks):
    """One frame and two classes, of which the second is silent."""
    return np.float32([[track, (0, 0, 0)] for track in tracks])[None, None]


def test_masked_loss_by_hand():
    guess = np.float32([[0.5, 0.1], [9, 9]])[None, None]
    loss = losses.MaskedDoaLoss()
    assert float(loss(target((1, 1.0, -0.1)), guess)) == pytest.approx(0.7)
    assert float(loss(target((0.25, 1.0, -0.1), (0.75, 0.5, 0.2)), guess)) == pytest.approx(0.25)
    assert float(loss(target((0, 0, 0)), guess)) == 0
    vectors = np.float32([[0, 1, 0], [0, 0, 1]])[None, None]
    assert float(loss(target((1, 0, 0)), vectors)) == pytest.approx(np.sqrt(2))


def test_estimated_mask_pulls_false_detections_to_the_default():
    doa = np.float32([[0.5, 0.1], [2, 1]])[None, None]
    loss = losses.MaskedDoaLoss(estimated=True)
    for logits, expected in (([-1, 1], 3.0), ([1, 1], 1.85), ([-1, -1], 0)):
        masked = losses.with_estimated_mask({"logits": np.float32([[logits]]), "doa": doa})
        assert float(loss(target((1, 1.0, -0.1)), masked)) == pytest.approx(expected)


def test_unmasked_loss_by_hand():
    """In the baseline's units, 90° and 25° are both π/2, and a silent class is at π twice."""
    truth = target((1, *np.radians([90, 25])))
    found = losses.UnmaskedDoaLoss()(truth, np.zeros((1, 1, 2, 2), np.float32))
    assert float(found) == pytest.approx(((np.pi / 2) ** 2 + np.pi**2) / 2)


@pytest.mark.parametrize(
    ("step", "decays"), [(31_999, 0), (32_000, 1), (33_999, 1), (34_000, 2), (49_999, 9)]
)
def test_the_two_stage_schedule(step, decays):
    progress = stages.plan(load_config("two_stage"), 1082)[0]
    progress.step = step
    assert progress.rate == pytest.approx(1e-3 * 0.9**decays)


def test_a_time_budget_drives_the_decay():
    progress = stages.plan(load_config("compact_foa"), 100)[0]
    progress.step, progress.seconds, progress.elapsed = 7, 100, 75
    assert progress.rate == pytest.approx(progress.stage.rate / 4)
    progress.elapsed = 100
    assert progress.share == 1


def test_muon_orthogonalises_each_hidden_matrix_and_nothing_else():
    config = tiny_config("reassembly", "model.width=0.15", "stages.reassembly.optimizer=muon")
    model = stages.compile_stage(build_network(config, 11), config.stages["reassembly"])
    model.optimizer.global_clipnorm = None
    variables, rng = model.trainable_variables, np.random.default_rng(0)
    for variable in variables:
        variable.assign(0 * variable)
    gradients = [rng.choice([-1, 1], variable.shape) * 1.0 for variable in variables]
    for gradient in gradients:
        gradient[1:] *= 0.01  # for a TrellisNet, that of its second direction
    model.optimizer.apply([g.astype(np.float32) for g in gradients], variables)
    for variable in variables:
        step = variable.numpy() / config.stages["reassembly"].rate
        by_adam = np.allclose(np.abs(step), 1, atol=0.3)  # whose first step is a sign
        assert by_adam == (not variable.name.endswith("kernel") or "head" in variable.path)
        if variable.name == "input_kernel":
            assert np.linalg.norm(step[1]) > 0.7 * np.linalg.norm(step[0])
    assert sum("head" in variable.path for variable in variables) == 6
