"""One self-contained page about one system on one set."""

from pathlib import Path

import jinja2

from aedtk import __version__
from aedtk.console import say
from aedtk.data.datadir import read_datadir
from aedtk.data.labels import LabelOptions
from aedtk.errors import UserError
from aedtk.experiments.report.charts import learning_curves
from aedtk.experiments.report.excerpts import excerpt
from aedtk.experiments.report.findings import detection_findings, tagging_findings
from aedtk.experiments.report.view import Scale
from aedtk.scoring.bootstrap import with_intervals
from aedtk.scoring.comparison import ScoreOptions, read_comparison
from aedtk.scoring.evaluation import TagComparison
from aedtk.scoring.reference import read_reference
from aedtk.scoring.tables import mistakes_table, score_tables
from aedtk.storage.files import write_text


def write_report(
    reference_dir: Path, system_dir: Path, output: Path, options: ScoreOptions, scale: Scale
) -> None:
    reference = read_reference(reference_dir, LabelOptions())
    data = reference.data or read_datadir(reference_dir)  # which says what is wrong with it
    comparison = read_comparison(reference, system_dir, options)
    if isinstance(comparison, TagComparison):
        score = comparison.score()
        findings = tagging_findings(comparison, score)
    elif comparison.events is not None:
        score = comparison.score(psds=False)  # PSDS would take most of the time
        findings = detection_findings(comparison, score)
    else:
        raise UserError(f"{system_dir} has no events.tsv. Name the folder that decode wrote.")

    excerpts = []
    for case in findings.worst:
        try:
            excerpts.append(
                excerpt(case, data.audio[case.name], data.channels.get(case.name, "auto"), scale)
            )
        except UserError as error:  # the figures need no audio
            say(f"Left out of the report: {error}")
    *summaries, by_class = score_tables(with_intervals(score))
    by_outcome = score.get("mistakes", {}).get("per_class")
    is_tagger = "tagging" in score and not score["events_as_tags"]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("aedtk.experiments", "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("page.html").render(
        system=system_dir.as_posix(),
        reference=reference_dir.as_posix(),
        seconds=sum(data.durations.values()),
        version=__version__,
        summaries=summaries,
        by_class=by_class,
        by_outcome=by_outcome and mistakes_table("Outcomes by class", by_outcome),
        is_tagger=is_tagger,
        masked=score["masked"],
        learning=learning_curves(system_dir / "history.json", "mAP" if is_tagger else "score"),
        findings=findings,
        excerpts=excerpts,
    )
    write_text(output, page)
