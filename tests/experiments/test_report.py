import base64
import io
import json
import re

import numpy as np
import pytest
import soundfile
from PIL import Image

from aedtk.data.datadir import DataDir, write_datadir
from aedtk.data.events import Event, Region
from aedtk.data.labels.write import events_tsv, tag_scores_tsv
from aedtk.experiments.report.charts import precision_recall
from aedtk.experiments.report.confusions import tag_confusions
from aedtk.scoring.frame_scores import write_frame_scores
from aedtk.storage.files import write_text

ODD = "<script>$x$ 犬"


@pytest.fixture
def report(aedtk, tmp_path):
    """The page for given labels and system files. Recording `a` has a 1 kHz tone at 22 to 24 s."""
    time = np.arange(30 * 8000) / 8000
    tone = np.sin(2 * np.pi * 1000 * time) * ((time > 22) & (time < 24))
    audio = {"a": tmp_path / "a.wav", "b": tmp_path / "b.wav"}
    soundfile.write(audio["a"], 0.5 * tone, 8000)
    soundfile.write(audio["b"], np.zeros(10), 8000)

    def report(files, *options, seconds=30, **labels):
        durations = {"a": seconds, "b": 0.00125}
        write_datadir(DataDir(tmp_path / "data", audio, durations, [], **labels))
        for name, text in files.items():
            write_text(tmp_path / "system" / name, text)
        aedtk("report", tmp_path / "data", tmp_path / "system", *options)
        return (tmp_path / "system" / "report.html").read_text()

    return report


def embedded(page, kind):
    found = re.findall(rf'src="data:{kind};base64,([^"]+)"', page)
    return [io.BytesIO(base64.b64decode(text)) for text in found]


def test_the_worst_error_can_be_seen_and_heard(report):
    history = [{"step": s, "loss": 1 / s, "valid": None if s == 1 else 0.5} for s in (1, 2, 3)]
    files = {
        "events.tsv": events_tsv({"a": [Event(22, 24, "cat", 0.9)], "b": []}),
        "history.json": json.dumps(history),
    }
    page = report(
        files, "--seconds=10", "--max-frequency=4000", events={"a": [Event(22, 24, ODD)], "b": []}
    )
    assert "Training loss" in page and "Validation score" in page
    assert "<script" not in page and "Confusion: &lt;script&gt;$x$ 犬 taken for cat" in page
    assert not re.search(r'(src|href)="(?!data:)', page)

    # The excerpt is 18 to 28 s, so the tone, its frame and both bars lie at 40 to 60%.
    assert page.count("left:40.0%;width:20.0%") == 3
    sound, rate = soundfile.read(embedded(page, "audio/mpeg")[0])
    assert np.flatnonzero(np.abs(sound) > 0.3)[[0, -1]] / rate == pytest.approx([4, 6], abs=0.1)
    image = np.array(Image.open(embedded(page, "image/jpeg")[0]).convert("L"))
    rows, columns = np.nonzero(image > 220)
    assert rows.mean() / image.shape[0] == pytest.approx(0.5, abs=0.02)  # √(1 kHz / 4 kHz)
    assert columns.mean() / image.shape[1] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    ("rate", "hertz", "length", "note"),
    [(500_000, 80_000, 0.002, "20 times slower"), (100, 20, 120, "times faster")],
)
def test_sounds_beyond_hearing_fill_the_picture_and_can_be_heard(
    report, tmp_path, rate, hertz, length, note
):
    call = np.hanning(round(rate * length))
    call *= 0.5 * np.sin(2 * np.pi * hertz * np.arange(len(call)) / rate)
    samples = np.pad(call, 20 * len(call))
    samples += np.random.default_rng(0).normal(0, 1e-3, len(samples))
    soundfile.write(tmp_path / "a.wav", samples, rate)
    events = {"a": [Event(20 * length, 21 * length, "call")], "b": []}
    page = report({"events.tsv": events_tsv({"a": []})}, seconds=41 * length, events=events)
    assert "Miss: call" in page and note in page
    sound, played_rate = soundfile.read(embedded(page, "audio/mpeg")[0])
    assert 200 < np.abs(np.fft.rfft(sound)).argmax() * played_rate / len(sound) < 5000
    image = np.array(Image.open(embedded(page, "image/jpeg")[0]).convert("L"))
    rows, columns = np.nonzero(image > 200)
    assert rows.mean() < 0.4 * image.shape[0] and np.ptp(columns) > 0.04 * image.shape[1]


