"""The optimiser and its schedule."""

import math

import torch

from aedtk.config import Train
from aedtk.models.network import Network
from aedtk.training.muon import Muon

WARM_UP_SHARE = 0.1
FINAL_RATE = 0.3  # of the peak: the weight average gains more from moving weights than settled ones


def build_optimizer(network: Network, settings: Train) -> torch.optim.Optimizer:
    """The learning rate is a tensor, so that a recorded GPU step follows the schedule."""
    parameters = list(network.parameters())
    device = parameters[0].device
    rate = torch.tensor(settings.learning_rate, device=device)
    if settings.optimizer == "sgd":
        return torch.optim.SGD(parameters, rate, fused=True)
    if settings.optimizer == "muon":
        # A kernel with one input channel is the input layer, which Muon doesn't suit.
        hidden = [w for w in network.encoder.parameters() if w.ndim > 1 and w.shape[1] > 1]
        return Muon(parameters, hidden, rate, settings.weight_decay)
    decay = settings.weight_decay if settings.optimizer == "adamw" else 0
    on_gpu = device.type == "cuda"
    return torch.optim.AdamW(parameters, rate, weight_decay=decay, fused=True, capturable=on_gpu)


def learning_rate(settings: Train, done: float) -> float:
    """The rate when the share `done` of training is over: up in a line, down in a cosine."""
    if settings.schedule == "constant":
        return settings.learning_rate
    if done < WARM_UP_SHARE:
        return settings.learning_rate * done / WARM_UP_SHARE
    fallen = (done - WARM_UP_SHARE) / (1 - WARM_UP_SHARE)
    cosine = (1 + math.cos(math.pi * fallen)) / 2
    return settings.learning_rate * (FINAL_RATE + (1 - FINAL_RATE) * cosine)
