"""`aedtk tune`, judged by what the tuned model then detects."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from aedtk import UserError, load_model
from aedtk.data.datadir import DataDir, read_datadir, write_datadir
from aedtk.data.events import Event, Region
from aedtk.detection import tune as tuning
from aedtk.scoring.detection import score_events
from aedtk.scoring.tolerance import Tolerance

V1 = Path(__file__).parents[1] / "fixtures" / "v1"


@pytest.fixture
def system(toy_detector, tmp_path):
    return shutil.copytree(toy_detector, tmp_path / "system")


def fading_tones(model, folder):
    """The `middle` tone from absent to clear. Only every other unclear one is labelled."""
    times, detector = np.arange(4 * 8000) / 8000, load_model(model)
    tone = np.sin(2 * np.pi * 1200 * times) * (times >= 1.2) * (times < 2.4)
    noise, levels = (
        np.random.default_rng(0).normal(0, 0.01, len(times)),
        np.geomspace(2e-3, 0.2, 30),
    )
    peaks = [detector.scores(level * tone + noise, 8000)[:, 1].max() for level in levels]
    unsure = np.interp(np.linspace(0.3, 0.85, 14), np.maximum.accumulate(peaks), levels)
    audio, events = {}, {}
    for number, level in enumerate([0, 0, *unsure, *[0.2] * 8]):
        id_ = f"r{number:02}"
        audio[id_] = folder / f"{id_}.wav"
        soundfile.write(audio[id_], level * tone + noise, 8000)
        events[id_] = [Event(1.2, 2.4, "middle")] * (number >= 16 or number % 2)
    data = DataDir(folder / "fading", audio, dict.fromkeys(audio, 4.0), ["middle"], events)
    write_datadir(data)
    return data


@pytest.fixture
def fading(toy_detector, tmp_path):
    return fading_tones(toy_detector, tmp_path)


def figures(model, data, level="event"):
    detector = load_model(model)
    found = {
        id_: [event for event in detector.detect(path) if event.label == "middle"]
        for id_, path in data.audio.items()
    }
    return score_events(data.events, found, tolerance=Tolerance(0.2))[level]["per_class"]["middle"]


@pytest.mark.parametrize("level", ["event", "segment"])
def test_the_f1_that_it_prints_is_the_tuned_models(aedtk, system, fading, level):
    before, rules = figures(system, fading, level), load_model(system).decoder.rules
    table = aedtk("tune", system, fading.path, "--metric", level).stdout
    after = figures(system, fading, level)
    (row,) = (line for line in table.splitlines() if "middle" in line)
    assert row.replace("│", " ").split()[-1] == f"{after['f1']:.3f}"
    assert after["f1"] >= before["f1"]
    assert load_model(system).decoder.rules[::2] == rules[::2]  # low and high have no labels here


def test_a_precision_or_a_recall_is_reached_or_said_to_be_out_of_reach(aedtk, system, fading):
    aedtk("tune", system, fading.path, "--precision=1")
    precise = figures(system, fading)
    assert (
        "No threshold reaches that for middle"
        in aedtk("tune", system, fading.path, "--recall=1").stderr
    )
    best = figures(system, fading)["recall"]
    assert not aedtk("tune", system, fading.path, f"--recall={best - 0.01}").stderr
    eager = figures(system, fading)
    assert precise["precision"] == 1 > eager["precision"]
    assert 0 < precise["recall"] < eager["recall"] == best


def test_scores_are_stored_for_these_weights_and_this_audio(
    aedtk, toy, system, fading, monkeypatch
):
    calls, score = [], tuning.score_examples
    monkeypatch.setattr(tuning, "score_examples", lambda *given: calls.append(1) or score(*given))

    def runs_the_network(data):
        calls.clear()
        aedtk("tune", system, data)
        return bool(calls)

    assert not runs_the_network(toy.data("valid"))  # training has left them
    assert runs_the_network(fading.path)
    tuned = (system / "model.safetensors").read_bytes()
    assert not runs_the_network(fading.path)
    assert (system / "model.safetensors").read_bytes() == tuned
    shutil.copy(fading.audio["r20"], fading.audio["r00"])
    assert runs_the_network(fading.path)
    toy.train(system / "other", "train.epochs=1")
    shutil.copy(system / "other" / "model.safetensors", system)
    assert runs_the_network(fading.path)


def test_decoding_follows_a_tuned_model_and_training_keeps_it(aedtk, toy, system, fading):
    toy.decode(system, system)
    aedtk("tune", system, fading.path, "--precision=1")
    assert "Wrote" in toy.decode(system, system)
    assert "up to date" in toy.train(system, "model.head=chain", "train.epochs=15")


def test_an_output_leaves_the_model_and_other_files_alone(aedtk, system, fading, tmp_path):
    original, output = (system / "model.safetensors").read_bytes(), tmp_path / "new.safetensors"
    command = "tune", system, fading.path, "--precision=1", "--output", output
    aedtk(*command)
    assert (system / "model.safetensors").read_bytes() == original
    assert figures(output, fading)["precision"] == 1
    with pytest.raises(UserError, match="would be lost"):
        aedtk(*command)


def test_nothing_outside_the_regions_is_counted(aedtk, system, fading):
    fading.regions = {i: [Region(0, 4 if own else 1)] for i, own in fading.events.items()}
    write_datadir(fading)
    assert not aedtk("tune", system, fading.path, "--precision=1").stderr.count("No threshold")
    assert figures(system, fading)["precision"] < 1  # the unlabelled tones were not held against it


@pytest.mark.parametrize("unknown", [False, True])
def test_a_tagger_is_tuned_on_the_clips_where_a_class_is_known(
    aedtk, toy_tagger, tmp_path, unknown
):
    fading = fading_tones(toy_tagger, tmp_path)
    fading.tags = {id_: ["middle"] * bool(own) for id_, own in fading.events.items()}
    fading.events, fading.classes = None, ["middle", "high"]
    if unknown:
        fading.regions = {
            id_: [Region(0, 4, "" if tags else "high")] for id_, tags in fading.tags.items()
        }
    write_datadir(fading)
    system = shutil.copytree(toy_tagger, tmp_path / "tagger")
    assert "of whole clips" in " ".join(
        aedtk("tune", system, fading.path, "--precision=1").stdout.split()
    )
    detector = load_model(system)
    tagged = [i for i, path in fading.audio.items() if "middle" in str(detector.detect(path))]
    assert tagged and all(fading.tags[id_] for id_ in tagged) != unknown


def test_a_model_of_format_1_is_tuned_on_its_own_features(aedtk, tmp_path):
    folder = shutil.copytree(V1, tmp_path / "v1")
    aedtk("tune", folder, folder / "data", "--feats", folder / "feats.h5")
    aedtk("decode", folder, folder / "data", tmp_path / "out", "--feats", folder / "feats.h5")
    rows = (tmp_path / "out" / "events.tsv").read_text().splitlines()[1:]
    found = {cells[3]: tuple(map(float, cells[1:3])) for cells in map(str.split, rows)}
    wanted = read_datadir(V1 / "data").events["clip"]
    assert len(rows) == len(wanted)
    assert all(found[event.label] == pytest.approx(event[:2], abs=0.2) for event in wanted)


def test_mistakes_are_explained(aedtk, toy, system):
    with pytest.raises(UserError, match="no labels of the model's classes"):
        aedtk("tune", system, toy.data("valid_unlabelled"))
    with pytest.raises(UserError, match="only one of"):
        aedtk("tune", system, toy.data("valid"), "--precision=0.9", "--recall=0.9")
