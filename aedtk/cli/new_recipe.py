import shlex
from pathlib import Path
from typing import Annotated

import typer


def new_recipe(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the recipe.")],
) -> None:
    """Write a recipe that trains and scores on a folder of your own labelled recordings.

    Example: aedtk new-recipe birds && birds/run.sh --corpus recordings
    """
    from aedtk.console import say
    from aedtk.experiments.scaffold import write_recipe

    write_recipe(folder)
    script = shlex.quote(f"{folder}/run.sh")
    say(f"Wrote a recipe in {folder}. Run it with: {script} --corpus FOLDER_OF_RECORDINGS")
