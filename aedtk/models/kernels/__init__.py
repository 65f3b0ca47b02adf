"""Fast forms of what the encoders and heads write out plainly.

tests/models/test_fast_paths.py holds each equal to its plain form. One stays only while
tests/benchmarks/bench_kernels.py shows a gain of a fifth or more.
"""

import torch
from torch import Tensor

CACHE_VALUES = 1 << 20  # activations that a CPU works through without leaving its cache


def suits_cpu_kernels(x: Tensor) -> bool:
    """A GPU has kernels of its own, and an exported graph needs the plain forms."""
    return x.is_cpu and not torch.compiler.is_exporting()
