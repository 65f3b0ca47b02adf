import random
from functools import partial
from itertools import combinations, pairwise
from pathlib import Path

import pytest

from aedtk.data import splits
from aedtk.data.datadir import DataDir, check_disjoint
from aedtk.data.events import Event, Region
from aedtk.data.regions import intersection
from aedtk.data.sources import sources_by_name
from aedtk.errors import UserError


def ids_of(folds):
    return {name: {part: list(fold[part].audio) for part in fold} for name, fold in folds.items()}


def single_split(*arguments, **options):
    return ids_of(splits.single_split(*arguments, **options))


def k_folds(*arguments, **options):
    return ids_of(splits.k_folds(*arguments, **options))


def tagged(tags, groups=None):
    classes = sorted({tag for listed in tags.values() for tag in listed})
    audio, durations = {id_: Path(id_) for id_ in tags}, dict.fromkeys(tags, 10.0)
    return DataDir(Path("data"), audio, durations, classes, tags=tags, groups=groups or {})


def skewed(seed):
    """300 clips in 60 groups. The class `rare` is in only three groups."""
    rng = random.Random(seed)
    tags = {f"r{n}": rng.sample("abcdefgh", rng.randrange(3)) for n in range(300)}
    for n in (0, 1, 2):
        tags[f"r{n}"].append("rare")
    return tagged(tags, {f"r{n}": f"g{n % 60}" for n in range(300)})


@pytest.mark.parametrize("seed", range(8))
def test_a_split_keeps_groups_whole_covers_every_class_and_is_near_its_shares(seed):
    data = skewed(seed)
    fold = single_split(data, 0.2, 0.1, seed)["eval"]
    assert sorted(id_ for ids in fold.values() for id_ in ids) == sorted(data.audio)
    assert sum(len({data.groups[id_] for id_ in ids}) for ids in fold.values()) == 60
    for ids, share in zip(fold.values(), (0.7, 0.2, 0.1), strict=True):
        assert {tag for id_ in ids for tag in data.tags[id_]} == set(data.classes)
        assert len(ids) / 300 == pytest.approx(share, abs=0.12)


def test_the_seed_decides_the_split():
    first, again, other = (single_split(skewed(0), 0.2, 0.2, seed) for seed in (1, 1, 2))
    assert first == again != other


def test_k_folds_test_each_recording_once():
    data = skewed(0)
    folds = k_folds(data, 5)
    assert list(folds) == ["1", "2", "3", "4", "5"]
    assert sorted(id_ for fold in folds.values() for id_ in fold["test"]) == sorted(data.audio)
    for fold in folds.values():
        assert sum(map(len, fold.values())) == len(set().union(*fold.values())) == 300


def test_a_class_in_one_recording_is_trained_on_and_no_part_is_empty():
    tags = {"a": ["x", "once"], "b": ["x"], "c": ["x"]}
    for seed in range(5):
        fold = single_split(tagged(tags), 0.15, 0.15, seed)["eval"]
        assert fold["train"] == ["a"]
        assert all(fold.values())


def test_many_small_classes_leave_most_of_the_audio_for_training():
    tags = {f"{label}_{n}": [str(label)] for label in range(50) for n in range(10)}
    fold = single_split(tagged(tags), 0.15, 0.15)["eval"]
    assert len(fold["train"]) == pytest.approx(350, abs=30)


def test_too_few_groups():
    with pytest.raises(UserError, match="1 groups can't be split into 2 parts"):
        single_split(tagged({"a": ["x"], "b": ["x"]}, {"a": "g", "b": "g"}), 0.5, 0)


def sides(fold):
    return {id_: part for part, ids in fold.items() for id_ in ids}


def test_adding_a_recording_hardly_ever_moves_another():
    moved = []
    for seed in range(60):
        rng = random.Random(seed)
        tags = {f"r{rng.random()}": [rng.choice("abcd")] for _ in range(61)}
        fewer = dict(list(tags.items())[:60])
        for split in partial(single_split, valid=0.15, test=0.15), partial(k_folds, k=3):
            before, after = (sides(split(tagged(t)).popitem()[1]) for t in (fewer, tags))
            moved.append(sum(after[id_] != part for id_, part in before.items()))
    assert max(moved) <= 3
    assert moved.count(0) > 0.8 * len(moved)


