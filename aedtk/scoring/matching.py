"""One-to-one matching of detections to reference events within collars, as sed_eval does it."""

import runpy
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from aedtk.scoring.spans import EventTable, within

COLLAR_SECONDS = 0.2
OFFSET_COLLAR_SHARE = 0.2


def match_events(
    reference: EventTable, detected: EventTable, classes: int
) -> tuple[np.ndarray, int]:
    """The indices of the reference events that were found, and the number of substitutions."""
    graph = defaultdict(list)
    groups = [events.recording * classes + events.label for events in (reference, detected)]
    for wanted, found in _pairs_in_collars(reference, detected, *groups):
        graph[found].append(wanted)
    # The matcher recurses along chains of events with overlapping collars.
    sys.setrecursionlimit(max(sys.getrecursionlimit(), len(graph) + 1000))
    matching = _sed_eval_matcher()(graph)

    # Leftovers whose times agree are substitutions: first come, first served.
    missed = EventTable(*(np.delete(column, list(matching)) for column in reference))
    extra = EventTable(*(np.delete(column, list(matching.values())) for column in detected))
    replaced, replacing = set(), set()
    for wanted, found in _pairs_in_collars(missed, extra, missed.recording, extra.recording):
        if wanted not in replaced and found not in replacing:
            replaced.add(wanted)
            replacing.add(found)
    return np.array(list(matching), np.int64), len(replaced)


def _pairs_in_collars(
    reference: EventTable, detected: EventTable, reference_group: np.ndarray, group: np.ndarray
) -> list[tuple[int, int]]:
    """The sorted (reference, detection) index pairs of one group whose onsets and offsets agree."""
    # Complex numbers sort by real part, then by imaginary part: by group, then by onset.
    onsets = reference_group + 1j * reference.onset
    reach = 1j * (COLLAR_SECONDS + 1e-6)
    wanted, found = within(group + 1j * detected.onset, onsets - reach, onsets + reach)
    collar = np.maximum(COLLAR_SECONDS, OFFSET_COLLAR_SHARE * (reference.offset - reference.onset))
    agree = np.abs(reference.onset[wanted] - detected.onset[found]) <= COLLAR_SECONDS
    agree &= np.abs(reference.offset[wanted] - detected.offset[found]) <= collar[wanted]
    return sorted(zip(wanted[agree].tolist(), found[agree].tolist(), strict=True))


@cache
def _sed_eval_matcher() -> Callable[[dict[int, list[int]]], dict[int, int]]:
    """sed_eval's maximum matching, from its one module that imports nothing.

    `import sed_eval` would load dcase_util too, which takes longer than most scoring does.
    """
    package = find_spec("sed_eval")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("No module named 'sed_eval'")
    module = Path(package.origin).parent / "util" / "event_matching.py"
    return runpy.run_path(str(module))["bipartite_match"]
