"""Runs jobs side by side, here or through Slurm, each with a log, and leaves none behind."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
SECONDS_TO_STOP = 20
KILLED = "The system killed this job, most likely for lack of memory. Run fewer at once."


class Job(NamedTuple):
    name: str  # empty for the only job of a stage
    command: list[str]
    log: Path


class Running:
    """A job's process. All that it prints goes to its log, and its messages to our stderr too.

    Its results go to our stdout if it is the stage's only job. It stays in our process group,
    so that whatever stops the recipe as a whole reaches it as well.
    """

    def __init__(self, job: Job, environment: dict[str, str], row: int) -> None:
        self.job, self.row = job, row
        self.prefix = f"{job.name}: " if job.name else ""
        job.log.parent.mkdir(parents=True, exist_ok=True)
        self.log = job.log.open("a", buffering=1, encoding="utf-8", errors="backslashreplace")
        self.log.write(f"# {time.ctime()}\n# {shlex.join(job.command)}\n")
        messages, stderr = self._message_channel()
        results, stdout = os.pipe()
        self.process = subprocess.Popen(
            job.command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, env=environment
        )
        os.close(stderr)
        os.close(stdout)
        self.bar = tqdm(position=row, bar_format="{desc}", leave=False, disable=None)
        self.readers = [
            threading.Thread(target=self._relay, args=(messages, True), daemon=True),
            threading.Thread(target=self._relay, args=(results, False), daemon=True),
        ]
        for reader in self.readers:
            reader.start()

    def _message_channel(self) -> tuple[int, int]:
        """A terminal if we have one, since programs draw progress bars only there."""
        if not sys.stderr.isatty():
            return os.pipe()
        import pty  # Windows has neither, and `detect` must still import this file there
        import termios

        ours, theirs = pty.openpty()
        columns, rows = shutil.get_terminal_size()
        termios.tcsetwinsize(theirs, (rows, max(20, columns - len(self.prefix) - 1)))
        return ours, theirs

    def _relay(self, source: int, is_message: bool) -> None:
        """Pass on whole lines. Text after a carriage return is a bar: shown, but not kept."""
        pending = b""
        while data := _read(source):
            *lines, pending = (pending + data).split(b"\n")
            for line in lines:
                self._show(_visible(line), is_message)
            if b"\r" in pending:
                pending = pending[max(0, pending.rstrip(b"\r").rfind(b"\r")) :]
                self.bar.set_description_str(self.prefix + _visible(pending))
        if _visible(pending).strip():
            self._show(_visible(pending), is_message)
        os.close(source)

    def _show(self, line: str, is_message: bool) -> None:
        # Reading must go on when the disk is full or a pager has quit, or the job would block.
        with suppress(OSError, ValueError):
            self.log.write(line + "\n")
        with suppress(OSError):
            if is_message and line.strip():
                tqdm.write(self.prefix + line, sys.stderr)
            elif not is_message and not self.job.name:
                tqdm.write(line, sys.stdout)
                sys.stdout.flush()

    def close(self) -> None:
        for reader in self.readers:
            reader.join(timeout=5)
        self.bar.close()
        with suppress(OSError), self.log:
            self.log.write(f"# exit status {self.process.returncode}\n")


def _read(source: int) -> bytes:
    try:
        return os.read(source, 1 << 16)
    except OSError:  # how a terminal says that its other end has closed
        return b""


def _visible(line: bytes) -> str:
    """What a terminal would be left showing."""
    return TERMINAL_CODES.sub("", line.rstrip(b"\r").rpartition(b"\r")[2].decode(errors="replace"))


def srun(name: str, options: str | None, gpus: int, nodes: int = 1) -> list[str]:
    """What goes before a command to make it a Slurm job."""
    words = ["srun", f"--job-name=aedtk-{name}", f"--nodes={nodes}", f"--ntasks={nodes}"]
    words += ["--kill-on-bad-exit", *shlex.split(options or "")]
    return words + [f"--gpus-per-node={gpus}"] * bool(gpus)


def sharing_cores(at_once: int) -> dict[str, str]:
    """The environment for each of so many jobs on this machine."""
    if at_once <= 1:
        return dict(os.environ)
    usable = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    given = os.environ.get("OMP_NUM_THREADS", "")
    cores = int(given) if given.isdigit() else usable or 1
    return os.environ | {"OMP_NUM_THREADS": str(max(1, cores // at_once))}


def run_jobs(
    jobs: list[Job], at_once: int, environment: dict[str, str], keep_going: bool = False
) -> list[Job]:
    """Run jobs in order, and return those that failed. Without `keep_going`, one stops the rest."""
    signals: list[int] = []
    handlers = {
        number: signal.signal(number, lambda received, _: signals.append(received))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN  # as under nohup
    }
    failed: list[Job] = []
    parent, waiting = os.getppid(), deque(jobs)
    running: list[Running] = []
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                row = min(set(range(at_once)) - {other.row for other in running})
                running.append(Running(waiting.popleft(), environment, row))
            time.sleep(0.02)
            ended = [one for one in running if one.process.poll() is not None]
            if signals or os.getppid() != parent:
                if signal.SIGINT in signals:
                    _wait(running, 1)  # Ctrl-C has reached the jobs too: let them tidy up
                sys.exit(128 + (signals or [signal.SIGTERM])[0])
            for one in ended:
                running.remove(one)
                one.close()
                if one.process.returncode == -signal.SIGKILL:
                    tqdm.write(one.prefix + KILLED, sys.stderr)
                if one.process.returncode:
                    failed.append(one.job)
            if failed and not keep_going:
                break
    finally:
        _stop(running)
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return failed


def _wait(running: list[Running], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for one in running:
        with suppress(subprocess.TimeoutExpired):
            one.process.wait(max(0, deadline - time.monotonic()))


def _stop(running: list[Running]) -> None:
    for one in running:
        one.process.terminate()
    _wait(running, SECONDS_TO_STOP)
    for one in running:
        one.process.kill()
        one.process.wait()
        one.close()
