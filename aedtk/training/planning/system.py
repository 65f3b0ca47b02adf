"""The whole plan for one system."""

import json
import math
from collections.abc import Sequence
from contextlib import nullcontext, suppress

import numpy as np

from aedtk import __version__
from aedtk.config.draft import Draft
from aedtk.config.schema import DEFAULTS, Features, Plan
from aedtk.errors import UserError, some
from aedtk.features.frontend import FrontEnd
from aedtk.features.store import FeatureStore
from aedtk.scoring.tolerance import are_points
from aedtk.storage.files import fingerprint, locked, write_text
from aedtk.training.batches import chunk_count
from aedtk.training.planning.front_end import plan_front_end
from aedtk.training.planning.timing import duration, plan_windows, time_scale
from aedtk.training.sets import Sets

LOW_FLOOR = 1e-20
UNITS_PER_CLASS, UNIT_LIMITS = 2, (64, 256)
GRU_HEAD_UNITS = 32
BATCH_FRAMES, BATCH_LIMITS = 3200, (8, 64)
# Steps for an hour of 20 ms frames, and how they grow with the corpus. A small one is repeated.
EVENT_STEPS, EVENT_GROWTH, LEAST_STEPS = 1500, 0.5, 800
TAG_STEPS, TAG_GROWTH = 2250, 0.3
FRAMES_PER_HOUR = 180_000
PATIENCE, STEADY_VALIDATION_EVENTS = 3, 300
MOST_STRETCH = 0.3
DENSE_SHARE = 0.75  # of the audio, filled by events


def is_log_mel(draft: Draft) -> bool:
    return draft["features.front_end"] == "log_mel" and draft["features.pretrained"] is None


def plan_level(draft: Draft) -> None:
    if draft.choose(
        "model.relative_level", is_log_mel(draft), "Log-mel bands are made independent of gain"
    ):
        draft.choose("features.floor", LOW_FLOOR, "Below the quietest recording")


def plan_features(draft: Draft, sets: Sets, store: FeatureStore) -> Features:
    """The front end. It is stored beside the features, for a fold's other heads and seeds."""
    labelled = [*sets.strong.parts, *sets.weak.parts, *sets.valid.parts]
    keys = [store.content_key(data, id_) for data, _ in labelled for id_ in data.audio]
    if None in keys:
        _adopt_stored(draft, sets, store)
    plan_level(draft)
    if not is_log_mel(draft) or None in keys:
        return draft.plan().features

    relevant = ("features.", "model.time_pool", "model.band", "augment.band_shift")
    given = {key: value for key, value in draft.values.items() if key.startswith(relevant)}
    labels = [excerpt[1:] for _, excerpts in labelled for excerpt in excerpts]
    path = store.folder / f"plan.{fingerprint(__version__, given, keys, labels)}.json"
    with locked(store.path) if store.is_writable else nullcontext():
        choices = None
        with suppress(FileNotFoundError, ValueError):
            choices = json.loads(path.read_bytes())
        if choices is None:
            plan_front_end(trial := draft.copy(), sets)
            choices = [(k, v, trial.reasons[k]) for k, v in trial.values.items() if k not in draft]
            if choices and store.is_writable:
                write_text(path, json.dumps(choices))
    for choice in choices:
        draft.choose(*choice)
    return draft.plan().features


def plan_system(draft: Draft, sets: Sets, front_end: FrontEnd, recorded_rate: int) -> Plan:
    """All that follows the front end. `recorded_rate` is the training audio's highest."""
    has_events = bool(sets.strong.reference.totals.any())
    draft.choose(
        "model.task",
        "detection" if has_events else "tagging",
        "The labels have times" if has_events else "The labels are tags",
    )
    draft.choose("model.head", "linear", "The cheapest, and as good unless classes form chords")
    if draft["model.head"] == "gru" and not draft.choose("chain.units", GRU_HEAD_UNITS, "Small"):
        raise UserError("The gru head needs a GRU. Set chain.units above 0, or use the chain head.")
    for_events = (
        has_events and draft["model.task"] == "detection" and draft["decode.tuning"] == "events"
    )
    draft.choose(
        "model.edges", for_events, "Onsets and offsets are learnt where events are the goal"
    )
    if draft["model.edges"] and not for_events:
        raise UserError(
            "model.edges needs a detector, timed labels and decode.tuning=events. Leave it out."
        )
    draft.choose("model.background", *_background(sets))
    frame = _plan_encoder(draft, sets, front_end, recorded_rate)
    plan_windows(draft, sets, frame)
    _plan_training(draft, sets, front_end.hop)
    return draft.plan()


def chain_order(plan: Plan, sets: Sets, baseline_f1: Sequence[float] = ()) -> list[str]:
    """The classes in the order that `chain.order` names. Ties keep the order of classes.txt."""
    order, classes = plan.chain.order, sets.classes
    if isinstance(order, list):
        if sorted(order) != sorted(classes):
            raise UserError(
                f"chain.order must list each class once: {some(classes, 20)}. "
                f"It lists {some(order, 20) or 'none'}."
            )
        return order
    if order == "random":
        keys = np.random.default_rng(plan.chain.order_seed).permutation(len(classes))
    else:
        keys = np.array(baseline_f1) if order.endswith("f1") else sets.counts
    keys = -keys if order.startswith("higher") else keys
    return [classes[index] for index in keys.argsort(kind="stable")]


