"""The shell library and the job runner, on a toy recipe whose jobs need no torch."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys
import termios
import time
from contextlib import suppress
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
RUN = """#!/usr/bin/env bash
# A toy recipe.
. "$(dirname "$0")/utils/recipe.sh"
folds="1 2"
start_recipe "$@"
if stage 1 Prepare; then
  mkdir -p data/1/test data/2/test
  prepare python "$recipe/job.py" one "${settings[@]}"
fi
if stage 3 Train; then
  each_system python "$recipe/job.py" "{system}" "{variant}"
fi
"""
JOB = """
import json, os, pathlib, sys, time
folder, mode = pathlib.Path(sys.argv[1]), os.environ.get("MODE")
folder.mkdir(parents=True, exist_ok=True)
record = {"args": sys.argv[2:], "pid": os.getpid(), "start": time.time()}
record["threads"] = os.environ.get("OMP_NUM_THREADS")
record["plugins"] = os.environ["AEDTK_PLUGINS"].split()
(folder / "pid.partial").write_text(str(os.getpid()))
(folder / "pid.partial").rename(folder / "pid")
print("a result")
if sys.stderr.isatty():
    print("\\r 50% done", end="", file=sys.stderr, flush=True)
time.sleep(0.1)
print("\\ra message", file=sys.stderr)
if mode == "fail" and folder.name == "2":
    sys.exit("it broke")
if mode and folder.name != "one":
    time.sleep(100)
