"""The maximal figure-of-merit embedding of Kukanov, Hautamäki and Lee (2018).

Scores g and labels y are (..., classes). A row is a clip in tagging and a frame in detection.
The map from g to s needs the true labels, so it serves training only, never decoding.
"""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits


def misclassification(scores: Tensor, labels: Tensor) -> Tensor:
    """The units-vs-zeros measure: ψ_k = −g_k + ln(mean of exp(g_j) over k's rivals).

    The rivals of a class are the classes with the other label. Where there are none, the ideal
    score stands in: 1 for absent ones and 0 for absent zeros.
    """
    ones = _log_mean_exp(scores, labels, if_empty=1.0)
    zeros = _log_mean_exp(scores, 1 - labels, if_empty=0.0)
    return -scores + labels * zeros + (1 - labels) * ones


def smooth_error(psi: Tensor, alpha: Tensor | float, beta: float) -> Tensor:
    """l_k = σ(α_k ψ_k + β)"""
    return torch.sigmoid(alpha * psi + beta)


def soft_labels(
    scores: Tensor, labels: Tensor, alpha: Tensor | float = 3.0, beta: float = 0.0, repeats: int = 1
) -> Tensor:
    """s_k = 1 − l_k. The paper applies this map once, and its authors' system three times."""
    for _ in range(repeats):
        scores = 1 - smooth_error(misclassification(scores, labels), alpha, beta)
    return scores


def mfom_loss(
    logits: Tensor,
    labels: Tensor,
    alpha: Tensor | float = 3.0,
    beta: float = 0.0,
    repeats: int = 1,
    through_labels: bool = True,
) -> Tensor:
    """Σ_k −s_k ln g_k − (1 − s_k) ln(1 − g_k) for each row, with g = σ(logits). J is their mean."""
    logits = logits.to(torch.promote_types(logits.dtype, torch.float32))
    soft = soft_labels(logits.sigmoid(), labels.to(logits.dtype), alpha, beta, repeats)
    soft = soft if through_labels else soft.detach()
    return binary_cross_entropy_with_logits(logits, soft, reduction="none").sum(-1)


def _log_mean_exp(scores: Tensor, members: Tensor, if_empty: float) -> Tensor:
    count = members.sum(-1, keepdim=True)
    total = (scores.exp() * members).sum(-1, keepdim=True)
    # An empty row takes ln(1 / 1), so that neither the value nor its gradient is NaN.
    empty = count == 0
    return ((total + empty) / (count + empty)).log() + if_empty * empty
