"""The loss of a batch: strong labels, weak labels, and agreement with a mean teacher."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from aedtk.errors import UserError, some
from aedtk.models.losses.mfom import mfom_loss
from aedtk.models.network import Network
from aedtk.models.runtime import autocast
from aedtk.training.augment import Mix, distort
from aedtk.training.batches import Batch

SHARPNESS = 2.0  # scales the teacher's logits: soft guesses alone would teach nothing new


class Objective:
    """`rows` counts a batch's strong, weak and unlabelled rows. `teacher` is the weight average."""

    def __init__(self, student: nn.Module, teacher: Network, rows: list[int]) -> None:
        self.student, self.teacher, self.config = student, teacher, teacher.config
        self.device = teacher.mean.device
        strong, weak, unlabelled = rows
        # A tagger's one step is the whole clip, so for it a tag is a strong label.
        self.rows = [strong + weak, 0, unlabelled] if teacher.tagging else rows
        self.uses_teacher = self.config.mixed.consistency > 0 and sum(map(bool, self.rows)) > 1
        self.alpha = _per_class(self.config.mfom.alpha, teacher.classes).to(self.device)

    def __call__(self, batch: Batch, ramp: Tensor) -> Tensor:
        """`ramp`, from 0 to 1, says how far the teacher is trusted yet."""
        config, (strong, weak, _) = self.config, self.rows
        log_power = config.features.pretrained is None
        mix = Mix(self.rows, config.augment.mix, self.device)
        clean = batch.features[..., : len(self.teacher.mean)]
        features = distort(clean, config.augment) if log_power else clean
        given = batch.targets.float()
        targets = torch.cat([given[:strong], self._guess(clean[strong:], given[strong:])])
        if config.augment.mix:
            both = mix.targets(torch.cat([given, targets], 2), features, log_power)
            features, (given, targets) = mix.features(features, log_power), both.chunk(2, 2)

        with autocast(self.device, config.train.bfloat16):
            logits = self.student(features, given, self._known(len(features)))
        losses = self._row_loss(logits, targets)
        loss = _masked_mean(losses[:strong], batch.mask[:strong]) if strong else ramp.new_zeros(())
        if weak:
            tagged = slice(strong, strong + weak)
            pooled = self._row_loss(linear_softmax(logits[tagged]), given[tagged].amax(1)).mean()
            loss = loss + (config.mixed.weak_weight if strong else 1) * pooled
        if self.uses_teacher:
            loss = loss + config.mixed.consistency * ramp * losses[strong:].mean()
        return loss

    @torch.no_grad()
    def _guess(self, features: Tensor, tags: Tensor) -> Tensor:
        """The teacher's frame labels for weak and unlabelled rows, from their undistorted sound."""
        if not self.uses_teacher:
            return tags
        with autocast(self.device, self.config.train.bfloat16):
            logits = self.teacher.eval()(features)
        guesses = (SHARPNESS * logits).sigmoid()
        weak = self.rows[1]
        guesses[:weak] *= tags[:weak]  # a class that isn't tagged is absent throughout
        return guesses

    def _known(self, rows: int) -> Tensor | None:
        """The rows in which a chain is told the true labels. None stands for all."""
        forcing, strong = self.config.chain.teacher_forcing, self.rows[0]
        if self.config.model.head != "chain" or (forcing == 1 and strong == rows):
            return None
        chosen = torch.rand(rows, device=self.device) < forcing
        return chosen & (torch.arange(rows, device=self.device) < strong)

    def _row_loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Cross-entropy is a mean over classes and MFoM a sum, as in their papers."""
        if self.config.train.loss == "bce":
            losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
            return losses.mean(-1)
        mfom = self.config.mfom
        labels = targets.round()  # mixing fades labels, and rivals need ones and zeros
        return mfom_loss(logits, labels, self.alpha, mfom.beta, mfom.repeats, mfom.through_labels)


def linear_softmax(logits: Tensor) -> Tensor:
    """Clip logits (rows, classes) from frame logits: Σ z² / Σ z, so each frame weighs itself."""
    z, rest = functional.logsigmoid(logits), functional.logsigmoid(-logits)
    return (2 * z).logsumexp(1) - (z + rest).logsumexp(1)


def _masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum()


def _per_class(alpha: float | dict[str, float], classes: list[str]) -> Tensor:
    if not isinstance(alpha, dict):
        return torch.tensor(alpha)
    if set(alpha) != set(classes):
        raise UserError(f"mfom.alpha must be one number, or one for each of {some(classes, 20)}.")
    return torch.tensor([alpha[name] for name in classes])
