import random
from pathlib import Path

import pytest

from aedtk.data import splits
from aedtk.data.datadir import DataDir
from aedtk.errors import UserError


def ids_of(folds):
    return {name: {part: list(fold[part].audio) for part in fold} for name, fold in folds.items()}


def single_split(*arguments):
    return ids_of(splits.single_split(*arguments))


def k_folds(*arguments):
    return ids_of(splits.k_folds(*arguments))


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
        assert len(ids) / 300 == pytest.approx(share, abs=0.06)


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
