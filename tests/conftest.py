"""A toy corpus of tones, small settings, and ways to run commands on them."""

import multiprocessing
import shutil
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import soundfile
import yaml
from typer.testing import CliRunner

from aedtk.cli.main import app
from aedtk.config.schema import Augment
from aedtk.data.datadir import DataDir, read_datadir, write_datadir
from aedtk.data.events import Event

SHARED = Path(__file__).parents[2] / "shared" / "data" / "scoring"
TONES = {"low": 400, "middle": 1200, "high": 2800}
RATE, SECONDS = 8000, 4.0
SMALL = """
features: {sample_rate: 8000, window: 0.04, hop: 0.02, n_fft: 512, bands: 16}
model: {head: linear, window: 2, bands: 16, channels: [8, 8], time_pool: [2, 1],
        band_pool: [2, 2], activation: relu, dropout: 0, gru_units: 16, background: 0}
chain: {order: higher_freq, units: 16, shortcut: true, feedback: probability,
        teacher_forcing: 0.5}
train: {epochs: 2, batch_size: 8, crops: random, optimizer: adamw, learning_rate: 0.02,
        weight_decay: 0.05, schedule: one_cycle, keep: average, loss: bce, bfloat16: false}
decode: {tuning: events, bfloat16: false}
"""
SMALL += f"augment: {dict.fromkeys(Augment.model_fields, 0)}\n"
# What a forked process runs: the real program, with a checkpoint after every few steps.
PROGRAM = """
import os, resource, signal, sys, torch
from aedtk.cli.main import main
from aedtk.training import loop

torch.set_num_threads(1)
loop.CHECKPOINT_SECONDS = 0.03
signal.signal(signal.SIGINT, signal.default_int_handler)
os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), 2)
if largest_file:
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
sys.argv = ["aedtk", *arguments]
main()
"""


