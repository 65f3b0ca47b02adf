"""Label files as people have them give the clean result, or a message that names the cause."""

import csv
from pathlib import Path

import pytest

from aedtk.data import tables
from aedtk.data.events import Event
from aedtk.data.labels import LabelOptions, match_names, read_labels, score_table
from aedtk.data.labels.write import tag_scores_tsv
from aedtk.errors import UserError

SCORING = Path(__file__).parents[3] / "shared" / "data" / "scoring"
TWO = [Event(0.5, 1.25, "dog"), Event(62.0, 63.5, "big cat")]
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "labels.txt").write_bytes(text.encode(encoding))
        return read_labels(tmp_path / "labels.txt", LabelOptions(**options))

    return read


@pytest.mark.parametrize(
    "text",
    [
        "filename\tonset\toffset\tevent_label\na.wav\t0.5\t1.25\tdog\na.wav\t62\t63.5\tbig cat",
        "a.wav\tstreet\t0.5\t1.25\tdog\tmixture\ta\na.wav\tstreet\t62\t63.5\tbig cat\tmixture\ta",
        ",event_label,onset,offset,filename\n0,dog,0.5,1.25,a.wav\n1,big cat,62,63.5,a.wav",
        "File;Start;End;Class\r\n;;;\r\na.wav;0,5;1,25;dog\r\na.wav;62;63,5; big  cat \r\n",
        "sep=;\nFile;a.wav\n\nfile;start;length;label\n"
        "a.wav;0:00.5;0,75;dog\na.wav;1:02;1.5;big cat",
        "file,start_ms,End (ms),species\na.wav,500,1250,dog\na.wav,62000,63500,big cat",
        'My labels\n"a.wav","0.5","1.25","dog"\n# checked\n"a.wav", 0:01:02, 63.5 s, "big cat"',
        "a.wav 0.5 1.25 dog\na.wav   62 63.5 big cat\n",
        "a.wav|dog|0.5|1.25\ra.wav|big cat|62|63.5\r",
        "take,offset,duration,label\na.wav,0.5,0.75,dog\na.wav,62,1.5,big cat\nTotal,62.5,2.25",
        "segment_id\tstart_time_seconds\tend_time_seconds\tlabel\n"
        "a.wav\t0.5\t1.25\tdog\na.wav\t62\t63.5\tbig cat",
        f"{RAVEN}\tBegin File\tFile Offset (s)\tBird\n"
        "1\tWaveform 1\t1\t100.5\t101.25\t0\t9\ta.wav\t0.5\tdog\n"
        "1\tSpectrogram 1\t1\t100.5\t101.25\t0\t9\ta.wav\t0.5\tdog\n"
        "2\tSpectrogram 1\t1\t162\t163.5\t0\t9\ta.wav\t62\tbig cat\n",
    ],
)
def test_tables_of_events(read, text):
    assert read(text).events == {"a.wav": TWO}


