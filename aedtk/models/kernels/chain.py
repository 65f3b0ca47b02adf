"""The classifier chain's steps, without multiplying r by the GRU's input weights at each of them.

The gates' input W [r, y_<i] + b changes by one column of W from one step to the next. Logits and
labels are (frames, L) in the chain's order.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from aedtk.models.heads import beam
from aedtk.models.kernels import CACHE_VALUES, gru

# Given a step i and its logits (frames,), gives y_i (frames,).
Feedback = Callable[[int, Tensor], Tensor]


def teacher_forced(cell: nn.GRUCell, out: nn.Linear, r: Tensor, y: Tensor) -> Tensor:
    """With y known beforehand, all steps are one scan. A CPU takes the frames in tiles."""

    def logits(r: Tensor, y: Tensor) -> Tensor:
        first, columns = _project(cell, r)
        inputs = [first]
        for i in range(y.shape[1] - 1):
            inputs.append(_with_label(inputs[-1], columns, i, y[:, i]))
        h = gru.scan(torch.stack(inputs)[:, None], cell.weight_hh[None], cell.bias_hh[None])
        return out(h[:, 0])[..., 0].T

    tile = max(256, CACHE_VALUES // (y.shape[1] * cell.hidden_size)) if r.is_cpu else len(r)
    return torch.cat([*map(logits, r.split(tile), y.split(tile))])


def free_running(
    cell: nn.GRUCell, out: nn.Linear, r: Tensor, steps: int, feedback: Feedback
) -> Tensor:
    """Each y_i follows from its step's logits, so the steps come one at a time."""
    inputs, columns = _project(cell, r)
    h = inputs.new_zeros(len(r), cell.hidden_size)
    logits = []
    for i in range(steps):
        recurrent = linear(h, cell.weight_hh, cell.bias_hh) if i else cell.bias_hh.to(h.dtype)
        h = gru.cell(inputs, recurrent, h)
        logits.append(out(h)[:, 0])
        inputs = _with_label(inputs, columns, i, feedback(i, logits[i]))
    return torch.stack(logits, 1)


def linear_search(direct: Tensor, links: Tensor, width: int) -> tuple[Tensor, Tensor]:
    """`beam.search` for the chain with no GRU. A step touches only frames that may have its class.

    At step i, a set's row holds its labels before column i and its logits from there on. Those
    change only when a class joins the set, so only then are a frame's rows rewritten.
    """
    sets = direct[:, None].repeat(1, width, 1)
    log_p, effects = beam.first_beam(sets).clone(), links.tril(-1).T
    places = torch.arange(width)
    for i in range(direct.shape[1]):
        logits = sets[..., i].clone()
        sets[..., i] = 0
        (tried,) = (logits.amax(1) > -beam.SURE).nonzero(as_tuple=True)
        log_p[tried], parents, is_active = beam.branch(log_p[tried], logits[tried])
        moved = (is_active | (parents != places)).any(1)
        rows, joined = tried[moved], is_active[moved].to(sets.dtype)
        changed = sets[rows[:, None], parents[moved]].addcmul_(joined[..., None], effects[i])
        changed[..., i] = joined
        sets[rows] = changed
    return sets, log_p


def _project(cell: nn.GRUCell, r: Tensor) -> tuple[Tensor, Tensor]:
    """The gates' input from r (frames, 3 × units), and what each y_i = 1 adds (L, 3 × units)."""
    for_r, for_y = cell.weight_ih.tensor_split([r.shape[1]], 1)
    from_r = linear(r, for_r, cell.bias_ih)
    return from_r, for_y.T.to(from_r.dtype).contiguous()


def _with_label(inputs: Tensor, columns: Tensor, i: int, y_i: Tensor) -> Tensor:
    if not len(columns):  # the `gru` ablation reads no labels
        return inputs
    return torch.addmm(inputs, y_i[:, None].to(inputs.dtype), columns[i, None])
