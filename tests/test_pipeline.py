import keras
import numpy as np
import pytest
from helpers import source_targets, tiny_config
from scipy import stats

from seld_tf import augment, stages
from seld_tf.config import Augment, Mixup
from seld_tf.datasets import open_dataset
from seld_tf.geometry import to_vectors
from seld_tf.models import build_network
from seld_tf.pipeline import Pipeline
from seld_tf.records import Records


def pipeline(records_for, name, *overrides, splits=(2, 3, 4)):
    config = tiny_config(name, *overrides)
    return Pipeline(Records(records_for(config), config.features), config, splits)


def take(batches, count):
    return list(batches.take(count).as_numpy_iterator())


def test_an_epoch_is_every_window_once_with_its_labels(records_for, data):
    """Its 126 frames are rounded up to whole steps."""
    overrides = ["augment=null", "train={window_seconds: 2.52, hop_seconds: 1, batch_size: 5}"]
    overrides.append("train.echoes=1")
    config = tiny_config("compact_foa", *overrides)
    records, dataset = Records(records_for(config), config.features), open_dataset(data, ["foa"])
    expected = {}
    for shard, recording in zip(
        records.shards([2, 4]), dataset.only([2, 4]).recordings, strict=True
    ):
        field = np.concatenate([chunk["soundfield"] for chunk in records.chunks(shard)])
        sums, time = np.zeros((300, 6, 5)), np.arange(300) * 0.02
        for e in dataset.events(recording):
            active = (e.onset <= time) & (time < e.offset)
            rows = np.insert(to_vectors(*e.directions(time[active]).T), [0, 0], [1, e.distance], 1)
            sums[active, dataset.classes.index(e.label)] += rows
        for start in (0, 50, 100, 150, 172):
            expected[field[start : start + 128].tobytes()] = shard.name, sums[start : start + 128]

    source = pipeline(records_for, "compact_foa", *overrides, splits=(2, 4))
    assert source.steps_per_epoch == 4
    order = []
    for (features, _, _), targets in take(source.batches(), 8):
        rows = np.stack([targets["present"], targets["distance"]], axis=-1)
        rows = np.concatenate([rows, targets["direction"]], axis=-1)
        by_class = np.einsum("btsc,btsx->btcx", np.eye(6)[targets["label"]], rows)
        for window, own in zip(features, by_class, strict=True):
            order.append(window.tobytes())
            np.testing.assert_allclose(own, expected[order[-1]][1], atol=1e-5)
    assert set(order[:20]) == set(order[20:]) == set(expected) and order[:20] != order[20:]
    assert len({expected[window][0] for window in order[:5]}) > 1


@pytest.mark.parametrize(("name", "stage"), [("compact_foa", "joint"), ("ts_c2rnn_p", "doa")])
def test_a_batch_depends_on_the_seed_and_the_step_alone(name, stage, records_for):
    fourth = take(pipeline(records_for, name).batches(stage), 4)[3]
    (again,) = take(pipeline(records_for, name).batches(stage, first_step=3), 1)
    (other,) = take(pipeline(records_for, name, "train.seed=1").batches(stage, first_step=3), 1)
    np.testing.assert_equal(again, fourth)
    fields = [keras.tree.flatten(batch[0])[0] for batch in (fourth, other)]
    assert len(fields[0]) == 2 and not np.array_equal(*fields)


def test_an_echo_has_the_same_sources_in_another_colour_and_can_be_resumed(records_for):
    source = pipeline(records_for, "compact_foa", "train.echoes=2")
    batches = take(source.batches(), 38)
    (field, *sources), targets = batches[1]
    (echoed_field, *echoed_sources), echoed_targets = batches[13]
    np.testing.assert_equal([echoed_sources, echoed_targets], [sources, targets])
    assert not np.allclose(echoed_field / field.max(), field / field.max(), atol=1e-3)
    assert not np.array_equal(batches[25][0][1], sources[0])
    np.testing.assert_equal(take(source.batches(first_step=37), 1), batches[37:])


