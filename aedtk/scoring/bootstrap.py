"""Confidence intervals and paired tests, by resampling recordings or their groups.

A score keeps its counts block by block, so that RESULTS.md can resample folds and compare systems
without their detections. The draws follow from the recordings' names, so two systems share them.
Row 0 of all replicates is the test set as it is.
"""

import math
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from aedtk.scoring.counts import COUNTS, Counts

RESAMPLES = 1000
MOST_BLOCKS = 100
FEWEST_BLOCKS = 5
TAIL, NORMAL_QUANTILE = 0.025, 1.96  # for 95%

Replicates = dict[str, np.ndarray]  # by a key such as "segment.macro_f1"


class Blocks:
    """What is resampled: recordings or groups, dealt at random into blocks if there are many."""

    def __init__(self, ids: list[str], groups: Mapping[str, str]) -> None:
        units = [f"group {groups[id_]}" if id_ in groups else f"recording {id_}" for id_ in ids]
        names = sorted(set(units))
        self.unit = "recordings" if len(names) == len(ids) else "groups"
        self.units, self.count = len(names), min(len(names), MOST_BLOCKS)
        self.seed = zlib.crc32("\n".join(names).encode(errors="replace"))
        dealt = np.random.RandomState(self.seed).permutation(len(names)) % MOST_BLOCKS
        block_of = dict(zip(names, dealt.tolist(), strict=True))
        self.index = np.array([block_of[unit] for unit in units], np.int64)

    def totals(
        self,
        recordings: np.ndarray,
        columns: np.ndarray,
        width: int,
        amounts: np.ndarray | None = None,
    ) -> np.ndarray:
        """(blocks, width): how many entries, or what amount, each block has in each column."""
        sums = np.bincount(self.index[recordings] * width + columns, amounts, self.count * width)
        return sums.astype(np.int64).reshape(self.count, width)

    def weights(self) -> np.ndarray:
        return _weights([self.seed], self.count)

    def record(self, levels: dict[str, Counts], replicates: Replicates) -> dict[str, Any]:
        """The `bootstrap` object of score.json. `replicates` are of figures without counts."""
        counts = {
            level: {
                label: [_text(getattr(table, count)[:, k]) for count in COUNTS]
                for k, label in enumerate(table.classes)
            }
            for level, table in levels.items()
        }
        return {
            "unit": self.unit,
            "units": self.units,
            "blocks": self.count,
            "seed": self.seed,
            "counts": counts,
            "replicates": {key: _text(values.round(5)) for key, values in replicates.items()},
        }


def resample(records: list[dict[str, Any]], reference_classes: bool = False) -> Replicates:
    """Replicates of the figures of one or more folds, pooled as RESULTS.md pools them.

    With `reference_classes`, macro F1 leaves out the classes that were only detected.
    """
    if len(records) > 1 and all("tagging" in record["counts"] for record in records):
        folds = [resample([record], reference_classes) for record in records]
        return {key: np.mean([fold[key] for fold in folds], 0) for key in shared_keys(folds)}
    blocks = sum(record["blocks"] for record in records)
    if blocks < FEWEST_BLOCKS:
        return {}
    weights = _weights([record["seed"] for record in records], blocks)
    replicates = {key: _numbers(text) for key, text in records[0]["replicates"].items()}
    for level in shared_keys([record["counts"] for record in records]):
        wanted, found, right = weights @ _stacked_counts(records, level)
        kept = wanted[0] > 0 if reference_classes else slice(None)
        replicates[f"{level}.macro_f1"] = row_means(ratios(2 * right, wanted + found)[:, kept])
        replicates[f"{level}.micro_f1"] = ratios(2 * right.sum(1), (wanted + found).sum(1))
    return {
        key: values[0] + _expansion(blocks) * (values - values[0])
        for key, values in replicates.items()
        if not np.isnan(values[0])
    }


def interval(replicates: np.ndarray, lowest: float = 0) -> list[float]:
    """The 95% interval of a figure that lies between `lowest` and 1."""
    return np.nanquantile(replicates, [TAIL, 1 - TAIL]).clip(lowest, 1).tolist()


def with_intervals(score: dict[str, Any]) -> dict[str, Any]:
    """A score with its `intervals`, of which too few recordings have none."""
    replicates = resample([score["bootstrap"]]) if "bootstrap" in score else {}
    return score | {"intervals": {key: interval(values) for key, values in replicates.items()}}


def paired_test(ours: Replicates, theirs: Replicates) -> dict[str, dict[str, Any]]:
    """For each figure of two systems on one test set: the difference, its interval and p."""
    tests = {}
    for key in shared_keys([ours, theirs]):
        gains = ours[key] - theirs[key]
        gains = gains[~np.isnan(gains)]
        tail = min(np.sum(gains <= 0), np.sum(gains >= 0))
        p_value = min(1.0, 2 * float(tail + 1) / (len(gains) + 1))
        tests[key] = {"difference": float(gains[0]), "interval": interval(gains, -1), "p": p_value}
    return tests


def shared_keys(mappings: list[dict[str, Any]]) -> list[str]:
    return [key for key in mappings[0] if all(key in mapping for mapping in mappings)]


def ratios(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    """NaN where the whole is 0."""
    return parts / np.where(wholes == 0, np.nan, wholes)


def row_means(values: np.ndarray) -> np.ndarray:
    """The mean of each row's values that are not NaN."""
    return ratios(np.nansum(values, 1), np.sum(~np.isnan(values), 1))


def _weights(seeds: list[int], blocks: int) -> np.ndarray:
    """(1 + resamples, blocks): how often each block is drawn."""
    # RandomState, unlike numpy's newer generators, gives the same draws in every version.
    draws = np.random.RandomState(seeds).multinomial(blocks, np.full(blocks, 1 / blocks), RESAMPLES)
    return np.vstack([np.ones(blocks), draws])


def _expansion(blocks: int) -> float:
    """Resamples of few blocks vary too little. This stretches them to the width of Student's t."""
    square, freedom = NORMAL_QUANTILE**2, blocks - 1
    t_over_normal = 1 + (square + 1) / (4 * freedom)  # its series in 1 / freedom
    t_over_normal += (5 * square**2 + 16 * square + 3) / (96 * freedom**2)
    return t_over_normal * math.sqrt(blocks / freedom)


def _stacked_counts(records: list[dict[str, Any]], level: str) -> np.ndarray:
    """(3, the blocks of all folds, classes)."""
    labels = sorted(set().union(*(record["counts"][level] for record in records)))
    column = {label: k for k, label in enumerate(labels)}
    folds = [np.zeros((len(COUNTS), record["blocks"], len(labels))) for record in records]
    for fold, record in zip(folds, records, strict=True):
        for label, texts in record["counts"][level].items():
            fold[..., column[label]] = list(map(_numbers, texts))
    return np.concatenate(folds, axis=1)


def _text(values: np.ndarray) -> str:
    """As a list in JSON, each number would take a line."""
    return " ".join(map(str, values.tolist()))


def _numbers(text: str) -> np.ndarray:
    return np.array(text.split(), float)
