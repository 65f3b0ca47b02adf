"""Scores as tables of text, for the terminal, Markdown and the report."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from rich import box
from rich.table import Table as RichTable

LEVELS = {
    "segment": "Segment (1 s)",
    "frame": "Frame (10 ms)",
    "event": "Event",
    "intersection": "Intersection",
}
UNDEFINED = "–"


class Table(NamedTuple):
    """The first column names the row; the others hold figures."""

    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""

    def markdown(self) -> str:
        lines = [list(map(markdown_text, row)) for row in [self.header, *self.rows]]
        widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
        body = "".join(
            f"| {' | '.join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])} |\n"
            for name, *cells in lines
        )
        note = f"\n{markdown_text(self.note)}\n" if self.note else ""
        return f"### {markdown_text(self.title)}\n\n{body}{note}"

    def __rich__(self) -> RichTable:
        table = RichTable(
            title=self.title,
            caption=self.note,
            box=box.SIMPLE_HEAD,
            title_justify="left",
            caption_justify="left",
            collapse_padding=True,
        )
        for k, name in enumerate(self.header):
            table.add_column(name, justify="right" if k else "left", overflow="fold")
        for row in self.rows:
            table.add_row(*row)
        return table


def markdown_text(text: str) -> str:
    """Text that Markdown shows as it is. An underscore inside a word needs no escape."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def score_tables(score: dict[str, Any]) -> list[Table]:
    """The tables of a score.json object; the last is by class."""
    return _tagging_tables(score) if "tagging" in score else _detection_tables(score)


def _detection_tables(score: dict[str, Any]) -> list[Table]:
    tables = []
    by_class: dict[str, dict[str, float | None]] = {}
    if "segment" in score:
        keys = ["macro_f1", "micro_f1", "precision", "recall", "error_rate"]
        tables.append(
            Table(
                f"Detection in {_recordings(score)}",
                ["Level", "Macro F1", "Micro F1", "Precision", "Recall", "Error rate"],
                [_row(name, map(score[level].get, keys)) for level, name in LEVELS.items()],
            )
        )
        by_class["Events"] = _per_class(score["event"]["per_class"], "reference")
        for level in LEVELS:
            by_class[f"{level.title()}\nF1"] = _per_class(score[level]["per_class"], "f1")
    if "psds1" in score:
        row = _row("All thresholds", [score["psds1"], score["psds2"]])
        tables.append(Table(f"PSDS in {_recordings(score)}", ["", "PSDS1", "PSDS2"], [row]))
        for key in ("psds1", "psds2"):
            by_class[key.upper()] = _per_class(score["psds_per_class"], key)
    rows = [
        _row(label, [column.get(label) for column in by_class.values()])
        for label in sorted(set().union(*by_class.values()))
    ]
    return [*tables, Table("By class", ["Class", *by_class], rows)]


def _tagging_tables(score: dict[str, Any]) -> list[Table]:
    tagging = score["tagging"]
    names = {"eer": "EER", "map": "mAP", "auc": "AUC", "macro_f1": "Macro F1"}
    names["micro_f1"] = "Micro F1"
    if tagging["accuracy"] is not None:
        names["accuracy"] = "Accuracy"
    covered, tags = tagging["tags_covered"], len(tagging["per_class"])
    note = f"EER, mAP and AUC cover {covered} of {tags} tags"
    note += "." if covered == tags else "; the others have no positive or no negative clip."
    overall = [_row("All tags", map(tagging.get, names))]
    keys = ["reference", "eer", "ap", "auc", "f1", "precision", "recall"]
    rows = [_row(tag, map(figures.get, keys)) for tag, figures in tagging["per_class"].items()]
    return [
        Table(f"Tagging of {_recordings(score)}", ["", *names.values()], overall, note),
        Table("By tag", ["Tag", "Clips", "EER", "AP", "AUC", "F1", "Precision", "Recall"], rows),
    ]


def _recordings(score: dict[str, Any]) -> str:
    return f"{score['recordings']:,} recording{'' if score['recordings'] == 1 else 's'}"


def _per_class(per_class: dict[str, Any], key: str) -> dict[str, float | None]:
    return {label: figures[key] for label, figures in per_class.items()}


def _row(name: str, values: Iterable[float | None]) -> list[str]:
    return [name, *map(number, values)]


def number(value: float | None) -> str:
    if value is None:
        return UNDEFINED
    return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"
