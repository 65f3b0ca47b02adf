"""Normalisation, an encoder and a head, put together from the config."""

import torch
from torch import Tensor, nn

from aedtk.config import Config
from aedtk.models.chain import ChainHead
from aedtk.models.crnn import Crnn
from aedtk.models.head import Decide, LinearHead

ENCODERS = {"crnn": Crnn}


class Network(nn.Module):
    """`config` has no `auto` left in it, and its chain order is a list of `classes`."""

    mean: Tensor
    scale: Tensor
    thresholds: Tensor

    def __init__(self, config: Config, classes: list[str]) -> None:
        super().__init__()
        assert config.model.bands != "auto"
        self.config, self.classes = config, classes
        self.tagging = config.model.task == "tagging"
        self.register_buffer("mean", torch.zeros(config.model.bands))
        self.register_buffer("scale", torch.ones(config.model.bands))
        self.register_buffer("thresholds", torch.full((len(classes),), 0.5))
        self.encoder = ENCODERS[config.model.encoder](config.model)
        self.head = _build_head(config, self.encoder.width, classes)

    @property
    def feeds_back_decisions(self) -> bool:
        """Whether one class's threshold changes the scores of others."""
        return self.config.model.head == "chain" and self.config.chain.feedback == "decision"

    def encode(self, features: Tensor) -> Tensor:
        """(batch, frames, bands) to r (batch, steps, D). A tagger has one step a window."""
        latent = self.encoder((features[..., : len(self.mean)] - self.mean) * self.scale)
        if not self.tagging:
            return latent
        if self.config.model.pooling == "last":
            return latent[:, -1:]
        return latent.mean(1, keepdim=True) + latent.amax(1, keepdim=True)

    def forward(
        self, features: Tensor, truth: Tensor | None = None, known: Tensor | None = None
    ) -> Tensor:
        """Logits (batch, steps, classes) for training.

        A chain conditions on `truth`, shaped like the logits, in the examples where `known`
        (batch,) is set, or in all of them without it.
        """
        latent = self.encode(features)
        batch, steps, _ = latent.shape
        logits = self.head.logits(
            latent.flatten(0, 1),
            None if truth is None else truth.flatten(0, 1),
            None if known is None else known[:, None].expand(batch, steps).flatten(),
        )
        return logits.view(batch, steps, -1).float()

    def scores(self, latent: Tensor, decide: Decide | None = None) -> Tensor:
        """r (frames, D) to scores (frames, classes), for decoding."""
        return self.head.scores(latent, decide or (lambda label, z: z > self.thresholds[label]))


def _build_head(config: Config, width: int, classes: list[str]) -> LinearHead | ChainHead:
    if config.model.head == "linear":
        return LinearHead(width, len(classes))
    order = [classes.index(name) for name in config.chain.order]
    return ChainHead(width, order, config.chain, conditioned=config.model.head == "chain")
