"""The paper's pipeline beside a baseline's, on a corpus in the TUT 2017 layout.

    python tests/benchmarks/bench_pipeline.py CORPUS --baseline "python plain.py" [--epochs 3]

The baseline is called as `COMMAND CORPUS --head HEAD --epochs N`. It trains on fold `eval`, and its
last line is JSON with features_s (all recordings), train_s and decode_s (the evaluation set).
Those times leave out its start-up; ours are whole processes. lhotse is timed if it is installed.
"""

import argparse
import json
import shlex
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from timing import aedtk, header, row, timed

from aedtk.data.datadir import read_datadir

RECIPE = Path(__file__).resolve().parents[2] / "egs/tut2017"
LHOTSE = """
import sys, time, torch
from lhotse import CutSet, Fbank, FbankConfig, NumpyFilesWriter, RecordingSet
torch.set_num_threads(1)
started = time.perf_counter()
recordings = RecordingSet.from_dir(sys.argv[1], "*.wav")
cuts = CutSet.from_cuts(cut.with_channels(0) for cut in CutSet.from_manifests(recordings))
fbank = Fbank(FbankConfig(sampling_rate=44100, frame_length=0.02, num_filters=64))
cuts.compute_and_store_features(fbank, sys.argv[2], int(sys.argv[3]), storage_type=NumpyFilesWriter)
print(time.perf_counter() - started)
"""


def compare(work, ours, theirs, their_megabytes="–"):
    cells = f"{ours.seconds:.1f}", f"{theirs:.1f}", f"{theirs / ours.seconds:.1f}x"
    row(work, *cells, f"{ours.megabytes:.0f}", their_megabytes)


def main(corpus, baseline, epochs, heads, nj, float32, work):
    timed(RECIPE / "run.sh", "--corpus", corpus, "--workdir", work, "--stop-stage", 1)
    data, feats, config = work / "data", work / "all.h5", ("--config", RECIPE / "conf/paper.yaml")
    if float32:
        config += ("--set=train.bfloat16=false", "--set=decode.bfloat16=false")
    header("Work", "aedtk, s", "Other, s", "Ratio", "aedtk, MB", "Other, MB")
    aedtk("extract-feats", data / "all", work / "warm-up.h5", *config)  # fills the disk cache
    extracted = aedtk("extract-feats", data / "all", feats, *config, "--nj", nj)
    if find_spec("lhotse"):
        lhotse = timed(sys.executable, "-c", LHOTSE, corpus, work / "lhotse", nj)
        compare("Features, against lhotse's whole process", extracted, lhotse.seconds)
        compare("Features, against lhotse less its imports", extracted, float(lhotse.stdout))

    for head in heads:
        other = timed(*shlex.split(baseline), corpus, "--head", head, "--epochs", epochs)
        times = json.loads(other.stdout.splitlines()[-1])
        compare("Features, against the baseline", extracted, times["features_s"])
        trained = aedtk(
            *("train", data / "eval/train", data / "eval/valid", work / head, "--feats", feats),
            *(*config, "--head", head, "--set", f"train.epochs={epochs}"),
            *("--set", "chain.order=higher_freq"),  # an F1 order would train `linear` too
        )
        compare(f"Train {head}, {epochs} epochs", trained, times["train_s"], round(other.megabytes))
        if head != "chain":
            continue
        sets = [read_datadir(data / name) for name in ("eval/test", "all")]
        seconds = [sum(part.durations.values()) for part in sets]
        cost = times["decode_s"] / seconds[0] + times["features_s"] / seconds[1]
        for part, length in zip(sets, seconds, strict=True):
            detected = aedtk("detect", work / head, *part.audio.values())
            compare(f"Detect with chain, {length / 60:.0f} min", detected, cost * length)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--baseline", required=True)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--heads", nargs="+", default=["linear", "chain"])
    parser.add_argument("--nj", type=int, default=2)
    parser.add_argument("--float32", action="store_true", help="as on a CPU without bfloat16")
    with tempfile.TemporaryDirectory() as folder:
        main(**vars(parser.parse_args()), work=Path(folder))
