import os
import socket
import subprocess
import sys

import numpy as np
import torch

from aedtk.models.model import Model

# The real program, which at its end reports what this process read, learnt and wrote.
WATCHED = """
import os, sys, torch
from aedtk.cli.main import main
from aedtk.training.batches import Batches
from aedtk.training.loop import Trainer

seen = {"crops": [], "writes": []}
crops, run = Batches.crops, Trainer.run

def watched_crops(self, step):
    drawn = crops(self, step)
    seen["crops"] += [crop[:2] for crop in drawn[0]]
    return drawn

def watched_run(self, *arguments):
    history = run(self, *arguments)
    seen["weights"] = [weight.detach().clone() for weight in self.state.average.parameters()]
    return history

def watch_files(event, details):
    if event == "open" and str(details[0]).startswith(sys.argv[4]):
        seen["writes"] += [str(details[0])] * bool(details[2] & (os.O_WRONLY | os.O_RDWR))

Batches.crops, Trainer.run = watched_crops, watched_run
sys.addaudithook(watch_files)
try:
    main()
finally:
    torch.save(seen, f"rank{os.environ['RANK']}.pt")
"""


def test_two_processes_read_disjoint_data_and_stop_early_with_one_model(toy, tmp_path):
    (tmp_path / "watched.py").write_text(WATCHED)
    with socket.create_server(("127.0.0.1", 0)) as free:
        place = ["--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *place]
    settings = "model.head=chain", "train.crops=fixed", "train.epochs=30", "train.optimizer=muon"
    settings += ("train.patience=1",)
    command = [*torchrun, "watched.py", *toy.train_command(tmp_path / "exp", *settings)]
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    environment = os.environ | {"GLOO_SOCKET_IFNAME": loopback, "OMP_NUM_THREADS": "1"}
    result = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stderr

    leader, other = (torch.load(tmp_path / f"rank{rank}.pt") for rank in range(2))
    first_epoch = leader["crops"][:32] + other["crops"][:32]
    assert sorted(first_epoch) == [(clip, start) for clip in range(32) for start in (0, 100)]
    assert all(map(torch.equal, leader["weights"], other["weights"]))
    assert len(leader["crops"]) == len(other["crops"]) and "stopped gaining" in result.stderr
    assert leader["writes"] and not other["writes"]
    assert np.mean(Model.load(tmp_path / "exp").valid_f1) > 0.85
