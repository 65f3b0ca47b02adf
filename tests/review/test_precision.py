"""The intervals against simulated detections whose truth is known."""

from collections import Counter

import numpy as np
import pytest
from scipy.stats import binomtest

from aedtk import Event
from aedtk.review.judging.precision import Sample
from aedtk.review.judging.ranking import Ranking
from aedtk.review.judging.sampling import next_to_measure
from aedtk.review.judging.verdicts import Verdict

SIZE, TRIALS = 4000, 300
# How confidences are spread, as a beta distribution, and the chance of being right at each.
DETECTORS = {
    "good": ((8, 1), lambda c: c**0.5),
    "mostly junk": ((1, 6), lambda c: np.minimum(1.5 * c, 1)),
    "blind": ((1, 1), lambda c: 0.7 + 0 * c),
    "sharp": ((0.5, 0.5), lambda c: 1 / (1 + np.exp(20 * (0.5 - c)))),
    "wrong where it is sure": ((8, 1), lambda c: np.where(c > 0.85, 0.5, 1)),
}


def verdict(event, answer, ranking=""):
    return Verdict("", "a.wav", event, answer, "measure", ranking, None)


def simulate(detector, count, unsure=0.0):
    """The confidences, the truth, and samples with the bands' shares that the page would take."""
    (shape, chance), rng = DETECTORS[detector], np.random.default_rng(0)
    confidences = rng.beta(*shape, SIZE)
    truth = rng.random(SIZE) < chance(confidences)
    events = [Event(at, at + 1, "a", c) for at, c in enumerate(confidences.tolist())]
    ranking, given = Ranking({"a.wav": events}), []
    for _ in range(count):
        index = next_to_measure(ranking, ranking.bands, given, None)
        given.append(verdict(events[index], "right", ranking.digest))
    band_of = {index: at for at, band in enumerate(ranking.bands) for index in band.members}
    shares = Counter(band_of[each.shown.onset] for each in given)

    def answer(index):  # the reviewer doubts only wrong ones, which is the worst case
        return "right" if truth[index] else "unsure" if rng.random() < unsure else "wrong"

    def sample():
        chosen = [rng.choice(ranking.bands[at].members, n, False) for at, n in shares.items()]
        verdicts = [verdict(events[i], answer(i)) for i in np.concatenate(chosen)]
        return Sample("a", ranking.strata(), verdicts)

    return confidences, truth, [sample() for _ in range(TRIALS)]


@pytest.mark.parametrize("detector", DETECTORS)
@pytest.mark.parametrize(("count", "unsure"), [(15, 0), (100, 0), (60, 0.5)])
def test_intervals_cover_the_true_precision(detector, count, unsure):
    _, truth, samples = simulate(detector, count, unsure)
    precision, low, high = np.array([sample.estimate()[4:] for sample in samples], float).T
    assert np.mean((low <= truth.mean()) & (truth.mean() <= high)) >= 0.94
    if count == 100:
        assert abs(precision.mean() - truth.mean()) < 0.01 and np.mean(high - low) < 0.26


@pytest.mark.parametrize("detector", ["good", "mostly junk", "sharp"])
def test_a_chosen_threshold_gives_about_the_precision_and_lies_in_its_interval(detector):
    confidences, truth, samples = simulate(detector, 100)
    chosen = [found for sample in samples[:100] if (found := sample.reaching(0.9))]
    real = np.array([truth[confidences >= found.least].mean() for found in chosen])
    assert len(chosen) > 50 and real.mean() > 0.85
    assert np.mean([f.low <= p <= f.high for f, p in zip(chosen, real, strict=True)]) >= 0.92


def test_one_band_gives_the_exact_binomial_interval_and_a_missing_band_no_estimate():
    verdicts = [verdict(Event(0, 1, "a", 0.9), a) for a in ["right"] * 17 + ["wrong"] * 3]
    found = Sample("a", {"a": [(0.5, 1000)]}, verdicts).estimate()
    assert found[4:] == pytest.approx((0.85, *binomtest(17, 20).proportion_ci()))
    assert Sample("a", {"a": [(0.2, 9), (0.5, 1000)]}, verdicts).estimate().precision is None
