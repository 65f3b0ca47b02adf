"""An audio encoder of `transformers` as a front end, frozen or with its last layers trained.

The layers that are trained belong to the network. The frames are then those layers' input.
"""

import copy
import math
import re
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from aedtk.config.schema import Features
from aedtk.errors import UserError
from aedtk.features import hub, transformers_models
from aedtk.features.centring import Centred, frames_added
from aedtk.features.frontend import FrontEnd, TunedPart, Weights
from aedtk.features.logmel import LogMel

LAYER_NAME = re.compile(r"(?:encoder\.)?layers?\.(\d+)\.")
PROBE_SAMPLES = 15360  # a multiple of every usual hop
WHISPER_DECADES = 8  # of power, below the loudest band
FBANK_WINDOW, FBANK_HOP = 400, 160  # samples


class Pretrained(FrontEnd):
    """Any encoder that gives a token a frame, as wav2vec2 and its kin do."""

    depth = 0.5  # the share of its layers that is used: a speech model's later ones hear words
    tokens_per_frame = 1

    def __init__(self, settings: Features, config: Any, weights: Weights) -> None:
        super().__init__(settings)
        self.config, self.weights, self.digest = config, weights, weights.digest()
        self.encoder = transformers_models.build_encoder(config, weights.tensors)
        layers = getattr(config, transformers_models.depth_key(config))
        self.frozen_layers = layers - settings.tuned_layers
        self.prepare(weights.settings)

    @staticmethod
    def uses(tensor: str) -> bool:
        return True

    def prepare(self, stored: dict[str, Any]) -> None:
        self.extractor = transformers_models.build_extractor(self.config, stored)
        self.sample_rate = self.extractor.sampling_rate
        hop = PROBE_SAMPLES // frames_added(self.tokens, PROBE_SAMPLES, PROBE_SAMPLES)
        self.centred = Centred(self.tokens, hop, self.sample_rate)
        self.hop, self.width = hop / self.sample_rate, self.centred.width

    def embed(self, samples: Tensor) -> Tensor:
        return self.centred(samples)

    def tokens(self, samples: Tensor) -> Tensor:
        """(tokens, D): the encoder's output, or the input of its first tuned layer."""
        inputs = self.extractor(
            samples.cpu().numpy(), sampling_rate=self.sample_rate, return_tensors="pt"
        )[self.encoder.main_input_name]
        is_tuned = self.settings.tuned_layers > 0
        output = self.encoder(inputs.to(self.device), output_hidden_states=is_tuned)
        return (output.hidden_states[self.frozen_layers] if is_tuned else output[0])[0]

    def tuned_part(self) -> TunedPart | None:
        if not self.settings.tuned_layers:
            return None
        layers = next(m for n, m in self.encoder.named_modules() if LAYER_NAME.match(f"{n}.0."))
        tuned = copy.deepcopy(layers[self.frozen_layers :])
        # WavLM's first layer computes the position bias for all, and a layer without it can too.
        if bias := getattr(getattr(layers[0], "attention", None), "rel_attn_embed", None):
            for layer in tuned:
                layer.attention.rel_attn_embed = copy.deepcopy(bias)
        return TunedLayers(tuned, self.width // self.tokens_per_frame).cpu().requires_grad_(True)


class Whisper(Pretrained):
    """Its `forward` insists on 30 s of audio, so its parts are called on the audio's own length."""

    @staticmethod
    def uses(tensor: str) -> bool:
        return tensor.startswith(("conv", "embed_positions", "layers."))

    def prepare(self, stored: dict[str, Any]) -> None:
        self.sample_rate, self.hop, self.width = 16000, 0.02, self.config.d_model
        longest = (self.config.max_source_positions - 1) * self.hop
        self.window_seconds = min(self.window_seconds, longest)
        bands = self.config.num_mel_bins
        mel = Features(sample_rate=16000, window=0.025, hop=0.01, n_fft=400, bands=bands)
        self.log_mel = LogMel(mel).stream  # the method, so that it stays on the CPU

    def embed(self, samples: Tensor) -> Tensor:
        frames = np.concatenate(list(self.log_mel([samples.cpu().numpy()])))
        decades = torch.from_numpy(frames).to(self.device).T / math.log(10)
        x = decades.clamp(min=decades.max() - WHISPER_DECADES) / 4 + 1
        x = functional.gelu(self.encoder.conv2(functional.gelu(self.encoder.conv1(x)))).T
        x = x + self.encoder.embed_positions.weight[: len(x)]
        x = _through(self.encoder.layers[: self.frozen_layers], x[None])[0]
        return x if self.settings.tuned_layers else functional.layer_norm(x, (self.width,))


class SpectrogramTransformer(Pretrained):
    """Its tokens are a grid of patches. A frame is one column: their mean, or all to be tuned."""

    depth = 1.0

    def prepare(self, stored: dict[str, Any]) -> None:
        config = self.config
        sizes = {"num_mel_bins": config.num_mel_bins, "max_length": config.max_length}
        self.extractor = transformers_models.build_extractor(config, stored | sizes)
        self.sample_rate = self.extractor.sampling_rate
        self.hop = config.time_stride * FBANK_HOP / self.sample_rate
        self.rows = 1 + (config.num_mel_bins - config.patch_size) // config.frequency_stride
        longest = (config.max_length - config.patch_size) // config.time_stride * self.hop
        self.window_seconds = min(self.window_seconds, longest)
        self.tokens_per_frame = self.rows if self.settings.tuned_layers else 1
        self.width = self.tokens_per_frame * config.hidden_size

    def embed(self, samples: Tensor) -> Tensor:
        half_patch = ((self.config.patch_size - 1) * FBANK_HOP + FBANK_WINDOW) // 2
        patches = self.tokens(functional.pad(samples, (half_patch, half_patch)))[2:]  # no summaries
        grid = patches.unflatten(0, (self.rows, -1))
        return grid.transpose(0, 1).flatten(1) if self.settings.tuned_layers else grid.mean(0)


class TunedLayers(TunedPart):
    """(batch, frames, tokens a frame × width) to (batch, frames, width)."""

    def __init__(self, layers: nn.ModuleList, width: int) -> None:
        super().__init__()
        self.layers, self.width = layers, width

    def forward(self, features: Tensor) -> Tensor:
        batch, frames, _ = features.shape
        tokens = _through(self.layers, features.reshape(batch, -1, self.width))
        normed = functional.layer_norm(tokens, (self.width,))
        return normed.reshape(batch, frames, -1, self.width).mean(2)


FAMILIES = {"whisper": Whisper, "audio-spectrogram-transformer": SpectrogramTransformer}


def open_pretrained(settings: Features, weights: Weights | None) -> Pretrained:
    """The settings come first, so that nothing large is fetched for a model that can't be used."""
    name = str(settings.pretrained)
    stored = weights.settings if weights else hub.read_settings(name)
    config = transformers_models.build_config(name, stored)
    family, key = FAMILIES.get(config.model_type, Pretrained), transformers_models.depth_key(config)
    total = getattr(config, key)
    layers = settings.layers or math.ceil(family.depth * total)
    setattr(config, key, layers)
    if not settings.tuned_layers <= layers <= total:
        raise UserError(
            f"{name} has {total} layers, of which {layers} would be used and "
            f"{settings.tuned_layers} tuned. Change features.layers or features.tuned_layers."
        )

    def is_used(tensor: str) -> bool:
        layer = LAYER_NAME.match(tensor)
        return family.uses(tensor) and not (layer and int(layer[1]) >= layers)

    if weights is None:
        prefix = transformers_models.encoder_class(config)[1]
        weights = Weights(stored, hub.read_tensors(name, prefix, is_used))
    front_end = family(settings, config, weights)
    _check_tuning(front_end)
    return front_end


@torch.no_grad()
def _check_tuning(front_end: Pretrained) -> None:
    try:
        if layers := front_end.tuned_part():
            layers.eval()(torch.zeros(1, 4, front_end.width))
    except (AttributeError, StopIteration, TypeError, ValueError):
        raise UserError(
            f"The layers of {front_end.settings.pretrained} can't run apart from the rest of it, "
            "so they can't be tuned. Leave out features.tuned_layers."
        ) from None


def _through(layers: nn.ModuleList, tokens: Tensor) -> Tensor:
    for layer in layers:
        output = layer(tokens, attention_mask=None)
        tokens = output[0] if isinstance(output, tuple) else output
    return tokens
