"""`aedtk detect MODEL -`: printing a stream's events as they end."""

import json
import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from aedtk.console import say
from aedtk.data.audio.live import Stream
from aedtk.data.events import Event
from aedtk.data.labels.write import EVENTS_HEADER, event_fields, event_row
from aedtk.detection.detector import Detector
from aedtk.detection.live import Listener


def print_live_events(detector: Detector, stream: Stream, delay: float | None, format: str) -> None:
    """Until the stream ends or Ctrl-C. JSON has one event a line."""
    listener = Listener(detector, stream.rate, delay)
    say(
        f"Listening at {stream.rate} Hz. An event comes out within about {listener.delay:.3g} s of "
        "its end" + ("." if delay else "; --delay lowers that.")
    )

    def show(events: Iterable[Event]) -> None:
        for event in events:
            row = "\t".join(event_row(stream.name, event))
            print(json.dumps(event_fields(event)) if format == "json" else row, flush=True)

    if format == "tsv":
        print(*EVENTS_HEADER, "confidence", sep="\t", flush=True)
    try:
        for block in stream.blocks:
            with _uninterrupted():
                show(listener.feed(block))
    finally:  # whatever ends the stream, the events of its last seconds are still held
        with suppress(BrokenPipeError):
            show([] if listener.is_over else listener.finish())


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C and `kill` until the block has ended."""
    caught: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: caught.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if caught:
        signal.raise_signal(caught[0])
