"""A 3×3 convolution, batch norm and max pooling, computed the quickest way.

Every path here is the same function as `max_pool(batch_norm(conv(x)))`.
"""

import math
from functools import reduce
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

CACHE_VALUES = 1 << 20  # activations that a CPU works through without leaving its cache


class ConvBlock(nn.Module):
    """(batch, inputs, frames, bands) to (batch, outputs, frames / pool[0], bands / pool[1])."""

    def __init__(self, inputs: int, outputs: int, pool: tuple[int, int]) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)  # the norm has the bias
        self.norm = nn.BatchNorm2d(outputs)
        self.pool = pool
        if inputs > 1 or pool == (1, 1):  # else the kernels are used as a matrix
            self.to(memory_format=torch.channels_last)

    def forward(self, x: Tensor) -> Tensor:
        pools_one_channel = x.shape[1] == 1 and self.pool != (1, 1)
        if pools_one_channel and not (x.requires_grad or torch.onnx.is_in_onnx_export()):
            return self._from_patches(x[:, 0])
        x = x.contiguous(memory_format=torch.channels_last)
        if self.training:
            return functional.max_pool2d(self.norm(self.conv(x)), self.pool)
        weight, bias = self._folded(*self._running_moments())
        return functional.max_pool2d(functional.conv2d(x, weight, bias, padding=1), self.pool)

    def _from_patches(self, x: Tensor) -> Tensor:
        """The first block, whose full-size output is by far the largest tensor, never stores it.

        With one input channel, the moments that batch norm needs follow from the 9 × 9 moments of
        the input patches. The norm then folds into the weights even in training.
        """
        batch, frames, bands = x.shape
        patches = _patches(x, self.pool)
        moments = self._batch_moments(patches) if self.training else self._running_moments()
        weight, bias = self._folded(*moments)
        weight = torch.cat([weight.flatten(1), bias[:, None]], 1).T
        device = x.device.type
        dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else x.dtype
        pooled = _PooledProduct.apply(patches.to(dtype), weight.to(dtype))
        return pooled.view(batch, frames // self.pool[0], bands // self.pool[1], -1).movedim(3, 1)

    def _batch_moments(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        count = patches.shape[0] * patches.shape[2]
        with torch.autocast(patches.device.type, enabled=False):
            # Many short products: a GPU gives one long, thin product a single core.
            pieces = patches.unflatten(2, (math.gcd(patches.shape[2], 256), -1)).transpose(1, 2)
            products = torch.stack([(piece @ piece.mT).sum(0) for piece in pieces]).sum(0) / count
            patch_mean = products[9, :9]
            covariance = products[:9, :9] - patch_mean.outer(patch_mean)
            kernels = self.conv.weight.flatten(1)
            mean, variance = kernels @ patch_mean, (kernels @ covariance * kernels).sum(1)
        running_mean, running_variance = self._running_moments()
        running_mean.lerp_(mean.detach(), 0.1)
        running_variance.lerp_(variance.detach() * (count / max(1, count - 1)), 0.1)
        return mean, variance.clamp(min=0)

    def _running_moments(self) -> tuple[Tensor, Tensor]:
        return self.norm.get_buffer("running_mean"), self.norm.get_buffer("running_var")

    def _folded(self, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
        """The weight and bias of the one convolution that equals the convolution and its norm."""
        scale = self.norm.weight * (variance + self.norm.eps).rsqrt()
        return self.conv.weight * scale[:, None, None, None], self.norm.bias - mean * scale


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
