"""Training in several processes, under torchrun."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple

import torch
from torch import distributed

from aedtk.models.runtime import choose_device


class Group(NamedTuple):
    """This process's place among those that train one model. Only the leader writes."""

    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def leader_says(self, answer: bool) -> bool:
        answers = [answer]
        if self.size > 1:
            distributed.broadcast_object_list(answers)
        return answers[0]

    def wait_for_all(self) -> None:
        if self.size > 1:
            distributed.barrier()


@contextmanager
def process_group(ngpu: int | None) -> Iterator[Group]:
    """Join torchrun's processes. For several GPUs without it, restart this command under it."""
    device = choose_device(ngpu)
    if "RANK" not in os.environ or "MASTER_ADDR" not in os.environ:
        if ngpu and ngpu > 1:
            torchrun = ["-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={ngpu}"]
            os.execv(sys.executable, [sys.executable, *torchrun, "-m", "aedtk", *sys.argv[1:]])
        yield Group(device)
        return
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    else:  # Apple's GPU has no backend for several processes
        device = torch.device("cpu")
    # The others wait while the leader validates, or while it waits for another run's lock.
    backend = "nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, timeout=timedelta(days=1))
    try:
        yield Group(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
