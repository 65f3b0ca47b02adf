"""The two loops of `aedtk.models.gru` as GPU kernels that keep the weights on the chip.

Each program takes one GRU and a tile of the batch through all the steps.
"""

from typing import Any

import triton
import triton.language as tl
from torch import Tensor

MAX_UNITS = 64
TILE = 16


def forward_loop(gates: Tensor, candidates: Tensor, states: Tensor, weight: Tensor) -> None:
    _launch(_forward, gates, candidates, states, weight)


def backward_loop(by_gates: Tensor, gates: Tensor, grad: Tensor, weight: Tensor) -> None:
    _launch(_backward, by_gates, gates, grad, weight)


def _launch(kernel: Any, *tensors: Tensor) -> None:
    steps, grus, batch, _ = tensors[0].shape
    units = tensors[-1].shape[-1]
    padded = max(16, triton.next_power_of_2(units))
    kernel[triton.cdiv(batch, TILE), grus](*tensors, steps, batch, units, padded, TILE)


@triton.jit
def _weight(weight, gate, units, PADDED):  # type: ignore[no-untyped-def]
    """One gate's (outputs, inputs) matrix for this program's GRU."""
    index = tl.arange(0, PADDED)
    rows = (tl.program_id(1) * 3 + gate) * units + index[:, None]
    inside = (index[:, None] < units) & (index[None, :] < units)
    return tl.load(weight + rows * units + index[None, :], inside, 0.0).to(tl.float32)


@triton.jit
def _tile(batch, units, PADDED, TILE):  # type: ignore[no-untyped-def]
    """This program's rows within a step, its columns, and which of them exist."""
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.arange(0, PADDED)[None, :]
    return (
        (tl.program_id(1) * batch + rows).to(tl.int64),
        columns,
        (rows < batch) & (columns < units),
    )


@triton.jit
def _forward(  # type: ignore[no-untyped-def]
    gates, candidates, states, weight, steps, batch, units, PADDED: tl.constexpr, TILE: tl.constexpr
):
    rows, columns, inside = _tile(batch, units, PADDED, TILE)
    u_reset = tl.trans(_weight(weight, 0, units, PADDED))
    u_update = tl.trans(_weight(weight, 1, units, PADDED))
    u_candidate = tl.trans(_weight(weight, 2, units, PADDED))
    state = tl.zeros((TILE, PADDED), tl.float32)
    for _ in range(steps):
        gate, candidate_at = gates + rows * 3 * units + columns, candidates + rows * units + columns
        x_reset = tl.load(gate, inside, 0.0)
        x_update = tl.load(gate + units, inside, 0.0)
        bias = tl.load(gate + 2 * units, inside, 0.0)
        x_candidate = tl.load(candidate_at, inside, 0.0)
        reset = tl.sigmoid(x_reset + tl.dot(state, u_reset))
        update = tl.sigmoid(x_update + tl.dot(state, u_update))
        recurrent = bias + tl.dot(state, u_candidate)
        candidate = 2 * tl.sigmoid(2 * (x_candidate + reset * recurrent)) - 1
        state = candidate + update * (state - candidate)
        rows += tl.num_programs(1) * batch
        tl.store(gate, reset, inside)
        tl.store(gate + units, update, inside)
        tl.store(gate + 2 * units, recurrent, inside)
        tl.store(candidate_at, candidate, inside)
        tl.store(states + rows * units + columns, state, inside)


@triton.jit
def _backward(  # type: ignore[no-untyped-def]
    by_gates, gates, grad, weight, steps, batch, units, PADDED: tl.constexpr, TILE: tl.constexpr
):
    rows, columns, inside = _tile(batch, units, PADDED, TILE)
    u_reset = _weight(weight, 0, units, PADDED)
    u_update = _weight(weight, 1, units, PADDED)
    u_candidate = _weight(weight, 2, units, PADDED)
    rows += steps * tl.num_programs(1) * batch
    carried = tl.zeros((TILE, PADDED), tl.float32)
    for _ in range(steps):
        rows -= tl.num_programs(1) * batch
        gate, grad_at = rows * 3 * units + columns, grad + rows * units + columns
        total = carried + tl.load(grad_at, inside, 0.0)
        reset = total * tl.load(by_gates + gate, inside, 0.0)
        update = total * tl.load(by_gates + gate + units, inside, 0.0)
        candidate = total * tl.load(by_gates + gate + 2 * units, inside, 0.0)
        carried = total * tl.load(gates + gate + units, inside, 0.0)
        carried += (
            tl.dot(reset, u_reset) + tl.dot(update, u_update) + tl.dot(candidate, u_candidate)
        )
        tl.store(grad_at, total, inside)
        tl.store(by_gates + gate, reset, inside)
        tl.store(by_gates + gate + units, update, inside)
        tl.store(by_gates + gate + 2 * units, candidate, inside)
