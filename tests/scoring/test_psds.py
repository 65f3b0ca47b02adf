from itertools import product

import numpy as np
import pandas as pd
import pytest
from sed_scores_eval import intersection_based

from aedtk.data.events import Event, Region
from aedtk.data.regions import restrict
from aedtk.errors import UserError
from aedtk.scoring.detection import score_events
from aedtk.scoring.frame_scores import FrameScores, find_tables, write_frame_scores
from aedtk.scoring.psds import score_frames

CLASSES = ["a", "b", "c"]
PEER_SETTINGS = {
    "psds1": {"dtc_threshold": 0.7, "gtc_threshold": 0.7},
    "psds2": {"dtc_threshold": 0.1, "gtc_threshold": 0.1, "cttc_threshold": 0.3, "alpha_ct": 0.5},
}


def random_system(folder, seed):
    """A reference and noisy scores of it. Odd seeds give tied scores and times on the frames."""
    rng = np.random.default_rng(seed)
    hop, reference = 4.0, {}
    for clip in range(6):
        frames = rng.integers(1, 90)
        times = (np.arange(frames) + 0.5) * hop
        scores = rng.normal(0, 0.4, (frames, len(CLASSES)))
        events = reference[f"clip{clip}"] = []
        for k, label in enumerate(CLASSES):
            edges = rng.uniform(0, frames + 1, 2 * rng.integers(0, 4))
            edges = np.unique(edges.round(0 if seed % 2 else 3)) * hop
            for onset, offset in zip(edges[::2], edges[1::2], strict=False):
                events.append(Event(float(onset), float(offset), label))
                scores[(times > onset) & (times < offset), k] += rng.uniform(0.3, 1.5)
        scores = scores.round(1) if seed % 2 else scores
        write_frame_scores(folder / f"clip{clip}.tsv", [scores], hop, frames * hop, CLASSES)
    return reference


def for_peer(folder, reference):
    tables = {name: pd.read_csv(path, sep="\t") for name, path in find_tables(folder).items()}
    return tables, {name: [event[:3] for event in events] for name, events in reference.items()}


@pytest.mark.parametrize("seed", range(16))
def test_psds_equals_sed_scores_evals(tmp_path, seed):
    reference = random_system(tmp_path, seed)
    tables, truth = for_peer(tmp_path, reference)
    durations = {name: table["offset"].iloc[-1] for name, table in tables.items()}
    ours = score_frames(reference, FrameScores(find_tables(tmp_path)), sum(durations.values()))
    for name, settings in PEER_SETTINGS.items():
        whole, by_class, *_ = intersection_based.psds(
            tables, truth, durations, alpha_st=1, **settings
        )
        assert whole > 0
        assert ours[name] == pytest.approx(whole, abs=1e-7)
        for label in CLASSES:
            assert ours["psds_per_class"][label][name] == pytest.approx(by_class[label], abs=1e-7)


@pytest.mark.parametrize("seed", range(6))
def test_intersection_f1_equals_sed_scores_evals(tmp_path, seed):
    reference = random_system(tmp_path, seed)
    tables, truth = for_peer(tmp_path, reference)
    hypothesis = {
        name: [
            Event(row.onset, row.offset, label)
            for label in CLASSES
            for row in table[table[label] > 0.55].itertuples()
        ]
        for name, table in tables.items()
    }
    peer, *_ = intersection_based.fscore(tables, truth, 0.55, dtc_threshold=0.5, gtc_threshold=0.5)
    ours = score_events(reference, hypothesis)["intersection"]
    assert ours["macro_f1"] == pytest.approx(peer["macro_average"])
    assert ours["micro_f1"] == pytest.approx(peer["micro_average"])


def test_overlapping_reference_events_count_as_their_union(tmp_path):
    reference = random_system(tmp_path, 0)
    split = {
        name: [
            part
            for e in events
            for part in (
                e._replace(offset=(e.onset + 2 * e.offset) / 3),
                e._replace(onset=(e.onset + e.offset) / 2),
            )
        ]
        for name, events in reference.items()
    }
    scores = FrameScores(find_tables(tmp_path))
    assert score_frames(split, scores, 1000) == score_frames(reference, scores, 1000)


