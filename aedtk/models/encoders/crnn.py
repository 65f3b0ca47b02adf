"""The encoder that both papers share: convolution blocks, then a GRU over time."""

import math

import torch
from torch import Tensor, nn

from aedtk.config.schema import Architecture
from aedtk.models.kernels.conv import CACHE_VALUES, ConvBlock
from aedtk.models.kernels.gru import Gru


class Crnn(nn.Module):
    """Features (batch, frames, bands) to r (batch, frames / stride, width)."""

    def __init__(self, settings: Architecture) -> None:
        super().__init__()
        self.stride = math.prod(settings.time_pool)
        self.width = settings.gru_units * (1 + settings.bidirectional)
        self.input_norm = nn.BatchNorm1d(settings.bands) if settings.input_norm else nn.Identity()

        channels = [1, *settings.channels]
        pools = zip(settings.time_pool, settings.band_pool, strict=False)
        self.cnn = nn.Sequential()
        for inputs, outputs, pool in zip(channels, channels[1:], pools, strict=False):
            # The activation is monotonic, so it can follow the pooling and have less to do.
            activation = nn.ReLU() if settings.activation == "relu" else nn.ELU()
            block = [ConvBlock(inputs, outputs, pool), activation, nn.Dropout(settings.dropout)]
            self.cnn.extend(block)
        bands = settings.bands // math.prod(settings.band_pool)
        self.gru = Gru(channels[-1] * bands, settings.gru_units, settings.bidirectional)

    def forward(self, features: Tensor) -> Tensor:
        normed = self.input_norm(features.transpose(1, 2)).transpose(1, 2)
        if not self.cnn:  # as for a pretrained encoder's embeddings: frames are only averaged
            pooled = nn.functional.avg_pool2d(normed[:, None], (self.stride, 1))
            return self.gru.states(pooled[:, 0])
        return self.gru.states(self._convolve(normed[:, None]))

    def _convolve(self, x: Tensor) -> Tensor:
        if self.training or x.is_cuda or torch.onnx.is_in_onnx_export():
            maps = self.cnn(x)
        else:  # without batch statistics, a few examples at a time stay in the cache
            examples = max(1, CACHE_VALUES // 8 // x[0].numel())
            maps = torch.cat([self.cnn(tile) for tile in x.split(examples)])
        return maps.movedim(1, 3).flatten(2)  # (batch, frames, bands × channels)
