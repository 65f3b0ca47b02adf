import gc
import io
import json
import os
import shutil
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import soxr
from typer.testing import CliRunner

from aedtk import Listener, UserError, load_model
from aedtk.cli.main import app
from aedtk.data.audio.live import open_pipe
from aedtk.events.decoder import EventDecoder
from aedtk.events.rule import Rule

RATE = 8000


@pytest.fixture(scope="module")
def samples(toy):
    """It ends inside an event."""
    test = toy.read("test")
    last = next(name for name, events in test.events.items() if events)
    parts = [
        soundfile.read(path, dtype="int16")[0] for path in [*test.audio.values(), test.audio[last]]
    ]
    parts[-1] = parts[-1][: round((test.events[last][0].onset + 0.503) * RATE)]
    return np.concatenate(parts)


@pytest.fixture(scope="module")
def detector(toy_detector):
    return load_model(toy_detector)


def listen(listener, samples, size, rate=RATE):
    """The events, and how long after its end each of those before the stream's end came out."""
    events, lags = [], []
    for at in range(0, len(samples), size):
        found = listener.feed(samples[at : at + size])
        events += found
        lags += [at / rate - event.offset for event in found]
    return sorted(events + listener.finish()), lags


def assert_same(events, expected, seconds=0.0021):
    """Sums in another order may move a time by one step of its rounding."""
    assert [e[2] for e in events] == [e[2] for e in expected] != []
    assert np.allclose([e[:2] for e in events], [e[:2] for e in expected], 0, seconds)


def encoded(samples, format="WAV", size=None):
    soundfile.write(file := io.BytesIO(), samples, RATE, format=format)
    content = bytearray(file.getvalue())
    if size is not None:
        content[4:8] = content[40:44] = size.to_bytes(4, "little")
    return bytes(content)


def detect(model, piped, *options):
    arguments = ["detect", str(model), *options, "--ngpu=0"]
    return CliRunner().invoke(app, arguments, piped, catch_exceptions=False)


@pytest.mark.parametrize(("size", "rate"), [(997, RATE), (10**6, RATE), (2000, 11025)])
def test_at_the_default_delay_the_events_are_the_files(detector, samples, size, rate):
    audio = np.stack([soxr.resample(samples, RATE, rate)] * 2, axis=1)
    listener = Listener(detector, rate)
    events, lags = listen(listener, audio, size, rate)
    assert_same(events, detector.detect(audio, rate))
    assert lags and max(lags) <= listener.delay
    with pytest.raises(UserError, match="has ended"):
        listener.feed(audio)


def test_a_lower_delay_is_kept_and_finds_nearly_the_same(detector, samples):
    listener, expected = Listener(detector, RATE, delay=1), detector.detect(samples, RATE)
    events, lags = listen(listener, samples, 400)
    assert listener.delay == 1 and max(lags) <= 1
    by_class = [sorted(each, key=lambda e: (e.label, e.onset)) for each in (events, expected)]
    assert_same(*by_class, seconds=0.15)


def test_the_least_delay_that_a_message_names_works(detector, samples):
    with pytest.raises(UserError, match="at least") as refusal:
        Listener(detector, RATE, delay=0)
    least = float(str(refusal.value).split("at least ")[1].split()[0])
    _, lags = listen(Listener(detector, RATE, least), samples[: 16 * RATE], 160)
    assert max(lags) <= 1.25 * least  # so soon after an event, its end can still be in doubt


def test_patience_gives_out_a_paired_event_sooner():
    scores = np.zeros((400, 3), np.float32)
    scores[20:70, 0] = scores[20, 1] = scores[70, 2] = 0.95

    def first_event(patience):
        frames = iter(scores[:, None])
        decoder = EventDecoder(["a"], 0.01, [Rule("edges", length=50)], patience=patience)
        return next(decoder.stream(frames)), 400 - len(list(frames))

    (hasty, soon), (patient, late) = first_event(10), first_event(np.inf)
    assert hasty == patient and soon < 90 and late > 200


@pytest.mark.parametrize("delay", [None, 4])
def test_memory_stays_constant_and_a_dropped_listener_ends(detector, samples, delay):
    before = set(threading.enumerate())
    listener, held = Listener(detector, RATE, delay), []
    (thread,) = set(threading.enumerate()) - before
    tracemalloc.start()
    for _ in range(4):
        listener.feed(samples)
        gc.collect(0)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] - held[1] < 100_000  # one pass has 160 kB of frames
    del listener
    thread.join(5)
    assert not thread.is_alive()


