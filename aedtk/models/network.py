"""Normalisation, an encoder and a head, put together from the config."""

import torch
from torch import Tensor, nn

from aedtk.config.schema import Config
from aedtk.models.encoders.crnn import Crnn
from aedtk.models.heads.chain import ChainHead
from aedtk.models.heads.linear import Decide, LinearHead

ENCODERS = {"crnn": Crnn}
# Taking out part of each band's recent level makes a sound look alike over any background.
BACKGROUND_SECONDS = 2.0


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

    @torch.no_grad()
    def start_at(self, priors: Tensor) -> None:
        """Set the classes' biases, if the head has any, so that scores start near `priors`.

        From scores of 0.5, the encoder would first spend itself on saying that classes are rare.
        """
        layer = self.head.shortcut if isinstance(self.head, ChainHead) else self.head
        if isinstance(layer, nn.Linear):
            layer.bias.copy_(priors.logit())

    def encode(self, features: Tensor) -> Tensor:
        """(batch, frames, bands) to r (batch, steps, D). A tagger has one step a window."""
        features = (features[..., : len(self.mean)] - self.mean) * self.scale
        if share := self.config.model.background:
            reach = round(BACKGROUND_SECONDS / 2 / self.config.features.hop)
            features = features - share * _running_mean(features, reach)
        latent = self.encoder(features)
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


def _running_mean(features: Tensor, reach: int) -> Tensor:
    """Each band's mean over `reach` frames either side, as far as the window goes."""

    def total(values: Tensor) -> Tensor:
        sums = nn.functional.pad(values, (0, 0, reach + 1, reach)).cumsum(1)
        return sums[:, 2 * reach + 1 :] - sums[:, : -2 * reach - 1]

    return total(features) / total(torch.ones_like(features[:1, :, :1]))


def _build_head(config: Config, width: int, classes: list[str]) -> LinearHead | ChainHead:
    if config.model.head == "linear":
        return LinearHead(width, len(classes))
    order = [classes.index(name) for name in config.chain.order]
    return ChainHead(width, order, config.chain, conditioned=config.model.head == "chain")
