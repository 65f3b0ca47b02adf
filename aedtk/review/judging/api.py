"""What the page may ask. It names candidates by number, so no request can name a file."""

from typing import Annotated

from pydantic import Field, FiniteFloat, NonNegativeInt, validate_call

from aedtk.data.events import Event
from aedtk.experiments.report.view import Scale
from aedtk.review.judging import items
from aedtk.review.judging.background import Retrainer
from aedtk.review.judging.items import Json
from aedtk.review.judging.session import Session
from aedtk.review.judging.verdicts import Answer, Purpose

CALLS = ("state", "next", "item", "example", "judge", "undo", "retrain")

Zoom = Annotated[int, Field(ge=-3, le=4)]
Truth = tuple[FiniteFloat, FiniteFloat, Annotated[str, Field(max_length=200)]]


class Api:
    def __init__(self, session: Session, scale: Scale) -> None:
        self.session, self.scale, self.retrainer = session, scale, Retrainer(session)

    @validate_call
    def state(self) -> Json:
        training = self.retrainer.state()  # first, so that "done" comes with the new ranking
        return items.summary(self.session) | {"training": training}

    @validate_call
    def next(
        self,
        purpose: Purpose,
        label: str = "",
        zoom: Zoom = 0,
        besides: tuple[str, NonNegativeInt] | None = None,
    ) -> Json | None:
        """`besides` is the candidate on show, whose successor is fetched ahead of time."""
        with self.session.lock:
            ranking = self.session.ranking
            is_own = besides and besides[0] == ranking.digest and besides[1] < len(ranking)
            index = self.session.next(purpose, label, besides[1] if besides and is_own else None)
        return None if index is None else self.item(ranking.digest, index, zoom)

    @validate_call
    def item(self, ranking: str, index: int, zoom: Zoom = 0) -> Json:
        return items.item(self.session, ranking, index, self.scale, zoom)

    @validate_call
    def example(self, label: str) -> Json | None:
        return items.example(self.session, label, self.scale)

    @validate_call
    def judge(
        self, ranking: str, index: int, purpose: Purpose, answer: Answer, truth: Truth | None = None
    ) -> Json:
        verdict = self.session.judge(ranking, index, purpose, answer, truth and Event(*truth))
        return {"time": verdict.time, "state": self.state()}

    @validate_call
    def undo(self, time: str) -> Json:
        """Also gives the number of the candidate to show again, if it is still ranked."""
        verdict, again = self.session.undo(time), None
        if ranking := self.session.rankings.get(verdict.ranking):
            near = ranking.between(verdict.recording, *verdict.shown[:2])
            again = next((index for index in near if ranking[index][1] == verdict.shown), None)
        about = {"ranking": verdict.ranking, "index": again, "purpose": verdict.purpose}
        return about | {"answer": verdict.answer, "state": self.state()}

    @validate_call
    def retrain(self) -> Json:
        self.retrainer.start()
        return self.state()
