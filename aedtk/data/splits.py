"""Stable splits that keep a group on one side and give every side every class where they can."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from aedtk.data.datadir import DataDir
from aedtk.data.partition import Item, draw, partition
from aedtk.data.time_split import split_in_time
from aedtk.errors import UserError

PARTS = ("train", "valid", "test")

Fold = dict[str, DataDir]  # by part
Folds = dict[str, Fold]

VALID_SHARE = 0.15


def part_shares(valid: float, test: float) -> dict[str, float]:
    """The share of each part. A part whose share is 0 is left out."""
    shares = {"train": 1 - valid - test, "valid": valid, "test": test}
    if not shares["train"] > 1e-9:
        raise UserError("--valid and --test leave nothing to train on. Keep their sum below 1.")
    return {part: share for part, share in shares.items() if share > 0}


def single_split(data: DataDir, valid: float, test: float, seed: int = 0) -> Folds:
    """The one fold `eval`. `valid` and `test` are shares of the audio."""
    shares = part_shares(valid, test)
    return {"eval": dict(zip(shares, divide(data, list(shares.values()), seed), strict=True))}


def k_folds(data: DataDir, k: int, valid: float = VALID_SHARE, seed: int = 0) -> Folds:
    """Folds 1 to k. Each recording is tested once; `valid` is a share of a fold's other audio."""
    # With the hold-out's draws, all of a fold's validation audio would come from one other fold.
    folds, tests = {}, divide(data, [1 / k] * k, (seed, "folds"))
    for number, test in enumerate(tests, 1):
        rest = _joined(data, [other for other in tests if other is not test])
        folds[str(number)] = {**hold_out(rest, valid, 0, seed + number), "test": test}
    return folds


def given_fold(
    data: DataDir, sides: Mapping[str, str], valid: float, test: float = 0, seed: int = 0
) -> Fold:
    """Each recording in the part that `sides` names. A missing part is held out from `train`."""
    members = {part: [id_ for id_, side in sides.items() if side == part] for part in PARTS}
    fold = {part: data.subset(ids, data.path) for part, ids in members.items() if ids}
    test = 0 if "test" in fold else test
    if "valid" not in fold:
        fold |= hold_out(fold["train"], valid, test, seed)
    elif test:
        fold |= single_split(fold["train"], 0, test, seed)["eval"]
    return {part: fold[part] for part in PARTS if part in fold}


def hold_out(data: DataDir, valid: float, test: float, seed: int) -> Fold:
    if not 0 < valid < 1:
        raise UserError(f"--valid is {valid:g}. Folds need a share above 0 and below 1.")
    return single_split(data, valid, test, seed)["eval"]


def divide(data: DataDir, shares: Sequence[float], salt: object) -> list[DataDir]:
    """One part a share. Recordings with events are split in time if there are too few of them."""
    groups = defaultdict(list)
    for id_ in sorted(data.audio):
        groups[data.groups.get(id_, id_)].append(id_)
    too_few = len(groups) < len(shares)
    if data.events is not None and (too_few or _one_holds_nearly_all(data, shares)):
        parts = split_in_time(data, list(groups.values()), shares)
        if all(any(map(part.classes_in, part.audio)) for part in parts):
            return parts
    if too_few:
        raise UserError(
            f"{len(groups)} {'groups' if data.groups else 'recordings'} can't be split into "
            f"{len(shares)} parts, since each stays on one side unless it has events enough to "
            "be split in time. Add labelled recordings, or ask for fewer parts."
        )
    items = [
        Item(
            draw(name, salt),
            sum(map(data.labelled_seconds, ids)),
            frozenset().union(*map(data.classes_in, ids)),
        )
        for name, ids in groups.items()
    ]
    members: list[list[str]] = [[] for _ in shares]
    for ids, side in zip(groups.values(), partition(items, shares), strict=True):
        members[side] += ids
    return [data.subset(ids, data.path) for ids in members]


def _one_holds_nearly_all(data: DataDir, shares: Sequence[float]) -> bool:
    """Whether the others are far too short for the parts that the longest recording isn't in."""
    longest = max(data.audio, key=data.labelled_seconds)
    others = 1 - data.labelled_seconds(longest) / sum(map(data.labelled_seconds, data.audio))
    return longest not in data.groups and others < (1 - max(shares)) / 3


def _joined(data: DataDir, parts: Sequence[DataDir]) -> DataDir:
    joined = data.subset((id_ for part in parts for id_ in part.audio), data.path)
    if parts[0].regions is None:
        return joined
    regions = {
        id_: sorted(region for part in parts for region in (part.regions or {}).get(id_, []))
        for id_ in joined.audio
    }
    return replace(joined, regions=regions)
