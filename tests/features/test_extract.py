import os
import shutil
from itertools import count

import h5py
import numpy as np
import pytest
import soundfile

from aedtk.data.datadir import DataDir
from aedtk.errors import UserError
from aedtk.features.extract import extract_features, load_features
from aedtk.features.logmel import LogMel
from aedtk.features.part import Part
from aedtk.features.store import FeatureStore


@pytest.fixture
def front_end(toy):
    return LogMel(Part(toy.feats).settings)


def stored(path, data, front_end):
    """Each recording's frames, with nothing extracted."""
    return {id_: each.frames for id_, each in FeatureStore([path]).find(data, front_end).items()}


def noise_set(folder, lengths, rate=8000):
    folder.mkdir()
    audio = {f"r{n}": folder / f"r{n}.wav" for n in range(len(lengths))}
    for path, length in zip(audio.values(), lengths, strict=True):
        soundfile.write(path, np.random.default_rng(length).normal(0, 0.1, length), rate)
    return DataDir(folder, audio, {}, [])


@pytest.mark.parametrize("rate", [8000, 11025, 44100])
def test_the_file_holds_each_recordings_frames_with_any_number_of_jobs(tmp_path, front_end, rate):
    data = noise_set(tmp_path / "audio", [1, 881, 882, 140000, 4410], rate)
    for jobs in (1, 3):
        extract_features(FeatureStore([tmp_path / f"{jobs}.h5"]), data, front_end, jobs)
    assert (tmp_path / "1.h5").read_bytes() == (tmp_path / "3.h5").read_bytes()
    recordings = FeatureStore([tmp_path / "3.h5"]).find(data, front_end)
    for id_, path in data.audio.items():
        recording = recordings[id_]
        expected = np.concatenate(list(front_end.read(path)))
        np.testing.assert_allclose(recording.frames, expected, atol=1e-5)
        assert recording.seconds == soundfile.info(path).duration


def test_exactly_what_changed_is_extracted_again(own_toy, front_end):
    original = own_toy.feats.read_bytes()
    (own_toy.data("all") / "events.tsv").unlink()
    assert "up to date" in own_toy.extract("train.epochs=9", "model.head=gru")
    assert own_toy.feats.read_bytes() == original

    audio = own_toy.root / "audio"
    soundfile.write(audio / "clip00.wav", np.ones(1600) / 2, 8000)
    assert "1 extracted, 55 reused" in own_toy.extract()
    assert len(stored(own_toy.feats, own_toy.read("all"), front_end)["clip00"]) == 11

    soundfile.write(audio / "new.wav", np.ones(800) / 2, 8000)
    with (own_toy.data("all") / "wav.scp").open("ab") as scp:
        scp.write(f"новый/鳥 {audio / 'new.wav'}\n".encode())
    assert "1 extracted, 56 reused" in own_toy.extract()
    assert "up to date" in own_toy.extract()
    assert "57 extracted, 0 reused" in own_toy.extract("features.bands=32")
    assert "up to date" in own_toy.extract()


def test_all_broken_recordings_are_named_and_the_earlier_file_is_kept(own_toy):
    original, audio = own_toy.feats.read_bytes(), own_toy.root / "audio"
    (audio / "clip03.wav").write_text("not audio")
    (audio / "clip04.wav").unlink()
    with pytest.raises(UserError, match=r"(?s)clip03\.wav can't be read.*clip04\.wav: no such"):
        own_toy.extract("features.bands=32")
    for name in ("clip03.wav", "clip04.wav"):
        soundfile.write(audio / name, [0, np.nan], 8000, "FLOAT")
    with pytest.raises(UserError, match=r"(?s)clip03\.wav has samples.*clip04\.wav has samples"):
        own_toy.extract()
    assert own_toy.feats.read_bytes() == original
    assert not list(own_toy.root.glob(".*partial*"))


def test_a_file_that_is_not_features_is_not_overwritten(tmp_path, front_end):
    data = noise_set(tmp_path / "audio", [800])
    with h5py.File(tmp_path / "weights.h5", "w") as file:
        file["weights"] = [1, 2, 3]
    for path in (data.audio["r0"], tmp_path / "weights.h5"):
        original = path.read_bytes()
        with pytest.raises(UserError, match="is not a feature file"):
            extract_features(FeatureStore([path]), data, front_end)
        assert path.read_bytes() == original


