"""Outside its regions, a recording's labels teach nothing and count for nothing."""

import numpy as np
import pytest
import soundfile
import torch

from aedtk import load_model
from aedtk.data.datadir import DataDir, write_datadir
from aedtk.data.events import Event, Region
from aedtk.data.excerpts import excerpts_of
from aedtk.models.model import Model

SETS = "few", "valid"
AUGMENTED = "augment.mix=0.5", "augment.stretch=0.2", "train.epochs=4"


def trained(toy, folder, *settings, **sets):
    """All that a model holds, but for the digest of its data."""
    toy.train(folder, *AUGMENTED, *settings, **{"train": "few"} | sets)
    model = Model.load(folder)
    weights = torch.cat([tensor.flatten() for tensor in model.network.state_dict().values()])
    return weights.tolist(), model.decoder, model.valid_f1


def add_events(toy, *events):
    for data in map(toy.read, SETS):
        data.events = {id_: sorted([*own, *events]) for id_, own in data.events.items()}
        write_datadir(data)


@pytest.mark.parametrize(
    ("regions", "outside", "settings"),
    [
        ([Region(0, 1.5), Region(2.5, 4)], Event(1.8, 2.2, "high"), ()),
        ([Region(0, 2.5), Region(0, 4, "low")], Event(3, 3.8, "high"), ()),
        ([Region(1, 4), Region(0, 4, "low")], Event(0, 0.6, "high"), ("decode.tuning=frame_f1",)),
        ([Region(0, 2.5), Region(0, 4, "low")], Event(3, 3.8, "high"), ("model.head=chain",)),
        ([Region(0, 2.5), Region(0, 4, "low")], Event(3, 3.8, "high"), ("train.crops=fixed",)),
    ],
)
def test_labels_outside_the_regions_change_nothing(own_toy, tmp_path, regions, outside, settings):
    for data in map(own_toy.read, SETS):
        data.regions = dict.fromkeys(data.audio, regions)
        write_datadir(data)
    plain = trained(own_toy, tmp_path / "plain", *settings)
    add_events(own_toy, outside)
    assert trained(own_toy, tmp_path / "outside", *settings) == plain


def test_kaldi_segments_train_as_the_same_regions_do(own_toy, tmp_path):
    whole = trained(own_toy, tmp_path / "whole")
    for data in map(own_toy.read, SETS):
        rows = [f"{id_}-1 {id_} 0.5 3\n" for id_ in data.audio]
        (data.path / "segments").write_text("".join(rows))
    segments = trained(own_toy, tmp_path / "segments")
    for name in SETS:
        (own_toy.data(name) / "segments").unlink()
        data = own_toy.read(name)
        data.regions = {id_: [Region(0.5, 3)] for id_ in data.audio}
        write_datadir(data)
    assert whole != segments == trained(own_toy, tmp_path / "regions")


@pytest.mark.parametrize("tagged", ["", "_tagged"])
def test_a_class_is_learnt_though_most_recordings_leave_it_unlabelled(own_toy, tmp_path, tagged):
    for name, labelled in (("train", 10), ("valid", 5)):
        data = own_toy.read(name + tagged)
        data.regions = {id_: [Region(0, 4)] for id_ in data.audio}
        for id_ in list(data.audio)[labelled:]:
            data.regions[id_] = [Region(0, 4, "low"), Region(0, 4, "high")]
            if tagged:
                data.tags[id_] = [tag for tag in data.tags[id_] if tag != "middle"]
            else:
                data.events[id_] = [event for event in data.events[id_] if event.label != "middle"]
        write_datadir(data)
    sets = {"train": f"train{tagged}", "valid": f"valid{tagged}"}
    messages = own_toy.train(
        tmp_path / "exp", "train.epochs=20", f"model.window={4 if tagged else 2}", **sets
    )
    detector, test = load_model(tmp_path / "exp"), own_toy.read("test")
    peaks = np.array([detector.scores(path)[:, 1].max() for path in test.audio.values()])
    present = np.array(["middle" in test.classes_in(id_) for id_ in test.audio])
    assert peaks[present].min() > 0.5 and peaks[~present].mean() < 0.5
    assert Model.load(tmp_path / "exp").valid_f1[1] > 0.9 and "look partial" not in messages


def test_one_recording_split_in_time_learns_nothing_of_its_other_parts(aedtk, own_toy, tmp_path):
    source, corpus = own_toy.read("train"), tmp_path / "corpus"
    corpus.mkdir()
    samples = np.concatenate([soundfile.read(path)[0] for path in source.audio.values()])
    soundfile.write(corpus / "long.wav", samples, 8000)
    rows = [
        f"{4 * number + event.onset}\t{4 * number + event.offset}\t{event.label}\n"
        for number, events in enumerate(source.events.values())
        for event in events
    ]
    (corpus / "long.txt").write_text("".join(rows))
    aedtk("prep-data", corpus, own_toy.data("long"), "--valid=0.2", "--test=0.2")
    sets = {part: f"long/eval/{part}" for part in ("train", "valid")}
    plain = trained(own_toy, tmp_path / "plain", "train.epochs=1", **sets)

    hidden = excerpts_of(own_toy.read("long/eval/test"))
    for data in map(own_toy.read, sets.values()):
        data.events["long"] += [Event(e.start + 0.5, e.stop - 0.5, "high") for e in hidden]
        write_datadir(data)
    assert hidden and trained(own_toy, tmp_path / "changed", "train.epochs=1", **sets) == plain


def test_training_says_when_the_labels_look_partial(own_toy, tmp_path):
    valid, path = own_toy.read("valid"), tmp_path / "long.wav"
    soundfile.write(
        path, np.concatenate([soundfile.read(p)[0] for p in valid.audio.values()]), 8000
    )
    starts = {id_: 4 * number for number, id_ in enumerate(valid.audio)}
    events = [
        Event(onset + starts[id_], offset + starts[id_], label)
        for id_ in list(starts)[:4]
        for onset, offset, label, _ in valid.events[id_]
    ]
    long = DataDir(
        own_toy.data("long"), {"long": path}, {"long": 48.0}, valid.classes, {"long": events}
    )
    write_datadir(long)
    assert "look partial" in own_toy.train(tmp_path / "exp", "train.epochs=6", valid="long")
    (long.path / "regions.tsv").write_text("long\t0\t16\n")
    assert "look partial" not in own_toy.train(tmp_path / "exp", "train.epochs=6", valid="long")