def run_command(*arguments):
    """Run a command in this process and return its messages. A UserError is raised."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@dataclass
class Toy:
    """A work folder. data/ has all, train, valid and test, and tagged and unlabelled copies."""

    root: Path

    @property
    def feats(self):
        return self.root / "all.h5"

    def data(self, name):
        return self.root / "data" / name

    def read(self, name):
        return read_datadir(self.data(name))

    def settings(self, settings):
        return ["--config", self.root / "small.yaml", *(f"--set={s}" for s in settings)]

    def extract_command(self, *settings):
        return ["extract-feats", self.data("all"), self.feats, *self.settings(settings)]

    def train_command(self, out, *settings, train="train", valid="valid", options=()):
        places = [self.data(train), self.data(valid), out, "--feats", self.feats]
        return ["train", *places, "--ngpu=0", *self.settings(settings), *options]

    def decode_command(self, model, out, *options, data="test"):
        return ["decode", model, self.data(data), out, "--feats", self.feats, "--ngpu=0", *options]

    def extract(self, *settings):
        return run_command(*self.extract_command(*settings))

    def train(self, *arguments, **keywords):
        return run_command(*self.train_command(*arguments, **keywords))

    def decode(self, *arguments, **keywords):
        return run_command(*self.decode_command(*arguments, **keywords))

    def copy(self, root):
        return Toy(shutil.copytree(self.root, root))


def toy_recording(rng, path):
    times = np.arange(round(RATE * SECONDS)) / RATE
    samples, events = rng.normal(0, 0.01, len(times)), []
    for (label, pitch), chance in zip(TONES.items(), (0.5, 0.75, 0.3), strict=True):
        if rng.random() < chance:
            onset = round(rng.uniform(0, 2.5), 2)
            offset = round(onset + rng.uniform(0.6, 1.5), 2)
            samples += 0.2 * np.sin(2 * np.pi * pitch * times) * (times >= onset) * (times < offset)
            events.append(Event(onset, offset, label))
    soundfile.write(path, samples, RATE)
    return sorted(events)


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """Shared by all tests, which must not change it. `own_toy` is a copy."""
    import torch

    torch.set_num_threads(1)  # networks this small only wait for a second thread
    toy, rng = Toy(tmp_path_factory.mktemp("toy")), np.random.default_rng(0)
    (toy.root / "small.yaml").write_text(SMALL)
    (toy.root / "audio").mkdir()
    audio = {f"clip{n:02}": toy.root / "audio" / f"clip{n:02}.wav" for n in range(56)}
    events = {name: toy_recording(rng, path) for name, path in audio.items()}
    whole = DataDir(toy.data("all"), audio, dict.fromkeys(audio, SECONDS), list(TONES), events)
    ids = list(audio)
    parts = {"train": ids[:32], "few": ids[:6], "rest": ids[6:32], "valid": ids[32:44]}
    for name, chosen in (parts | {"test": ids[44:], "all": ids}).items():
        part = whole.subset(chosen, toy.data(name))
        write_datadir(part, toy.root / "data")
        tags = {id_: sorted(part.classes_in(id_)) for id_ in chosen}
        for suffix, labels in (("tagged", tags), ("unlabelled", None)):
            part.path, part.events, part.tags = toy.data(f"{name}_{suffix}"), None, labels
            write_datadir(part, toy.root / "data")
    toy.extract()
    return toy


@pytest.fixture
def own_toy(toy, tmp_path):
    return toy.copy(tmp_path / "work")


@pytest.fixture(scope="session")
def toy_detector(toy, tmp_path_factory):
    """The folder of a chain that has learnt the toy corpus."""
    folder = tmp_path_factory.mktemp("detector")
    toy.train(folder, "model.head=chain", "train.epochs=15")
    return folder


@pytest.fixture(scope="session")
def toy_tagger(toy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tagger")
    toy.train(folder, "train.epochs=20", "model.window=4", train="train_tagged")
    return folder


@pytest.fixture
def small_network():
    """Builds an untrained network of the small settings, with these changes."""
    import torch

    from aedtk.config.draft import Draft
    from aedtk.config.loading import load_config
    from aedtk.models.network import Network

    def build(*changes, classes=("a", "b", "c")):
        small = yaml.safe_load(SMALL)
        settings = [f"{name}.{k}={v}" for name, part in small.items() for k, v in part.items()]
        resolved = ["model.task=detection", "decode.window=8", f"chain.order={list(classes)}"]
        torch.manual_seed(0)
        plan = Draft(load_config(None, [*settings, *resolved, *changes])).plan()
        return Network(plan, list(classes)).eval()

    return build


@pytest.fixture
def data_of():
    """Builds a data directory that exists only in memory, from each recording's events."""

    def build(name, seconds, events, classes=("a", "b", "c")):
        ids = [f"{name}{number}" for number in range(len(events))]
        labels = {i: [Event(*e) for e in own] for i, own in zip(ids, events, strict=True)}
        audio = {id_: Path(f"{id_}.wav") for id_ in ids}
        return DataDir(Path(name), audio, dict.fromkeys(ids, seconds), list(classes), labels)

    return build


@pytest.fixture
def roll_of():
    """Events (onset, offset, class index) as (frames, classes)."""
    from aedtk.scoring.spans import EventTable
    from aedtk.training.targets import event_roll

    def build(events, start, step, frames, classes, targets=event_roll):
        onsets, offsets, labels = np.array(events, float).reshape(-1, 3).T
        table = EventTable(np.zeros(len(labels), int), labels.astype(int), onsets, offsets)
        return targets(table, start, step, frames, classes)

    return build


@pytest.fixture
def contents():
    """The bytes of each file under a folder, without locks."""

    def read(folder):
        files = (p for p in folder.rglob("*") if p.is_file() and p.suffix != ".lock")
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}

    return read


@pytest.fixture
def start(tmp_path):
    """Starts a command as a process, forked from one that has already imported torch."""
    context, numbers, started = multiprocessing.get_context("forkserver"), count(), []
    context.set_forkserver_preload(["aedtk.cli.main", "aedtk.training.system", "torch._dynamo"])

    def start_process(arguments, largest_file=None):
        log = tmp_path / f"process{next(numbers)}.log"
        log.touch()
        names = {"arguments": list(map(str, arguments)), "log": log, "largest_file": largest_file}
        process = context.Process(target=exec, args=(PROGRAM, names))
        process.start()
        process.messages = log.read_text
        started.append(process)
        return process

    yield start_process
    for process in started:
        process.kill()
        process.join()


@pytest.fixture
def real_files():
    if not SHARED.is_dir():
        pytest.skip("needs real references and system outputs in ../shared/data/scoring")
    return SHARED


@pytest.fixture
def aedtk():
    """Run a command in this process and return its result. A UserError is raised."""

    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return run
