import json
import os
import tracemalloc

import numpy as np
import pytest
import soundfile
import torch
from typer.testing import CliRunner

from aedtk import UserError, load_model
from aedtk.cli.main import app
from aedtk.data.datadir import read_datadir
from aedtk.detection import groups
from aedtk.detection.detector import Detector
from aedtk.inference import scores as inference

RATE = 8000


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def detect(toy_detector):
    return lambda *arguments: run("detect", toy_detector, *arguments, "--ngpu=0")


def save(path, seconds, tones=((1, 2),)):
    """Faint noise, with the toy corpus's `middle` tone between these times."""
    times = np.arange(round(seconds * RATE)) / RATE
    samples = np.random.default_rng(0).normal(0, 0.01, len(times))
    for onset, offset in tones:
        samples += 0.2 * np.sin(2 * np.pi * 1200 * times) * (times >= onset) * (times < offset)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, RATE)
    return path


@pytest.fixture
def folder(tmp_path):
    names = ["a.wav", "a.flac", "north/a.wav", "søndag 1.2.wav", "=b.wav"]
    for number, name in enumerate(names):
        save(tmp_path / "audio" / name, 4 + number, [(number + 1, number + 2)])
    save(tmp_path / "audio" / "quiet.wav", 3, [])
    save(tmp_path / "audio" / "long.wav", 200, [(190, 191)])
    return tmp_path / "audio"


def test_a_batch_equals_the_api_file_by_file(detect, toy_detector, folder):
    save(folder / "tiny.wav", 3 / RATE)
    found = json.loads(detect(folder, folder / "a.wav", "--format=json").stdout)
    detector = load_model(toy_detector)
    assert len(found) == 8
    for name, events in found.items():
        expected = [pytest.approx(e._asdict(), abs=1e-4) for e in detector.detect(folder / name)]
        assert events == expected
    (event,) = found["long.wav"]
    assert (event["onset"], event["offset"]) == pytest.approx((190, 191), abs=0.15)
    assert "quiet.wav" in detect(folder).stdout.splitlines()


def test_many_at_once_equal_one_after_another(toy_detector, folder):
    detector, paths = load_model(toy_detector), sorted(folder.rglob("*.wav"))
    recordings = [*paths, paths[0], *(soundfile.read(path)[0] for path in paths[:2])]
    found = detector.detect_many(iter(recordings), RATE)
    assert sum(map(bool, found)) == len(recordings) - 1  # all but quiet.wav
    for recording, events in zip(recordings, found, strict=True):
        assert events == [pytest.approx(e, abs=1e-4) for e in detector.detect(recording, RATE)]
    assert detector.detect_many([]) == []


def test_many_at_once_name_what_is_wrong(toy_detector, folder):
    detector, good = load_model(toy_detector), folder / "a.wav"
    with pytest.raises(UserError, match=r"gone\.wav: no such audio file"):
        detector.detect_many([good, folder / "gone.wav", good])
    with pytest.raises(UserError, match="NaN"):
        detector.detect_many([good, np.append(np.zeros(200 * RATE), np.nan)], RATE)
    for single in (good, str(good), np.zeros((RATE, 2))):
        with pytest.raises(UserError, match="takes a list"):
            detector.detect_many(single, RATE)


@pytest.mark.parametrize("format", ["tsv", "json", "audacity", "raven"])
def test_detections_import_unchanged(detect, toy_detector, folder, tmp_path, format):
    out = tmp_path / (f"found.{format}" if format in ("tsv", "json") else "found")
    detect(folder, "--format", format, "--output", out)
    run("prep-data", folder, tmp_path / "data", "--labels", out)
    data, detector = read_datadir(tmp_path / "data"), load_model(toy_detector)
    assert len(data.audio) == 7
    for name, path in data.audio.items():
        assert [e[:3] for e in data.events[name]] == [e[:3] for e in detector.detect(path)]


def test_files_of_one_name_stay_apart(detect, tmp_path):
    paths = [save(tmp_path / name, 3) for name in ("x/a.wav", "y/a.wav", "y/A.flac")]
    detect(*paths, "--format=audacity", "--output", tmp_path / "out")
    written = {p.relative_to(tmp_path / "out").as_posix() for p in tmp_path.rglob("*.txt")}
    assert written == {"x/a.txt", "y/a.wav.txt", "y/A.flac.txt"}


def test_options(detect, toy_detector, tmp_path):
    path = save(tmp_path / "a.wav", 8, [(1, 2), (3, 5)])

    def labels(*options):
        events = json.loads(detect(path, "--format=JSON", *options).stdout)["a.wav"]
        return [(e["label"], round(e["onset"]), round(e["offset"])) for e in events]

    assert labels() == labels("--ensemble", toy_detector) == [("middle", 1, 2), ("middle", 3, 5)]
    assert labels("--min-duration=1.5") == [("middle", 3, 5)]
    assert labels("--merge-gap=1.5", "--min-duration=3") == [("middle", 1, 5)]
    assert labels("--threshold=1") == labels("--threshold=middle=1") == []
    assert labels("--threshold=middle=0.5", "--threshold=1") == labels()
    for value, message in (("cat=0.5", "no class 'cat'"), ("50", "between"), ("low", "CLASS=")):
        with pytest.raises(UserError, match=message):
            labels("--threshold", value)


