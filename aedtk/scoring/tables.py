"""Scores as tables of text, for the terminal, Markdown and the report."""

import re
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from rich import box
from rich.table import Table as RichTable

from aedtk.scoring.mistakes import FALSE_ALARMS, OUTCOMES

LEVELS = {
    "suited_event": "Event",
    "event": "Event",
    "iou50": "Event (IoU 0.5)",
    "iou80": "Event (IoU 0.8)",
    "segment": "Segment (1 s)",
    "frame": "Frame (10 ms)",
    "intersection": "Intersection",
}
MISTAKES = {name: name.replace("_", " ").capitalize() for name in (*OUTCOMES, FALSE_ALARMS)}
EVENTS_AS_TAGS = (
    "These are clip-level figures. The reference has tags but no times, so they say nothing of "
    "whether the detector's onsets and offsets are right."
)
TAG_FIGURES = {"eer": "EER", "map": "mAP", "auc": "AUC", "macro_f1": "Macro F1"}
TAG_FIGURES |= {"micro_f1": "Micro F1", "accuracy": "Accuracy"}
PAIRED_COLUMNS = ["Difference", "95% interval", "p"]
MASKED = "Only the reference's labelled regions count."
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
    *overall, by_class = _tagging_tables(score) if "tagging" in score else _detection_tables(score)
    others = (_exact_table, _interval_table, _paired_table, _sed_eval_table)
    return [*overall, *(table for make in others if (table := make(score))), by_class]


def has_level(score: dict[str, Any], level: str) -> bool:
    """Point labels fill no frames and intersect nothing, so those levels aren't shown for them."""
    return level in score and not (score.get("points") and level in ("frame", "intersection"))


def mistakes_table(title: str, rows: dict[str, dict[str, int]]) -> Table:
    body = [_row(name, map(counts.get, MISTAKES)) for name, counts in rows.items()]
    return Table(title, ["Class", *MISTAKES.values()], body)


def _detection_tables(score: dict[str, Any]) -> list[Table]:
    tables, masked = [], MASKED * score["masked"]
    by_class: dict[str, dict[str, float | None]] = {}
    if levels := _shown_levels(score):
        keys = ["macro_f1", "micro_f1", "precision", "recall", "error_rate"]
        header = ["Level", "Macro F1", "Micro F1", "Precision", "Recall", "Error rate"]
        rows = [_row(name, map(score[level].get, keys)) for level, name in levels.items()]
        tables.append(Table(f"Detection in {_recordings(score)}", header, rows, masked))
        title = f"Events by outcome ({tolerance_text([score['suited_event']])})"
        tables.append(mistakes_table(title, {"All": score["mistakes"]}))
        events = score["suited_event"]["per_class"]
        by_class["Events"] = _per_class(events, "reference")
        by_class["Count\nerror"] = _per_class(events, "count_error")
        by_class["Event\nF1"] = _per_class(events, "f1")
        for level in filter(levels.get, ("segment", "frame", "intersection")):
            by_class[f"{level.title()}\nF1"] = _per_class(score[level]["per_class"], "f1")
    if "psds1" in score:
        rows = [_row("All thresholds", [score["psds1"], score["psds2"]])]
        tables.append(Table(f"PSDS in {_recordings(score)}", ["", "PSDS1", "PSDS2"], rows, masked))
        for key in ("psds1", "psds2"):
            by_class[key.upper()] = _per_class(score["psds_per_class"], key)
    formats = [percent if name == "Count\nerror" else number for name in by_class]
    rows = [
        [label, *(f(c.get(label)) for f, c in zip(formats, by_class.values(), strict=True))]
        for label in sorted(set().union(*by_class.values()))
    ]
    return [*tables, Table("By class", ["Class", *by_class], rows)]


def _shown_levels(score: dict[str, Any]) -> dict[str, str]:
    """The levels' names. Two with the same tolerance are shown once."""
    levels: dict[str, str] = {}
    for level, name in LEVELS.items():
        if has_level(score, level):
            name += f" ({tolerance_text([score[level]])})" if "collar" in score[level] else ""
            levels.setdefault(name, level)
    return {level: name for name, level in levels.items()}


