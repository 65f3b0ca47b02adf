"""Which detection to show next. It follows from the verdicts, so a restart changes nothing."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from aedtk.data.regions import covered, overlaps
from aedtk.review.judging.ranking import Band, Ranking
from aedtk.review.judging.verdicts import Verdict, middle, region_of

PRIOR_VERDICTS = 2  # what a band's nearness to the threshold counts for


def next_to_measure(
    ranking: Ranking, bands: Sequence[Band], verdicts: Sequence[Verdict], besides: int | None
) -> int | None:
    """A stratified random sample. Classes take turns, and a band's share follows the square root
    of its size, so that both the bulk and the rare confidences are seen."""
    sample = [v for v in verdicts if v.purpose == "measure" and v.ranking == ranking.digest]
    taken = {(verdict.recording, verdict.shown) for verdict in sample}
    taken |= set() if besides is None else {ranking[besides]}
    bands = [band for band in bands if not band.is_doubtful]
    place = _Places(bands)
    in_band = Counter(place(event.label, event.confidence) for _, event in taken)
    in_class = Counter(event.label for _, event in taken)

    def turn(at: int) -> tuple[int, float]:
        return in_class[bands[at].label], in_band[at] / math.sqrt(len(bands[at].members))

    members = (index for at in sorted(range(len(bands)), key=turn) for index in bands[at].members)
    return next((int(index) for index in members if ranking[index] not in taken), None)


def next_to_improve(
    ranking: Ranking, bands: Sequence[Band], verdicts: Sequence[Verdict], besides: int | None
) -> int | None:
    """From the band where the model has most often been corrected, at first the one nearest its
    threshold. Each verdict makes its band less urgent, so that none takes them all."""
    place, seen, errors = _Places(bands), Counter[int | None](), Counter[int | None]()
    for verdict in verdicts:
        if verdict.ranking == ranking.digest and verdict.answer != "missed":
            seen[at := place(verdict.shown.label, verdict.shown.confidence)] += 1
            errors[at] += at is not None and _corrects(verdict, bands[at])
    if besides is not None:
        seen[place(*ranking[besides][1][2:])] += 1
    regions = defaultdict(list)
    for verdict in verdicts:
        for event in filter(None, (verdict.shown, verdict.truth)):
            regions[verdict.recording, event.label].append(region_of(event))
    judged = {key: covered(listed) for key, listed in regions.items()}

    def urgency(at: int) -> float:
        expected = errors[at] + PRIOR_VERDICTS * bands[at].doubt / 2
        return expected / (seen[at] + PRIOR_VERDICTS) / math.sqrt(seen[at] + 1)

    def is_open(index: int) -> bool:
        name, event = ranking[index]
        stretches = judged.get((name, event.label), [])
        return index != besides and not overlaps(stretches, middle(event), middle(event))

    # Backwards, so that the random sample seldom asks about the same detections.
    order = sorted(range(len(bands)), key=urgency, reverse=True)
    return next((int(i) for at in order for i in bands[at].members[::-1] if is_open(i)), None)


def _corrects(verdict: Verdict, band: Band) -> bool:
    if band.is_doubtful:
        return verdict.answer == "right"
    is_as_shown = verdict.truth and verdict.truth[:3] == verdict.shown[:3]
    return verdict.answer != "unsure" and not is_as_shown


class _Places:
    """Finds the position of the band that holds a confidence."""

    def __init__(self, bands: Iterable[Band]) -> None:
        self.lows = sorted((band.label, band.low, at) for at, band in enumerate(bands))

    def __call__(self, label: str, confidence: float | None) -> int | None:
        below = bisect_right(self.lows, (label, confidence or 0, math.inf)) - 1
        return self.lows[below][2] if below >= 0 and self.lows[below][0] == label else None
