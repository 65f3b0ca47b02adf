from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from aedtk.cli.label_options import WHERE_LABELS_ARE, with_label_options
from aedtk.cli.options import Collar, Onsets

if TYPE_CHECKING:
    from aedtk.data.labels import LabelOptions


@with_label_options(without=WHERE_LABELS_ARE)
def score(
    reference: Annotated[Path, typer.Argument(help="A label file or folder, or a data directory.")],
    hypothesis: Annotated[
        Path, typer.Argument(help="The same, a folder of frame scores, or decode's output folder.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
    output: Annotated[Path | None, typer.Option(help="Also write the JSON to this file.")] = None,
    collar: Collar = None,
    onsets: Onsets = False,
    against: Annotated[
        Path | None, typer.Option(help="A second system's output, to compare in a paired test.")
    ] = None,
    sed_eval: Annotated[
        bool, typer.Option("--sed-eval", help="Add the figures of DCASE's own, slower scorer.")
    ] = False,
    durations: Annotated[
        Path | None,
        typer.Option(
            help="A table of file names and seconds, for PSDS and the share of right frames.",
            show_default="the data directory's, else the ends of the frame scores",
        ),
    ] = None,
    *,
    label_options: "LabelOptions",
) -> None:
    """Score detections (F1, error rate, PSDS) or tags (EER, mAP, AUC, F1) against a reference.

    Example: aedtk score data/eval/test exp/default_linear/eval --output score.json
    """
    import json

    from aedtk.console import stdout
    from aedtk.scoring.comparison import ScoreOptions, score_files
    from aedtk.scoring.tables import score_tables
    from aedtk.storage.files import write_text

    options = ScoreOptions(collar, onsets, durations, against, sed_eval)
    figures = score_files(reference, hypothesis, options, label_options)
    text = json.dumps(figures, indent=2, ensure_ascii=False)
    if output:
        write_text(output, text + "\n")
    if as_json:
        print(text)
    else:
        stdout.print(*score_tables(figures))
