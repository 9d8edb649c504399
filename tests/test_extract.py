import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from seld_tf.config import load_config
from seld_tf.features import FrontEnd
from tfrecords_builder.extract import Extractor

ODD = [
    "sample_rate=44100",
    "hop_seconds=0.01",
    "window_seconds=0.015",
    "fft_size=1024",
    "edge=reflect",
]
NOISE = np.random.default_rng(0).normal(0, 0.1, (450_000, 4)).astype(np.float32)


@pytest.fixture(
    scope="module",
    params=[("two_stage", []), ("compact_foa", []), ("compact_foa", ODD)],
    ids=["two_stage", "compact_foa", "odd"],
)
def front_ends(request):
    name, settings = request.param
    overrides = [f"features.{setting}" for setting in settings]
    if settings:  # which a locator would refuse
        overrides.append("model.kind=compact")
    features = load_config(name, overrides).features
    return Extractor(features), FrontEnd(features)


@given(st.integers(1500, 20_000), st.integers(100, 30_000))
@example(len(NOISE), 65536)
@example(len(NOISE), len(NOISE))
@example(25 * 32 * 320 + 2 * 4 * 320 + 1, 997)  # one sample more than a call of two_stage takes
def test_any_blocks_give_the_features_of_the_whole_signal(front_ends, samples, block):
    extract, front_end = front_ends
    signal = NOISE[:samples]
    spans = list(extract(signal[start : start + block] for start in range(0, samples, block)))
    frames = -(-samples // front_end.features.hop)
    for part, whole in front_end(signal[None]).items():
        found, expected = np.concatenate([span[part] for span in spans]), whole.numpy()[0, :frames]
        np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max())


def test_one_sample_gives_one_frame_and_no_sample_none(front_ends):
    extract, _ = front_ends
    assert not list(extract([NOISE[:0]]))
    (parts,) = extract([NOISE[:1]])
    assert all(len(values) == 1 and np.isfinite(values).all() for values in parts.values())
