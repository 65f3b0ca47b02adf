"""Muon (Jordan et al., 2024): momentum whose singular values are all set to about one.

`torch.optim.Muon` always computes in bfloat16. On a CPU without it, that takes twice as long as the
rest of a training step and 18 times as long as this (tests/benchmarks/bench_kernels.py). It also
refuses convolution kernels, and reads its rate on the host, which a CUDA graph can't record.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from aedtk.models.runtime import autocast

MOMENTUM = 0.95
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
ADAM_STEP_SIZE = 0.2  # the usual RMS of Adam's update, so that both can share a learning rate


class Muon(torch.optim.Optimizer):
    def __init__(self, weights: Iterable[Tensor], lr: Tensor, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    self._update(weight, weight.grad, group["lr"], group["weight_decay"])

    def _update(self, weight: Tensor, gradient: Tensor, rate: Tensor, decay: float) -> None:
        if not (state := self.state[weight]):
            state["exp_avg"] = torch.zeros_like(weight)
        momentum = state["exp_avg"].lerp_(gradient, 1 - MOMENTUM)
        update = orthogonalise(gradient.lerp(momentum, MOMENTUM).flatten(1))  # Nesterov's
        size = ADAM_STEP_SIZE * max(update.shape) ** 0.5
        weight -= rate * (decay * weight).add_(update.view(weight.shape), alpha=size)


def orthogonalise(matrix: Tensor) -> Tensor:
    """About U Vᵀ for matrix = U S Vᵀ, by five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T.contiguous()
    a, b, c = NEWTON_SCHULZ
    x = matrix / (matrix.norm() + 1e-12)
    with autocast(matrix.device, True):
        for _ in range(5):
            gram = x @ x.T
            x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
