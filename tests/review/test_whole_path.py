"""The manual's path from a few examples to counts, with the toy's labels as the reviewer."""

import csv
import re
import shlex
import shutil
from pathlib import Path

import pytest

from aedtk.data.labels import read_labels
from aedtk.data.labels.write import audacity_labels
from aedtk.review.judging.server import Server
from aedtk.review.search import self_training

PAGE = Path(__file__).parents[2] / "docs" / "examples-to-counts.md"


def test_the_manual_leads_from_examples_to_counts(toy, aedtk, tmp_path, monkeypatch):
    monkeypatch.setattr(self_training, "STEPS", 15)
    monkeypatch.chdir(tmp_path)
    few, rest, truth = toy.read("few"), toy.read("rest"), {}
    Path("examples").mkdir()
    for id_, path in few.audio.items():
        shutil.copy(path, "examples")
        Path("examples", f"{id_}.txt").write_text(audacity_labels(few.events[id_]))
    for at, (id_, path) in enumerate(rest.audio.items()):
        name = f"{['pond', 'wood'][at % 2]}/20240501_{at // 2:02}3000.WAV"
        Path("recordings", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, Path("recordings", name))
        truth[name] = rest.events[id_]

    def judge(session, purpose, count):
        for _ in range(count):
            if (index := session.next(purpose)) is not None:
                name, shown = session.ranking[index]
                real = [e for e in truth[name] if e.onset < shown.offset and e.offset > shown.onset]
                event = next((e for e in real if e.label == shown.label), None)
                session.judge(
                    session.ranking.digest, index, purpose, "right" if event else "wrong", event
                )

    def at_the_page(server):
        judge(server.api.session, "improve", 20)
        before = server.api.session.plan
        server.api.session.retrain(print)
        after = server.api.session.plan
        assert after is not before
        assert (after.features, after.model.window) == (before.features, before.model.window)
        judge(server.api.session, "measure", 45)

    monkeypatch.setattr(Server, "run", at_the_page)
    for block in re.findall(r"```sh\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL):
        for line in block.splitlines():
            aedtk(*shlex.split(line)[1:])

    with Path("counts/days.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    counted, real = sum(int(row["events"]) for row in rows), sum(map(len, truth.values()))
    assert {(row["site"], row["recorded_seconds"]) for row in rows} == {
        ("pond", "52.0"),
        ("wood", "52.0"),
    }
    assert counted == sum(map(len, read_labels(Path("checked.tsv")).events.values()))
    assert (
        counted == len(list(Path("counts/clips").glob("*/*.wav"))) == pytest.approx(real, rel=0.5)
    )
