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


def test_events_are_read_as_tags_against_a_tagged_reference(aedtk, score, write):
    reference = write("ref.tsv", "filename\tevent_labels\nday/a\tDog\nb\t[bold],Dog\nquiet\n")
    figures = score(reference, hypothesis := write("hyp.tsv", REFERENCE))
    assert (figures["tagging"]["micro_f1"], figures["events_as_tags"]) == (0.8, True)
    assert figures["exact_match"]["clips"]["correct"] == 2 and "event" not in figures
    text = " ".join(aedtk("score", reference, hypothesis).stdout.split())
    assert "not detection" in text and "say nothing of whether the detector's onsets" in text
    with pytest.raises(UserError, match="need events on both sides"):
        score(reference, hypothesis, "--onsets")


def test_the_suited_level_leads_and_options_set_both(aedtk, score, write):
    reference = write("ref.tsv", HEADER + "a\t1\t1.1\tx\na\t2\t2.1\tx\n")
    hypothesis = write("hyp.tsv", HEADER + "a\t1.05\t1.1\tx\na\t2\t2.2\tx\n")

    def levels(*options):
        figures = score(reference, hypothesis, *options)
        keys = ("collar", "onsets", "correct")
        return [[figures[level][key] for key in keys] for level in ("suited_event", "event")]

    assert levels() == [[0.02, False, 0], [0.2, False, 2]]
    assert levels("--onsets") == [[0.02, True, 1], [0.2, True, 2]]
    assert levels("--collar", "0.05") == [[0.05, False, 1]] * 2  # 1.05 - 1 > 0.05 in floats
    text = aedtk("score", reference, hypothesis).stdout
    assert text.index("Event (±20 ms)") < text.index("Event (±0.2 s)") < text.index("Segment")
    for collar in ("0", "-1", "nan"):
        with pytest.raises(UserError, match="write seconds above 0"):
            levels("--collar", collar)


@pytest.mark.parametrize("part", ["valid", "test"])
@pytest.mark.parametrize(
    ("corpus", "options"),
    [("finch", "0.01"), ("heart", "0.05"), ("drums", "0.05 --onsets"), ("lungs", "0.2")],
)
def test_real_corpora_get_the_independent_judges_f1(
    score, real_files, write, corpus, options, part
):
    folder, judge = (
        real_files.with_name("real") / corpus / part,
        real_files / "../../tools/judge.py",
    )
    rng, rows, collar = np.random.default_rng(0), [], float(options.split()[0])
    for line in (folder / "events.tsv").read_text().splitlines()[1:]:
        name, onset, offset, label = [*line.split("\t"), "", "", ""][:4]
        # Many edges lie exactly one collar off, and some detections far from any region.
        for delay in rng.choice([0, 0, 0, 0.7, 3], rng.integers(3)) if onset else []:
            times = np.array([onset, offset], float) + delay + collar * rng.integers(-2, 4, 2) / 2
            rows.append("{}\t{:.4f}\t{:.4f}\t{}\n".format(name, *sorted(np.abs(times)), label))
    hypothesis = write("hyp.tsv", HEADER + "".join(dict.fromkeys(rows)))
    arguments = [folder, hypothesis, "--collar", *options.split()]
    verdict = json.loads(subprocess.check_output([sys.executable, judge, *arguments]))
    event = score(*arguments)["event"]
    ours = {"f1": round(event["micro_f1"], 4)} | {k: event[k] for k in ("reference", "detected")}
    assert ours == verdict


def test_regions_beside_a_label_file_count(score, write):
    reference = write("set/events.tsv", HEADER + "a.wav\t1\t2\tDog\nb.wav\t1\t2\tDog\n")
    write("set/regions.tsv", HEADER + "a.wav\t0\t3\tdog\nchecked.wav\t0\t-1\n")
    rows = ["a\t1\t2\tDog", "a\t4\t5\tDog", "a\t1\t2\tCat", "b\t5\t6\tDog", "checked\t8\t9\tDog"]
    hypothesis = write("hyp.tsv", HEADER + "\n".join(rows))
    for path in (reference, reference.parent):
        figures = score(path, hypothesis)
        for level in ("event", "segment", "iou80", "intersection"):
            assert [figures[level][key] for key in ("reference", "detected")] == [1, 2]

    write("set/regions.tsv", HEADER + "a.wav\t0\t3\tcat\nchecked.wav\t0\t1\n")
    assert score(reference, hypothesis)["event"]["per_class"]["cat"]["detected"] == 1

    write("set/regions.tsv", HEADER + "other.wav\t0\t3\n")
    with pytest.raises(UserError, match="2 of 2 recordings have no labelled region"):
        score(reference.rename(reference.with_name("mine.tsv")), hypothesis)


def test_a_tag_is_wrong_only_where_its_class_is_labelled_throughout(score, write):
    reference = write("events.tsv", HEADER + "a\t1\t2\tdog\nb\t1\t2\tcat\n")
    write("regions.tsv", HEADER + "a\t0\t-1\tdog\na\t0\t-1\tcat\nb\t0.9\t3\n")
    tags = write("hyp.tsv", "filename\tevent_labels\na\tdog,cat,owl\nb\tdog,cat\n")
    per_class = score(reference, tags)["tagging"]["per_class"]
    assert [per_class[tag]["detected"] for tag in ("cat", "dog", "owl")] == [2, 1, 0]


def test_intervals_a_paired_test_and_sed_evals_own_figures(aedtk, score, write):
    rows = [f"clip{k}\t1\t2\tdog\n" for k in range(30)]
    reference = write("ref.tsv", HEADER + "".join(rows))
    good, poor = (write(f"{n}.tsv", HEADER + "".join(rows[:n])) for n in (27, 12))
    arguments = [reference, good, "--against", poor, "--sed-eval"]
    figures = score(*arguments)
    low, high = figures["intervals"]["suited_event.micro_f1"]
    assert 0.8 < low < 54 / 57 < high <= 1
    test = figures["paired"]["tests"]["suited_event.micro_f1"]
    assert test["difference"] == pytest.approx(54 / 57 - 24 / 42) and test["p"] < 0.01
    assert figures["sed_eval"]["event"]["f_measure"] == pytest.approx(54 / 57)
    assert figures == score(*arguments) and "+0.376" in aedtk("score", *arguments).stdout

    few = write("few.tsv", REFERENCE)
    assert score(few, few)["intervals"] == {}
    with pytest.raises(UserError, match="5 or more recordings"):
        score(few, few, "--against", few)


def test_scoring_imports_nothing_heavy(write):
    reference = str(write("ref.tsv", REFERENCE))
    command = [sys.executable, "-X", "importtime", "-m", "aedtk", "score", reference, reference]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "numpy" in imported
    assert not imported & {"torch", "dcase_util", "scipy", "pandas", "matplotlib"}
