import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import SHALLOW_LOCATOR, tiny_config
from matplotlib.image import imread

from seld_tf import Event
from seld_tf.cli import main
from seld_tf.cli.options import Options
from seld_tf.config import load_config
from seld_tf.parallel import cores
from seld_tf.reports.plot import draw, save_plot

ROOT = Path(__file__).parents[1]


def test_help_and_score_import_no_tensorflow(data, tmp_path):
    (tmp_path / "split1_ov2_1.csv").write_text("10,0,0,0,0\n")
    script = (
        "import sys; from seld_tf.cli.main import main, COMMANDS\n"
        "assert not any(main([name, '--help']) for name in COMMANDS)\n"
        "assert 'numpy' not in sys.modules\n"
        "assert main(['score', '--labels', sys.argv[1], '--outputs', sys.argv[2]]) == 0\n"
        "assert not {'tensorflow', 'keras'} & set(sys.modules)"
    )
    text = subprocess.check_output(
        [sys.executable, "-c", script, data / "metadata_dev", tmp_path], text=True
    )
    assert all(f"seld-tf {name} " in text for name in main.COMMANDS)


def test_a_mistake_after_tensorflow_starts_is_still_one_line(tmp_path):
    command = [sys.executable, "-m", "seld_tf", "train", "--records", "nowhere", "--out", "run"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == "seld-tf: nowhere: expected seld-tf records, found no such folder\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("trian", "did you mean train"),
        ("train --record x", "did you mean --records"),
        ("train", "expected --out"),
        ("train --records a --out b --fold 7", "fold"),
        ("predict --model a", "one or more audio files"),
        ("score --labels a --outputs b extra", "found extra"),
        ("build --data nowhere --out b", "nowhere: expected a dataset folder"),
    ],
)
def test_usage_errors(arguments, message, refused):
    assert message in refused(*arguments.split())


def test_every_command_in_the_docs_parses():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    text = "\n".join(page.read_text() for page in pages).replace("\\\n", " ")
    text += "\n".join(main._module(name).__doc__ for name in main.COMMANDS)
    lines = re.findall(r"(?:^ *|\| )seld-tf ([a-z]+ --.*)$", text, re.MULTILINE)
    assert len(lines) > 25
    for line in lines:
        name, *arguments = shlex.split(line, comments=True)
        options = Options()
        main._module(name).define(options)
        assert options.parse(arguments)


@pytest.mark.slow
def test_the_python_in_the_docs_runs(exported, scene, records_for, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    records = records_for(tiny_config("compact_foa"))
    for name, target in {
        "exported": exported,
        "DIR": exported,
        "RECORDS": records,
        "recording.wav": scene,
        "recordings": scene.parent,
    }.items():
        Path(name).symlink_to(target)
    monkeypatch.setattr(  # the same network, but quicker to trace
        "seld_tf.config.load_config",
        lambda name, own: load_config(name, [*own, SHALLOW_LOCATOR, "train.batch_size=2"]),
    )
    scope = {"blocks": soundfile.blocks(scene, 4800)}
    for page in ("python.md", "live.md"):
        for code in re.findall(
            r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL
        ):
            exec(code, scope)
    assert scope["progress"].step == 10 and "onset" in capsys.readouterr().out


def test_the_picture_puts_events_where_they_are(scene, tmp_path):
    events, reference = [Event("$\\x$", 1, 2, 100, -20)], [Event("dog", 1.5, 3, -180, 10)]
    _, timeline, azimuth, elevation = draw(scene, events, reference).axes
    assert [label.get_text() for label in timeline.get_yticklabels()] == ["$\\x$", "dog"]
    assert [line.get_xydata().tolist() for line in azimuth.lines] == [
        [[1.5, -180], [3, -180]],
        [[1, 100], [2, 100]],
    ]
    assert [line.get_ydata()[0] for line in elevation.lines] == [10, -20]
    save_plot(scene, events, None, tmp_path / "a.png")
    assert np.std(imread(tmp_path / "a.png")) > 0


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_only_the_allowed_cores_count():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert cores() == 1
    finally:
        os.sched_setaffinity(0, allowed)
