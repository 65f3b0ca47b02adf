"""The classifier chain of Komatsu, Watanabe, Miyazaki and Hayashi (2021).

    P(y | X) = ∏ P(y_i | y_1 … y_{i−1}, X)

    h_i = GRU([r, y_<i], h_{i−1})      y_<i has ones for the classes already found active
    z_i = σ(w · h_i + b)               y_i = [z_i > ε_i]

The GRU steps through the classes, not through time, so frames are independent here.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from aedtk.config.schema import Chain
from aedtk.models.heads.linear import Decide
from aedtk.models.kernels import gru
from aedtk.models.kernels.conv import CACHE_VALUES


class ChainHead(nn.Module):
    """With `conditioned` off, y_<i stays zero: the paper's `gru` ablation."""

    to_classes: Tensor

    def __init__(self, width: int, order: list[int], settings: Chain, conditioned: bool) -> None:
        super().__init__()
        self.order, self.settings, self.conditioned = order, settings, conditioned
        self.cell = nn.GRUCell(width + len(order) * conditioned, settings.units)
        self.out = nn.Linear(settings.units, 1)
        # Not in the paper: a direct path from r to each class, which makes `linear` a special case.
        self.shortcut = nn.Linear(width, len(order)) if settings.shortcut else None
        self.register_buffer("to_classes", torch.tensor(order).argsort(), persistent=False)

    def logits(self, latent: Tensor, truth: Tensor | None, known: Tensor | None) -> Tensor:
        """All steps at once, for training: r (frames, D) to logits (frames, L).

        Frames where `known` (frames,) is set are conditioned on `truth` (frames, L), and the
        others on the chain's own output.
        """
        if truth is None or known is not None:
            with torch.no_grad():
                own = self._feedback(self.scores(latent, lambda _, z: z > 0.5))
            truth = (
                own if truth is None or known is None else torch.where(known[:, None], truth, own)
            )
        values = len(self.order) * self.settings.units
        tile = len(latent) if latent.is_cuda else max(256, CACHE_VALUES // values)
        logits = torch.cat([*map(self._steps, latent.split(tile), truth.split(tile))])
        return logits if self.shortcut is None else logits + self.shortcut(latent)

    def _steps(self, latent: Tensor, truth: Tensor) -> Tensor:
        inputs, from_labels = self._project(latent)
        each_step, cell = [inputs], self.cell
        for step, label in enumerate(self.order[:-1]):  # y_i joins the input after step i
            if self.conditioned:
                inputs = torch.addmm(inputs, truth[:, label, None], from_labels[step])
            each_step.append(inputs)
        states = gru.scan(torch.stack(each_step)[:, None], cell.weight_hh[None], cell.bias_hh[None])
        return self.out(states[:, 0])[..., 0].T[:, self.to_classes]

    def scores(self, latent: Tensor, decide: Decide) -> Tensor:
        """One step at a time, for decoding: r (frames, D) to z (frames, L)."""
        inputs, from_labels = self._project(latent)
        state = inputs.new_zeros(inputs.shape[0], self.settings.units)
        recurrent = self.cell.bias_hh.to(inputs.dtype)
        direct = None if self.shortcut is None else self.shortcut(latent).float()
        scores: list[Tensor] = []
        for step, label in enumerate(self.order):
            if step:
                recurrent = linear(state, self.cell.weight_hh, self.cell.bias_hh)
            state = gru.cell(inputs, recurrent, state)
            logit = self.out(state)[:, 0].float()
            z = (logit if direct is None else logit + direct[:, label]).sigmoid()
            scores.append(z)
            if self.conditioned:
                y = decide(label, z) if self.settings.feedback == "decision" else z
                inputs = torch.addmm(inputs, y[:, None].to(inputs.dtype), from_labels[step])
        return torch.stack(scores, 1)[:, self.to_classes]

    def _feedback(self, scores: Tensor) -> Tensor:
        return (scores > 0.5).float() if self.settings.feedback == "decision" else scores

    def _project(self, latent: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        """The gates' input from r, the same at every step, and what each y_i = 1 adds to it."""
        weight, width = self.cell.weight_ih, latent.shape[1]
        from_latent = linear(latent, weight[:, :width], self.cell.bias_ih)
        return from_latent, weight[:, width:].T.to(from_latent.dtype).contiguous().split(1)
