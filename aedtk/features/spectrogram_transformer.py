"""The Audio Spectrogram Transformer (Gong, Chung and Glass, 2021).

A frame is the mean of one column of patches: all bands at one time.
"""

import torch
from torch import Tensor
from torch.nn import functional

from aedtk.features.frontend import Checkpoint
from aedtk.features.pretrained import LayerNames, Pretrained
from aedtk.features.torchaudio_import import import_torchaudio

FBANK_WINDOW, FBANK_HOP = 400, 160  # samples
AUDIOSET_MEAN, AUDIOSET_DEVIATION = -4.2677393, 4.5689974


class SpectrogramTransformer(Pretrained):
    prefix = "audio_spectrogram_transformer."
    names = LayerNames(
        "encoder.layer.{}",
        "layernorm_before",
        "attention.attention.query",
        "attention.attention.key",
        "attention.attention.value",
        "attention.output.dense",
        "layernorm_after",
        "intermediate.dense",
        "output.dense",
    )

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint)
        self.options = settings = checkpoint.settings
        self.width, self.epsilon = settings["hidden_size"], settings["layer_norm_eps"]
        self.layers, self.heads = settings["num_hidden_layers"], settings["num_attention_heads"]
        self.strides = settings["frequency_stride"], settings["time_stride"]
        self.hop = settings["time_stride"] * FBANK_HOP / self.sample_rate
        self.positions = 1 + (settings["max_length"] - settings["patch_size"]) // self.strides[1]

    def embed(self, samples: Tensor) -> Tensor:
        projection = self.affine("embeddings.patch_embeddings.projection")
        patches = functional.conv2d(self._spectrogram(samples)[None], *projection, self.strides)
        special = [self.weights[f"embeddings.{name}_token"][0] for name in ("cls", "distillation")]
        tokens = torch.cat([*special, patches.flatten(1).T])
        tokens = self.transform(tokens + self.weights["embeddings.position_embeddings"][0])
        grid = self.norm("layernorm", tokens[len(special) :]).unflatten(0, patches.shape[1:])
        return grid.mean(0)[: self.frame_count(len(samples))]

    def _spectrogram(self, samples: Tensor) -> Tensor:
        """(bands, frames), padded to the one length that the encoder was trained on."""
        settings = self.options
        half_patch = ((settings["patch_size"] - 1) * FBANK_HOP + FBANK_WINDOW) // 2
        centred = functional.pad(samples, (half_patch, half_patch))
        fbank = import_torchaudio().compliance.kaldi.fbank
        frames = fbank(centred[None], num_mel_bins=settings["num_mel_bins"], window_type="hanning")
        bands = functional.pad(frames.T, (0, settings["max_length"] - len(frames)))
        if not settings.get("do_normalize", True):
            return bands
        mean = settings.get("mean", AUDIOSET_MEAN)
        return (bands - mean) / (2 * settings.get("std", AUDIOSET_DEVIATION))
