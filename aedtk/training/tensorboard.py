"""Showing the training curves in TensorBoard."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from aedtk.errors import UserError

Plot = Callable[[dict[str, Any]], None]  # takes a point of the history


def check_installed() -> None:
    if not find_spec("tensorboard"):
        raise UserError("train.tensorboard needs its extra: pip install 'aedtk[tensorboard]'")


@contextmanager
def curves(folder: Path) -> Iterator[Plot]:
    """What earlier runs wrote there is superseded, so a resumed run gives its whole history."""
    from torch.utils.tensorboard import SummaryWriter

    def plot(point: dict[str, Any]) -> None:
        for name in ("loss", "valid"):
            if point[name] is not None:
                writer.add_scalar(name, point[name], point["step"])
        writer.flush()

    with SummaryWriter(str(folder), purge_step=0) as writer:
        yield plot
