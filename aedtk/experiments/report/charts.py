"""Line charts as coordinates for the page's SVG, where the browser sets the text in any script."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from aedtk.errors import UserError
from aedtk.scoring.tagging import counts_by_threshold

MOST_POINTS = 300


class Chart(NamedTuple):
    """Positions are percentages of the plot, from its top left corner."""

    title: str
    x_name: str
    line: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    mark: tuple[float, float] | None


def learning_curves(path: Path, valid_name: str) -> list[Chart]:
    """Charts of a history.json, if there is one. The best validation score is marked."""
    if not path.is_file():
        return []
    charts = []
    try:
        history = json.loads(path.read_bytes())
        for key, title in (("loss", "Training loss"), ("valid", f"Validation {valid_name}")):
            points = np.array([(row["step"], row[key]) for row in history], float).reshape(-1, 2)
            x, y = points[np.isfinite(points).all(1)].T
            if len(x):
                mark = (x[y.argmax()], y.max()) if key == "valid" else (x[-1], y[-1])
                charts.append(_chart(title, "step", x, y, _ticks(x.max()), _ticks(y.max()), mark))
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path} is damaged. Delete it to get a report without it.") from None
    return charts


def precision_recall(
    label: str, scores: np.ndarray, truth: np.ndarray, positives: int, figures: dict[str, Any]
) -> Chart:
    """One class's curve over all thresholds, with the system's own decisions marked."""
    hits, alarms = (counts[1:] for counts in counts_by_threshold(scores, truth))
    recall, precision = hits / max(positives, 1), hits / (hits + alarms)
    decided = figures.get("detected") and figures.get("reference")
    mark = (figures["recall"], figures["precision"]) if decided else None
    ticks = [0, 0.5, 1]
    recall, precision = np.r_[recall[:1] * 0, recall], np.r_[precision[:1], precision]
    return _chart(label, "recall", recall, precision, ticks, ticks, mark)


def _chart(
    title: str,
    x_name: str,
    x: np.ndarray,
    y: np.ndarray,
    x_ticks: list[float],
    y_ticks: list[float],
    mark: tuple[float, float] | None,
) -> Chart:
    def at(x: Any, y: Any) -> tuple[Any, Any]:
        return np.round(100 * x / x_ticks[-1], 1), np.round(100 - 100 * y / y_ticks[-1], 1)

    points = np.column_stack(at(x, y))
    if len(points) > MOST_POINTS:  # keep points that are evenly spaced along the line
        travelled = np.r_[0, np.abs(np.diff(points, axis=0)).sum(1).cumsum()]
        points = points[np.searchsorted(travelled, np.linspace(0, travelled[-1], MOST_POINTS))]
    return Chart(
        title,
        x_name,
        " ".join(f"{across:g},{down:g}" for across, down in points),
        [(at(tick, 0)[0], f"{tick:g}") for tick in x_ticks],
        [(at(0, tick)[1], f"{tick:g}") for tick in y_ticks],
        at(*mark) if mark else None,
    )


def _ticks(top: float) -> list[float]:
    """Round values from 0 to at least `top`."""
    top = top if top > 0 else 1
    unit = 10 ** math.floor(math.log10(top / 5))
    step = next(size * unit for size in (1, 2, 5, 10, 20) if 5 * size * unit >= top)
    return [k * step for k in range(math.ceil(top / step) + 1)]
