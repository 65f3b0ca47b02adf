"""What every head does, and the baseline head."""

from collections.abc import Callable

from torch import Tensor, nn

# Given a class's index and its scores (frames,), says in which frames it is active.
Decide = Callable[[int, Tensor], Tensor]


class LinearHead(nn.Linear):
    """z = σ(W r + b): every class on its own."""

    def logits(self, latent: Tensor, truth: Tensor | None, known: Tensor | None) -> Tensor:
        return self(latent)

    def scores(self, latent: Tensor, decide: Decide) -> Tensor:
        return self(latent).float().sigmoid()
