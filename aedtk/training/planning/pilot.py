"""Comparing front ends and augmentations in seconds, by a small classifier of single frames."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.adam import adam

from aedtk.config.schema import Features
from aedtk.features.logmel import LogMel
from aedtk.models.normalisation import audible_frames, relative_to_level
from aedtk.scoring.tagging import average_precision
from aedtk.training.augment import shift_bands
from aedtk.training.planning.survey import Snippet

STEPS, BATCH, UNITS, RATE = 250, 256, 128, 0.005


class Pilot:
    """A row is the middle of an output frame, with as much around it as `span` seconds hold."""

    def __init__(
        self,
        train: list[Snippet],
        valid: list[Snippet],
        settings: Features,
        frame: float,
        span: float,
    ) -> None:
        front_end = LogMel(settings)
        (self.rows, self.truth), (self.valid_rows, self.valid_truth) = (
            _rows(snippets, front_end, frame, span) for snippets in (train, valid)
        )
        heard = self.truth.any(0)  # classes.txt also lists those that only the test set has
        self.truth, self.valid_truth = self.truth[:, heard], self.valid_truth[:, heard]
        self.mean, self.deviation = self.rows.mean((0, 1)), self.rows.std((0, 1)).clamp(min=0.1)

    def error(self, band_shift: float) -> float:
        """1 less the mean average precision on validation rows, after training on the others."""
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            layers = self._train(band_shift)
        with torch.no_grad():
            scores = layers(self._normalised(self.valid_rows)).numpy()
        precisions = np.array(list(map(average_precision, scores.T, self.valid_truth.numpy().T)))
        defined = precisions[~np.isnan(precisions)]
        return 1 - float(defined.mean()) if len(defined) else 1.0

    def _train(self, band_shift: float) -> torch.nn.Module:
        hidden = torch.nn.Linear(self.rows[0].numel(), UNITS)
        out = torch.nn.Linear(UNITS, self.truth.shape[1])
        out.bias.data = self.truth.mean(0).logit(1e-3)
        layers = torch.nn.Sequential(hidden, torch.nn.ReLU(), out)
        weights: list[Tensor] = list(layers.parameters())
        momenta, squares = ([torch.zeros_like(w) for w in weights] for _ in range(2))
        counts = [torch.zeros(()) for _ in weights]
        for step in range(STEPS):
            chosen = torch.randint(len(self.rows), (BATCH,))
            logits = layers(self._normalised(shift_bands(self.rows[chosen], band_shift)))
            loss = functional.binary_cross_entropy_with_logits(logits, self.truth[chosen])
            gradients = list(torch.autograd.grad(loss, weights))
            with torch.no_grad():
                adam(
                    weights, gradients, momenta, squares, [], counts, fused=True,
                    lr=RATE * (1 - step / STEPS), beta1=0.9, beta2=0.99, eps=1e-8,
                    weight_decay=0, amsgrad=False, maximize=False,
                )  # fmt: skip
        return layers

    def _normalised(self, rows: Tensor) -> Tensor:
        return ((rows - self.mean) / self.deviation).flatten(1)


def _rows(
    snippets: list[Snippet], front_end: LogMel, frame: float, span: float
) -> tuple[Tensor, Tensor]:
    """(rows, frames, bands) and their truth (rows, classes)."""
    reach = (span - front_end.settings.window) / 2
    around = np.array([-reach, 0, reach] if reach > 0 else [0])
    rows = []
    for samples, truth in snippets:
        frames = torch.from_numpy(np.concatenate(list(front_end.stream([samples]))))[None]
        audible = audible_frames(frames, front_end.settings.floor)
        frames = (relative_to_level(frames, audible, frames.shape[1]) * audible)[0]
        times = (np.arange(len(truth))[:, None] + 0.5) * frame + around
        rows.append(frames[np.rint(times / front_end.hop).astype(int).clip(0, len(frames) - 1)])
    truths = np.concatenate([snippet.truth for snippet in snippets])
    return torch.cat(rows), torch.from_numpy(truths).float()