def test_each_kind_of_mistake_has_an_example_and_none_lies_outside_the_regions(report):
    reference = [Event(t, t + 1, "a") for t in (0, 1.1, 4, 7, 10, 27)]
    spans = [(0, 2.1), (4, 4.4), (4.6, 5), (7.4, 8.4), (14, 15), (25, 26)]
    files = {"events.tsv": events_tsv({"a": [Event(*span, "a", 0.5) for span in spans]})}
    regions = {"a": [Region(0, 16)], "b": [Region(0, 0.001)]}
    page = report(files, events={"a": reference, "b": []}, regions=regions)
    titles = ["Merge: 2 × a as one", "Split: a in 2 parts", "Misplaced edges: a", "Miss: a"]
    assert re.findall("<figcaption>(.*) <small>", page) == [*titles, "False alarm: a"]
    assert "not labelled, so not counted" in page


def test_a_detector_on_tags_is_not_shown_as_detection(report):
    files = {"events.tsv": events_tsv({"a": [Event(0, 30, "x")], "b": []})}
    page = report(files, tags={"a": ["x"], "b": []})
    assert "These are clip-level figures" in page and "Detection in" not in page


def test_frame_scores_give_the_curves(report, tmp_path):
    for name, rows in {"a": [[0.9], [0.1]], "b": [[0.2]]}.items():
        write_frame_scores(tmp_path / f"system/scores/{name}.tsv", [np.array(rows)], 1, 2, ["dog"])
    events = {"a": [Event(0, 1, "dog")], "b": []}
    page = report({"events.tsv": events_tsv(events)}, events=events)
    assert 'points="0,0 100,0 100,50 100,66.7"' in page
    assert "There are none." in page


def test_a_tagger_with_500_classes_gets_a_small_page(report):
    rng = np.random.default_rng(0)
    classes = [f"class {k}" for k in range(500)]
    scores = {name: dict(zip(classes, rng.random(500), strict=True)) for name in "ab"}
    tags = {"a": classes[:250], "b": classes[250:]}
    page = report({"tag_scores.tsv": tag_scores_tsv(scores)}, tags=tags)
    assert all(f"<th>{label}</th>" in page for label in classes)
    assert page.count("<polyline") == 12
    assert len(page) < 500_000


def test_missing_audio_leaves_the_figures(report, tmp_path):
    (tmp_path / "a.wav").unlink()
    page = report({"events.tsv": events_tsv({"a": []})}, events={"a": [Event(0, 1, "x")], "b": []})
    assert "The audio could not be read." in page and "Macro F1" in page


def test_a_set_without_any_event_gets_a_page(report):
    events = {"a": [], "b": []}
    assert "There are none." in report({"events.tsv": events_tsv(events)}, events=events)


def test_confusions_count_misses_against_false_alarms():
    # clip 0: a is right; 1 and 2: a is taken for b; 3: b is missed; 4: c is a false alarm
    truth, decided = np.eye(4, 3, dtype=bool)[[[0, 0, 0, 1, 3], [0, 1, 1, 3, 2]]]
    counts = tag_confusions(list("abc"), truth, decided).counts
    assert counts == [[1, 2, 0, 0], [0, 0, 0, 1], [0] * 4, [0, 0, 1, 0]]


def test_recall_stops_short_where_positives_have_no_score():
    chart = precision_recall("a", np.array([0.9, 0.5]), np.array([True, False]), 4, {})
    assert chart.line == "0,0 25,0 25,50"
