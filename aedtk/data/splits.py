"""Seeded splits that keep a group on one side and give every side every class where they can."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from aedtk.data.datadir import DataDir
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
    folds = {}
    for number, test in enumerate(divide(data, [1 / k] * k, seed), 1):
        rest = data.subset(set(data.audio).difference(test.audio), data.path)
        folds[str(number)] = {**hold_out(rest, valid, 0, seed), "test": test}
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


def divide(data: DataDir, shares: Sequence[float], seed: int) -> list[DataDir]:
    return [data.subset(ids, data.path) for ids in partition(data, data.audio, shares, seed)]


def partition(
    data: DataDir, ids: Iterable[str], shares: Sequence[float], seed: int
) -> list[list[str]]:
    """One list of ids a share. A class too rare for every part goes to the largest ones."""
    members: dict[tuple[bool, str], list[str]] = defaultdict(list)
    for id_ in sorted(ids):
        members[id_ in data.groups, data.groups.get(id_, id_)].append(id_)
    if len(members) < len(shares):
        raise UserError(
            f"{len(members)} {'groups' if data.groups else 'recordings'} can't be split into "
            f"{len(shares)} parts, since each stays on one side. Add recordings, cut long ones "
            "into several files, or ask for fewer parts."
        )
    groups = list(members.values())
    random.Random(seed).shuffle(groups)
    seconds = [sum(data.durations[id_] for id_ in group) for group in groups]
    contents = []  # a group's seconds of audio by class; "" is audio with no labels
    for group in groups:
        content: dict[str, float] = defaultdict(float)
        for id_ in group:
            for label in sorted(data.classes_in(id_)) or [""]:
                content[label] += data.durations[id_]
        contents.append(content)

    sides = _stratify(contents, seconds, shares)
    _fill_gaps(sides, contents, len(shares))
    parts: list[list[str]] = [[] for _ in shares]
    for group, side in zip(groups, sides, strict=True):
        parts[side] += group
    return [sorted(part) for part in parts]


def _holders(contents: Sequence[Mapping[str, float]]) -> dict[str, list[int]]:
    """The groups that hold each class, the rarest class first."""
    holders = defaultdict(list)
    for group, content in enumerate(contents):
        for label in content:
            holders[label].append(group)
    return dict(sorted(holders.items(), key=lambda item: (not item[0], len(item[1]), item[0])))


def _stratify(
    contents: Sequence[Mapping[str, float]], seconds: list[float], shares: Sequence[float]
) -> list[int]:
    """Iterative stratification: each group goes where its rarest class is wanted most."""
    holders, parts = _holders(contents), range(len(shares))
    totals = {label: sum(contents[g][label] for g in held) for label, held in holders.items()}
    have: list[dict[str, float]] = [defaultdict(float) for _ in parts]
    sizes, total = [0.0 for _ in parts], sum(seconds)
    sides = [-1] * len(contents)
    for label, held in holders.items():
        # Long groups first, so that short ones can even out the shares.
        for group in sorted(held, key=lambda g: -round(math.log2(seconds[g]))):
            if sides[group] >= 0:
                continue
            # How full each part would be, of this class and of audio, halfway through the group.
            of_class = [
                (have[p][label] + contents[group][label] / 2) / totals[label] for p in parts
            ]
            of_audio = [(sizes[p] + seconds[group] / 2) / total for p in parts]
            ranks = [(have[p][label] > 0, (of_class[p] + of_audio[p]) / shares[p]) for p in parts]
            sides[group] = side = ranks.index(min(ranks))
            sizes[side] += seconds[group]
            for other, amount in contents[group].items():
                have[side][other] += amount
    return sides


def _fill_gaps(sides: list[int], contents: Sequence[Mapping[str, float]], parts: int) -> None:
    """Move a group to a part that is empty or lacks a class, if its own part can spare it."""
    counts = [Counter[str]() for _ in range(parts)]
    for side, content in zip(sides, contents, strict=True):
        counts[side].update(iter(content))

    def move(group: int, side: int) -> None:
        counts[sides[group]].subtract(iter(contents[group]))
        counts[side].update(iter(contents[group]))
        sides[group] = side

    def loss(group: int) -> int:
        return sum(counts[sides[group]][label] == 1 for label in contents[group] if label)

    holders = _holders(contents)
    for side in range(parts):
        for label, held in holders.items():
            if label and not counts[side][label]:
                spare = next((group for group in held if not loss(group)), None)
                if spare is not None:
                    move(spare, side)
        sizes = Counter(sides)
        if not sizes[side]:
            move(min((g for g, at in enumerate(sides) if sizes[at] > 1), key=loss), side)
