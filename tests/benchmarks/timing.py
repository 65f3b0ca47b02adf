"""Timing whole processes, for the benchmarks."""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple


class Timed(NamedTuple):
    seconds: float
    megabytes: float
    stdout: str


def timed(*command):
    """Run a command, and return its wall time, peak memory and output."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        started = time.perf_counter()
        process = subprocess.Popen([*map(str, command)], stdout=stdout, stderr=stderr)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        stdout.seek(0)
        stderr.seek(0)
        if status:
            sys.exit(f"{command} failed:\n{stderr.read()}")
        per_megabyte = 1 << (20 if sys.platform == "darwin" else 10)
        return Timed(seconds, usage.ru_maxrss / per_megabyte, stdout.read())


def aedtk(*arguments):
    return timed(sys.executable, "-m", "aedtk", *arguments)


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))
