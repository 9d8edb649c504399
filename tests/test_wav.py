"""WAV files as recorders leave them, from the disk and through a pipe."""

import io
import struct

import numpy as np
import pytest
import soundfile
from helpers import plane_wave
from hypothesis import given
from hypothesis import strategies as st

from seld_tf import SeldError, audio
from seld_tf.audio import pipes
from seld_tf.exporters.wav import decode_wav
from seld_tf.geometry import FOA, Array

SAMPLES = (plane_wave(100, 20, 3000) * 32768).astype("<i2")


def chunk(tag, content):
    return tag + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


def wav(data=None, size=None, width=2, bits=16, before=b"", after=b"", signature=b"RIFF"):
    data = SAMPLES.tobytes() if data is None else data
    fmt = chunk(b"fmt ", struct.pack("<HHIIHH", 1, 4, 24000, 96000 * width, 4 * width, bits))
    stated = struct.pack("<I", len(data) if size is None else size)
    body = b"WAVE" + before + fmt + b"data" + stated + data + after
    return signature + struct.pack("<I", len(body)) + body


@pytest.fixture(scope="module")
def both_ways(tmp_path_factory):
    path = tmp_path_factory.mktemp("wav") / "a.wav"

    def read(content):
        path.write_bytes(content)
        piped = pipes.open_pipe(io.BytesIO(content), None, None, "s16")[1]
        return [audio.to_float(np.concatenate(list(b))) for b in (audio.file_blocks(path), piped)]

    return read


@given(st.integers(0, 2960))
def test_a_header_that_counts_too_little_loses_nothing(both_ways, counted):
    for found in both_ways(wav(size=8 * counted)):
        np.testing.assert_array_equal(found, SAMPLES / 32768)


@pytest.mark.parametrize(
    "after", [chunk(b"LIST", bytes(999)), b"ID3\3\0" + bytes(900), b"TAG" * 40]
)
def test_what_follows_the_audio_is_not_audio(both_ways, after):
    for found in both_ways(wav(after=after)):
        assert len(found) == len(SAMPLES)


@pytest.mark.parametrize(
    ("size", "after"),
    [(0, b""), (800, b""), (None, chunk(b"LIST", bytes(999))), (None, b"ID3\3\0" + bytes(900))],
)
def test_the_serving_graph_follows_the_same_rules(size, after):
    found = decode_wav(wav(size=size, after=after), audio.Layout((FOA,), 24000))[0]
    np.testing.assert_array_equal(found, SAMPLES / 32768)


@pytest.mark.parametrize("after", [b"", chunk(b"LIST", bytes(999))])
def test_a_size_that_wrapped_at_4_gib(after, tmp_path):
    with (tmp_path / "a.wav").open("wb") as file:  # sparse, so it takes no room
        file.write(wav(b"", SAMPLES.nbytes))
        file.seek(2**32, 1)
        file.write(SAMPLES.tobytes() + after)
    assert audio.read_header(tmp_path / "a.wav").samples == 2**29 + len(SAMPLES)
    end = audio.read_excerpt(tmp_path / "a.wav", 2**29 / 24000, 1, 24000)
    np.testing.assert_array_equal(end, SAMPLES / 32768)


@pytest.mark.parametrize("signature", [b"RF64", b"BW64"])
def test_64_bit_containers(both_ways, signature):
    sizes = chunk(b"ds64", struct.pack("<QQQI", 0, SAMPLES.nbytes, len(SAMPLES), 0))
    content = wav(
        size=2**32 - 1, before=sizes, after=chunk(b"axml", bytes(800)), signature=signature
    )
    for found in both_ways(content):
        np.testing.assert_array_equal(found, SAMPLES / 32768)