def test_audacity_track_with_frequencies_points_quotes_and_no_label(read):
    text = '0.500000\t1.250000\t"big" dog\n\\\t100.0\t900.0\n2.000000\t2.000000\t\n'
    assert read(text).events == {"": [Event(0.5, 1.25, '"big" dog'), Event(2, 2, "unnamed")]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("label", ["dog", "é", "Größe", "ñandú – “x” €", "!$%^&*"])
def test_short_files_in_each_encoding(read, encoding, label):
    assert read(f"0\t1\t{label}", encoding).events == {"": [Event(0, 1, label)]}
    assert list(read(f"{label}.wav\t0\t1\tx", encoding).events) == [f"{label}.wav"]


def test_names_and_classes_that_look_like_something_else_stay_text(read):
    assert read("0\t1\tNA\n1\t2\t1\n").events[""] == [Event(0, 1, "NA"), Event(1, 2, "1")]
    assert read("007\t0.5\t1\tdog\n").events == {"007": [Event(0.5, 1, "dog")]}


def test_labels_that_differ_by_case_are_one_class_and_the_user_is_told(read, capsys):
    events = read("0\t1\tDog\n1\t2\tdog \n2\t3\tdog\n").events[""]
    assert {event.label for event in events} == {"dog"}
    assert "Dog as dog" in capsys.readouterr().err


def test_rows_with_only_a_name_may_fill_the_top_of_a_file(read):
    events = read("".join(f"{n}.wav\n" for n in range(300)) + "x.wav\t1\t2\tdog\n").events
    assert len(events) == 301
    assert events["x.wav"] == [Event(1, 2, "dog")]


@pytest.mark.parametrize(
    "text",
    [
        "filename\tevent_labels\na.wav\tdog,cat\nb.wav\n",
        "a.wav,dog,cat\nb.wav,\n",
        "id,label\na.wav,dog;cat\nb.wav,\n",
        "file,tag\na.wav,dog\nb.wav\na.wav,cat\n",
        "file,labels\na.wav,\"['dog', 'cat']\"\nb.wav,[]\n",
        "filename,dog,cat,owl\na.wav,1,1,0\nb.wav,0,0,0\n",
    ],
)
def test_tag_lists(read, text):
    assert read(text).tags == {"a.wav": ["dog", "cat"], "b.wav": []}


def test_an_extra_column_is_not_silently_more_tags(read, capsys):
    text = "a.wav,dog,train\nb.wav,cat,test\n"
    with pytest.raises(UserError, match=r"last cells hold \(train, test\).*--column label=2"):
        read(text)
    columns = {"filename": "1", "label": "2"}
    assert read(text, columns=columns).tags == {"a.wav": ["dog"], "b.wav": ["cat"]}
    assert read("filename,labels\n" + text).tags["a.wav"] == ["dog", "train"]
    assert read("a.wav,dog,cat\nb.wav,cat,owl\n").tags["b.wav"] == ["cat", "owl"]
    assert not capsys.readouterr().err
    read("a.wav,dog,noisy\nb.wav,cat\n")
    assert "(noisy) as more tags" in capsys.readouterr().err


def test_decodes_tag_scores_have_a_limit_of_their_own(read, monkeypatch):
    scores = {f"={n}": {'a "b"': n / 7, "#c": 1e-9} for n in range(50)}
    monkeypatch.setattr(tables, "MAX_LINES", 10)
    monkeypatch.setattr(score_table, "LARGE_BYTES", 100)
    assert read(tag_scores_tsv(scores)).tag_scores == scores
    monkeypatch.setattr(score_table, "MAX_SCORES", 99)
    with pytest.raises(UserError, match="99 tag scores"):
        read(tag_scores_tsv(scores))


def test_columns_by_name_or_number(read):
    by_name = {"onset": "von", "duration": "Dauer", "label": "was"}
    assert read("Was;Von;Dauer\ndog;0,5;0,75", columns=by_name).events == {"": TWO[:1]}
    by_number = {"onset": "2", "duration": "1", "label": "3"}
    assert read("750,500,dog", columns=by_number, time_unit=0.001).events == {"": TWO[:1]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0\t1\tdog\n3\t2\tdog\n4\tnan\tdog\n", r"(?s)2 problems.*txt:2: .*before.*txt:3: 'nan'"),
        ("#DIV/0!\t1\tdog\n2\t3\tdog\n3\t4\tdog", "txt:1: '#DIV/0!' is not a time"),
        ("0.5 1.0 dog\n2\t3\tdog\n3\t4\tdog", "txt:1: .* is not a time"),
        ("0.5\t1,203\tdog\n", "txt:1: is the comma in 1,203 a decimal one"),
        ("0,5,1,25,dog\n", "commas part both"),
        ("onset,offset,label\n0,1,Air horn, truck\n", "txt:2: this row has 4 cells"),
        ('0\t1\t"dog\n2\t3\tcat\n', "txt:1: this row can't be split"),
        ("file,von,bis,label\na.wav,0.5,1.5,dog\n", "--column onset=NAME"),
        ("Datei,Von,Bis,Was\na.wav,0.5,1.5,dog\n", "can't tell what these columns hold"),
        (f"{RAVEN}\tBird\tCall\n1\tS\t1\t0\t1\t0\t9\towl\thoot\n", "--column label=NAME"),
        (
            f"{RAVEN}\tBegin File\n1\tS\t1\t0\t1\t0\t9\ta.wav\n2\tS\t1\t8\t9\t0\t9\tb.wav",
            "cumulative",
        ),
        ("0\t1e9\tdog\n", "limit of 7 days"),
        ("PK\3\4\0\0", "not a text file"),
        ("".join(f"0\t1\tc{n}\n" for n in range(10_001)), "limit of 10,000 classes"),
        ("," * 200_000, "limit of 100,000 characters"),
    ],
    ids=lambda value: value[:24],
)
def test_ambiguous_and_bad_files_name_the_cause(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_a_file_past_the_size_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 1 << 16)
    with pytest.raises(UserError, match="past the limit"):
        read("0\t1\tdog\n" * 10_000)


def test_a_folder_with_a_file_a_recording(tmp_path):
    (tmp_path / "north").mkdir()
    (tmp_path / "north" / "a.1.txt").write_text("0.5\t1.25\tdog\n")
    (tmp_path / "north" / "a.1.csv").write_text("0.5,1.25,dog\n")
    (tmp_path / "b.Table.1.selections.txt").write_text(RAVEN + "\n")
    (tmp_path / "README.txt").write_text("Labelled in May.\n")
    (tmp_path / "north" / "loop").symlink_to(tmp_path)
    assert read_labels(tmp_path).events == {"b": [], "north/a.1": TWO[:1]}


@pytest.mark.parametrize(
    ("names", "ids", "expected"),
    [
        (["audio\\street\\A.WAV"], ["street/a", "b"], ["street/a"]),
        (["a.wav", "x.y"], ["train/a", "x.y"], ["train/a", "x.y"]),
        (["meta/a", "b_labels"], ["audio/a", "b"], ["audio/a", "b"]),
        (["C:\\old\\a.wav"], ["new/a"], ["new/a"]),
        (["x/a.flac", "a"], ["a.flac", "a.wav"], ["a.flac", None]),
        (["a.wav"], ["north/a", "south/a"], [None]),
        (["north/a.wav"], ["south/a"], [None]),
        (["north/a.wav", "south/a.wav"], ["a"], [None, None]),
        (["cafe\u0301.wav", ""], ["café"], ["café", None]),
    ],
)
def test_match_names(names, ids, expected):
    assert [match_names(names, ids).get(name) for name in names] == expected


@pytest.mark.skipif(not SCORING.exists(), reason="the real label files in ../shared are absent")
@pytest.mark.parametrize("name", ["desed/validation.tsv", "desed/student_predictions.csv"])
def test_real_tables_agree_with_the_csv_module(name):
    expected = {}
    with (SCORING / name).open() as file:
        for row in csv.DictReader(file, delimiter="\t" if name.endswith("tsv") else ","):
            events = expected.setdefault(row["filename"], [])
            if row["onset"]:
                events.append(Event(float(row["onset"]), float(row["offset"]), row["event_label"]))
    assert read_labels(SCORING / name).events == expected
