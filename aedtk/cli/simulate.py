"""`aedtk simulate`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from aedtk.errors import UserError


def simulate(
    sounds_dir: Annotated[Path, typer.Argument(help="Isolated sounds, one folder a class.")],
    data_dir: Annotated[Path, typer.Argument(help="Gets audio/, all/ and eval/PART/.")],
    backgrounds: Annotated[
        Path | None, typer.Option(help="A folder of background recordings. Default: white noise.")
    ] = None,
    count: Annotated[int, typer.Option(help="Soundscapes, over all parts.", min=1)] = 1000,
    seconds: Annotated[float, typer.Option(help="Length of each.", min=0.1, max=600)] = 10,
    rate: Annotated[int, typer.Option(help="Sample rate.", min=4000, max=192000)] = 16000,
    sounds: Annotated[
        tuple[int, int], typer.Option(help="Sounds in a soundscape.", metavar="FEWEST MOST")
    ] = (1, 5),
    snr: Annotated[
        tuple[float, float], typer.Option(help="dB over the background.", metavar="LOW HIGH")
    ] = (6, 24),
    polyphony: Annotated[int, typer.Option(help="The most sounds at one moment.", min=1)] = 3,
    trigger: Annotated[
        list[str] | None,
        typer.Option(
            help="With probability P, a sound of class B starts during one of class A; may repeat.",
            metavar="A=B:P",
        ),
    ] = None,
    valid: Annotated[float, typer.Option(help="Share to validate on.", min=0, max=1)] = 0.15,
    test: Annotated[float, typer.Option(help="Share to test on.", min=0, max=1)] = 0.15,
    group_by: Annotated[
        str | None,
        typer.Option(
            help="Sounds in whose paths this matches the same text stay on one side.",
            metavar="REGEX",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(help="Seed of the split and the mixing.", min=0)] = 0,
) -> None:
    """Mix isolated sounds into labelled soundscapes, keeping each sound on one side of the split.

    Example: aedtk simulate sounds data --backgrounds street --count 2000 --trigger bell=dog:0.8
    """
    from aedtk.data import simulate as simulation
    from aedtk.data.soundscape import Mixing, Trigger
    from aedtk.data.summary import print_summary

    triggers = [Trigger(*_parse_trigger(text)) for text in trigger or []]
    mixing = Mixing(seconds, rate, sounds, snr, polyphony, triggers)
    data, folds = simulation.simulate(
        sounds_dir, data_dir, count, mixing, backgrounds, valid, test, group_by, seed
    )
    print_summary(data, folds)


def _parse_trigger(text: str) -> tuple[str, str, float]:
    parts = re.fullmatch(r"(.+?)=(.+):(0?\.\d+|0|1(?:\.0*)?)", text)
    if not parts:
        raise UserError(f"--trigger {text}: write two classes and a probability: bell=dog:0.8.")
    return parts[1].strip(), parts[2].strip(), float(parts[3])
