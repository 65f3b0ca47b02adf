"""RESULTS.md: where an experiment's figures came from, their tables, and published ones."""

import platform
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from aedtk import __version__
from aedtk.errors import UserError, some
from aedtk.experiments.grid import Cell, Grid, grid_table
from aedtk.experiments.result_tables import METRICS, ResultTables
from aedtk.experiments.systems import Published, Scores, group_systems, read_published, read_scores
from aedtk.scoring.identity import KEY, current_test_sets, trained_differently
from aedtk.scoring.tables import UNDEFINED, markdown_text
from aedtk.storage.files import write_text


def write_results(
    exp_dir: Path,
    command: str | None,
    corpus: Path | None,
    published: Path | None,
    data_dir: Path | None,
) -> str:
    """Write EXP_DIR/RESULTS.md and return its text."""
    figures = read_published(published) if published else []
    if not (scores := read_scores(exp_dir)):
        raise UserError(
            f"{exp_dir} has no SYSTEM/FOLD/score.json or seedN/SYSTEM/FOLD/score.json. "
            "Run the scoring stage first, or name the folder that has them."
        )
    parts = ["# Results\n", *_provenance(command, corpus)]
    if data_dir:
        sets = current_test_sets(data_dir)
        stale = [at for at, score in scores.items() if score.get(KEY, "") != sets.get(at.name)]
        parts += _leave_out(scores, stale, f"not scored on the test sets that {data_dir} now holds")
    reason = "trained with other settings than the system's other folds or seeds"
    parts += _leave_out(scores, trained_differently(exp_dir, scores), reason)
    shown: set[Published] = set()
    # A run outside the seed folders may repeat one of them, so it isn't averaged with them.
    for seeded, suffix in ((False, ""), (True, ", mean ± standard deviation over seeds")):
        tables = ResultTables(group_systems(scores, seeded), figures)
        parts += tables.sections(suffix)
        shown |= tables.shown
    text = "\n".join([*parts, *_published_section(figures, shown)])
    write_text(exp_dir / "RESULTS.md", text)
    return text


def _leave_out(scores: Scores, folders: list[Path], reason: str) -> list[str]:
    """Remove these from `scores`, and return the paragraph that says so."""
    for folder in folders:
        del scores[folder]
    note = markdown_text(f"Left out, as {reason}: {some(map(str, folders))}.")
    return [note + "\n"] if folders else []


def _provenance(command: str | None, corpus: Path | None) -> Iterator[str]:
    if corpus:
        yield f"Measured on the corpus in:\n\n{textwrap.indent(str(corpus.absolute()), '    ')}\n"
    if command:
        yield f"Last updated by:\n\n{textwrap.indent(command, '    ')}\n"
    packages = ", ".join(f"{name} {version(name)}" for name in ("torch", "numpy", "sed_eval"))
    yield (
        f"Versions: aedtk {__version__}, Python {platform.python_version()}, {packages}, "
        f"on {platform.system()} {platform.machine()}.\n"
    )


def _published_section(figures: list[Published], shown: set[Published]) -> Iterator[str]:
    if not figures:
        return
    yield "## Published figures\n"
    sources = "; ".join(dict.fromkeys(figure.source for figure in figures if figure.source))
    yield (
        "Figures marked as published are their authors', on the public corpus. Ours compare with "
        "them only if they were measured on that corpus too."
        + (f" Sources: {markdown_text(sources.rstrip('.'))}.\n" if sources else "\n")
    )
    grid: Grid = defaultdict(dict)
    placed = {figure._replace(system="") for figure in shown}  # one system may have two names
    for figure in figures:
        if not figure.label and figure._replace(system="") not in placed:
            metric = METRICS.get(figure.metric, figure.metric)
            grid[f"{figure.system}, {figure.fold}"][metric] = Cell(UNDEFINED, figure.value)
    if grid:
        yield grid_table("Systems that were not run here", "System, fold", grid).markdown()