def _tagging_tables(score: dict[str, Any]) -> list[Table]:
    tagging, as_tags = score["tagging"], score["events_as_tags"]
    names = {key: name for key, name in TAG_FIGURES.items() if tagging[key] is not None}
    covered, tags = tagging["tags_covered"], len(tagging["per_class"])
    note = f"EER, mAP and AUC cover {covered} of {tags} tags"
    note += "." if covered == tags else "; the others have no positive or no negative clip."
    note = " ".join(filter(None, [EVENTS_AS_TAGS * as_tags, note, MASKED * score["masked"]]))
    title = f"Clip-level tags of {_recordings(score)}" + ", not detection" * as_tags
    overall = [_row("All tags", map(tagging.get, names))]
    keys = ["reference", "eer", "ap", "auc", "f1", "precision", "recall"]
    rows = [_row(tag, map(figures.get, keys)) for tag, figures in tagging["per_class"].items()]
    return [
        Table(title, ["", *names.values()], overall, note),
        Table("By tag", ["Tag", "Clips", "EER", "AP", "AUC", "F1", "Precision", "Recall"], rows),
    ]


def _exact_table(score: dict[str, Any]) -> Table | None:
    rows = [
        _row(unit.title(), map(counts.get, ("share", "correct", "total")))
        for unit, counts in score.get("exact_match", {}).items()
    ]
    header = ["", "Share", "Right", "Of"]
    return Table("Whole label set right", header, rows) if rows else None


def _interval_table(score: dict[str, Any]) -> Table | None:
    if not (intervals := score["intervals"]):
        return None
    rows = [[name, interval_text(intervals[key])] for key, name in _figure_names(score, intervals)]
    title = "Bootstrap over {units:,} {unit}".format(**score["bootstrap"])
    return Table(title, ["Figure", "95% interval"], rows)


def _paired_table(score: dict[str, Any]) -> Table | None:
    if not (paired := score.get("paired")):
        return None
    tests = paired["tests"]
    rows = [[name, *paired_cells(tests[key])] for key, name in _figure_names(score, tests)]
    note = "This system less the other. Macro F1 is over the reference's classes."
    return Table(
        f"Paired test against {paired['against']}", ["Figure", *PAIRED_COLUMNS], rows, note
    )


def _sed_eval_table(score: dict[str, Any]) -> Table | None:
    if "sed_eval" not in score:
        return None
    keys = ["f_measure", "precision", "recall", "error_rate"]
    names = {"segment": LEVELS["segment"], "event": f"Event ({tolerance_text([score['event']])})"}
    rows = [_row(name, map(score["sed_eval"][level].get, keys)) for level, name in names.items()]
    return Table("By sed_eval", ["Level", "Micro F1", "Precision", "Recall", "Error rate"], rows)


def _figure_names(score: dict[str, Any], keys: Collection[str]) -> list[tuple[str, str]]:
    """Those of `keys`, such as `segment.macro_f1`, that are shown, each with its name."""
    names = {f"tagging.{key}": name for key, name in TAG_FIGURES.items()}
    for level, name in _shown_levels(score).items():
        names |= {f"{level}.{mean}_f1": f"{name}, {mean} F1" for mean in ("macro", "micro")}
    return [(key, name) for key, name in names.items() if key in keys]


def tolerance_text(levels: list[dict[str, Any]]) -> str:
    """The tolerance of some folds' event figures, such as `±17 ms` or `onsets ±40–50 ms`."""
    collars = sorted({level["collar"] for level in levels})
    scale, unit = (1, "s") if collars[0] >= 0.1 else (1000, "ms")
    ends = dict.fromkeys(f"{scale * collar:g}" for collar in (collars[0], collars[-1]))
    return f"{'onsets ' * levels[0]['onsets']}±{'–'.join(ends)} {unit}"


def interval_text(interval: list[float]) -> str:
    return " to ".join(map(number, interval))


def paired_cells(test: dict[str, Any]) -> list[str]:
    return [f"{test['difference']:+.3f}", interval_text(test["interval"]), number(test["p"])]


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


def percent(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:+.0%}"
