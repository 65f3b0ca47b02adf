from pathlib import Path
from typing import Annotated

import typer


def results(
    exp_dir: Annotated[
        Path, typer.Argument(help="Holds SYSTEM/FOLD/score.json or seedN/SYSTEM/FOLD/score.json.")
    ],
    command: Annotated[
        str | None, typer.Option(help="The command that made the systems, quoted on the page.")
    ] = None,
    corpus: Annotated[
        Path | None, typer.Option(help="The corpus folder that the figures came from.")
    ] = None,
    published: Annotated[
        Path | None, typer.Option(help="A table of published figures to show beside ours.")
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(help="Holds all/ and FOLD/test. Scores of other test sets are left out."),
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="SYSTEM",
            help="The system that paired tests compare the others with.",
            show_default="the first linear one, or else the first",
        ),
    ] = None,
) -> None:
    """Gather scores into EXP_DIR/RESULTS.md: by system, by variant, by fold and by class.

    Numbered folds are pooled and others, such as eval, stand apart. Seeds give a mean and a spread. A system is named CONFIG_HEAD or CONFIG_HEAD-VARIANT; variants that differ only by a final number, such as paper_chain-random1 and -random2, are also averaged.

    The published table is tab-separated, with the header `system fold metric value` and optional columns `class`, `config` and `source`. Its system is a name (paper_chain), a name without CONFIG_ for every config (chain, linear-mfom, chain-* for the mean of its variants) or any other text (Challenge baseline); its fold is pooled, a number or eval; its metric is a key of score.json (segment.macro_f1, tagging.eer, psds1); its value is a fraction. A figure stands only beside runs with the settings of its config, a file beside the table. Rows of the system `corpus` give counts (recordings, event.reference) that a fold must have for any figure to be shown.

    Example: aedtk results exp --command "./run.sh" --corpus downloads --published conf/published.tsv
    """  # noqa: E501
    from aedtk.experiments.results import write_results

    print(write_results(exp_dir, command, corpus, published, data, against), end="")
