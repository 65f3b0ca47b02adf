"""Convolution blocks that keep their largest tensors out of memory."""

import math
from functools import reduce
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from aedtk.models.kernels import CACHE_VALUES


def in_tiles(blocks: nn.Module, x: Tensor) -> Tensor:
    """`blocks(x)`, a few examples at a time. It can't serve for training, with batch statistics."""
    examples = max(1, CACHE_VALUES // 8 // x[0].numel())
    return torch.cat([blocks(tile) for tile in x.split(examples)])


def first_block(x: Tensor, conv: nn.Conv2d, norm: nn.BatchNorm2d, pool: tuple[int, int]) -> Tensor:
    """`max_pool(norm(conv(x)))` for x (batch, 1, frames, bands), which gets no gradient.

    The convolution's output, by far the network's largest tensor, is never stored. The moments that
    batch norm needs follow from those of x's 3 × 3 patches, so the norm folds into the weights.
    """
    batch, _, frames, bands = x.shape
    patches = _patches(x[:, 0], pool)
    mean, variance = norm.get_buffer("running_mean"), norm.get_buffer("running_var")
    if norm.training:
        running_mean, running_variance, count = mean, variance, x.numel()
        mean, variance = _output_moments(patches, conv.weight.flatten(1))
        running_mean.lerp_(mean.detach(), 0.1)
        running_variance.lerp_(variance.detach() * (count / max(1, count - 1)), 0.1)
    scale = norm.weight * (variance.clamp(min=0) + norm.eps).rsqrt()
    kernels, bias = conv.weight.flatten(1) * scale[:, None], norm.bias - mean * scale
    weight = torch.cat([kernels, bias[:, None]], 1).T
    device = x.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else x.dtype
    pooled = _PooledProduct.apply(patches.to(dtype), weight.to(dtype))
    return pooled.view(batch, frames // pool[0], bands // pool[1], -1).movedim(3, 1)


def _output_moments(patches: Tensor, kernels: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and variance (channels,) of kernels (channels, 9) times the patches."""
    count = patches.shape[0] * patches.shape[2]
    with torch.autocast(patches.device.type, enabled=False):
        # Many short products: a GPU gives one long, thin product a single core.
        pieces = patches.unflatten(2, (math.gcd(patches.shape[2], 256), -1)).transpose(1, 2)
        products = torch.stack([(piece @ piece.mT).sum(0) for piece in pieces]).sum(0) / count
        patch_mean = products[9, :9]
        covariance = products[:9, :9] - patch_mean.outer(patch_mean)
        return kernels @ patch_mean, (kernels @ covariance * kernels).sum(1)


def _patches(x: Tensor, pool: tuple[int, int]) -> Tensor:
    """(batch, frames, bands) to (places in a pool, 9 neighbours and a 1 for the bias, pools)."""
    # Sorting the bands by their place in a pool first makes the large copy run along memory.
    places = functional.pad(x, (1, 1, 1, 1)).unfold(2, pool[1] + 2, pool[1]).movedim(3, 0)
    around = places.contiguous().unfold(2, 3, 1).unfold(0, 3, 1).unflatten(2, (-1, pool[0]))
    around = around.permute(3, 0, 5, 6, 1, 2, 4)  # (*pool, 3, 3, batch, frames, bands)
    patches = x.new_empty(pool[0] * pool[1], 10, x.numel() // (pool[0] * pool[1]))
    patches[:, :9].view(around.shape).copy_(around)
    patches[:, 9] = 1
    return patches


class _PooledProduct(torch.autograd.Function):
    """max over p of patches[p]ᵀ · weight, tile by tile. The gradient recomputes each tile."""

    @staticmethod
    def forward(ctx: Any, patches: Tensor, weight: Tensor) -> Tensor:
        places, _, pools = patches.shape
        ctx.tile = pools if patches.is_cuda else max(1, CACHE_VALUES // (places * weight.shape[1]))
        pooled = patches.new_empty(pools, weight.shape[1])
        for tile, out in zip(patches.split(ctx.tile, 2), pooled.split(ctx.tile), strict=True):
            out.copy_(reduce(torch.maximum, tile.mT @ weight))
        ctx.save_for_backward(patches, weight)
        return pooled

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        patches, weight = ctx.saved_tensors
        total = torch.zeros_like(weight, dtype=torch.promote_types(weight.dtype, torch.float32))
        for tile, tile_grad in zip(patches.split(ctx.tile, 2), grad.split(ctx.tile), strict=True):
            values = tile.mT @ weight
            winners = values.eq_(reduce(torch.maximum, values))
            winners *= tile_grad / reduce(torch.add, winners)  # ties share the gradient
            total += (tile @ winners).sum(0)
        return None, total.to(weight.dtype)
