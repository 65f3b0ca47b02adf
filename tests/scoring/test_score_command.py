import json
import subprocess
import sys

import numpy as np
import pytest

from aedtk.errors import UserError
from aedtk.scoring.frame_scores import write_frame_scores

HEADER = "filename\tonset\toffset\tevent_label\n"
REFERENCE = HEADER + "day/a.wav\t0\t2\tDog\nb.wav\t1\t2\t[bold]\nquiet.wav\n"


@pytest.fixture
def score(aedtk):
    return lambda *arguments: json.loads(aedtk("score", *arguments, "--json").stdout)


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [
        (
            "sed_eval/street_fold1_reference.txt",
            "sed_eval/street_fold1_detected.txt",
            [(0.310148, 0.131370, 1.061670), (0.290224, 0.113952, 1.045060), (0, 0, 2.535211)],
        ),
        (
            "sed_eval/office_snr0_high_v2.txt",
            "sed_eval/office_snr0_high_v2_detected.txt",
            [
                (0.433803, 0.370639, 0.793939),
                (0.387249, 0.303250, 0.863159),
                (0.054795, 0.045480, 1.911765),
            ],
        ),
        (
            "desed/validation.tsv",
            "desed/student_predictions.csv",
            [
                (0.754658, 0.693526, 0.375196),
                (0.726993, 0.654070, 0.426469),
                (0.409501, 0.398728, 1.029119),
            ],
        ),
    ],
)
def test_real_detections_get_sed_evals_figures(score, real_files, reference, hypothesis, expected):
    figures = score(real_files / reference, real_files / hypothesis)
    for level, wanted in zip(("segment", "frame", "event"), expected, strict=True):
        ours = [figures[level][key] for key in ("micro_f1", "macro_f1", "error_rate")]
        assert ours == pytest.approx(wanted, abs=1e-6)


def test_real_tag_scores_with_one_letter_a_tag(score, real_files):
    folder = real_files / "chime_home"
    tagging = score(folder / "fold1_evaluate.csv", folder / "results_fold1.csv")["tagging"]
    rates = [0.131292, 0.196870, 0.277814, 0.212644, 0.232687, 0.232680, 0.062745]
    ours = {tag: figures["eer"] for tag, figures in tagging["per_class"].items()}
    assert ours == pytest.approx(dict(zip("bcfmopv", rates, strict=True)), abs=1e-6)
    assert tagging["eer"] == pytest.approx(0.192390, abs=1e-6)


def test_names_and_labels_may_be_spelled_differently(score, write):
    hypothesis = write("hyp.csv", "label;start;end;file\ndog;0;2;day\\a\n[bold];1,0;2,0;B.flac\n")
    assert score(write("ref.tsv", REFERENCE), hypothesis)["event"]["macro_f1"] == 1


@pytest.mark.parametrize("text", ["", HEADER, "b.wav\n"])
def test_a_system_that_detects_nothing_scores_zero(score, write, text):
    segment = score(write("ref.tsv", REFERENCE), write("hyp.tsv", text))["segment"]
    assert (segment["macro_f1"], segment["error_rate"]) == (0, 1)


def test_a_track_that_names_no_recording_is_about_its_namesake(score, write):
    event = score(write("ref.tsv", REFERENCE), write("b.txt", "1\t2\t[bold]\n"))["event"]
    assert (event["correct"], event["reference"]) == (1, 2)


def test_unknown_recordings_are_listed(score, write):
    hypothesis = write("hyp.tsv", HEADER + "x.wav\t0\t1\tDog\ny.wav\nb.wav\n")
    with pytest.raises(UserError, match=r"doesn't know: x\.wav, y\.wav\."):
        score(write("ref.tsv", REFERENCE), hypothesis)


def test_tables_keep_labels_as_text_and_output_holds_the_json(aedtk, score, write, tmp_path):
    reference = write("ref.tsv", REFERENCE)
    assert "[bold]" in aedtk("score", reference, reference, "--output", tmp_path / "s.json").stdout
    assert json.loads((tmp_path / "s.json").read_text()) == score(reference, reference)


def test_a_detectors_folder_gives_events_and_psds(score, write, tmp_path):
    reference, system = write("ref.tsv", REFERENCE), write("system/events.tsv", REFERENCE).parent
    frames = {"day/a": [[1, 0], [1, 0], [0, 0]], "b": [[0, 0], [0, 1]], "quiet": [[2, 0]]}
    for name, rows in frames.items():
        path = system / "scores" / f"{name}.tsv"
        write_frame_scores(path, [np.array(rows)], 1, len(rows), ["Dog", "[bold]"])
    figures = score(reference, system)
    assert figures["event"]["micro_f1"] == 1
    # One false alarm outranks the dog: far too many in 6 s, and a quarter of the range in 144 s.
    assert figures["psds_per_class"]["Dog"]["psds1"] == 0
    durations = write("durations.tsv", "filename\tduration\na.wav\t100\nb.wav\t40\nquiet.wav\t4\n")
    figures = score(reference, system / "scores", "--durations", durations)
    assert figures["psds_per_class"]["Dog"]["psds1"] == pytest.approx(0.75)

    (system / "scores" / "quiet.tsv").unlink()
    with pytest.raises(UserError, match=r"no frame scores for 1 .*quiet\.wav"):
        score(reference, system)


def test_a_taggers_folder_gives_ranking_from_scores_and_f1_from_tags(score, write):
    reference = write("ref.tsv", "filename\tevent_labels\nx\tdog\ny\tcat\n")
    rows = "x\tdog\t0.2\nx\tcat\t0.1\ny\tdog\t0.1\ny\tcat\t0.3\n"
    write("system/tag_scores.tsv", "filename\tevent_label\tscore\n" + rows)
    system = write("system/tags.tsv", "filename\tevent_labels\nx\tdog\ny\n").parent
    tagging = score(reference, system)["tagging"]
    assert (tagging["eer"], tagging["accuracy"], tagging["macro_f1"]) == (0, 1, 0.5)


def test_a_tagger_that_finds_nothing_scores_zero(score, write):
    reference = write("ref.tsv", "filename\tevent_labels\nx\tdog\ny\tcat\n")
    tagging = score(reference, write("hyp.tsv", "filename\tevent_labels\nx\ny\n"))["tagging"]
    assert (tagging["macro_f1"], tagging["eer"]) == (0, 0.5)


def test_events_are_read_as_tags_against_a_tagged_reference(score, write):
    reference = write("ref.tsv", "filename\tevent_labels\nday/a\tDog\nb\t[bold],Dog\nquiet\n")
    assert score(reference, write("hyp.tsv", REFERENCE))["tagging"]["micro_f1"] == 0.8


def test_scoring_imports_nothing_heavy(write):
    reference = str(write("ref.tsv", REFERENCE))
    command = [sys.executable, "-X", "importtime", "-m", "aedtk", "score", reference, reference]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "numpy" in imported
    assert not imported & {"torch", "dcase_util", "scipy", "pandas", "matplotlib"}
