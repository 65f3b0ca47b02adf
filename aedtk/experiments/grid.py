"""Tables whose cells hold a mean with its spread, and perhaps a published figure."""

from statistics import fmean, stdev
from typing import NamedTuple

from aedtk.scoring.tables import UNDEFINED, Table, number


class Cell(NamedTuple):
    text: str
    published: float | None = None


Grid = dict[str, dict[str, Cell]]  # by row, then by column


def grid_table(title: str, corner: str, grid: Grid, note: str = "") -> Table:
    """Empty columns are left out, and published figures get a marked column beside ours."""
    columns = {}
    for name in dict.fromkeys(name for row in grid.values() for name in row):
        cells = [row.get(name, Cell(UNDEFINED)) for row in grid.values()]
        columns[name] = [cell.text for cell in cells]
        columns[f"{name} (published)"] = [number(cell.published) for cell in cells]
    columns = {name: texts for name, texts in columns.items() if set(texts) != {UNDEFINED}}
    rows = [list(row) for row in zip(grid, *columns.values(), strict=True)]
    return Table(title, [corner, *columns], rows, note)


def spread(values: list[float]) -> str:
    if not values:
        return UNDEFINED
    return number(fmean(values)) + (f" ± {stdev(values):.3f}" if len(values) > 1 else "")
