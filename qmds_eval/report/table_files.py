"""The files that a reader of the report can save from each of its tables."""

from collections.abc import Iterator, Sequence
from itertools import count

from qmds_eval.report.markup import to_csv, to_latex
from qmds_eval.report.table import VALUE, Cell, Table

Field = str | float


def table_files(table: Table) -> dict[str, str]:
    """Return a table's title, and the table as `csv` and as `tex`."""
    return {
        "title": table.title,
        "csv": _csv(table),
        "tex": f"% Needs \\usepackage{{booktabs}}\n{to_latex(table)}",
    }


def _csv(table: Table) -> str:
    """Write numbers as numbers, with the ends of an interval in columns of their own."""
    columns: dict[str, Sequence[Field]] = {}
    rows = table.cells
    for index, name in enumerate(table.header):
        cells = [_parts(row[index]) for row in rows]
        for part in dict.fromkeys(x for each in cells for x, field in each.items() if field != ""):
            wanted = name if part == VALUE else f"{name} {part}"
            heading = next(x for x in _headings(wanted) if x not in columns)
            columns[heading] = [each.get(part, "") for each in cells]
    lines = zip(*columns.values(), strict=True)
    return to_csv([dict(zip(columns, line, strict=True)) for line in lines])


def _headings(name: str) -> Iterator[str]:
    """Yield a heading, and then those to use if it is taken."""
    yield name
    for number in count(2):
        yield f"{name} ({number})"


def _parts(cell: Cell) -> dict[str, Field]:
    if cell.numbers:
        return {**cell.numbers, "mark": cell.mark}
    return {VALUE: cell.text, "mark": cell.mark, "note": cell.detail}