def test_a_bad_block_is_refused_and_the_stream_goes_on(detector, toy_tagger, samples):
    listener = Listener(detector, RATE)
    with pytest.raises(UserError, match="NaN"):
        listener.feed(np.full(10, np.nan))
    assert listener.feed(samples[:0]) == [] and listener.feed(samples)
    assert Listener(detector, RATE).finish() == []
    with pytest.raises(UserError, match="tags whole recordings"):
        Listener(load_model(toy_tagger), RATE)


@pytest.mark.parametrize("kind", ["wav", "no size", "endless", "flac", "bare"])
def test_detect_reads_a_pipe(toy_detector, detector, samples, kind):
    samples = samples[: 12 * RATE]
    piped, *options = {
        "wav": [encoded(samples) + b"LIST" + bytes(range(256)) * 99],
        "no size": [encoded(samples, size=0)],
        "endless": [encoded(samples, size=0x7FFFFFFF)],
        "flac": [encoded(samples, "FLAC")],
        "bare": [samples.repeat(2).tobytes(), "--rate=8000", "--channels=2"],
    }[kind]
    result = detect(toy_detector, piped, "-", *options)
    rows = [line.split("\t") for line in result.stdout.splitlines()[1:]]
    events = sorted((float(onset), float(offset), label) for _, onset, offset, label, _ in rows)
    assert_same(events, detector.detect(samples, RATE))
    assert "comes out within" in result.stderr


def test_a_pipe_gives_what_has_arrived_without_waiting_for_more(samples):
    def read_a_second(pipe):
        with open_pipe(pipe) as stream:
            total = 0
            while total < 0.9 * RATE:
                total += len(next(stream.blocks))

    ends = os.pipe()
    with (
        ThreadPoolExecutor(1) as pool,
        os.fdopen(ends[0], "rb") as pipe,
        os.fdopen(ends[1], "wb") as writer,
    ):
        writer.write(encoded(samples[:RATE], size=0xFFFFFFFF))
        writer.flush()
        pool.submit(read_a_second, pipe).result(timeout=10)


def test_a_stand_in_microphone_is_heard_until_ctrl_c(toy_detector, detector, samples, monkeypatch):
    blocks = np.split(samples[: 16 * RATE, None] / 32768, 20)

    def read(frames):
        if not blocks:
            raise KeyboardInterrupt
        return blocks.pop(0), False

    device = nullcontext(SimpleNamespace(read=read, samplerate=RATE))
    module = SimpleNamespace(InputStream=lambda **_: device, PortAudioError=OSError)
    monkeypatch.setitem(sys.modules, "sounddevice", module)
    lines = detect(toy_detector, b"", "--microphone", "--format=json").stdout.splitlines()
    events = sorted(tuple(json.loads(line).values()) for line in lines)
    assert_same(events, detector.detect(samples[: 16 * RATE], RATE))


@pytest.mark.parametrize(
    ("piped", "options", "message"),
    [
        (b"", ["-"], "no audio of a known format"),
        (b"some text" * 100, ["-"], "no audio of a known format"),
        (b"RIFF....WAVE", ["-", "--rate=8000"], "Leave out --rate"),
        (b"", ["-", "a.wav"], "one pipe"),
        (b"", ["-", "--output=found.tsv"], "go to stdout"),
        (b"", ["-", "--rate=8000", "--merge-gap=1"], "merging"),
        (b"", ["a.wav", "--delay=1"], "for live audio"),
        (b"", [], "Give audio files"),
    ],
)
def test_mistakes_get_a_message(toy_detector, piped, options, message):
    with pytest.raises(UserError, match=message):
        detect(toy_detector, piped, *options)


def test_the_manuals_snippet_prints_events(toy_detector, samples, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs" / "live.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    soundfile.write("street.wav", samples[: 16 * RATE], RATE)
    shutil.copy(toy_detector / "model.safetensors", ".")
    exec(page.split("```python")[1].split("```")[0], {})
    assert capsys.readouterr().out.startswith("Event(")
