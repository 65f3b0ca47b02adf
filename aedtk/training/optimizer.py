"""The optimiser and its schedule."""

import math
import warnings

import torch
from torch import Tensor

from aedtk.config.schema import Train
from aedtk.models.network import Network
from aedtk.training.muon import Muon

WARM_UP_SHARE = 0.1
FINAL_RATE = 0.3  # of the peak: the weight average gains more from moving weights than settled ones
NESTEROV_MOMENTUM = 0.9
STORED_NAMES = {
    "exp_avg": "momentum",
    "exp_avg_sq": "square",
    "momentum_buffer": "velocity",
    "step": "step",
}


class Optimizer:
    """One `torch.optim` optimiser for each group of a network's weights."""

    def __init__(self, network: Network, settings: Train) -> None:
        self.weights = list(network.parameters())
        # Tensors, so that a step that is recorded as a CUDA graph follows the schedule.
        self.rate, self.pretrained_rate = (network.mean.new_zeros(()) for _ in range(2))
        self.pretrained_share = settings.pretrained_rate
        self.set_rate(settings.learning_rate)

        groups = network.encoder.parameter_groups()
        pretrained = set(groups.pretrained)
        hidden = set(groups.hidden) - pretrained if settings.optimizer == "muon" else set()
        others = set(self.weights) - pretrained - hidden
        for_others = "adamw" if settings.optimizer == "muon" else settings.optimizer
        self.parts = [
            _build(name, [w for w in self.weights if w in group], rate, settings.weight_decay)
            for name, group, rate in (
                ("muon", hidden, self.rate),
                (for_others, others, self.rate),
                (for_others, pretrained, self.pretrained_rate),
            )
            if group
        ]

    def set_rate(self, rate: float) -> None:
        self.rate.fill_(rate)
        self.pretrained_rate.fill_(rate * self.pretrained_share)

    def step(self) -> None:
        """Use up the weights' gradients."""
        for part in self.parts:
            part.step()
            part.zero_grad()

    def state_dict(self) -> dict[str, Tensor]:
        """The moments, as `INDEX.NAME` for the network's weight at that index."""
        return {
            f"{index}.{STORED_NAMES[name]}": value
            for index, weight in enumerate(self.weights)
            for part in self.parts
            for name, value in part.state.get(weight, {}).items()
        }

    def load_state_dict(self, stored: dict[str, Tensor]) -> None:
        owners = {w: part for part in self.parts for w in part.param_groups[0]["params"]}
        for index, weight in enumerate(self.weights):
            for name, stored_name in STORED_NAMES.items():
                if (value := stored.get(f"{index}.{stored_name}")) is not None:
                    # The fused kernels need each moment laid out in memory as its weight is.
                    like = self.rate if name == "step" else weight
                    owners[weight].state[weight][name] = torch.empty_like(like).copy_(value)


def _build(name: str, weights: list[Tensor], rate: Tensor, decay: float) -> torch.optim.Optimizer:
    if name == "muon":
        return Muon(weights, rate, decay)
    if name == "sgd":
        return torch.optim.SGD(weights, rate, fused=True)
    if name == "nesterov":
        return torch.optim.SGD(weights, rate, NESTEROV_MOMENTUM, nesterov=True, fused=True)
    # The steps before a CUDA graph is recorded are meant to run without one.
    warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
    decay = decay if name == "adamw" else 0  # without it, AdamW is Adam
    return torch.optim.AdamW(weights, rate, weight_decay=decay, fused=True, capturable=rate.is_cuda)


def learning_rate(settings: Train, done: float) -> float:
    """The rate when the share `done` of training is over: linear warm-up, then cosine decay."""
    if settings.schedule == "constant":
        return settings.learning_rate
    if done < WARM_UP_SHARE:
        return settings.learning_rate * done / WARM_UP_SHARE
    decayed = (done - WARM_UP_SHARE) / (1 - WARM_UP_SHARE)
    cosine = (1 + math.cos(math.pi * decayed)) / 2
    return settings.learning_rate * (FINAL_RATE + (1 - FINAL_RATE) * cosine)
