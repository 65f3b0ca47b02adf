"""Self-training on the audio that will be searched.

Cross-correlation with the examples gives the first guesses. A network learns from the sure ones,
and its own detections are the next round's guesses.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from aedtk.config.schema import Plan
from aedtk.data.excerpts import Excerpt
from aedtk.events.decoder import EventDecoder
from aedtk.events.rule import Detection
from aedtk.features.frontend import FrontEnd
from aedtk.inference.excerpts import Example
from aedtk.inference.scores import frame_scores
from aedtk.models.network import Network
from aedtk.review.search.chunks import choose_pool, chunks_of, mark_in, spread
from aedtk.review.search.guesses import Company, Guesser, Sureness, company_of
from aedtk.review.search.templates import Matcher, coarse_levels, contrast_picture
from aedtk.training.batches import Batches
from aedtk.training.distributed import Group
from aedtk.training.sets import Sets
from aedtk.training.statistics import set_normalisation
from aedtk.training.steps import Steps
from aedtk.training.validation import default_decoder

MATCHED_FRAMES, POOL_FRAMES = 1 << 18, 1 << 15
MOST_TEMPLATES = 10  # of a class
ROUNDS, STEPS = 3, 120
BY_TEMPLATE, BY_NETWORK = Sureness(0.85, 0.55), Sureness(0.5, 0.2)
THRESHOLD = 0.45  # self-training drives scores towards 0 and 1, so it matters little
MARK_SHARE = 0.5  # of the guessed events
FEW_MARKS = 50  # more than this earn more steps
PRIOR = 0.05


class SelfTraining:
    """`examples` show how classes go together, which scattered verdicts among `sets` don't."""

    def __init__(
        self, plan: Plan, sets: Sets, examples: Sets, front_end: FrontEnd, device: torch.device
    ) -> None:
        torch.manual_seed(plan.train.seed)
        self.plan, self.classes, self.front_end, self.device = plan, sets.classes, front_end, device
        self.network = Network(plan, sets.classes)
        self.network.start_at(torch.full((len(sets.classes),), PRIOR))
        self.stride = self.network.encoder.stride
        self.frame = front_end.hop * self.stride
        decoder = default_decoder(self.network, sets, front_end.hop)
        company = company_of(examples.strong.reference.events, self.frame)
        rules = [rule._replace(threshold=THRESHOLD) for rule in decoder.rules]
        self.decoder = replace(decoder, rules=rules, exclusive=company is Company.TAKE_TURNS)
        self.guesser = Guesser(sets.classes, self.frame, company)

    def run(
        self, labelled: list[Example], unmarked: list[Example], report: Callable[[str], None]
    ) -> EventDecoder:
        chunks = [chunk for each in labelled + unmarked for chunk in chunks_of(each, self.frame)]
        judged = [chunk for chunk in chunks if chunk.excerpt.regions]
        report("Matching the examples")
        pool, guessed = self._first_guesses(judged, [c for c in chunks if not c.excerpt.regions])
        marks = [mark_in(chunk, region) for chunk in judged for region in chunk.excerpt.regions]
        steps = round(STEPS * np.clip(math.sqrt(len(marks) / FEW_MARKS), 1, 3))
        set_normalisation(self.network, pool, self.front_end)
        for number in range(ROUNDS):
            if number:
                guessed = self._guess(pool)
            count = sum(len(excerpt.events) for excerpt in guessed)
            report(f"Round {number + 1} of {ROUNDS}: learning from {count} sure events")
            examples = [Example(e, chunk.recording) for e, chunk in zip(guessed, pool, strict=True)]
            # What a person has judged is surer than any guess, so it is shown more often.
            repeats = max(1, round(MARK_SHARE * count / len(marks)))
            self._train(examples + marks * repeats, number, steps)
        return self.decoder

    def _first_guesses(
        self, judged: list[Example], others: list[Example]
    ) -> tuple[list[Example], list[Excerpt]]:
        """The pool, and what the templates make of it."""
        others = spread(others, MATCHED_FRAMES * self.frame)
        together = self.guesser.company is Company.TOGETHER
        matcher = Matcher(self._templates(judged), len(self.classes), together)
        matches = {
            id(chunk): matcher.match(contrast_picture(self._frames(chunk), self.stride))
            for chunk in judged + others
        }
        others.sort(key=lambda chunk: -matches[id(chunk)][0].max())
        pool = judged + choose_pool(others, POOL_FRAMES * self.frame)
        return pool, [self.guesser.relabel(c.excerpt, *matches[id(c)], BY_TEMPLATE) for c in pool]

    def _frames(self, chunk: Example) -> np.ndarray:
        rows = chunk.rows(self.front_end.hop)
        return chunk.recording.frames[round(chunk.excerpt.start / self.front_end.hop) : rows.stop]

    def _templates(self, judged: list[Example]) -> list[tuple[torch.Tensor, Detection]]:
        templates, counts = [], np.zeros(len(self.classes))
        for chunk in judged:
            excerpt, frames = chunk.excerpt, self._frames(chunk)
            floor = self._background(excerpt, coarse_levels(frames, self.stride))
            picture = contrast_picture(frames, self.stride, floor)
            for event in excerpt.events:
                label = self.classes.index(event.label)
                is_own = excerpt.start <= (event.onset + event.offset) / 2 < excerpt.stop
                if is_own and counts[label] < MOST_TEMPLATES:
                    counts[label] += 1
                    onset, offset = ((time - excerpt.start) / self.frame for time in event[:2])
                    templates.append((picture, Detection(onset, offset, label, 1)))
        return templates

    def _background(self, excerpt: Excerpt, levels: torch.Tensor) -> torch.Tensor:
        """Each band's median between the examples, or one level for a clip that is all sound."""
        between = torch.ones(levels.shape[1], dtype=torch.bool)
        for onset, offset, *_ in excerpt.events:
            first, last = ((time - excerpt.start) / self.frame for time in (onset, offset))
            between[max(0, int(first)) : math.ceil(last)] = False
        return (
            levels[:, between].median(1, keepdim=True)[0] if between.sum() > 2 else levels.median()
        )

    def _guess(self, pool: list[Example]) -> list[Excerpt]:
        self.network.eval()
        recordings = ((str(number), [self._frames(chunk)]) for number, chunk in enumerate(pool))
        guessed = []
        for number, blocks in frame_scores([self.network], self.front_end.hop, recordings):
            scores = np.concatenate(list(blocks))
            found = list(self.decoder.candidates([scores]))
            excerpt = pool[int(number)].excerpt
            guessed.append(
                self.guesser.relabel(excerpt, scores[:, : len(self.classes)], found, BY_NETWORK)
            )
        return guessed

    def _train(self, examples: list[Example], seed: int, count: int) -> None:
        plan = self.plan.model_copy(
            update={"train": self.plan.train.model_copy(update={"seed": seed})}
        )
        batches = Batches([examples, [], []], self.classes, plan, self.front_end.hop, self.stride)
        steps = Steps(self.network, batches, count, Group(self.device))
        for _ in steps:
            pass
        self.network.load_state_dict(steps.state.average.state_dict())