@pytest.mark.parametrize(("shift", "mask"), [(0, -1), (0, 0xFFFFFF), (8, -1)])
def test_24_bits_in_four_bytes(both_ways, shift, mask):
    """At the bottom, with or without the sign in the top byte, or at the top."""
    values = SAMPLES.astype("<i4") * 256 + 77
    for found in both_ways(wav(((values << shift) & mask).tobytes(), width=4, bits=24)):
        np.testing.assert_array_equal(found, np.float32(values / 2**23))


@pytest.mark.parametrize("subtype", ["ULAW", "IMA_ADPCM"])
def test_compressed_samples_are_read_and_their_stale_header_is_refused(subtype, tmp_path):
    soundfile.write(tmp_path / "a.wav", SAMPLES[:, :2], 24000, subtype)
    assert audio.read_header(tmp_path / "a.wav").samples >= len(SAMPLES)
    content = (tmp_path / "a.wav").read_bytes()
    at = content.index(b"data") + 4
    (tmp_path / "a.wav").write_bytes(content[:at] + struct.pack("<I", 512) + content[at + 4 :])
    with pytest.raises(SeldError, match="counts all its samples"):
        audio.read_header(tmp_path / "a.wav")


@pytest.mark.parametrize("suffix", ["aiff", "w64", "caf"])
def test_other_containers_with_a_stale_header_are_whole_or_refused(suffix, tmp_path):
    path = tmp_path / f"a.{suffix}"
    soundfile.write(path, SAMPLES, 24000, "PCM_16")
    path.write_bytes(path.read_bytes() + np.tile(SAMPLES, (9, 1)).tobytes())
    try:
        assert audio.read_header(path).samples == 10 * len(SAMPLES)
    except SeldError as error:
        assert "never finished" in str(error) or "unreadable" in str(error)


def tracks_in_xml(*names):
    rows = [
        f"<TRACK>\n<CHANNEL_INDEX>{n}</CHANNEL_INDEX><NAME>{name}</NAME></TRACK>"
        for n, name in enumerate(names)
    ]
    return chunk(b"iXML", "\n".join(rows).encode())


@pytest.mark.parametrize(
    ("metadata", "stated"),
    [
        (chunk(b"bext", bytes(602) + b"A=PCM,F=48000,W=24,M=4,Rec Mode=FuMa;"), "fuma"),
        (chunk(b"bext", b"zTRK1=W\r\nzTRK2=Y\r\nzTRK3=Z\r\nzTRK4=X\r\n"), "acn"),
        (chunk(b"bext", b"zTRK1=FLU\r\nzTRK2=FRD\r\nzTRK3=BLD\r\nzTRK4=BRU\r\n"), "a_format"),
        (tracks_in_xml("W", "X", "Y", "Z"), "fuma"),
        (tracks_in_xml("Boom", "X", "Y", "Z"), None),
        (chunk(b"bext", b"Notes: FuMa would have been better"), None),
    ],
)
@pytest.mark.parametrize("place", ["before", "after"])
def test_a_recorders_metadata_names_the_format(metadata, stated, place, tmp_path):
    (tmp_path / "a.wav").write_bytes(content := wav(**{place: metadata}))
    assert audio.read_header(tmp_path / "a.wav").ambisonics == stated
    if stated == "fuma":
        with pytest.raises(Exception, match="FuMa"):
            decode_wav(content, audio.Layout((FOA,), 24000))


def test_the_serving_graph_takes_the_devices_own_channels():
    pair = Array(((0, 0.05, 0), (0, -0.05, 0)), channels=(4, 2))
    found = decode_wav(wav(), audio.Layout((pair,), 24000))[0]
    np.testing.assert_array_equal(found, SAMPLES[:, [3, 1]] / 32768)


@pytest.mark.parametrize("name", ["header_too_short.wav", "arecord_s24_le.wav"])
def test_real_awkward_files_equal_the_clean_one(name, reference, both_ways):
    clean = soundfile.read(reference / "awkward/clean.wav")[0]
    for found in both_ways((reference / "awkward" / name).read_bytes()):
        np.testing.assert_allclose(found, clean, atol=2**-15)
