"""What `aedtk train` learns, and from which settings."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch

from aedtk import UserError, load_model
from aedtk.config.draft import Draft
from aedtk.config.loading import load_config
from aedtk.data.datadir import write_datadir
from aedtk.data.labels import read_labels
from aedtk.models.model import Model
from aedtk.training.loop import Trainer

EGS = Path(__file__).parents[2] / "egs"
PAPER_CHAIN = "model.head=chain", "chain.feedback=decision", "chain.teacher_forcing=1"
FROZEN = "train.learning_rate=1e-9", "train.epochs=1"


def frame_f1(toy, folder):
    """Macro F1 on the test set."""
    detector, test = load_model(folder), toy.read("test")
    wanted, found = np.zeros((2, len(test.audio) * 200, 3), bool)
    for number, (name, path) in enumerate(test.audio.items()):
        for roll, events in ((wanted, test.events[name]), (found, detector.detect(path))):
            for onset, offset, label, _ in events:
                frames = slice(round(onset * 50), round(offset * 50))
                roll[200 * number :][frames, test.classes.index(label)] = True
    return np.mean(2 * (wanted & found).sum(0) / (wanted.sum(0) + found.sum(0)))


def config_of(folder):
    return Draft(load_config(folder / "config.yaml")).plan()


def same_weights(*modules):
    pairs = zip(*(module.parameters() for module in modules), strict=True)
    return all(torch.allclose(*pair, atol=1e-5) for pair in pairs)


def relabel(toy, name, classes, rename):
    """Change a set's labels. Events whose class `rename` doesn't have are dropped."""
    data = toy.read(name)
    data.classes = classes
    for id_, events in data.events.items():
        data.events[id_] = [e._replace(label=rename[e.label]) for e in events if e.label in rename]
    write_datadir(data)


@pytest.mark.parametrize(
    "settings",
    [
        ("train.bfloat16=true", "decode.bfloat16=true", "augment.mix=0.5", "augment.gain_db=3"),
        ("model.head=gru", "train.crops=fixed", "train.schedule=constant", "train.keep=last"),
        (*PAPER_CHAIN, "chain.shortcut=false", "train.keep=best", "decode.tuning=frame_f1"),
        ("model.head=chain", "train.optimizer=muon", "model.background=0.5"),
    ],
    ids=["linear", "gru", "chain", "muon"],
)
def test_a_detector_learns(toy, tmp_path, settings):
    toy.train(tmp_path, "train.epochs=10", *settings)
    assert frame_f1(toy, tmp_path) > 0.85
    history = json.loads((tmp_path / "history.json").read_text())
    assert history[-1]["loss"] < history[0]["loss"] and history[-1]["epoch"] == 10
    if "train.keep=best" in settings:
        kept = np.mean(Model.load(tmp_path).valid_f1)
        assert kept == pytest.approx(max(point["valid"] for point in history))


@pytest.mark.parametrize("head", ["linear", "chain"])
def test_a_detector_learns_from_tags_alone(toy, tmp_path, head):
    settings = f"model.head={head}", "model.task=detection", "model.window=4", "train.epochs=15"
    toy.train(tmp_path, *settings, "model.gru_units=4", train="train_tagged", valid="valid_tagged")
    assert np.mean(Model.load(tmp_path).valid_f1) > 0.9
    assert frame_f1(toy, tmp_path) > 0.4


def test_strong_weak_and_unlabelled_sets_train_together(toy, tmp_path):
    extra = ["--extra", toy.data("rest_tagged"), "--extra", toy.data("rest_unlabelled")]
    toy.train(
        tmp_path, *PAPER_CHAIN, "model.window=4", "train.epochs=8", train="few", options=extra
    )
    assert frame_f1(toy, tmp_path) > 0.8


def test_a_tagger_learns(toy, toy_tagger, tmp_path):
    toy.decode(toy_tagger, tmp_path)
    found, wanted = read_labels(tmp_path / "tags.tsv").tags, toy.read("test_tagged").tags
    assert sum(set(found[name]) != set(tags) for name, tags in wanted.items()) <= 1


@pytest.mark.parametrize("task", ["detection", "tagging"])
@pytest.mark.parametrize("recipe", [None, "tut2017", "chime_home"])
def test_the_shipped_settings_train_and_decode_odd_recordings(own_toy, tmp_path, recipe, task):
    """Among the recordings are digital silence, and a single sample."""
    text = (EGS / recipe / "conf" / "paper.yaml").read_text() if recipe else ""
    (own_toy.root / "small.yaml").write_text(text)
    for numbers, samples in (((0, 33, 50), 32000), ((1, 34, 51), 1)):
        for number in numbers:
            soundfile.write(
                own_toy.root / "audio" / f"clip{number:02}.wav", np.zeros(samples), 8000
            )
    for name, ids in (("valid", ["clip32", "clip33", "clip34"]), ("test", ["clip50", "clip51"])):
        write_datadir(own_toy.read(name).subset(ids, own_toy.data(name)))
    own_toy.extract()
    settings = "model.head=chain", "chain.order=random", f"model.task={task}"
    own_toy.train(tmp_path / "exp", *settings, "train.epochs=1", "train.batch_size=3", train="few")
    own_toy.decode(tmp_path / "exp", tmp_path / "exp", "--frame-scores")
    assert "auto" not in (tmp_path / "exp" / "config.yaml").read_text()
    for name, path in own_toy.read("test").audio.items():
        assert np.isfinite(load_model(tmp_path / "exp").scores(path)).all(), name


def test_orders_by_frequency_by_list_and_at_random(toy, tmp_path):
    def order(*settings):
        toy.train(tmp_path, "model.head=chain", "train.epochs=1", *settings)
        return config_of(tmp_path).chain.order

    labels = [event.label for events in toy.read("train").events.values() for event in events]
    rarest_first = sorted(set(labels), key=labels.count)
    assert order("chain.order=lower_freq") == rarest_first
    assert order("chain.order=higher_freq") == rarest_first[::-1]
    assert order("chain.order=[high, middle, low]") == ["high", "middle", "low"]
    orders = [order("chain.order=random", f"chain.order_seed={seed}") for seed in (0, 1, 2, 0)]
    assert orders[0] == orders[3] and len(set(map(tuple, orders))) > 1
    with pytest.raises(UserError, match="must list each class once"):
        order("chain.order=[low, low, high]")


def test_f1_orders_come_from_one_baseline(toy, tmp_path):
    baseline, by_frames = tmp_path / "linear", "decode.tuning=frame_f1"  # events would all be right
    for name, sign in (("higher_f1", -1), ("lower_f1", 1)):
        settings = "model.head=chain", f"chain.order={name}", f"chain.units={8 + sign}", by_frames
        messages = toy.train(tmp_path / name, *settings, options=["--baseline", baseline])
        assert ("Training linear" in messages) == (name == "higher_f1")
        f1 = dict(zip(toy.read("train").classes, Model.load(baseline).valid_f1, strict=True))
        assert len(set(f1.values())) == 3
        assert config_of(tmp_path / name).chain.order == sorted(f1, key=lambda c: sign * f1[c])
    assert "up to date" in toy.train(baseline, by_frames)
    with pytest.raises(UserError, match="another folder"):
        toy.train(baseline, *settings, options=["--baseline", baseline])


def test_init_takes_all_weights_and_finetune_its_own_section(toy, toy_tagger, tmp_path):
    finetune = "finetune.optimizer=sgd", "finetune.learning_rate=1e-9", "finetune.epochs=1"
    options = ["--init", toy_tagger, "--finetune"]
    toy.train(tmp_path, *finetune, "train.loss=mfom", train="train_tagged", options=options)
    train = config_of(tmp_path).train
    assert (train.optimizer, train.learning_rate, train.epochs) == ("sgd", 1e-9, 1)
    assert same_weights(Model.load(tmp_path).network, Model.load(toy_tagger).network)


def test_mfom_as_a_second_phase_lowers_its_loss_and_keeps_the_f1(toy, toy_detector, tmp_path):
    settings = "model.head=chain", "train.loss=mfom", "mfom.through_labels=true", "train.epochs=4"
    assert "give one with --init" in toy.train(tmp_path, *settings)
    settings += "train.learning_rate=0.003", "mfom.alpha={low: 3, middle: 4, high: 5}"
    toy.train(tmp_path, *settings, options=["--init", toy_detector])
    losses = [point["loss"] for point in json.loads((tmp_path / "history.json").read_text())]
    assert np.mean(losses[-5:]) < np.mean(losses[:5])
    assert frame_f1(toy, tmp_path) > 0.85


def test_init_with_other_classes_takes_the_encoder(own_toy, toy_detector, tmp_path):
    for name in ("train", "valid"):
        relabel(own_toy, name, ["hum", "whistle"], {"low": "hum", "high": "whistle"})
    options = ["--init", toy_detector]
    messages = own_toy.train(tmp_path / "new", "model.head=chain", *FROZEN, options=options)
    new, old = (Model.load(folder).network for folder in (tmp_path / "new", toy_detector))
    assert "only its encoder" in messages and new.classes == ["hum", "whistle"]
    assert same_weights(new.encoder, old.encoder) and torch.equal(new.mean, old.mean)


def test_init_gives_its_width_to_a_config_that_leaves_it_open(toy, toy_detector, tmp_path):
    toy.train(tmp_path, "model.gru_units=auto", *FROZEN, options=["--init", toy_detector])
    assert config_of(tmp_path).model.gru_units == config_of(toy_detector).model.gru_units == 16


def test_init_must_fit(toy, toy_detector, tmp_path):
    with pytest.raises(UserError, match="another encoder"):
        toy.train(tmp_path, "model.gru_units=9", options=["--init", toy_detector])
    with pytest.raises(UserError, match="would be replaced"):
        toy.train(toy_detector, options=["--init", toy_detector])


@pytest.mark.parametrize("settings", [(), (*PAPER_CHAIN, "decode.tuning=frame_f1")])
def test_classes_without_training_or_validation_examples(own_toy, tmp_path, settings):
    classes = ["low", "middle", "high", "nowhere"]
    relabel(own_toy, "train", classes, {"low": "low", "middle": "middle"})
    relabel(own_toy, "valid", classes, {"low": "low", "high": "high"})
    messages = own_toy.train(tmp_path / "exp", "train.epochs=8", *settings)
    assert "never detected: high, nowhere" in messages and "tune on: middle, nowhere" in messages
    own_toy.decode(tmp_path / "exp", tmp_path / "exp")
    found = read_labels(tmp_path / "exp" / "events.tsv").events
    assert {event.label for events in found.values() for event in events} == {"low", "middle"}


@pytest.mark.parametrize(
    ("settings", "sets", "message"),
    [
        (("model.head=gru",), {"options": ["--head=chain"]}, "contradicts"),
        ((), {"valid": "few"}, "shares recordings"),
        ((), {"train": "train_unlabelled"}, "can't serve for training"),
        ((), {"valid": "valid_unlabelled"}, "can't serve for validation"),
        (("model.band_pool=[3, 2]",), {}, "must divide"),
        (("train.loss=mfom", "mfom.alpha={low: 1}"), {}, "one for each of"),
    ],
)
def test_what_cannot_be_trained_is_explained(toy, tmp_path, settings, sets, message):
    with pytest.raises(UserError, match=message):
        toy.train(tmp_path, *settings, **sets)


def test_sets_that_spell_a_class_differently_are_refused(own_toy, tmp_path):
    for name in ("classes.txt", "events.tsv"):
        path = own_toy.data("valid") / name
        path.write_text(path.read_text().replace("low", "Low"))
    with pytest.raises(UserError, match="--rename Low=low"):
        own_toy.train(tmp_path / "system")


def test_the_weight_average_forgets_the_initial_weights_at_once(toy, tmp_path, monkeypatch):
    """It is the teacher from the first steps on, however long the training will be."""
    update, gaps = Trainer._update_average, []

    def watched(self):
        update(self)
        pairs = zip(self.state.average.parameters(), self.state.network.parameters(), strict=True)
        gaps.append(max(float((a - b.detach()).abs().max()) for a, b in pairs))

    monkeypatch.setattr(Trainer, "_update_average", watched)
    toy.train(tmp_path, "train.epochs=5")
    assert gaps[0] == 0 and gaps[-1] > 0