@pytest.mark.parametrize("seed", range(20))
def test_small_classes_reach_every_part_and_are_mostly_trained_on(seed):
    tags = {
        f"{label}{n}": [label]
        for label, size in [("a", 3), ("b", 5), ("c", 8)]
        for n in range(size)
    }
    fold = single_split(tagged(tags), 0.15, 0.15, seed)["eval"]
    assert all({id_[0] for id_ in ids} == set("abc") for ids in fold.values())
    assert sum(id_[0] == "c" for id_ in fold["train"]) >= 4


def long_recordings(seed, count=1, gap=3.0):
    """Class `late` begins after two thirds of each, and `hum` goes on throughout."""
    rng, events = random.Random(seed), {}
    for name in map(str, range(count)):
        events[name], time = [Event(0, 600, "hum")], 0.0
        while (time := time + gap * rng.random()) < 595:
            length = rng.choice([0, 0.2, 2])
            events[name].append(Event(time, time + length, "late" if time > 400 else "early"))
            time += length
    audio, durations = {i: Path(i) for i in events}, dict.fromkeys(events, 600.0)
    return DataDir(Path("data"), audio, durations, ["early", "hum", "late"], events)


@pytest.mark.parametrize("gap", [0, 3, 20])
@pytest.mark.parametrize("seed", range(3))
def test_one_recording_is_split_in_time_with_guards_and_between_events(seed, gap):
    data = long_recordings(seed, gap=gap)
    fold = splits.single_split(data, 0.15, 0.15)["eval"]
    stretches = sorted(s for part in fold.values() for s in part.labelled("0"))
    assert all(after[0] - before[1] >= 4.99 for before, after in pairwise(stretches))
    edges = [edge for stretch in stretches for edge in stretch]
    assert not [e for e in data.events["0"][1:] for t in edges if e[0] + 1e-5 < t < e[1] - 1e-5]
    for part, share in zip(fold.values(), (0.7, 0.15, 0.15), strict=True):
        assert part.classes_in("0") == set(data.classes)
        assert part.labelled_seconds("0") / 600 == pytest.approx(share, abs=0.15)
    check_disjoint(fold["train"], fold["valid"])
    with pytest.raises(UserError, match="shares recordings"):
        check_disjoint(data, fold["valid"])


def test_folds_in_time_stay_inside_the_regions_and_apart():
    data = long_recordings(0, count=2)
    data.regions = {"0": [Region(100, 500)], "1": [Region(0, 50), Region(450, 600, "late")]}
    for fold in splits.k_folds(data, 4).values():
        for one, other in combinations(fold.values(), 2):
            check_disjoint(one, other)
        for part in fold.values():
            for id_ in part.audio:
                assert intersection(part.labelled(id_), data.labelled(id_)) == part.labelled(id_)


def test_one_long_recording_beside_short_ones_is_split_in_time():
    data = long_recordings(0, count=4)
    data.regions = {id_: [Region(0, 600 if id_ == "0" else 5)] for id_ in data.audio}
    assert all("0" in part.audio for part in splits.single_split(data, 0.15, 0.15)["eval"].values())


@pytest.mark.parametrize(
    ("pattern", "sources"),
    [
        ("{label}/yard{source}_chunk{n}", 8),
        ("Y{source}x_{n}0.000_{next}0.000", 8),
        ("{label}/site{source}-{n:03}", 8),
        ("2024050{source}_12000{n}", 8),
        ("{label}/{label}_{source}{n}", 0),
        ("{label}/{label}s-{source}{n}", 0),
        ("{label}/{label}_clip{source}{n}", 0),
        ("rec_{source}{n}", 0),
        ("XC{source}{n}", 0),
    ],
)
def test_names_show_sources_but_not_classes_or_collections(pattern, sources):
    tags = {
        pattern.format(label=label, source=source, n=n, next=n + 1) + ".wav": [label]
        for source in range(8)
        for n, label in enumerate(["dog", "cat", "owl", "fox", "bee", "hen"])
    }
    found, are_enough = sources_by_name(tagged(tags))
    assert len(set(found.values())) * are_enough == sources
