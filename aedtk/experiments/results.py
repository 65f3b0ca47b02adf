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
from aedtk.experiments.metrics import METRICS
from aedtk.experiments.published import Published
from aedtk.experiments.result_tables import ResultTables
from aedtk.experiments.systems import Scores, System, group_systems, read_scores
from aedtk.scoring.identity import KEY, current_test_sets, trained_differently
from aedtk.scoring.tables import UNDEFINED, markdown_text
from aedtk.storage.files import write_text


def write_results(
    exp_dir: Path,
    command: str | None,
    corpus: Path | None,
    published: Path | None,
    data_dir: Path | None,
    against: str | None,
) -> str:
    """Write EXP_DIR/RESULTS.md and return its text."""
    figures = Published(published, exp_dir, corpus)
    if not (scores := read_scores(exp_dir)):
        raise UserError(
            f"{exp_dir} has no SYSTEM/FOLD/score.json or seedN/SYSTEM/FOLD/score.json. "
            "Run the scoring stage first, or name the folder that has them."
        )
    names = sorted({folder.parent.name for folder in scores})
    if against and against not in names:
        raise UserError(f"--against {against}: {exp_dir} has no such system. It has {some(names)}.")
    parts = ["# Results\n", *_provenance(command, corpus)]
    parts.append("Macro F1 is the mean over the reference's classes, the same for every system.\n")
    if data_dir:
        sets = current_test_sets(data_dir)
        stale = [at for at, score in scores.items() if score.get(KEY, "") != sets.get(at.name)]
        parts += _leave_out(scores, stale, f"not scored on the test sets that {data_dir} now holds")
    reason = "trained with other settings than the system's other folds or seeds"
    parts += _leave_out(scores, trained_differently(exp_dir, scores), reason)
    systems = []
    # A run outside the seed folders may repeat one of them, so it isn't averaged with them.
    for seeded, suffix in ((False, ""), (True, ", mean ± standard deviation over seeds")):
        tables = ResultTables(group_systems(scores, seeded), figures, against)
        parts += tables.sections(suffix)
        systems += tables.systems
    text = "\n".join([*parts, *_published_section(figures, systems)])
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
    packages = ", ".join(f"{name} {version(name)}" for name in ("torch", "numpy", "scipy"))
    yield (
        f"Versions: aedtk {__version__}, Python {platform.python_version()}, {packages}, "
        f"on {platform.system()} {platform.machine()}.\n"
    )


def _published_section(published: Published, systems: list[System]) -> Iterator[str]:
    if not published.figures:
        return
    yield "## Published figures\n"
    folds = {figure.fold for figure in published.figures}
    ours = {fold for fold in folds if any(fold in system.runs for system in systems)}
    comparable = {f for f in ours if any(published.is_on_corpus(system, f) for system in systems)}
    if published.unverified:
        yield (
            "None are shown, as this corpus can't be told from other audio with the same labels. "
            "Run the recipe without `--corpus`: it verifies the archives, and fetches those that "
            "`downloads/archives` lacks.\n"
        )
    elif others := sorted(ours - comparable):
        note = f"None are shown for fold {some(others)}, whose counts aren't the public corpus's."
        yield markdown_text(note) + "\n"
    if names := sorted(published.other_settings):
        note = f"None stand beside {some(names)}, as they were published for other settings."
        yield markdown_text(note) + "\n"

    figures = [figure for figure in published.figures if figure.fold in comparable]
    if sources := "; ".join(dict.fromkeys(figure.source for figure in figures if figure.source)):
        yield f"Published figures are their authors': {markdown_text(sources.rstrip('.'))}.\n"
    grid: Grid = defaultdict(dict)
    placed = {figure._replace(system="") for figure in published.shown}  # under any of its names
    for figure in figures:
        if not figure.label and figure._replace(system="") not in placed:
            name = figure.system + f" with {figure.config}" * bool(figure.config)
            metric = METRICS.get(figure.metric, figure.metric)
            grid[f"{name}, {figure.fold}"][metric] = Cell(UNDEFINED, figure.value)
    if grid:
        yield grid_table("Systems that were not run here", "System, fold", grid).markdown()
