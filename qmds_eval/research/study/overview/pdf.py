"""The overview as a PDF. Matplotlib sets it, so that it needs no TeX."""

import textwrap
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from qmds_eval.report.figures import INK, new_figure
from qmds_eval.report.html import HeatMap
from qmds_eval.report.table import Cell, Table, excerpt, one_line
from qmds_eval.research.study.overview.document import TITLE, Section, Text, numbered_table
from qmds_eval.research.study.overview.figures import BarFigure
from qmds_metrics.files import atomic_write

# In points. The page is A4.
_WIDTH, _HEIGHT, _MARGIN = 595, 842, 36
_ROOM = _WIDTH - 2 * _MARGIN
_TEXT_SIZE, _NOTE_SIZE, _SMALLEST_SIZE = 8.0, 7.0, 4.5
# In multiples of the font's size.
_LEADING, _COLUMN_GAP, _MEAN_CHARACTER, _SMALL = 1.45, 0.9, 0.58, 0.8
_CELL_CHARACTERS = 60


class _Piece(NamedTuple):
    """Some text in a line. `x` is where it starts or, with `right`, where it ends."""

    text: str
    x: float
    size: float
    bold: bool = False
    right: bool = False


class _Line(NamedTuple):
    """A line of the page. `rule` is the length of one to draw beneath it."""

    pieces: Sequence[_Piece]
    height: float
    rule: float = 0


def write_pdf(sections: Sequence[Section], path: Path) -> None:
    """Write the text and tables on pages of A4, and each figure on a page of its own size."""
    from matplotlib.backends.backend_pdf import PdfPages

    # The fonts are embedded on closing, so the look that `new_figure` sets must last until then.
    with (
        new_figure(1, 1, None) as figure,
        atomic_write(path, binary=True) as file,
        PdfPages(file, metadata={"CreationDate": None, "Title": TITLE}) as pdf,
    ):
        figure.set_layout_engine("none")
        for page in _pages(sections):
            figure.clear()
            if isinstance(page, BarFigure):
                figure.set_size_inches(page.size)
                page.draw(figure)
            else:
                figure.set_size_inches(_WIDTH / 72, _HEIGHT / 72)
                _draw_lines(figure, page)
            pdf.savefig(figure)


def _pages(sections: Sequence[Section]) -> Iterator[list[_Line] | BarFigure]:
    """Fill pages with blocks, and split only a block that is longer than a page."""
    page = list(_paragraph(TITLE, 16, bold=True))

    def fits(lines: list[_Line]) -> bool:
        return sum(line.height for line in page + lines) <= _HEIGHT - 2 * _MARGIN

    for section in sections:
        lines = [_Line((), 12), *_paragraph(section.title, 12, bold=True)]
        for block in section.blocks:
            if isinstance(block, BarFigure):
                yield from filter(None, [page, block])
                page = []
            elif isinstance(block, Text):
                lines += _text(block)
            elif isinstance(block, Table | HeatMap):
                lines += _table(block if isinstance(block, Table) else numbered_table(block))
            if block is section.blocks[0] and isinstance(block, Text) and section.blocks[1:]:
                continue  # An introduction stays with what it introduces.
            for place, line in enumerate(lines):
                if page and not fits([line] if place else lines):
                    yield page
                    page = []
                page.append(line)
            lines = []
    if page:
        yield page


def _paragraph(text: str, size: float, *, bold: bool = False, bullet: str = "") -> Iterator[_Line]:
    characters = int(_ROOM / (_MEAN_CHARACTER * size))
    indent = " " * 3 if bullet else ""
    for line in textwrap.wrap(bullet + one_line(text), characters, subsequent_indent=indent):
        yield _Line([_Piece(line, 0, size, bold)], _LEADING * size)


def _text(block: Text) -> Iterator[_Line]:
    yield _Line((), 6)
    yield from _paragraph(block.lead, _TEXT_SIZE, bold=True)
    yield from _paragraph(block.text, _TEXT_SIZE)
    for point in block.points:
        yield from _paragraph(point, _NOTE_SIZE, bullet="• ")


def _table(table: Table) -> Iterator[_Line]:
    """Shrink a table to the page's width and, if that is not enough, split its columns."""
    rows = [[Cell(name, bold=True) for name in table.header], *table.cells]
    widths = [_COLUMN_GAP + max(map(_cell_width, column)) for column in zip(*rows, strict=True)]
    size = min(max(_ROOM / sum(widths), _SMALLEST_SIZE), _TEXT_SIZE)
    yield _Line((), 8)
    yield from _paragraph(table.title, 9, bold=True)
    for columns in table.split([int(size * width) for width in widths], _ROOM):
        for place, row in enumerate(rows):
            pieces, details, end = [], [], 0.0
            for column in columns:
                cell, right = row[column], not table.holds_text(column)
                start, end = end, end + size * widths[column]
                x = end - size * _COLUMN_GAP * 0.75 if right else start
                pieces.append(_Piece(_shown(cell.text), x, size, cell.bold, right))
                pieces.append(_Piece(cell.mark, x, _SMALL * size))
                details.append(_Piece(_shown(cell.detail), x, _SMALL * size, right=right))
            yield _Line(pieces, _LEADING * size, end if place == 0 else 0)
            if any(cell.detail for cell in row):
                yield _Line(details, size)
        yield _Line((), 1, end)
        yield _Line((), 4)
    for note in table.notes:
        yield from _paragraph(note, _NOTE_SIZE)


def _shown(text: str) -> str:
    return excerpt(one_line(text), _CELL_CHARACTERS)


def _cell_width(cell: Cell) -> float:
    text = sum(_character_width(each, cell.bold) for each in _shown(cell.text))
    return max(text, _SMALL * sum(_character_width(each, False) for each in _shown(cell.detail)))


@cache
def _character_width(character: str, bold: bool) -> float:
    """Return how far a character moves the pen, in multiples of the font's size."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font = FontProperties(size=1, weight="bold" if bold else "normal")
    with_it, without = (
        text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
        for text in (f"|{character}|", "||")
    )
    return float(with_it - without)


def _draw_lines(figure: Any, lines: Sequence[_Line]) -> None:
    from matplotlib.lines import Line2D

    y = float(_HEIGHT - _MARGIN)
    for line in lines:
        y -= line.height
        for text, x, size, bold, right in (piece for piece in line.pieces if piece.text):
            weight, side = "bold" if bold else "normal", "right" if right else "left"
            figure.text(
                (_MARGIN + x) / _WIDTH, y / _HEIGHT, text, size=size, weight=weight, ha=side
            )
        if line.rule:
            ends = [_MARGIN / _WIDTH, (_MARGIN + line.rule) / _WIDTH]
            figure.add_artist(Line2D(ends, [(y - 2) / _HEIGHT] * 2, color=INK, linewidth=0.4))