def _adopt_stored(draft: Draft, sets: Sets, store: FeatureStore) -> None:
    """Without the audio, the front end has to be one whose features are there."""
    wanted = set(sets.valid.sources[0].audio)
    for part in store.parts.values():
        stored = {f"features.{key}": value for key, value in part.settings.model_dump().items()}
        if wanted & part.by_id.keys() and all(
            draft[k] == v for k, v in stored.items() if k in draft
        ):
            for key, value in stored.items():
                draft.choose(key, value, f"That of {part.path.name}, since audio is missing")
            return


def _plan_encoder(draft: Draft, sets: Sets, front_end: FrontEnd, recorded_rate: int) -> float:
    """Returns an output frame's seconds."""
    blocks = len(draft["model.channels"])
    if draft["features.pretrained"] or not blocks:  # an embedding has no axis to convolve along
        draft.values |= {"model.channels": [], "model.band_pool": []}
    if draft["features.pretrained"]:
        draft.values |= {"model.background": 0, "model.relative_level": False}
    if not is_log_mel(draft):
        draft.choose("model.background", 0, "It suits log-mel bands")
    if draft["features.tuned_layers"]:
        draft.choose("model.input_norm", True, "The tuned layers' output changes in training")
    width = draft.get("model.bands", front_end.width)
    halvings = math.floor(math.log2(max(1, width / 2)))
    pools = [1 + (block < halvings and width % 2 ** (block + 1) == 0) for block in range(blocks)]
    pool = math.prod(
        draft.choose("model.band_pool", pools, "Each block halves the bands, down to two")
    )
    usable = min(math.ceil(front_end.usable_width(recorded_rate) / pool), front_end.width // pool)
    bands = draft.choose("model.bands", max(1, usable) * pool, "Those that the recordings can fill")
    if bands > front_end.width or bands % pool:
        raise UserError(
            f"The model reads {bands} of {front_end.width} bands, which model.band_pool "
            f"{draft['model.band_pool']} must divide. Change features.bands or model.band_pool."
        )
    scale = time_scale(sets, recorded_rate)
    halvings = math.floor(math.log2(max(1, 1.3 * scale.frame / front_end.hop)))
    pools = [1 + (block < halvings) for block in range(blocks or halvings)]
    reason = f"{scale.reason}, so an output frame lasts about {duration(scale.frame)}"
    stride = math.prod(draft.choose("model.time_pool", pools, reason))
    units = int(np.clip(UNITS_PER_CLASS * np.count_nonzero(sets.counts), *UNIT_LIMITS))
    draft.choose(
        "model.gru_units", units, f"Two a class, from {UNIT_LIMITS[0]} to {UNIT_LIMITS[1]}"
    )
    return stride * front_end.hop


def _plan_training(draft: Draft, sets: Sets, hop: float) -> None:
    window = draft["model.window"] / hop
    hours = sum(kind.seconds for kind in sets.kinds) / hop / FRAMES_PER_HOUR
    if draft["model.task"] == "tagging" or sets.weak.excerpts or sets.unlabelled.excerpts:
        frames, steps = 2 * BATCH_FRAMES, TAG_STEPS * max(hours, 0.04) ** TAG_GROWTH
        least, patience = 12, 0
    else:
        frames, steps = BATCH_FRAMES, max(LEAST_STEPS, EVENT_STEPS * hours**EVENT_GROWTH)
        is_noisy = sets.valid.reference.totals.sum() < STEADY_VALIDATION_EVENTS
        least, patience = BATCH_LIMITS[0], PATIENCE * (2 if is_noisy else 1)
    rows = int(
        np.clip(
            round(frames * min(1, 64 / draft["features.bands"]) / window), least, BATCH_LIMITS[1]
        )
    )
    rows = draft.choose("train.batch_size", rows, f"About {rows * window:.0f} frames")
    steps *= min(1, rows / (2 * draft["train.bag"]))  # a step takes two bags, however large
    if "train.epochs" in draft:
        draft.choose("train.patience", 0, "The config sets the length")
    draft.choose(
        "train.patience", patience, "Validations with no gain that end training; 0 for none"
    )
    chunks = sum(chunk_count(e.seconds / hop, window) for kind in sets.kinds for e in kind.excerpts)
    epochs = float(f"{steps / math.ceil(chunks / rows):.2g}")
    draft.choose(
        "train.epochs", epochs, f"About {steps:.0f} steps, which grow slowly with the data"
    )
    dropouts = 0.1 if draft["model.relative_level"] else 0.0
    draft.choose("augment.dropouts", dropouts, "Digital silence must not look like an edge")
    draft.choose("augment.stretch", *_stretch(sets))


def _background(sets: Sets) -> tuple[float, str]:
    events = sets.strong.reference.events
    if are_points(events.length) or events.length.sum() > sets.strong.seconds * DENSE_SHARE:
        return 0.0, "A band's recent level is that of the events themselves, so none is removed"
    return DEFAULTS["model.background"], "Removing a part makes sounds alike over any background"


def _stretch(sets: Sets) -> tuple[float, str]:
    """A class whose length hardly varies is partly known by it."""
    events = sets.strong.reference.events
    events = events.take(events.length > 0)
    if len(events.label) < 5 * np.count_nonzero(sets.counts):
        return MOST_STRETCH, "Nothing shows that lengths are fixed"
    spread = np.abs(np.log(events.length / sets.typical_lengths()[events.label]))
    stretch = round(float(np.clip(np.quantile(spread, 0.7), 0.1, MOST_STRETCH)), 2)
    return stretch, "As much as a class's events vary in length"
