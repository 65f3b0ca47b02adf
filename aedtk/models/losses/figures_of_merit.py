"""MFoM's later objectives: F1 and the equal error rate, from smooth counts over a batch.

With l_k of mfom.py as the smooth decision that class k is absent, and sums over rows:

    TP = Σ (1 − l) y      FP = Σ (1 − l)(1 − y)      FN = Σ l y

    F1 objective  = 1 − 2 TP / (2 TP + FP + FN)
    EER objective = FPR + λ |FNR − FPR|        FPR = FP / Σ (1 − y),  FNR = FN / Σ y

The labels stand outside ψ here, so unlike J these can tell the ones from the zeros.
"""

import torch
from torch import Tensor, nn

from aedtk.models.losses.mfom import misclassification, smooth_error

TINY = 1e-6


class LearntError(nn.Module):
    """Scores g and labels y (rows, K) to l, with an α and a β for each class that are trained.

    Its weights are changes from the starting values, to which weight decay thus pulls.
    """

    alpha: Tensor

    def __init__(self, alpha: Tensor, beta: float) -> None:
        super().__init__()
        self.register_buffer("alpha", alpha, persistent=False)
        self.beta = beta
        self.growth, self.shift = (nn.Parameter(torch.zeros_like(alpha)) for _ in range(2))

    def forward(self, g: Tensor, y: Tensor) -> Tensor:
        alpha = self.alpha * self.growth.exp()  # stays positive
        return smooth_error(misclassification(g, y), alpha, self.beta + self.shift)


def f1_objective(absent: Tensor, y: Tensor, counted: Tensor) -> Tensor:
    """Of all classes together. Only places where `counted` is 1 are summed."""
    hits, false_alarms, misses = (count.sum() for count in _counts(absent, y, counted))
    return 1 - 2 * hits / (2 * hits + false_alarms + misses + TINY)


def eer_objective(absent: Tensor, y: Tensor, counted: Tensor, balance: float) -> Tensor:
    """The mean over the classes that have both labels in the batch. `balance` is λ."""
    _, false_alarms, misses = _counts(absent, y, counted)
    ones, zeros = (counted * y).sum(0), (counted * (1 - y)).sum(0)
    false_alarm_rate, miss_rate = false_alarms / (zeros + TINY), misses / (ones + TINY)
    errors = false_alarm_rate + balance * (miss_rate - false_alarm_rate).abs()
    is_defined = (ones > 0) & (zeros > 0)
    return (errors * is_defined).sum() / is_defined.sum().clamp(min=1)


def _counts(absent: Tensor, y: Tensor, counted: Tensor) -> list[Tensor]:
    """TP, FP and FN, each (K,)."""
    present = 1 - absent
    return [(counted * each).sum(0) for each in (present * y, present * (1 - y), absent * y)]
