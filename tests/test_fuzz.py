"""Whatever a label or config file holds, reading it gives a sound result or a `SeldError`."""

from contextlib import suppress

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from seld_tf import SeldError
from seld_tf.config import load_array, load_config
from seld_tf.datasets import challenge, frame_files
from seld_tf.events import read_events

SPLINTERS = [
    *",;\t|\"'\n\r\0 #-.:[]{}&*!?<%@\\é犬−",
    *["nan", "inf", "1e999", "1e308", "-1", "9" * 30, "null", "!!int", "!!binary", "2001-13-45"],
    *["&a", "*a", "<<: ", "base: ", "\n  ", "0"],
]
LABELS = "class,onset,offset,azimuth,elevation,end_azimuth\ndog,0.5,1.5,-20,10,5\ncat,1,2,170,0,\n"


@st.composite
def spoilt(draw, text):
    for _ in range(draw(st.integers(1, 4))):
        at, cut = draw(st.integers(0, len(text))), draw(st.integers(0, 4))
        text = text[:at] + draw(st.sampled_from(SPLINTERS)) + text[at + cut :]
    return text


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("fuzz") / "file"
    return lambda text: (path.write_text(text), path)[1]


@settings(max_examples=400)
@given(spoilt(LABELS))
def test_event_lists(saved, text):
    with suppress(SeldError):
        for event in read_events(saved(text)):
            assert 0 <= event.onset <= event.offset and abs(event.elevation) <= 90 and event.label
            assert np.isfinite(event.directions(np.array([event.onset, event.offset]))).all()


@settings(max_examples=400)
@given(spoilt("3,1,0,-20,10\n4,1,0,-21,10\n4,0,1,90,0\n"), st.sampled_from([2019, 2022]))
def test_frame_files(saved, text, year):
    with suppress(SeldError):
        rows = frame_files.read_rows(saved(text), 2, year)
        assert np.isfinite(rows[:, :5]).all() and set(rows[:, 1]) <= {0, 1}
        assert len(challenge.to_events(rows, "ab")) <= len(rows)


@settings(max_examples=300)
@given(spoilt("base: compact_mic\nmodel: {width: 0.5}\nstages:\n  joint: {steps: 5}\ndecode: {}\n"))
def test_config_text(saved, text):
    with suppress(SeldError):
        assert load_config(saved(text)).window_frames > 0


@settings(max_examples=200)
@given(spoilt("microphones:\n- [0.04, 0, 0]\n- [-0.04, 0, 0]\nsphere: true\n"))
def test_array_text(saved, text):
    with suppress(SeldError):
        assert np.isfinite(load_array(saved(text)).positions).all()


def keys(tree):
    for key, value in tree.items():
        yield key
        yield from (f"{key}.{rest}" for rest in (keys(value) if isinstance(value, dict) else ()))


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.integers() | st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=4,
)


@settings(max_examples=300)
@given(st.sampled_from(list(keys(load_config().model_dump()))), values)
def test_config_values(key, value):
    with suppress(SeldError):
        text = yaml.safe_dump(value, default_flow_style=True)
        assert load_config("compact_foa", [f"{key}={text}"]).window_frames > 0


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_events, lambda: LABELS + "\n" * 1_000_000, "1,000,000 rows"),
        (read_events, lambda: LABELS + "a,0,600000,0,0\n" * 2, "at most a week"),
        (read_events, lambda: LABELS + "a,5,5,0,0\n" * 65, "64 events at once"),
        (load_config, lambda: "a: " + "[" * 100, "32 levels"),
        (load_config, lambda: "a: &a {b: *a}", "Circular"),
        (load_config, lambda: "a: &a 1\nb: [" + "*a, " * 13 + "]", "12 aliases"),
        (load_config, lambda: "base: compact_foa\nmodel: {units: 99999}", "4096"),
    ],
)
def test_what_is_past_a_limit_is_refused(read, text, cause, saved):
    with pytest.raises(SeldError, match=cause):
        read(saved(text()))
