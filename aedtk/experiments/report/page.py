"""One self-contained page about one system on one set."""

from pathlib import Path

import jinja2

from aedtk import __version__
from aedtk.console import say
from aedtk.data.datadir import read_datadir
from aedtk.errors import UserError
from aedtk.experiments.report.charts import learning_curves
from aedtk.experiments.report.excerpts import excerpt
from aedtk.experiments.report.findings import detection_findings, tagging_findings
from aedtk.scoring.comparison import TagComparison, read_comparison
from aedtk.scoring.tables import score_tables
from aedtk.storage.files import write_text


def write_report(reference_dir: Path, system_dir: Path, output: Path) -> None:
    data = read_datadir(reference_dir)
    comparison = read_comparison(reference_dir, data, system_dir)
    if isinstance(comparison, TagComparison):
        score = comparison.score()
        findings = tagging_findings(comparison, score)
    elif comparison.events is not None:
        score = comparison._replace(frames=None).score()  # PSDS would take most of the time
        findings = detection_findings(comparison, comparison.events, score)
    else:
        raise UserError(f"{system_dir} has no events.tsv. Name the folder that decode wrote.")

    excerpts = []
    for name, start, reference, detected in findings.worst:
        try:
            excerpts.append(excerpt(name, data.audio[name], start, reference, detected))
        except UserError as error:  # the figures need no audio
            say(f"Left out of the report: {error}")
    *summaries, by_class = score_tables(score)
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
        learning=learning_curves(
            system_dir / "history.json", "mAP" if "tagging" in score else "macro F1"
        ),
        findings=findings,
        excerpts=excerpts,
    )
    write_text(output, page)
