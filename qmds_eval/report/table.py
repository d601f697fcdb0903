"""A table of plain text, which each output format escapes and lays out in its own way."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from qmds_eval.common.text import printable

Marks = Mapping[tuple[str, str], str]
"""A significance mark for some pairs of system and column."""

UNDEFINED = "n/a"

VALUE = "value"
"""The name of a cell's main number."""

_LARGE = 1e12
# Four decimals would show these as zero. Anything smaller is a rounding error.
_TINY = (1e-12, 5e-5)


@dataclass(frozen=True)
class Cell:
    """Some text, with a significance mark above it and a detail, such as an interval, after it.

    `numbers` are those that the text and the detail show, by name. CSV has them in their place.
    """

    text: str
    detail: str = ""
    mark: str = ""
    bold: bool = False
    numbers: Mapping[str, float] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class Table:
    """A titled table with notes beneath it.

    Attributes:
        title: What the table shows.
        header: The columns' names.
        rows: Cells, or plain strings.
        notes: Sentences that explain it.
        keys: How many leading columns name a row. They are repeated if the table is split.
        prose: How many final columns hold running text, which needs wrapping.
        supporting: Whether it only backs up the main table, and so is not for a paper.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell | str]]
    notes: Sequence[str] = ()
    keys: int = 1
    prose: int = 0
    supporting: bool = False

    @property
    def cells(self) -> list[list[Cell]]:
        """The rows, with every entry a `Cell`."""
        return [[Cell(x) if isinstance(x, str) else x for x in row] for row in self.rows]

    @property
    def families(self) -> list[list[int]]:
        """The columns of numbers, in runs that belong together, as `rouge1.p` and `rouge1.r` do."""
        numbers = range(self.keys, len(self.header) - self.prose)
        runs = groupby(numbers, lambda column: self.header[column].rsplit(".", 1)[0])
        return [list(run) for _, run in runs]

    def holds_text(self, column: int) -> bool:
        """Say whether a column is aligned left, as text, rather than right, as numbers."""
        return not self.keys <= column < len(self.header) - self.prose

    def split(self, widths: Sequence[int], limit: int) -> list[list[int]]:
        """Deal the columns into blocks no wider than `limit`, keeping families whole."""
        room = limit - sum(widths[: self.keys])
        blocks: list[list[int]] = [[]]
        for family in self.families:
            fits = sum(widths[column] for column in family) <= room
            for piece in [family] if fits else [[column] for column in family]:
                if blocks[-1] and sum(widths[column] for column in blocks[-1] + piece) > room:
                    blocks.append([])
                blocks[-1] += piece
        return [[*range(self.keys), *block] for block in blocks]


def one_line(text: str) -> str:
    """Put text on one line, with its control characters spelled out."""
    return " ".join(printable(text).split())


def excerpt(text: str, characters: int) -> str:
    """Cut a long text short, visibly."""
    return text if len(text) <= characters else f"{text[:characters].rstrip()}..."


def number(value: float, *, signed: bool = False, digits: int | None = None) -> str:
    """Write a score, or a difference with its sign. By default, only zero is shown as zero."""
    if math.isnan(value):
        return UNDEFINED
    sign = "+" if signed and value else ""
    if digits is None and _TINY[0] < abs(value) < _TINY[1]:
        return f"{value:{sign}.1e}"
    return f"{value:{sign}.{4 if digits is None else digits}{_notation(value)}}"


def _notation(value: float) -> str:
    return "e" if abs(value) >= _LARGE else "f"


def span(low: float, high: float, *, signed: bool = False, digits: int = 4) -> str:
    """Write an interval in full."""
    if math.isnan(low):
        return ""
    return f"[{', '.join(number(end, signed=signed, digits=digits) for end in (low, high))}]"


def short_span(low: float, high: float, digits: int = 3, *, leading_zero: bool = False) -> str:
    """Write an interval narrowly enough that three fit across a terminal."""
    if math.isnan(low):
        return ""
    ends = [number(end, digits=digits) for end in (low, high)]
    if not leading_zero:
        ends = [end.replace("0.", ".") if abs(float(end)) < 1 else end for end in ends]
    return f"[{','.join(ends)}]"


def p_value(p: float) -> str:
    """Write a p-value, never as zero."""
    return "<0.001" if p < 0.001 else number(p, digits=3)


def p_cell(p: float) -> Cell:
    """Show a p-value."""
    return Cell(p_value(p), numbers={VALUE: p})


def count_cell(count: int) -> Cell:
    """Show a count."""
    return Cell(f"{count:,}", numbers={VALUE: count})


def percent(share: float) -> str:
    """Write a level, such as 95%."""
    return f"{100 * share:.4g}%"


def counted(count: int, noun: str) -> str:
    """Write a count with its noun."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
