"""Spreading a batch's groups over processes, GPUs or Slurm jobs. Each job keeps a journal."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aedtk.detection.detector import Detector
from aedtk.detection.groups import File
from aedtk.detection.journal import Journal
from aedtk.errors import UserError, some
from aedtk.jobs import Job, run_jobs, sharing_cores, srun
from aedtk.storage.files import write_text

WORKER = [sys.executable, "-P", "-m", "aedtk.detection.worker"]


@dataclass(frozen=True)
class Cluster:
    """`models` and `options` are for `load_model`. With `slurm_options`, jobs go through srun."""

    models: list[Path]
    options: dict[str, Any]
    jobs: int
    ngpu: int | None
    slurm_options: str | None

    def run(
        self,
        detector: Detector,
        groups: list[list[File]],
        journal: Journal,
        folder: Path,
        readers: int | None,
    ) -> None:
        """Add the groups' events to the journal. A job that fails is tried once more, alone."""
        count, is_local = min(self.jobs, len(groups)), self.slurm_options is None
        launcher = [] if is_local else srun("detect", self.slurm_options, min(1, self.ngpu or 0))
        order = {
            "models": [str(path.absolute()) for path in self.models],
            "options": self.options,
            "fingerprint": detector.fingerprint(),
            "ngpu": self.ngpu if is_local else self.ngpu and 1,
            "readers": readers,
        }
        jobs = []
        for number in range(count):
            path = folder.absolute() / f"{number + 1}.json"
            write_text(path, json.dumps(order | {"turn": number, "groups": groups[number::count]}))
            command = [*launcher, *WORKER, str(path)]
            jobs.append(Job(f"job {number + 1}", command, path.with_suffix(".log")))
        for _ in range(2):
            environment = sharing_cores(count if is_local else 1)
            jobs = run_jobs(jobs, count, environment, keep_going=True)
        if jobs:
            logs = some((str(job.log) for job in jobs), 3)
            raise UserError(
                f"{len(jobs)} of {count} jobs failed twice: see {logs}. "
                "The others' work is kept, so the same command does only what is left."
            )
        for path in journals_in(folder):
            journal.include(path)


def journals_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.journal"))
