"""The training loop, for every head, task and kind of label."""

import copy
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from aedtk.console import progress
from aedtk.errors import UserError
from aedtk.models.network import Network
from aedtk.models.runtime import prefetch
from aedtk.training.batches import Batch, Batches
from aedtk.training.checkpoint import Progress
from aedtk.training.distributed import Group
from aedtk.training.graph import GraphedStep
from aedtk.training.objective import Objective
from aedtk.training.optimizer import Optimizer, learning_rate
from aedtk.training.tensorboard import Plot
from aedtk.training.validation import Validation

CHECKPOINT_SECONDS = 20.0
AVERAGED_SHARE = 0.1  # of all steps: how far back the weight average remembers
EARLY_AVERAGED_SHARE = 0.2  # of the steps so far, while that is less
TEACHER_RAMP_SHARE = 0.3
CURVE_POINTS, CURVE_VALIDATIONS = 20, 10
LEAST_GAIN, NEARLY_PERFECT = 0.001, 0.998


def ignore(_: object) -> None:
    pass


class Trainer:
    def __init__(self, network: Network, batches: Batches, valid: Validation, group: Group):
        self.settings, self.valid, self.group = network.plan.train, valid, group
        self.batches = batches
        self.steps = math.ceil(self.settings.epochs * batches.steps_per_epoch)
        average = copy.deepcopy(network).requires_grad_(False).to(group.device)
        network = network.to(group.device)
        optimizer = Optimizer(network, self.settings)
        self.state = Progress(network, average, optimizer, torch.zeros(2, device=group.device))
        self.ramp = torch.zeros((), device=group.device)
        student = nn.parallel.DistributedDataParallel(network) if group.size > 1 else network
        self.objective = Objective(student, average, self.batches.rows)
        self._averaged, self._current = _float_tensors(average), _float_tensors(network)

    def run(
        self, checkpoint: Path, fingerprint: str, log: Callable[[str], None], plot: Plot = ignore
    ) -> list[dict[str, Any]]:
        """Leave the chosen weights in the network, and return the history.

        Training goes on from the checkpoint if that belongs to this fingerprint.
        """
        state, on_gpu = self.state, self.group.device.type == "cuda"
        if state.resume(checkpoint, fingerprint):
            log(f"Resuming at step {state.step} of {self.steps}")
            for point in state.history:
                plot(point)
        self.group.wait_for_all()
        capturable = state.network.encoder.capturable and state.network.head.capturable
        is_graphed = on_gpu and capturable and self.group.size == 1
        take_step = GraphedStep(self._step) if is_graphed else self._step
        remaining = range(state.step, self.steps)
        batches = (self._load(step) for step in remaining)
        saved_at = time.monotonic()
        started_at = saved_at - state.seconds
        state.network.train()
        for batch in progress(prefetch(batches) if on_gpu else batches, "Training", len(remaining)):
            self._schedule(state.step)
            take_step(Batch(*(part.to(self.group.device, non_blocking=True) for part in batch)))
            state.step += 1
            self._update_average()
            state.seconds = time.monotonic() - started_at
            if self.group.leads and self._ends_a_part(self._curve_points):
                self._check_finite(checkpoint)
                log(self._record())
                plot(state.history[-1])
            is_due = self.settings.patience and self._ends_a_part(self._curve_points)
            if is_due and self.group.leader_says(self.group.leads and self._has_stalled()):
                log(f"Validation has stopped gaining, so training ends at step {state.step}")
                break
            if self.group.leads and time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                self._check_finite(checkpoint)
                state.save(checkpoint, fingerprint)
                saved_at = time.monotonic()
        if self.group.leads:
            state.network.load_state_dict(state.kept)
        return state.history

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

    @property
    def _curve_points(self) -> int:
        """Choosing the best epoch takes a validation after each; else they only draw a curve."""
        best = self.settings.keep == "best"
        return math.ceil(self.settings.epochs) if best else CURVE_POINTS

    def _ends_a_part(self, parts: int) -> bool:
        return self.state.step * parts // self.steps > (self.state.step - 1) * parts // self.steps

    def _record(self) -> str:
        """Add a point to the history, validating if it is due. Returns a line for the log."""
        state, keep = self.state, self.settings.keep
        loss = float(state.losses[0] / state.losses[1])
        epoch = state.step / self.batches.steps_per_epoch
        state.losses.zero_()
        line, figure = f"epoch {epoch:.4g}/{self.settings.epochs:g}: loss {loss:.4f}", None
        if keep == "best" or self._ends_a_part(CURVE_VALIDATIONS):
            network = state.average if keep == "average" else state.network
            figure = self.valid.tune(network, quick=keep != "best").figure
            state.network.train()
            if keep != "best" or all(figure > point["valid"] for point in state.history):
                state.kept = copy.deepcopy(network.state_dict())
            by_clip = network.tagging or not self.valid.has_times
            line += f", valid {'clip mAP' if by_clip else 'F1'} {figure:.3f}"
        point = {"step": state.step, "epoch": epoch, "seconds": round(state.seconds, 2)}
        state.history.append(point | {"loss": loss, "valid": figure})
        return f"{line} ({state.seconds:.0f} s)"

    def _has_stalled(self) -> bool:
        figures = [point["valid"] for point in self.state.history if point["valid"] is not None]
        earlier, recent = figures[: -self.settings.patience], figures[-self.settings.patience :]
        is_perfect = len(figures) > 1 and min(figures[-2:]) > NEARLY_PERFECT
        has_begun = max(earlier, default=0) > 0.1  # many classes can take long to get going
        return is_perfect or (has_begun and max(recent) < max(earlier) + LEAST_GAIN)

    def _check_finite(self, checkpoint: Path) -> None:
        values = torch.cat([tensor.flatten() for tensor in (self.state.losses, *self._current)])
        if not values.isfinite().all():
            kept = f" The last good state is in {checkpoint}." if checkpoint.exists() else ""
            raise UserError(
                f"The loss was no longer finite by step {self.state.step}, so training stopped."
                f"{kept} Lower train.learning_rate, or set train.bfloat16=false."
            )


def _float_tensors(network: Network) -> list[Tensor]:
    """The weights and batch-norm statistics, which share memory with the network's."""
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]
