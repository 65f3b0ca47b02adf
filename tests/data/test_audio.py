import io
import re
from contextlib import suppress

import av
import numpy as np
import pytest
import soundfile
import soxr

from aedtk.data.audio import (
    BLOCK_SAMPLES,
    audio_info,
    content_digest,
    find_audio,
    read_audio,
    read_blocks,
)
from aedtk.errors import UserError

LOSSLESS = [("wav", s) for s in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW")]
LOSSLESS += [("flac", "PCM_S8"), ("flac", "PCM_16"), ("flac", "PCM_24"), ("w64", "PCM_16")]
LOSSLESS += [("aiff", "PCM_16"), ("aiff", "PCM_24"), ("aiff", "FLOAT")]


def tones(samples, channels, rate=16000):
    pitches = 300 + 170 * np.arange(channels)
    return 0.5 * np.sin(2 * np.pi * np.arange(samples)[:, None] * pitches / rate)


@pytest.mark.parametrize("channels", [1, 2, 6])
@pytest.mark.parametrize(("suffix", "subtype"), LOSSLESS)
def test_every_depth_reads_as_the_mean_of_its_channels(tmp_path, suffix, subtype, channels):
    path = tmp_path / f"a.{suffix}"
    soundfile.write(path, tones(3000, channels), 16000, subtype)
    samples = read_audio(path, 16000)
    assert samples.dtype == np.float32
    assert np.allclose(samples, soundfile.read(path, always_2d=True)[0].mean(1), atol=1e-6)
    assert audio_info(path) == (3000, 16000)


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("kind", [("ogg", "VORBIS"), ("ogg", "OPUS"), ("mp3", "MPEG_LAYER_III")])
def test_lossy_formats_keep_time_and_level_across_blocks(tmp_path, kind, channels):
    path, original = tmp_path / f"a.{kind[0]}", tones(BLOCK_SAMPLES + 9000, channels)
    soundfile.write(path, original, 16000, kind[1])
    samples = read_audio(path, 16000)
    assert len(samples) == len(original)
    assert np.abs(samples - original.mean(1))[2000:-2000].max() < 0.1


@pytest.mark.parametrize(("source", "target"), [(44100, 16000), (8000, 44100), (48000, 44100)])
def test_resampling_in_blocks_equals_resampling_at_once(tmp_path, source, target):
    original = tones(2 * BLOCK_SAMPLES + 17, 1)[:, 0].astype(np.float32)
    soundfile.write(tmp_path / "a.wav", original, source, "FLOAT")
    expected = soxr.resample(original, source, target)
    np.testing.assert_allclose(read_audio(tmp_path / "a.wav", target), expected, atol=1e-5)
    assert max(map(len, read_blocks(tmp_path / "a.wav", source))) == BLOCK_SAMPLES


def test_a_part_is_cut_by_time(tmp_path):
    soundfile.write(path := tmp_path / "a.flac", tones(32000, 2), 16000)
    whole = read_audio(path, 16000)
    assert np.array_equal(read_audio(path, 16000, 0.5, 1.25), whole[8000:20000])
    assert np.array_equal(read_audio(path, 16000, 1.5, 99), whole[24000:])
    assert not len(read_audio(path, 16000, 5, 6))


@pytest.mark.parametrize("data", [b"", b"not audio at all\n" * 99, b"RIFF\x10\0\0\0WAVEfmt "])
@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3"])
def test_what_is_not_audio_is_named(tmp_path, data, suffix):
    (path := tmp_path / f"bad.{suffix}").write_bytes(data)
    with pytest.raises(UserError, match=rf"bad\.{suffix} can't be read as audio"):
        read_audio(path, 16000)


def test_missing_and_sampleless_files_are_named(tmp_path):
    with pytest.raises(UserError, match="no such audio file"):
        audio_info(tmp_path / "a.wav")
    soundfile.write(tmp_path / "a.wav", np.zeros(0), 16000)
    with pytest.raises(UserError, match="holds no samples"):
        audio_info(tmp_path / "a.wav")


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e30])
def test_samples_that_are_not_numbers_are_refused(tmp_path, value):
    soundfile.write(tmp_path / "a.wav", [0, value, 0.5], 16000, "FLOAT")
    with pytest.raises(UserError, match="NaN or infinite"):
        read_audio(tmp_path / "a.wav", 16000)


