"""Replaying a training step as a CUDA graph."""

from collections.abc import Callable

import torch

from aedtk.training.batches import Batch

WARM_UP_STEPS = 3


class GraphedStep:
    """Our networks are so small that a GPU would wait for Python to launch each operation.

    After a few ordinary steps, this records one and from then on replays it on new data.
    """

    def __init__(self, step: Callable[[Batch], None]) -> None:
        self.step, self.calls = step, 0
        self.graph, self.stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()

    def __call__(self, batch: Batch) -> None:
        self.calls += 1
        if self.calls <= WARM_UP_STEPS:
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                self.step(batch)
            torch.cuda.synchronize()
            return
        if self.calls == WARM_UP_STEPS + 1:
            self.inputs = Batch(*(part.clone() for part in batch))
            # The thread that prepares batches goes on pinning memory during the recording.
            with torch.cuda.graph(
                self.graph, stream=self.stream, capture_error_mode="thread_local"
            ):
                self.step(self.inputs)
        for recorded, part in zip(self.inputs, batch, strict=True):
            recorded.copy_(part)
        self.graph.replay()
