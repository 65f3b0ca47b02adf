"""Frame scores as sed_scores_eval's tables: one file a recording, `onset offset CLASS...`."""

import csv
import tempfile
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from aedtk.errors import UserError, some
from aedtk.files import atomic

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
        csv.writer(file, delimiter="\t", lineterminator="\n").writerow(TIME_COLUMNS + classes)
        done = 0
        for block in blocks:
            edges = np.minimum((done + np.arange(len(block) + 1)) * frame_seconds, duration)
            edges = edges.round(6)
            rows = np.column_stack([edges[:-1], edges[1:], block])
            np.savetxt(file, rows[np.diff(edges) > 0], formats, "\t")
            done += len(block)
