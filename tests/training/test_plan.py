"""The whole plan, front end included, on tiny synthetic corpora."""

import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
import yaml

from aedtk import UserError
from aedtk.config.draft import Draft
from aedtk.config.loading import load_config
from aedtk.data.datadir import write_datadir
from aedtk.data.events import Event
from aedtk.data.labels import LabelOptions
from aedtk.data.prepare import prepare
from aedtk.features.build import build_front_end
from aedtk.features.part import Part
from aedtk.features.store import FeatureStore
from aedtk.models.network import Network
from aedtk.training.planning import pilot
from aedtk.training.planning.system import plan_features, plan_system
from aedtk.training.sets import Sets

TESTS = Path(__file__).parents[1]
EXTREMES = runpy.run_path(str(TESTS / "benchmarks" / "extremes.py"))
CORPORA = EXTREMES["CORPORA"]
# Seconds a recording, and recordings for training.
SIZES = {"bats": (0.5, 4), "whales": (300, 4), "machines": (120, 4), "mixed_rates": (5, 10)}
SIZES |= {"gapless": (2, 4), "pitches": (6, 10), "long_tags": (60, 6), "500 kHz": (0.3, 4)}
CORPORA["500 kHz"] = CORPORA["bats"]._replace(
    play=EXTREMES["calls"]({"a": (0.002, [2e5, 1.8e5]), "b": (0.004, [1e5, 9e4])}, (0.01, 0.03)),
    rate=500_000,
)
PILOT_STEPS = pilot.STEPS


@pytest.fixture(autouse=True)
def _short_pilot(monkeypatch):
    monkeypatch.setattr(pilot, "STEPS", 1)


def sets_of(name, folder):
    seconds, recordings = SIZES[name]
    CORPORA[name] = CORPORA[name]._replace(seconds=seconds, recordings=recordings)
    EXTREMES["write_corpus"](name, folder)
    train, valid = (
        prepare(folder / part, folder / "data", LabelOptions(), False, False)
        for part in ("train", "valid")
    )
    return Sets([train], valid)


def plan_for(sets, folder, config=None, rate=8000):
    draft = Draft(config or {})
    features = plan_features(draft, sets, FeatureStore([folder / "feats.h5"]))
    return plan_system(draft, sets, build_front_end(features), rate)


def toy_sets(toy, suffix=""):
    return Sets([toy.read(f"few{suffix}")], toy.read(f"valid{suffix}"))


@pytest.mark.parametrize(
    ("name", "shortest", "lowest", "highest"),
    [
        ("whales", 1, 15, 35),
        ("machines", 20, 120, 1100),
        ("gapless", 0.1, 250, 6000),
        ("mixed_rates", 0.3, 900, 15_000),
        ("bats", 0.003, 45_000, 100_000),
        ("500 kHz", 0.002, 90_000, 200_000),
    ],
)
def test_the_plan_holds_every_class_in_time_and_frequency(
    tmp_path, name, shortest, lowest, highest
):
    plan = plan_for(sets_of(name, tmp_path), tmp_path, rate=CORPORA[name].rate)
    features, frame = plan.features, plan.features.hop * np.prod(plan.model.time_pool)
    centres = build_front_end(features).centres[: plan.model.bands]
    assert centres[0] <= lowest and highest <= centres[-1]
    assert features.sample_rate <= CORPORA[name].rate
    assert len(set(centres)) > 0.7 * len(centres)  # few bands share a bin
    assert shortest / 1000 < frame < shortest / 3 and features.window < shortest / 2
    assert plan.model.window > shortest and plan.model.edges


def test_a_low_sound_in_a_wide_recording_gets_a_low_rate(data_of, tmp_path):
    rng, times = np.random.default_rng(0), np.arange(48000 * 30) / 48000
    beeps = np.sin(2 * np.pi * 1000 * times) * np.sin(np.pi * times).clip(0)
    sets = [data_of(name, 30, [[(at, at + 1, "a") for at in range(0, 30, 2)]]) for name in "xy"]
    for data in sets:
        data.audio = {id_: tmp_path / path for id_, path in data.audio.items()}
        soundfile.write(*data.audio.values(), beeps / 5 + rng.normal(0, 0.01, len(times)), 48000)
    features = plan_for(Sets(sets[:1], sets[1]), tmp_path, rate=48000).features
    assert 2 * 1000 < features.sample_rate <= 12000


