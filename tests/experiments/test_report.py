import base64
import io
import json
import re

import numpy as np
import pytest
import soundfile
from PIL import Image

from aedtk.data.datadir import DataDir, write_datadir
from aedtk.data.events import Event
from aedtk.data.labels.write import events_tsv, tag_scores_tsv
from aedtk.experiments.report.charts import precision_recall
from aedtk.experiments.report.mistakes import Mistakes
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

    def report(files, **labels):
        write_datadir(DataDir(tmp_path / "data", audio, {"a": 30, "b": 0.00125}, [], **labels))
        for name, text in files.items():
            write_text(tmp_path / "system" / name, text)
        aedtk("report", tmp_path / "data", tmp_path / "system")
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
    page = report(files, events={"a": [Event(22, 24, ODD)], "b": []})
    assert "Training loss" in page and "Validation macro F1" in page
    assert "<script" not in page and "&lt;script&gt;$x$ 犬" in page
    assert not re.search(r'(src|href)="(?!data:)', page)

    # The excerpt is 20 to 30 s, so the tone and both bars lie at 20 to 40%.
    assert page.count("left:20.0%;width:20.0%") == 2
    sound, rate = soundfile.read(embedded(page, "audio/mpeg")[0])
    assert np.flatnonzero(np.abs(sound) > 0.3)[[0, -1]] / rate == pytest.approx([2, 4], abs=0.1)
    image = np.array(Image.open(embedded(page, "image/jpeg")[0]).convert("L"))
    rows, columns = np.nonzero(image > 220)
    assert rows.mean() / image.shape[0] == pytest.approx(0.5, abs=0.02)  # √(1 kHz / 4 kHz)
    assert columns.mean() / image.shape[1] == pytest.approx(0.3, abs=0.02)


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
    # place 0: a is right; 1 and 2: a is taken for b; 3: b is missed; 4: c is a false alarm
    mistakes = Mistakes(list("abc"), 10, np.array([0, 1, 2, 13]), np.array([0, 11, 12, 24]))
    assert mistakes.confusions(9).counts == [[1, 2, 0, 0], [0, 0, 0, 1], [0] * 4, [0, 0, 1, 0]]
    assert mistakes.confusions(2).classes == ["a", "b"]


def test_recall_stops_short_where_positives_have_no_score():
    chart = precision_recall("a", np.array([0.9, 0.5]), np.array([True, False]), 4, {})
    assert chart.line == "0,0 25,0 25,50"
