"""The `aedtk` program. Commands import their work when they run, which keeps `--help` quick."""

import gc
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
    "decode",
    "score",
    "results",
    "report",
    "detect",
    "export",
    "new_recipe",
]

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
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="aedtk")
    except UserError as error:
        sys.exit(f"aedtk: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(
            f"aedtk: {place}{error.strerror or error}. "
            "Check the path, its permissions and the free disk space, then run this again."
        )
    finally:
        gc.freeze()  # the process is ending, so a last search for garbage would only delay it
        # While Python shuts down, an exception from the handler would only print a traceback.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
