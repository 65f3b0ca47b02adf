"""`aedtk tune MODEL VERDICTS_DIR --precision P`: thresholds from a review's random sample."""

from dataclasses import replace
from pathlib import Path

from aedtk.console import say
from aedtk.detection.tune import tuned_file
from aedtk.errors import UserError, some
from aedtk.events.decoder import EventDecoder
from aedtk.models.model import Model
from aedtk.review.judging.folder import VERDICTS_FILE, read_rankings
from aedtk.review.judging.precision import FEWEST_VERDICTS, Sample, precision_table, samples_of
from aedtk.review.judging.verdicts import read_verdicts
from aedtk.scoring.tables import Table
from aedtk.storage.files import locked

ROUNDING = 0.00005  # of the confidences in a table
NOTE = "These verdicts chose the thresholds, so the true precision is often a little lower."


def tune_to_sample(path: Path, folder: Path, precision: float | None, output: Path | None) -> Table:
    """Store each class's lowest threshold that gives the precision. Others keep theirs."""
    if not precision:
        raise UserError(
            f"{folder} holds verdicts on detections, which say nothing of what was missed. "
            "Give --precision, such as 0.9, or a fully labelled data directory."
        )
    with locked(target := tuned_file(path, output)):
        model = Model.load(path)
        samples, decoder = _samples(model, path, folder), EventDecoder.from_dict(model.decoder)
        reached = {s.label: found for s in samples if (found := s.reaching(precision))}
        if not reached:
            raise UserError(
                f"No threshold gives a precision of {precision:g} over {FEWEST_VERDICTS} or more "
                f"verdicts of a class in {folder}. Judge more under Measure, or ask for less."
            )
        rules = [
            rule.at_threshold(max(reached[label].least - ROUNDING, ROUNDING))
            if label in reached
            else rule
            for label, rule in zip(decoder.classes, decoder.rules, strict=True)
        ]
        replace(model, decoder=replace(decoder, rules=rules).to_dict()).save(target)
    if short := [sample.label for sample in samples if sample.label not in reached]:
        say(f"Too few verdicts or too many errors for {some(short)}, whose thresholds stay.")
    estimates = [reached.get(sample.label) or sample.estimate() for sample in samples]
    return precision_table(f"Tuned on the random sample in {folder}", estimates, NOTE)


def _samples(model: Model, path: Path, folder: Path) -> list[Sample]:
    """The latest sample of this model's detections."""
    verdicts = read_verdicts(folder / VERDICTS_FILE)
    measured = {verdict.ranking for verdict in verdicts if verdict.purpose == "measure"}
    records = [record for record in read_rankings(folder) if record.digest in measured]
    if not records:
        raise UserError(
            f"{folder} has no random sample, and other verdicts would bias the figures. "
            "Run `aedtk review` again, and judge some under Measure."
        )
    own = [record for record in records if record.model == model.fingerprint]
    unknown = [r for r in records if not r.model and set(r.strata) <= set(model.network.classes)]
    if not own and not unknown:
        last = records[-1].folder
        raise UserError(
            f"The random sample in {folder} is of another model's detections than {path}'s. "
            f"Tune {folder / last if last else 'the model that was reviewed'}."
        )
    if not own:
        say(f"The review had no --model, so its detections are taken to be {path}'s.")
    record = (own or unknown)[-1]
    return samples_of(record.digest, record.strata, verdicts)
