import numpy as np
import pytest
import soundfile
import soxr

from aedtk.data.audio import BLOCK_SAMPLES, audio_info, find_audio, read_audio, read_blocks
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


@pytest.mark.parametrize("claimed", [16000 * 86400, 2**36 - 1])
def test_a_flac_header_that_claims_days_is_refused(tmp_path, claimed):
    soundfile.write(path := tmp_path / "a.flac", tones(5000, 1), 16000)
    data = bytearray(path.read_bytes())
    data[21:26] = (int.from_bytes(data[21:26]) >> 36 << 36 | claimed).to_bytes(5)
    path.write_bytes(data)
    with pytest.raises(UserError, match=r"a\.flac"):
        read_audio(path, 16000)


def test_finding_audio_skips_hidden_files_and_loops(tmp_path):
    (tmp_path / "inner").mkdir()
    for name in ("b.WAV", "._b.wav", "notes.txt", "inner/a.1.flac"):
        (tmp_path / name).touch()
    (tmp_path / "inner" / "up").symlink_to(tmp_path)
    assert find_audio(tmp_path) == [tmp_path / "b.WAV", tmp_path / "inner" / "a.1.flac"]
