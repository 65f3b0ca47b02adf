"""What many classes cost `linear` and `chain`, as whole processes, on noise with random labels.

Nothing can be learnt from it, so every class stays near its prior and a beam must try them all.
"""

import tempfile
from pathlib import Path

from bench_scaling import make_corpus
from timing import aedtk, header, row

CASES = {6: ["linear"], 100: ["linear", "chain"], 500: ["linear"]}
LENGTH = "--set=train.epochs=6"


def main():
    header("Classes", "Head", "train, s", "tune, s", "detect, s", "Peak MB")
    for classes, heads in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            audio, data, feats = (Path(folder, name) for name in ("audio", "data", "all.h5"))
            make_corpus(audio, 120, 30, classes)
            aedtk("prep-data", audio, data, "--valid", 0.25, "--test", 0.25)
            aedtk("extract-feats", data / "all", feats)
            train, valid = data / "eval/train", data / "eval/valid"
            for head in heads:
                system, options = Path(folder, head), ["--feats", feats]
                runs = [
                    aedtk("train", train, valid, system, *options, "--head", head, LENGTH),
                    aedtk("tune", system, valid, *options),
                    aedtk("detect", system, audio),
                ]
                times = (f"{run.seconds:.1f}" for run in runs)
                row(classes, f"`{head}`", *times, round(max(run.megabytes for run in runs)))


if __name__ == "__main__":
    main()
