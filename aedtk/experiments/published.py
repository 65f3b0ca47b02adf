"""Published figures, and whether a run of ours can be compared with one."""

from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

from aedtk.config.loading import for_finetuning, load_config
from aedtk.config.schema import DEFAULTS, DERIVED
from aedtk.data.labels.times import to_number
from aedtk.data.tables import read_rows
from aedtk.errors import UserError
from aedtk.experiments.systems import POOLED, System, class_metric

CORPUS = "corpus"  # the system of rows that say how to know the public corpus
DOWNLOAD = "verified_download"  # the metric of such a row that no count can stand in for
MANIFEST = "archives.txt"
# A system's name and seed folder give these, so they may differ from the published config.
NAMED_KEYS = ("model.head", "chain.order", "chain.order_seed", "train.loss", "train.seed")


class Figure(NamedTuple):
    system: str
    fold: str
    metric: str
    label: str
    value: float
    source: str
    config: str

    def is_about(self, name: str) -> bool:
        """A system is given by its full name or, for every config, without `CONFIG_`."""
        return f"_{name}".endswith(f"_{self.system}")


class Published:
    """`shown` gathers the figures that have found a place beside one of ours."""

    def __init__(self, table: Path | None, exp_dir: Path, corpus: Path | None) -> None:
        rows = _read_figures(table) if table else []
        self.folder, self.exp_dir = table.parent if table else Path(), exp_dir
        self.figures = [row for row in rows if row.system != CORPUS]
        self.facts = [row for row in rows if row.system == CORPUS and row.metric != DOWNLOAD]
        needs_download = any(row.metric == DOWNLOAD for row in rows)
        self.unverified = needs_download and not _is_download(self.folder / MANIFEST, corpus)
        self.shown: set[Figure] = set()
        self.other_settings: set[str] = set()
        self._index = defaultdict(list)
        for figure in self.figures:
            self._index[figure.fold, figure.metric, figure.label].append(figure)
        self._has_settings = cache(_has_settings)

    def about(self, name: str, fold: str, metric: str, label: str = "") -> list[Figure]:
        return [f for f in self._index.get((fold, metric, label), []) if f.is_about(name)]

    def beside(
        self, name: str, systems: list[System], fold: str, metric: str, label: str = ""
    ) -> float | None:
        """The figure for a row of one or more systems, if they were all run as it was."""
        figures = self.about(name, fold, metric, label)
        if not figures or not all(self.is_on_corpus(system, fold) for system in systems):
            return None
        runs = [folder for system in systems for run in system.folders[fold] for folder in run]
        for figure in figures:
            wanted = self.folder / figure.config
            if not figure.config or all(self._has_settings(self.exp_dir / r, wanted) for r in runs):
                self.shown.update(figures)
                return figure.value
        self.other_settings.add(name)
        return None

    def is_on_corpus(self, system: System, fold: str) -> bool:
        """Whether a fold was scored on the public corpus. A numbered one is known by its pool."""
        whole = POOLED if fold.isdecimal() else fold
        facts = [fact for fact in self.facts if fact.fold in (fold, whole)]
        return (
            fold in system.runs
            and not self.unverified
            and all(set(system.values(f.fold, f.metric, f.label)) == {f.value} for f in facts)
        )


def _read_figures(path: Path) -> list[Figure]:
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
        source, config = row.get("source", ""), row.get("config", "")
        figures.append(Figure(row["system"], row["fold"], metric, label, value, source, config))
    return figures


def _is_download(manifest: Path, corpus: Path | None) -> bool:
    """Whether `aedtk download` checked every archive's checksum, and unpacked it into `corpus`."""
    from aedtk.data.download import UNCHECKED, is_unpacked, read_manifest  # slow to import

    return corpus is not None and all(
        archive.checksum != UNCHECKED and is_unpacked(archive, corpus)
        for archive in read_manifest(manifest)
    )


def _has_settings(run: Path, config: Path) -> bool:
    """Whether a run's config.yaml has every value that a config fixes."""
    wanted = load_config(config)
    try:
        used = DEFAULTS | dict(load_config(run / "config.yaml"))
    except (UserError, FileNotFoundError):
        return False
    unused = ["finetune", *["chain"] * (used["model.head"] == "linear")]
    unused += ["mfom"] * (used["train.loss"] == "bce")
    fixed = {key: value for key, value in DEFAULTS.items() if key not in DERIVED}
    return any(
        all(
            value == used[key] or key in NAMED_KEYS or key.split(".")[0] in unused
            for key, value in (fixed | dict(phase)).items()
        )
        for phase in (wanted, for_finetuning(wanted))
    )
