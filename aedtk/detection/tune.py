"""`aedtk tune`: fitting a trained model's event decoder again."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from aedtk.data.datadir import DataDir
from aedtk.data.excerpts import excerpts_of
from aedtk.detection.stored_scores import ScoreFile
from aedtk.errors import UserError, some
from aedtk.events.counts import Reference
from aedtk.events.decoder import EventDecoder
from aedtk.events.fitting import Fit, Fitting, Goal, fit_thresholds
from aedtk.features.extract import load_features
from aedtk.features.store import FeatureStore
from aedtk.inference.excerpts import Example, score_examples
from aedtk.models.model import Model, model_file
from aedtk.scoring.tables import Table, number
from aedtk.scoring.tolerance import suited_tolerance
from aedtk.storage.files import locked


def tune_model(
    path: Path,
    data: DataDir,
    feats: Sequence[Path],
    output: Path | None,
    device: torch.device,
    collar: float | None = None,
    onsets: bool = False,
    **aims: Any,
) -> Fit:
    """Write the model with rules for the `Goal` of `aims`. Classes not in `data` keep theirs."""
    path, target = model_file(path), tuned_file(path, output)
    with locked(target):
        model = Model.load(path)
        network, old = model.network, EventDecoder.from_dict(model.decoder)
        excerpts = excerpts_of(data)
        reference = Reference(excerpts, network.classes)
        if not reference.totals.any():
            raise UserError(
                f"{data.path} has no labels of the model's classes ({some(network.classes)}). "
                "Give a labelled data directory, with the classes spelt alike."
            )
        model.front_end.use_device(device)
        recordings = load_features(
            FeatureStore(feats or [path.with_name("tuning.h5")]), data, model.front_end
        )
        examples = [Example(excerpt, recordings[excerpt.recording]) for excerpt in excerpts]
        stored = ScoreFile(path, network)
        if not (scored := stored.read(examples)):
            scored = score_examples(network.to(device), model.front_end.hop, examples)
            stored.write(examples, scored)
            scored = stored.read(examples) or scored  # as a second run will find them

        goal = Goal(suited_tolerance(reference.events).with_options(collar, onsets), **aims)
        if network.tagging:
            counts = reference.tag_counts(np.concatenate([each.scores for each in scored]))
            fit = fit_thresholds(old, counts, goal=goal)
        else:
            fit = Fitting(_with_lengths(old, reference), scored, excerpts, goal).fit(old.exclusive)
        pairs = zip(fit.decoder.rules, old.rules, fit.examples, strict=True)
        # A threshold of 1 marks a class that the model never learnt.
        rules = [new if count and kept.threshold < 1 else kept for new, kept, count in pairs]
        replace(model, decoder=replace(fit.decoder, rules=rules).to_dict()).save(target)
    return fit


def tuned_file(path: Path, output: Path | None) -> Path:
    """Where a tuned model goes: over itself, or to a new file."""
    target = model_file(output or path)
    if target != model_file(path) and target.exists():
        raise UserError(f"{target} exists, and would be lost. Name a new file with --output.")
    return target


def _with_lengths(decoder: EventDecoder, reference: Reference) -> EventDecoder:
    """Hysteresis takes its smoothing from the classes' lengths, which format 1 doesn't store."""
    events, rules = reference.events, list(decoder.rules)
    for label in np.flatnonzero(reference.totals * reference.has_times).tolist():
        if rules[label].method == "runs":
            length = np.median(events.length[events.label == label]) / decoder.frame_seconds
            rules[label] = rules[label]._replace(length=float(length))
    return replace(decoder, rules=rules)


def tuning_table(fit: Fit, data: DataDir) -> Table:
    columns = (
        fit.decoder.classes,
        fit.decoder.rules,
        fit.examples,
        fit.precision,
        fit.recall,
        fit.f1,
    )
    rows = [
        [name, *map(number, [int(count), rule.threshold, *figures])]
        for name, rule, count, *figures in zip(*columns, strict=True)
        if count
    ]
    note = "These figures chose the thresholds, so new audio will score a little lower."
    note += " They are of whole clips, and say nothing of times." * (data.events is None)
    header = ["Class", "Labels", "Threshold", "Precision", "Recall", "F1"]
    return Table(f"Tuned on {data.path}", header, rows, note)


def unmet(fit: Fit, precision: float | None, recall: float | None) -> str | None:
    """A message about the classes that can't reach what was asked."""
    short = (fit.precision < (precision or 0)) | (fit.recall < (recall or 0))
    names = [fit.decoder.classes[label] for label in np.flatnonzero(short * fit.examples).tolist()]
    return f"No threshold reaches that for {some(names)}. Each has its nearest." if names else None
