"""Every command, and the Python API, on noise with random labels, at several sizes.

    python tests/benchmarks/bench_scaling.py

Needs about 5 GB of temporary space. Prints Markdown tables of whole-process times.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from timing import aedtk, header, row, timed

RATE = 44100
# recordings, seconds each, classes
CORPORA = [(400, 4, 6), (4000, 4, 6), (400, 4, 500), (4, 400, 6), (4, 4000, 6), (4, 400, 500)]
API = """
import aedtk, pathlib, sys
detector = aedtk.load_model(sys.argv[1])
detector.detect_many(sorted(pathlib.Path(sys.argv[2]).glob("*.wav")))
"""


def write_noise(path, seconds, rng):
    block = rng.integers(-3000, 3000, RATE * min(seconds, 100), np.int16)
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        for _ in range(seconds * RATE // len(block)):
            file.write(block)


def make_corpus(folder, recordings, seconds, classes):
    """An event every 2 s."""
    rng, rows = np.random.default_rng(0), []
    folder.mkdir()
    for number in range(recordings):
        write_noise(folder / f"{number}.wav", seconds, rng)
        for onset in rng.uniform(0, seconds - 1, seconds // 2).round(2):
            rows.append(f"{number}.wav\t{onset}\t{onset + 1:.2f}\tclass{len(rows) % classes}\n")
    (folder / "labels.tsv").write_text("".join(rows))


def stages(work, model):
    audio, data, feats, system = (work / name for name in ("audio", "data", "all.h5", "system"))
    sets = data / "eval/train", data / "eval/valid", system, "--feats", feats
    yield aedtk("prep-data", audio, data, "--valid", 0.25, "--test", 0.25)
    yield aedtk("extract-feats", data / "all", feats)
    yield aedtk("train", *sets, "--set", "train.epochs=1")
    yield aedtk("decode", system, data / "eval/test", system, "--feats", feats)
    yield aedtk("score", data / "eval/test", system, "--output", system / "score.json")
    yield aedtk("report", data / "eval/test", system)
    yield aedtk("detect", system, audio)
    yield timed(sys.executable, "-c", API, system, audio)
    if not model.exists():
        (system / "model.safetensors").rename(model)


def main(folder):
    model = folder / "model.safetensors"
    names = ["prep-data", "extract-feats", "train, 1 epoch", "decode", "score", "report", "detect"]
    header("Recordings", "Classes", *names, "API", "Peak MB")
    for recordings, seconds, classes in CORPORA:
        with tempfile.TemporaryDirectory(dir=folder) as work:
            make_corpus(Path(work, "audio"), recordings, seconds, classes)
            runs = list(stages(Path(work), model))
        times = (f"{run.seconds:.1f}" for run in runs)
        row(f"{recordings} × {seconds} s", classes, *times, round(max(r.megabytes for r in runs)))

    header("Command", "Seconds", "Times real time", "Peak MB")
    (labels := folder / "labels.tsv").write_text("a.wav\t1\t2\tdog\n")
    for name, arguments in {"--help": ["--help"], "score": ["score", labels, labels]}.items():
        run = sorted(aedtk(*arguments) for _ in range(5))[2]
        row(name, f"{run.seconds:.2f}", "–", round(run.megabytes))
    for hours in (1, 10):
        write_noise(folder / "long.wav", hours * 3600, np.random.default_rng(0))
        run = min(aedtk("detect", model, folder / "long.wav") for _ in range(2))
        speed = round(hours * 3600 / run.seconds)
        row(f"detect, {hours} h", f"{run.seconds:.1f}", speed, round(run.megabytes))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
