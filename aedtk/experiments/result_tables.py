"""An experiment's systems as tables: by head, by variant, by class and by fold."""

import re
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from aedtk.experiments.grid import Cell, grid_table, spread
from aedtk.experiments.systems import POOLED, Published, System, class_metric, natural
from aedtk.scoring.tables import Table, markdown_text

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


class ResultTables:
    """`shown` gathers the published figures that have found a place beside one of ours."""

    def __init__(self, systems: list[System], published: list[Published]) -> None:
        self.systems = systems
        self.shown: set[Published] = set()
        self.published = defaultdict(list)
        for figure in published:
            self.published[figure.fold, figure.metric, figure.label].append(figure)
        self.folds = sorted({fold for system in systems for fold in system.runs}, key=natural)

    def sections(self, suffix: str) -> Iterator[str]:
        named = [fold for fold in self.folds if not fold.isdecimal()]
        if len(apart := [fold for fold in named if fold != POOLED]) > 1:
            yield f"## Named folds side by side{suffix}\n"
            yield from (table.markdown() for table in self._by_fold(apart) if table.rows)
        for fold in sorted(named, key=lambda fold: fold != POOLED):
            systems = [system for system in self.systems if fold in system.runs]
            tables = [*self._by_system(systems, fold), *self._by_class(systems, fold)]
            if fold == POOLED:
                tables += self._by_fold([*filter(str.isdecimal, self.folds), POOLED])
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
        bases = sorted({system.base for system in systems}, key=natural)
        families = {base: [system for system in systems if system.base == base] for base in bases}
        if len(families) > 1 or len(systems) == 1:
            heads = [self._representative(family, fold) for family in families.values()]
            yield grid_table("By head", "System", {s.name: self._row(s, fold) for s in heads})
        for base, family in families.items():
            if len(family) > 1:
                yield self._by_variant(base, family, fold)

    def _representative(self, family: list[System], fold: str) -> System:
        """The head as it is, or else a variant with a published figure. Scores have no say."""

        def is_published(system: System) -> bool:
            figures = (figure for metric in METRICS for figure in self.published[fold, metric, ""])
            return any(figure.is_about(system.name) for figure in figures)

        return max(family, key=lambda system: (system.name == system.base, is_published(system)))

    def _by_variant(self, base: str, family: list[System], fold: str) -> Table:
        variants = [system for system in family if system.name != base]
        groups = defaultdict(list)
        for system in variants:
            groups[re.sub(r"(?<=\D)\d+$", "*", system.name)].append(system)
        groups[f"{base}-*"] = variants if len(variants) > 2 else []
        means = {n: self._mean_row(n, group, fold) for n, group in groups.items() if len(group) > 1}
        grid = {system.name: self._row(system, fold) for system in family} | means
        note = "A starred row gives the mean and spread between the systems that it matches."
        return grid_table(f"By variant of {base}", "System", grid, note if means else "")

    def _by_class(self, systems: list[System], fold: str) -> Iterator[Table]:
        for overall, title in BY_CLASS.items():
            metric = class_metric(overall)
            keys = {key for system in systems for run in system.runs[fold] for key in run}
            grid = {
                label: {system.name: self._cell(system, fold, metric, label) for system in systems}
                for label in sorted(label for name, label in keys if name == metric and label)
            }
            yield grid_table(f"{title} by class", "Class", grid)

    def _by_fold(self, folds: list[str]) -> Iterator[Table]:
        columns = {"Pooled" if fold == POOLED else f"Fold {fold}": fold for fold in folds}
        for metric in BY_FOLD:
            grid = {
                s.name: {name: self._cell(s, fold, metric) for name, fold in columns.items()}
                for s in self.systems
                if any(s.values(fold, metric) for fold in folds)
            }
            yield grid_table(f"{METRICS[metric]} by fold", "System", grid)
        for s in self.systems:
            keys = {key for fold in folds for run in s.runs.get(fold, []) for key in run}
            grid = {
                tag: {name: self._cell(s, fold, metric, tag) for name, fold in columns.items()}
                for metric, tag in sorted(keys)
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
        row = {"Runs": Cell(str(sum(len(system.runs[fold]) for system in systems)))}
        for metric, title in METRICS.items():
            means = [fmean(values) for s in systems if (values := s.values(fold, metric))]
            row[title] = Cell(spread(means), self._published(name, fold, metric, ""))
        return row

    def _cell(self, system: System, fold: str, metric: str, label: str = "") -> Cell:
        published = self._published(system.name, fold, metric, label)
        return Cell(spread(system.values(fold, metric, label)), published)

    def _published(self, name: str, fold: str, metric: str, label: str) -> float | None:
        figures = [f for f in self.published[fold, metric, label] if f.is_about(name)]
        self.shown.update(figures)
        return figures[0].value if figures else None
