import gc
import os
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import pytest
from helpers import tiny_config
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
gc.set_threshold(200_000)  # tracing a graph makes many lasting objects


@pytest.fixture(scope="session")
def reference():
    """Other people's data, which stays out of the repository."""
    if not os.environ.get("SELD_REFERENCE_DATA"):
        pytest.skip("SELD_REFERENCE_DATA does not name a folder of reference data")
    return Path(os.environ["SELD_REFERENCE_DATA"])


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """Eight scenes of 6 s, in both formats."""
    from tfrecords_builder.simulation import simulate

    return simulate(tmp_path_factory.mktemp("simulated") / "data", 2, 6, ("foa", "mic"))


@pytest.fixture(scope="session")
def scene(data):
    return data / "foa_dev" / "split1_ov2_1.wav"


@pytest.fixture(scope="session")
def records_for(data, tmp_path_factory):
    from seld_tf.datasets import open_dataset
    from tfrecords_builder.build import build

    built = {}

    def get(config):
        key = config.features.model_dump_json()
        if key not in built:
            dataset = open_dataset(data, config.features.formats)
            built[key] = build(config, dataset, tmp_path_factory.mktemp("records"))
        return built[key]

    return get


@pytest.fixture(scope="session")
def trained(records_for, tmp_path_factory):
    """A small causal run that has learned enough to find events."""
    from seld_tf.training.trainer import train

    sizes = ["model.width=0.4", "model.dilations=[1, 2]", "model.locator=null"]
    training = ["stages.joint.steps=400", "train={batch_size: 4, window_seconds: 2}"]
    config = tiny_config("compact_stream", *sizes, *training)
    return train(config, records_for(config), tmp_path_factory.mktemp("run"))


@pytest.fixture(scope="session")
def exported(trained, tmp_path_factory):
    from seld_tf.exporters.export import export
    from seld_tf.training import runs

    out = tmp_path_factory.mktemp("export")
    export(runs.load(trained), out)
    return out


@pytest.fixture
def cli(capfd):
    """Runs a command in this process, and returns its exit status, stdout and stderr."""
    from seld_tf.cli.main import main

    def run(*arguments):
        capfd.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, *capfd.readouterr()

    return run


@pytest.fixture
def refused(cli):
    """Checks that a command fails with one line and no output, and returns the line."""

    def run(*arguments):
        status, out, err = cli(*arguments)
        lines = [line for line in err.replace("\r", "\n").splitlines() if line and "%|" not in line]
        lines = [line for line in lines if not line.startswith("Training on ")]
        assert status and not out and len(lines) == 1, (status, out, err)
        return lines[0]

    return run


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keeps the tests that share the trained run on one worker, so that it is trained once."""
    for item in items:
        if {"trained", "server"} & set(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group("trained"))
