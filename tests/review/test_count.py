import csv
import io
import struct
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import soundfile

from aedtk import Event, UserError
from aedtk.data.labels import read_labels
from aedtk.data.labels.write import events_tsv
from aedtk.review.counting.times_table import read_times

RATE = 10  # so that hours of audio are small
MOTH = "Recorded at {} ({}) by AudioMoth 24F319055FDF2F5B at medium gain while battery was 4.2V."


def record(name, seconds=60, comment=None, chunk=None, subtype="PCM_16"):
    path = Path("audio", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with soundfile.SoundFile(path, "w", RATE, 1, subtype) as sound:
        if comment:
            sound.comment = comment
        sound.write(np.linspace(-0.5, 0.5, seconds * RATE))
    if chunk:
        kind, content = chunk
        content += b" " * (len(content) % 2)
        body = path.read_bytes()[8:] + kind + struct.pack("<I", len(content)) + content
        path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    return name


def guano(*lines):
    return b"guan", "\n".join(["GUANO|Version: 1.0", *lines]).encode()


def wamd(timestamp):
    fields = [(0, b"\1\0"), (1, b"SM4"), (5, timestamp.encode()), (0xFFFF, b"")]
    return b"wamd", b"".join(struct.pack("<HI", key, len(value)) + value for key, value in fields)


def table(path):
    return list(csv.DictReader(io.StringIO(Path(path).read_text("utf-8-sig"))))


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


@pytest.fixture
def count(aedtk, tmp_path, monkeypatch):
    """Counts events, given as tuples by recording, and returns the rows on stdout."""
    monkeypatch.chdir(tmp_path)

    def run(events, *options):
        if not isinstance(events, dict):
            events = {name: [(1, 2, "owl", 0.9)] for name in events}
        listed = {name: [Event(*e) for e in own] for name, own in events.items()}
        Path("found.tsv").write_text(events_tsv(listed), "utf-8")
        run.result = aedtk("count", "found.tsv", "audio", *options)
        return list(csv.DictReader(io.StringIO(run.result.stdout)))

    return run


def test_counts_are_set_against_the_audio_that_was_searched(count):
    long, silent = record("pond/20240501_053000.wav", 3600), record("pond/20240502_060000.wav", 900)
    record("pond/20240503_060000.wav")
    calls = [(10, 12, "owl", 0.9), (11, 13, "owl", 0.4), (1799, 1802, "owl", 0.9)]
    events = {long: [*calls, (1800, 1800, "click", 0.9)], silent: []}
    rows = count(events, "--clock", "UTC")
    figures = "day", "hour", "recorded_seconds", "events", "seconds", "events_per_hour"
    assert columns((row for row in rows if row["class"] == "owl"), *figures) == [
        ("2024-05-01", "5", "1800.0", "3", "4.0", "6.0"),
        ("2024-05-01", "6", "1800.0", "0", "2.0", "0.0"),
        ("2024-05-02", "6", "900.0", "0", "0.0", "0.0"),
    ]
    assert [row["events"] for row in rows if row["class"] == "click"] == ["0", "1", "0"]
    assert "Left out 1 of 3 recordings" in count.result.stderr
    rows = count(events, "--clock=UTC", "--unmentioned=empty", "--min-confidence=0.5")
    assert [row["events"] for row in rows if row["class"] == "owl"] == ["2", "0", "0", "0"]


@pytest.mark.parametrize(
    ("name", "stored", "options", "site"),
    [
        ("a.wav", {"comment": MOTH.format("05:30:00 01/05/2024", "UTC")}, [], "audio"),
        ("a.flac", {"comment": MOTH.format("02:00:00 01/05/2024", "UTC-3:30")}, [], "audio"),
        ("6631D358.WAV", {}, [], "audio"),
        ("n/20240501/20240501_053000.WAV", {}, ["--clock=UTC"], "n"),
        ("Data/S4A01_20240501_073000.wav", {}, ["--clock=UTC+2"], "S4A01"),
        ("POND_0+1_20240501$073000.wav", {}, ["--clock=europe/berlin"], "POND"),
        ("B_20240501_003000.wav", {"chunk": wamd("2024-05-01 00:30:00-05:00")}, [], "B"),
        (
            "a.wav",
            {"chunk": guano("Timestamp: 2024-05-01T07:30:00+02:00", "Site Name: Höhle")}
            | {"subtype": "FLOAT"},
            ["--clock=UTC+9"],
            "Höhle",
        ),
        ("x/b/7 01.05.24-0530.wav", {}, ["--pattern={site}/* %d.%m.%y-%H%M", "--clock=Z"], "b"),
    ],
)
def test_starts_and_sites_come_from_names_and_metadata(count, name, stored, options, site):
    rows = count({record(name, 3600, **stored): []}, "--timezone=UTC", *options)
    assert columns(rows, "site", "start", "recorded_seconds") == [
        (site, "2024-05-01T05:00+00:00", "1800.0"),
        (site, "2024-05-01T06:00+00:00", "1800.0"),
    ]


def test_a_time_expanded_file_counts_in_real_seconds(count):
    name = record("a.wav", 100, chunk=guano("Timestamp: 2024-05-01T05:59:55Z", "TE: 10"))
    rows = count({name: [(60, 70, "bat", 1)]})
    assert columns(rows, "recorded_seconds", "events", "seconds") == [
        ("5.0", "0", "0.0"),
        ("5.0", "1", "1.0"),
    ]


@pytest.mark.parametrize(
    ("name", "zone", "starts"),
    [
        ("20241027_000000", "Europe/Berlin", ["02:00+02:00", "02:00+01:00"]),
        ("20240331_000000", "Europe/Berlin", ["01:00+01:00", "03:00+02:00"]),
        ("20240501_000000", "Asia/Kathmandu", ["05:00+05:45", "06:00+05:45", "07:00+05:45"]),
        ("20240406_140000", "Australia/Lord_Howe", ["01:00+11:00", "01:00+10:30", "02:00+10:30"]),
    ],
)
def test_hours_follow_daylight_saving(count, name, zone, starts):
    rows = count([record(f"{name}.wav", 7200)], "--clock=UTC", "--timezone", zone)
    assert [row["start"][11:] for row in rows] == starts
    assert sum(float(row["recorded_seconds"]) for row in rows) == 7200


@pytest.mark.parametrize(
    ("name", "stored", "options", "message", "remedy"),
    [
        ("take.wav", {}, [], "no start time", ["--times=times.csv"]),
        ("20240501_053000.wav", {}, ["--timezone=UTC"], "no stated time zone", ["--clock=UTC"]),
        ("20241027_023000.wav", {}, ["--clock=Europe/Berlin"], "came twice", ["--clock=UTC+1"]),
        ("20240331_023000.wav", {}, ["--clock=Europe/Berlin"], "never came", ["--clock=UTC+1"]),
        ("19700101_000500.wav", {}, ["--clock=UTC"], "wasn't set", ["--times=times.csv"]),
        ("20240501_053000.wav", {}, ["--clock=Berlin"], "as Europe/Berlin", ["--clock=UTC"]),
        ("20240501_053000.wav", {}, ["--clock=CET"], "not a time zone", ["--clock=+01:00"]),
        ("a.wav", {}, ["--pattern=%Y%m%d%H"], "doesn't fit", ["--times=times.csv"]),
        ("a.wav", {}, ["--pattern=%H%M"], "give the year", None),
        ("20240501_053000T.WAV", {}, ["--clock=UTC"], "triggered", None),
        ("a.wav", {"chunk": guano("Timestamp: soon", "no colon")}, [], "no start time", None),
        (
            "20240501_054500.wav",
            {"comment": MOTH.format("05:30:00 01/05/2024", "UTC")},
            ["--clock=UTC"],
            "by its name, but",
            ["--pattern=*%Y%m%d_%H%M%S*"],
        ),
    ],
)
def test_a_doubtful_time_gets_a_message_whose_remedy_works(
    count, name, stored, options, message, remedy
):
    record(name, **stored)
    with pytest.raises(UserError, match=message):
        count([name], *options)
    Path("times.csv").write_text(f"filename,start\n{name},2024-05-01T05:30Z\n")
    assert not remedy or count([name], *options, *remedy)[0]["events"] == "1"


def test_clocks_that_differ_need_a_zone_and_overlaps_are_named(count):
    stated = [("05:30:00 01/05/2024", "UTC"), ("07:30:10 01/05/2024", "UTC+2")]
    names = [record(f"{n}.wav", comment=MOTH.format(*each)) for n, each in enumerate(stated)]
    with pytest.raises(UserError, match="clocks differ"):
        count(names)
    assert columns(count(names, "--timezone=UTC"), "recorded_seconds", "events") == [("120.0", "2")]
    assert "overlap in time" in count.result.stderr


@pytest.mark.parametrize(
    "text",
    [
        "filename,start,site\na.wav,2024-05-31 17:30:00+02:00,Teich\n",
        "Survey, 2024\n\nSite;File;Date;Time;Time zone\nTeich;a;31.05.2024;17:30;Europe/Berlin\n",
        "file\tstart time\tstation\nC:\\card\\a.WAV\t5/31/2024 5:30 PM UTC+2\tTeich\nb\tsoon\n",
        "filename,start,site\na.wav,20240531T153000Z,Teich\n",
        "filename,Start (UTC),site,note\na.wav,31 May 2024 15:30,Teich,wet; windy\n",
    ],
)
def test_a_table_of_times_is_read_as_people_write_it(tmp_path, text):
    (path := tmp_path / "times.csv").write_text(text)
    start = datetime.fromisoformat("2024-05-31T15:30Z")
    assert read_times(path, ["a.wav"]) == {"a.wav": (start, "Teich")}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a.wav,01/05/2024 05:30", "times.csv:2: .* its day or its month first"),
        ("a.wav,2024-05-01", "not a date and a time"),
        ("a.wav,45413.25", "not a date and a time"),
        ("a.wav,2024-05-01 05:30\na.wav,2024-05-02 05:30", "listed twice"),
        ("b.wav,2024-05-01 05:30", "lists none of the recordings"),
    ],
)
def test_a_doubtful_table_of_times_is_refused(tmp_path, rows, message):
    (path := tmp_path / "times.csv").write_text(f"filename,start\n{rows}\n")
    with pytest.raises(UserError, match=message):
        read_times(path, ["a.wav"])


