"""What `--init` keeps of a model, when the config says nothing of the network."""

from pathlib import Path

import numpy as np
import pytest
import torch

from aedtk import UserError, load_model
from aedtk.data.datadir import write_datadir
from aedtk.models.model import Model

FROZEN = "finetune.optimizer=sgd", "finetune.learning_rate=1e-12", "finetune.epochs=1"
V1_DEFAULTS = Path(__file__).parents[1] / "fixtures" / "v1_defaults"


def finetune(toy, source, out, *settings):
    (toy.root / "small.yaml").write_text("augment: {band_shift: 0}")
    return toy.train(out, *settings, options=["--init", source, "--finetune"])


def keep_classes(toy, classes, names=("train", "valid")):
    for data in map(toy.read, names):
        data.classes = classes
        data.events = {i: [e for e in own if e.label in classes] for i, own in data.events.items()}
        write_datadir(data)


def outputs_by_class(folder, latent):
    """Each class's score, onset and offset. Training moves the encoder's batch norm at any rate."""
    network = Model.load(folder).network
    scores = network.scores(latent).view(len(latent), 3, -1)
    return dict(zip(network.classes, scores.unbind(2), strict=True))


def test_finetuning_keeps_a_linear_head_and_what_it_found(own_toy, tmp_path):
    own_toy.train(tmp_path / "first", "train.epochs=6")
    finetune(own_toy, tmp_path / "first", tmp_path / "second", "finetune.epochs=0.2")
    first, second = (Model.load(tmp_path / name) for name in ("first", "second"))
    assert second.network.plan.model == first.network.plan.model
    assert min(first.valid_f1) > 0.9 and min(second.valid_f1) > 0.9


@pytest.mark.parametrize("head", ["linear", "gru", "chain", "chain chain.units=0"])
def test_adding_a_class_keeps_the_known_ones_scores(toy, own_toy, tmp_path, head):
    keep_classes(own_toy, ["high", "middle"])
    own_toy.train(tmp_path / "first", *f"model.head={head}".split())
    other = toy.copy(tmp_path / "other")  # with `low` before them, and these two swapped
    assert "only its encoder" not in finetune(other, tmp_path / "first", tmp_path / "more", *FROZEN)
    latent = torch.randn(20, Model.load(tmp_path / "first").network.encoder.width + 1)
    latent[:, -1] = 1
    before, after = (outputs_by_class(tmp_path / name, latent) for name in ("first", "more"))
    assert list(after) == ["low", "middle", "high"]
    torch.testing.assert_close({name: after[name] for name in before}, before)


def test_a_known_class_without_new_labels_keeps_its_rule_and_its_bands(
    own_toy, toy_detector, tmp_path
):
    for data in map(own_toy.read, ("train", "valid")):
        data.events = {i: [e for e in own if e.label != "high"] for i, own in data.events.items()}
        write_datadir(data)
    finetune(own_toy, toy_detector, tmp_path / "exp", *FROZEN)
    old, new = load_model(toy_detector), load_model(tmp_path / "exp")
    assert new.decoder.rules[2] == old.decoder.rules[2]
    assert new.models[0].lowest_rates[2] == old.models[0].lowest_rates[2] > 4000


def test_a_class_that_neither_training_heard_is_still_never_detected(own_toy, tmp_path):
    train = own_toy.read("train")
    train.events = {i: [e for e in own if e.label != "high"] for i, own in train.events.items()}
    write_datadir(train)
    own_toy.train(tmp_path / "first")
    assert "never detected: high" in finetune(
        own_toy, tmp_path / "first", tmp_path / "again", *FROZEN
    )
    assert load_model(tmp_path / "again").thresholds[2] == 1


def test_a_model_of_format_1_is_a_start(own_toy, tmp_path):
    finetune(own_toy, V1_DEFAULTS, tmp_path / "exp", "finetune.epochs=1")
    model = Model.load(tmp_path / "exp")
    assert model.network.plan.model.head == "chain" and np.mean(model.valid_f1) > 0.7


def test_another_front_end_is_refused(own_toy, toy_detector, tmp_path):
    with pytest.raises(UserError, match=r"Leave features\.hop out"):
        finetune(own_toy, toy_detector, tmp_path / "exp", "features.hop=0.01")
