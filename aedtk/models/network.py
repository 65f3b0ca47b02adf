"""Normalisation, an encoder and a head, put together from the plan."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from aedtk.config import plugins
from aedtk.config.schema import Architecture, Plan
from aedtk.errors import UserError
from aedtk.features.frontend import TunedPart
from aedtk.models.encoders.crnn import Crnn
from aedtk.models.encoders.encoder import Encoder
from aedtk.models.encoders.tuned import FineTuned
from aedtk.models.heads.chain import ChainHead, GruChain, LinearChain
from aedtk.models.heads.edges import EdgeHead
from aedtk.models.heads.head import Decide, Head
from aedtk.models.heads.linear import LinearHead
from aedtk.models.normalisation import audible_frames, fill_silence, relative_to_level, running_mean

BACKGROUND_SECONDS = 2.0  # for a network that hears absolute levels
SILENCE_MARGIN = 2  # output frames: a dropout of up to twice this doesn't cut an event


class Network(nn.Module):
    """The plan's chain order is a list of `classes`. `tuned` is the front end's trained part.

    Outputs have a column for each class. With `model.edges`, as many follow for onsets, and then
    for offsets.
    """

    mean: Tensor
    scale: Tensor
    thresholds: Tensor

    def __init__(self, plan: Plan, classes: list[str], tuned: TunedPart | None = None) -> None:
        super().__init__()
        self.plan, self.classes = plan, classes
        self.tagging = plan.model.task == "tagging"
        self.register_buffer("mean", torch.zeros(plan.model.bands))
        self.register_buffer("scale", torch.ones(plan.model.bands))
        self.register_buffer("thresholds", torch.full((len(classes),), 0.5))
        self.encoder = _build_encoder(plan.model, tuned)
        self.head = _build_head(plan, self.encoder.width, classes)
        self.edges = EdgeHead(self.encoder.width, len(classes)) if plan.model.edges else None
        self.learnt_error: nn.Module | None = None  # the weights of a loss, while training lasts

    @property
    def feeds_back_decisions(self) -> bool:
        """Whether one class's threshold changes the scores of others."""
        return self.head.reads_labels and self.plan.chain.feedback == "decision"

    @torch.no_grad()
    def start_at(self, priors: Tensor) -> None:
        """Set the classes' biases, if the head has any, so that scores start near `priors`.

        From scores of 0.5, the encoder would first spend itself on saying that classes are rare.
        """
        layer = self.head.shortcut if isinstance(self.head, ChainHead) else self.head
        if isinstance(layer, nn.Linear):
            layer.bias.copy_(priors.logit())
        if self.edges:
            self.edges.start_at(priors)

    def audible(self, features: Tensor) -> Tensor:
        """(batch, frames, 1): 0 in digital silence, if the network sets that aside, and else 1."""
        if self.plan.model.relative_level:
            return audible_frames(features, self.plan.features.floor)
        return torch.ones_like(features[..., :1])

    def levelled(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The bands that are read (batch, frames, bands), and which frames are audible."""
        features, plan = features[..., : len(self.mean)], self.plan
        audible = self.audible(features)
        if not plan.model.relative_level:
            return features, audible
        half_width = round(plan.model.window / 2 / plan.features.hop)
        return relative_to_level(features, audible, half_width), audible

    def encode(self, features: Tensor) -> Tensor:
        """(batch, frames, bands) to (batch, steps, D + 1): r, then 0 in digital silence and else 1.

        A tagger has one step a window.
        """
        model = self.plan.model
        features, audible = self.levelled(features)
        features = (features - self.mean) * self.scale
        if model.background:
            seconds = model.window / 2 if model.relative_level else BACKGROUND_SECONDS
            half_width = round(seconds / 2 / self.plan.features.hop)
            features = features - model.background * running_mean(features, audible, half_width)
        latent = self.encoder(fill_silence(features, audible) if model.relative_level else features)
        if self.tagging:
            is_last = model.pooling == "last"
            pooled = latent[:, -1:] if is_last else latent.mean(1, True) + latent.amax(1, True)
            return torch.cat([pooled, audible.amax(1, True)], 2)
        stride = self.encoder.stride
        margin = SILENCE_MARGIN * stride
        heard = functional.max_pool1d(audible.mT, stride + 2 * margin, stride, margin)
        heard = -functional.max_pool1d(-heard, 2 * SILENCE_MARGIN + 1, 1, SILENCE_MARGIN).mT
        return torch.cat([latent, heard], 2)

    def forward(
        self, features: Tensor, truth: Tensor | None = None, known: Tensor | None = None
    ) -> Tensor:
        """Logits (batch, steps, outputs) for training.

        A chain conditions on `truth` (batch, steps, classes) in the examples where `known`
        (batch,) is set, or in all of them without it.
        """
        latent = self.encode(features)[..., :-1]
        batch, steps, _ = latent.shape
        logits = self.head.logits(
            latent.flatten(0, 1),
            None if truth is None else truth.flatten(0, 1),
            None if known is None else known[:, None].expand(batch, steps).flatten(),
        ).view(batch, steps, -1)
        return (torch.cat([logits, self.edges(latent)], 2) if self.edges else logits).float()

    def scores(self, encoded: Tensor, decide: Decide | None = None) -> Tensor:
        """Frames of `encode` (frames, D + 1) to scores (frames, outputs), for decoding."""
        latent, audible = encoded[:, :-1], encoded[:, -1:]
        scores = self.head.scores(latent, decide or (lambda label, z: z > self.thresholds[label]))
        if self.edges:
            scores = torch.cat([scores, self.edges(latent).float().sigmoid()], 1)
        return scores * audible


def _build_encoder(model: Architecture, tuned: TunedPart | None = None) -> Encoder:
    if tuned:
        after = _build_encoder(model.model_copy(update={"bands": tuned.width}))
        return FineTuned(model, tuned, after)
    if model.encoder == "crnn":
        return Crnn(model)
    encoder = plugins.build(
        "model.encoder", model.encoder, Encoder, model, options=model.encoder_options
    )
    with torch.no_grad():  # a wrong shape would otherwise show far from its cause
        given = torch.zeros(2, 16 * encoder.stride, model.bands)
        shape, wanted = tuple(encoder.eval()(given).shape), (2, 16, getattr(encoder, "width", None))
    if shape != wanted:
        raise UserError(
            f"model.encoder: {model.encoder} maps {tuple(given.shape)} to {shape}, but its stride "
            f"and width promise {wanted}. Correct its forward, its stride or its width."
        )
    return encoder.train()


def _build_head(plan: Plan, width: int, classes: list[str]) -> Head:
    name, options = plan.model.head, plan.model.head_options
    if name == "linear":
        return LinearHead(width, len(classes))
    if plan.model.uses_chain_section:
        order = [classes.index(label) for label in plan.chain.order]
        if not plan.chain.units:
            return LinearChain(width, order, plan.chain)
        return GruChain(width, order, plan.chain, reads_labels=name == "chain")
    return plugins.build("model.head", name, Head, width, len(classes), options=options)
