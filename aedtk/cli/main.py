"""The `aedtk` program. Commands import their work when they run, which keeps `--help` quick."""

import errno
import gc
import io
import os
import re
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from aedtk import __version__
from aedtk.errors import UserError

# Each command is the function of that name in the module of that name, in the order of --help.
COMMANDS: list[str] = [
    "download",
    "prep_data",
    "simulate",
    "extract_feats",
    "train",
    "tune",
    "decode",
    "score",
    "results",
    "report",
    "detect",
    "search",
    "review",
    "count",
    "export",
    "new_recipe",
]

# How torch, its libraries and the system report it, other than by a MemoryError.
_OUT_OF_MEMORY = re.compile(
    "out of memory|(can't|cannot|could not|failed to) allocate|not enough memory|bad_alloc"
    "|ALLOC_FAILED|failed to map segment|can't start new thread",
    re.IGNORECASE,
)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for name in COMMANDS:
    app.command()(getattr(import_module(f"aedtk.cli.{name}"), name))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"aedtk {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Sound event detection and audio tagging."""


def main() -> None:
    """Run a command, turning a user's mistake into one message and a non-zero exit."""
    _use_utf8()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="aedtk")
    except UserError as error:
        sys.exit(f"aedtk: {error}")
    except Exception as error:
        if _is_out_of_memory(error):
            sys.exit(
                "aedtk: out of memory. Close other programs, run fewer jobs at once with --nj, "
                "or, in training, lower train.batch_size with --set. Then run this again."
            )
        if not isinstance(error, OSError):
            raise
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(
            f"aedtk: {place}{error.strerror or error}. "
            "Check the path, its permissions and the free disk space, then run this again."
        )
    finally:
        gc.freeze()  # the process is ending, so a last search for garbage would only delay it
        # While Python shuts down, an exception from the handler would only print a traceback.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _use_utf8() -> None:
    """With ASCII as its encoding, Python can't open a file whose name came from a UTF-8 list."""
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        os.execve(
            sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"PYTHONUTF8": "1"}
        )
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack some characters


def _is_out_of_memory(error: Exception) -> bool:
    if (
        isinstance(error, OSError) and error.filename
    ):  # its text holds a name, which may say anything
        return error.errno == errno.ENOMEM
    return isinstance(error, MemoryError) or bool(_OUT_OF_MEMORY.search(str(error)))
