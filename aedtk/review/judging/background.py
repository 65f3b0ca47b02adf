"""Retraining beside the page, which asks how far it has come."""

import traceback
from concurrent.futures import CancelledError
from threading import Lock, Thread

from aedtk.console import say
from aedtk.errors import UserError
from aedtk.review.judging.session import Session


class Retrainer:
    def __init__(self, session: Session) -> None:
        self.session, self.message, self.has_failed = session, "", False
        self._thread, self._lock, self._is_stopping = Thread(), Lock(), False

    def state(self) -> dict[str, object]:
        running = self._thread.is_alive()
        return {"running": running, "message": self.message, "failed": self.has_failed}

    def start(self) -> None:
        with self._lock:
            if not self._thread.is_alive():
                self.message, self.has_failed = "Starting", False
                self._thread = Thread(target=self._run)
                self._thread.start()

    def stop(self) -> None:
        """Give up at the next report of progress."""
        self._is_stopping = True
        if self._thread.is_alive():
            say("Waiting for the retraining to stop. The verdicts are saved.")
            self._thread.join()

    def _report(self, message: str) -> None:
        if self._is_stopping:
            raise CancelledError
        self.message = message

    def _run(self) -> None:
        try:
            self.message = (
                f"The new model and its detections are in {self.session.retrain(self._report)}"
            )
        except CancelledError:
            return
        except Exception as error:  # the page must learn of any failure, and the review goes on
            if not isinstance(error, UserError | OSError):
                traceback.print_exc()
            self.message, self.has_failed = str(error) or type(error).__name__, True
        say(self.message)