def test_the_pilot_gives_pitch_classes_fine_bands_and_no_shift(toy, tmp_path, monkeypatch):
    monkeypatch.setattr(pilot, "STEPS", PILOT_STEPS)
    pitches = plan_for(sets_of("pitches", tmp_path), tmp_path, rate=22050)
    tones = plan_for(toy_sets(toy), tmp_path)
    assert pitches.features.bands > tones.features.bands
    assert pitches.augment.band_shift == 0 < tones.augment.band_shift
    assert "pilot" in pitches.reasons["features.bands"]


def test_a_long_tagged_clip_is_one_bag(tmp_path):
    plan = plan_for(sets_of("long_tags", tmp_path), tmp_path, {"model.task": "detection"})
    assert plan.train.bag > 1 and plan.train.bag * plan.model.window == pytest.approx(60, rel=0.05)


@pytest.mark.parametrize(
    "settings",
    [
        "features.hop=0.0125",
        "features.hop=0.0123",
        "features.n_fft=64",
        "features.n_fft=1000",
        "features.bands=40",
        "features.bands=1",
        "features.window=0.5",
        "features.sample_rate=22050",
        "features.low=300 features.high=3000",
        "model.channels=[8]",
        "model.channels=[]",
        "model.time_pool=[3,1,1,1]",
        "model.band_pool=[4,4,4,2]",
        "model.bands=50",
        "model.window=0.001",
        "model.task=tagging",
        "model.relative_level=false model.edges=false",
        "train.batch_size=1 train.epochs=0.5 augment.band_shift=3",
    ],
)
def test_the_users_settings_win_and_the_rest_fits_around_them(toy, tmp_path, settings):
    config = load_config(None, settings.split())
    plan = plan_for(toy_sets(toy), tmp_path, config)
    for name, value in config.items():
        section, key = name.split(".")
        assert getattr(getattr(plan, section), key) == value
    if "features.bands" in config:
        assert plan.model.bands == plan.features.bands
    network = Network(plan, ["a", "b", "c"]).eval()
    assert network(torch.randn(1, 24, plan.features.bands)).isfinite().all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("features.low=5000", "half the rate"),
        ("features.window=1 features.n_fft=64", "must fit in n_fft"),
        ("model.edges=true model.task=tagging", "needs a detector"),
    ],
)
def test_settings_that_cannot_fit_the_data_are_explained(toy, tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        plan_for(toy_sets(toy), tmp_path, load_config(None, settings.split()))


@pytest.mark.parametrize(
    ("recipe", "suffix"), [("tut2017", ""), ("urbansed", ""), ("chime_home", "_tagged")]
)
def test_the_papers_configs_resolve_as_in_the_first_release(toy, tmp_path, recipe, suffix):
    config = load_config(TESTS.parent / "egs" / recipe / "conf" / "paper.yaml")
    plan = plan_for(toy_sets(toy, suffix), tmp_path, config)
    name = f"{recipe.replace('urbansed', 'tut2017')}_paper.yaml"
    now, then = (
        plan.model_dump(),
        yaml.safe_load((TESTS / "fixtures/v1_defaults" / name).read_text()),
    )
    if not plan.model.uses_chain_section:
        del then["chain"]
    assert {part: {key: now[part][key] for key in keys} for part, keys in then.items()} == then
    assert (plan.features.low, plan.features.high, plan.features.floor) == (0, None, 1e-10)
    assert not (plan.model.edges or plan.model.relative_level or plan.augment.dropouts)
    assert (plan.train.patience, plan.train.bag) == (0, 1)


@pytest.fixture
def folds(own_toy):
    """A work folder with no settings. Folds 1 and 2 differ only in their validation sets."""
    (own_toy.root / "small.yaml").write_text("")
    own_toy.feats.unlink()
    whole = own_toy.read("all")
    ids = list(whole.audio)
    for fold, valid in (("1", ids[32:36]), ("2", ids[36:40])):
        for part, chosen in {"train": ids[:10], "valid": valid, "test": ids[44:]}.items():
            write_datadir(whole.subset(chosen, own_toy.data(f"{fold}/{part}")), own_toy.data(""))
    for name in ("train", "valid"):
        shutil.rmtree(own_toy.data(name))
    return own_toy


def train_fold(toy, fold, out, *options):
    sets = {"train": f"{fold}/train", "valid": f"{fold}/valid", "options": options}
    return toy.train(out, "train.epochs=0.1", **sets)


def test_folds_with_equal_plans_share_features_and_training_extracts_no_more(folds, tmp_path):
    messages = folds.extract()
    assert messages.count("Plan for") == 2 and messages.count("56 extracted") == 1
    assert "extracted" not in train_fold(folds, 2, tmp_path / "exp")
    assert list(FeatureStore([folds.feats]).parts) == [folds.feats]


def test_the_plan_and_the_config_that_training_writes_describe_the_same_system(folds, tmp_path):
    train_fold(folds, 1, tmp_path / "exp")
    for name in ("plan.yaml", "config.yaml"):
        copy = shutil.copy(tmp_path / "exp" / name, tmp_path)
        assert "up to date" in train_fold(folds, 1, tmp_path / "exp", "--config", copy)
    lines = [line for line in (tmp_path / "plan.yaml").read_text().splitlines() if line[0] == " "]
    assert len(lines) > 20 and [line[2] == "#" for line in lines] == [True, False] * (
        len(lines) // 2
    )


def test_test_audio_and_labels_change_no_plan(folds, tmp_path):
    def planned():
        shutil.rmtree(folds.root / "all.h5.parts", ignore_errors=True)
        folds.extract()
        sets = Sets([folds.read("1/train")], folds.read("1/valid"))
        return plan_for(sets, tmp_path / str(len(sets.classes))), Part(folds.feats).settings

    before, whole = planned(), folds.read("all")
    for number, id_ in enumerate(folds.read("1/test").audio):
        soundfile.write(whole.audio[id_], np.sin(np.arange(96000 * 4) * (1 + number / 12)), 96000)
        whole.events[id_] = [Event(n / 20, n / 20 + 0.002, f"new{n}") for n in range(60)]
    whole.classes = whole.classes + [f"new{n}" for n in range(60)]
    for name in (
        "all",
        *(f"{fold}/{part}" for fold in "12" for part in ("train", "valid", "test")),
    ):
        ids = (folds.data(name) / "reco2dur").read_text().split()[::2]
        write_datadir(whole.subset(ids, folds.data(name)), folds.data(""))
    folds.feats.unlink()
    assert planned() == before


def test_one_event_or_silence_cannot_be_learnt_and_says_why(own_toy, tmp_path):
    (own_toy.root / "small.yaml").write_text("")
    few = own_toy.read("few")
    for path in few.audio.values():
        soundfile.write(path, np.zeros(32000), 8000)
    with pytest.raises(UserError, match="is silent, so it has no band"):
        own_toy.train(tmp_path / "exp", train="few")
    few.events = {id_: [Event(1, 2, "low")] * (id_ == "clip00") for id_ in few.audio}
    write_datadir(few)
    with pytest.raises(UserError, match="has only 1 labelled sound"):
        own_toy.train(tmp_path / "exp", train="few")


def test_labels_that_no_band_bears_out_are_doubted(own_toy, tmp_path):
    (own_toy.root / "small.yaml").write_text("")
    assert "No band tells" not in own_toy.train(tmp_path / "exp", "train.epochs=0.1")
    for seed, path in enumerate(own_toy.read("train").audio.values()):
        soundfile.write(path, np.random.default_rng(seed).normal(0, 0.1, 32000), 8000)
    assert "No band tells" in own_toy.train(tmp_path / "exp", "train.epochs=0.1")


def test_without_the_audio_the_plan_takes_the_stored_front_end(own_toy, tmp_path):
    shutil.rmtree(own_toy.root / "audio")
    (own_toy.root / "small.yaml").write_text("")
    own_toy.train(tmp_path / "exp", "train.epochs=0.1")
    plan = Draft(load_config(tmp_path / "exp" / "config.yaml")).plan()
    assert plan.features == Part(own_toy.feats).settings
    with pytest.raises(UserError, match=r"clip00\.wav: no such"):
        own_toy.train(tmp_path / "exp", "features.bands=32")
