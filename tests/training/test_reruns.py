"""What running `aedtk train` again does to a system's folder."""

import json
import os
import shutil
from itertools import count
from pathlib import Path

import pytest
import torch

from aedtk import UserError
from aedtk.models.tensor_file import load_tensors
from aedtk.training import loop
from aedtk.training.objective import Objective
from aedtk.training.validation import Validation


def model_in(folder):
    return (folder / "model.safetensors").read_bytes()


def at_step(monkeypatch, step, change):
    """Checkpoint after every step, and pass the loss of this one through `change`."""
    original, steps = Objective.__call__, iter(range(1, 10**6))

    def objective(*arguments):
        return change(original(*arguments)) if next(steps) == step else original(*arguments)

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", -1)
    monkeypatch.setattr(Objective, "__call__", objective)


def power_cut(*_):
    raise UserError("power cut")


def interrupt(toy, folder, step, *settings, **keywords):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(UserError, match="power cut"):
        at_step(patch, step, power_cut)
        toy.train(folder, *settings, **keywords)


def test_only_what_training_depends_on_makes_it_train_again(own_toy, tmp_path):
    def trains(*settings):
        return "Training" in own_toy.train(tmp_path / "exp", "train.epochs=1", *settings)

    def replace_audio(name):
        shutil.copy(own_toy.root / "audio" / "clip55.wav", own_toy.root / "audio" / f"{name}.wav")

    def change_labels(name):
        path = own_toy.data(name) / "events.tsv"
        path.write_text(path.read_text().replace("\tlow", "\thigh", 1))

    assert trains() and not trains()
    assert not trains("chain.units=3", "finetune.epochs=3", "mfom.repeats=3")
    replace_audio("clip50")
    change_labels("test")
    os.utime(own_toy.root / "audio" / "clip00.wav", (0, 0))
    own_toy.extract()
    assert not trains()

    replace_audio("clip00")
    assert trains()
    for name in ("train", "valid"):
        change_labels(name)
        assert trains()
    assert trains("train.seed=7")


def test_a_finished_system_is_moved_aside_with_its_results(toy, tmp_path, contents):
    toy.train(tmp_path)
    toy.decode(tmp_path, tmp_path, "--frame-scores")
    before = {name: data for name, data in contents(tmp_path).items() if name[0] != "."}
    messages = toy.train(tmp_path, "train.seed=7")
    (previous,) = (tmp_path / "previous").iterdir()
    assert str(previous) in messages and before.items() <= contents(previous).items()
    assert model_in(tmp_path) != model_in(previous) and not (tmp_path / "events.tsv").exists()


def test_models_that_cannot_be_read_are_all_kept(toy, tmp_path):
    for data in (b"from a newer version", b"damaged"):
        (tmp_path / "model.safetensors").write_bytes(data)
        toy.train(tmp_path, "train.epochs=1")
    kept = {model_in(folder) for folder in (tmp_path / "previous").iterdir()}
    assert kept == {b"from a newer version", b"damaged"}


def test_a_users_config_in_the_folder_is_kept(toy, tmp_path, contents):
    (tmp_path / "config.yaml").write_text("# mine\n")
    toy.train(tmp_path, "train.epochs=1")
    assert b"# mine\n" in contents(tmp_path).values()


def test_the_resolved_config_describes_the_same_system(own_toy, tmp_path):
    own_toy.train(tmp_path / "exp", "model.head=chain", "model.window=auto", "model.bands=auto")
    shutil.copy(tmp_path / "exp" / "config.yaml", own_toy.root / "small.yaml")
    assert "up to date" in own_toy.train(tmp_path / "exp")


def test_a_run_on_the_folders_own_config_resumes_and_leaves_no_clutter(toy, tmp_path):
    toy.train(tmp_path)
    own = {"options": ["--config", tmp_path / "config.yaml"]}
    interrupt(toy, tmp_path, 3, "train.seed=7", **own)
    (tmp_path / ".1.partial.history.json").touch()
    assert "Resuming" in toy.train(tmp_path, "train.seed=7", **own)
    assert "seed: 7" in (tmp_path / "config.yaml").read_text()
    assert not [*tmp_path.glob("config.*.yaml"), *tmp_path.rglob(".*partial*")]


def test_a_moved_work_folder_redoes_nothing(own_toy, tmp_path):
    own_toy.train(own_toy.root / "exp")
    own_toy.decode(own_toy.root / "exp", own_toy.root / "exp")
    events = (own_toy.root / "exp" / "events.tsv").read_bytes()
    own_toy.root = own_toy.root.rename(tmp_path / "a new place")
    assert "up to date" in own_toy.extract() and "up to date" in own_toy.train(own_toy.root / "exp")
    own_toy.decode(own_toy.root / "exp", own_toy.root / "exp")
    assert (own_toy.root / "exp" / "events.tsv").read_bytes() == events


