import shutil

import numpy as np
import pytest

from aedtk import UserError, load_model
from aedtk.data.labels import read_labels


def visible(folder):
    return sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))


def table(path):
    return np.loadtxt(path, skiprows=1)


def test_events_are_found_where_they_were_labelled(toy, toy_detector, tmp_path):
    toy.decode(toy_detector, tmp_path)
    found, test = read_labels(tmp_path / "events.tsv").events, toy.read("test")
    assert list(found) == list(test.audio)
    for name, events in test.events.items():
        ours, wanted = ({e.label: e[:2] for e in each} for each in (found[name], events))
        assert ours.keys() == wanted.keys()
        assert all(ours[label] == pytest.approx(wanted[label], abs=0.15) for label in wanted)


def test_stored_features_give_what_the_audio_gives(toy, toy_detector, tmp_path):
    toy.decode(toy_detector, tmp_path, "--frame-scores")
    detector, found = load_model(toy_detector), read_labels(tmp_path / "events.tsv").events
    for name, path in toy.read("test").audio.items():
        assert [e[:3] for e in found[name]] == [e[:3] for e in detector.detect(path)]
        rows = table(tmp_path / "scores" / f"{name}.tsv")
        assert (rows[0, 0], rows[-1, 1]) == (0, 4)
        np.testing.assert_allclose(rows[:, 2:], detector.scores(path)[: len(rows)], atol=1e-5)


def test_an_ensemble_averages_scores(toy, tmp_path):
    for head in ("linear", "chain"):
        toy.train(tmp_path / head, f"model.head={head}", "decode.tuning=frame_f1")
        toy.decode(tmp_path / head, tmp_path / head, "--frame-scores")
    options = "--frame-scores", "--ensemble", tmp_path / "chain"
    toy.decode(tmp_path / "linear", tmp_path / "both", *options)
    linear, chain, both = (
        table(tmp_path / name / "scores" / "clip50.tsv") for name in ("linear", "chain", "both")
    )
    assert np.abs(linear - chain).max() > 0.01
    np.testing.assert_allclose(both, (linear + chain) / 2, atol=1e-6)


def test_models_of_different_tasks_are_not_averaged(toy, toy_detector, toy_tagger, tmp_path):
    with pytest.raises(UserError, match="differ in task"):
        toy.decode(toy_detector, tmp_path, "--ensemble", toy_tagger)


def test_nothing_of_an_earlier_run_stays(toy, toy_detector, toy_tagger, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    toy.decode(toy_detector, tmp_path, "--frame-scores", data="valid")
    toy.decode(toy_detector, tmp_path, "--frame-scores")
    assert visible(tmp_path / "scores") == [f"{name}.tsv" for name in toy.read("test").audio]
    toy.decode(toy_tagger, tmp_path)
    assert visible(tmp_path) == ["notes.txt", "tag_scores.tsv", "tags.tsv"]
    toy.decode(toy_detector, tmp_path)
    assert visible(tmp_path) == ["events.tsv", "notes.txt"]


def test_only_what_the_outputs_depend_on_makes_it_decode_again(own_toy, toy_detector, tmp_path):
    def decodes(*options):
        return "Wrote" in own_toy.decode(toy_detector, tmp_path / "out", *options)

    assert decodes() and not decodes()
    shutil.copy(own_toy.root / "audio" / "clip00.wav", own_toy.root / "audio" / "clip50.wav")
    own_toy.extract()
    assert decodes() and not decodes()
    assert decodes("--ensemble", toy_detector)
    assert decodes("--frame-scores") and not decodes("--frame-scores")
    (tmp_path / "out" / "scores" / "clip51.tsv").unlink()
    assert decodes("--frame-scores")


@pytest.mark.parametrize("decoded_before", [False, True])
@pytest.mark.parametrize("name", ["events.tsv", "tags.tsv", "scores/sonata.pdf", "wav.scp"])
def test_a_users_files_are_never_lost(toy, toy_detector, tmp_path, contents, name, decoded_before):
    if decoded_before:
        toy.decode(toy_detector, tmp_path, "--frame-scores")
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(UserError, match="Write elsewhere"):
        toy.decode(toy_detector, tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["../../../x", "a/../../../../x", "{root}/x", "a/./x"])
def test_an_id_cannot_place_a_file_outside_the_folder(own_toy, toy_detector, tmp_path, name):
    name, out = name.format(root=tmp_path), tmp_path / "deep" / "out"
    shutil.rmtree(own_toy.data("all"))
    own_toy.data("all").mkdir()
    (own_toy.data("all") / "wav.scp").write_text(f"{name} ../../audio/clip50.wav\n")
    own_toy.extract()
    with pytest.raises(UserError, match=r"wav\.scp: the ids .* can't name files"):
        own_toy.decode(toy_detector, out, "--frame-scores", data="all")
    own_toy.decode(toy_detector, out, data="all")
    assert name in (out / "events.tsv").read_text()
    assert not list(tmp_path.rglob("x.tsv"))


def test_features_of_another_front_end_are_not_used(own_toy, toy_detector, tmp_path):
    own_toy.decode(toy_detector, tmp_path / "usual")
    own_toy.feats.unlink()
    own_toy.extract("features.hop=0.01")
    assert "12 extracted" in own_toy.decode(toy_detector, tmp_path / "other")
    assert len({(tmp_path / name / "events.tsv").read_text() for name in ("usual", "other")}) == 1
    assert "32 extracted" in own_toy.train(tmp_path / "exp", "train.epochs=1")
