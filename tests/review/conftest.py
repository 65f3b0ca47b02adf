"""Reviews of made-up detections in the toy corpus."""

import threading
from contextlib import ExitStack

import pytest

from aedtk import Event
from aedtk.detection.destination import find_recordings
from aedtk.experiments.report.view import Scale
from aedtk.review.archive import Archive
from aedtk.review.judging.api import Api
from aedtk.review.judging.server import Server
from aedtk.review.judging.session import Session


@pytest.fixture
def archive(toy):
    """Each recording has a `low` at 1 s and a `high` at 2.5 s. Confidence rises with its number."""
    audio = find_recordings([toy.root / "audio"])
    return Archive(
        audio,
        {
            name: [Event(1, 1.5, "low", 0.3 + at / 100), Event(2.5, 3, "high", 0.4 + at / 100)]
            for at, name in enumerate(audio)
        },
    )


@pytest.fixture
def session(archive, tmp_path):
    return Session(archive, tmp_path / "verdicts")


@pytest.fixture
def serve():
    """Starts a session's server in a thread."""
    with ExitStack() as cleanup:

        def start(session):
            server = Server(Api(session, Scale()))
            (thread := threading.Thread(target=server.run)).start()
            cleanup.callback(thread.join)
            cleanup.callback(server.stop)
            return server

        yield start
