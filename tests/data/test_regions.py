import random

import pytest

from aedtk.data.events import Region
from aedtk.data.regions import covered, restrict, without_unknown


def random_regions(rng):
    times = [sorted(rng.sample(range(21), 2)) for _ in range(rng.randrange(5))]
    return [Region(*pair, rng.choice(["", "a", "b"])) for pair in times]


def seconds(regions, label):
    return {s for r in regions if r.label in ("", label) for s in range(int(r[0]), int(r[1]))}


@pytest.mark.parametrize("label", "abc")
def test_operations_on_regions_equal_those_on_sets_of_seconds(label):
    rng = random.Random(0)
    for _ in range(200):
        one, other = random_regions(rng), random_regions(rng)
        own, others = seconds(one, label), seconds(other, label)
        assert seconds(without_unknown(one, other, "abc", 20), label) == own - others
        assert seconds(restrict(one, covered(other, label)), label) == own & others