@pytest.mark.parametrize("name", ["compact_foa", "compact_stream"])
def test_training_starts_from_the_sources_that_the_network_finds(name, records_for):
    (((field, *sources), _),) = take(pipeline(records_for, name, "augment=null").batches(), 1)
    network = build_network(tiny_config(name), 6)
    staged = stages.compile_stage(network, tiny_config(name).stages["joint"])
    np.testing.assert_allclose(
        staged((field, *sources))["names"], network(field)["names"], atol=1e-4
    )


def test_scaling_comes_from_the_training_splits(records_for):
    whole = "train={window_seconds: 6, batch_size: 2}"
    ((features, _),) = take(pipeline(records_for, "two_stage", whole, splits=[2]).batches(), 1)
    assert features.shape == (2, 600, 96, 10)
    np.testing.assert_allclose(features.mean(axis=(0, 1)), 0, atol=5e-3)
    np.testing.assert_allclose(features.std(axis=(0, 1)), 1, atol=5e-3)


def test_a_recording_shorter_than_a_window_repeats(records_for):
    ((features, targets),) = take(
        pipeline(records_for, "two_stage", "train.window_seconds=8").batches(), 1
    )
    for values in (features, targets["doa"]):
        np.testing.assert_array_equal(values[:, 600:], values[:, :200])


@pytest.mark.parametrize(("alpha", "beta"), [(0.2, 0.2), (2, 0.5)])
def test_lambda_follows_its_beta_distribution(alpha, beta):
    config, ones = (
        Mixup(alpha=alpha, beta=beta),
        np.repeat(np.float32([1, 0]), 1000).reshape(-1, 1, 1),
    )
    batch = ones, {"logits": ones, "doa": np.zeros((2000, 1, 1, 1, 3), np.float32)}
    features, targets = augment.mixup(batch, config, augment.draw(2000, config, [0, 0]))
    np.testing.assert_array_equal(features, targets["logits"])
    assert stats.kstest(np.ravel(features), stats.beta(alpha, beta).cdf).statistic < 0.05


def examples(size, frames=20):
    """Example n has class n, from azimuth 0.1 (n + 1), and power where it is active."""
    activity = np.zeros((size, frames, size), np.float32)
    activity[range(size), 5:15, range(size)] = 1
    doa = np.stack([activity, activity * 0.1 * np.arange(1, size + 1), 0 * activity], -1)
    field = activity.sum(axis=2)[..., None, None] * np.ones((8, 5), np.float32)
    return field, {"logits": activity, "doa": doa[:, :, None].astype(np.float32)}


def test_mixing_targets_bends_angles_and_mixing_losses_does_not():
    draws = {"lambda": np.float32([0.25])}
    _, bent = augment.mixup(examples(2), Mixup(), draws)
    _, kept = augment.mixup(examples(2), Mixup(mix="losses"), draws)
    np.testing.assert_allclose(bent["doa"][0, 9, 0], [[0.25, 0.025, 0], [0.75, 0.15, 0]], atol=1e-6)
    np.testing.assert_allclose(kept["doa"][0, 9, 0, 0], [0.25, 0.1, 0], atol=1e-6)
    np.testing.assert_allclose(kept["doa"][0, 9, 1, 1], [0.75, 0.2, 0], atol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_augmentation_keeps_labels_on_their_sounds(seed):
    config = Augment(time_stretch=0.25, mel_warp=0.1, equaliser_db=6, scene_mix=0.7, silence=0.5)
    field, by_class = examples(6)
    own = np.arange(6)[:, None, None]
    listed = source_targets(by_class["logits"].sum(2, keepdims=True), 0, distance=1 + own)
    field, targets = augment.augment((field, listed), config, 16, augment.draw(6, None, [seed]))
    field, present = np.array(field), np.array(targets["present"])
    assert field.shape == (6, 16, 8, 5) and present.sum(axis=2).max() == 2  # of one class
    np.testing.assert_array_equal(field.min(axis=(2, 3)) > 0, present.any(axis=2))
    np.testing.assert_array_equal(targets["distance"][:, 0], 1 + (own[:, 0] - [0, 1]) % 6)
    np.testing.assert_allclose(field[..., 2], field[..., 0], rtol=1e-5)
