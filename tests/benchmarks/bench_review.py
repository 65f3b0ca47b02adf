"""The review loop, with a corpus's labels standing in for the reviewer.

    python tests/benchmarks/bench_review.py CORPUS [--collar 0.01] [--onsets] [--full MODEL]

CORPUS has train/ and test/, each with audio/, events.tsv and perhaps regions.tsv. The first events
of each class in train/ are the examples, and its audio is the archive. The stand-in answers what
the page would show under Improve, and drags edges that are out of tolerance. It draws no missed
events. Outside the regions it has no labels to go by, so its "unsure" there isn't counted. Each
model is scored on test/.
"""

import argparse
import json
import tempfile
import time
from collections import Counter
from pathlib import Path

from corpora import write_examples
from timing import aedtk, header, row

from aedtk.data.datadir import read_datadir
from aedtk.data.labels import match_names
from aedtk.data.regions import overlaps
from aedtk.review.archive import read_archive
from aedtk.review.judging.session import Session
from aedtk.review.judging.verdicts import middle, region_of
from aedtk.scoring.tolerance import OFFSET_SHARE, suited_tolerance

LEAST_OVERLAP = 0.3  # of their union, for a detection to be about a labelled event


def overlap(one, other, tolerance):
    if tolerance.onsets:
        return float(abs(one.onset - other.onset) <= tolerance.collar)
    a, b = region_of(one), region_of(other)
    return (min(a[1], b[1]) - max(a[0], b[0])) / (max(a[1], b[1]) - min(a[0], b[0]))


def answer(train, id_, shown, tolerance):
    """The key that a reviewer who knew the labels would press, and the event that is there."""
    if not overlaps(train.labelled(id_), middle(shown), middle(shown)):
        return "unsure", None
    near = [e for e in train.events[id_] if overlap(e, shown, tolerance) >= LEAST_OVERLAP]
    if not near:
        return "wrong", None
    truth = max(near, key=lambda e: (e.label == shown.label, overlap(e, shown, tolerance)))
    slack = max(tolerance.collar, OFFSET_SHARE * (truth.offset - truth.onset))
    fits = abs(truth.onset - shown.onset) <= tolerance.collar
    fits &= tolerance.onsets or abs(truth.offset - shown.offset) <= slack
    return "right", shown._replace(label=truth.label) if fits else truth


def review(session, train, count, tolerance):
    """Give so many verdicts, and say of which kinds they were."""
    ids, kinds = match_names(session.audio, train.audio), Counter()
    while (
        kinds.total() - kinds["unsure"] < count and (index := session.next("improve")) is not None
    ):
        name, shown = session.ranking[index]
        given = answer(train, ids[name], shown, tolerance) if name in ids else ("unsure", None)
        verdict = session.judge(session.ranking.digest, index, "improve", *given)
        is_moved = verdict.answer == "right" and verdict.truth[:2] != shown[:2]
        kinds["moved" if is_moved else verdict.answer] += 1
    return ", ".join(f"{number} {kind}" for kind, number in kinds.most_common())


def main(corpus, examples, verdicts, rounds, collar, onsets, full, work):
    aedtk("prep-data", corpus / "train", work / "train")
    train, archive = read_datadir(work / "train"), corpus / "train" / "audio"
    tolerance = suited_tolerance(train.events).with_options(collar, onsets)
    options = ["--json", "--collar", tolerance.collar, *["--onsets"] * tolerance.onsets]

    def event_f1(model):
        aedtk("detect", model, corpus / "test" / "audio", "--output", work / "test.tsv")
        scored = aedtk("score", corpus / "test" / "events.tsv", work / "test.tsv", *options)
        return json.loads(scored.stdout)["suited_event"]["micro_f1"]

    write_examples(train, examples, work / "examples")
    found, model = work / "found.tsv", work / "model"
    searched = aedtk("search", work / "examples", archive, "--output", found, "--model", model)
    first, best = event_f1(model), full and event_f1(full)
    header("Labels", "Verdicts", "Seconds", "Test event F1", "Gap closed")
    row(f"{examples} examples a class", "", f"{searched.seconds:.0f}", f"{first:.3f}", "")

    session = Session(read_archive(found, [archive]), work / "verdicts", model)
    for _ in range(rounds):
        kinds, started = review(session, train, verdicts // rounds, tolerance), time.perf_counter()
        folder = session.retrain(lambda _: None)
        seconds, f1 = time.perf_counter() - started, event_f1(folder)
        closed = f"{(f1 - first) / (best - first):.0%}" if best and best > first else ""
        row(
            f"and {len(session.ledger.verdicts)} verdicts",
            kinds,
            f"{seconds:.0f}",
            f"{f1:.3f}",
            closed,
        )
    if best:
        row("All", "", "", f"{best:.3f}", "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--examples", type=int, default=5, help="of each class")
    parser.add_argument("--verdicts", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=1, help="retrainings that share the verdicts")
    parser.add_argument("--collar", type=float)
    parser.add_argument("--onsets", action="store_true")
    parser.add_argument("--full", type=Path, help="a model that was trained on all the labels")
    with tempfile.TemporaryDirectory() as folder:
        main(**vars(parser.parse_args()), work=Path(folder))
