"""Every writer's output reads back unchanged, and no reader crashes."""

import csv
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aedtk.data.events import Event
from aedtk.data.labels import read_labels, write
from aedtk.data.labels.classes import clean_label
from aedtk.errors import UserError

quick = settings(derandomize=True, database=None, deadline=None, max_examples=80)

awkward = st.text("ab1é犬 =+-@#'\",;|[]().:/", min_size=1, max_size=8)
words = st.sampled_from(["NA", "1", "0.5", "label", "onset", "x.wav", "Total", "nan", "a (0.9)"])
labels = (awkward | words).map(clean_label).filter(bool)
names = (awkward | words).map(str.strip).filter(bool)
times = st.lists(st.integers(0, 86_400 * 10**6).map(lambda n: n / 10**6), min_size=2, max_size=2)
confidences = st.none() | st.integers(0, 10_000).map(lambda n: n / 10_000)
event = st.builds(lambda t, label, p: Event(*sorted(t), label, p), times, labels, confidences)
event_lists = st.lists(event, max_size=4)


@pytest.fixture(scope="module")
def reread(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labels")

    def reread(text, name="labels.txt"):
        (folder / name).write_text(text, encoding="utf-8")
        return read_labels(folder / name)

    return reread


@quick
@given(events=st.dictionaries(names, event_lists, max_size=4))
def test_events_round_trip(reread, events):
    assert reread(write.events_tsv(events)).events == events
    assert reread("".join(write.json_parts(events)), "events.json").events == events


@quick
@given(events=event_lists)
def test_audacity_and_raven_round_trip(reread, events):
    assert reread(write.audacity_labels(events)).events == {"": events}
    assert reread(write.raven_table(events, 8000)).events == {"": events}


@quick
@given(tags=st.dictionaries(names, st.lists(labels, max_size=3, unique=True), max_size=4))
def test_tags_round_trip(reread, tags):
    assert reread(write.tags_tsv(tags)).tags == tags


@quick
@given(
    scores=st.dictionaries(
        names, st.dictionaries(labels, st.floats(-1e9, 1e9), min_size=1, max_size=3), max_size=3
    )
)
def test_tag_scores_round_trip(reread, scores):
    assert reread(write.tag_scores_tsv(scores)).tag_scores == scores


@quick
@given(name=names, label=labels)
def test_no_cell_is_a_formula(name, label):
    events = [Event(0, 1, label)]
    texts = write.events_tsv({name: events}), write.tags_tsv({name: [label]})
    for text in *texts, write.raven_table(events, 8000):
        cells = [cell for row in csv.reader(text.splitlines(), delimiter="\t") for cell in row]
        assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)


pieces = ["\t", "\t", ",", ";", " ", "\n", "\n", '"', "#", "\\", "1", "2.5", "1:30", "a.wav", "dog"]
pieces += ["filename", "onset", "offset", "duration", "label", "score", "Selection", "Begin Time"]


@settings(quick, max_examples=400)
@given(text=st.lists(st.sampled_from(pieces), max_size=24).map("".join))
def test_any_text_gives_sound_labels_or_a_message(reread, text):
    with suppress(UserError):
        for events in (reread(text).events or {}).values():
            assert all(0 <= e.onset <= e.offset and e.label for e in events)
