"""The encoder of Whisper (Radford et al., 2022). It runs on the audio's length, not on 30 s.

Only the first half of its layers is used: the later ones tell sounds other than speech apart less.
"""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aedtk.config.schema import Features
from aedtk.features.frontend import Checkpoint
from aedtk.features.logmel import LogMel
from aedtk.features.pretrained import LayerNames, Pretrained

DECADES_KEPT = 8  # of power, below the loudest band


class Whisper(Pretrained):
    prefix = "encoder."
    names = LayerNames(
        "layers.{}",
        "self_attn_layer_norm",
        "self_attn.q_proj",
        "self_attn.k_proj",
        "self_attn.v_proj",
        "self_attn.out_proj",
        "final_layer_norm",
        "fc1",
        "fc2",
    )
    hop = 0.02
    epsilon = 1e-5

    def __init__(self, checkpoint: Checkpoint) -> None:
        settings, tensors = checkpoint
        layers = math.ceil(settings["encoder_layers"] / 2)
        used = ("conv", "embed_positions", *(f"layers.{number}." for number in range(layers)))
        kept = {name: tensor for name, tensor in tensors.items() if name.startswith(used)}
        super().__init__(Checkpoint(settings, kept))
        self.width, self.positions = settings["d_model"], settings["max_source_positions"]
        self.layers, self.heads = layers, settings["encoder_attention_heads"]
        bands = settings["num_mel_bins"]
        self.log_mel = LogMel(
            Features(sample_rate=self.sample_rate, window=0.025, hop=0.01, n_fft=400, bands=bands)
        )

    def embed(self, samples: Tensor) -> Tensor:
        frames = np.concatenate(list(self.log_mel.stream([samples.numpy()])))
        decades = torch.from_numpy(frames).T / math.log(10)
        x = decades.clamp(min=decades.max() - DECADES_KEPT) / 4 + 1
        for name, stride in (("conv1", 1), ("conv2", 2)):
            x = functional.gelu(functional.conv1d(x, *self.affine(name), stride, padding=1))
        tokens = x.T + self.weights["embed_positions.weight"][: x.shape[1]]
        return functional.layer_norm(self.transform(tokens), (self.width,))
