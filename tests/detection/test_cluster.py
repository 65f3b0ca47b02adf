"""Several jobs give what one process gives."""

import os
import tracemalloc

import pytest

from aedtk import UserError
from aedtk.data.events import Event
from aedtk.detection import groups
from aedtk.detection.destination import Destination
from aedtk.detection.journal import Found, Journal

# Notes its arguments, fails the second job while `broken` exists, and else runs the command.
SRUN = """#!/usr/bin/env bash
echo "$*" >>calls
if [[ -e broken && $* == *2.json ]]; then exit 1; fi
while [[ $1 == -* ]]; do shift; done
exec "$@"
"""


@pytest.fixture
def detect(aedtk, toy, toy_detector, tmp_path, monkeypatch):
    monkeypatch.setattr(groups, "GROUP_FILES", 10)
    monkeypatch.chdir(tmp_path)
    options = "--ngpu=0", "--threshold=0.3", "--threshold=low=0.6", "--min-duration=0.7"
    return lambda *more: aedtk("detect", toy_detector, toy.root / "audio", *options, *more)


def test_local_jobs_write_what_one_process_does(detect, tmp_path):
    detect("--output=one.tsv")
    assert (tmp_path / "one.tsv").read_text().count("\n") > 60
    detect("--output=many.tsv", "--jobs=2")
    assert (tmp_path / "many.tsv").read_text() == (tmp_path / "one.tsv").read_text()
    assert not (tmp_path / ".many.tsv.jobs").exists()


def test_a_failed_slurm_job_is_redone_alone(detect, tmp_path, monkeypatch):
    (tmp_path / "srun").write_text(SRUN)
    (tmp_path / "srun").chmod(0o755)
    (tmp_path / "broken").touch()
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    options = "--output=many.tsv", "--jobs=2", "--backend=slurm", "--slurm-options=--time=5"
    with pytest.raises(UserError, match=r"1 of 2 jobs failed twice: see .*2\.log"):
        detect(*options)
    calls = (tmp_path / "calls").read_text().splitlines()
    assert sorted(call[-6] for call in calls) == ["1", "2", "2"] and "--time=5" in calls[0]
    assert not (tmp_path / "many.tsv").exists()

    (tmp_path / "broken").unlink()
    assert "30 of 56 files are done" in detect(*options, "--jobs=1").stderr
    assert (tmp_path / "many.tsv").read_text() == detect().stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--slurm-options=-p x"], "needs --backend slurm"), (["--backend=slurm"], "srun|--output")],
)
def test_options_that_cannot_work_are_refused(detect, options, message):
    with pytest.raises(UserError, match=message):
        detect(*options)


@pytest.mark.parametrize(
    ("format", "ranked"), [("tsv", False), ("tsv", True), ("json", False), ("audacity", False)]
)
def test_writing_does_not_hold_all_events(tmp_path, format, ranked):
    journal, names = Journal(tmp_path / "journal"), [f"{number}.wav" for number in range(100)]
    for name in names:
        journal.add({name: [Event(at, at + 1, "dog", at / 100) for at in range(100)]})
    audio = {name: tmp_path / name for name in names}
    destination = Destination(audio, tmp_path / "out", format, ranked)
    tracemalloc.start()
    destination.write(Found(journal, dict(zip(names, names, strict=True))), 4000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sum(p.read_text().count("dog") for p in (tmp_path / "out").glob("[!.]*")) == 10_000
    assert peak < 10_000 * 80  # half of what the events alone would take
