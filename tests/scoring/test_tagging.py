import math

import numpy as np
import pytest
from scipy.optimize import brentq
from sklearn import metrics

from aedtk.scoring.tagging import average_precision, score_tags


@pytest.mark.parametrize("seed", range(10))
def test_figures_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    truth = rng.random((60, 3)) < 0.4
    values = (0.3 * truth + 0.7 * rng.random(truth.shape)).round(1 if seed % 2 else 9)
    reference = {
        str(i): [t for t, on in zip("abc", row, strict=True) if on] for i, row in enumerate(truth)
    }
    scores = {str(i): dict(zip("abc", row, strict=True)) for i, row in enumerate(values)}
    ours = score_tags(reference, scores)
    assert ours["map"] == pytest.approx(metrics.average_precision_score(truth, values))
    assert ours["auc"] == pytest.approx(metrics.roc_auc_score(truth, values))
    for average in ("macro", "micro"):
        peer = metrics.f1_score(truth, values > 0.5, average=average)
        assert ours[f"{average}_f1"] == pytest.approx(peer)
    alarms, hits, _ = metrics.roc_curve(truth[:, 0], values[:, 0])
    crossing = brentq(lambda rate: 1 - rate - np.interp(rate, alarms, hits), 0, 1)
    assert ours["per_class"]["a"]["eer"] == pytest.approx(crossing)
    assert ours["accuracy"] is None


def test_a_tag_without_positives_or_negatives_is_undefined_and_not_averaged():
    reference = {"x": ["always", "dog"], "y": ["always"]}
    scores = {"x": {"always": 1, "dog": 0.9, "never": 0}, "y": {"always": 1, "dog": 0.1}}
    ours = score_tags(reference, scores)
    assert [tag["eer"] for tag in ours["per_class"].values()] == [None, 0, None]
    assert (ours["eer"], ours["map"], ours["tags_covered"]) == (0, 1, 1)
    assert math.isnan(average_precision(np.array([0.2, 0.4]), np.zeros(2)))
    assert math.isnan(average_precision(np.zeros(0), np.zeros(0)))


def test_accuracy_when_every_clip_has_one_tag():
    reference = {"right": ["a"], "wrong": ["b"], "tied": ["a"]}
    scores = {"right": {"a": 0.2, "b": 0.1}, "wrong": {"a": 1, "b": 0}, "tied": {"a": 1, "b": 1}}
    assert score_tags(reference, scores)["accuracy"] == 0.5


def test_f1_follows_the_systems_own_decisions():
    reference = {"x": ["a"], "y": []}
    scores = {"x": {"a": 0.2}, "y": {"a": 0.1}}
    assert score_tags(reference, scores)["macro_f1"] == 0
    assert score_tags(reference, scores, decisions=reference)["macro_f1"] == 1
