"""The front end: its rate, band, window, hop and bands."""

import math

import numpy as np

from aedtk.config.draft import Draft
from aedtk.config.schema import DEFAULTS
from aedtk.data.audio import audio_info, resample
from aedtk.errors import UserError
from aedtk.training.planning.pilot import Pilot
from aedtk.training.planning.survey import Snippet, occupied_band, sample_audio
from aedtk.training.planning.timing import Scale, duration, time_scale
from aedtk.training.sets import LabelledSet, Sets

KEYS = [f"features.{key}" for key in ("sample_rate", "window", "hop", "n_fft", "bands")]
TRAIN_SNIPPETS, VALID_SNIPPETS = 300, 150
HEADROOM = 1.25  # above the highest occupied frequency
LEAST_WINDOW_SAMPLES = 128
FINE_WINDOW, FINE_BANDS = 0.128, 256
# A costlier or less varied candidate must leave at most this share of the error, and gain this.
ERROR_SHARE, LEAST_GAIN = 0.7, 0.04
NO_CONTRAST = "No band tells the labelled sounds from the rest of the audio"


def plan_front_end(draft: Draft, sets: Sets) -> None:
    """The one part of planning that reads audio."""
    source = sets.strong if len(sets.strong.reference.events.label) else sets.weak
    if all(key in draft for key in KEYS) and "augment.band_shift" in draft:
        return
    recorded = _highest_rate(source)
    scale = time_scale(sets, recorded)
    snippets = sample_audio(source, recorded, scale.frame, TRAIN_SNIPPETS)
    if not all(key in draft for key in KEYS):
        _plan_band(draft, source, snippets, recorded, scale)
    _plan_hop(draft, scale)
    _run_pilot(draft, source, sets.valid, snippets, recorded, scale)


def _highest_rate(source: LabelledSet) -> int:
    """Of the recordings that hold labelled sounds. A class may live in the top of just one."""
    holders = np.unique(source.reference.events.recording).tolist()
    paths = {source.sources[at].audio[source.excerpts[at].recording] for at in holders}
    return max(audio_info(path).rate for path in paths)


def _plan_band(
    draft: Draft, source: LabelledSet, snippets: list[Snippet], recorded: int, scale: Scale
) -> None:
    band = occupied_band(snippets, recorded, scale.frame) if snippets else (0, 0)
    if band is None and source.reference.has_times:
        raise UserError(
            f"The labelled audio of {source.sources[0].path} is silent, so it has no band to learn "
            "from. Check the recordings, and prep-data's --channel."
        )
    low, high = band or (0, 0)
    reason = f"The classes stand out from {low:.0f} to {high:.0f} Hz"
    if not source.reference.has_times:
        low, high, reason = 0, recorded / 2, "Tags don't show which bands a class fills"
    elif not high:
        high, reason = recorded / 2, NO_CONTRAST
    if "features.sample_rate" in draft:
        return  # a rate that the user has set is meant with all of its bands
    high, rate = (
        max(high, (draft["features.high"] or 0) / HEADROOM, draft["features.low"]),
        recorded,
    )
    while rate % 2 == 0 and rate / 4 >= HEADROOM * high and rate * scale.frame >= 256:
        rate //= 2
    hop = draft.get("features.hop", 1)
    if not math.isclose(hop * rate, round(hop * rate)):
        whole = (r for r in range(rate, 2 * rate + 1000) if math.isclose(hop * r, round(hop * r)))
        rate = next(whole, DEFAULTS["features.sample_rate"])
    draft.choose("features.sample_rate", rate, f"Recorded at up to {recorded} Hz. {reason}")
    # Mel bands are evenly spaced below 1 kHz, where there is little to save.
    draft.choose("features.low", round(low / 2) if low > 2000 else 0, reason)
    draft.choose(
        "features.high", round(HEADROOM * high) if 2 * HEADROOM * high < rate else None, reason
    )


def _plan_hop(draft: Draft, scale: Scale) -> None:
    rate, hops = draft["features.sample_rate"], 4 if scale.frame > 0.05 else 2
    if "model.time_pool" in draft:
        hops = math.prod(draft["model.time_pool"])
    samples = min(max(1, round(scale.frame / hops * rate)), _longest_window(draft))
    reason = f"{scale.reason}, so an output frame lasts {duration(scale.frame)}"
    draft.choose("features.hop", samples / rate, reason)


