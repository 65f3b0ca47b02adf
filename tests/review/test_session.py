import shutil
import sys
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from aedtk import Event, UserError, load_model
from aedtk.data.datadir import read_datadir
from aedtk.data.events import Region
from aedtk.data.labels import read_labels
from aedtk.data.regions import covered
from aedtk.detection.destination import find_recordings
from aedtk.experiments.report.view import Scale
from aedtk.review.archive import Archive
from aedtk.review.judging.api import Api
from aedtk.review.judging.folder import check_folder
from aedtk.review.judging.ranking import Ranking
from aedtk.review.judging.sampling import next_to_improve, next_to_measure
from aedtk.review.judging.session import OutdatedError, Session


def judge(session, index, answer, truth=None, purpose="improve"):
    return session.judge(session.ranking.digest, index, purpose, answer, truth and Event(*truth))


def work_through(session, purpose, count, is_right):
    shown = []
    while len(shown) < count and (index := session.next(purpose)) is not None:
        shown.append(event := session.ranking[index][1])
        judge(session, index, "right" if is_right(event) else "wrong", purpose=purpose)
    return shown


def test_verdicts_make_a_data_directory_of_just_what_was_judged(session):
    judge(session, 0, "right", (1.1, 1.6, "low"))
    judge(session, 1, "unsure")
    judge(session, 2, "wrong")
    judge(session, 4, "right", (1, 1.5, " HIGH"))
    judge(session, 6, "missed", (3.5, 9, "=owl"))
    judge(session, 8, "missed", (2, 2, "low"))
    judge(session, 10, "unsure")
    data = read_datadir(session.folder)
    assert data.events == {
        "clip00.wav": [Event(1.1, 1.6, "low")],
        "clip01.wav": [],
        "clip02.wav": [Event(1, 1.5, "high")],
        "clip03.wav": [Event(3.5, 4, "=owl")],
        "clip04.wav": [Event(2, 2, "low")],
    }
    assert {name: sorted(regions) for name, regions in data.regions.items()} == {
        "clip00.wav": [Region(1, 1.6, "low")],
        "clip01.wav": [Region(1, 1.5, "low")],
        "clip02.wav": [Region(1, 1.5, "high"), Region(1, 1.5, "low")],
        "clip03.wav": [Region(3.5, 4, "=owl")],
        "clip04.wav": [Region(1.975, 2.025, "low")],
    }
    assert covered(data.regions["clip01.wav"], "high") == []
    assert "\t=" not in (session.folder / "verdicts.tsv").read_text()
    again = Session(Archive(session.audio, {"clip00.wav": [Event(0, 1, "a")]}), session.folder)
    assert again.ledger.verdicts == session.ledger.verdicts


def test_the_later_of_two_verdicts_holds_and_undo_restores_the_earlier(session):
    first = judge(session, 0, "right")
    with pytest.raises(OutdatedError):
        judge(session, 0, "wrong")
    second = judge(session, 0, "wrong", purpose="measure")
    assert read_datadir(session.folder).events == {"clip00.wav": []}
    session.undo(second.time)
    assert read_datadir(session.folder).events == {"clip00.wav": [Event(1, 1.5, "low")]}
    session.undo(first.time)
    assert not (session.folder / "wav.scp").exists()
    with pytest.raises(OutdatedError):
        session.undo(first.time)


def test_an_edit_by_hand_is_kept_and_a_broken_one_is_named(session):
    judge(session, 0, "right")
    path = session.folder / "verdicts.tsv"
    path.write_text(path.read_text().replace("\tright\t", "\tunsure\t"))
    judge(session, 2, "wrong")
    assert [verdict.answer for verdict in session.ledger.verdicts] == ["unsure", "wrong"]
    path.write_text(broken := path.read_text().replace("wrong", "perhaps"))
    with pytest.raises(UserError, match=r"verdicts\.tsv:3"):
        judge(session, 4, "wrong")
    assert path.read_text() == broken


def test_other_work_and_other_audio_are_refused(session, archive, toy, tmp_path):
    with pytest.raises(UserError, match="other work"):
        check_folder(toy.data("train"))
    judge(session, 0, "right")
    (other := tmp_path / "site2").mkdir()
    shutil.copy(archive.audio["clip01.wav"], other / "clip00.wav")
    events = {"clip00.wav": archive.events["clip00.wav"]}
    with pytest.raises(UserError, match="weren't given"):
        Session(Archive(find_recordings([other]), events), session.folder)
    shutil.copy(archive.audio["clip00.wav"], other)
    assert Session(Archive(find_recordings([other]), events), session.folder).ledger.verdicts


def test_improving_starts_at_the_threshold_and_follows_the_errors(session):
    shown = work_through(session, "improve", 24, lambda event: event.label == "low")
    assert all(event.confidence < 0.52 for event in shown[:2])
    assert Counter(event.label for event in shown)["high"] > 15
    assert len(set(shown)) == 24 and not any(e.verdicts for e in session.estimates())