@pytest.mark.parametrize(
    ("settings", "extra"),
    [
        (("model.dropout=0.2", "augment.mix=0.5", "augment.stretch=0.2"), None),
        (("model.head=chain", "chain.feedback=decision", "train.keep=best"), "rest_unlabelled"),
        (("train.optimizer=muon", "train.bfloat16=true", "model.background=0.5"), None),
        (("train.optimizer=sgd", "train.crops=fixed", "train.keep=last"), "rest_tagged"),
    ],
)
def test_a_resumed_run_ends_with_the_same_bytes(toy, tmp_path, settings, extra):
    sets = {"train": "few", "options": ["--extra", toy.data(extra)]} if extra else {}
    toy.train(tmp_path / "calm", *settings, **sets)
    for steps in (4, 8):
        interrupt(toy, tmp_path / "cut", steps, *settings, **sets)
    assert "Resuming at step 10" in toy.train(tmp_path / "cut", *settings, **sets)
    assert model_in(tmp_path / "cut") == model_in(tmp_path / "calm")
    assert not (tmp_path / "cut" / "checkpoint.safetensors").exists()


def test_a_checkpoint_of_other_settings_is_kept_and_a_damaged_one_is_named(toy, tmp_path):
    interrupt(toy, tmp_path, 3)
    unfinished = (tmp_path / "checkpoint.safetensors").read_bytes()
    assert "Resuming" not in toy.train(tmp_path, "train.seed=7")
    assert [path.read_bytes() for path in tmp_path.glob("previous/*/check*")] == [unfinished]
    interrupt(toy, tmp_path, 3)
    os.truncate(tmp_path / "checkpoint.safetensors", 5000)
    with pytest.raises(UserError, match=r"checkpoint\.safetensors is damaged.*Delete it"):
        toy.train(tmp_path)


def test_a_loss_that_is_not_finite_keeps_the_last_good_checkpoint(toy, tmp_path, monkeypatch):
    at_step(monkeypatch, 6, lambda loss: loss * torch.nan)
    with pytest.raises(UserError, match=r"no longer finite by step 6.*last good state"):
        toy.train(tmp_path)
    tensors, about = load_tensors(tmp_path / "checkpoint.safetensors", "checkpoint", "")
    assert about["step"] == 5 and all(tensor.isfinite().all() for tensor in tensors.values())
    assert not (tmp_path / "model.safetensors").exists()


def test_a_checkpoint_of_format_1_is_kept(toy, tmp_path):
    old = Path(__file__).parents[1] / "fixtures" / "v1" / "checkpoint.safetensors"
    shutil.copy(old, tmp_path)
    messages = toy.train(tmp_path)
    (kept,) = tmp_path.glob("previous/*/checkpoint.safetensors")
    assert kept.read_bytes() == old.read_bytes() and str(kept.parent) in messages


@pytest.mark.parametrize("keep", ["average", "best"])
def test_a_run_that_stops_early_ends_alike_wherever_it_is_cut(toy, tmp_path, monkeypatch, keep):
    settings = "train.epochs=20", "train.patience=2", f"train.keep={keep}"
    assert "stopped gaining" in toy.train(tmp_path / "calm", *settings, train="few")
    history = json.loads((tmp_path / "calm" / "history.json").read_text())
    assert history[-1]["epoch"] < 20
    interrupt(toy, tmp_path / "before", history[-1]["step"], *settings, train="few")
    with monkeypatch.context() as patch, pytest.raises(UserError, match="power cut"):
        patch.setattr(loop, "CHECKPOINT_SECONDS", -1)
        patch.setattr("aedtk.training.folder.SystemFolder.finish", power_cut)
        toy.train(tmp_path / "after", *settings, train="few")
    for name in ("before", "after"):
        assert "Resuming" in toy.train(tmp_path / name, *settings, train="few")
        assert model_in(tmp_path / name) == model_in(tmp_path / "calm")


@pytest.mark.parametrize(
    ("gain", "patience", "stops"), [(0, 2, True), (0.05, 2, False), (0, 0, False)]
)
def test_training_goes_on_while_validation_gains(toy, tmp_path, monkeypatch, gain, patience, stops):
    tune, figures = Validation.tune, count(0.3, gain)
    monkeypatch.setattr(
        Validation, "tune", lambda *a, **k: tune(*a, **k)._replace(figure=next(figures))
    )
    toy.train(tmp_path, "train.epochs=10", f"train.patience={patience}", train="few")
    assert (json.loads((tmp_path / "history.json").read_text())[-1]["epoch"] < 10) == stops


def test_a_system_that_comes_back_replaces_nothing_under_previous(toy, tmp_path, contents):
    for turn, seed in enumerate((0, 1, 0, 1)):
        toy.train(tmp_path, "train.epochs=1", f"train.seed={seed}", train="few")
        (tmp_path / "events.tsv").write_text(f"corrected {turn}")
    assert {f"corrected {turn}".encode() for turn in range(4)} <= set(contents(tmp_path).values())


def test_tensorboard_shows_a_resumed_run_once_and_causes_no_retraining(toy, tmp_path):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    interrupt(toy, tmp_path, 6, "train.tensorboard=true")
    toy.train(tmp_path, "train.tensorboard=true")
    shown = events.EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("loss")
    history = json.loads((tmp_path / "history.json").read_text())
    assert [each.step for each in shown] == [point["step"] for point in history]
    assert [each.value for each in shown] == pytest.approx([point["loss"] for point in history])
    assert "up to date" in toy.train(tmp_path)
