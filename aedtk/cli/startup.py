"""Getting a process ready for PyTorch."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing_torch() -> Iterator[None]:
    """Around a command's heavy imports. Searching them for garbage takes a quarter of the time."""
    gc.disable()
    try:
        yield
        from aedtk.models.runtime import keep_freed_memory
    finally:
        gc.freeze()  # so that later collections pass them over too, the one at exit included
        gc.enable()
    keep_freed_memory()