@pytest.mark.parametrize("damage", ["empty", "cut", "header", "hop", "frames", "rate", "samples"])
def test_a_damaged_file_is_not_used_and_is_made_again(own_toy, front_end, damage):
    original, whole = own_toy.feats.read_bytes(), own_toy.read("all")
    expected = {id_: x.copy() for id_, x in stored(own_toy.feats, whole, front_end).items()}
    with h5py.File(own_toy.feats) as file:
        entries, frames = (file[name].id.get_offset() for name in ("entries", "frames"))
    places = {"header": 0, "frames": frames + 99, "rate": entries + 26, "samples": entries + 34}
    places["hop"] = original.index(np.float64(0.02).tobytes())
    data = bytearray(original[: {"empty": 0, "cut": len(original) // 2}.get(damage)])
    if damage in places:
        data[places[damage]] ^= 1
    own_toy.feats.write_bytes(data)
    assert len(stored(own_toy.feats, whole, front_end)) < len(expected)
    found = load_features(FeatureStore([own_toy.feats]), whole, front_end)
    assert all(np.array_equal(found[id_].frames, frames) for id_, frames in expected.items())


def test_a_newer_format_asks_for_an_upgrade(own_toy):
    with h5py.File(own_toy.feats, "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(UserError, match=r"format version 99.*Upgrade"):
        Part(own_toy.feats)
    with pytest.raises(UserError, match="Upgrade"):  # and it isn't replaced by an older format
        own_toy.extract()


def test_features_of_other_settings_are_not_used(toy, front_end):
    other = LogMel(front_end.settings.model_copy(update={"window": 0.03}))
    assert not stored(toy.feats, toy.read("test"), other)


def test_features_serve_after_the_audio_has_gone(own_toy, front_end):
    shutil.rmtree(own_toy.root / "audio")
    assert len(stored(own_toy.feats, own_toy.read("test"), front_end)) == 12


def test_sets_that_use_the_same_ids_get_their_own_frames(tmp_path, front_end):
    sets = [noise_set(tmp_path / "a", [800]), noise_set(tmp_path / "b", [1600])]
    for data in sets:
        extract_features(FeatureStore([data.path / "feats.h5"]), data, front_end)
    store = FeatureStore([data.path / "feats.h5" for data in sets])
    assert [len(store.find(data, front_end)["r0"].frames) for data in sets] == [6, 11]


def test_features_go_by_content_and_not_by_size_or_time(own_toy, front_end):
    first, second = (own_toy.root / "audio" / f"clip0{number}.wav" for number in (0, 1))
    own_toy.extract()
    before, stat = stored(own_toy.feats, own_toy.read("all"), front_end), first.stat()
    os.utime(second, (0, 0))
    assert "up to date" in own_toy.extract()
    soundfile.write(first, soundfile.read(first)[0] / 2, 8000)
    os.utime(first, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert first.stat().st_size == stat.st_size
    assert "1 extracted, 55 reused" in own_toy.extract()
    after = stored(own_toy.feats, own_toy.read("all"), front_end)
    assert np.median(before["clip00"] - after["clip00"]) == pytest.approx(np.log(4), abs=0.01)


def test_each_channel_has_its_own_features(tmp_path, front_end):
    data, store = noise_set(tmp_path / "audio", [8000]), FeatureStore([tmp_path / "feats.h5"])
    samples = soundfile.read(data.audio["r0"])[0]
    soundfile.write(data.audio["r0"], np.c_[samples, samples / 2], 8000)
    data.audio["r1"], data.channels = data.audio["r0"], {"r0": "1", "r1": "2"}
    left, right = (each.frames for each in load_features(store, data, front_end).values())
    assert np.median(left - right) == pytest.approx(np.log(4), abs=0.01)


def test_a_second_data_directory_keeps_the_first_ones_features(tmp_path, front_end):
    sets = [noise_set(tmp_path / "a", [800, 2400]), noise_set(tmp_path / "b", [1600])]
    for data in sets:
        extract_features(FeatureStore([tmp_path / "feats.h5"]), data, front_end)
    found = [stored(tmp_path / "feats.h5", data, front_end) for data in sets]
    assert [list(map(len, frames.values())) for frames in found] == [[6, 16], [11]]


def test_an_extraction_that_was_cut_off_goes_on_from_there(own_toy, front_end, monkeypatch):
    whole, stream, calls = own_toy.read("all"), LogMel.stream, count()
    expected = {id_: x.copy() for id_, x in stored(own_toy.feats, whole, front_end).items()}

    def failing_stream(self, blocks):
        number = next(calls)
        for frames in stream(self, blocks):
            yield frames
            if number >= 20:
                raise InterruptedError

    own_toy.feats.unlink()
    with monkeypatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr(LogMel, "stream", failing_stream)
        extract_features(FeatureStore([own_toy.feats]), whole, front_end, jobs=1)
    assert "36 extracted, 20 reused" in own_toy.extract()
    found = stored(own_toy.feats, whole, front_end)
    assert all(np.array_equal(found[id_], frames) for id_, frames in expected.items())


def test_features_in_a_read_only_folder_serve_for_training(own_toy, tmp_path, monkeypatch):
    for lock in own_toy.root.glob(".*.lock"):
        lock.unlink()
    before, access = sorted(own_toy.root.rglob("*")), os.access
    monkeypatch.setattr(os, "access", lambda p, *a, **k: p != own_toy.root and access(p, *a, **k))
    assert "Training" in own_toy.train(tmp_path / "exp", "augment.band_shift=auto")
    assert sorted(own_toy.root.rglob("*")) == before
