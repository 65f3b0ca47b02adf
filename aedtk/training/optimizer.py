"""The optimiser and its schedule."""

import math

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from aedtk.config.schema import Train
from aedtk.models.network import Network
from aedtk.training.muon import muon

WARM_UP_SHARE = 0.1
FINAL_RATE = 0.3  # of the peak: the weight average gains more from moving weights than settled ones


class Optimizer:
    """Muon, AdamW, Adam or plain SGD. `state` has each weight's moments, by name.

    It is no `torch.optim.Optimizer`, since making one imports the compiler, which takes a second.
    """

    def __init__(self, network: Network, settings: Train) -> None:
        self.weights = list(network.parameters())
        self.decay = settings.weight_decay if settings.optimizer in ("muon", "adamw") else 0.0
        # A tensor, so that a recorded GPU step follows the schedule.
        self.rate = torch.tensor(settings.learning_rate, device=network.mean.device)
        # A kernel with one input channel is the input layer, which Muon doesn't suit.
        hidden = {w for w in network.encoder.parameters() if w.ndim > 1 and w.shape[1] > 1}
        self.state: list[dict[str, Tensor]] = [{} for _ in self.weights]
        for weight, state in zip(self.weights, self.state, strict=True):
            if settings.optimizer == "sgd":
                continue
            state["momentum"] = torch.zeros_like(weight)
            if settings.optimizer != "muon" or weight not in hidden:
                state |= {"square": torch.zeros_like(weight), "step": weight.new_zeros(())}

    @torch.no_grad()
    def step(self) -> None:
        """Use up the weights' gradients."""
        for_adam = []
        for weight, state in zip(self.weights, self.state, strict=True):
            gradient, weight.grad = weight.grad, None
            assert gradient is not None
            if "square" in state:
                for_adam.append([weight, gradient, *state.values()])
            elif "momentum" in state:
                muon(weight, gradient, state["momentum"], self.rate, self.decay)
            else:
                weight.sub_(self.rate * gradient)
        if for_adam:
            weights, gradients, momenta, squares, steps = map(list, zip(*for_adam, strict=True))
            adamw(
                weights, gradients, momenta, squares, [], steps,
                lr=self.rate, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=self.decay,
                fused=True, capturable=self.rate.is_cuda, amsgrad=False, maximize=False,
            )  # fmt: skip


def learning_rate(settings: Train, done: float) -> float:
    """The rate when the share `done` of training is over: up in a line, down in a cosine."""
    if settings.schedule == "constant":
        return settings.learning_rate
    if done < WARM_UP_SHARE:
        return settings.learning_rate * done / WARM_UP_SHARE
    fallen = (done - WARM_UP_SHARE) / (1 - WARM_UP_SHARE)
    cosine = (1 + math.cos(math.pi * fallen)) / 2
    return settings.learning_rate * (FINAL_RATE + (1 - FINAL_RATE) * cosine)
