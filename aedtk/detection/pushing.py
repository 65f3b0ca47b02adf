"""Feeding a pipeline of generators from outside, one item at a time."""

import weakref
from collections.abc import Callable, Iterator
from queue import SimpleQueue
from threading import Thread
from typing import Generic, TypeVar

In = TypeVar("In")
Out = TypeVar("Out")


class Pushed(Generic[In, Out]):
    """The pipeline pulls its input, so it lives in a thread, which runs only during `send`."""

    def __init__(self, pipeline: Callable[[Iterator[In]], Iterator[Out]]) -> None:
        self.is_over = False
        self._inputs: SimpleQueue[In | Exception | None] = SimpleQueue()
        self._replies: SimpleQueue[list[Out] | Exception] = SimpleQueue()
        Thread(target=_run, args=(pipeline, self._inputs, self._replies), daemon=True).start()
        weakref.finalize(self, self._inputs.put, EOFError()).atexit = False  # ends the thread

    def send(self, item: In | None) -> list[Out]:
        """All that comes out before the pipeline needs more. None ends its input."""
        self.is_over = True  # also if this is interrupted, which would leave a reply unread
        self._inputs.put(item)
        reply = self._replies.get()
        if isinstance(reply, Exception):
            raise reply
        self.is_over = item is None
        return reply


def _run(
    pipeline: Callable[[Iterator[In]], Iterator[Out]],
    inputs: "SimpleQueue[In | Exception | None]",
    replies: "SimpleQueue[list[Out] | Exception]",
) -> None:
    outputs: list[Out] = []

    def items() -> Iterator[In]:
        while (item := inputs.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item
            replies.put(outputs.copy())
            outputs.clear()

    try:
        for output in pipeline(items()):
            outputs.append(output)
        replies.put(outputs)
    except Exception as error:
        replies.put(error)
