"""An experiment's systems as tables: by head, by variant, by class and by fold."""

import re
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from aedtk.experiments.grid import Cell, grid_table, spread
from aedtk.experiments.metrics import BY_CLASS, BY_FOLD, METRICS
from aedtk.experiments.published import Published
from aedtk.experiments.systems import POOLED, UNLIKE, System, class_metric, natural
from aedtk.experiments.uncertainty import uncertainty_tables
from aedtk.scoring.tables import EVENTS_AS_TAGS, UNDEFINED, Table, markdown_text


class ResultTables:
    def __init__(self, systems: list[System], published: Published, against: str | None) -> None:
        self.systems, self.published, self.against = systems, published, against
        self.folds = sorted({fold for system in systems for fold in system.runs}, key=natural)

    def sections(self, suffix: str) -> Iterator[str]:
        named = [fold for fold in self.folds if not fold.isdecimal()]
        if len(apart := [fold for fold in named if fold != POOLED]) > 1:
            yield f"## Named folds side by side{suffix}\n"
            yield from (table.markdown() for table in self._by_fold(apart) if table.rows)
        for fold in sorted(named, key=lambda fold: fold != POOLED):
            systems = [system for system in self.systems if fold in system.runs]
            tables = [
                *self._by_system(systems, fold),
                *uncertainty_tables(systems, fold, self.against),
            ]
            tables += self._by_class(systems, fold)
            if fold == POOLED:
                tables += self._by_fold([*filter(str.isdecimal, self.folds), POOLED])
            title = "Cross-validation, folds pooled" if fold == POOLED else f"Fold {fold}"
            yield f"## {markdown_text(title)}{suffix}\n"
            yield from (f"{warning}\n" for warning in self._warnings(systems, fold))
            yield from (table.markdown() for table in tables if table.rows)

    def _warnings(self, systems: list[System], fold: str) -> Iterator[str]:
        if self._references_differ(systems, fold):
            yield (
                "**These runs were not all scored against the same labels.** Some may be left "
                "from another corpus or split: score them again or remove them."
            )
        collars = {system.collars[fold] for system in systems} - {UNDEFINED}
        if len(collars) > 1 or UNLIKE in collars:
            yield (
                "**These runs' events were matched with unlike collars**, whose figures are not "
                "pooled or tested against each other. Score them all with one `--collar`."
            )
        scores = [score for system in systems for score in system.every_score(fold)]
        psds_classes = {frozenset(s["psds_per_class"]) for s in scores if "psds_per_class" in s}
        if len(psds_classes) > 1:
            yield "**These runs' PSDS covers different classes**, so it can't be compared."
        if any(score.get("events_as_tags") for score in scores):
            yield f"**Detectors were scored on tags.** {EVENTS_AS_TAGS}"

    def _references_differ(self, systems: list[System], fold: str) -> bool:
        parts = [part for part in self.folds if part.isdecimal()] if fold == POOLED else [fold]
        return any(
            len({size for system in systems for size in system.values(part, count)}) > 1
            for part in parts
            for count in ("frame.reference", "segment.reference", "tagging.reference")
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
            return any(self.published.about(system.name, fold, metric) for metric in METRICS)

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
        row["Collar"] = Cell(system.collars[fold])
        return row | {name: self._cell(system, fold, metric) for metric, name in METRICS.items()}

    def _mean_row(self, name: str, systems: list[System], fold: str) -> dict[str, Cell]:
        row = {"Runs": Cell(str(sum(len(system.runs[fold]) for system in systems)))}
        alike = len({system.collars[fold] for system in systems}) == 1
        for metric, title in METRICS.items():
            if metric.startswith("suited_event") and not alike:
                continue
            means = [fmean(values) for s in systems if (values := s.values(fold, metric))]
            row[title] = Cell(spread(means), self.published.beside(name, systems, fold, metric))
        return row

    def _cell(self, system: System, fold: str, metric: str, label: str = "") -> Cell:
        published = self.published.beside(system.name, [system], fold, metric, label)
        return Cell(spread(system.values(fold, metric, label)), published)
