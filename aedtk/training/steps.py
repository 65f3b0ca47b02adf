"""The steps of training, for every head, task and kind of label."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from aedtk.console import progress
from aedtk.models.network import Network
from aedtk.models.runtime import prefetch
from aedtk.training.batches import Batch, Batches
from aedtk.training.checkpoint import Progress
from aedtk.training.distributed import Group
from aedtk.training.graph import GraphedStep
from aedtk.training.objective import Objective
from aedtk.training.optimizer import Optimizer, learning_rate

AVERAGED_SHARE = 0.1  # of all steps: how far back the weight average remembers
EARLY_AVERAGED_SHARE = 0.2  # of the steps so far, while that is less
TEACHER_RAMP_SHARE = 0.3


class Steps:
    """Iterating takes the remaining steps, one at a time. `state` has the weights' average too."""

    def __init__(self, network: Network, batches: Batches, steps: int, group: Group) -> None:
        self.settings, self.batches, self.steps, self.group = (
            network.plan.train,
            batches,
            steps,
            group,
        )
        average = copy.deepcopy(network).requires_grad_(False).to(group.device)
        network = network.to(group.device)
        optimizer = Optimizer(network, self.settings)
        self.state = Progress(network, average, optimizer, torch.zeros(2, device=group.device))
        self.ramp = torch.zeros((), device=group.device)
        student = nn.parallel.DistributedDataParallel(network) if group.size > 1 else network
        self.objective = Objective(student, average, self.batches.rows, network.learnt_error)
        self._averaged, self._current = _float_tensors(average), _float_tensors(network)

    def __iter__(self) -> Iterator[int]:
        state, on_gpu = self.state, self.group.device.type == "cuda"
        capturable = state.network.encoder.capturable and state.network.head.capturable
        is_graphed = on_gpu and capturable and self.group.size == 1
        take_step = GraphedStep(self._step) if is_graphed else self._step
        remaining = range(state.step, self.steps)
        batches = (self._load(step) for step in remaining)
        state.network.train()
        for batch in progress(prefetch(batches) if on_gpu else batches, "Training", len(remaining)):
            self._schedule(state.step)
            take_step(Batch(*(part.to(self.group.device, non_blocking=True) for part in batch)))
            state.step += 1
            self._update_average()
            yield state.step

    def _load(self, step: int) -> Batch:
        batch = self.batches[step]
        if self.group.device.type == "cuda":
            return Batch(*(part.pin_memory() for part in batch))
        return batch

    def _schedule(self, step: int) -> None:
        done = (step + 0.5) / self.steps
        self.state.optimizer.set_rate(learning_rate(self.settings, done))
        self.ramp.fill_(min(1, done / TEACHER_RAMP_SHARE) ** 2)
        seed = np.random.SeedSequence([self.settings.seed, step, self.group.rank])
        generators: dict[str, Any] = {
            "cpu": torch.default_generator,
            "cuda": torch.cuda,
            "mps": torch.mps,
        }
        generators[self.group.device.type].manual_seed(int(seed.generate_state(1)[0]))

    def _step(self, batch: Batch) -> None:
        loss = self.objective(batch, self.ramp)
        loss.backward()
        self.state.optimizer.step()
        with torch.no_grad():
            self.state.losses += torch.stack([loss, torch.ones_like(loss)])

    def _update_average(self) -> None:
        """Its memory starts short: with the initial weights in it, it would be a poor teacher."""
        memory = min(AVERAGED_SHARE * self.steps, EARLY_AVERAGED_SHARE * self.state.step)
        torch._foreach_lerp_(self._averaged, self._current, 1 / max(1, memory))


def _float_tensors(network: Network) -> list[Tensor]:
    """The weights and batch-norm statistics, which share memory with the network's."""
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]
