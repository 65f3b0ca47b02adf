"""What could change a table's meaning is understood, or asked about with advice that works."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from aedtk.cli.main import app
from aedtk.data.datadir import read_datadir
from aedtk.data.events import Event, Region
from aedtk.data.labels.write import audacity_labels
from aedtk.data.problems import Problems
from aedtk.detection.destination import Destination
from aedtk.errors import UserError
from aedtk.storage.written import Written

DOG = Event(1, 2, "dog")
ROW = "1\t2\tdog\n"


@pytest.fixture(autouse=True)
def _in_a_work_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(files):
    """A .wav file is six seconds of audio."""
    for name, content in files.items():
        path = Path("in", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".wav"):
            soundfile.write(path, np.zeros(6000), 1000)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())


def run(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def prep(*options):
    """The data directory, and what was said."""
    said = run("prep-data", "in", "data", *options).stderr
    return read_datadir(Path("data/all" if Path("data/all").exists() else "data")), said


def events_of(text, *options):
    make({"a.wav": None, "a.csv": text})
    return [Event(*event[:3]) for event in prep(*options)[0].events["a"]]


@pytest.mark.parametrize(
    "text",
    [
        "start,end,label,present\n1,2,dog,1\n3,4.5,dog,0\n",
        "start,end,label,Ergebnis\n1,2,dog,TP\n3,4.5,dog,FP\n",
        "start,end,label,is_absent\n1,2,dog,\n3,4.5,dog,yes\n",
        "start,end,label,x\n1,1.5,dog,PRESENT\n1.5,2,dog,PRESENT\n2,2.5,dog,NOT_PRESENT\n",
        "start,end,label,rejected\n1,2,dog,\n3,4.5,dog,rejected\n",
        "1,2,dog,present\n3,4.5,dog,absent\n",
        "start,end,dog,cat,notes\n1,1.5,1,0,far\n1.5,2,1,0,\n2,2.5,0,0,\n",
        "start,end,label\n1,2,dog\n3,4,No call\n",
        "start,end,label\n[ms],[ms],\n1000,2000,dog\n",
        "start_sample,end_sample,start,end,label\n8000,16000,1,2,dog\n",
        "time,label,state\n1,dog,on\n2,dog,off\n",
        "start,end,label,sex,overlap\n1,2,dog,unknown,no\n",
        "start,end,annotation,species\n1,2,,dog\n",
        "start,end,label,target\n1,2,dog,0\n1,2,nothing,14\n",
    ],
)
def test_understood(text):
    assert events_of(text) == [DOG]


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("Start,End,Start.1,End.1,Label\n1,2,3,4,dog\n", ["dog", "dog"]),
        ("start1,end1,label1,start2,end2,label2\n1,2,dog,3,4,cat\n", ["dog", "cat"]),
        ("start,end,label,start,end,label\n1,2,dog,,,\n,,,3,4,cat\n", ["dog", "cat"]),
    ],
)
def test_several_events_a_row(text, labels):
    assert events_of(text) == [Event(1, 2, labels[0]), Event(3, 4, labels[1])]


@pytest.mark.parametrize("text", ["time,label\n1.5,dog\n", "1.5\tdog\n", "a.wav,1.5,dog\n"])
def test_one_time_a_row_is_a_point(text):
    assert events_of(text) == [Event(1.5, 1.5, "dog")]


def test_tags_in_numbered_columns_beside_a_time_of_day():
    make({"a.wav": None, "t.csv": "file,date,time,label1,label2\na.wav,2024-05-01,05:10,dog,cat"})
    assert prep()[0].tags == {"a": ["dog", "cat"]}


@pytest.mark.parametrize(
    ("text", "regions"),
    [
        ("start,end,dog,cat\n1,2,POS,NEG\n3,4.5,NEG,UNK\n5,6,NEG,POS", "cat"),
        ("start,end,label,uncertain\n1,2,dog,0\n3,4.5,cat,1\n5,6,cat,0", "cat"),
        ("1,2,dog\n3,4.5,Cat?\n5,6,cat", "cat"),
        ("1,2,dog\n3,4.5,unknown\n5,6,cat", "dog cat"),
    ],
)
def test_unknown_stretches_are_outside_the_regions(text, regions):
    make({"a.wav": None, "a.csv": text})
    data, _ = prep("--rename", "cat=owl")
    assert data.events == {"a": [DOG, Event(5, 6, "owl")]}
    for label, old in ("dog", "dog"), ("owl", "cat"):
        own = [Region(*r[:2]) for r in data.regions["a"] if r.label in ("", label)]
        assert any(r.onset <= 3.5 <= r.offset for r in own) == (old not in regions)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("start,end,label,verified\n1,2,dog,yes\n3,4.5,dog,no\n", "--column present=verified"),
        ("start,end,label,weight\n1,2,dog,0.9\n3,4.5,dog,0.1\n", "--min-confidence 0.5"),
        ("0\t1\tdog\t0.1\n1\t1.5\tdog\t0.8\n1.5\t2\tdog\t0.7\n", "--min-confidence 0.5"),
        ("start,end,dog,cat\n1,2,0.9,0.2\n2,3,0.1,0.3\n", "--min-confidence 0.5"),
        ("start,end,label,confidence\n1,2,dog,high\n", "--column confidence="),
        ("start,end,dog,cat,site\n1,2,1,0,pond\n", "--column classes=dog,cat"),
        (
            "1,2,checked,dog\n1,2,checked,nothing\n",
            "--column onset=1 --column offset=2 --column label=4",
        ),
        ("start_sample,end_sample,label\n44100,88200,dog\n", "--time-unit 1/44100"),
        ("start,end,label,count\n1,2,dog,3\n3,4.5,dog,0\n", "--column present=count"),
        ("start,end,label,annotator\n1,2,dog,al\n1.1,2,dog,bo\n", "--tier al"),
        ("1000,2000,dog\n", "--time-unit 0.001"),
        ("1.000000000,2,dog", "--column offset=2"),
    ],
)
def test_the_advice_as_it_stands_gives_the_right_events(text, advice):
    with pytest.raises(UserError, match=re.escape(advice)):
        events_of(text)
    assert events_of(text, *shlex.split(advice)) == [DOG]


@pytest.mark.parametrize(
    ("text", "advice", "options"),
    [
        ("Von,Bis,Was\n1,2,dog", "onset=NAME", ["onset=Von", "offset=Bis", "label=Was"]),
        ("start,Bis,label\n1,2,dog", "offset=NAME", ["offset=Bis"]),
        ("start,end,Art\n1,2,dog", "label=NAME", ["label=Art"]),
        ("1,1.0,dog\n3,0,nothing", "duration=NAME_OR_NUMBER", ["duration=2"]),
        ("start,end,label,species\n1,2,far,dog\n3,4,,nothing", "label=NAME", ["label=species"]),
        ("start,end,label,label\n1,2,dog,x", "label=3", ["label=3"]),
        (
            "start,end,call_start,call_end,label\n0,6,1,2,dog",
            "onset=NAME",
            ["onset=call_start", "offset=call_end"],
        ),
    ],
)
def test_naming_the_columns_as_advised(text, advice, options):
    with pytest.raises(UserError, match=f"--column {advice}"):
        events_of(text)
    assert events_of(text, *(f"--column={option}" for option in options)) == [DOG]


@pytest.mark.parametrize(
    ("label", "encoding"),
    [
        ("犬", "cp932"),
        ("猫", "shift-jis"),
        ("鳥の声", "euc-jp"),
        ("狗", "gbk"),
        ("개", "cp949"),
        ("кот", "cp1251"),
        ("żaba", "cp1250"),
        ("kuş", "cp1254"),
        ("γάτα", "cp1253"),
        ("Möwe", "mac_roman"),
    ],
)
def test_another_code_page_is_never_garbled(label, encoding):
    make({"b.wav": None, "b.csv": f"1,2,{label}"})  # UTF-8 stays UTF-8
    text = f"1,2,{label}".encode(encoding)
    with pytest.raises(UserError, match="--encoding"):
        events_of(text)
    assert events_of(text, "--encoding", encoding) == [Event(1, 2, label)]
    assert prep("--encoding", encoding)[0].classes == [label]


def test_an_assumed_code_page_is_named():
    make({"a.wav": None, "a.csv": "1,2,Möwe".encode("cp1252")})
    assert "Windows-1252: '1,2,Möwe'" in prep()[1]


def test_near_duplicate_classes():
    labels = [
        "dog bark",
        "dog bark",
        "Dog_bark",
        "dog bark.",
        "ｄｏｇ ｂａｒｋ",
        "dog brak",
        "A+",
        "A-",
    ]
    make({"a.wav": None, "a.txt": "".join(f"{n / 2}\t5\t{x}\n" for n, x in enumerate(labels))})
    data, said = prep()
    assert data.classes == ["A+", "A-", "dog bark", "dog brak"]
    advice = shlex.split(re.search(r"--rename '.*'", said)[0])
    assert prep(*advice)[0].classes == ["A+", "A-", "dog bark"]
    assert {"dog bark", "dog bark."} < {*prep("--rename", "dog bark.=dog bark.")[0].classes}
    assert prep("--rename", "dog-bark=x")[0].classes == ["A+", "A-", "dog brak", "x"]


def test_a_list_of_known_classes_is_an_event_of_each():
    found = events_of('1,2,dog; cat\n3,4,dog\n4,5,cat\n5,6,"Air horn, dog"')
    assert [event.label for event in found] == ["dog", "cat", "dog", "cat", "Air horn, dog"]


def test_a_column_of_any_name_may_hold_the_recordings():
    make({"a.wav": None, "b.wav": None, "t.csv": "take,start,end,label\na,1,2,dog\nb,1,2,dog"})
    assert prep()[0].events == {"a": [DOG], "b": [DOG]}


def test_an_export_that_differs_from_its_source_is_not_merged_with_it():
    make({"a.wav": None, "a.txt": ROW, "a.csv": "1.0001,2,dog"})
    assert len(prep()[0].events["a"]) == 1
    make({"a.csv": "3,4,dog"})
    with pytest.raises(UserError, match="different events"):
        prep()
    Path("in/a.csv").unlink()
    assert prep()[0].events["a"] == [DOG]


def test_a_class_called_unknown_can_be_kept():
    make({"a.wav": None, "a.txt": ROW + "3\t4\tunknown\n"})
    assert "--rename unknown=unknown" in prep()[1]
    assert prep("--rename", "unknown=unknown")[0].classes == ["dog", "unknown"]


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({"4b_file001.wav": None, "marks_1.csv": ROW}, "--match number"),
        ({"north/a.wav": None, "north/b.wav": None, "al/a.csv": ROW}, "--match name"),
        (
            {
                "a.wav": None,
                "a.json": '{"x": [{"start": 1000, "end": 2000, "type": "dog"}], "y": 1}',
            },
            "--time-unit 0.001",
        ),
    ],
)
def test_labels_that_load_with_one_option(files, advice):
    make(files)
    with pytest.raises(UserError, match=advice):
        prep()
    assert list(prep(*advice.split())[0].events.values()) == [[DOG]]


def test_another_sites_labels_are_not_taken():
    make({"north/1.wav": None, "north/2.wav": None, "x/north/2.txt": ROW, "x/south/1.txt": ROW})
    with pytest.raises(UserError, match=r"south/1 fits no recording.*--skip-missing"):
        prep("--labels", "in/x")
    assert prep("--labels", "in/x", "--skip-missing")[0].events == {"north/2": [DOG]}


@pytest.mark.parametrize("table", ["{}/events.tsv", "{}/meta/labels.csv", "meta/{}.csv"])
def test_each_parts_table_is_about_its_own_recordings(table):
    for part in "train", "valid", "test":
        make({f"{part}/audio/1.wav": None, table.format(part): f"1.wav\t1\t2\t{part}\n"})
        make({f"{part}/Regions.TSV": "1.wav\t0\t5\n", f"{part}/reco2dur.txt": "1.wav 6\n"})
    assert all(id_.startswith(events[0].label) for id_, events in prep()[0].events.items())
    make({"test/audio/2.wav": None, table.format("train"): f"1.wav\t{ROW}2.wav\t{ROW}"})
    with pytest.raises(UserError, match=r"2\.wav fits no recording"):
        prep()


def test_metadata_beside_each_recording_leaves_a_table_its_say():
    make({"a.wav": None, "a.json": '{"rate": 1000, "tags": ["x", "y"]}', "t.csv": f"a.wav\t{ROW}"})
    assert prep()[0].events == {"a": [DOG]}


def test_files_for_some_recordings_and_a_table_for_the_others():
    make({"a.wav": None, "a.txt": ROW, "a.json": "{", "b.wav": None, "t.csv": f"b.wav\t{ROW}"})
    assert prep()[0].events == {"a": [DOG], "b": [DOG]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", "file,Art\na.wav,dog\n"),
        ("t.csv", "x.wav,1,2,dog\n"),
        ("dog/a.xml", "<events/>"),
        ("dog/a.json", '{"rate": 1000}'),
        ("annotations.mat", b"\0"),
        ("x.TextGrid", b"ooBinaryFile\0"),
        ("x.xlsx", b"PK\3\4"),
    ],
)
def test_labels_that_cant_be_read_never_give_way_to_folders(name, content):
    make({"dog/a.wav": None, "cat/b.wav": None, name: content})
    with pytest.raises(UserError, match="--unlabelled or --folder-classes"):
        prep()
    assert prep("--folder-classes")[0].classes == ["cat", "dog"]


def test_a_recorders_own_files_are_not_taken_for_labels():
    summary = "DATE,TIME,LAT,,LON,,POWER(V)\n2024-May-01,05:00:00,51.5,N,0.1,W,5.9\n"
    make({"a.wav": None, "a.png": "", "CONFIG.TXT": "Gain : Medium\nTime zone : UTC\n"})
    make({"S4A_Summary.txt": summary, "settings.json": '{"gain": 2}', "list.txt": "a.wav\n"})
    assert "unlabelled" in prep()[1]


def test_unchecked_detections_are_told_from_corrected_ones():
    text = audacity_labels([Event(1, 2, "dog", 0.3)])
    tracks = {"same.txt": text, "quiet.txt": "", "corrected.txt": text}
    Written(Path("in/.audacity.written")).replace(
        {Path("in", name): track.encode() for name, track in tracks.items()}
    )
    make({"corrected.txt": text.replace("2.0", "2.5"), "copied.txt": text, "added.txt": text + ROW})
    make({f"{name}.wav": None for name in ("same", "quiet", "corrected", "copied", "added")})
    data, said = prep()
    assert len(data.audio) == 5
    assert "(quiet, same) look like unchecked" in said and "(copied) look like unchecked" in said
    assert list(prep("--skip-unchecked")[0].audio) == ["added", "corrected"]


@pytest.mark.parametrize("format", ["tsv", "json", "raven", "audacity"])
def test_what_detect_wrote_reads_back_whole_and_is_called_unchecked(format):
    make({"a.wav": None})
    found = [Event(1, 2, "dog", 0.2), Event(3, 4, "dog", 0.9)]
    Destination({"a.wav": Path("in/a.wav")}, Path("found"), format).write({"a.wav": found}, 500)
    data, said = prep("--labels", "found")
    assert data.events == {"a": found} and "as aedtk wrote them" in said


def test_problems_are_grouped_by_cause():
    make({f"{n}.wav": None for n in range(9)} | {f"{n}.txt": "2\t1\tdog\n" * 9 for n in range(9)})
    make({"8.txt": ROW + "x\t2\tdog\n"})
    with pytest.raises(Problems) as error:
        prep()
    lines = str(error.value).splitlines()
    assert (lines[0], len(lines)) == ("73 problems:", 6)
    assert "69 more" in lines[4] and "--column duration" in lines[4] and "'x' is not" in lines[5]


def test_score_reads_its_reference_and_a_second_annotator_with_the_options():
    odd = "file,Von,Bis,label\na.wav,1000,2000,dog\n"
    make({"al.csv": odd, "bo.csv": odd, "found.tsv": f"a.wav\t{ROW}"})
    options = ["--json", "--column=onset=Von", "--column=offset=Bis", "--time-unit=0.001"]
    for output in "in/found.tsv", "in/bo.csv":
        score = json.loads(run("score", "in/al.csv", output, *options).stdout)
        assert score["event"]["micro_f1"] == 1
    with pytest.raises(UserError, match=r"label\. Save it .* `filename onset offset event_label`"):
        run("score", "in/found.tsv", "in/bo.csv")