@pytest.mark.parametrize("suffix", ["wav", "aiff", "flac", "ogg", "mp3"])
def test_a_truncated_file_is_refused_or_is_as_long_as_it_is_said_to_be(tmp_path, suffix):
    path = tmp_path / f"cut.{suffix}"
    soundfile.write(path, np.random.default_rng(0).uniform(-0.5, 0.5, 160000), 16000)
    whole = read_audio(path, 16000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    try:
        samples = read_audio(path, 16000)
    except UserError as error:
        assert str(path) in str(error)
    else:
        assert len(samples) == audio_info(path).samples
        assert np.allclose(samples, whole[: len(samples)], atol=1e-4)


def test_a_wav_header_that_claims_four_gigabytes_gives_the_samples_that_exist(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", tones(5000, 1), 16000, "PCM_16")
    data = bytearray(path.read_bytes())
    data[4:8] = data[40:44] = b"\xff" * 4
    path.write_bytes(data)
    assert len(read_audio(path, 16000)) == audio_info(path).samples == 5000


def encoded(samples, format, subtype=None, rate=16000, **options):
    soundfile.write(buffer := io.BytesIO(), samples, rate, subtype, format=format, **options)
    return buffer.getvalue()


def encode_with_ffmpeg(path, samples, codec, format=None, **options):
    with av.open(str(path), "w", format, options=options) as container:
        stream = container.add_stream(codec, rate=16000, layout="stereo")
        frame = av.AudioFrame.from_ndarray(samples.T.astype("f4", order="C"), "fltp", "stereo")
        frame.rate, frame.pts = 16000, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])


def assert_holds(path, expected, tolerance=1e-4):
    """In length, in its samples, and in a late part that is read alone."""
    assert audio_info(path).samples == len(expected)
    whole = read_audio(path, 16000)
    assert np.abs(whole - expected.mean(1))[1500:-1500].max() < tolerance
    np.testing.assert_allclose(read_audio(path, 16000, 2.5, 2.75), whole[40000:44000], atol=2e-3)


def sweep(seconds=3, channels=2):
    times = np.arange(round(seconds * 16000))[:, None] / 16000
    return np.sin(2 * np.pi * (200 + 60 * times) * times) * np.linspace(0.4, 0.3, channels)


@pytest.mark.parametrize("claimed", [0, 5000, 96000, 16000 * 86400, 2**36 - 1])
def test_a_flac_file_is_read_to_its_end_whatever_length_it_claims(tmp_path, capsys, claimed):
    data = bytearray(encoded(sweep(), "FLAC"))
    data[21:26] = (int.from_bytes(data[21:26]) >> 36 << 36 | claimed).to_bytes(5)
    (path := tmp_path / "a.flac").write_bytes(data)
    assert_holds(path, sweep())
    assert ("holds 3.0 s of the" in capsys.readouterr().err) == (claimed > 48000)


@pytest.mark.parametrize("stated", [0, 0.5])
@pytest.mark.parametrize(
    "kind",
    [("WAV", s) for s in ("PCM_U8", "PCM_16", "PCM_24", "FLOAT", "ULAW")]
    + [("WAVEX", "PCM_24"), ("RF64", "PCM_16"), ("AIFF", "PCM_16")],
)
def test_a_header_that_was_never_updated_loses_no_audio(tmp_path, kind, stated):
    whole, early = encoded(sweep(), *kind), encoded(sweep(stated), *kind)
    (path := tmp_path / "a.wav").write_bytes(early + whole[len(early) :])
    assert_holds(path, sweep(), 0.02)


def test_a_stale_header_loses_no_compressed_audio(tmp_path):
    whole, early = (encoded(sweep(seconds), "WAV", "IMA_ADPCM") for seconds in (3, 1))
    (path := tmp_path / "a.wav").write_bytes(early[:60] + whole[60:])
    assert np.abs(read_audio(path, 16000)[:48000] - sweep().mean(1))[500:].max() < 0.05


@pytest.mark.parametrize("trailer", [b"guan\x00\x10\0\0", b"LIST\x00\x10\0\0", b"ID3\x04\0\0\0\0"])
def test_metadata_after_the_samples_is_not_audio(tmp_path, trailer):
    (path := tmp_path / "a.wav").write_bytes(encoded(sweep(), "WAV") + trailer + b"x" * 4096)
    assert_holds(path, sweep())


def test_a_wav_size_that_wrapped_around_at_four_gigabytes(tmp_path):
    frames, tail = (1 << 32) // 6 + 16000, encoded(sweep(1), "RAW", "PCM_24")
    header = encoded(sweep(0), "WAV", "PCM_24")[:40] + (frames * 6 % 2**32).to_bytes(4, "little")
    with (path := tmp_path / "a.wav").open("wb") as file:
        file.write(header)
        file.seek(44 + frames * 6 - len(tail))  # the gap takes no space
        file.write(tail + b"LIST\x00\x10\0\0" + b"x" * 4096)
    assert audio_info(path).samples == frames
    end = read_audio(path, 16000, frames / 16000 - 1, channel="mix")
    np.testing.assert_allclose(end, sweep(1).mean(1), atol=1e-4)


