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
from aedtk.models.heads import beam
from aedtk.models.heads.head import Decide, Head
from aedtk.models.kernels import suits_cpu_kernels
from aedtk.models.kernels.chain import Feedback, free_running, linear_search, teacher_forced

# A link has one sparse input where a class's other weights have all of r, so it must move faster.
LINK_SCALE = 5.0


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

    def step(self, i: int, r: Tensor, y: Tensor, h: Tensor) -> tuple[Tensor, Tensor]:
        """Step i's logits (frames,) and h_i, from r (frames, D), y_<i (frames, L) and h_{i−1}."""
        raise NotImplementedError

    def plain(self, r: Tensor, feedback: Feedback) -> Tensor:
        """r to logits by step (frames, L). `feedback` gives each y_i."""
        y, h = (r.new_zeros(r.shape[0], size) for size in (len(self.order), self.settings.units))
        logits = []
        for i, one_hot in enumerate(torch.eye(len(self.order), device=r.device)):
            logit, h = self.step(i, r, y, h)
            y = y + one_hot * feedback(i, logit)[:, None]
            logits.append(logit)
        return torch.stack(logits, 1)

    def forced(self, r: Tensor, y: Tensor) -> Tensor:
        """The same, with y (frames, L) known beforehand."""
        return self.plain(r, lambda i, _: y[:, i])

    def free(self, r: Tensor, feedback: Feedback) -> Tensor:
        """The same, as fast as the steps can come one at a time."""
        return self.plain(r, feedback)

    def search(self, r: Tensor, direct: Tensor) -> tuple[Tensor, Tensor]:
        """Each frame's most probable sets by step, and their ln P. `direct` is the shortcut's."""
        shape = r.shape[0], self.settings.beam
        copies = r[:, None].expand(*shape, -1).flatten(0, 1)

        def step(i: int, y: Tensor, h: Tensor) -> tuple[Tensor, Tensor]:
            logit, h = self.step(i, copies, y.flatten(0, 1), h.flatten(0, 1))
            return logit.view(shape) + direct[:, i, None], h.unflatten(0, shape)

        y, h = (direct.new_zeros(*shape, size) for size in (len(self.order), self.settings.units))
        return beam.search(step, y, h)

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
        """z (frames, L), from a beam or from one pass through the chain."""
        if self.settings.feedback != "beam" or not self.reads_labels:
            return self._one_pass(latent, decide)
        direct = self._direct(latent).float()[:, self.to_steps]
        y, log_p = self.search(latent, direct)
        logits = self.forced(latent, y[:, 0]) + direct
        return beam.margins(y, log_p, logits)[:, self.to_classes].sigmoid()

    def _one_pass(self, latent: Tensor, decide: Decide) -> Tensor:
        """y_i is the decision on z_i or, if so configured, z_i itself."""
        direct = self._direct(latent).float()

        def feedback(i: int, logit: Tensor) -> Tensor:
            z = (logit + direct[:, self.order[i]]).sigmoid()
            return decide(self.order[i], z) if self.settings.feedback == "decision" else z

        steps = self.plain if torch.compiler.is_exporting() else self.free
        return (steps(latent, feedback)[:, self.to_classes] + direct).sigmoid()

    @torch.no_grad()
    def _own_labels(self, latent: Tensor) -> Tensor:
        z = self._one_pass(latent, lambda _, z: z > 0.5)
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

    def step(self, i: int, r: Tensor, y: Tensor, h: Tensor) -> tuple[Tensor, Tensor]:
        h = self.cell(torch.cat([r, y], 1) if self.reads_labels else r, h)
        return self.out(h)[:, 0], h

    def forced(self, r: Tensor, y: Tensor) -> Tensor:
        if torch.compiler.is_exporting():
            return super().forced(r, y)
        return teacher_forced(self.cell, self.out, r, y)

    def free(self, r: Tensor, feedback: Feedback) -> Tensor:
        return free_running(self.cell, self.out, r, len(self.order), feedback)


class LinearChain(ChainHead):
    """Equation 11. `shortcut` is W's part for r, and `links[i, j]` its weight on y_j at step i."""

    def __init__(self, width: int, order: list[int], settings: Chain) -> None:
        super().__init__(order, settings, reads_labels=True)
        self.shortcut = nn.Linear(width, len(order))
        self.links = nn.Parameter(torch.zeros(len(order), len(order)))

    def step(self, i: int, r: Tensor, y: Tensor, h: Tensor) -> tuple[Tensor, Tensor]:
        return LINK_SCALE * (y * self.links[i]).sum(1), h

    def forced(self, r: Tensor, y: Tensor) -> Tensor:
        return LINK_SCALE * y @ self.links.tril(-1).T

    def search(self, r: Tensor, direct: Tensor) -> tuple[Tensor, Tensor]:
        if suits_cpu_kernels(r):
            return linear_search(direct, LINK_SCALE * self.links, self.settings.beam)
        return super().search(r, direct)
