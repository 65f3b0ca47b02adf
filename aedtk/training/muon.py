"""Muon (Jordan et al., 2024): momentum whose singular values are all set to about one.

`torch.optim.Muon` takes neither convolution kernels nor a recorded GPU step.
"""

import torch
from torch import Tensor

from aedtk.models.runtime import autocast

MOMENTUM = 0.95
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
ADAM_STEP_SIZE = 0.2  # the usual RMS of Adam's update, so that both can share a learning rate


def muon(weight: Tensor, gradient: Tensor, momentum: Tensor, rate: Tensor, decay: float) -> None:
    """One step, which changes `weight` and `momentum` in place."""
    momentum.lerp_(gradient, 1 - MOMENTUM)
    update = orthogonalise(gradient.lerp(momentum, MOMENTUM).flatten(1))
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
