"""The classifier chain of Komatsu, Watanabe, Miyazaki and Hayashi (2021).

    P(y | X) = ∏ P(y_i | y_1 … y_{i−1}, X)

    h_i = GRU([r, y_<i], h_{i−1})      y_<i has ones for the classes already found active
    z_i = σ(w · h_i + b)               y_i = [z_i > ε_i]

    z_i = σ(W_i [r, y_<i] + b_i)       equation 11: the same with no GRU

The GRU steps through the L classes, not through time, so frames are independent here.
"""

import torch
from torch import Tensor, nn

from aedtk.config.schema import Chain
from aedtk.models.heads.head import Decide, Head
from aedtk.models.kernels.chain import Feedback, free_running, teacher_forced


class ChainHead(Head):
    """Step i scores the class `order[i]`. A subclass says what a step adds to `shortcut`."""

    capturable = True
    shortcut: nn.Linear | None
    to_steps: Tensor
    to_classes: Tensor

    def __init__(self, order: list[int], settings: Chain, reads_labels: bool) -> None:
        super().__init__()
        self.order, self.settings, self.reads_labels = order, settings, reads_labels
        self.register_buffer("to_steps", torch.tensor(order), persistent=False)
        self.register_buffer("to_classes", self.to_steps.argsort(), persistent=False)

    def plain(self, r: Tensor, feedback: Feedback) -> Tensor:
        """The equations: r (frames, D) to logits by step (frames, L). `feedback` gives each y_i."""
        raise NotImplementedError

    def forced(self, r: Tensor, y: Tensor) -> Tensor:
        """The same, with y (frames, L) known beforehand."""
        return self.plain(r, lambda i, _: y[:, i])

    def free(self, r: Tensor, feedback: Feedback) -> Tensor:
        """The same, as fast as the steps can come one at a time."""
        return self.plain(r, feedback)

    def logits(self, latent: Tensor, truth: Tensor | None, known: Tensor | None) -> Tensor:
        """Logits (frames, L), with y the truth where that is known, and else the chain's own."""
        if truth is None:
            y = self._own_labels(latent)
        elif known is None:
            y = truth
        else:
            y = torch.where(known[:, None], truth, self._own_labels(latent))
        return self.forced(latent, y[:, self.to_steps])[:, self.to_classes] + self._direct(latent)

    def scores(self, latent: Tensor, decide: Decide) -> Tensor:
        """z (frames, L), with y_i the decision on z_i or, if so configured, z_i itself."""
        direct = self._direct(latent).float()

        def feedback(i: int, logit: Tensor) -> Tensor:
            z = (logit + direct[:, self.order[i]]).sigmoid()
            return decide(self.order[i], z) if self.settings.feedback == "decision" else z

        steps = self.plain if torch.compiler.is_exporting() else self.free
        return (steps(latent, feedback)[:, self.to_classes] + direct).sigmoid()

    @torch.no_grad()
    def _own_labels(self, latent: Tensor) -> Tensor:
        z = self.scores(latent, lambda _, z: z > 0.5)
        return (z > 0.5).to(z.dtype) if self.settings.feedback == "decision" else z

    def _direct(self, latent: Tensor) -> Tensor:
        if self.shortcut is None:
            return latent.new_zeros(1, len(self.order))
        return self.shortcut(latent)


class GruChain(ChainHead):
    """The paper's `chain` head or, without `reads_labels`, its `gru` head."""

    def __init__(self, width: int, order: list[int], settings: Chain, reads_labels: bool) -> None:
        super().__init__(order, settings, reads_labels)
        self.cell = nn.GRUCell(width + len(order) * reads_labels, settings.units)
        self.out = nn.Linear(settings.units, 1)
        # Not in the paper: a direct path from r to each class, which makes `linear` a special case.
        self.shortcut = nn.Linear(width, len(order)) if settings.shortcut else None

    def plain(self, r: Tensor, feedback: Feedback) -> Tensor:
        steps = len(self.order)
        h = r.new_zeros(r.shape[0], self.settings.units)
        y = r.new_zeros(r.shape[0], steps)
        logits = []
        for i, one_hot in enumerate(torch.eye(steps, device=r.device)):
            h = self.cell(torch.cat([r, y], 1) if self.reads_labels else r, h)
            logits.append(self.out(h)[:, 0])
            y = y + one_hot * feedback(i, logits[i])[:, None]
        return torch.stack(logits, 1)

    def forced(self, r: Tensor, y: Tensor) -> Tensor:
        return teacher_forced(self.cell, self.out, r, y)

    def free(self, r: Tensor, feedback: Feedback) -> Tensor:
        return free_running(self.cell, self.out, r, len(self.order), feedback)


class LinearChain(ChainHead):
    """Equation 11. `shortcut` is W's part for r, and `links[i, j]` its weight on y_j at step i."""

    def __init__(self, width: int, order: list[int], settings: Chain) -> None:
        super().__init__(order, settings, reads_labels=True)
        self.shortcut = nn.Linear(width, len(order))
        self.links = nn.Parameter(torch.zeros(len(order), len(order)))

    def plain(self, r: Tensor, feedback: Feedback) -> Tensor:
        y, logits = r.new_zeros(r.shape[0], len(self.order)), []
        for i, one_hot in enumerate(torch.eye(len(self.order), device=r.device)):
            logits.append(y @ self.links[i])
            y = y + one_hot * feedback(i, logits[i])[:, None]
        return torch.stack(logits, 1)

    def forced(self, r: Tensor, y: Tensor) -> Tensor:
        return y @ self.links.tril(-1).T
