"""Runs one command of a recipe, once or for each system, here or through Slurm.

recipe.sh calls this. In the command, the first word `aedtk` or `python` means this environment's.
With --heads, `{system}` and `{fold}` stand for each system's folder and fold, and `{variant}`
for the training options that make it that system.
"""

import argparse
import os
import shutil
import sys
from pathlib import Path

from systems import Run, list_runs

from aedtk.jobs import Job, run_jobs, sharing_cores, srun

PROGRAMS = {"aedtk": [sys.executable, "-P", "-m", "aedtk"], "python": [sys.executable]}


def fill(command: list[str], run: Run) -> list[str]:
    filled = []
    for word in command:
        if word == "{variant}":
            filled += run.train_options()
        else:
            filled.append(word.replace("{fold}", run.fold).replace("{system}", run.folder))
    return filled


def gpus(command: list[str]) -> int:
    return int(command[command.index("--ngpu") + 1]) if "--ngpu" in command else 0


def launcher(command: list[str], options: argparse.Namespace) -> list[str]:
    """The command as it is started: directly, through srun, or through srun and torchrun."""
    direct = PROGRAMS.get(command[0], command[:1]) + command[1:]
    if options.backend == "local":
        return direct
    nodes = options.nodes if command[:2] == ["aedtk", "train"] else 1
    slurm = srun(options.stage, options.slurm_options, gpus(command), nodes)
    if nodes == 1:
        return slurm + direct
    torchrun = ["bash", str(Path(__file__).with_name("torchrun.sh")), sys.executable]
    return [*slurm, *torchrun, str(max(1, gpus(command))), "-m", *command]


def plan(options: argparse.Namespace) -> list[list[Job]]:
    """The jobs in waves: a wave starts when the one before it has ended."""
    command = options.command
    logs = Path(f"exp/log/{options.stage}-{Path(command[1]).stem}").absolute()
    if options.heads is None:
        return [[Job("", launcher(command, options), Path(f"{logs}.log"))]]

    def job(run: Run) -> Job:
        name = run.folder.removeprefix("exp/")
        return Job(name, launcher(fill(command, run), options), logs / f"{name}.log")

    runs = list_runs(options.config, options.heads, options.folds, options.seed, options.seeds)
    if not runs:
        raise ValueError("--heads and --folds need at least one word each.")
    if missing := [fold for fold in options.folds if not Path("data", fold).is_dir()]:
        present = " ".join(sorted(path.parent.name for path in Path("data").glob("*/test")))
        raise ValueError(
            f"{Path('data').absolute()} has no fold {missing[0]}. "
            + (f'Choose --folds from "{present}".' if present else "Run stage 1 first.")
        )
    if options.first:
        return [[job(runs[0])]]
    if "{variant}" not in command:
        return [[*map(job, runs)]]
    first = dict.fromkeys(run.first_phase for run in runs)
    return [[*map(job, first)], [job(run) for run in runs if run not in first]]


def environment_for(at_once: int, options: argparse.Namespace) -> dict[str, str]:
    environment = sharing_cores(at_once if options.backend == "local" else 1)
    # So that the scripts in local/ can import corpus.py.
    search = [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, search))
    if sys.stdout.isatty():  # tables come through a pipe, but should fit the terminal
        environment["COLUMNS"] = str(shutil.get_terminal_size().columns)
    return environment


def use_utf8() -> None:
    """Where Python's encoding is ASCII, jobs get UTF-8, and their output stays that."""
    is_ascii = sys.getfilesystemencoding() == "ascii"
    if is_ascii:
        os.environ["PYTHONUTF8"] = "1"
    for stream in sys.stdout, sys.stderr:
        stream.reconfigure(encoding="utf-8" if is_ascii else None, errors="backslashreplace")


def main() -> None:
    use_utf8()
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--stage", "--config", "--slurm-options"):
        parser.add_argument(name)
    for name in ("--heads", "--folds"):
        parser.add_argument(name, type=str.split)
    for name in ("--nj", "--nodes", "--seed", "--seeds"):
        parser.add_argument(name, type=lambda text: int(text) if text else None)
    parser.add_argument("--backend", default="local")
    parser.add_argument("--first", action="store_true", help="only the first system")
    parser.add_argument("command", nargs="+")
    options = parser.parse_args()
    # A local job that trains on several GPUs needs them to itself.
    most = 1 if options.backend == "local" and gpus(options.command) > 1 else options.nj
    try:
        for wave in plan(options):
            at_once = min(most, len(wave))
            if failed := run_jobs(wave, at_once, environment_for(at_once, options)):
                sys.exit(f"run.sh: stage {options.stage} failed. Its log is {failed[0].log}")
    except (ValueError, OSError) as error:
        sys.exit(f"run.sh: stage {options.stage}: {error}")


if __name__ == "__main__":
    main()
