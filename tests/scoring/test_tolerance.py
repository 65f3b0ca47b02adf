import pytest

from aedtk.data.events import Event
from aedtk.scoring.tolerance import suited_tolerance


@pytest.mark.parametrize(
    ("length", "spacing", "collar"),
    [
        (0.002, 0.1, 0.0004),
        (0.085, 0.1, 0.017),
        (3, 5, 0.2),
        (120, 200, 2.4),
        (0, 0.5, 0.05),
        (0, 0.02, 0.005),
    ],
)
def test_the_collar_follows_the_events(length, spacing, collar):
    # Class b's onsets lie just behind class a's, which must not count as a spacing.
    events = [
        Event(k * spacing + delay, k * spacing + delay + length, label)
        for k in range(9)
        for label, delay in (("a", 0), ("b", spacing / 100))
    ]
    tolerance = suited_tolerance({"x": events, "y": events, "odd": [Event(0, 999, "a")]})
    assert (tolerance.collar, tolerance.onsets) == (collar, length == 0)


def test_too_few_events_get_the_usual_collars():
    assert suited_tolerance({"x": []})[:2] == (0.2, False)
    assert suited_tolerance({"x": [Event(1, 1, "a")]})[:2] == (0.05, True)
