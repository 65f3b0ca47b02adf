"""The features of the audio that is searched, which later searches reuse."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from aedtk.config.draft import Draft
from aedtk.data.audio import audio_info
from aedtk.data.datadir import DataDir
from aedtk.errors import UserError
from aedtk.features.extract import extract_features
from aedtk.features.frontend import FrontEnd
from aedtk.features.part import Recording
from aedtk.features.store import FeatureStore
from aedtk.training.planning.system import MOST_STRETCH, plan_features
from aedtk.training.sets import Sets

MOST_BYTES = 20 << 30  # of features, and at most half of the free disk
SIMILAR = 1.6  # a stored front end serves if its hop and window are within this factor


def feature_file(folder: Path) -> Path:
    """Beside the model's folder, so that the models in one place share it."""
    return folder.absolute().parent / "search_features.h5"


def plan_for_archive(draft: Draft, sets: Sets, store: FeatureStore) -> Draft:
    """The examples' front end, or a stored one that is much the same."""
    draft.choose(
        "augment.stretch",
        MOST_STRETCH,
        "A few examples don't show how lengths vary",
    )
    planned = draft.copy()
    wanted = plan_features(planned, sets, store)
    for part in store.parts.values():
        stored = part.settings
        ratios = np.array([stored.hop / wanted.hop, stored.window / wanted.window])
        covers = stored.low <= wanted.low and _top(stored.high, stored.sample_rate) >= _top(
            wanted.high, wanted.sample_rate
        )
        is_like = (stored.pretrained, stored.floor) == (
            None,
            wanted.floor,
        ) and stored.bands >= wanted.bands
        if covers and is_like and np.abs(np.log(ratios)).max() < np.log(SIMILAR):
            for key, value in stored:
                draft.choose(f"features.{key}", value, "That of the archive's stored features")
            break
    for key, value in planned.values.items():
        draft.choose(key, value, planned.reasons.get(key, ""))
    return draft


def archive_features(
    store: FeatureStore, audio: Mapping[str, Path], front_end: FrontEnd
) -> dict[str, Recording]:
    """Those of all readable recordings or, if they would fill the disk, of a fixed sample."""
    durations = {}
    for name, path in audio.items():
        with suppress(UserError, OSError):  # detection names such files
            durations[name] = audio_info(path).seconds
    data = DataDir(store.path, {name: audio[name] for name in durations}, durations, [])
    stored = store.find(data, front_end, verify=False)
    names = np.random.default_rng(0).permutation(sorted(durations)).tolist()
    sizes = np.array([durations[name] * front_end.width * 4 / front_end.hop for name in names])
    new_sizes = sizes * [name not in stored for name in names]
    free = shutil.disk_usage(next(filter(Path.exists, store.path.absolute().parents))).free
    fit = (sizes.cumsum() <= MOST_BYTES) & (new_sizes.cumsum() <= free / 2)
    data = data.subset(names[: max(1, fit.sum())], store.path)
    with suppress(UserError):
        extract_features(store, data, front_end, verify=True)
    store.refresh()
    return store.find(data, front_end, verify=False)


def _top(high: float | None, rate: int) -> float:
    return high or rate / 2
