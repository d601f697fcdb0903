"""The overview as Markdown, LaTeX and HTML. Users' text stays text in each."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from urllib.parse import quote

import numpy as np

from qmds_eval.report.html import HeatMap, asset, fill_template
from qmds_eval.report.markup import latex_text, markdown_text, to_latex, to_markdown
from qmds_eval.report.panels import Line
from qmds_eval.report.table import Table
from qmds_eval.research.study.overview.document import (
    TITLE,
    Block,
    Links,
    Section,
    Text,
    numbered_table,
)
from qmds_eval.research.study.overview.figures import BarFigure, axis_limits

_PREAMBLE = r"""\documentclass{article}
\usepackage[a4paper, margin=2cm]{geometry}
\usepackage{booktabs, float, graphicx}
\floatplacement{table}{H}
\floatplacement{figure}{H}
\setlength{\tabcolsep}{3pt}
\setlength{\parindent}{0pt}
\setlength{\parskip}{4pt}
\raggedright
\begin{document}"""


def markdown_overview(sections: Sequence[Section], *, figures: bool) -> str:
    """Write Markdown. `figures` says whether their files exist."""
    parts = [f"# {TITLE}"]
    for section in sections:
        parts.append(f"## {section.title}")
        parts += chain.from_iterable(_markdown(x, figures=figures) for x in section.blocks)
    return "\n\n".join(filter(None, map(str.strip, parts))) + "\n"


def _markdown(block: Block, *, figures: bool) -> Iterator[str]:
    match block:
        case Text(text, points, lead):
            yield (f"**{markdown_text(lead)}** " if lead else "") + markdown_text(text)
            yield "\n".join(f"- {markdown_text(point)}" for point in points)
        case Links(paths):
            yield "\n".join(f"- [{markdown_text(x)}]({quote(path)})" for x, path in paths.items())
        case Table():
            yield to_markdown(block)
        case HeatMap():
            yield to_markdown(numbered_table(block))
        case BarFigure() if figures:
            yield f"![{markdown_text(block.title)}]({block.stem}.png)"


def latex_overview(sections: Sequence[Section], *, figures: bool) -> str:
    """Write a whole LaTeX document, from which single tables can be copied."""
    parts = [_PREAMBLE, rf"{{\LARGE {TITLE}}}"]
    for section in sections:
        parts.append(rf"\filbreak\section*{{{section.title}}}")
        parts += chain.from_iterable(_latex(x, figures=figures) for x in section.blocks)
    return "\n\n".join([*map(str.strip, parts), r"\end{document}"]) + "\n"


def _latex(block: Block, *, figures: bool) -> Iterator[str]:
    match block:
        case Text(text, points, lead):
            yield (rf"\textbf{{{latex_text(lead)}}} " if lead else "") + latex_text(text)
            if items := [rf"\item {latex_text(point)}" for point in points]:
                yield "\n".join([r"\begin{itemize}\small\itemsep0pt", *items, r"\end{itemize}"])
        case Table():
            yield to_latex(block)
        case HeatMap():
            yield to_latex(numbered_table(block))
        case BarFigure() if figures:
            size = r"width=\linewidth, height=0.92\textheight, keepaspectratio"
            lines = [
                r"\begin{figure}\centering",
                rf"\includegraphics[{size}]{{{block.stem}.pdf}}",
                rf"\caption{{{latex_text(block.title)}.}}",
                r"\end{figure}",
            ]
            yield "\n".join(lines)


def html_overview(sections: Sequence[Section]) -> str:
    """Write a page that has no script and fetches nothing. Its figures need no Matplotlib."""
    return fill_template(
        "overview.html",
        title=TITLE,
        sections=sections,
        style=asset("style.css") + asset("overview.css"),
        kind=lambda block: type(block).__name__,
        extents=_extents,
    )


def _extents(bars: Mapping[str, Sequence[Line]]) -> dict[str, list[tuple[Line, str, str]]]:
    """Give each of a panel's bars the CSS that places it, and the CSS that places its interval."""
    lowest, highest = axis_limits(bars)

    def between(*ends: float) -> str:
        left, right = np.interp(sorted(ends), [lowest, highest], [0, 100])
        return (
            "display:none" if np.isnan(ends).any() else f"left:{left:.1f}%;right:{100 - right:.1f}%"
        )

    return {
        system: [(x, between(0, x.value), between(x.low, x.high)) for x in lines]
        for system, lines in bars.items()
    }
