"""Choosing the device, the precision and the memory policy."""

import ctypes
import platform
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from aedtk.errors import UserError

T = TypeVar("T")


def choose_device(ngpu: int | None) -> torch.device:
    """The CPU for 0 GPUs; with no number given, a CUDA or Apple GPU if there is one."""
    if ngpu == 0:
        return torch.device("cpu")
    if torch.backends.mps.is_available():
        kind, count = "mps", 1
    else:
        kind, count = "cuda", torch.cuda.device_count() if torch.cuda.is_available() else 0
    if ngpu and ngpu > count:
        raise UserError(
            f"--ngpu {ngpu}: PyTorch sees {count} GPUs. Lower it, or use --ngpu 0 for the CPU."
        )
    return torch.device(kind if count else "cpu")


def autocast(device: torch.device, wanted: bool) -> torch.autocast:
    """bfloat16 where the hardware has it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, wanted and native, cache_enabled=False)


def keep_freed_memory() -> None:
    """Stop glibc from returning large blocks to the kernel, which halves a training step.

    Otherwise each big activation is mapped afresh and page-faulted in. This changes the whole
    process, so the commands call it and the Python API doesn't.
    """
    if platform.system() == "Linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        trim_threshold, mmap_threshold = -1, -3
        libc.mallopt(trim_threshold, 1 << 30)
        libc.mallopt(mmap_threshold, 1 << 28)


def prefetch(items: Iterable[T]) -> Iterator[T]:
    """Compute the next item in a thread while the caller works on this one. Items aren't None."""
    iterator = iter(items)
    with ThreadPoolExecutor(1) as pool:
        item = next(iterator, None)
        while item is not None:
            upcoming = pool.submit(next, iterator, None)
            yield item
            item = upcoming.result()
