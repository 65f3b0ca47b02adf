"""The GRU recurrence with a hand-written gradient.

It is the same function as `torch.nn.GRU`, and faster on a CPU: both directions advance together,
and everything that doesn't depend on the previous step is done outside the loop.

    r, z = σ(x_rz + U_rz h)      n = tanh(x_n + r ⊙ (U_n h + b_n))      h' = n + z ⊙ (h − n)
"""

from typing import Any

import torch
from torch import Tensor, nn


def states(gru: nn.GRU, inputs: Tensor) -> Tensor:
    """`gru(inputs)[0]` for one layer: (batch, steps, inputs) to (batch, steps, outputs)."""
    w_in, w_state, b_in, b_state = (
        torch.stack(weights) for weights in zip(*gru.all_weights, strict=True)
    )
    steps = inputs.transpose(0, 1).contiguous()  # else `linear` copies its weight each step
    directions = [steps, steps.flip(0)] if gru.bidirectional else [steps]
    projected = torch.stack(
        [nn.functional.linear(*args) for args in zip(directions, w_in, b_in, strict=True)], 1
    )
    # Rounding would build up over hundreds of steps, so the state stays in float32.
    onward, *backward = scan(projected.to(w_in.dtype), w_state, b_state).unbind(1)
    return torch.cat([onward, *(each.flip(0) for each in backward)], -1).transpose(0, 1)


def scan(projected: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """The states of independent GRUs that start from zero.

    projected: (steps, GRUs, batch, 3 × units), the inputs' share of the gates r, z and n
    weight, bias: (GRUs, 3 × units, units) and (GRUs, 3 × units), the state's share
    returns (steps, GRUs, batch, units)
    """
    with torch.autocast(projected.device.type, enabled=False):
        return _Scan.apply(projected, weight.to(projected.dtype), bias.to(projected.dtype))


def cell(projected: Tensor, recurrent: Tensor, state: Tensor) -> Tensor:
    """One step, for callers whose next input depends on it. `recurrent` is U h + b."""
    units = state.shape[-1]
    reset, update = (
        (projected[..., : 2 * units] + recurrent[..., : 2 * units]).sigmoid().chunk(2, -1)
    )
    candidate = torch.addcmul(projected[..., 2 * units :], reset, recurrent[..., 2 * units :])
    return torch.lerp(candidate.tanh(), state, update)


class _Scan(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, projected: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        units = weight.shape[-1]
        gates = projected + bias[:, None]
        gates[..., 2 * units :] = bias[:, None, 2 * units :]
        candidates = projected[..., 2 * units :].clone(memory_format=torch.contiguous_format)
        states = projected.new_zeros(len(projected) + 1, *candidates.shape[1:])
        _forward_loop(gates, candidates, states, weight)
        ctx.save_for_backward(gates, candidates, states, weight)
        return states[1:]

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        gates, candidates, states, weight = ctx.saved_tensors
        reset, update, recurrent = gates.chunk(3, -1)
        # The derivatives of h' by each gate's input. The loop scales them by the gradient of h'.
        by_candidate = torch.ops.aten.tanh_backward(1 - update, candidates)
        by_gates = torch.cat(
            [
                torch.ops.aten.sigmoid_backward(by_candidate * recurrent, reset),
                torch.ops.aten.sigmoid_backward(states[:-1] - candidates, update),
                by_candidate * reset,
            ],
            -1,
        )
        grad = grad.clone(memory_format=torch.contiguous_format)
        _backward_loop(by_gates, gates, grad, weight)
        flat_gates, flat_states = (x.transpose(0, 1).flatten(1, 2) for x in (by_gates, states[:-1]))
        grad_weight, grad_bias = flat_gates.mT @ flat_states, flat_gates.sum(1)
        torch.mul(by_candidate, grad, out=by_gates.chunk(3, -1)[2])
        return by_gates, grad_weight, grad_bias


def _forward_loop(gates: Tensor, candidates: Tensor, states: Tensor, weight: Tensor) -> None:
    """In place: `gates` becomes (r, z, U_n h + b_n), `candidates` n, and `states[1:]` h."""
    units, transposed, state = weight.shape[-1], weight.mT.contiguous(), states[0]
    views = (gates, gates[..., : 2 * units], *gates.chunk(3, -1), candidates, states[1:])
    for all_gates, sigmoid_gates, reset, update, recurrent, candidate, out in zip(
        *views, strict=True
    ):
        all_gates.baddbmm_(state, transposed)
        sigmoid_gates.sigmoid_()
        state = torch.lerp(candidate.addcmul_(reset, recurrent).tanh_(), state, update, out=out)


def _backward_loop(by_gates: Tensor, gates: Tensor, grad: Tensor, weight: Tensor) -> None:
    """In place: `grad` gains what flows back from later steps, and scales `by_gates`."""
    flat, by_gate = by_gates.unbind(), by_gates.unflatten(-1, (3, -1)).unbind()
    updates, grads, spread = (
        gates.chunk(3, -1)[1].unbind(),
        grad.unbind(),
        grad[..., None, :].unbind(),
    )
    for step in reversed(range(len(grads))):
        by_gate[step].mul_(spread[step])
        if step:
            grads[step - 1].addcmul_(grads[step], updates[step]).baddbmm_(flat[step], weight)