def test_a_tag_spans_its_recording(toy_tagger, tmp_path):
    rows = run("detect", toy_tagger, save(tmp_path / "a.wav", 4)).stdout.splitlines()
    assert ["a.wav", "0.000", "4.000", "middle"] in [row.split("\t")[:4] for row in rows]


def test_broken_files_are_named_and_leave_no_events(detect, toy_detector, folder, tmp_path, start):
    clean = detect(folder).stdout
    (folder / "empty.wav").touch()
    (folder / "text.mp3").write_text("not audio")
    cut = save(folder / "cut.flac", 300)
    cut.write_bytes(cut.read_bytes()[:-400_000] + bytes(100_000) + cut.read_bytes()[-300_000:])
    samples, _ = soundfile.read(folder / "long.wav")
    soundfile.write(folder / "nan.wav", np.append(samples, np.nan), RATE, "FLOAT")

    out = tmp_path / "out.tsv"
    process = start(["detect", toy_detector, folder, folder / "gone.wav", "--output", out])
    process.join()
    assert process.exitcode == 1 and "Traceback" not in process.messages()
    for name in ("empty.wav", "text.mp3", "cut.flac", "nan.wav", "gone.wav"):
        assert process.messages().count(name) == 2
    assert out.read_text() == clean


def test_labels_made_by_a_person_are_never_overwritten(detect, folder):
    command = [folder, "--format=audacity", "--output", folder]
    (folder / "quiet.txt").touch()
    with pytest.raises(UserError, match=r"quiet\.txt would be overwritten"):
        detect(*command)
    assert list(folder.rglob("*.txt")) == [folder / "quiet.txt"]

    (folder / "quiet.txt").unlink()
    detect(*command)
    assert "middle" in (folder / "long.txt").read_text()
    detect(*command, "--threshold=1")
    assert "middle" not in (folder / "long.txt").read_text()
    (folder / "long.txt").write_text("1\t2\tcorrected\n")
    with pytest.raises(UserError, match=r"long\.txt would be overwritten"):
        detect(*command)
    with pytest.raises(UserError, match="would be overwritten"):
        detect(folder, "--output", folder / "a.wav")


def test_mistakes_are_explained(detect, folder, tmp_path):
    with pytest.raises(UserError, match="Name a folder"):
        detect(folder, "--format=raven")
    (tmp_path / "none").mkdir()
    with pytest.raises(UserError, match="holds no audio"):
        detect(tmp_path / "none")


@pytest.fixture
def interrupted(detect, folder, tmp_path, monkeypatch):
    """The arguments of a batch that stopped after four files, midway through a journal line."""
    arguments, work, calls = [folder, "--output", tmp_path / "out.tsv"], Detector.search, []

    def stop_at_the_third(*given):
        calls.append(given)
        if len(calls) == 3:
            raise InterruptedError
        return work(*given)

    monkeypatch.setattr(groups, "GROUP_FILES", 2)
    monkeypatch.setattr(Detector, "search", stop_at_the_third)
    with pytest.raises(InterruptedError):
        detect(*arguments)
    assert not (tmp_path / "out.tsv").exists()
    with (tmp_path / ".out.tsv.journal").open("a") as journal:
        journal.write('\n{"0123": [[0.5, ')
    return arguments


def test_a_batch_resumes(detect, interrupted, folder, tmp_path):
    assert "4 of 7 files are done" in detect(*interrupted).stderr
    assert (tmp_path / "out.tsv").read_text() == detect(folder).stdout
    assert not (tmp_path / ".out.tsv.journal").exists()


def test_a_changed_file_is_done_again(detect, interrupted, folder, tmp_path):
    save(folder / "a.wav", 4, [(2, 3)])
    os.utime(folder / "a.wav", (1, 1))
    assert "3 of 7 files are done" in detect(*interrupted).stderr
    assert (tmp_path / "out.tsv").read_text() == detect(folder).stdout


@pytest.mark.parametrize("option", ["--threshold=0.9", "--merge-gap=1", "--min-duration=1"])
def test_other_options_start_afresh(detect, interrupted, option):
    assert "Resuming" not in detect(*interrupted, option).stderr


def test_another_model_starts_afresh(interrupted, toy_tagger):
    assert "Resuming" not in run("detect", toy_tagger, *interrupted, "--ngpu=0").stderr


def test_memory_does_not_grow_with_the_audio(detect, tmp_path, monkeypatch):
    monkeypatch.setitem(inference.BATCH_FRAMES, "cpu", 2048)

    def peak(path):
        tracemalloc.start()
        detect(path)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    short, long = save(tmp_path / "short.wav", 200), save(tmp_path / "long.wav", 2000)
    detect(short)  # imports take memory too
    assert peak(long) < 1.5 * peak(short)


def test_embeddings_are_what_the_head_reads(toy_detector, toy_tagger, tmp_path):
    path, detector = save(tmp_path / "a.wav", 40), load_model(toy_detector)
    embeddings = detector.embed(path)
    scores = detector.models[0].network.head.scores(torch.from_numpy(embeddings), None)
    np.testing.assert_allclose(scores, detector.scores(path), atol=1e-5)
    assert load_model(toy_detector, toy_detector).embed(path).shape == (len(embeddings), 64)
    assert load_model(toy_tagger).embed(path).shape == (1, 32)
    path.write_text("not audio")
    with pytest.raises(UserError, match=r"a\.wav"):
        detector.embed(path)
