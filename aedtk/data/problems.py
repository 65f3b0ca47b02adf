"""Collecting every problem of an input, so that one run reports them all."""

from collections.abc import Iterator
from contextlib import contextmanager

from aedtk.errors import UserError

MOST_SHOWN = 30


class Problems(UserError):
    """Messages that each name a place and a remedy. `check` raises them as one error."""

    def __init__(self) -> None:
        super().__init__()
        self.shown: list[str] = []
        self.count = 0

    def add(self, message: str) -> None:
        self.count += 1
        if len(self.shown) < MOST_SHOWN:
            self.shown.append(message)

    @contextmanager
    def collect(self) -> Iterator[None]:
        """End the block at a user's mistake, keep its message and carry on."""
        try:
            yield
        except Problems as others:
            self.count += others.count
            self.shown = (self.shown + others.shown)[:MOST_SHOWN]
        except UserError as error:
            self.add(str(error))

    def check(self) -> None:
        if self.count:
            raise self

    def __str__(self) -> str:
        if self.count == 1:
            return self.shown[0]
        rest = [f"and {self.count - len(self.shown)} more"] if self.count > MOST_SHOWN else []
        return "\n  ".join([f"{self.count} problems:", *self.shown, *rest])
