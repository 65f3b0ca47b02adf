"""How long a live event takes to come out, and how a shorter delay is shared among its causes."""

import math
from typing import NamedTuple

from aedtk.detection.detector import Detector
from aedtk.errors import UserError
from aedtk.events.edges import CONTEXT, MARK_FRAMES, log_odds
from aedtk.events.pairing import HOPELESS
from aedtk.inference.windows import decoding_geometry

RESAMPLER_SAMPLES = 1400  # about the most that it holds back, at the lower of the two rates
FEWEST_FRAMES = 6  # output frames, shared by `step`, `ahead` and `patience`


class Latency(NamedTuple):
    """`seconds` is the whole delay, and the rest count output frames.

    The network scores `step` frames at a time, hearing `behind` frames before them and `ahead`
    after. With a step of 0, it hears the windows that it would in a file. `patience` is the longest
    wait to see whether an event goes on.
    """

    seconds: float
    step: int = 0
    behind: int = 0
    ahead: int = 0
    patience: float = math.inf


def plan_latency(detector: Detector, sample_rate: int, delay: float | None) -> Latency:
    """The delay that gives a file's events, unless a shorter one is wanted."""
    geometry = decoding_geometry(detector.models[0].network, detector.front_end.hop)
    window, overlap = geometry.length // geometry.stride, geometry.overlap // geometry.stride
    frame, fixed = detector.frame_seconds, _fixed_seconds(detector, sample_rate)
    settling = _settling_frames(detector)
    usual = fixed + (window + settling) * frame
    if delay is None or delay >= usual:
        return Latency(usual)
    least = math.ceil(1000 * (fixed + FEWEST_FRAMES * frame)) / 1000
    if not delay >= least:
        raise UserError(f"This model needs a delay of at least {least:g} s. Ask for that or more.")

    spare = int((delay - fixed) / frame + 1e-6)
    patience = min(settling, max(spare // 3, spare - window))
    budget = min(spare - patience, window - overlap)
    ahead = min(budget, overlap) // 2
    return Latency(delay, budget - ahead, overlap, ahead, patience)


def _fixed_seconds(detector: Detector, sample_rate: int) -> float:
    """What the resampler, the front end and the decoder's filters have to hear first."""
    front_end, decoder = detector.front_end, detector.decoder
    rate = front_end.sample_rate
    resampler = RESAMPLER_SAMPLES / min(rate, sample_rate) if rate != sample_rate else 0
    filters = 1 + max(rule.smoothing for rule in decoder.rules)
    filters += CONTEXT + 2 if decoder.edge_finder() else 0
    return resampler + front_end.delay + filters * detector.frame_seconds


def _settling_frames(detector: Detector) -> int:
    """The silence after which pairing is sure that an event is over."""
    rates = [
        (pairing.level_odds - float(log_odds(0))) / pairing.rule.length
        for pairing in detector.decoder.pairings()
    ]
    return math.ceil(HOPELESS / min(rates)) + MARK_FRAMES if rates else 0
