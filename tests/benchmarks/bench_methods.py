"""Heads and losses beside each other, under a new recipe's defaults.

    bench_methods.py WORK_DIR CORPUS... --heads "linear chain" [--seeds 3] [--set KEY=VALUE]...

A corpus has train/, valid/ and test/, like those of corpora.py and chorales.py. The words of
--heads are run.sh's. A rerun reuses what WORK_DIR holds, that of bench_corpora.py too.
"""

import argparse
import json
from pathlib import Path

from corpora import REAL, score, spread
from timing import aedtk, header, row, timed

NOTE_OPTIONS = ["--collar=0.05"]


def figures(work, system, options):
    """Event F1 on validation and test data, wrong sets on test data, and seconds of training."""
    valid = work / "data/eval/valid"
    aedtk("decode", system, valid, system / "valid", "--feats", work / "dump/default/all.h5")
    tested = score(work / "data/eval/test", system, options)
    frames = tested["exact_match"].get("frames")
    return (
        score(valid, system / "valid", options)["event"]["micro_f1"],
        tested["event"]["micro_f1"],
        frames and 1 - frames["share"],
        json.loads((system / "history.json").read_text())[-1]["seconds"],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=lambda text: Path(text).absolute())
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--heads", default="linear chain")
    parser.add_argument("--seeds", type=int, default=3)
    options, more = parser.parse_known_args()
    script, seeds = options.work / "recipe/run.sh", range(options.seeds)
    if not script.exists():
        aedtk("new-recipe", script.parent)

    header("Corpus", "System", "Valid event F1", "Test event F1", "Wrong sets", "Training, s")
    for corpus in options.corpora:
        work = options.work / corpus.name
        places = "--workdir", work, "--corpus", corpus, "--heads", options.heads
        timed(script, *places, "--seeds", options.seeds, "--stop-stage=4", *more)
        tolerance = REAL[corpus.name].options if corpus.name in REAL else NOTE_OPTIONS
        for head in options.heads.split():
            systems = (work / f"exp/seed{seed}/default_{head}/eval" for seed in seeds)
            *scores, seconds = zip(*(figures(work, s, tolerance) for s in systems), strict=True)
            cells = ["–" if None in each else spread(each) for each in scores]
            row(corpus.name, f"`{head}`", *cells, f"{sum(seconds) / len(seconds):.0f}")


if __name__ == "__main__":
    main()
