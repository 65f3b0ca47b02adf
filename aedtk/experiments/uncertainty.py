"""Bootstrap intervals of an experiment's systems, and paired tests against one of them."""

import zlib
from collections.abc import Iterator

import numpy as np

from aedtk.experiments.grid import Cell, grid_table
from aedtk.experiments.metrics import METRICS
from aedtk.experiments.systems import System
from aedtk.scoring.bootstrap import Replicates, interval, paired_test, resample, shared_keys
from aedtk.scoring.identity import KEY
from aedtk.scoring.tables import PAIRED_COLUMNS, Table, interval_text, paired_cells


def uncertainty_tables(systems: list[System], fold: str, against: str | None) -> Iterator[Table]:
    """Without a system to test against, that is the first linear one, or else the first."""
    replicates = {system: found for system in systems if (found := _replicates(system, fold))}
    if not replicates:
        return
    grid = {
        system.name: {METRICS[key]: Cell(interval_text(interval(own[key]))) for key in own}
        for system, own in replicates.items()
    }
    first = next(iter(replicates))
    note = f"From resampling the test {first.every_score(fold)[0]['bootstrap']['unit']}"
    if any(len(system.runs[fold]) > 1 for system in replicates):
        note += " and the seeds."
    else:
        note += ". Another training seed would move the figures further."
    yield grid_table("95% intervals", "System", grid, note)

    base = max(replicates, key=lambda s: (s.name == against, s.name.endswith("_linear")))
    rows = [
        [system.name, METRICS[key], *paired_cells(test)]
        for system, own in replicates.items()
        if system is not base and _test_sets(system, fold) == _test_sets(base, fold)
        for key, test in paired_test(own, replicates[base]).items()
        if not key.startswith("suited_event") or system.collars[fold] == base.collars[fold]
    ]
    note = "Each system less that one, on the same resamples. No p is corrected for the others."
    header = ["System", "Figure", *PAIRED_COLUMNS]
    yield Table(f"Paired tests against {base.name}", header, rows, note)


def _replicates(system: System, fold: str) -> Replicates:
    """Of the mean over seeds. Each replicate draws the seeds anew too."""
    if len(_test_sets(system, fold)) != 1:
        return {}
    seeds = [
        resample([score["bootstrap"] for score in run], reference_classes=True)
        for run in system.scores[fold]
    ]
    replicates = {}
    for key in shared_keys([METRICS, *seeds]):
        if system.values(fold, key):
            values = np.array([seed[key] for seed in seeds])
            random = np.random.RandomState(zlib.crc32(system.name.encode(errors="replace")))
            drawn = random.randint(len(seeds), size=values.shape)
            drawn[:, 0] = range(len(seeds))
            replicates[key] = np.take_along_axis(values, drawn, 0).mean(0)
    return replicates


def _test_sets(system: System, fold: str) -> set[tuple[tuple[int, str | None], ...]]:
    """What tells each seed's recordings from others. Nothing if a score can't be resampled."""
    if not all("bootstrap" in score for score in system.every_score(fold)):
        return set()
    return {
        tuple((score["bootstrap"]["seed"], score.get(KEY)) for score in run)
        for run in system.scores[fold]
    }
