import io

import numpy as np
import pytest
import soundfile
import soxr
from helpers import amb_bytes, plane_wave

from seld_tf import SeldError, audio
from seld_tf.audio import pipes
from seld_tf.audio.formats import detect_format
from seld_tf.geometry import arrays_of

WAVE = plane_wave(100, 20, 150_000)


def read(source, rate=24000, formats=("foa",), **options):
    return np.concatenate(
        list(
            audio.Blocks(
                source, audio.Layout(tuple(arrays_of(formats, None).values()), rate), **options
            )
        )
    )


@pytest.mark.parametrize(
    ("name", "subtype", "step"),
    [
        ("a.wav", "PCM_U8", 2**-7),
        ("a.wav", "PCM_16", 2**-15),
        ("a.wav", "PCM_24", 2**-23),
        ("a.wav", "PCM_32", 1e-7),
        ("a.WAV", "FLOAT", 0),
        ("a.wav", "DOUBLE", 0),
        ("é 犬.flac", "PCM_24", 2**-23),
        ("a.aiff", "PCM_16", 2**-15),
    ],
)
def test_every_sample_type_has_the_same_scale(name, subtype, step, tmp_path):
    soundfile.write(tmp_path / name, WAVE, 24000, subtype)
    np.testing.assert_allclose(read(tmp_path / name), WAVE, atol=step, rtol=0)


@pytest.mark.parametrize("rate", [8000, 44100, 96000])
def test_resampling_in_blocks_equals_resampling_whole(rate):
    np.testing.assert_allclose(
        read(WAVE, sample_rate=rate), soxr.resample(WAVE, rate, 24000), atol=1e-6
    )


@pytest.mark.parametrize("suffix", ["wav", "flac", "aiff", "w64", "rf64", "caf"])
def test_a_truncated_file_is_refused(suffix, tmp_path):
    path = tmp_path / f"a.{suffix}"
    soundfile.write(path, WAVE, 24000, "PCM_16")
    path.write_bytes(path.read_bytes()[:300_001])
    with pytest.raises(SeldError, match=r"truncated|unreadable"):
        read(path)


@pytest.mark.parametrize("size", [b"\xff\xff\xff\xff", b"\0\0\0\x80"])
def test_a_wav_written_to_a_pipe_is_whole(size, tmp_path):
    soundfile.write(tmp_path / "a.wav", WAVE, 24000)
    content = bytearray((tmp_path / "a.wav").read_bytes())
    content[4:8] = content[40:44] = size
    (tmp_path / "a.wav").write_bytes(content)
    assert read(tmp_path / "a.wav").shape == WAVE.shape


@pytest.mark.parametrize(
    ("array", "rate", "message"),
    [
        (WAVE.T, 24000, r"expected \(samples, 4\), found \(4, 150000\)"),
        (WAVE, None, "sample_rate"),
        (WAVE, 48, "4000 to 768000 Hz"),
        (np.zeros((9, 4), np.int64), 24000, "int64"),
        (np.where(np.arange(150_000)[:, None] == 120_000, np.inf, WAVE), 24000, "inf at 5.000 s"),
    ],
)
def test_bad_arrays_are_named(array, rate, message):
    with pytest.raises(SeldError, match=message):
        read(array, sample_rate=rate)


def test_two_formats_are_joined_if_their_lengths_agree():
    options = {"formats": ("foa", "mic"), "sample_rate": 24000, "check_format": False}
    joined = read({"mic": -WAVE[:-233], "foa": WAVE}, **options)
    np.testing.assert_array_equal(joined, np.hstack([WAVE, -WAVE])[:-233])
    with pytest.raises(SeldError, match="one length"):
        read({"foa": WAVE, "mic": WAVE[:24000]}, **options)


def test_each_format_is_refused_as_the_other(data):
    for found, expected in (("foa", "mic"), ("mic", "foa")):
        for path in sorted((data / f"{found}_dev").iterdir()):
            read(path, formats=(found,))
            with pytest.raises(SeldError, match=f"plainly {found.upper()}"):
                read(path, formats=(expected,))


def test_the_real_excerpt_shows_its_format(reference):
    for name in ("foa", "mic"):
        assert detect_format(*soundfile.read(reference / f"tau2019/excerpt/{name}.wav")) == name


def test_audio_that_shows_no_format_is_let_through():
    noise = np.random.default_rng(0).normal(size=(72000, 4))
    four_equal_channels = plane_wave(45, 35.26, 72000) * [1, *[np.sqrt(3)] * 3]
    for samples in (noise, 0 * noise, noise[:10], four_equal_channels):
        assert detect_format(samples, 24000) is None


class Trickle(io.BytesIO):
    def read1(self, size):
        return super().read1(min(size, 7))


@pytest.mark.parametrize(
    ("subtype", "encoding"),
    [("PCM_16", "s16"), ("PCM_24", "s24"), ("PCM_32", "s32"), ("FLOAT", "f32")],
)
@pytest.mark.parametrize("container", ["RAW", "WAV", "WAVEX"])
def test_a_pipe_that_trickles_and_closes_mid_sample(container, subtype, encoding):
    file = io.BytesIO()
    soundfile.write(file, WAVE[:50], 44100, subtype, format=container)
    stated = (44100, encoding) if container == "RAW" else (None, "s16")
    header, blocks = pipes.open_pipe(Trickle(file.getvalue()[:-1]), 4, *stated)
    assert header.rate == 44100 and not header.ambisonics
    np.testing.assert_allclose(audio.to_float(np.concatenate(list(blocks))), WAVE[:49], atol=4e-5)


@pytest.mark.parametrize(
    ("content", "rate", "message"),
    [
        (b"\0" * 9, None, "--rate"),
        (b"", None, "before its first byte"),
        (b"fLaC", 48000, "raw PCM or WAV"),
        (b"RIFF1234WAVE", 48000, "header"),
    ],
)
def test_a_pipe_that_cannot_be_read(content, rate, message):
    with pytest.raises(SeldError, match=message):
        pipes.open_pipe(io.BytesIO(content), 4, rate, "s16")


def test_a_header_that_says_fuma_counts_in_a_file_and_in_a_pipe(tmp_path):
    content = amb_bytes(np.tile([0.1, 0.2, 0.3, 0.4], (50, 1)), 24000)
    (tmp_path / "a.wav").write_bytes(content)
    samples = read(tmp_path / "a.wav")
    np.testing.assert_allclose(samples[0], [0.1414, 0.3, 0.4, 0.2], atol=1e-4)
    assert pipes.open_pipe(io.BytesIO(content), 4, None, "s16")[0].ambisonics == "fuma"