def _run_pilot(
    draft: Draft,
    train: LabelledSet,
    valid: LabelledSet,
    snippets: list[Snippet],
    recorded: int,
    scale: Scale,
) -> None:
    """Labels can't show whether classes differ by small steps of pitch, so candidates are tried."""
    rate, hop = draft["features.sample_rate"], draft["features.hop"]
    window = max(2 * hop, min(LEAST_WINDOW_SAMPLES / rate, scale.shortest / 3), 16 / rate)
    usual = _with_window(draft, window, 64, "Two hops, or longer where that is few samples")
    long = min(FINE_WINDOW * max(1, scale.frame / 0.08), scale.shortest / 2)
    fine = _with_window(draft, max(long, window), FINE_BANDS, "")
    finer = fine["features.bands"] > usual["features.bands"]
    chosen, shift = usual, usual["augment.band_shift"]
    if len(train.classes) > 1 and snippets and (finer or "augment.band_shift" not in draft):
        held_out = sample_audio(valid, rate, scale.frame, VALID_SNIPPETS) if valid.excerpts else []
        at_rate = [s._replace(samples=_resampled(s.samples, recorded, rate)) for s in snippets]
        span = fine["features.window"]
        pilot = Pilot(at_rate, held_out or at_rate, usual.plan().features, scale.frame, span)
        errors = {f"{usual['features.bands']} bands, shifted": (best := pilot.error(shift))}
        if "augment.band_shift" not in draft:
            errors["not shifted"] = pilot.error(0)
            if _clearly_less(errors["not shifted"], best):
                best, shift = errors["not shifted"], 0
        if finer:
            pilot = Pilot(at_rate, held_out or at_rate, fine.plan().features, scale.frame, span)
            errors[f"{fine['features.bands']} bands"] = error = pilot.error(0)
            if _clearly_less(error, best):
                chosen, shift = fine, 0
        reason = "The pilot's errors: " + "; ".join(f"{k} {v:.2f}" for k, v in errors.items())
        draft.choose("augment.band_shift", shift, reason)
        for key in ("features.window", "features.bands") if chosen is fine else ():
            draft.choose(key, fine[key], reason)
    for key in KEYS:
        draft.choose(key, chosen[key], chosen.reasons[key])


def _clearly_less(error: float, other: float) -> bool:
    return error < min(ERROR_SHARE * other, other - LEAST_GAIN)


def _resampled(samples: np.ndarray, source: int, target: int) -> np.ndarray:
    return np.concatenate(list(resample([samples], source, target)))


def _with_window(draft: Draft, seconds: float, most_bands: int, reason: str) -> Draft:
    """A copy with this window, and the bands and FFT size that go with it."""
    draft, rate = draft.copy(), draft["features.sample_rate"]
    samples = min(round(seconds * rate), _longest_window(draft))
    samples = round(draft.choose("features.window", samples / rate, reason) * rate)
    resolved = int(np.clip(2 ** round(math.log2(max(1, samples / 4))), 16, most_bands))
    least = draft.get("model.bands", math.prod(draft.get("model.band_pool", [])))
    bands = draft.choose(
        "features.bands", max(resolved, least), "As many as the window can resolve"
    )
    # Mel bands are at their narrowest at the bottom, and each needs a bin.
    low, high = draft["features.low"], draft["features.high"] or rate / 2
    narrowest = (_mel(high) - _mel(low)) / (bands + 1) * max(200 / 3, low * math.log(6.4) / 27)
    needed = max(samples, draft["features.hop"] * rate, 0.6 * rate / narrowest, 16)
    size = min(2 ** math.ceil(math.log2(needed) - 1e-9), 65536)
    draft.choose("features.n_fft", size, "Holds the window, and gives every band a bin")
    return draft


def _longest_window(draft: Draft) -> int:
    return draft.get("features.n_fft", 65536)


def _mel(hertz: float) -> float:
    return hertz * 3 / 200 if hertz < 1000 else 15 + 27 * math.log(hertz / 1000) / math.log(6.4)
