"""The loss of a batch: strong labels, weak labels, and agreement with a mean teacher."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from aedtk.errors import UserError, some
from aedtk.models.losses.figures_of_merit import LearntError, eer_objective, f1_objective
from aedtk.models.losses.mfom import mfom_loss
from aedtk.models.network import Network
from aedtk.models.normalisation import mean_over_time
from aedtk.models.runtime import autocast
from aedtk.training.augment import Mix, distort, dropouts
from aedtk.training.batches import Batch

SHARPNESS = 2.0  # scales the teacher's logits: soft guesses alone would teach nothing new


class Objective:
    """`rows` counts a batch's strong, weak and unlabelled rows. `teacher` is the weight average."""

    def __init__(
        self,
        student: nn.Module,
        teacher: Network,
        rows: list[int],
        learnt_error: nn.Module | None = None,
    ) -> None:
        self.student, self.teacher, self.plan, self.rows = student, teacher, teacher.plan, rows
        self.device, self.classes = teacher.mean.device, len(teacher.classes)
        self.log_power = self.plan.features.is_log_mel
        self.uses_teacher = self.plan.mixed.consistency > 0 and sum(map(bool, rows)) > 1
        self.alpha, self.learnt_error = _alphas(teacher).to(self.device), learnt_error

    def __call__(self, batch: Batch, ramp: Tensor) -> Tensor:
        """`ramp`, from 0 to 1, says how far the teacher is trusted yet."""
        plan, (strong, weak, _), classes = self.plan, self.rows, self.classes
        clean = batch.features[..., : len(self.teacher.mean)]
        possible = batch.targets[strong:, :, :classes].maximum(~batch.mask[strong:])
        guesses = self._guess(clean[strong:], possible)
        labels = torch.cat(
            [batch.targets, torch.cat([batch.targets[:strong, :, :classes], guesses])], 2
        )
        features, labels, mask = self._augment(clean, labels, batch.mask)
        targets, guesses = labels[..., :-classes], labels[..., -classes:]
        with autocast(self.device, plan.train.bfloat16):
            logits = self.student(features, targets[..., :classes], self._told(len(features)))
        scores = logits[..., :classes]

        loss = ramp.new_zeros(())
        if strong:
            loss = self._loss(scores[:strong], targets[:strong, :, :classes], mask[:strong])
        if plan.model.edges:
            edges, wanted = (part[:strong, :, classes:] for part in (logits, targets))
            loss = loss + 2 * _masked_bce(edges, wanted, mask[:strong].repeat(1, 1, 2))
        if weak:
            bags, tags, known = (
                part[strong : strong + weak].reshape(weak // plan.train.bag, -1, classes)
                for part in (scores, targets[..., :classes], mask)
            )
            pooled = bags.amax(1) if self.teacher.tagging else linear_softmax(bags)
            weight = plan.mixed.weak_weight if strong else 1
            loss = loss + weight * self._loss(pooled, tags.amax(1), known.amax(1))
        if self.uses_teacher:
            first = strong + weak * self.teacher.tagging  # a tagger's tags leave nothing to guess
            agreement = self._loss(scores[first:], guesses[first:], torch.ones_like(mask[first:]))
            loss = loss + plan.mixed.consistency * ramp * agreement
        # Only SGD's steps follow the loss's scale, and the MFoM paper's rate is for a sum.
        return loss * classes if plan.train.optimizer in ("sgd", "nesterov") else loss

    def _augment(self, features: Tensor, labels: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        """Distorted and mixed rows. A sound under a dropout is neither there nor absent."""
        settings, silence = self.plan.augment, math.log(self.plan.features.floor)
        if self.log_power:
            audible = self.teacher.audible(features)
            if self.plan.model.relative_level:  # so that a loud recording drowns no quiet one
                features = features - mean_over_time(features.logsumexp(2, keepdim=True), audible)
            features = torch.where(audible > 0, distort(features, audible, settings), silence)
        if settings.mix:
            mix = Mix(self.rows, [1, self.plan.train.bag, 1], settings.mix, self.device)
            labels = mix.targets(labels, features, self.log_power)
            features = mix.features(features, self.log_power)
            # A partner's unknown sounds hide what is absent, but not what is present.
            mask = mask & (mask[mix.partner] | (labels[..., : self.classes] > 0.5))
        if settings.dropouts and self.log_power and not self.teacher.tagging:
            lost = dropouts(features, settings.dropouts)
            features = torch.where(lost, silence, features)
            hidden = lost.unflatten(1, (mask.shape[1], -1)).all(2)
            mask = mask & ~(hidden & (labels[..., : self.classes] > 0))
        return features, labels, mask

    @torch.no_grad()
    def _guess(self, features: Tensor, possible: Tensor) -> Tensor:
        """The teacher's frame labels for weak and unlabelled rows, from their undistorted sound."""
        if not self.uses_teacher:
            return possible
        with autocast(self.device, self.plan.train.bfloat16):
            logits = self.teacher.eval()(features)[..., : self.classes]
        guesses = (SHARPNESS * logits).sigmoid()
        weak = self.rows[1]
        guesses[:weak] *= possible[:weak]  # a class that is known and isn't tagged is absent
        return guesses

    def _told(self, rows: int) -> Tensor | None:
        """The rows in which a chain is told the true labels. None stands for all."""
        exact = self.teacher.tagging and self.plan.train.bag == 1  # a tag is then a true label
        forcing, labelled = self.plan.chain.teacher_forcing, self.rows[1 if exact else 0]
        if not self.teacher.head.reads_labels or (forcing == 1 and labelled == rows):
            return None
        chosen = torch.rand(rows, device=self.device) < forcing
        return chosen & (torch.arange(rows, device=self.device) < labelled)

    def _loss(self, logits: Tensor, targets: Tensor, mask: Tensor) -> Tensor:
        """Each is a mean over classes, so that one learning rate gives steps of one size."""
        settings, mfom = self.plan.train, self.plan.mfom
        if settings.loss == "bce":
            return _masked_bce(logits, targets, mask)
        labels = targets.round()  # mixing fades labels, and rivals need ones and zeros
        if not self.learnt_error:
            sums = mfom_loss(
                logits, labels, self.alpha, mfom.beta, mfom.repeats, mfom.through_labels
            )
            return _masked_mean(sums, mask.all(-1)) / self.classes
        absent = self.learnt_error(logits.sigmoid(), labels)
        absent, labels, mask = (part.flatten(0, -2) for part in (absent, labels, mask))
        if settings.loss == "mfom_f1":
            return f1_objective(absent, labels, mask)
        return eer_objective(absent, labels, mask, mfom.balance)


def add_learnt_error(network: Network) -> None:
    """Give the network α and β, if its loss learns them, so that they are trained and resumed."""
    if network.plan.train.loss in ("mfom_f1", "mfom_eer"):
        network.learnt_error = LearntError(_alphas(network), network.plan.mfom.beta)


def linear_softmax(logits: Tensor) -> Tensor:
    """Clip logits (rows, classes) from frame logits: Σ z² / Σ z, so each frame weighs itself."""
    z, rest = functional.logsigmoid(logits), functional.logsigmoid(-logits)
    return (2 * z).logsumexp(1) - (z + rest).logsumexp(1)


def _masked_bce(logits: Tensor, targets: Tensor, mask: Tensor) -> Tensor:
    losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return _masked_mean(losses, mask)


def _masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)


def _alphas(network: Network) -> Tensor:
    alpha, classes = network.plan.mfom.alpha, network.classes
    if not isinstance(alpha, dict):
        return torch.full((len(classes),), alpha)
    if set(alpha) != set(classes):
        raise UserError(f"mfom.alpha must be one number, or one for each of {some(classes, 20)}.")
    return torch.tensor([alpha[name] for name in classes])
