"""What every head is."""

from collections.abc import Callable

from torch import Tensor, nn

# Given a class's index and its scores (frames,), says in which frames it is active.
Decide = Callable[[int, Tensor], Tensor]


class Head(nn.Module):
    """r (frames, D) to logits (frames, classes). Frames are independent: they come in any order.

    A head needs only `forward`, unless one class's score depends on the labels of others.
    """

    reads_labels = False  # if so, it is told them in a share of the examples: teacher forcing
    capturable = False  # whether a training step may be recorded as a CUDA graph

    def logits(self, latent: Tensor, truth: Tensor | None, known: Tensor | None) -> Tensor:
        """For training. It may read `truth` (frames, classes) where `known` (frames,) is set.

        Without `known`, it may read all of it.
        """
        return self(latent)

    def scores(self, latent: Tensor, decide: Decide) -> Tensor:
        """Probabilities (frames, classes), for decoding."""
        return self(latent).float().sigmoid()
