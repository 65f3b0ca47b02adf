"""From audio to a trained model with default settings, beside another checkout of aedtk.

    bench_training.py OTHER_CHECKOUT CORPUS...

A corpus has train/ and valid/. Both sides run prep-data, extract-feats and train with the linear
head, as whole processes. For the other side, regions are first cut out as files, untimed.
"""

import sys
import tempfile
from pathlib import Path

import soundfile
from timing import header, row, timed

from aedtk.data.excerpts import excerpts_of
from aedtk.data.labels.write import events_tsv
from aedtk.data.prepare import prepare

PARTS = ("train", "valid")


def cut_out(source, folder):
    folder.mkdir(parents=True)
    data, events = prepare(source), {}
    for number, excerpt in enumerate(excerpts_of(data)):
        samples, rate = soundfile.read(data.audio[excerpt.recording])
        name, start = f"{folder.name}{number}.flac", excerpt.start
        soundfile.write(
            folder / name, samples[round(start * rate) : round(excerpt.stop * rate)], rate
        )
        events[name] = [
            e._replace(onset=max(0, e.onset - start), offset=e.offset - start)
            for e in excerpt.events
        ]
    (folder / "events.tsv").write_text(events_tsv(events))
    return folder


def seconds_to_a_model(checkout, sources, work):
    def run(*arguments):
        return timed(
            "env", f"PYTHONPATH={checkout}", sys.executable, "-P", "-m", "aedtk", *arguments
        )

    parts = [work / part for part in PARTS]
    runs = [run("prep-data", source, part) for source, part in zip(sources, parts, strict=True)]
    runs += [run("extract-feats", part, f"{part}.h5") for part in parts]
    feats = [f"--feats={part}.h5" for part in parts]
    runs.append(run("train", *parts, work / "system", *feats, "--head=linear"))
    return sum(each.seconds for each in runs)


def main(other, *corpora):
    header("Corpus", "This checkout, s", "The other, s", "Ratio")
    for corpus in map(Path, corpora):
        with tempfile.TemporaryDirectory() as temporary:
            work, sources = Path(temporary), [corpus / part for part in PARTS]
            ours = seconds_to_a_model(Path(__file__).parents[2], sources, work / "ours")
            if (sources[0] / "regions.tsv").exists():
                sources = [cut_out(source, work / "cut" / source.name) for source in sources]
            theirs = seconds_to_a_model(Path(other).absolute(), sources, work / "theirs")
        row(corpus.name, f"{ours:.0f}", f"{theirs:.0f}", f"{theirs / ours:.1f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