def test_measuring_takes_turns_and_goes_on_alike_after_a_restart(session, archive):
    ahead = session.next("measure", besides=session.next("measure"))
    shown = work_through(session, "measure", 10, lambda event: event.label == "low")
    assert shown[1] == session.ranking[ahead][1]
    assert [(e.verdicts, e.precision) for e in session.estimates()] == [(5, 0), (5, 1)]
    assert Session(archive, session.folder).next("measure") == session.next("measure")
    assert "low,0.3,56,5,1.0," in (session.folder / "precision.csv").read_text()


def test_tune_stores_the_thresholds_of_the_random_sample(
    archive, toy_detector, toy_tagger, tmp_path, aedtk
):
    model, folder = shutil.copytree(toy_detector, tmp_path / "model"), tmp_path / "verdicts"
    session, before = Session(archive, folder, model), load_model(model).decoder.rules
    work_through(session, "improve", 2, lambda _: True)
    with pytest.raises(UserError, match="no random sample"):
        aedtk("tune", model, folder, "--precision=0.9")
    shown = work_through(session, "measure", 50, lambda e: e.label == "low" and e.confidence > 0.5)
    with pytest.raises(UserError, match="Give --precision"):
        aedtk("tune", model, folder, "--recall=0.9")
    with pytest.raises(UserError, match="another model's"):
        aedtk("tune", toy_tagger, folder, "--precision=0.9")

    result = aedtk("tune", model, folder, "--precision=1")
    low, *others = load_model(model).decoder.rules
    least = min(e.confidence for e in shown if e.label == "low" and e.confidence > 0.5)
    assert least - 0.001 < low.threshold < least and low.level == pytest.approx(before[0].level)
    assert others == before[1:] and "for high, whose thresholds stay" in result.stderr


def test_retraining_ranks_again_and_a_restart_goes_on_there(
    archive, toy, toy_detector, tmp_path, monkeypatch
):
    learnt = []

    def learn(sets, audio, folder, report, earlier):
        learnt.extend(sets)
        return Path(shutil.copy(toy_detector / "model.safetensors", folder))

    monkeypatch.setitem(sys.modules, "aedtk.review.search.learning", SimpleNamespace(learn=learn))
    session = Session(archive, tmp_path / "verdicts", examples=toy.data("few"))
    with pytest.raises(UserError, match="nothing new"):
        session.retrain(print)
    old, messages = judge(session, 0, "right", purpose="measure").ranking, []
    folder = session.retrain(messages.append)
    assert [len(data.audio) for data in learnt] == [6, 1] and "56 of 56" in messages[-2]

    found = read_labels(folder / "found.tsv").events
    detected = load_model(folder).detect_many(archive.audio.values())
    assert [[e[:3] for e in own] for own in found.values()] == [
        [e[:3] for e in own] for own in detected
    ]
    assert session.ranking.size == sum(map(len, detected))
    assert not any(estimate.verdicts for estimate in session.estimates())
    session.judge(old, 1, "improve", "wrong")  # what a page still showed
    assert Session(archive, session.folder).ranking.digest == session.ranking.digest != old


def test_near_misses_can_improve_a_model_but_are_never_measured():
    ranking = Ranking({"a": [Event(0, 1, "x", 0.9)]}, {"a": [Event(2, 3, "x", 0.4)]})
    assert ranking.digest == Ranking({"b": [Event(0, 1, "x", 0.9)]}).digest
    assert next_to_improve(ranking, ranking.bands, [], besides=0) == 1
    assert next_to_measure(ranking, ranking.bands, [], besides=0) is None


def test_unreadable_audio_is_shown_as_a_problem(session, tmp_path):
    session.audio["clip00.wav"] = tmp_path / "gone.wav"
    assert "no such audio file" in Api(session, Scale()).item(session.ranking.digest, 0)["problem"]
    with pytest.raises(UserError):
        judge(session, 0, "wrong")
    assert judge(session, 0, "unsure") and len(session.ledger.verdicts) == 1


def test_the_next_item_takes_no_longer_with_a_million_detections(archive, tmp_path):
    def seconds_for_four(each, folder):
        onsets, confidences = np.random.default_rng(0).random((2, each)).tolist()
        events = [
            Event(3 * o, 3 * o + 0.1, "a", c) for o, c in zip(onsets, confidences, strict=True)
        ]
        many = archive._replace(events=dict.fromkeys(archive.audio, events))
        api, started = Api(Session(many, tmp_path / folder), Scale()), time.process_time()
        for purpose in ["measure", "improve"] * 2:
            item = api.next(purpose)
            api.judge(item["ranking"], item["index"], purpose, "right")
        return time.process_time() - started

    assert seconds_for_four(18_000, "million") < 2 * seconds_for_four(2, "hundred")
