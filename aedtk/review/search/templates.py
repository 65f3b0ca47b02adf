"""Spectrogram cross-correlation: how much each moment looks like a class's examples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aedtk.events.rule import Detection

BANDS = 32
LEAST_CONTEXT = 2  # frames
VOTES = 3  # a class's score is the mean of its best templates' correlations
USUAL_LIKENESS = 0.8  # between a class's events, where one example can't show it


class View(NamedTuple):
    """How examples are compared. `context` is a share of an event's length, either side of it."""

    context: float
    speeds: tuple[float, ...]
    is_outline: bool  # only the brief rises in the examples' own bands count


CLOSE = View(0.3, (0.8, 1, 1.25), False)
WIDE = View(2.5, (0.75, 0.87, 1, 1.12, 1.25, 1.45, 1.65), True)


class Template(NamedTuple):
    """`patch` (bands, frames) has zero mean and unit norm. Its event's middle is at `middle`."""

    patch: Tensor
    middle: int
    length: float


def contrast_picture(frames: np.ndarray, stride: int, reference: Tensor | None = None) -> Tensor:
    """(bands, output frames): how far each band rises over its median, or over `reference`."""
    picture = coarse_levels(frames, stride)
    return (
        picture - (picture.median(1, keepdim=True)[0] if reference is None else reference)
    ).relu()


