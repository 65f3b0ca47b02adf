"""Frame scores as sed_scores_eval's tables: one file a recording, `onset offset CLASS...`."""

import csv
import tempfile
import warnings
import weakref
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from aedtk.data.audio import MAX_SECONDS
from aedtk.data.labels.times import to_number
from aedtk.data.tables import from_cell, to_cell
from aedtk.errors import UserError, some
from aedtk.storage.files import atomic

TIME_COLUMNS = ["onset", "offset"]


def write_frame_scores(
    path: Path,
    blocks: Iterable[np.ndarray],
    frame_seconds: float,
    duration: float,
    classes: list[str],
) -> None:
    """Write consecutive (frames, classes) blocks as one table that ends with the recording."""
    formats = ["%.12g"] * len(TIME_COLUMNS) + ["%.7g"] * len(classes)
    with atomic(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        print(*TIME_COLUMNS, *map(to_cell, classes), sep="\t", file=file)
        done = 0
        for block in blocks:
            edges = np.minimum((done + np.arange(len(block) + 1)) * frame_seconds, duration)
            edges = edges.round(6)
            rows = np.column_stack([edges[:-1], edges[1:], block])
            np.savetxt(file, rows[np.diff(edges) > 0], formats, "\t")
            done += len(block)


class FrameScores:
    """Recordings' tables, served one class at a time. Past 256 MB they wait in a temporary file."""

    def __init__(self, tables: dict[str, Path]) -> None:
        self.ids = list(tables)
        self.classes: list[str] = []
        self.edges: list[np.ndarray] = []  # per recording, (frames + 1,) in seconds
        self._store = tempfile.SpooledTemporaryFile(1 << 28)  # noqa: SIM115
        weakref.finalize(self, self._store.close)
        for path in tables.values():
            classes, edges, scores = _read_table(path)
            self.classes = self.classes or classes
            if classes != self.classes:
                if odd := set(classes) ^ set(self.classes):
                    raise UserError(
                        f"{path} and {tables[self.ids[0]]} differ in the columns "
                        f"{some(sorted(odd))}. Give all tables the same classes."
                    )
                scores = scores[:, [classes.index(label) for label in self.classes]]
            self.edges.append(edges)
            self._store.write(scores.T.tobytes())

    def column(self, label: str) -> np.ndarray:
        """One class's scores for all frames of all recordings."""
        parts, table_start, k = [], 0, self.classes.index(label)
        for edges in self.edges:
            size = (len(edges) - 1) * np.float64().itemsize
            self._store.seek(table_start + k * size)
            parts.append(self._store.read(size))
            table_start += len(self.classes) * size
        return np.frombuffer(b"".join(parts))


def find_tables(folder: Path) -> dict[str, Path]:
    """A folder's frame score tables by name, or nothing if its tables are of another kind."""
    paths = sorted(path for path in folder.rglob("[!.]*.tsv") if path.is_file())
    if not paths:
        return {}
    with paths[0].open(encoding="utf-8-sig", errors="replace") as file:
        header, first_row = _cells(file.readline()), _cells(file.readline())
    # A label table can begin with the same two columns, but then it names a label.
    names_label = "label" in "".join(header[2:3]).lower() or None in map(to_number, first_row)
    if header[:2] != TIME_COLUMNS or names_label:
        return {}
    return {path.relative_to(folder).with_suffix("").as_posix(): path for path in paths}


def _read_table(path: Path) -> tuple[list[str], np.ndarray, np.ndarray]:
    remedy = "It needs tab-separated columns onset, offset and one a class, and a row a frame."
    try:
        with path.open(encoding="utf-8-sig") as file, warnings.catch_warnings(action="ignore"):
            header = _cells(file.readline())
            rows = np.loadtxt(file, delimiter="\t", ndmin=2)
    except ValueError as error:
        reason = str(error).split(";")[0].rstrip(".")
        raise UserError(f"{path} is not a table of frame scores ({reason}). {remedy}") from None
    if header[:2] != TIME_COLUMNS or not 2 < len(set(header)) == len(header) == rows.shape[1]:
        raise UserError(f"{path} is not a table of frame scores. {remedy}")
    edges = np.r_[rows[:, 0], rows[-1, 1]]
    good = np.isfinite(rows).all(1) & (edges[:-1] >= 0) & (edges[1:] <= MAX_SECONDS)
    good &= (edges[1:] > edges[:-1]) & (np.abs(rows[:, 1] - edges[1:]) < 1e-3)
    if not good.all():
        raise UserError(
            f"{path}, line {good.argmin() + 2}: scores must be finite, and each frame must end, "
            "in seconds, where the next begins. Write the table again."
        )
    return header[2:], edges, rows[:, 2:]


def _cells(line: str) -> list[str]:
    return [from_cell(cell) for cell in next(csv.reader([line], delimiter="\t"))]
