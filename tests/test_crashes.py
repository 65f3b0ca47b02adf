"""extract-feats, train and decode as processes that are killed, stopped, starved or doubled.

AEDTK_KILLS sets how many times a stage is killed, over all three: 6 unless given.
"""

import json
import os
import random
import shutil
import signal
import time

import pytest
import soundfile

from aedtk.features.store import FeatureStore

KILLS = int(os.environ.get("AEDTK_KILLS", 6))
RANDOM = "model.head=chain", "model.dropout=0.1", "augment.mix=0.5", "train.epochs=4"
RANDOM += ("train.optimizer=muon",)


def stages(toy):
    system = toy.root / "exp"
    return {
        "extract": toy.extract_command(),
        "train": toy.train_command(system, *RANDOM),
        "decode": toy.decode_command(system, system, "--frame-scores", data="all"),
    }


def finish(process):
    process.join(120)
    return process.exitcode


def succeed(process):
    assert finish(process) == 0, process.messages()


def wait_for(path, process):
    while not path.exists():
        assert process.is_alive(), process.messages()
        time.sleep(0.005)


@pytest.fixture
def results(contents):
    """A work folder's files, without the times in the log and the history."""

    def read(toy):
        files = {name: data for name, data in contents(toy.root).items() if "all.h5" not in name}
        for part in FeatureStore([toy.feats]).parts.values():  # a killed run leaves more parts
            files |= {id_: part.frames(entry).tobytes() for id_, entry in part.by_id.items()}
        del files["exp/train.log"]
        history = json.loads(files["exp/history.json"])
        return files | {"exp/history.json": [point | {"seconds": 0} for point in history]}

    return read


def test_killing_any_stage_at_any_moment_changes_no_result(own_toy, start, results):
    def clear():
        own_toy.feats.unlink()
        for name in ("exp", "all.h5.parts"):
            shutil.rmtree(own_toy.root / name, ignore_errors=True)

    succeed(start(["--version"]))  # the first process waits for the imports
    clear()
    seconds = {}
    for name, command in stages(own_toy).items():
        began = time.monotonic()
        succeed(start(command))
        seconds[name] = time.monotonic() - began
    undisturbed, rng, kills = results(own_toy), random.Random(0), 0

    while kills < KILLS:
        clear()
        for name, command in stages(own_toy).items():
            for _ in range(3 if name == "train" else 1):
                process = start(command)
                process.join(rng.uniform(0, seconds[name]))
                process.kill()
                kills += finish(process) == -signal.SIGKILL
            succeed(start(command))
        assert results(own_toy) == undisturbed


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("stage", ["extract", "train"])
def test_a_signal_stops_a_stage_cleanly(own_toy, start, stage, stop):
    before, system = own_toy.feats.read_bytes(), own_toy.root / "exp"
    if stage == "extract":
        with soundfile.SoundFile(own_toy.root / "audio" / "clip00.wav", "w", 8000, 1) as file:
            file.truncate(8000 * 7200)  # two hours that take no room on the disk
        process = start(own_toy.extract_command())
        wait_for(own_toy.root / "all.h5.parts" / "2.h5", process)
    else:
        process = start(own_toy.train_command(system, "train.epochs=10000"))
        wait_for(system / "checkpoint.safetensors", process)
    os.kill(process.pid, stop)
    assert finish(process) == 128 + stop
    assert "Traceback" not in process.messages()
    assert own_toy.feats.read_bytes() == before and not list(own_toy.root.rglob(".*partial*"))


@pytest.mark.parametrize(
    ("stage", "room"), [("extract", 1000), ("extract", 100_000), ("train", 5000), ("decode", 1000)]
)
def test_a_full_disk_is_one_message_and_damages_nothing(
    own_toy, toy_detector, start, contents, stage, room
):
    system = shutil.copytree(toy_detector, own_toy.root / "exp")
    own_toy.decode(system, system)
    if stage == "extract":
        own_toy.extract()  # it notes the digests of this copy's audio
        own_toy.feats.unlink()
    before = contents(own_toy.root)
    process = start(stages(own_toy)[stage], largest_file=room)
    assert finish(process) == 1
    assert "free disk space" in process.messages() and "Traceback" not in process.messages()
    assert str(own_toy.root) in process.messages().splitlines()[-1]
    after = contents(own_toy.root)
    if stage == "train":  # the earlier system was moved aside
        assert set(before.values()) <= set(after.values())
    else:
        assert after == before


@pytest.mark.parametrize("stage", ["extract", "train", "decode"])
def test_a_read_only_folder_is_one_message(own_toy, toy_detector, start, contents, stage):
    system = shutil.copytree(toy_detector, own_toy.root / "exp")
    if stage == "extract":
        own_toy.feats.unlink()
    before, folder = contents(own_toy.root), own_toy.root if stage == "extract" else system
    folder.chmod(0o555)
    if os.access(folder, os.W_OK):
        pytest.skip("this user may write to a read-only folder")
    process = start(stages(own_toy)[stage])
    status = finish(process)
    folder.chmod(0o755)
    assert status == 1 and "Permission denied" in process.messages()
    assert "Traceback" not in process.messages() and contents(own_toy.root) == before


def test_two_runs_on_one_folder_do_the_work_once(own_toy, start, contents):
    own_toy.feats.unlink()
    for command in stages(own_toy).values():
        processes = [start(command), start(command)]
        for process in processes:
            succeed(process)
        skipped = ["up to date" in process.messages() for process in processes]
        assert sum(skipped) == 1
    together = contents(own_toy.root / "exp")
    shutil.rmtree(own_toy.root / "exp")
    for command in stages(own_toy).values():
        succeed(start(command))
    alone = contents(own_toy.root / "exp")
    assert {name for name in alone | together if alone.get(name) != together.get(name)} <= {
        "history.json",
        "train.log",
    }
