"""What the page shows: a candidate with its surroundings, and the state of the review."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from aedtk.data.events import Event
from aedtk.errors import UserError
from aedtk.experiments.report.view import Look, Scale, View, frequency_marks, speed_text, view
from aedtk.review.judging.session import Session
from aedtk.review.judging.verdicts import as_labels, middle

LARGE, SMALL = (1280, 400), (320, 160)  # pixels
LENGTHS_OF_CONTEXT, SECONDS_AROUND_A_POINT = 10, 1.5
MOST_MARKS = 200

Json = dict[str, Any]


def item(session: Session, digest: str, index: int, scale: Scale, zoom: int = 0) -> Json:
    """Each step of `zoom` doubles the time shown."""
    name, event = session.candidate(digest, index)
    ranking = session.rankings[digest]
    about = {"ranking": digest, "index": index, "recording": name, **event._asdict()}
    about |= {"doubtful": ranking.is_doubtful(index), "points": not ranking.typical_length}
    usual = LENGTHS_OF_CONTEXT * ranking.typical_length or SECONDS_AROUND_A_POINT
    seconds = max(usual, 2.5 * (event.offset - event.onset)) * 2.0**zoom
    scale = scale._replace(seconds=seconds)
    try:
        shown = _view(session, session.audio[name], session.ledger.channel, event, scale, LARGE)
    except (UserError, OSError) as error:
        return about | {"problem": str(error)}

    with session.lock:
        verdicts = [verdict for verdict in session.ledger.verdicts if verdict.recording == name]
    confirmed = as_labels(verdicts)[0].get(name, [])
    near = ranking.between(name, shown.start, shown.stop)[:MOST_MARKS]
    others = [ranking[at][1] for at in near if at != index and not ranking.is_doubtful(at)]
    return about | {
        "view": shown._asdict(),
        "frequencies": frequency_marks(shown.top_hertz),
        "speed": speed_text(shown.speed),
        "others": [other[:3] for other in others],
        "confirmed": [
            e[:3] for e in confirmed if e.onset <= shown.stop and e.offset >= shown.start
        ],
    }


def example(session: Session, label: str, scale: Scale) -> Json | None:
    """One of the user's own examples of a class, to compare with."""
    if not (data := session.examples):
        return None
    for id_, events in (data.events or {}).items():
        for event in (event for event in events if event.label == label):
            seconds = 2 * (event.offset - event.onset) or SECONDS_AROUND_A_POINT / 4
            channel, scale = data.channels.get(id_, "auto"), scale._replace(seconds=seconds)
            with suppress(UserError, OSError):
                return _view(session, data.audio[id_], channel, event, scale, SMALL)._asdict()
    return None


def summary(session: Session) -> Json:
    with session.lock:
        verdicts, estimates = session.ledger.verdicts, {e.label: e for e in session.estimates()}
        counts = Counter(verdict.shown.label for verdict in verdicts)
        return {
            "ranking": session.ranking.digest,
            "detections": session.ranking.size,
            "round": session.record.folder and str(session.folder / session.record.folder),
            "folder": str(session.folder),
            "has_examples": bool(session.examples),
            "verdicts": len(verdicts),
            "last": verdicts[-1].time if verdicts else None,
            "classes": [
                {"label": label, "judged": counts[label]}
                | (estimates[label]._asdict() if label in estimates else {})
                for label in session.classes
            ],
        }


def _view(
    session: Session, path: Path, channel: str, event: Event, scale: Scale, size: tuple[int, int]
) -> View:
    """With a model, the picture has its bands and its resolution."""
    look = Look(*size, sound_format="WAV")  # MP3 would start late, and the playhead be off
    if session.plan and not (features := session.plan.features).pretrained:
        look = look._replace(window=features.window, rate=features.sample_rate)
        scale = scale._replace(
            top_hertz=scale.top_hertz or features.high or features.sample_rate / 2
        )
    return view(path, channel, middle(event), scale, look)
