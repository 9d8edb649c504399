import pytest
import yaml

from seld_tf import SeldError
from seld_tf.config import load_config, preset_names
from seld_tf.reports import published


def test_every_row_of_both_papers_is_a_preset_or_an_ensemble_of_them():
    members = {name for names, _ in published.ENSEMBLES.values() for name in names}
    assert members | set(published.DEVELOPMENT) <= {*preset_names(), *published.ENSEMBLES}


def test_presets_differ_from_one_another():
    dumps = {load_config(name).model_dump_json(exclude={"name"}) for name in preset_names()}
    assert len(dumps) == len(preset_names())


@pytest.mark.parametrize(
    ("name", "mixed"),
    [
        ("ts_c2rnn_p", ["sed", "doa"]),
        ("ts_c2rnn_p_doa_mixup", ["doa"]),
        ("ts_c2rnn_p_no_mixup", []),
    ],
)
def test_where_mixup_applies(name, mixed):
    assert [key for key, stage in load_config(name).stages.items() if stage.mixup] == mixed


def test_inheritance_and_overrides(tmp_path):
    (tmp_path / "parent.yaml").write_text("base: reassembly\nstages: {reassembly: null}\n")
    (tmp_path / "mine.yaml").write_text("base: parent.yaml\nmodel: {width: 0.5}\n")
    config = load_config(
        tmp_path / "mine.yaml", ["stages.*.rate=1e-2", "stages.doa.mixup.alpha=0.4"]
    )
    assert (config.name, config.model.width, config.model.block) == ("mine", 0.5, "glu")
    assert {key: stage.rate for key, stage in config.stages.items()} == {"sed": 0.01, "doa": 0.01}
    assert (config.stages["doa"].mixup.alpha, config.stages["doa"].mixup.beta) == (0.4, 0.2)


@pytest.mark.parametrize("name", preset_names())
def test_an_effective_config_loads_as_itself(name, tmp_path):
    config = load_config(name)
    (tmp_path / "config.yaml").write_text(
        yaml.safe_dump(config.model_dump(mode="json"), sort_keys=False)
    )
    assert load_config(tmp_path / "config.yaml") == config


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("train.batchsize=4", "train.batchsize: unknown key; did you mean batch_size"),
        ("model.widht=2", "model.widht: unknown key; did you mean width"),
        ("train.batchsize=null", "train.batchsize: unknown key"),
        ("train.batch_size=many", "train.batch_size: .* integer.*found 'many'"),
        ("stages.jiont.rate=0.1", "stages.jiont: expected a sed_weight or a doa_weight"),
        ("features.mel_max_hz=13000", "sample_rate / 2"),
        ("features.parts.active=mic", "active needs foa"),
        ("stages.jion*.rate=0.1", "matches nothing"),
        ("train.seed", "expected key=value"),
    ],
)
def test_mistakes_are_named(override, message):
    with pytest.raises(SeldError, match=message):
        load_config("compact_foa", [override])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("base: a.yaml", "leads back to itself"),
        ("base: compact_fao", "did you mean compact_foa"),
        ("base: compact_foa\ntrain: {seed: 1}\ntrain: {seed: 2}", "found it twice"),
        ("name: !!python/name:os.getcwd", "expected YAML"),
        ("- 1", "key: value"),
    ],
)
def test_bad_files_are_named(text, message, tmp_path):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(SeldError, match=message):
        load_config(tmp_path / "a.yaml")


def test_epochs_replace_an_inherited_number_of_steps():
    stage = load_config("two_stage", ["stages.*.epochs=3"]).stages["doa"]
    assert (stage.epochs, stage.steps) == (3, None)


def test_a_wildcard_turns_on_no_mixup():
    config = load_config("ts_c2rnn_p_doa_mixup", ["stages.*.mixup.mix=losses"])
    assert config.stages["sed"].mixup is None and config.stages["doa"].mixup.mix == "losses"
    control = "ts_c2rnn_p_no_mixup"
    assert load_config(control, ["stages.*.mixup.mix=losses"], strict=False) == load_config(control)
    with pytest.raises(SeldError, match="matches nothing"):
        load_config(control, ["stages.*.mixup.mix=losses"])
    assert (
        load_config("reassembly", ["stages.*.decay.kind=linear"]).stages["sed"].decay.kind != "none"
    )


@pytest.mark.parametrize(
    ("preset", "key", "value"),
    [
        ("reassembly", "model.doa.layers", 2),
        ("reassembly", "model.sed.dropout", 0.3),
        ("reassembly", "stages.sed.mask", "estimate"),
        ("reassembly", "stages.doa.decay.start", 0.5),
        ("reassembly", "features.gcc_window_seconds", 0.032),
        ("seldnet", "model.doa.units", 64),
        ("compact_foa", "stages.joint.decay.factor", 0.5),
        ("compact_foa", "train.mixed_precision", True),
        ("compact_stream", "inference.margin_after_seconds", 3),
        ("two_stage", "decode.settle_seconds", 2),
    ],
)
def test_a_setting_without_effect_is_refused(preset, key, value, tmp_path):
    with pytest.raises(SeldError, match=f"{key} has no effect"):
        load_config(preset, [f"{key}={value}"])
    for name in reversed(key.split(".")):
        value = {name: value}
    (tmp_path / "a.yaml").write_text(yaml.safe_dump({"base": preset, **value}))
    with pytest.raises(SeldError, match=f"{key} has no effect"):
        load_config(tmp_path / "a.yaml")


def test_an_inherited_or_stored_setting_without_effect_is_dropped(tmp_path):
    assert load_config("reassembly", ["model.sed.kind=trellis"]).model.sed.layers == 1
    tree = load_config("reassembly").model_dump(mode="json")
    tree["model"]["doa"]["layers"] = 2  # as runs of version 2 have it
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(tree, sort_keys=False))
    (tmp_path / "manifest.json").touch()
    assert load_config(tmp_path / "config.yaml") == load_config("reassembly")


@pytest.mark.parametrize("preset", ["compact_foa", "two_stage"])
def test_null_restores_a_default_whether_or_not_the_preset_names_it(preset):
    config = load_config(preset, ["train.seed=null", "model.width=null", "augment=null"])
    assert (config.train.seed, config.model.width, config.augment.splice) == (0, 1, 0)


def test_an_override_may_put_a_files_setting_out_of_use(tmp_path):
    (tmp_path / "mine.yaml").write_text("base: compact_foa\nstages: {joint: {epochs: 5}}")
    assert load_config(tmp_path / "mine.yaml", ["stages.*.steps=10"]).stages["joint"].steps == 10


def test_spectrum_features_take_a_rate_below_the_mel_bands_that_they_do_not_use():
    config = load_config("baseline_foa", ["features={sample_rate: 12000, fft_size: 512}"])
    assert config.features.shapes == {"spectrum": (256, 8)}
