"""`extract-feats`: the features that each fold's plan asks for."""

from collections.abc import Iterator
from pathlib import Path

from aedtk.config import plugins
from aedtk.config.draft import Draft
from aedtk.config.loading import Config
from aedtk.config.schema import Features
from aedtk.console import say
from aedtk.data.datadir import DataDir, read_datadir
from aedtk.features.build import build_front_end
from aedtk.features.extract import extract_features
from aedtk.features.store import FeatureStore
from aedtk.models.runtime import choose_device
from aedtk.training.planning.front_end import KEYS
from aedtk.training.planning.system import is_log_mel, plan_features, plan_level
from aedtk.training.sets import Sets


def extract_planned(
    data: DataDir, feats: Path, config: Config, jobs: int | None, ngpu: int | None = None
) -> None:
    """Folds with equal plans share their features."""
    plugins.import_named(config)
    store, device = FeatureStore([feats]), choose_device(ngpu)
    for settings in {
        each.model_dump_json(): each for each in _front_ends(data, store, config)
    }.values():
        front_end = build_front_end(settings)
        front_end.use_device(device)
        extract_features(store, data, front_end, jobs)


def _front_ends(data: DataDir, store: FeatureStore, config: Config) -> Iterator[Features]:
    """Those of the folds that `data` belongs to, or else those that the store already has."""
    draft = Draft(config)
    plan_level(draft)
    if not is_log_mel(draft) or all(key in draft for key in KEYS):
        yield draft.plan().features
        return
    folds = list(_folds(data.path))
    for fold in folds:
        sets = Sets([read_datadir(fold / "train")], read_datadir(fold / "valid"))
        settings = plan_features(Draft(config), sets, store)
        say(
            f"Plan for {fold}: {settings.bands} bands at {settings.sample_rate} Hz, "
            f"a window of {settings.window * 1000:.3g} ms every {settings.hop * 1000:.3g} ms"
        )
        yield settings
    if folds:
        return
    stored = [part.settings for part in store.parts.values()]
    fitting = [
        s
        for s in stored
        if all(draft[f"features.{k}"] == v for k, v in s if f"features.{k}" in draft)
    ]
    yield from fitting
    if not fitting:
        say(
            f"{data.path} belongs to no fold with train and valid parts, so it gets the standard "
            "front end. aedtk train adds other features if its plan needs them."
        )
        yield draft.plan().features


def _folds(path: Path) -> Iterator[Path]:
    """For all/, the folds beside it. For a fold's part, or a set beside the parts, that fold."""
    parent = path.parent if path.name else path.absolute().parent
    for fold in (parent, *sorted(parent.glob("*")) * (path.resolve().name == "all")):
        if all((fold / part / "wav.scp").is_file() for part in ("train", "valid")):
            yield fold
