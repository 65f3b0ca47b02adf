"""The maximal figure-of-merit embedding of Kukanov, Hautamäki and Lee (2018).

    ψ_k = −g_k + ln(mean of exp(g_j) over k's rivals)      the classes with the other label
    l_k = σ(α_k ψ_k + β)                                   smooth error
    s_k = 1 − l_k                                          soft label
    J   = Σ_k −s_k ln g_k − (1 − s_k) ln(1 − g_k)

Scores g and labels y are (rows, K) for K classes. A row is a clip in tagging and a frame in
detection. The map from g to s needs the true labels, so it serves training only, never decoding.
"""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits


def misclassification(g: Tensor, y: Tensor) -> Tensor:
    """The units-vs-zeros measure ψ (rows, K).

    Where a class has no rivals, the ideal score stands in: 1 for the ones and 0 for the zeros.
    """
    ones = _log_mean_exp(g, y, if_empty=1.0)
    zeros = _log_mean_exp(g, 1 - y, if_empty=0.0)
    return -g + y * zeros + (1 - y) * ones


def smooth_error(psi: Tensor, alpha: Tensor | float, beta: Tensor | float) -> Tensor:
    """l (rows, K), for one α and β or one a class (K,)."""
    return torch.sigmoid(alpha * psi + beta)


def soft_labels(
    g: Tensor, y: Tensor, alpha: Tensor | float = 3.0, beta: float = 0.0, repeats: int = 1
) -> Tensor:
    """s (rows, K). The paper applies this map once, and its authors' system three times."""
    s = g
    for _ in range(repeats):
        s = 1 - smooth_error(misclassification(s, y), alpha, beta)
    return s


def mfom_loss(
    logits: Tensor,
    y: Tensor,
    alpha: Tensor | float = 3.0,
    beta: float = 0.0,
    repeats: int = 1,
    through_labels: bool = True,
) -> Tensor:
    """J (rows,), with g = σ(logits). Gradients flow through s unless `through_labels` is off."""
    logits = logits.to(torch.promote_types(logits.dtype, torch.float32))
    s = soft_labels(logits.sigmoid(), y.to(logits.dtype), alpha, beta, repeats)
    s = s if through_labels else s.detach()
    return binary_cross_entropy_with_logits(logits, s, reduction="none").sum(-1)


def _log_mean_exp(g: Tensor, members: Tensor, if_empty: float) -> Tensor:
    """(rows, 1): ln of the mean of exp(g) over the classes where `members` (rows, K) is 1."""
    count = members.sum(-1, keepdim=True)
    mean = (g.exp() * members).sum(-1, keepdim=True) / count.clamp(min=1)
    # The inner choice keeps ln(0) out of the gradient.
    return torch.where(count > 0, torch.where(count > 0, mean, 1).log(), if_empty)
