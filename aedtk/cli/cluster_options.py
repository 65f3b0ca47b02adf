"""The options that spread `detect` and `search` over processes, GPUs or Slurm jobs."""

import shutil
from enum import StrEnum
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from aedtk.errors import UserError

PANEL = "Large archives"
SLURM_JOBS = 32


class Backend(StrEnum):
    local = "local"
    slurm = "slurm"


Jobs = Annotated[
    int | None,
    typer.Option(
        "--jobs",
        min=1,
        max=1000,
        help="Processes that share the files.",
        show_default=f"one a GPU of --ngpu; through Slurm, {SLURM_JOBS}",
        rich_help_panel=PANEL,
    ),
]
JobBackend = Annotated[
    Backend, typer.Option("--backend", help="Where the jobs run.", rich_help_panel=PANEL)
]
SlurmOptions = Annotated[
    str,
    typer.Option(
        "--slurm-options", help="For srun, as in a recipe's cmd.sh.", rich_help_panel=PANEL
    ),
]


class Spread(NamedTuple):
    jobs: int
    ngpu: int | None
    slurm_options: str | None


def spread_of(
    jobs: int | None, backend: Backend, slurm_options: str, ngpu: int | None, output: Path | None
) -> Spread | None:
    """None if this process does all the work."""
    if backend is Backend.slurm:
        if not shutil.which("srun"):
            raise UserError("Slurm's srun isn't on PATH. Use --backend local.")
        if not output:
            raise UserError("Jobs keep their work beside the output. Name one with --output.")
        return Spread(jobs or SLURM_JOBS, ngpu, slurm_options)
    if slurm_options:
        raise UserError("--slurm-options needs --backend slurm.")
    count = jobs or ngpu or 1
    return Spread(count, ngpu, None) if count > 1 else None
