"""Each known format gives the events that its program shows, and no damage to it crashes."""

import json
import random
import zipfile
from contextlib import suppress
from io import BytesIO

import pytest

from aedtk.data.events import Event, Region
from aedtk.data.labels import LabelOptions, read_labels
from aedtk.errors import UserError

TWO = [Event(0.5, 1.25, "dog"), Event(2, 3.5, "big cat")]
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"
KALEIDOSCOPE = "INDIR,FOLDER,IN FILE,CHANNEL,OFFSET,DURATION,DATE,TIME,AUTO ID*,MANUAL ID\n"


def textgrid(tiers, short=False):
    lines = ["xmin = 0", "xmax = 6", "tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, items) in enumerate(tiers.items(), 1):
        is_points = items and len(items[0]) == 2
        kind, word = ("TextTier", "points") if is_points else ("IntervalTier", "intervals")
        lines += [f"item [{number}]:", f'class = "{kind}"', f'name = "{name}"', "xmin = 0"]
        lines += ["xmax = 6", f"{word}: size = {len(items)}"]
        keys = ["number", "mark"] if is_points else ["xmin", "xmax", "text"]
        for at, item in enumerate(items, 1):
            lines += [f"{word} [{at}]:"]
            lines += [f"{key} = {json.dumps(v)} " for key, v in zip(keys, item, strict=True)]
    if short:
        lines = [x.rpartition("= ")[2].removeprefix("tiers? ") for x in lines if x[-1] != ":"]
    return 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n' + "\n".join(lines)


def eaf(more_tiers="", media=""):
    times = enumerate([500, 1250, 2000, 3500])
    slots = "".join(f'<TIME_SLOT TIME_SLOT_ID="t{n}" TIME_VALUE="{ms}"/>' for n, ms in times)
    annotations = "".join(
        f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{n}" TIME_SLOT_REF1="t{n}" '
        f'TIME_SLOT_REF2="t{n + 1}"><ANNOTATION_VALUE>{text}</ANNOTATION_VALUE>'
        "</ALIGNABLE_ANNOTATION></ANNOTATION>"
        for n, text in [(0, "dog"), (2, "big cat")]
    )
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<ANNOTATION_DOCUMENT><HEADER>{media}</HEADER>'
        f'<TIME_ORDER>{slots}</TIME_ORDER><TIER TIER_ID="sounds">{annotations}</TIER>'
        f'<TIER TIER_ID="empty"/>{more_tiers}</ANNOTATION_DOCUMENT>'
    )


def jams(namespace, data):
    return json.dumps(
        {"annotations": [{"namespace": namespace, "data": data}], "file_metadata": {}}
    )


def workbook(sheets, merged=""):
    """The least that makes an .xlsx file."""

    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    content = BytesIO()
    with zipfile.ZipFile(content, "w") as file:
        listed = links = ""
        for n, (name, rows) in enumerate(sheets.items(), 1):
            listed += f'<sheet name="{name}" sheetId="{n}" r:id="r{n}"/>'
            links += f'<Relationship Id="r{n}" Type="/worksheet" Target="worksheets/s{n}.xml"/>'
            data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            data = f"<sheetData>{data}</sheetData><mergeCells>{merged}</mergeCells>"
            file.writestr(f"xl/worksheets/s{n}.xml", f"<worksheet>{data}</worksheet>")
        file.writestr("xl/workbook.xml", f"<workbook><sheets>{listed}</sheets></workbook>")
        file.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        link = (
            '<Relationship Id="w" Type="/relationships/officeDocument" Target="xl/workbook.xml"/>'
        )
        file.writestr("_rels/.rels", f"<Relationships>{link}</Relationships>")
    return content.getvalue()


REGIONS = [{"start": e.onset, "end": e.offset, "labels": [e.label]} for e in TWO]
RECORDS = [{"start": e.onset, "end": e.offset, "type": e.label} for e in TWO]
INTERVALS = [(0, 0.5, ""), (0.5, 1.25, "dog"), (1.25, 2, " "), (2, 3.5, "big cat")]
SHEET = [["file", "start", "end", "label"], *(["a.wav", *event[:3]] for event in TWO)]
OBSERVATIONS = [{"time": e.onset, "duration": e.offset - e.onset, "value": e.label} for e in TWO]
SCAPER = [o | {"value": {"label": o["value"], "role": "foreground"}} for o in OBSERVATIONS]
SCAPER += [{"time": 0, "duration": 6, "value": {"label": "noise", "role": "background"}}]


def task(*annotations):
    return {"id": 1, "data": {"audio": "/data/upload/3/0a1b2c3d-a.wav"}, "annotations": annotations}


