"""Test event F1 of a new recipe with no settings, on real corpora and on synthetic extremes.

    bench_corpora.py WORK_DIR [--real DIR] [--tut DIR] [--extremes] [--seeds 3] [--only NAME...]

DIR of --real has a folder for each corpus of corpora.py, with train/, valid/ and test/. That of
--tut is TUT Sound Events 2017 or a stand-in for it. A rerun reuses what WORK_DIR holds.
"""

import argparse
from pathlib import Path

from corpora import REAL, score, spread
from extremes import CORPORA, write_corpus
from timing import aedtk, header, row, timed

ROOT = Path(__file__).parents[2]


def run_recipe(script, work, corpus, seeds, options, *more):
    """Each seed's scores."""
    timed(script, "--workdir", work, "--corpus", corpus, "--seeds", seeds, "--stop-stage=4", *more)
    systems = (work / f"exp/seed{seed}/default_linear/eval" for seed in range(seeds))
    return [score(work / "data/eval/test", system, options) for system in systems]


def figure(scores, level="event", average="micro_f1"):
    return spread([each[level][average] for each in scores])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=lambda text: Path(text).absolute())
    parser.add_argument("--real", type=Path)
    parser.add_argument("--tut", type=Path)
    parser.add_argument("--extremes", action="store_true")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="+", default=[*REAL, *CORPORA])
    options = parser.parse_args()
    work, seeds, script = options.work, options.seeds, options.work / "recipe/run.sh"
    if not script.exists():
        aedtk("new-recipe", script.parent)

    if options.real:
        header("Corpus", "Classes", "Tolerance", "Event F1", "Recordings and labels")
    for name in filter(REAL.get, options.only) if options.real else ():
        corpus = REAL[name]
        scores = run_recipe(script, work / name, options.real / name, seeds, corpus.options)
        row(name, corpus.sounds, f"`{' '.join(corpus.options)}`", figure(scores), corpus.credit)
    if options.tut:
        header("TUT layout, fold eval", "Event macro F1", "Segment macro F1")
        more = "--heads=linear", "--folds=eval"
        scores = run_recipe(
            ROOT / "egs/tut2017/run.sh", work / "tut", options.tut, seeds, [], *more
        )
        row(
            options.tut.name, *(figure(scores, level, "macro_f1") for level in ("event", "segment"))
        )
    if options.extremes:
        header("Synthetic corpus", "Collar, s", "Event F1", "F1 at IoU 0.5")
    for name in filter(CORPORA.get, options.only) if options.extremes else ():
        audio, collar = work / "extremes" / name, CORPORA[name].collar
        if not audio.exists():
            write_corpus(name, audio)
        run = run_tagged if CORPORA[name].tagged else run_recipe
        scores = run(script, work / name, audio, seeds, [f"--collar={collar}"])
        row(name, collar, figure(scores), figure(scores, "iou50"))


def run_tagged(_, work, corpus, seeds, options):
    """Tags to learn from and events to test on make two corpora, so the stages run by hand."""
    train, valid, test = (work / "data" / part for part in ("train", "valid", "test"))
    for part in (train, valid, test):
        aedtk("prep-data", corpus / part.name, part)
    scores, feats = [], f"--feats={work / 'all.h5'}"
    for seed in range(seeds):
        system = work / f"seed{seed}"
        aedtk("train", train, valid, system, feats, "--set=model.task=detection", f"--seed={seed}")
        aedtk("decode", system, test, system, feats)
        scores.append(score(test, system, options))
    return scores


if __name__ == "__main__":
    main()
