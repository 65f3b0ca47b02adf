"""The most probable set of classes under a chain, by beam search.

A class's logit is ln P(best set with it) − ln P(best set without it). So the classes that score
above 0.5 are the most probable set, and the scores still say how close each call was.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

SURE = 7.0  # a class whose logit is below minus this is not tried
IMPOSSIBLE = -1e4  # ln P of a place in the beam that holds no set

# Given i, the labels so far (frames, beam, L) and a state (frames, beam, units): step i's logits
# (frames, beam) and the next state.
Step = Callable[[int, Tensor, Tensor], tuple[Tensor, Tensor]]


def search(step: Step, y: Tensor, h: Tensor) -> tuple[Tensor, Tensor]:
    """From zeros as y and h: the best sets (frames, beam, L) and their ln P, the best first."""
    log_p = first_beam(y)
    for i, one_hot in enumerate(torch.eye(y.shape[2], device=y.device)):
        logits, h = step(i, y, h)
        log_p, parents, is_active = branch(log_p, logits)
        y, h = (each.gather(1, parents[..., None].expand_as(each)) for each in (y, h))
        y = y + one_hot * is_active[..., None]
    return y, log_p


def first_beam(y: Tensor) -> Tensor:
    """ln P (frames, beam) of a beam that holds only the empty set."""
    is_empty = torch.arange(y.shape[1], device=y.device) > 0
    return (IMPOSSIBLE * is_empty).expand(y.shape[:2])


def branch(log_p: Tensor, logits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each set goes on without the class and with it. Of the best: ln P, parents, and y_i."""
    width, is_tried = log_p.shape[1], logits > -SURE
    without = log_p + logsigmoid(-logits) * is_tried
    with_it = log_p + torch.where(is_tried, logsigmoid(logits), IMPOSSIBLE)
    log_p, chosen = torch.cat([without, with_it], 1).topk(width)
    return log_p, chosen % width, chosen >= width


def margins(y: Tensor, log_p: Tensor, logits: Tensor) -> Tensor:
    """(frames, L), given the chain's own `logits` along the best set.

    Those stand in where the whole beam agrees, but no closer to 0 than its last set is to its best.
    """
    behind = log_p[:, :1] - log_p
    sign = 2 * y[:, 0] - 1
    nearest = torch.where(y != y[:, :1], behind[..., None], torch.inf).amin(1)
    unanimous = (sign * logits).maximum(behind[:, -1:].clamp(max=SURE))
    return sign * torch.where(nearest < -IMPOSSIBLE / 2, nearest, unanimous)