def annotation(regions, **fields):
    return {"result": [{"value": region} for region in regions], **fields}


# Each is TWO, in the recording that the file names or else in its own.
SAMPLES = {
    "audacity.txt": "0.500000\t1.250000\tdog\n\\\t10.0\t90.0\n2.000000\t3.500000\tbig cat\n",
    "audacity_resaved.txt": "0,5\t1,25\tdog (p=0.2)\n2\t3,5\tbig cat\n",
    "long.TextGrid": textgrid({"sounds": INTERVALS, "empty": [(0, 6, "")]}),
    "short.TextGrid": textgrid({"sounds": INTERVALS}, short=True),
    "elan.eaf": eaf(),
    "elan_forms.txt": "x\tAl\t00:00:00.500\t500\t00:00:01.250\t1250\tdog\n"
    "x\tAl\t00:00:02.000\t2000\t00:00:03.500\t3500\tbig cat\n",
    "elan_ms.txt": '"#file:///a.wav -- offset: 0"\nx\t\t500\t1250\t750\tdog\n'
    "x\t\t2000\t3500\t1500\tbig cat\n",
    "elan_columns.txt": "Begin Time - ss.msec\tDuration - ss.msec\tsounds\tempty\n"
    "0.5\t0.75\tdog\n2.0\t1.5\tbig cat\n",
    "plain.jams": jams("tag_open", OBSERVATIONS),
    "dense.jams": jams("x", {key: [o[key] for o in OBSERVATIONS] for key in OBSERVATIONS[0]}),
    "scaper.jams": jams("scaper", SCAPER),
    "regions.svl": '<?xml version="1.0"?>\n<sv><data><model id="1" sampleRate="8000" dataset="0"/>'
    '<dataset id="0"><point frame="4000" duration="6000" label="dog"/>'
    '<point frame="16000" duration="12000" label="big cat"/></dataset></data></sv>',
    "sonic_regions.csv": "0.500000000,7,0.750000000,dog\n2.000000000,8,1.500000000,big cat\n",
    "sonic_notes.csv": "TIME,VALUE,DURATION,LEVEL,LABEL\n0.5,0.1,0.75,1,dog\n2,0.3,1.5,1,big cat\n",
    "raven_quotes.txt": f"{RAVEN}\tAnnotation\tSpecies\tNotes\n"
    '1\tS\t1\t0.5\t1.25\t0\t9\t\tdog\t"far\n2\tS\t1\t2\t3.5\t0\t9\t\tbig cat\t12"\n',
    "raven_measures.csv": f"{RAVEN}\tPeak Freq (Hz)\tDelta Time (s)\tTier\n".replace("\t", ";")
    + "1;S;1;0,5;1,25;0;9;5;0,75;dog\n2;S;1;2;3,5;0;9;5;1,5;big cat\n",
    "x.BirdNET.results.csv": "Start (s),End (s),Scientific name,Common name,Confidence\n"
    "0.5,1.25,Canis,dog,0.11\n2,3.5,Felis,big cat,0.2\n3,6,nocall,nocall,1\n",
    "x.BirdNET.results.txt": "0.5\t1.25\tCanis, dog\t0.11\n2\t3.5\tFelis, big cat\t0.2\n",
    "birdnet_for_bats.csv": "INDIR,FOLDER,IN FILE,OFFSET,DURATION,scientific_name,common_name,"
    "confidence\nD:,,a.wav,0.5,0.75,Canis,dog,0.2\nD:,,a.wav,2,1.5,Felis,big cat,0.3\n",
    "id.csv": f"{KALEIDOSCOPE}D:,,a.wav,0,0.5,0.75,2024-05-01,22:10:05,dog,\n"
    "D:,,a.wav,0,2,1.5,2024-05-01,22:10:05,dog,big cat\nD:,,a.wav,0,4,1,,,dog,Noise\n",
    "boris_tabular.csv": "Observation id,1\nTime offset (s),10\n\n"
    "Time,Media file path,Total length,Subject,Behavior,Status\n10.5,a.wav,6,,dog,START\n"
    "11.25,a.wav,6,,dog,STOP\n12,a.wav,6,,big cat,START\n13.5,a.wav,6,,big cat,STOP\n",
    "boris_aggregated.csv": "Observation id,Subject,Behavior,Behavior type,Start (s),Stop (s),"
    "Duration (s),Media file name\n1,,dog,STATE,0.5,1.25,0.75,a.wav\n"
    "1,,big cat,STATE,2,3.5,1.5,a.wav\n",
    "few_shot.csv": "Audiofilename,Starttime,Endtime,dog,big cat\n"
    "a.wav,0.5,1.25,POS,NEG\na.wav,2,3.5,UNK,POS\n",
    "studio.json": json.dumps(
        [task(annotation(REGIONS), annotation(REGIONS[:1], was_cancelled=True)), task()]
    ),
    "studio_min.json": json.dumps(
        [{"audio": "a.wav", "label": REGIONS, "annotator": 1, "annotation_id": 1}]
    ),
    "studio.csv": 'audio,label\n/data/local-files/?d=a.wav,"{}"\n'.format(
        json.dumps(REGIONS).replace('"', '""')
    ),
    "list.json": json.dumps(RECORDS),
    "lines.jsonl": "\n".join(json.dumps(record | {"file": "a.wav"}) for record in RECORDS),
    "nested.json": json.dumps({"label": "x", "duration": 6, "about": {"a": 1}, "events": RECORDS}),
    "files.json": json.dumps(
        {"classes": [{"id": 1}], "files": [{"file": "a.wav", "marks": REGIONS}]}
    ),
    "by_name.json": json.dumps({"a.wav": {"seconds": 6, "events": RECORDS}}),
    "rows.json": json.dumps({"events": [event[:3] for event in TWO]}),
    "columns.json": json.dumps({key: [r[key] for r in RECORDS] for key in RECORDS[0]}),
    "book.xlsx": workbook({"Notes": [["Labelled in May", "by Al"]], "Labels": SHEET, "Empty": []}),
    "merged.xlsx": workbook({"1": [*SHEET[:2], ["", *SHEET[2][1:]]]}, '<mergeCell ref="A2:A3"/>'),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="labels.txt", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_labels(tmp_path / name, LabelOptions(**options))

    return read


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format(read, name):
    ((recording, events),) = read(SAMPLES[name], name).events.items()
    assert recording in ("", "a.wav", "/a.wav")
    assert [event[:3] for event in events] == [event[:3] for event in TWO]


@pytest.mark.parametrize("name", ["long.TextGrid", "elan.eaf", "regions.svl", "studio.json"])
def test_a_format_is_known_by_its_content_in_any_encoding(read, name):
    content = SAMPLES[name].replace("\n", "\r\n").encode("utf-16")
    assert list(read(content).events.values()) == [TWO]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_gives_sound_labels_or_a_message(read, name):
    rng, whole = random.Random(0), SAMPLES[name]
    whole = whole if isinstance(whole, bytes) else whole.encode()
    for _ in range(12):
        at = rng.randrange(len(whole))
        filler = rng.choice([b"", b"-", b"\n", b"\t", b",", b'"', b"null", b"[]", b"9" * 400])
        with suppress(UserError):
            found = read(whole[:at] + filler + whole[at + rng.choice([0, 1, 8, 999]) :], name)
            for events in (found.events or {}).values():
                assert all(0 <= e.onset <= e.offset and e.label for e in events)


@pytest.mark.parametrize("short", [False, True])
def test_a_textgrid_that_is_cut_short_is_refused(read, short):
    text = textgrid({"sounds": INTERVALS}, short)
    with pytest.raises(UserError, match="can't be read as a TextGrid"):
        read(text[: text.rindex("\n2" if short else "\nintervals [4]")])


def test_several_tiers_are_chosen_or_named_as_classes(read):
    text = textgrid({"sounds": INTERVALS, "my notes": [(4, "wind")]})
    with pytest.raises(UserError, match="several tiers: sounds, my notes"):
        read(text)
    assert read(text, tiers=["sounds"]).events == {"": TWO}
    assert read(text, tiers=["*"]).events == {"": [*TWO, Event(4, 4, "wind")]}
    assert read(text, tiers=["my*"], columns={"label": "tier"}).events[""] == [
        Event(4, 4, "my notes")
    ]
    with pytest.raises(UserError, match="No tier or sheet called sonds"):
        read(text, tiers=["sonds", "my notes"])


def test_elan_dependent_tiers_and_media_offsets(read):
    child = (
        '<TIER TIER_ID="mood"><ANNOTATION><REF_ANNOTATION ANNOTATION_ID="r" ANNOTATION_REF="a2">'
        "<ANNOTATION_VALUE>calm</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION></TIER>"
    )
    text = eaf(child, '<MEDIA_DESCRIPTOR MEDIA_URL="a.wav" TIME_ORIGIN="1000"/>')
    assert read(text, tiers=["mood"]).events == {"": [Event(3, 4.5, "calm")]}


def test_rttm(read):
    labels = read(
        ";; made in May\nSPKR-INFO a 1 <NA> <NA> <NA> unknown al <NA>\n"
        "SPEAKER a 1 0.5 0.75 <NA> <NA> al <NA> <NA>\nLEXEME a 1 0.5 0.2 hello lex al <NA>\n"
        "NON-LEX b 1 2 1 <NA> cough al <NA>\nNOSCORE b 1 4 1 <NA> <NA> <NA> <NA>\n"
    )
    assert labels.events == {"a": [Event(0.5, 1.25, "al")], "b": [Event(2, 3, "cough")]}
    assert labels.unknown == {"b": [Region(4, 5)]}


def test_a_raven_selection_that_crosses_files_is_an_event_in_both(read):
    text = (
        f"{RAVEN}\tBegin File\tFile Offset (s)\tRecording\tSpecies\n"
        "1\tS\t1\t5.5\t6.75\t0\t9\ta.wav\t5.5\ta\tdog\n2\tS\t1\t9\t10\t0\t9\tb.wav\t3\ta\tcat\n"
    )
    expected = {
        "a.wav": [Event(5.5, 6, "dog")],
        "b.wav": [Event(0, 0.75, "dog"), Event(3, 4, "cat")],
    }
    assert read(text).events == expected


def test_kaleidoscope_ids(read):
    labels = read(f'{KALEIDOSCOPE}D:,x,a.wav,0,0,1,,,NoID,\nD:,x,b.wav,0,1,1,,,NoID,"A,B"\n')
    assert labels.events == {"x/a.wav": [], "x/b.wav": [Event(1, 2, "A"), Event(1, 2, "B")]}
    assert (labels.unknown, labels.automatic) == ({"x/a.wav": [Region(0, 1)]}, {"x/a.wav"})


def test_boris_pairs_each_subjects_rows(read):
    rows = ["1,A,dog,START", "2,B,dog,START", "3,B,dog,STOP", "4,A,dog,STOP", "5,A,tap,POINT"]
    events = read("\n".join(["Time,Subject,Behavior,Behavior type", *rows])).events[""]
    assert events == [Event(1, 4, "dog"), Event(2, 3, "dog"), Event(5, 5, "tap")]
    with pytest.raises(UserError, match="txt:2: dog starts, but never stops"):
        read("\n".join(["Time,Subject,Behavior,Behavior type", *rows[:3]]))


@pytest.mark.parametrize("header", ["", "frame,class,source,azimuth,distance\n"])
def test_localisation_frames_join_into_each_sources_events(read, header):
    rows = [(2, 1, 0), (3, 1, 0), (3, 1, 1), (4, 1, 1), (9, 1, 0)]
    text = header + "".join(f"{frame},{label},{track},-40,10\n" for frame, label, track in rows)
    assert read(text).events[""] == [Event(0.2, 0.4, "1"), Event(0.3, 0.5, "1"), Event(0.9, 1, "1")]
    assert read(text, time_unit=0.02).events[""][0] == Event(0.04, 0.08, "1")


def test_label_studio_annotators_and_choices(read):
    both = [task(annotation(REGIONS, completed_by=1), annotation(REGIONS[:1], completed_by=2))]
    with pytest.raises(UserError, match="several annotators: 1, 2"):
        read(json.dumps(both))
    assert read(json.dumps(both), tiers=["2"]).events == {"a.wav": TWO[:1]}
    assert read(json.dumps([task(annotation([{"choices": ["dog"]}]))])).tags == {"a.wav": ["dog"]}
    assert read(json.dumps([task(annotation([]))])).events == {"a.wav": []}


def test_sheets_are_chosen(read):
    book = workbook({"draft": SHEET[:2], "final": SHEET})
    with pytest.raises(UserError, match="several sheets: draft, final"):
        read(book)
    assert read(book, tiers=["final"]).events == {"a.wav": TWO}


def test_json_with_no_events_tags_or_classes_as_keys(read):
    assert read('{"quality": "poor", "event_annotation": []}').events == {"": []}
    assert read('{"a.wav": ["dog", "cat"], "b.wav": []}').tags == {
        "a.wav": ["dog", "cat"],
        "b.wav": [],
    }
    by_class = json.dumps({e.label: [{"start": e.onset, "end": e.offset}] for e in TWO})
    assert read(by_class, columns={"label": "key"}).events == {"": TWO}
    with pytest.raises(UserError, match="holds no list of events"):
        read('{"recorder": "x", "rate": 8000}')


@pytest.mark.parametrize("name", ["a.eaf", "a.TextGrid", "a.json", "a.xlsx"])
def test_a_failed_export_is_not_a_recording_without_events(read, name):
    with pytest.raises(UserError, match="is empty"):
        read("", name)
