"""A SYNTHETIC corpus of real scores: Bach's chorales, played on sampled instruments in a room.

    pip install music21 pretty_midi tinysoundfont
    chorales.py OUT_DIR

The scores are those of music21's corpus, and the instruments those of Tim Brechbill's TimGM6mb
sound font, which comes with pretty_midi. Each part has other chorales.
"""

import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import fftconvolve

RATE, SECONDS = 22050, 20
PARTS = {"train": 40, "valid": 16, "test": 20}
PROGRAMS = [0, 6, 19, 24, 40, 52, 56, 71]  # General MIDI: keyboards, guitar, violin, choir, winds


def perform(rng, score):
    """(onset, offset, pitch, velocity). The voices are together to about 10 ms."""
    beat, shift, notes = rng.uniform(0.5, 0.8), rng.integers(-2, 3), {}
    for note in score.stripTies().flatten().notes:
        start, pitch = 0.2 + beat * float(note.offset), note.pitches[0].midi + shift
        stop = start + beat * float(note.quarterLength) - 0.03
        is_held = any(p == pitch and start < end for (_, p), end in notes.items())  # in unison
        if start + 0.08 < stop < SECONDS - 0.2 and not is_held:
            notes[start, pitch] = stop
    return [
        (*rng.normal([start, stop], 0.007), pitch, rng.integers(60, 110))
        for (start, pitch), stop in notes.items()
    ]


def render(rng, notes, program):
    from tinysoundfont import Synth

    synth, blocks, done = Synth(samplerate=RATE), [], 0
    font = Path(find_spec("pretty_midi").origin).with_name("TimGM6mb.sf2")
    synth.program_select(0, synth.sfload(str(font)), 0, program)
    changes = [(note[side], note[2], 0 if side else note[3]) for note in notes for side in (0, 1)]
    for time, pitch, velocity in [*sorted(changes), (SECONDS, 0, 0)]:
        if count := round(time * RATE) - done:
            blocks.append(np.frombuffer(synth.generate_simple(count), np.float32)[::2])
            done += count
        synth.noteon(0, int(pitch), int(velocity))  # a velocity of 0 ends a note
    dry = np.concatenate(blocks)
    room = rng.normal(size=RATE) * np.exp(-7 * np.arange(RATE) / RATE / rng.uniform(0.3, 1))
    audio = dry + rng.uniform(0.2, 0.7) * fftconvolve(dry, room / np.linalg.norm(room))[: len(dry)]
    audio += 0.03 * audio.std() * rng.normal(size=len(audio))
    return 0.7 * audio / np.abs(audio).max()


def write_chorales(folder):
    from music21 import corpus

    rng = np.random.default_rng(0)
    paths = iter(rng.permutation(sorted(corpus.getComposer("bach", fileExtensions=(".mxl",)))))
    scores = (score for score in map(corpus.parse, paths) if len(score.parts) == 4)
    for part, count in PARTS.items():
        (folder / part / "audio").mkdir(parents=True, exist_ok=True)
        rows = ["filename\tonset\toffset\tevent_label"]
        for number in range(count):
            notes, file = perform(rng, next(scores)), f"{part}{number:03}.wav"
            audio = render(rng, notes, PROGRAMS[number % len(PROGRAMS)])
            soundfile.write(folder / part / "audio" / file, audio, RATE)
            rows += [f"{file}\t{a:.6f}\t{b:.6f}\tnote{pitch}" for a, b, pitch, _ in notes]
        (folder / part / "events.tsv").write_text("\n".join(rows))


if __name__ == "__main__":
    write_chorales(Path(sys.argv[1]))
