"""Collecting every problem of an input, so that one run reports them all."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from aedtk.errors import UserError

MOST_CAUSES = 10
EXAMPLES = 3  # of each cause

_SENTENCE_END = re.compile(r"(?<=[.?]) (?=[A-Z][a-z])")


class Problems(UserError):
    """Messages that name a place and end with a remedy. `check` raises them as one error.

    Messages with the same remedy have the same cause, and are shown as a few examples and a count.
    """

    def __init__(self) -> None:
        super().__init__()
        self.examples: dict[str, list[str]] = {}  # by cause
        self.counts: Counter[str] = Counter()

    @property
    def count(self) -> int:
        return self.counts.total()

    @property
    def shown(self) -> list[str]:
        return [message for messages in self.examples.values() for message in messages]

    def add(self, message: str) -> None:
        self._add(re.sub(r"\d+", "", _remedy(message)), [message], 1)

    @contextmanager
    def collect(self) -> Iterator[None]:
        """End the block at a user's mistake, keep its message and carry on."""
        try:
            yield
        except Problems as others:
            for cause, count in others.counts.items():
                self._add(cause, others.examples.get(cause, []), count)
        except UserError as error:
            self.add(str(error))

    def check(self) -> None:
        if self.count:
            raise self

    def lines(self) -> Iterator[str]:
        for cause, messages in self.examples.items():
            if self.counts[cause] == 1:
                yield messages[0]
                continue
            yield from (text.removesuffix(" " + _remedy(text)) for text in messages)
            more = self.counts[cause] - len(messages)
            count = f"And {more} more like these. " if more else ""
            yield f"  {count}{_remedy(messages[0])}"
        if others := self.counts[""]:
            yield f"And {others} more of other kinds."

    def __str__(self) -> str:
        heading = [f"{self.count} problems:"] if self.count > 1 else []
        return "\n  ".join([*heading, *self.lines()])

    def _add(self, cause: str, messages: list[str], count: int) -> None:
        if cause in self.examples or (cause and len(self.examples) < MOST_CAUSES):
            self.examples[cause] = (self.examples.get(cause, []) + messages)[:EXAMPLES]
            self.counts[cause] += count
        else:
            self.counts[""] += count


def _remedy(message: str) -> str:
    return _SENTENCE_END.split(message)[-1]
