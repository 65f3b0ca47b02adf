"""The scores in an experiment folder, by system, with the numbered folds pooled."""

import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from aedtk.errors import UserError
from aedtk.scoring.counts import exact_share, mean, pool, reference_macro_f1
from aedtk.scoring.tables import LEVELS, UNDEFINED, has_level, tolerance_text
from aedtk.scoring.tolerance import DCASE

POOLED = "pooled"
UNLIKE = "unlike"
COLLAR_SPREAD = 1.25  # each fold suits its collar to its own events, so they differ a little

Score = dict[str, Any]
Scores = dict[Path, Score]
Figures = dict[tuple[str, str], float | None]  # by (metric, class); the class is "" for overall


class System:
    """One system's runs. A fold has a run a seed, and a run of `pooled` has several folds."""

    def __init__(self, name: str, seeds: list[dict[str, Path]], scores: Scores) -> None:
        self.name = name
        self.base = re.sub(r"(_[^_-]+)-.*", r"\1", name)  # CONFIG_HEAD, without -VARIANT
        self.folders: dict[str, list[list[Path]]] = defaultdict(list)
        # A seed that lacks a fold would not be comparable, so it stays out of the pooled figures.
        numbered = [sorted(filter(str.isdecimal, folds), key=int) for folds in seeds]
        self.pooled_folds = max(numbered, key=len)
        for folds, own in zip(seeds, numbered, strict=True):
            for fold, folder in folds.items():
                self.folders[fold].append([folder])
            if own and own == self.pooled_folds:
                self.folders[POOLED].append([folds[fold] for fold in own])
        self.scores: dict[str, list[list[Score]]] = {}
        self.collars: dict[str, str] = {}
        self.runs: dict[str, list[Figures]] = {}
        for fold, runs in self.folders.items():
            everything = [scores[folder] for run in runs for folder in run]
            self.collars[fold] = _collar(everything)
            unlike = _unlike_levels(everything)
            self.scores[fold] = [
                [{k: v for k, v in scores[folder].items() if k not in unlike} for folder in run]
                for run in runs
            ]
            self.runs[fold] = list(map(_pool, self.scores[fold]))

    def values(self, fold: str, metric: str, label: str = "") -> list[float]:
        """A figure's value in each seed that has it."""
        found = (run.get((metric, label)) for run in self.runs.get(fold, []))
        return [value for value in found if value is not None]

    def every_score(self, fold: str) -> list[Score]:
        return [score for run in self.scores[fold] for score in run]


def read_scores(exp_dir: Path) -> Scores:
    """Each SYSTEM/FOLD/score.json and seedN/SYSTEM/FOLD/score.json, by its folder in `exp_dir`."""
    seeds = [path for path in exp_dir.glob("seed*") if re.fullmatch(r"seed\d+", path.name)]
    paths = sorted(path for root in (exp_dir, *seeds) for path in root.glob("*/*/score.json"))
    return {path.parent.relative_to(exp_dir): _read_score(path) for path in paths}


def group_systems(scores: Scores, seeded: bool) -> list[System]:
    """The systems inside the seed folders, or those outside them."""
    found: dict[str, dict[str, dict[str, Path]]] = defaultdict(lambda: defaultdict(dict))
    for folder in scores:
        *seed, name, fold = folder.parts
        if bool(seed) == seeded:
            found[name]["".join(seed)][fold] = folder
    return [System(name, list(found[name].values()), scores) for name in sorted(found, key=natural)]


def class_metric(metric: str) -> str:
    """The per-class figure that an overall one is the mean of."""
    return metric.replace("macro_f1", "f1").replace(".map", ".ap")


def natural(name: str) -> list[str]:
    """A sort key that puts 2 before 10."""
    return [part.zfill(12) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def _read_score(path: Path) -> Score:
    try:
        score = json.loads(path.read_bytes())
        _pool([score])
        _collar([score])
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UserError(f"{path} is damaged. Write it again with `aedtk score --output`.") from None
    return score


def _collar(scores: list[Score]) -> str:
    """The tolerance of these scores' `suited_event`, unless they are too unlike to be pooled."""
    levels = [score["suited_event"] for score in scores if "suited_event" in score]
    if not levels:
        return UNDEFINED
    collars = [level["collar"] for level in levels]
    alike = len(levels) == len(scores) and max(collars) <= COLLAR_SPREAD * min(collars)
    alike &= len({level["onsets"] for level in levels}) == len(_event_tolerances(scores)) == 1
    return tolerance_text(levels) if alike else UNLIKE


def _event_tolerances(scores: list[Score]) -> set[tuple[float, bool]]:
    """What `score` was asked for. A file that records nothing has DCASE's."""
    levels = [score["event"] for score in scores if "event" in score]
    return {(level.get("collar", DCASE.collar), level.get("onsets", False)) for level in levels}


def _unlike_levels(scores: list[Score]) -> list[str]:
    """The levels to leave out. In tables, `event` always stands for DCASE's tolerance."""
    unlike = ["suited_event"] if _collar(scores) == UNLIKE else []
    return unlike + ([] if _event_tolerances(scores) == {DCASE[:2]} else ["event"])


def _pool(scores: list[Score]) -> Figures:
    """Detection counts are summed; ranking figures such as EER and PSDS are averaged."""
    folds = list(map(_flatten, scores))
    shared = set.intersection(*({metric for metric, _ in fold} for fold in folds))
    keys = {key for fold in folds for key in fold if key[0] in shared}
    averaged = {key: mean(fold.get(key) for fold in folds) for key in keys}

    summed: Score = {
        level: pool([score[level] for score in scores])
        for level in LEVELS
        if f"{level}.macro_f1" in shared
    }
    summed["recordings"] = sum(score.get("recordings", 0) for score in scores)
    summed["exact_match"] = {
        unit: exact_share(
            *(sum(s["exact_match"][unit][count] for s in scores) for count in ("total", "correct"))
        )
        for unit in ("frames", "clips")
        if f"exact_match.{unit}" in shared
    }
    return averaged | _flatten(summed)


def _flatten(score: Score) -> Figures:
    flat = {(key, ""): value for key, value in score.items() if not isinstance(value, dict | str)}
    for unit, counts in score.get("exact_match", {}).items():
        flat[f"exact_match.{unit}", ""] = counts["share"]
    for level in (level for level in (*LEVELS, "tagging") if has_level(score, level)):
        overall = {key: value for key, value in score[level].items() if key != "per_class"}
        overall["macro_f1"] = reference_macro_f1(score[level])
        for label, figures in {"": overall, **score[level]["per_class"]}.items():
            flat |= {(f"{level}.{key}", label): value for key, value in figures.items()}
    return flat
