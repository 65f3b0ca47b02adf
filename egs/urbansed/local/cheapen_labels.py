"""Copies of the training set with fewer or cheaper labels, for cheap_labels.sh.

Usage: cheapen_labels.py DATA_DIR

tags    clip tags alone, for validation too
few     onsets and offsets for 5% of the clips, and nothing else
mixed   the same 5%, with half of the rest as tags (weak/) and half without labels (unlabelled/)
"""

import random
from dataclasses import replace
from pathlib import Path

from corpus import run

from aedtk.data.datadir import DataDir, read_datadir, write_datadir

STRONG_SHARE = 0.05


def tagged(data: DataDir) -> DataDir:
    return replace(
        data, events=None, tags={id_: sorted(data.classes_in(id_)) for id_ in data.audio}
    )


def cheapen_labels(root: Path) -> None:
    train, valid, test = (read_datadir(root / "eval" / part) for part in ("train", "valid", "test"))
    ids = random.Random(0).sample(list(train.audio), len(train.audio))
    count = max(1, round(STRONG_SHARE * len(ids)))
    few, weak, unlabelled = (
        train.subset(part, root) for part in (ids[:count], ids[count::2], ids[count + 1 :: 2])
    )
    folds = {
        "tags": {"train": tagged(train), "valid": tagged(valid), "test": test},
        "few": {"train": few, "valid": valid, "test": test},
        "mixed": {
            **{"train": few, "valid": valid, "test": test, "weak": tagged(weak)},
            "unlabelled": replace(unlabelled, events=None, classes=[]),
        },
    }
    for fold, parts in folds.items():
        for part, data in parts.items():
            write_datadir(replace(data, path=root / fold / part), root)


if __name__ == "__main__":
    run(cheapen_labels)
