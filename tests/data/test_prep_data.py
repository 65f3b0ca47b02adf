"""`aedtk prep-data` and the data directories that it writes or checks."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from aedtk.cli.main import app
from aedtk.data.datadir import check_disjoint, read_datadir
from aedtk.data.events import Event, Region
from aedtk.data.regions import covered
from aedtk.data.summary import co_occurrence
from aedtk.errors import UserError


@pytest.fixture(autouse=True)
def _in_a_work_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def make(files):
    """A number is that many seconds of audio; a string is a text file."""
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            Path(name).write_text(content, encoding="utf-8")
        else:
            soundfile.write(name, np.zeros(round(content * 8000)), 8000)


def prep(*arguments):
    return CliRunner().invoke(app, ["prep-data", *arguments], catch_exceptions=False)


def labelled(count):
    make({f"audio/{n}.wav": 2 for n in range(count)})
    make({f"audio/{n}.txt": "0\t1\tdog\n" for n in range(count)})


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_label_files_beside_awkwardly_named_audio():
    make({"audio/día 1/=a.b.flac": 2, "audio/día 1/=a.b.txt": "0.5\t1\t[bold]dog\n"})
    make({"audio/quiet.wav": 1.5, "audio/quiet.txt": "", "audio/unchecked.wav": 1})
    result = prep("audio", "data")
    data = read_datadir(Path("data"))
    assert data.events == {"día 1/=a.b": [Event(0.5, 1, "[bold]dog")], "quiet": []}
    assert data.durations == {"día 1/=a.b": 2, "quiet": 1.5}
    assert "left out 1 of 3 recordings" in result.stderr
    assert "[bold]dog" in result.stdout
    prep("audio", "data", "--unmentioned", "empty")
    assert read_datadir(Path("data")).events["unchecked"] == []


def test_a_table_in_the_folder_is_found_and_two_files_with_one_stem_stay_apart():
    make({"audio/x/a.wav": 1, "audio/y/b.wav": 1, "audio/y/b.flac": 1})
    make({"audio/tags.csv": "file,labels\na.wav,dog\nb.wav,cat\nb.flac,owl\n"})
    make({"audio/lengths.csv": "file,duration\na.wav,1.5\n", "audio/story.txt": 'Once "upon" a'})
    prep("audio", "data")
    expected = {"x/a": ["dog"], "y/b.flac": ["owl"], "y/b.wav": ["cat"]}
    assert read_datadir(Path("data")).tags == expected
    make({"audio/old.csv": "a.wav,cat\n"})
    with pytest.raises(UserError, match="Choose with --labels"):
        prep("audio", "data")


def test_folders_as_classes_and_an_unlabelled_set():
    make({"audio/train/dog/a.wav": 1, "audio/test/dog/b.wav": 1, "audio/train/cat/c.wav": 1})
    prep("audio", "data", "--resplit")
    data = read_datadir(Path("data"))
    assert (data.classes, data.tags["test/dog/b"]) == (["cat", "dog"], ["dog"])
    prep("audio", "data", "--unlabelled")
    data = read_datadir(Path("data"))
    assert (data.classes, data.tags, len(data.audio)) == ([], None, 3)


def test_label_files_in_a_linked_folder_are_found():
    labelled(2)
    Path("corpus").mkdir()
    Path("corpus/site").symlink_to("../audio")
    prep("corpus", "data")
    assert read_datadir(Path("data")).events["site/1"] == [Event(0, 1, "dog")]


def test_renaming_merging_and_dropping():
    make({"audio/a.wav": 9, "Track.txt": "0\t1\tPup\n1\t2\thound\n2\t3\twind\n3\t4\tx\n"})
    make({"map.csv": "hound,dog\nx,\nunused,cat\n"})
    options = ["audio", "data", "--labels", "Track.txt", "--label-map", "map.csv"]
    prep(*options, "--rename", "pup=dog", "--drop", "wind")
    assert read_datadir(Path("data")).events == {"a": [Event(0, 1, "dog"), Event(1, 2, "dog")]}
    with pytest.raises(UserError, match="no class wnid"):
        prep(*options, "--drop", "wnid")


def test_all_problems_at_once_and_skipping_them():
    make({"audio/a.wav": 2, "audio/b.wav": 2, "audio/text.wav": "hello", "audio/empty.wav": 0})
    rows = "a.wav,0,1,dog\nb.wav,500,1500,dog\ngone.wav,0,1,dog\ntext.wav\nempty.wav\n"
    make({"labels.csv": rows})
    with pytest.raises(UserError) as error:
        prep("audio", "data", "--labels", "labels.csv")
    for part in "4 problems", "csv:3: gone.wav", "text.wav can't be", "no samples", "milliseconds":
        assert part in str(error.value)
    assert "csv:2: an event ends at 1500 s" in str(error.value)
    assert not Path("data").exists()
    result = prep("audio", "data", "--labels", "labels.csv", "--skip-missing", "--skip-broken")
    assert list(read_datadir(Path("data")).audio) == ["a"]
    assert "Skipped 1 " in result.stderr
    assert "Skipped 3 " in result.stderr


def test_fixed_folds_hold_out_validation_by_group():
    labelled(12)
    rows = [f"{n}.wav 1 {'test' if n < 2 else 'train'}\n" for n in range(12)]
    make({"folds.txt": "filename fold part\n" + "".join(rows)})
    make({"groups.csv": "".join(f"{n}.wav,site {n // 2}\n" for n in range(12))})
    prep("audio", "data", "--fold-table", "folds.txt", "--groups", "groups.csv")
    train, valid, test = (read_datadir(Path("data/1", p)) for p in ("train", "valid", "test"))
    assert (len(train.audio), len(valid.audio), list(test.audio)) == (8, 2, ["0", "1"])
    check_disjoint(train, valid)
    with pytest.raises(UserError, match="shares recordings"):
        check_disjoint(read_datadir(Path("data/all")), valid)
    with pytest.raises(UserError, match="shares groups"):
        check_disjoint(test.subset(["0"], test.path), test.subset(["1"], test.path))


def test_a_moved_work_folder_finds_audio_inside_and_outside_it(tmp_path):
    labelled(3)
    make({"../elsewhere/a.wav": 1})
    prep("audio", "data", "--valid", "0.3")
    prep("../elsewhere", "data/more")
    (tmp_path / "deeper").mkdir()
    moved = (tmp_path / "work").rename(tmp_path / "deeper" / "moved")
    for name in "all", "eval/train", "more":
        assert all(path.exists() for path in read_datadir(moved / "data" / name).audio.values())


def test_nothing_stale_survives_and_nothing_of_the_users_is_lost():
    labelled(6)
    prep("audio", "data", "--folds", "3")
    make(
        {
            "data/1/notes.md": "mine",
            "data/all/classes.txt": "dog\nmine\n",
            "t.csv": "0.wav,a\n1.wav,a",
        }
    )
    prep("audio", "data", "--labels", "t.csv", "--valid", "0.5")
    assert sorted(p.parent.as_posix() for p in Path("data").rglob("wav.scp")) == [
        "data/all",
        "data/eval/train",
        "data/eval/valid",
    ]
    assert not list(Path("data").rglob("events.tsv"))
    assert not Path("data/2").exists()
    assert Path("data/1/notes.md").read_text() == "mine"
    assert [p.read_text() for p in Path("data").rglob("*.bak")] == ["dog\nmine\n"]


def test_the_users_label_file_in_the_data_directory_is_not_replaced():
    make({"audio/a.wav": 2, "data/events.tsv": "a.wav\t0\t1\tdog\n"})
    with pytest.raises(UserError, match="would replace your label file"):
        prep("audio", "data", "--labels", "data/events.tsv")


def test_a_run_cut_off_at_any_rename_is_repaired_by_the_next(monkeypatch):
    labelled(3)
    make({"t.csv": "0.wav,a\n1.wav,a\n"})
    prep("audio", "data", "--valid", "0.3")
    expected, rename = contents("data"), Path.replace
    for allowed in range(25):
        prep("audio", "data", "--labels", "t.csv")
        budget = iter(range(allowed))

        def failing(source, target, budget=budget):
            if next(budget, None) is None:
                raise OSError("cut off")
            return rename(source, target)

        with monkeypatch.context() as patch, suppress(OSError):
            patch.setattr(Path, "replace", failing)
            prep("audio", "data", "--valid", "0.3")
        for scp in Path("data").rglob("wav.scp"):
            assert read_datadir(scp.parent).classes  # whole or absent, never a mixture
        prep("audio", "data", "--valid", "0.3")
        assert contents("data") == expected


def test_a_kaldi_style_directory_written_by_hand():
    make({"my audio/a.wav": 2, "my audio/b.wav": 3})
    make({"hand/wav.scp": "a my audio/a.wav\nb  ../my audio/b.wav\n"})
    make({"hand/events.tsv": "a\t0\t1\tdog\nb.wav\n"})
    data = read_datadir(Path("hand"))
    assert (data.durations, data.classes) == ({"a": 2, "b": 3}, ["dog"])
    assert "2 recordings" in prep("hand").stdout
    prep("hand", "data", "--valid", "0.5")
    assert len(read_datadir(Path("data/eval/valid")).audio) == 1


def test_a_directory_written_by_hand_gets_the_same_checks():
    make({"a.wav": 2, "hand/classes.txt": "dog\n"})
    make({"hand/wav.scp": "a a.wav\nb touch ran |\na a.wav\n"})
    make({"hand/events.tsv": "a\t0\t1500\tcat\nc\t0\t1\tdog\n"})
    with pytest.raises(UserError) as error:
        prep("hand")
    for part in "scp:2: this is a command", "scp:3: a is on line 1", "tsv:2: c fits no", "list cat":
        assert part in str(error.value)
    assert "milliseconds" in str(error.value)
    assert not Path("ran").exists()


def test_co_occurrence_counts_overlapping_events_of_a_class_once():
    make({"audio/a.wav": 9, "audio/a.txt": "0\t4\tdog\n2\t6\tdog\n5\t8\tcat\n8\t9\towl\n"})
    prep("audio", "data")
    alone, together = co_occurrence(read_datadir(Path("data")))
    assert alone == {"dog": 6, "cat": 3, "owl": 1}
    assert {pair: s for pair, s in together.items() if s} == {("dog", "cat"): 1, ("cat", "dog"): 1}


def test_regions_beside_the_labels_say_what_was_checked():
    make({f"audio/{name}.wav": 10 for name in ("a", "quiet", "no_region", "unchecked")})
    make({"notes/labels.csv": "a.wav,1,2,dog\na.wav,8,9,Puppy\nno_region.wav,1,2,cat\n"})
    make({"notes/regions.tsv": "a.wav\t0\t5\na.wav\t7\t-1\tcat\nquiet.wav\t2\t10.3\n"})
    result = prep("audio", "data", "--labels", "notes/labels.csv")
    data = read_datadir(Path("data"))
    assert data.events == {"a": [Event(1, 2, "dog"), Event(8, 9, "Puppy")], "quiet": []}
    assert data.regions == {"a": [Region(0, 5), Region(7, 10, "cat")], "quiet": [Region(2, 10)]}
    assert "left out 2 of 4 recordings that have no labelled region" in result.stderr


def test_a_merged_class_is_complete_where_all_its_parts_are():
    make({"audio/a.wav": 10, "audio/a.txt": "1\t2\tpup\n3\t4\thound\n5\t6\twind\n"})
    make({"regions/a.txt": Path("audio/a.txt").read_text()})
    rows = "label,file,end,start\nPUP,a,6,0\nhound,a,9,2\nwind,a,10,0\n"
    make({"regions/regions.tsv": rows})
    renames = ["--rename", "pup=dog", "--rename", "hound=dog", "--drop", "wind"]
    prep("audio", "data", "--labels", "regions/a.txt", *renames)
    assert read_datadir(Path("data")).regions == {"a": [Region(2, 6, "dog")]}


@pytest.mark.parametrize(
    ("row", "message"),
    [("a\t5\t1", "tsv:1: write"), ("b\t0\t1", "b fits no"), ("a\t0\t5000", "Write seconds")],
)
def test_a_wrong_region_is_named(row, message):
    make({"a.wav": 9, "hand/wav.scp": "a a.wav", "hand/events.tsv": "a\t0\t1\tdog"})
    make({"hand/regions.tsv": row})
    with pytest.raises(UserError, match=message):
        prep("hand")


@pytest.mark.parametrize("events", ["a\t6\t7\tdog\n", "u1\nu2\t1\t2\tdog\n"])
def test_kaldi_segments_are_regions_and_may_time_the_events(events):
    make({"a.wav": 9, "b.wav": 9, "hand/wav.scp": "a a.wav\nb b.wav", "hand/events.tsv": events})
    make({"hand/segments": "u1 a 1 3\nu2 a 5 -1\n"})
    prep("hand", "data")
    data = read_datadir(Path("data"))
    assert data.regions == {"a": [Region(1, 3), Region(5, 9)]}
    assert data.events == {"a": [Event(6, 7, "dog")]}


@pytest.mark.parametrize("options", [[], ["--test", "0.15"]])
@pytest.mark.parametrize(
    "folders",
    [
        ("train/audio", "valid/audio", "test/audio"),
        ("audio/Training", "audio/DEV", "audio/evaluation"),
        ("train_set", "eval", "test"),
    ],
)
def test_a_corpus_keeps_its_own_split(folders, options):
    for folder in folders:
        make({f"corpus/{folder}/{n}.wav": 2 for n in range(2)})
        make({f"corpus/{folder}/{n}.txt": "0\t1\tdog\n" for n in range(2)})
    assert "Keeping the split" in prep("corpus", "data", *options).stderr
    for part, folder in zip(("train", "valid", "test"), folders, strict=True):
        assert list(read_datadir(Path("data/eval", part)).audio) == [f"{folder}/0", f"{folder}/1"]
    assert "Keeping" not in prep("corpus", "data", "--resplit", "--test", "0.2").stderr
    prep("corpus", "data", "--folds", "3")
    assert not Path("data/eval").exists()


@pytest.mark.parametrize("given", ["test", "valid"])
def test_a_part_that_the_corpus_lacks_is_held_out_from_its_training_set(given):
    names = [f"{given}/a", *(f"train/{n}" for n in range(6))]
    make({f"corpus/{n}.wav": 2 for n in names} | {f"corpus/{n}.txt": "0\t1\tx" for n in names})
    prep("corpus", "data", "--test", "0.15")
    parts = {part: read_datadir(Path("data/eval", part)) for part in ("train", "valid", "test")}
    assert list(parts[given].audio) == [f"{given}/a"]
    assert sorted(id_ for part in parts.values() for id_ in part.audio) == sorted(names)


def test_a_channel_is_stored_and_each_channel_stays_with_the_others():
    labelled(4)
    for name in "012":
        soundfile.write(f"audio/{name}.wav", np.zeros((16000, 2)), 8000)
    prep("audio", "data", "--channel", "mix")
    assert read_datadir(Path("data")).channels == dict.fromkeys("0123", "mix")
    with pytest.raises(UserError, match=r"1 recordings have no channel 2 \(3\)"):
        prep("audio", "data", "--channel", "2")
    prep("audio", "data", "--channel", "each", "--valid", "0.5")
    data = read_datadir(Path("data/all"))
    assert data.channels == {f"{n}-ch{c}": c for n in "012" for c in "12"}
    assert data.events["0-ch2"] == data.events["3"] == [Event(0, 1, "dog")]
    assert data.groups["0-ch1"] == data.groups["0-ch2"] != data.groups["1-ch1"]
    check_disjoint(read_datadir(Path("data/eval/train")), read_datadir(Path("data/eval/valid")))


def test_copies_stay_on_one_side_and_are_reported_when_they_cross_a_given_split():
    rng = np.random.default_rng(0)
    names = [f"{part}/{n}" for part in ("train", "test") for n in range(5)]
    make({f"audio/{name}.txt": "0\t1\tdog\n" for name in names})
    for n in range(5):
        soundfile.write(f"audio/train/{n}.wav", noise := rng.normal(0, 0.1, 8000), 8000)
        soundfile.write(f"audio/test/{n}.ogg", noise, 8000)
    assert "5 groups on several sides" in prep("audio", "data").stderr
    prep("audio", "data", "--resplit", "--test", "0.2")
    for part in "train", "valid", "test":
        numbers = [id_[-1] for id_ in read_datadir(Path("data/eval", part)).audio]
        assert len(numbers) == 2 * len(set(numbers))


def test_groups_that_cross_a_fold_table_are_reported():
    labelled(12)
    make({"folds.txt": "".join(f"{n} 1 {'test' if n == 10 else 'train'}\n" for n in range(12))})
    result = prep("audio", "data", "--fold-table", "folds.txt", "--group-by", "^.")
    assert re.search(r"1 groups on several sides.*: 1 \((train|valid), test\)", result.stderr)


def test_one_long_recording_is_split_in_time_but_a_given_group_is_not():
    make({"audio/a.wav": 60, "audio/a.txt": "".join(f"{n}\t{n}.5\tdog\n" for n in range(60))})
    assert "split in time" in prep("audio", "data", "--test", "0.15").stderr
    train, valid = (read_datadir(Path("data/eval", part)) for part in ("train", "valid"))
    assert train.labelled("a")[-1][1] < valid.labelled("a")[0][0]
    check_disjoint(train, valid)
    with pytest.raises(UserError, match="1 groups are too few"):
        prep("audio", "data", "--test", "0.15", "--group-by", "a")


def test_tables_of_folds_and_groups_as_a_spreadsheet_saves_them():
    labelled(4)
    rows = "Train;x;0.wav;1.0\nValidation;x;1.wav;1\ntest;;2.wav;1\n"
    make({"folds.csv": "Split;Notes;File;Fold\n" + rows})
    make({"groups.csv": "site,file\nNorth,0.wav\nnorth,2.wav\n"})
    said = prep("audio", "data", "--fold-table", "folds.csv", "--groups", "groups.csv").stderr
    for id_, part in enumerate(["train", "valid", "test"]):
        assert list(read_datadir(Path("data/1", part)).audio) == [str(id_)]
    assert "North (train, test)" in said
    assert "1 recordings are not in folds.csv" in said


def test_unknown_stretches_are_left_out_of_the_regions():
    rows = "Audiofilename,Starttime,Endtime,dog,cat\na.wav,1,2,POS,NEG\na.wav,3,4,UNK,POS\n"
    make({"audio/a.wav": 9, "labels.csv": rows})
    prep("audio", "data", "--labels", "labels.csv")
    regions = read_datadir(Path("data")).regions["a"]
    assert (covered(regions, "dog"), covered(regions, "cat")) == ([(0, 3), (4, 9)], [(0, 9)])
