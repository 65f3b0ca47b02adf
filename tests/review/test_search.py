"""Search by example, on the toy corpus of tones."""

import shutil

import numpy as np
import pytest
import soundfile
import torch

from aedtk import UserError, load_model
from aedtk.data.events import Event, Region
from aedtk.data.excerpts import Excerpt
from aedtk.data.labels import LabelOptions, read_labels
from aedtk.events.rule import Detection
from aedtk.review.search import self_training, templates
from aedtk.review.search.examples import read_examples
from aedtk.review.search.guesses import Company, Guesser, Sureness
from aedtk.scoring.detection import EventPair


def write_clips(toy, folder, count=3):
    """Events that sound alone, each with 0.2 s around it."""
    data = toy.read("train")
    for name, events in data.events.items():
        for event in events:
            alone = all(
                e is event or e.offset < event.onset - 0.2 or e.onset > event.offset + 0.2
                for e in events
            )
            own = folder / event.label
            own.mkdir(parents=True, exist_ok=True)
            if alone and event.onset > 0.2 and event.offset < 3.8 and len([*own.iterdir()]) < count:
                samples, rate = soundfile.read(data.audio[name])
                clip = samples[
                    round((event.onset - 0.2) * rate) : round((event.offset + 0.2) * rate)
                ]
                soundfile.write(own / f"{name}.wav", clip, rate)
    return folder


def test_clips_find_their_classes_and_leave_a_model(toy, tmp_path, aedtk, monkeypatch):
    monkeypatch.setattr(self_training, "STEPS", 20)
    monkeypatch.setattr(self_training, "ROUNDS", 2)
    test, archive = toy.read("test"), tmp_path / "archive"
    archive.mkdir()
    for path in test.audio.values():
        shutil.copy(path, archive)
    (archive / "broken.wav").write_text("not audio")
    command = (
        "search",
        write_clips(toy, tmp_path / "clips"),
        archive,
        "--output",
        tmp_path / "a.tsv",
    )
    with pytest.raises(UserError, match="1 of 13 files could not be read"):
        aedtk(*command)

    rows = [line.split("\t") for line in (tmp_path / "a.tsv").read_text().splitlines()[1:]]
    confidences = [float(row[4]) for row in rows if row[1:]]
    assert confidences == sorted(confidences, reverse=True)
    found = {name[:-4]: own for name, own in read_labels(tmp_path / "a.tsv").events.items()}
    assert EventPair(test.events, found).segment_figures(1.0)["micro_f1"] > 0.7
    name = max(found, key=lambda name: len(found[name]))
    detected = load_model(tmp_path / "search_model").detect(test.audio[name])
    np.testing.assert_allclose(
        [e[:2] for e in detected], sorted(e[:2] for e in found[name]), atol=0.01
    )

    (archive / "broken.wav").unlink()
    messages = aedtk(*command).output
    assert "extracted" not in messages and "Round" not in messages


def test_a_clip_is_an_example_without_the_quiet_around_it(toy, tmp_path):
    data = read_examples(write_clips(toy, tmp_path / "clips") / "low", LabelOptions())
    assert data.classes == ["low"]
    for name, (event,) in data.events.items():
        assert event[:2] == pytest.approx((0.2, data.durations[name] - 0.2), abs=0.03)
        assert data.regions[name] == [Region(*event[:3])]


def test_long_recordings_without_marks_are_no_examples(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(60_000), 1000)
    with pytest.raises(UserError, match="has no examples"):
        read_examples(tmp_path, LabelOptions())


@pytest.mark.parametrize("seed", range(3))
def test_correlations_are_pearsons(seed):
    picture = torch.rand(6, 60, generator=torch.Generator().manual_seed(seed))
    events = Detection(10, 14, 0, 1), Detection(30, 41, 0, 1)
    cut = [templates._cut(picture, event, 0.3, 1) for event in events]
    for curve, (patch, middle, _) in zip(templates._correlations(cut, picture), cut, strict=True):
        for at in (15, 33, 44):
            piece = picture[:, at - middle :][:, : patch.shape[1]]
            expected = np.corrcoef(piece.flatten(), patch.flatten())[0, 1]
            assert curve[at] == pytest.approx(expected, abs=1e-4)


def test_guesses_never_overrule_a_person_and_doubt_stays_unknown():
    given = Excerpt(
        "a", 0, 100, [Event(10, 20, "dog")], [Region(10, 20, "dog"), Region(30, 40, "dog")], True
    )
    found = [Detection(a, a + 10, 0, z) for a, z in ((11, 0.9), (30, 0.9), (50, 0.9), (70, 0.4))]
    scores = np.zeros((100, 1))
    for onset, offset, _, score in found:
        scores[onset:offset] = score
    guessed = Guesser(["dog"], 1.0, Company.INDEPENDENT).relabel(
        given, scores, found, Sureness(0.5, 0.2)
    )
    assert guessed.events == [Event(10, 20, "dog"), Event(50, 60, "dog")]
    assert guessed.regions == [Region(0, 70, "dog"), Region(80, 100, "dog")]