(folder / "record.json").write_text(json.dumps(record | {"end": time.time()}))
"""


@pytest.fixture
def toy(tmp_path):
    recipe = tmp_path / "a toy & co"
    shutil.copytree(REPOSITORY / "utils", recipe / "utils")
    shutil.copy(REPOSITORY / "egs/demo/cmd.sh", recipe)
    (recipe / "path.sh").write_text(f"python='{sys.executable}'")
    (recipe / "job.py").write_text(JOB)
    (recipe / "conf").mkdir()
    (recipe / "conf/default.yaml").touch()
    (recipe / "conf/other.yaml").touch()
    (recipe / "run.sh").write_text(RUN)
    return recipe


def run(toy, *options, **environment):
    command = ["bash", toy / "run.sh", *options]
    environment = os.environ | environment
    return subprocess.run(command, cwd=toy.parent, env=environment, capture_output=True, text=True)


def records(folder):
    paths = sorted(folder.rglob("record.json"))
    return {str(path.parent.relative_to(folder)): json.loads(path.read_text()) for path in paths}


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def test_values_stay_text_and_paths_follow_the_callers_folder(toy):
    text = "a=$(touch hacked) `touch hacked` 'b' \"c\" * ; &"
    options = ["--stop_stage=1", "--set", text, "--set=b=", "--workdir", "my work"]
    result = run(toy, *options, "--config", "conf/other.yaml", "--corpus", ".")
    assert result.stdout == "a result\n"
    assert "a message" in result.stderr
    work = toy.parent / "my work"
    config = str(toy / "conf/other.yaml")
    assert {name: record["args"] for name, record in records(work).items()} == {
        "one": ["--config", config, "--set", text, "--set", "b="]
    }
    assert (work / "data/corpus.txt").read_text() == f"{toy.parent}\n"
    assert not list(toy.parent.rglob("hacked"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--stages", "1"], "unknown option --stages"),
        (["--recipe", "x"], "unknown option --recipe"),
        (["--stage stop_stage", "1"], "unknown option"),
        (["--stage"], "--stage needs a value"),
        (["--corpus", "--stage", "1"], "--corpus needs a value"),
        (["--folds", "1", "2"], "in quotes"),
        (["--nj", "0"], "--nj takes a whole number from 1"),
        (["--stage", "x[$(true)]"], "--stage takes a whole number"),
        (["--stage", "3", "--stop-stage", "2"], "comes after"),
        (["--config", "absent.yaml"], "absent.yaml: no such file"),
        (["--corpus", "absent"], "absent: no such folder"),
        (["--nodes", "2"], "needs --backend slurm"),
        (["--folds", "1 7"], 'no fold 7. Choose --folds from "1 2"'),
        (["--stage", "3"], "Run stage 1 first"),
        (["--heads", "linear,chain"], "'linear,chain' is no system"),
    ],
)
def test_a_mistake_gets_one_message(toy, options, message):
    result = run(toy, *options)
    assert result.returncode
    assert message in result.stderr.splitlines()[-1]
    assert not records(toy / "exp")


def test_text_that_is_not_ascii_passes_under_the_c_locale(toy):
    (toy / "job.py").write_text("print('─ mésange')", encoding="utf-8")
    result = run(toy, "--stop-stage", "1", LC_ALL="C", PYTHONUTF8="0")
    assert (result.returncode, result.stdout) == (0, "─ mésange\n")


def test_help_shows_the_recipes_own_words(toy):
    result = run(toy, "--folds", "1", "--help")
    assert result.stdout.startswith("A toy recipe.\n\nOptions:")
    assert 'Default: "1 2"' in result.stdout


def test_jobs_share_the_cores_and_respect_nj(toy):
    run(toy, "--nj", "2", OMP_NUM_THREADS="6").check_returncode()
    jobs = records(toy / "exp").values()
    assert [job["threads"] for job in jobs] == ["3"] * 4
    for job in jobs:
        assert sum(other["start"] <= job["start"] < other["end"] for other in jobs) <= 2


def test_variants_and_seeds(toy):
    heads = "linear-mfom chain-random3"
    run(toy, "--heads", heads, "--folds", "2", "--seed", "4", "--seeds", "2").check_returncode()
    jobs = records(toy / "exp")
    assert len(jobs) == 6
    linear, mfom = jobs["seed5/default_linear/2"], jobs["seed5/default_linear-mfom/2"]
    assert linear["end"] < mfom["start"]
    assert " ".join(mfom["args"]) == (
        "--head linear --seed 5 --init exp/seed5/default_linear/2/model.safetensors --finetune "
        "--set train.loss=mfom"
    )
    assert " ".join(jobs["seed4/default_chain-random3/2"]["args"]) == (
        "--head chain --seed 4 --baseline exp/seed4/default_linear/2 "
        "--set chain.order=random --set chain.order_seed=3"
    )


def test_a_failed_job_stops_the_others_and_names_its_log(toy):
    result = run(toy, "--nj", "2", MODE="fail")
    assert result.returncode
    assert "default_linear/2: it broke" in result.stderr
    log = Path(result.stderr.splitlines()[-1].partition("stage 3 failed. Its log is ")[2])
    assert "it broke" in log.read_text()
    assert not (toy / "exp/default_chain").exists()
    assert not any(alive(path.read_text()) for path in toy.rglob("pid"))


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.kill, signal.SIGKILL)],
)
def test_a_signal_leaves_no_workers(toy, send, number):
    process = subprocess.Popen(
        ["bash", toy / "run.sh", "--nj", "2"],
        env=os.environ | {"MODE": "wait"},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(lambda: len(list(toy.glob("exp/*/*/pid"))) == 2)
    send(process.pid, number)
    assert process.wait(30) == -number
    pids = [path.read_text() for path in toy.glob("exp/*/*/pid")]
    assert len(pids) == 2
    wait_until(lambda: not any(map(alive, pids)))


def test_progress_bars_reach_the_terminal_but_not_the_log(toy):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    shown = b""
    with subprocess.Popen(["bash", toy / "run.sh", "--heads", "gru"], stdout=theirs, stderr=theirs):
        os.close(theirs)
        with suppress(OSError):
            while data := os.read(ours, 4096):
                shown += data
    os.close(ours)
    assert b"default_gru/2:  50% done" in shown
    log = (toy / "exp/log/3-job/default_gru/2.log").read_text()
    assert "a message" in log
    assert "50%" not in log


def test_slurm_gets_every_job_but_not_the_preparation(toy):
    srun = toy / "srun"
    srun.write_text('#!/bin/sh\nprintf "%s|" "$@" >>srun.txt; echo >>srun.txt\n')
    srun.chmod(0o755)
    options = ["--backend", "slurm", "--slurm-options", "--comment 'a b'", "--nj", "1"]
    run(toy, *options, PATH=f"{toy}:{os.environ['PATH']}").check_returncode()
    calls = (toy / "srun.txt").read_text().splitlines()
    assert len(calls) == 4
    assert all(f"|--comment|a b|{sys.executable}|" in call for call in calls)


def test_training_on_several_nodes_goes_through_torchrun(toy):
    (toy / "run.sh").write_text(
        RUN.replace('python "$recipe/job.py" "{', 'aedtk train --ngpu 4 "{')
    )
    mocks = {
        "srun": 'echo "$@"; while [ "$1" != bash ]; do shift; done; "$1" "$2" echo "${@:4}"',
        "scontrol": r"printf 'first\nsecond\n'",
    }
    for name, body in mocks.items():
        (toy / name).write_text(f"#!/usr/bin/env bash\n{body}\n")
        (toy / name).chmod(0o755)
    names = ("JOB_ID", "STEP_ID", "STEP_NUM_NODES", "STEP_NODELIST", "NODEID")
    slurm = {f"SLURM_{name}": value for name, value in zip(names, "702x1", strict=True)}
    options = ["--backend", "slurm", "--nodes", "2", "--heads", "gru", "--folds", "1"]
    run(toy, *options, PATH=f"{toy}:{os.environ['PATH']}", **slurm).check_returncode()
    log = (toy / "exp/log/3-train/default_gru/1.log").read_text()
    assert "--nodes=2 --ntasks=2 --kill-on-bad-exit --gpus-per-node=4" in log
    assert "torch.distributed.run --nnodes 2 --node-rank 1 --master-addr first" in log
    assert "--nproc-per-node 4 -m aedtk train --ngpu 4 exp/default_gru/1 --head gru" in log


def test_plug_ins_that_the_user_names_are_passed_to_every_stage(toy):
    (toy / "conf/default.yaml").write_text("model:\n  encoder: a.b:Net  # not c:Net\n")
    result = run(toy, "--heads", "my.heads:Mlp-mfom", "--set", "features.front_end=d:Cqt")
    assert result.returncode == 0, result.stderr
    record = records(toy / "exp")["default_my.heads.Mlp-mfom/1"]
    assert record["args"][:2] == ["--head", "my.heads:Mlp"]
    assert record["plugins"] == ["a.b", "my.heads", "d"]
