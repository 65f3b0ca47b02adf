"""Everything that training needs to go on after an interruption.

Random numbers, the data order and the learning rate follow from the seed and the step.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torch import Tensor

from aedtk.models.network import Network
from aedtk.models.tensor_file import load_tensors, save_tensors, under_prefix, with_prefix
from aedtk.training.optimizer import Optimizer

REMEDY = "Delete it to train from the start."


@dataclass
class Progress:
    """`losses` holds the sum and the count of losses since the last entry of `history`."""

    network: Network
    average: Network
    optimizer: Optimizer
    losses: Tensor
    step: int = 0
    seconds: float = 0.0
    history: list[dict[str, Any]] = field(default_factory=list)
    kept: dict[str, Tensor] = field(default_factory=dict)

    def save(self, path: Path, fingerprint: str) -> None:
        tensors = {"losses": self.losses, **with_prefix("kept", self.kept)}
        tensors |= with_prefix("network", self.network.state_dict())
        tensors |= with_prefix("average", self.average.state_dict())
        tensors |= with_prefix("optimizer", self.optimizer.state_dict())
        about = {"step": self.step, "seconds": self.seconds, "history": self.history}
        about |= {"fingerprint": fingerprint}
        save_tensors(path, "checkpoint", tensors, about)

    def resume(self, path: Path, fingerprint: str) -> bool:
        """Take over a checkpoint of the same data and settings, if there is one."""
        if not path.exists():
            return False
        tensors, about = load_tensors(path, "checkpoint", REMEDY)
        if about["fingerprint"] != fingerprint:
            return False
        self.network.load_state_dict(under_prefix("network", tensors))
        self.average.load_state_dict(under_prefix("average", tensors))
        self.optimizer.load_state_dict(under_prefix("optimizer", tensors))
        self.losses.copy_(tensors["losses"])
        self.kept = under_prefix("kept", tensors)
        self.step, self.seconds, self.history = about["step"], about["seconds"], about["history"]
        return True


def fingerprint_of(path: Path) -> str:
    return load_tensors(path, "checkpoint", REMEDY)[1]["fingerprint"]
