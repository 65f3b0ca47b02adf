"""The real corpora that the benchmarks know, with their tolerances and credits."""

import json
import shutil
from collections import Counter
from statistics import fmean, stdev
from typing import NamedTuple

from timing import aedtk

from aedtk.data.labels.write import events_tsv


class Corpus(NamedTuple):
    sounds: str
    options: list[str]  # of aedtk score
    credit: str


REAL = {
    "finch": Corpus(
        "9 song syllables",
        ["--collar=0.01"],
        "BirdsongRecognition, bird 0 (Koumura and Okanoya, 2016), CC BY 4.0",
    ),
    "heart": Corpus(
        "S1 and S2",
        ["--collar=0.05"],
        "Part of CirCor DigiScope (Oliveira et al., 2022), ODC-By 1.0",
    ),
    "drums": Corpus(
        "3 kinds of stroke",
        ["--collar=0.05", "--onsets"],
        "Part of MDB Drums (Southall et al., 2017), CC BY-NC-SA 4.0",
    ),
    "lungs": Corpus(
        "3 kinds of breath", ["--collar=0.2"], "Part of SPRSound (Zhang et al., 2022), open access"
    ),
}


def score(reference, detections, options):
    return json.loads(aedtk("score", reference, detections, "--json", *options).stdout)


def spread(values):
    return f"{fmean(values):.3f}" + (f" ± {stdev(values):.3f}" if values[1:] else "")


def write_examples(train, count, folder):
    folder.mkdir()
    taken, events = Counter(), {}
    for id_, path in train.audio.items():
        for event in sorted(train.events[id_]):
            taken[event.label] += 1
            if taken[event.label] <= count:
                events.setdefault(path.name, []).append(event)
                shutil.copy(path, folder)
    (folder / "events.tsv").write_text(events_tsv(events), "utf-8")
