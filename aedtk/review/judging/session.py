"""A review in progress: the ranking that is being judged, and what can be done to it."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from itertools import count
from pathlib import Path
from threading import RLock

from aedtk.config.schema import Plan
from aedtk.console import say
from aedtk.data.datadir import read_datadir, write_datadir
from aedtk.data.events import Event
from aedtk.data.labels.classes import clean_label
from aedtk.data.tables import save_csv
from aedtk.errors import UserError, some
from aedtk.models.model import Model, model_file
from aedtk.review.archive import Archive, read_detections
from aedtk.review.judging.folder import (
    PRECISION_FILE,
    Ledger,
    RankingRecord,
    note_ranking,
    read_rankings,
)
from aedtk.review.judging.precision import Estimate, samples_of
from aedtk.review.judging.ranking import Ranking
from aedtk.review.judging.retraining import DOUBTFUL, FOUND, retrain
from aedtk.review.judging.sampling import next_to_improve, next_to_measure
from aedtk.review.judging.verdicts import Answer, Purpose, Verdict

EXAMPLES = "examples"  # in the folder of a model that search made


class OutdatedError(UserError):
    """Another tab, or retraining, has overtaken what a page asks for."""


class Session:
    """Several threads may call it. Its maker holds the folder's lock."""

    def __init__(
        self,
        archive: Archive,
        folder: Path,
        model: Path | None = None,
        examples: Path | None = None,
        channel: str = "auto",
    ) -> None:
        self.audio, self.folder, self.lock = archive.audio, folder, RLock()
        self.rankings: dict[str, Ranking] = {}
        self.plan: Plan | None = None
        if model and not examples and (beside := model_file(model).with_name(EXAMPLES)).exists():
            examples = beside
        self.examples = read_datadir(examples) if examples else None
        given = Ranking(archive.events)
        if not len(given):
            raise UserError("There are no detections to review. Detect with a lower --threshold.")
        self.origin = given.digest
        rounds = [r.folder for r in read_rankings(folder) if r.origin == self.origin and r.folder]
        self.ledger = Ledger(folder, self.audio, channel)
        if rounds and (folder / rounds[-1] / FOUND).exists():
            say(f"Going on with the retrained model's detections, {folder / rounds[-1] / FOUND}")
            self._use_round(rounds[-1])
        else:
            self._use(given, model, "")

    @property
    def classes(self) -> list[str]:
        """The ranking's, then others that the examples or the verdicts have."""
        added = [verdict.truth.label for verdict in self.ledger.verdicts if verdict.truth]
        known = self.examples.classes if self.examples else []
        return list(dict.fromkeys([*self.ranking.classes, *known, *added]))

    def next(self, purpose: Purpose, label: str = "", besides: int | None = None) -> int | None:
        """The candidate to show, of one class or any, as if `besides` had been judged."""
        choose = next_to_measure if purpose == "measure" else next_to_improve
        with self.lock:
            bands = [band for band in self.ranking.bands if label in ("", band.label)]
            return choose(self.ranking, bands, self.ledger.verdicts, besides)

    def candidate(self, ranking: str, index: int) -> tuple[str, Event]:
        if ranking not in self.rankings or not 0 <= index < len(self.rankings[ranking]):
            raise OutdatedError("That detection is from an earlier ranking, so it was passed over.")
        return self.rankings[ranking][index]

    def judge(
        self, ranking: str, index: int, purpose: Purpose, answer: Answer, truth: Event | None = None
    ) -> Verdict:
        """`truth` is what is really there: for `right` with moved edges, `other` and `missed`."""
        with self.lock:
            name, shown = self.candidate(ranking, index)
            if answer in ("wrong", "unsure"):
                truth = None
            else:
                truth = self._checked(name, truth or shown)
                if answer == "missed":  # nobody sampled it, so it measures nothing
                    shown, purpose = truth, "improve"
                else:
                    answer = "right" if truth.label == shown.label else "other"
            time = datetime.now().astimezone().isoformat(timespec="microseconds")
            verdict = Verdict(time, name, shown, answer, purpose, ranking, truth)
            if any(_subject(other) == _subject(verdict) for other in self.ledger.verdicts):
                raise OutdatedError("That one already has a verdict, which stays.")
            self._save([*self.ledger.verdicts, verdict])
            return verdict

    def undo(self, time: str) -> Verdict:
        with self.lock:
            verdicts = list(self.ledger.verdicts)
            if not (places := [at for at, verdict in enumerate(verdicts) if verdict.time == time]):
                raise OutdatedError("That verdict has been undone already.")
            undone = verdicts.pop(places[-1])
            self._save(verdicts)
            return undone

    def estimates(self) -> list[Estimate]:
        with self.lock:
            samples = samples_of(self.ranking.digest, self.record.strata, self.ledger.verdicts)
        return [sample.estimate() for sample in samples]

    def retrain(self, report: Callable[[str], None]) -> Path:
        """Learn from the examples and verdicts, then go on with the new model's detections."""
        with self.lock:
            judged = self.ledger.as_data(self.ledger.verdicts)
        sets = [data for data in (self.examples, judged) if data and data.audio]
        if not judged.audio or not any(e for data in sets for e in (data.events or {}).values()):
            raise UserError("There is nothing new to learn from yet. Mark some detections right.")
        rounds = (self.folder / f"round{number}" for number in count(1))
        folder = next(path for path in rounds if not (path / FOUND).exists())
        if self.examples:  # so that a review that starts from this model finds them
            write_datadir(replace(self.examples, path=folder / EXAMPLES))
        retrain(sets, self.audio, self.ledger.channel, folder, report, self.plan)
        report("Ranking the detections")
        self._use_round(folder.name)
        return folder

    def _use_round(self, name: str) -> None:
        tables = [read_detections(self.folder / name / f, self.audio) for f in (FOUND, DOUBTFUL)]
        self._use(Ranking(*tables), self.folder / name, name)

    def _use(self, ranking: Ranking, path: Path | None, folder: str) -> None:
        model = Model.load(path) if path else None
        if model and (unknown := sorted(set(ranking.classes) - set(model.network.classes))):
            raise UserError(f"{path} has no class {some(unknown)}. Give the model that was used.")
        about = {
            "origin": self.origin,
            "folder": folder,
            "model": model.fingerprint if model else "",
        }
        with self.lock:
            self.record = RankingRecord(digest=ranking.digest, strata=ranking.strata(), **about)
            note_ranking(self.folder, self.record)
            # An open page may still show a candidate of the ranking before.
            self.rankings = dict(list(self.rankings.items())[-1:]) | {ranking.digest: ranking}
            self.ranking, self.plan = ranking, model.network.plan if model else None
            self._save_estimates()

    def _checked(self, name: str, event: Event) -> Event:
        """The event inside its recording, with its class spelt as it is known."""
        label, end = clean_label(event.label), self.ledger.duration(name)
        if not label or not 0 <= event.onset <= min(event.offset, end):
            raise UserError("An event needs a class, and times that lie in its recording.")
        label = next(
            (known for known in self.classes if known.casefold() == label.casefold()), label
        )
        return Event(round(event.onset, 6), round(min(event.offset, end), 6), label)

    def _save(self, verdicts: list[Verdict]) -> None:
        self.ledger.save(verdicts)
        self._save_estimates()

    def _save_estimates(self) -> None:
        header = ["class", "least_confidence", "detections", "verdicts", "precision", "low", "high"]
        rows = [[round(c, 4) if isinstance(c, float) else c for c in e] for e in self.estimates()]
        save_csv(self.folder / PRECISION_FILE, [header, *rows])


def _subject(verdict: Verdict) -> object:
    return verdict.recording, verdict.shown, verdict.purpose, verdict.ranking
