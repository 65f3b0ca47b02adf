"""`aedtk search` with the first five training events of each class, judged on the test part.

    bench_search.py REAL_DIR [NAME...]

Each corpus is also searched at the length of an hour, twice, to time it.
"""

import math
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from corpora import REAL, score, write_examples
from timing import aedtk, header, row

from aedtk.data.datadir import read_datadir


def an_hour(source, folder):
    """Copies of the recordings, each with its own gain so that no two are the same file."""
    folder.mkdir()
    paths = sorted(source.iterdir())
    seconds = sum(soundfile.info(path).duration for path in paths)
    for copy in range(math.ceil(3600 / seconds)):
        for path in paths:
            samples, rate = soundfile.read(path)
            soundfile.write(folder / f"{copy}_{path.name}", samples * np.exp(-copy / 50), rate)
    return math.ceil(3600 / seconds) * seconds / 60


def main(real, *names):
    header(
        "Corpus",
        "Event F1",
        "Seconds",
        "Larger archive, minutes",
        "Seconds",
        "Again, other examples",
    )
    for name in names or ("finch", "heart", "drums"):
        with tempfile.TemporaryDirectory() as temporary:
            work, corpus = Path(temporary), Path(real, name)
            aedtk("prep-data", corpus / "train", work / "train")
            for count in (5, 4):
                write_examples(read_datadir(work / "train"), count, work / f"examples{count}")
            found = work / "test/found.tsv"
            first = aedtk("search", work / "examples5", corpus / "test/audio", "--output", found)
            f1 = score(corpus / "test", found, REAL[name].options)["event"]["micro_f1"]
            minutes = an_hour(corpus / "test/audio", work / "hour")
            larger = [
                aedtk(
                    "search", work / f"examples{count}", work / "hour", "--output", work / "a.tsv"
                )
                for count in (5, 4)
            ]
            seconds = [f"{each.seconds:.0f}" for each in (first, *larger)]
            row(name, f"{f1:.3f}", seconds[0], f"{minutes:.0f}", *seconds[1:])


if __name__ == "__main__":
    main(*sys.argv[1:])
