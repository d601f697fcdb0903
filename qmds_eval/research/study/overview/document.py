"""The parts that the overview is made of, whatever its format."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from qmds_eval.report.html import HeatMap
from qmds_eval.report.table import Table
from qmds_eval.research.study.overview.figures import BarFigure

TITLE = "Comparative study"


class Text(NamedTuple):
    """A paragraph with a list beneath it. `lead` is its first words, which are in bold."""

    text: str
    points: Sequence[str] = ()
    lead: str = ""


class Links(NamedTuple):
    """Other files of the study: each one's path in the study's folder, by its label."""

    paths: Mapping[str, str]


Block = Text | Links | Table | HeatMap | BarFigure


class Section(NamedTuple):
    """A heading, and what stands under it."""

    title: str
    blocks: Sequence[Block]


def numbered_table(matrix: HeatMap) -> Table:
    """Return a square heat map as a table that is narrow, since its columns go by number."""
    rows = [
        [f"{number} {name}", *(shade.text.replace("0.", ".") for shade in shades[:-1])]
        for number, (name, shades) in enumerate(matrix.rows.items(), 1)
    ]
    return Table(matrix.title, ["column", *map(str, range(1, len(rows)))], rows)
