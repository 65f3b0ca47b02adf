"""Muon (Jordan et al., 2024): momentum whose singular values are all set to about one.

`torch.optim.Muon` takes neither convolution kernels nor a recorded GPU step.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from aedtk.runtime import autocast

MOMENTUM = 0.95
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
ADAM_STEP_SIZE = 0.2  # the usual RMS of Adam's update, so that both can share a learning rate


class Muon(torch.optim.Optimizer):
    """Muon for the `hidden` weight matrices, and AdamW for all other parameters."""

    def __init__(
        self, parameters: list[nn.Parameter], hidden: Iterable[Tensor], rate: Tensor, decay: float
    ) -> None:
        super().__init__(parameters, {"lr": rate})
        self.decay, orthogonalised = decay, set(hidden)
        for weight in parameters:
            state = self.state[weight] = {"momentum": torch.zeros_like(weight)}
            if weight not in orthogonalised:
                state |= {"square": torch.zeros_like(weight), "step": weight.new_zeros(())}

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        rate, weights = (self.param_groups[0][key] for key in ("lr", "params"))
        others = [weight for weight in weights if "square" in self.state[weight]]
        momenta, squares, steps = (
            [self.state[weight][key] for weight in others] for key in ("momentum", "square", "step")
        )
        gradients = [weight.grad for weight in others]
        adamw(
            others, gradients, momenta, squares, [], steps, fused=True, capturable=rate.is_cuda,
            lr=rate, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=self.decay,
            amsgrad=False, maximize=False,
        )  # fmt: skip
        for weight in weights:
            if "square" not in self.state[weight]:
                momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
                update = orthogonalise(weight.grad.lerp(momentum, MOMENTUM).flatten(1))
                size = ADAM_STEP_SIZE * max(update.shape) ** 0.5
                weight -= rate * (self.decay * weight).add_(update.view(weight.shape), alpha=size)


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
