"""Training with validation, checkpoints, and an end once validation stops gaining."""

import copy
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from aedtk.errors import UserError
from aedtk.models.network import Network
from aedtk.training.batches import Batches
from aedtk.training.distributed import Group
from aedtk.training.steps import Steps
from aedtk.training.tensorboard import Plot
from aedtk.training.validation import Validation

CHECKPOINT_SECONDS = 20.0
CURVE_POINTS, CURVE_VALIDATIONS = 20, 10
LEAST_GAIN, NEARLY_PERFECT = 0.001, 0.997


def ignore(_: object) -> None:
    pass


class Trainer(Steps):
    def __init__(self, network: Network, batches: Batches, valid: Validation, group: Group):
        steps = math.ceil(network.plan.train.epochs * batches.steps_per_epoch)
        super().__init__(network, batches, steps, group)
        self.valid = valid

    def run(
        self, checkpoint: Path, fingerprint: str, log: Callable[[str], None], plot: Plot = ignore
    ) -> list[dict[str, Any]]:
        """Leave the chosen weights in the network, and return the history.

        Training goes on from the checkpoint if that belongs to this fingerprint.
        """
        state = self.state
        if state.resume(checkpoint, fingerprint):
            log(f"Resuming at step {state.step} of {self.steps}")
            for point in state.history:
                plot(point)
        self.group.wait_for_all()
        saved_at = time.monotonic()
        started_at = saved_at - state.seconds
        for step in self:
            state.seconds = time.monotonic() - started_at
            if self.group.leads and self._ends_a_part(self._curve_points):
                self._check_finite(checkpoint)
                log(self._record())
                plot(state.history[-1])
            is_due = (
                self.settings.patience
                and step < self.steps
                and self._ends_a_part(self._curve_points)
            )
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
