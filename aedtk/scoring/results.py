"""RESULTS.md: an experiment's systems by head, by variant, by class and by fold."""

import platform
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from statistics import fmean

from aedtk import __version__
from aedtk.errors import UserError
from aedtk.files import write_text
from aedtk.scoring.experiments import (
    POOLED,
    Published,
    System,
    class_metric,
    natural,
    read_published,
    read_systems,
)
from aedtk.scoring.grid import Cell, Grid, grid_table, spread
from aedtk.scoring.tables import UNDEFINED, Table, markdown_text

METRICS = {
    "segment.macro_f1": "Segment macro F1",
    "frame.macro_f1": "Frame macro F1",
    "event.macro_f1": "Event macro F1",
    "segment.micro_f1": "Segment micro F1",
    "segment.error_rate": "Segment error rate",
    "psds1": "PSDS1",
    "psds2": "PSDS2",
    "tagging.accuracy": "Accuracy",
    "tagging.eer": "EER",
    "tagging.map": "mAP",
    "tagging.auc": "AUC",
    "tagging.macro_f1": "Macro F1",
}
BY_CLASS = {"segment.macro_f1": "Segment F1", "frame.macro_f1": "Frame F1", "tagging.eer": "EER"}
BY_FOLD = ["segment.macro_f1", "tagging.accuracy", "tagging.eer"]


def write_results(
    exp_dir: Path, command: str | None, corpus: Path | None, published: Path | None
) -> str:
    """Write EXP_DIR/RESULTS.md and return its text."""
    figures = read_published(published) if published else []
    seeds = sorted(path for path in exp_dir.glob("seed*") if re.fullmatch(r"seed\d+", path.name))
    # A run outside the seed folders may repeat one of them, so it isn't averaged with them.
    single, repeated = read_systems([exp_dir]), read_systems(seeds)
    if not single and not repeated:
        raise UserError(
            f"{exp_dir} has no SYSTEM/FOLD/score.json or seedN/SYSTEM/FOLD/score.json. "
            "Run the scoring stage first, or name the folder that has them."
        )
    parts = ["# Results\n", *_provenance(command, corpus)]
    parts += _Tables(single, figures).sections("")
    parts += _Tables(repeated, figures).sections(", mean ± standard deviation over seeds")
    parts += _published_section(figures, single + repeated)
    text = "\n".join(parts)
    write_text(exp_dir / "RESULTS.md", text)
    return text


