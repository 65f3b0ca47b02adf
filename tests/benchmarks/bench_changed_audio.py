"""How a trained model's scores change when its test audio does.

bench_changed_audio.py MODEL DATA_DIR
"""

import sys
from pathlib import Path

import numpy as np
import soundfile
from timing import header, row

from aedtk import load_model
from aedtk.data.datadir import read_datadir
from aedtk.scoring.detection import EventPair

rng = np.random.default_rng(0)


def with_dropouts(samples, rate, events):
    """Zeros for 20 to 500 ms, wherever that touches no event."""
    samples = samples.copy()
    for start in rng.uniform(0, len(samples) / rate, 8):
        stop = start + rng.uniform(0.02, 0.5)
        if all(stop < event.onset or event.offset < start for event in events):
            samples[round(start * rate) : round(stop * rate)] = 0
    return samples


def sixteen_bit(samples):
    return np.rint(samples * 32767).astype(np.int16)


# Each gives the new samples. Those of "1 s of zeros" start a second early.
CHANGES = {
    "Unchanged": lambda x, *_: x,
    "Stereo with opposite polarity": lambda x, *_: np.c_[x, -x],
    "Beside a channel of loud noise": lambda x, *_: np.c_[rng.normal(0, 0.2, len(x)), x],
    "Floats at 16-bit scale": lambda x, *_: x * 32768,
    "40 dB quieter, as floats": lambda x, *_: x / 100,
    "40 dB quieter, as 16-bit samples": lambda x, *_: sixteen_bit(x / 100),
    "Dropouts between the events": with_dropouts,
    "1 s of zeros at either end": lambda x, rate, _: np.pad(x, rate),
}


def main(model, data_dir):
    detector, data = load_model(model), read_datadir(Path(data_dir))
    header("Audio", "Segment F1", "Event F1", "Detections")
    for name, change in CHANGES.items():
        found, shift = {}, name.startswith("1 s")
        for id_, path in data.audio.items():
            samples, rate = soundfile.read(path, dtype="float32")
            events = detector.detect(change(samples, rate, data.events[id_]), rate)
            found[id_] = [
                e._replace(onset=max(0, e.onset - shift), offset=max(0, e.offset - shift))
                for e in events
            ]
        pair = EventPair(data.events, found)
        figures = pair.segment_figures(1.0), pair.event_figures()
        row(name, *(f"{each['micro_f1']:.3f}" for each in figures), figures[1]["detected"])


if __name__ == "__main__":
    main(*sys.argv[1:])