def test_the_folder_has_tables_a_plot_and_clips_in_which_text_stays_text(count):
    label, name = "=../<b>$鳥_$", record("@pond/20240501_235930.wav")
    events = {name: [(0.2, 1, label, 0.9), (0.3, 1, label, 0.8), (40, 41, label, 0.7)]}
    count(events, "--clock=UTC+2", "--output=out", "--clips")
    assert columns(table("out/days.csv"), "site", "class", "day", "events") == [
        ("'@pond", f"'{label}", "2024-05-01", "2"),
        ("'@pond", f"'{label}", "2024-05-02", "1"),
    ]
    assert columns(table("out/hour_of_day.csv"), "hour", "events") == [("0", "1"), ("23", "2")]
    assert table("out/detections.csv")[2]["clock_time"] == "2024-05-02T00:00:10.000+02:00"
    assert read_labels(Path("out/detections.csv")).events == events
    assert f"{label} at @pond" in "".join(ElementTree.parse("out/counts.svg").getroot().itertext())

    *early, late = sorted(Path("out/clips").glob("*/*.wav"))
    assert len(early) == 2 and late.name == "_pond_20240502_000009_500.wav"
    assert (soundfile.read(late)[0] == soundfile.read(f"audio/{name}")[0][395:415]).all()

    count({name: []}, "--clock=UTC", "--output=out")
    assert not Path("out/clips").exists() and not Path("out/counts.svg").exists()
    Path("out/days.csv").write_text("mine")
    with pytest.raises(UserError, match=r"days\.csv"):
        count({name: []}, "--clock=UTC", "--output=out")
    assert Path("out/days.csv").read_text() == "mine"


def test_detections_that_do_not_fit_the_audio_are_refused(count, aedtk):
    name = record("20240501_053000.wav")
    with pytest.raises(UserError, match="aren't among the audio"):
        count([name, "other.wav"], "--clock=UTC")
    with pytest.raises(UserError, match="after the end"):
        count({name: [(70, 71, "owl", 1)]}, "--clock=UTC")
    Path("regions.tsv").touch()
    with pytest.raises(UserError, match="covers only"):
        aedtk("count", Path("found.tsv").rename("events.tsv"), "audio")
