"""A tiny network of each of the papers' families fits the directions of a few plane waves."""

import itertools

import numpy as np
import pytest
from helpers import angle

from seld_tf import stages
from seld_tf.config import load_config
from seld_tf.features import FrontEnd, Standardize
from seld_tf.geometry import TETRAHEDRON, foa_gains, to_vectors
from seld_tf.models import build_network

DIRECTIONS = np.array([(-120, 20), (-40, -30), (30, 10), (130, -10)])
SMALL = {
    "baseline_foa": [
        "features={sample_rate: 32000, hop_seconds: 0.002, window_seconds: 0.004, fft_size: 128}",
        "model={filters: 8, units: 16, frequency_pools: [4, 4]}",
    ],
    "ts_c2rnn_p_no_mixup": [
        "features.mel_bands=16",
        "model={width: 0.125, filters: [64, 128], convolutions: 1, doa: {layers: 1}}",
    ],
    "reassembly": [
        "features.mel_bands=16",
        "model={width: 0.125, filters: [64], convolutions: 1, doa: {dilations: [1, 2]}}",
    ],
}
FRAMES = 8


def scenes(features, seed):
    """Noise from each direction in turn, as the parts that the front end makes of it."""
    samples, vectors = FRAMES * features.hop, to_vectors(*DIRECTIONS.T)
    spectra = np.fft.rfft(np.random.default_rng(seed).normal(0, 0.1, (len(vectors), 1, samples)))
    early = vectors @ TETRAHEDRON.T / 343
    hz = np.fft.rfftfreq(samples, 1 / features.sample_rate)
    gains = {
        "foa": foa_gains(vectors)[..., None],
        "mic": np.exp(2j * np.pi * early[..., None] * hz),
    }
    waves = np.concatenate([np.fft.irfft(spectra * gains[f]) for f in features.formats], axis=1)
    return FrontEnd(features)(waves.swapaxes(1, 2).astype(np.float32))


@pytest.mark.parametrize("name", SMALL)
@pytest.mark.slow
def test_a_family_learns_directions(name):
    config = load_config(
        name, [*SMALL[name], "stages.*={steps: 300, rate: 0.01, decay: {kind: linear}}"]
    )
    takes = [scenes(config.features, seed) for seed in range(9)]
    standardize = Standardize(config.features)
    joined = {part: np.concatenate([take[part] for take in takes]) for part in takes[0]}
    standardize.set_statistics(
        {part: np.stack([x.mean((0, 1)), (x**2).mean((0, 1))]) for part, x in joined.items()}
    )
    unseen, *inputs = (standardize(take).numpy()[:, :FRAMES] for take in takes)
    doa = np.column_stack([np.ones(len(DIRECTIONS)), np.radians(DIRECTIONS)]).astype(np.float32)
    doa = np.tile(doa[:, None, None, None], (1, FRAMES, 1, 1, 1))
    targets = {"logits": doa[:, :, 0, :, 0], "doa": doa}

    network = build_network(config, 1)
    progress = next(p for p in stages.plan(config, 1) if p.stage.doa_weight)
    batches = ((x, targets) for x in itertools.cycle(inputs))
    stages.fit_stage(stages.compile_stage(network, progress.stage), progress, batches)

    found = np.degrees(network(unseen)["doa"].numpy().mean(axis=(1, 2)))
    assert angle(found.T, DIRECTIONS.T).max() < 15
