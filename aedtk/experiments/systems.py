"""The scores in an experiment folder, pooled over folds, and published figures to set beside."""

import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from aedtk.data.labels.times import to_number
from aedtk.data.tables import read_rows
from aedtk.errors import UserError
from aedtk.scoring.counts import mean, pool
from aedtk.scoring.tables import LEVELS

POOLED = "pooled"
Figures = dict[tuple[str, str], float | None]  # by (metric, class); the class is "" for overall
Scores = dict[Path, dict[str, Any]]


class System:
    """One system's figures: for each fold, and for the numbered folds pooled, one set a seed."""

    def __init__(self, name: str, seeds: list[dict[str, dict[str, Any]]]) -> None:
        self.name = name
        self.base = re.sub(r"(_[^_-]+)-.*", r"\1", name)  # CONFIG_HEAD, without -VARIANT
        self.runs: dict[str, list[Figures]] = defaultdict(list)
        # A seed that lacks a fold would not be comparable, so it stays out of the pooled figures.
        numbered = [sorted(filter(str.isdecimal, folds), key=int) for folds in seeds]
        self.pooled_folds = max(numbered, key=len)
        for folds, own in zip(seeds, numbered, strict=True):
            for fold, score in folds.items():
                self.runs[fold].append(_flatten(score))
            if own and own == self.pooled_folds:
                self.runs[POOLED].append(_pool([folds[fold] for fold in own]))

    def values(self, fold: str, metric: str, label: str = "") -> list[float]:
        """A figure's value in each seed that has it."""
        found = (run.get((metric, label)) for run in self.runs.get(fold, []))
        return [value for value in found if value is not None]


class Published(NamedTuple):
    system: str
    fold: str
    metric: str
    label: str
    value: float
    source: str

    def is_about(self, name: str) -> bool:
        """A system is given by its full name or, for every config, without `CONFIG_`."""
        return f"_{name}".endswith(f"_{self.system}")


def read_scores(exp_dir: Path) -> Scores:
    """Each SYSTEM/FOLD/score.json and seedN/SYSTEM/FOLD/score.json, by its folder in `exp_dir`."""
    seeds = [path for path in exp_dir.glob("seed*") if re.fullmatch(r"seed\d+", path.name)]
    paths = sorted(path for root in (exp_dir, *seeds) for path in root.glob("*/*/score.json"))
    return {path.parent.relative_to(exp_dir): _read_score(path) for path in paths}


def group_systems(scores: Scores, seeded: bool) -> list[System]:
    """The systems inside the seed folders, or those outside them."""
    found: dict[str, dict[str, dict[str, Any]]] = defaultdict(lambda: defaultdict(dict))
    for folder, score in scores.items():
        *seed, name, fold = folder.parts
        if bool(seed) == seeded:
            found[name]["".join(seed)][fold] = score
    return [System(name, list(found[name].values())) for name in sorted(found, key=natural)]


def read_published(path: Path) -> list[Published]:
    figures, rows = [], read_rows(path)
    for line, cells in rows[1:]:
        row = dict(zip(map(str.lower, rows[0][1]), cells, strict=False))
        value, label = to_number(row.get("value", "")), row.get("class", "")
        if value is None or not {"system", "fold", "metric"} <= row.keys():
            raise UserError(
                f"{path}:{line}: expected the columns system, fold, metric and a numeric value. "
                "See `aedtk results --help`."
            )
        metric = class_metric(row["metric"]) if label else row["metric"]
        source = row.get("source", "")
        figures.append(Published(row["system"], row["fold"], metric, label, value, source))
    return figures


def class_metric(metric: str) -> str:
    """The per-class figure that an overall one is the mean of."""
    return metric.replace("macro_f1", "f1").replace(".map", ".ap")


def natural(name: str) -> list[str]:
    """A sort key that puts 2 before 10."""
    return [part.zfill(12) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def _read_score(path: Path) -> dict[str, Any]:
    try:
        score = json.loads(path.read_bytes())
        _pool([score])
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UserError(f"{path} is damaged. Write it again with `aedtk score --output`.") from None
    return score


def _pool(scores: list[dict[str, Any]]) -> Figures:
    """Detection counts are summed; ranking figures such as EER and PSDS are averaged."""
    folds = list(map(_flatten, scores))
    averaged = {key: mean(fold.get(key) for fold in folds) for key in set().union(*folds)}
    levels = [level for level in LEVELS if all(level in score for score in scores)]
    return averaged | _flatten({level: pool([s[level] for s in scores]) for level in levels})


def _flatten(score: dict[str, Any]) -> Figures:
    flat = {(key, ""): value for key, value in score.items() if not isinstance(value, dict | str)}
    for level in {*LEVELS, "tagging"} & score.keys():
        overall = {key: value for key, value in score[level].items() if key != "per_class"}
        for label, figures in {"": overall, **score[level]["per_class"]}.items():
            flat |= {(f"{level}.{key}", label): value for key, value in figures.items()}
    return flat
