"""The encoder that both papers share: convolution blocks, then a GRU over time."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from aedtk.config.schema import Architecture
from aedtk.models.encoders.encoder import Encoder
from aedtk.models.kernels import conv, gru, suits_cpu_kernels


class ConvBlock(nn.Module):
    """(batch, inputs, frames, bands) to (batch, outputs, frames / pool[0], bands / pool[1])."""

    def __init__(self, inputs: int, outputs: int, pool: tuple[int, int]) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)  # the norm has the bias
        self.norm = nn.BatchNorm2d(outputs)
        self.pool, self.is_first = pool, inputs == 1 and pool != (1, 1)
        if not self.is_first:  # whose kernels are used as a matrix
            self.to(memory_format=torch.channels_last)

    def plain(self, x: Tensor) -> Tensor:
        x = x.contiguous(memory_format=torch.channels_last)
        return functional.max_pool2d(self.norm(self.conv(x)), self.pool)

    def forward(self, x: Tensor) -> Tensor:
        if self.is_first and not x.requires_grad and (suits_cpu_kernels(x) or x.is_cuda):
            return conv.first_block(x, self.conv, self.norm, self.pool)
        return self.plain(x)


class Crnn(Encoder):
    """With no blocks, as for a pretrained encoder's embeddings, frames are only averaged."""

    capturable = True

    def __init__(self, settings: Architecture) -> None:
        super().__init__(settings)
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
        inputs = channels[-1] * (settings.bands // math.prod(settings.band_pool))
        self.gru = nn.GRU(
            inputs, settings.gru_units, batch_first=True, bidirectional=settings.bidirectional
        )

    def forward(self, features: Tensor) -> Tensor:
        x = self.input_norm(features.mT).mT[:, None]  # (batch, 1, frames, bands)
        if not self.cnn:
            maps = functional.avg_pool2d(x, (self.stride, 1))
        elif suits_cpu_kernels(x) and not self.training:
            maps = conv.in_tiles(self.cnn, x)
        else:
            maps = self.cnn(x)
        x = maps.movedim(1, 3).flatten(2)  # (batch, steps, bands × channels)
        if suits_cpu_kernels(x):
            return gru.states(self.gru, x)
        with torch.autocast(x.device.type, enabled=False):  # rounding would build up in the state
            return self.gru(x.float())[0]