class _Tables:
    def __init__(self, systems: list[System], published: list[Published]) -> None:
        self.systems = systems
        self.published = defaultdict(list)
        for figure in published:
            self.published[figure.fold, figure.metric, figure.label].append(figure)
        self.folds = sorted({fold for system in systems for fold in system.runs}, key=natural)

    def sections(self, suffix: str) -> Iterator[str]:
        named = [fold for fold in self.folds if not fold.isdecimal()]
        for fold in sorted(named, key=lambda fold: fold != POOLED):
            systems = [system for system in self.systems if fold in system.runs]
            tables = [*self._by_system(systems, fold), *self._by_class(systems, fold)]
            if fold == POOLED:
                tables += self._by_fold(systems)
            title = "Cross-validation, folds pooled" if fold == POOLED else f"Fold {fold}"
            yield f"## {markdown_text(title)}{suffix}\n"
            if self._references_differ(systems, fold):
                yield (
                    "**These runs were not all scored against the same labels.** Some may be left "
                    "from another corpus or split: score them again or remove them.\n"
                )
            yield from (table.markdown() for table in tables if table.rows)

    def _references_differ(self, systems: list[System], fold: str) -> bool:
        parts = [part for part in self.folds if part.isdecimal()] if fold == POOLED else [fold]
        return any(
            len({size for system in systems for size in system.values(part, count)}) > 1
            for part in parts
            for count in ("frame.reference", "tagging.reference")
        )

    def _by_system(self, systems: list[System], fold: str) -> Iterator[Table]:
        heads = [system for system in systems if system.name == system.base]
        varied = sorted({system.base for system in systems if system not in heads})
        if len(heads) > 1 or any(head.name not in varied for head in heads):
            yield grid_table("By head", "System", {s.name: self._row(s, fold) for s in heads})
        for base in varied:
            family = [system for system in systems if system.base == base]
            groups = defaultdict(list)
            for system in family:
                groups[re.sub(r"(?<=\D)\d+$", "*", system.name)].append(system)
            groups[f"{base}-*"] = family if len(family) > 3 else []
            means = {n: self._mean_row(n, g, fold) for n, g in groups.items() if len(g) > 1}
            grid = {system.name: self._row(system, fold) for system in family} | means
            note = "A starred row gives the mean and spread between the systems that it matches."
            yield grid_table(f"By variant of {base}", "System", grid, note if means else "")

    def _by_class(self, systems: list[System], fold: str) -> Iterator[Table]:
        for overall, title in BY_CLASS.items():
            metric = class_metric(overall)
            keys = {key for system in systems for run in system.runs[fold] for key in run}
            grid = {
                label: {system.name: self._cell(system, fold, metric, label) for system in systems}
                for label in sorted(label for name, label in keys if name == metric and label)
            }
            yield grid_table(f"{title} by class", "Class", grid)

    def _by_fold(self, systems: list[System]) -> Iterator[Table]:
        columns = {f"Fold {fold}": fold for fold in self.folds if fold.isdecimal()}
        columns["Pooled"] = POOLED
        for metric in BY_FOLD:
            grid = {
                s.name: {name: self._cell(s, fold, metric) for name, fold in columns.items()}
                for s in systems
                if s.values(POOLED, metric)
            }
            yield grid_table(f"{METRICS[metric]} by fold", "System", grid)
        for s in systems:
            grid = {
                tag: {name: self._cell(s, fold, metric, tag) for name, fold in columns.items()}
                for metric, tag in sorted(s.runs[POOLED][0])
                if metric == "tagging.eer" and tag
            }
            yield grid_table(f"EER of {s.name} by tag and fold", "Tag", grid)

    def _row(self, system: System, fold: str) -> dict[str, Cell]:
        row = {"Folds": Cell(" ".join(system.pooled_folds))} if fold == POOLED else {}
        row["Runs"] = Cell(str(len(system.runs[fold])))
        if covered := system.values(fold, "tagging.tags_covered"):
            row["Tags covered"] = Cell(f"{fmean(covered):.4g}")
        return row | {name: self._cell(system, fold, metric) for metric, name in METRICS.items()}

    def _mean_row(self, name: str, systems: list[System], fold: str) -> dict[str, Cell]:
        row = {}
        for metric, title in METRICS.items():
            means = [fmean(values) for s in systems if (values := s.values(fold, metric))]
            row[title] = Cell(spread(means), self._published(name, fold, metric, ""))
        return row

    def _cell(self, system: System, fold: str, metric: str, label: str = "") -> Cell:
        published = self._published(system.name, fold, metric, label)
        return Cell(spread(system.values(fold, metric, label)), published)

    def _published(self, name: str, fold: str, metric: str, label: str) -> float | None:
        figures = self.published[fold, metric, label]
        return next((figure.value for figure in figures if figure.is_about(name)), None)


def _provenance(command: str | None, corpus: Path | None) -> Iterator[str]:
    if corpus:
        yield f"Measured on the corpus in:\n\n{textwrap.indent(str(corpus.absolute()), '    ')}\n"
    if command:
        yield f"Made by:\n\n{textwrap.indent(command, '    ')}\n"
    packages = ", ".join(f"{name} {version(name)}" for name in ("torch", "numpy", "sed_eval"))
    yield (
        f"Versions: aedtk {__version__}, Python {platform.python_version()}, {packages}, "
        f"on {platform.system()} {platform.machine()}.\n"
    )


def _published_section(figures: list[Published], systems: list[System]) -> Iterator[str]:
    if not figures:
        return
    yield "## Published figures\n"
    sources = "; ".join(dict.fromkeys(figure.source for figure in figures if figure.source))
    yield (
        "Figures marked as published are their authors', on the public corpus. Ours compare with "
        "them only if they were measured on that corpus too."
        + (f" Sources: {markdown_text(sources.rstrip('.'))}.\n" if sources else "\n")
    )
    names = [name for system in systems for name in (system.name, f"{system.base}-*")]
    grid: Grid = defaultdict(dict)
    for figure in figures:
        if not figure.label and not any(map(figure.is_about, names)):
            metric = METRICS.get(figure.metric, figure.metric)
            grid[f"{figure.system}, {figure.fold}"][metric] = Cell(UNDEFINED, figure.value)
    if grid:
        yield grid_table("Systems that were not run here", "System, fold", grid).markdown()