@pytest.mark.parametrize("kind", [("OGG", "VORBIS"), ("OGG", "OPUS"), ("WAV", "PCM_24"), ("FLAC",)])
def test_files_joined_end_to_end_are_one_recording(tmp_path, kind):
    first, second = np.split(sweep() * np.abs(np.linspace(-1, 2, 48000))[:, None], [16000])
    (path := tmp_path / "a.ogg").write_bytes(encoded(first, *kind) + encoded(second, *kind))
    assert_holds(path, np.concatenate([first, second]), 0.06)


@pytest.mark.parametrize("format", ["OGG", "MP3"])
@pytest.mark.parametrize(("rate", "channels"), [(16000, 2), (32000, 1), (8000, 2)])
def test_joined_streams_may_differ_in_rate_and_channels(tmp_path, format, rate, channels):
    second = encoded(tones(2 * rate, 1, rate).repeat(channels, 1), format, rate=rate)
    (path := tmp_path / "a.mp3").write_bytes(encoded(sweep(1), format) + second)
    samples = read_audio(path, 16000)
    assert len(samples) / 16000 == pytest.approx(audio_info(path).seconds, abs=1e-3)
    assert 3 <= audio_info(path).seconds < 3.35  # an MP3's padding stays in the join
    spectrum = np.abs(np.fft.rfft(samples[-20000:-4000])) ** 2
    assert spectrum[300] > 0.99 * spectrum.sum()


def test_an_mp3_with_no_length_header(tmp_path):
    original = sweep() * (np.arange(48000) > 8000)[:, None]
    encode_with_ffmpeg(path := tmp_path / "a.mp3", original, "libmp3lame", write_xing="0")
    samples = read_audio(path, 16000)
    assert len(samples) == audio_info(path).samples
    assert np.abs(samples[1105:49105] - original.mean(1))[9000:-1500].max() < 0.05


@pytest.mark.parametrize(
    ("name", "codec", "format"),
    [
        ("a.m4a", "aac", "ipod"),
        ("misnamed.mp3", "aac", "ipod"),
        ("a.m4a", "alac", "ipod"),
        ("a.mkv", "flac", "matroska"),
        ("http:a.caf", "pcm_s16le", "caf"),
    ],
)
def test_other_containers_are_read_by_content(tmp_path, name, codec, format):
    original = sweep(3.072)  # whole AAC frames
    encode_with_ffmpeg(path := tmp_path / name, original, codec, format)
    assert find_audio(tmp_path) == [path]
    assert_holds(path, original, 0.06)


def test_equally_long_flac_files_that_were_joined_are_not_cut_short(tmp_path):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 80000)
    (path := tmp_path / "a.flac").write_bytes(encoded(noise, "FLAC") * 2)
    with pytest.raises(UserError, match="joined end to end"):
        read_audio(path, 16000)


def test_a_playlist_is_not_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("other.wav", sweep(), 16000)
    (tmp_path / "a.mp3").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(UserError, match="can't be read as audio"):
        audio_info(tmp_path / "a.mp3")


@pytest.mark.parametrize("format", ["WAV", "FLAC", "OGG", "MP3", "AIFF"])
def test_random_damage_gives_a_message_or_the_listed_length(tmp_path, format):
    rng, whole = np.random.default_rng(0), np.frombuffer(encoded(sweep(1), format), np.uint8)
    for trial in range(20):
        data = whole[: rng.integers(len(whole) // 2, len(whole) * 3 // 2)].copy()
        data[rng.integers(0, len(data) if trial % 2 else 80, 3)] = rng.integers(0, 256, 3)
        (path := tmp_path / f"{trial}.wav").write_bytes(data.tobytes())
        with suppress(UserError):
            info = audio_info(path)
            assert len(read_audio(path, info.rate)) == info.samples


def test_finding_audio_counts_what_it_passes_over(tmp_path, capsys):
    (tmp_path / "inner").mkdir()
    for name in ("b.WAV", "._b.wav", "notes.txt", "inner/a.1.flac", "b.m4a", "c.w4v", ".d.wav"):
        (tmp_path / name).touch()
    for name in ("no_suffix", "b.WAV.bak"):
        (tmp_path / name).write_bytes(encoded(sweep(0.1), "WAV"))
    (tmp_path / "inner" / "up").symlink_to(tmp_path)
    assert find_audio(tmp_path) == [tmp_path / n for n in ("b.WAV", "inner/a.1.flac", "no_suffix")]
    skipped = re.findall(r"1 of 7 files \((.*?)\)", capsys.readouterr().err)
    assert sorted(skipped) == [".d.wav", "b.WAV.bak", "b.m4a", "c.w4v"]


def test_the_digest_goes_by_content_alone(tmp_path):
    for name, content in ("a", b"12" * 9999), ("copy", b"12" * 9999), ("b", b"12" * 9998 + b"13"):
        (tmp_path / name).write_bytes(content)
    a, copy, b = (content_digest(tmp_path / name) for name in ("a", "copy", "b"))
    assert a == copy != b
