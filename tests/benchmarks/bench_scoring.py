"""Scoring speed beside sed_eval and sed_scores_eval, on synthetic labels and scores.

    python tests/benchmarks/bench_scoring.py

Prints a Markdown table. Wherever a peer runs, the two sides' figures are checked to agree.
"""

import math
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d

from aedtk.data.events import Event
from aedtk.data.labels.write import events_tsv
from aedtk.scoring.detection import EventPair
from aedtk.scoring.frame_scores import FrameScores, find_tables, write_frame_scores
from aedtk.scoring.psds import score_frames

with warnings.catch_warnings(action="ignore"):
    from sed_eval import sound_event
    from sed_scores_eval import intersection_based, io

HOP = 0.064
CLIPS = {"recordings": 2000, "seconds": 10, "classes": 10}
DAY = {"recordings": 1, "seconds": 24 * 3600, "classes": 10}
MILLION = {"recordings": 2000, "seconds": 1000, "classes": 500}  # of events


def make_labels(recordings, seconds, classes):
    """A reference with an event every 2 s, and a system that shifts, mistakes and misses some."""
    rng = np.random.default_rng(0)
    reference, hypothesis = {}, {}
    for clip in range(recordings):
        wanted = reference[f"clip{clip}"] = []
        found = hypothesis[f"clip{clip}"] = []
        free_from = {}  # sed_scores_eval refuses same-class overlaps
        for onset in np.sort(rng.uniform(0, seconds - 0.5, seconds // 2)).round(3).tolist():
            label, other = (f"class{k}" for k in rng.integers(classes, size=2))
            offset = round(min(onset + rng.uniform(0.5, 4), seconds), 3)
            if onset > free_from.get(label, -1):
                free_from[label] = offset
                wanted.append(Event(onset, offset, label))
            if rng.random() < 0.9:
                start, stop = sorted(np.abs(rng.normal([onset, offset], 0.15)).tolist())
                found.append(Event(start, stop, label if rng.random() < 0.8 else other))
    return reference, hypothesis


def write_scores(folder, hypothesis, seconds, classes):
    rng = np.random.default_rng(0)
    names = [f"class{k}" for k in range(classes)]
    for name, events in hypothesis.items():
        logits = rng.normal(-4, 3, (math.ceil(seconds / HOP), classes))
        for onset, offset, label, _ in events:
            logits[round(onset / HOP) : round(offset / HOP), names.index(label)] += 6
        scores = 1 / (1 + np.exp(-gaussian_filter1d(logits, 2, axis=0)))
        write_frame_scores(folder / f"{name}.tsv", [scores], HOP, seconds, names)


def compare(work, size, ours, peer=None):
    started = time.perf_counter()
    figures = ours()
    seconds, beside = time.perf_counter() - started, "– | –"
    if peer:
        started = time.perf_counter()
        np.testing.assert_allclose(figures, peer(), rtol=0, atol=1e-6)
        theirs = time.perf_counter() - started
        beside = f"{theirs:.1f} s | {theirs / seconds:.0f}x"
    amount = "{recordings:,} × {seconds:,} s, {classes} classes".format(**size)
    print(f"| {work} | {amount} | {seconds:.3f} s | {beside} |", flush=True)


def bench_detection(size, with_peer=False):
    labels = make_labels(**size)
    classes = [f"class{k}" for k in range(size["classes"])]

    def segments():
        pair = EventPair(*labels)
        return [pair.segment_figures(seconds)["error_rate"] for seconds in (1.0, 0.01)]

    def events():
        return EventPair(*labels).event_figures()["error_rate"]

    def evaluate(metrics):
        keys = ("onset", "offset", "event_label")
        for name in labels[0]:
            metrics.evaluate(*([dict(zip(keys, e, strict=False)) for e in x[name]] for x in labels))
        return metrics.overall_error_rate()["error_rate"]

    def peer_segments():
        return [evaluate(sound_event.SegmentBasedMetrics(classes, s)) for s in (1.0, 0.01)]

    def peer_events():
        return evaluate(sound_event.EventBasedMetrics(classes, percentage_of_length=0.2))

    compare("Segments and frames (sed_eval)", size, segments, with_peer and peer_segments)
    compare("Events (sed_eval)", size, events, with_peer and peer_events)


def bench_psds(folder, size, with_peer=False):
    """Both scenarios, reading the tables included."""
    reference, hypothesis = make_labels(**size)
    write_scores(folder, hypothesis, size["seconds"], size["classes"])

    def ours():
        seconds = size["recordings"] * size["seconds"]
        score = score_frames(reference, FrameScores(find_tables(folder)), seconds)
        return score["psds1"], score["psds2"]

    def peer():
        tables = {name: io.read_sed_scores(path) for name, path in find_tables(folder).items()}
        truth = {name: [event[:3] for event in events] for name, events in reference.items()}
        durations = dict.fromkeys(reference, size["seconds"])
        scenarios = [
            {"dtc_threshold": 0.7, "gtc_threshold": 0.7},
            {"dtc_threshold": 0.1, "gtc_threshold": 0.1, "cttc_threshold": 0.3, "alpha_ct": 0.5},
        ]
        return [
            intersection_based.psds(tables, truth, durations, alpha_st=1, **scenario)[0]
            for scenario in scenarios
        ]

    compare("PSDS 1 and 2 (sed_scores_eval)", size, ours, with_peer and peer)


def bench_command(folder, size):
    paths = [folder / "reference.tsv", folder / "hypothesis.tsv"]
    for path, events in zip(paths, make_labels(**size), strict=True):
        path.write_text(events_tsv(events))
    command = [sys.executable, "-m", "aedtk", "score", *paths]
    compare("`aedtk score`", size, lambda: subprocess.run(command, check=True, capture_output=True))


def main():
    print("| Work (peer) | Recordings | aedtk | Peer | Speed-up |\n|---|---|--:|--:|--:|")
    larger = [CLIPS | {"recordings": 20_000}, CLIPS | {"classes": 500}, DAY]
    for size in [CLIPS, *larger]:
        bench_detection(size, with_peer=size is CLIPS)
    for size in [CLIPS | {"recordings": 20}, CLIPS, *larger, MILLION]:
        with tempfile.TemporaryDirectory() as folder:
            bench_command(Path(folder), size)
    usual = CLIPS | {"recordings": 1168}
    for size in [usual, usual | {"recordings": 11_680}, usual | {"classes": 500}, DAY]:
        with tempfile.TemporaryDirectory() as folder:
            bench_psds(Path(folder), size, with_peer=size is usual)


if __name__ == "__main__":
    main()