@pytest.mark.parametrize("seed", range(4))
def test_regions_give_sed_scores_evals_psds_of_the_audio_cut_out(tmp_path, seed):
    reference = random_system(tmp_path, seed)
    whole, _ = for_peer(tmp_path, reference)
    stretches = [(5, 110), (121, 999)]
    tables, truth = {}, {}
    for (name, table), (start, stop) in product(whole.items(), stretches):
        table, stop = table.copy(), min(stop, table["offset"].iloc[-1])
        table[["onset", "offset"]] = table[["onset", "offset"]].clip(start, stop) - start
        if start < stop:
            tables[f"{name} {start}"] = table[table.offset > table.onset].reset_index(drop=True)
            cut = [(max(a, start), min(b, stop), label) for a, b, label, _ in reference[name]]
            truth[f"{name} {start}"] = [(a - start, b - start, c) for a, b, c in cut if a < b]
    durations = {name: table["offset"].iloc[-1] for name, table in tables.items()}

    # The first stretch is for all classes at once, and the second for each by name.
    listed = [Region(*stretches[0]), *(Region(*stretches[1], label) for label in CLASSES)]
    regions = {n: restrict(listed, [(0, t["offset"].iloc[-1])]) for n, t in whole.items()}
    ours = score_frames(reference, FrameScores(find_tables(tmp_path)), 1e9, regions)
    for name, settings in PEER_SETTINGS.items():
        peer = intersection_based.psds(tables, truth, durations, alpha_st=1, **settings)[0]
        assert ours[name] == pytest.approx(peer, abs=1e-7)


def test_a_class_without_scores_is_never_detected(tmp_path):
    write_frame_scores(tmp_path / "x.tsv", [np.array([[1.0], [0.0]])], 1, 2, ["a"])
    reference = {"x": [Event(0, 1, "a"), Event(1, 2, "b")]}
    per_class = score_frames(reference, FrameScores(find_tables(tmp_path)), 2)["psds_per_class"]
    assert per_class == {"a": {"psds1": 1, "psds2": 1}, "b": {"psds1": 0, "psds2": 0}}


def test_tables_round_trip_and_end_with_the_recording(tmp_path):
    classes = ['say "hi"', "犬"]
    scores = np.random.default_rng(0).random((7, 2), np.float32)
    write_frame_scores(tmp_path / "day/a.1.tsv", [scores[:3], scores[3:]], 0.04, 0.21, classes)
    write_frame_scores(tmp_path / "z.tsv", [scores[:1, ::-1]], 0.04, 0.001, classes[::-1])
    read = FrameScores(find_tables(tmp_path))
    assert (read.ids, read.classes) == (["day/a.1", "z"], classes)
    assert read.edges[0].tolist() == [0, 0.04, 0.08, 0.12, 0.16, 0.2, 0.21]
    np.testing.assert_allclose(read.column("犬"), scores[[0, 1, 2, 3, 4, 5, 0], 1], rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("onset\toffset\ta\n0\t1\t0.5\n1\t2\tnan\n", "line 3: scores must be finite"),
        ("onset\toffset\ta\n0\t1\t0.5\n5\t6\t0.5\n", "line 2: .* where the next begins"),
        ("onset\toffset\ta\n0\t1\t0.5\n1\t2\n", "not a table of frame scores"),
        ("onset\toffset\ta\n", "not a table of frame scores"),
        ("", "not a table of frame scores"),
        ("onset\toffset\tb\n0\t1\t0.5\n", "differ in the columns a, b"),
    ],
)
def test_a_bad_table_is_named(tmp_path, text, message):
    (tmp_path / "good.tsv").write_text("onset\toffset\ta\n0\t1\t0.5\n")
    (tmp_path / "odd.tsv").write_text(text)
    with pytest.raises(UserError, match=f"odd.tsv.*{message}"):
        FrameScores(find_tables(tmp_path))
