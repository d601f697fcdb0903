"""Writes the overview's files at the top of a study's folder."""

import logging
from collections.abc import Sequence
from itertools import product
from pathlib import Path

from qmds_eval.common.files import KIND, to_json, write_text
from qmds_eval.report.figures import check_chart, new_figure
from qmds_eval.report.style import Style
from qmds_eval.research.study.overview.agreement import kendall_taus, mean_taus
from qmds_eval.research.study.overview.contents import FIGURE_PREFIX, contents
from qmds_eval.research.study.overview.figures import BarFigure
from qmds_eval.research.study.overview.markup import (
    html_overview,
    latex_overview,
    markdown_overview,
)
from qmds_eval.research.study.overview.pdf import write_pdf
from qmds_eval.research.study.overview.record import SetRecord
from qmds_metrics.errors import ResourceError

FORMAT = 1
PAGE = "overview.html"

_FIGURE_ENDINGS = ("png", "pdf")


def overview_files(folder: Path) -> list[str]:
    """Name the files that an overview has, with any figures that an earlier one left."""
    figures = (x for end in _FIGURE_ENDINGS for x in folder.glob(f"{FIGURE_PREFIX}[0-9]*.{end}"))
    own = (x.name for x in figures if x.stem.removeprefix(FIGURE_PREFIX).isdigit())
    return [PAGE, *(f"overview.{end}" for end in ("md", "tex", "pdf", "json")), *own]


def write_overview(
    folder: Path, records: Sequence[SetRecord], unscored: Sequence[str], style: Style
) -> None:
    """Write every format. Without Matplotlib, the PDF and the figures' files are left out."""
    sections = contents(records, unscored, style)
    write_text(folder / PAGE, html_overview(sections))
    write_text(folder / "overview.json", _analyses(records))
    figures = [x for section in sections for x in section.blocks if isinstance(x, BarFigure)]
    try:
        check_chart(None)
    except ResourceError as error:
        logging.getLogger("qmds_eval").warning("The overview has no PDF. %s", error)
        figures = []
    write_text(folder / "overview.md", markdown_overview(sections, figures=bool(figures)))
    write_text(folder / "overview.tex", latex_overview(sections, figures=bool(figures)))
    for bars, ending in product(figures, _FIGURE_ENDINGS):
        with new_figure(*bars.size, folder / f"{bars.stem}.{ending}") as figure:
            bars.draw(figure)
    if figures:
        write_pdf(sections, folder / "overview.pdf")


def _analyses(records: Sequence[SetRecord]) -> str:
    taus = {record.name: kendall_taus(record) for record in records}
    samples = {
        record.name: {name: x.sample for name, x in record.columns.items() if x.sample}
        for record in records
    }
    findings = [
        {"conclusion": conclusion.title, "dataset": record.name, **finding._asdict()}
        for record in records
        for conclusion, finding in record.findings.items()
        if finding
    ]
    analyses = {"findings": findings, "kendall": taus, "mean_kendall": mean_taus(taus.values())}
    return to_json({KIND: "study overview", "format": FORMAT, "samples": samples} | analyses)
