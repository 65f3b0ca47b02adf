"""A model from a few labels and the audio that it will search."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from aedtk.config.draft import Draft
from aedtk.config.schema import Plan
from aedtk.data.datadir import DataDir
from aedtk.data.events import Region
from aedtk.data.excerpts import Excerpt
from aedtk.features.build import build_front_end
from aedtk.features.extract import load_features
from aedtk.features.frontend import FrontEnd
from aedtk.features.part import Recording
from aedtk.features.store import FeatureStore
from aedtk.inference.excerpts import Example
from aedtk.models.model import Model
from aedtk.models.runtime import choose_device
from aedtk.review.search.features import archive_features, feature_file, plan_for_archive
from aedtk.review.search.self_training import SelfTraining
from aedtk.storage.files import fingerprint, locked
from aedtk.training.folder import SystemFolder
from aedtk.training.planning.system import plan_system
from aedtk.training.sets import Sets, digest
from aedtk.training.statistics import highest_rate, lowest_rates


def learn(
    sets: Sequence[DataDir],
    audio: Mapping[str, Path],
    folder: Path,
    report: Callable[[str], None],
    feats: Path | None = None,
    ngpu: int | None = None,
    earlier: Plan | None = None,
) -> Path:
    """Write a model for partly labelled sets to `folder`, and return its file.

    `earlier` is the plan of the model whose detections the later sets are verdicts on.
    """
    store, system = FeatureStore([feats or feature_file(folder)]), SystemFolder(folder)
    # Lengths and spacings show only if each recording is taken whole.
    whole = Sets([replace(data, regions=None) for data in sets], None)
    draft = plan_for_archive(_following(earlier), whole, store)
    front_end = build_front_end(draft.plan().features)
    labelled = _labelled(sets, store, front_end)
    report("Reading the recordings")
    archive = archive_features(store, audio, front_end)
    marked = {example.recording.entry.checksum for example in labelled}
    unmarked = [
        Example(_blank(each), each)
        for each in archive.values()
        if each.entry.checksum not in marked
    ]
    plan = plan_system(draft, whole, front_end, highest_rate(labelled))
    wanted = fingerprint(plan.model_dump(), whole.classes, digest(labelled + unmarked))
    with locked(system.model):
        if (found := system.finished_fingerprint()) != wanted:
            first = Sets([replace(sets[0], regions=None)], None) if sets[1:] else whole
            learner = SelfTraining(plan, whole, first, front_end, choose_device(ngpu))
            decoder = learner.run(labelled, unmarked, report).to_dict()
            if found:
                system.move_aside(found)
            rates = lowest_rates(labelled, whole.classes, front_end)
            unknown_f1 = [0.0] * len(rates)
            system.finish(Model(front_end, learner.network, decoder, unknown_f1, rates, wanted), [])
    return system.model


def _following(earlier: Plan | None) -> Draft:
    """Verdicts are scattered, so they would hide the sounds' band and rhythm from a new plan."""
    draft, reason = Draft({}), "That of the model that was reviewed"
    if earlier and earlier.features.is_log_mel and earlier.model.edges:
        for key, value in earlier.features:
            draft.choose(f"features.{key}", value, reason)
        draft.choose("model.window", earlier.model.window, reason)
        if len(earlier.model.time_pool) == len(draft["model.channels"]):
            draft.choose("model.time_pool", earlier.model.time_pool, reason)
    return draft


def _labelled(sets: Sequence[DataDir], store: FeatureStore, front_end: FrontEnd) -> list[Example]:
    """Each recording once and whole, with all that any of the sets knows of it."""
    by_content: dict[int, Example] = {}
    for data in sets:
        for id_, recording in load_features(store, data, front_end).items():
            blank = Example(_blank(recording), recording)
            excerpt = by_content.setdefault(recording.entry.checksum, blank).excerpt
            events = data.events[id_] if data.events else []
            excerpt.events.extend(event for event in events if event not in excerpt.events)
            excerpt.regions.extend(data.regions[id_] if data.regions else [Region(0, excerpt.stop)])
    return list(by_content.values())


def _blank(recording: Recording) -> Excerpt:
    return Excerpt(recording.id, 0, recording.seconds, [], [], True)
