from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from aedtk.cli.options import ModelFile
from aedtk.cli.startup import importing_torch
from aedtk.errors import UserError


def export(
    model: ModelFile,
    out: Annotated[Path, typer.Argument(metavar="OUT.onnx", help="The ONNX file to write.")],
) -> None:
    """Write a model as ONNX, from a waveform of any length to its frame scores.

    Example: aedtk export exp/default_linear/eval detector.onnx
    """
    if not find_spec("onnxscript"):
        raise UserError("Exporting needs the onnx extra: pip install 'aedtk[onnx]'")

    with importing_torch():
        from aedtk.detection.export import export_onnx

    export_onnx(model, out)