def coarse_levels(frames: np.ndarray, stride: int) -> Tensor:
    levels = torch.tensor(frames).T[None]
    levels = (levels - levels.max()).clamp(min=-30).exp()
    pool = max(1, frames.shape[1] // BANDS), stride
    return functional.avg_pool2d(levels, pool, ceil_mode=True)[0].log()


class Matcher:
    """`examples` are pictures, each with an event in it.

    The less a class's examples resemble each other, the more their surroundings count: faint
    sounds are often known by their rhythm.
    """

    def __init__(
        self, examples: Sequence[tuple[Tensor, Detection]], classes: int, overlap: bool
    ) -> None:
        self.classes = classes
        self.close, self.wide = (Templates(examples, view, overlap) for view in (CLOSE, WIDE))

    def match(self, picture: Tensor) -> tuple[np.ndarray, list[Detection]]:
        """Scores (frames, classes) and their peaks. At 1, a match is as good as the examples'."""
        scores, peaks = np.zeros((picture.shape[1], self.classes), np.float32), []
        for label, likeness in self.close.likeness.items():
            curve, lengths = _votes(self.close.by_class[label], self.close.seen(picture, label))
            curve /= likeness
            if likeness < USUAL_LIKENESS:
                wide = (
                    _votes(self.wide.by_class[label], self.wide.seen(picture, label))[0]
                    / self.wide.likeness[label]
                )
                curve = curve.lerp(wide, min(0.8, 2 * (USUAL_LIKENESS - likeness)))
            width = int(1.2 * max(3, float(lengths.median()))) | 1
            widened = functional.max_pool1d(curve[None], width, 1, width // 2)[0]
            at = ((curve == widened) & (curve > 0.3)).nonzero()[:, 0]
            columns = at + 0.5 - lengths[at] / 2, at + 0.5 + lengths[at] / 2, curve[at]
            rows = zip(*(column.tolist() for column in columns), strict=True)
            peaks += [Detection(onset, offset, label, score) for onset, offset, score in rows]
            scores[:, label] = widened
        return scores, peaks


class Templates:
    """The examples in one view, and for each class how well each matches the others."""

    def __init__(
        self, examples: Sequence[tuple[Tensor, Detection]], view: View, overlap: bool
    ) -> None:
        self.view, labels = view, sorted({event.label for _, event in examples})
        by_class = {label: [e for e in examples if e[1].label == label] for label in labels}
        rises = [torch.stack([_rise(*e) for e in own]).median(0)[0] for own in by_class.values()]
        self.weights = dict(
            zip(labels, _band_weights(torch.stack(rises), view, overlap), strict=True)
        )
        self.slow = int(3 * max(3, np.median([e.offset - e.onset for _, e in examples]))) | 1
        self.by_class: dict[int, list[list[Template]]] = {}
        self.likeness = dict.fromkeys(labels, USUAL_LIKENESS)
        for label, own in by_class.items():
            seen = [(self.seen(picture, label), event) for picture, event in own]
            cut = [[_cut(*e, view.context, speed) for speed in view.speeds] for e in seen]
            self.by_class[label] = cut
            if len(cut) > 1:
                scores = [_at_event(cut[:at] + cut[at + 1 :], *e) for at, e in enumerate(seen)]
                self.likeness[label] = max(0.3, float(np.median(scores)))

    def seen(self, picture: Tensor, label: int) -> Tensor:
        picture = picture * self.weights[label][:, None]
        if not self.view.is_outline:
            return picture
        slow = functional.avg_pool1d(picture, self.slow, 1, self.slow // 2, count_include_pad=False)
        return functional.avg_pool1d((picture - slow).relu(), 3, 1, 1)


def _band_weights(rises: Tensor, view: View, overlap: bool) -> Tensor:
    """(classes, bands). Where classes sound together, each is sought in the bands most its own."""
    if overlap:
        own = rises / rises.amax(1, keepdim=True).clamp(min=1e-6)
        return own**2 / own.sum(0).clamp(min=0.01)
    shared = (rises.amax(0) / rises.max().clamp(min=1e-6)).expand_as(rises)
    return shared**3 if view.is_outline else torch.ones_like(rises)


def _rise(picture: Tensor, event: Detection) -> Tensor:
    first = min(max(0, int(event.onset)), picture.shape[1] - 1)
    return picture[:, first : max(first, int(event.offset)) + 3].amax(1)


def _cut(picture: Tensor, event: Detection, share: float, speed: float) -> Template:
    length = event.offset - event.onset
    context = max(LEAST_CONTEXT, share * length)
    first = round(event.onset - context)
    last = round(event.offset + context * (1 if length else 2))  # a point's sound follows it
    patch = functional.pad(picture, (-first, last - picture.shape[1]))
    patch = functional.interpolate(patch[None], round(patch.shape[1] / speed), mode="linear")[0]
    patch = functional.normalize((patch - patch.mean()).flatten(), dim=0).view_as(patch)
    return Template(patch, int((event.onset + length / 2 - first) / speed), length / speed)


def _correlations(templates: list[Template], picture: Tensor) -> Tensor:
    """(templates, frames): Pearson's correlation, with each template's middle at each frame."""
    befores = torch.tensor([template.middle for template in templates])
    widths = torch.tensor([template.patch.shape[1] for template in templates])
    before, after = int(befores.max()), int((widths - befores).max())
    kernels = torch.stack(
        [
            functional.pad(p, (before - middle, after - p.shape[1] + middle))
            for p, middle, _ in templates
        ]
    )
    padded = functional.pad(picture, (before, after - 1))
    moments = torch.stack([padded.mean(0), padded.square().mean(0)]).double()
    sums = functional.pad(moments, (1, 0)).cumsum(1)
    firsts = (before - befores)[:, None] + torch.arange(picture.shape[1])
    mean, square = (sums[:, firsts + widths[:, None]] - sums[:, firsts]) / widths[:, None]
    norms = ((square - mean**2).clamp(min=1e-4) * widths[:, None] * len(picture)).sqrt()
    return functional.conv1d(padded[None], kernels)[0] / norms.float()


def _votes(own: list[list[Template]], picture: Tensor) -> tuple[Tensor, Tensor]:
    """At each frame, a class's score and the length of its best template's event."""
    templates = [template for speeds in own for template in speeds]
    curves = _correlations(templates, picture)
    lengths = torch.tensor([template.length for template in templates])[curves.argmax(0)]
    by_example = curves.unflatten(0, (len(own), -1)).amax(1)
    return by_example.topk(min(VOTES, len(own)), dim=0)[0].mean(0), lengths


def _at_event(own: list[list[Template]], picture: Tensor, event: Detection) -> float:
    middle, reach = round((event.onset + event.offset) / 2), round(event.offset - event.onset) + 8
    first = max(0, middle - 5 * reach)
    curve = _votes(own, picture[:, first : middle + 5 * reach])[0]
    return float(curve[max(0, middle - first - 3) : middle - first + 3].max())
