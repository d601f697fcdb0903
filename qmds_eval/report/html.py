"""The report: one web page that holds its own data, style and script, and fetches nothing."""

import base64
import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.resources import files
from itertools import chain, zip_longest
from typing import Any, NamedTuple
from urllib.parse import urlencode

import numpy as np

from qmds_eval import __version__
from qmds_eval.common.files import to_json
from qmds_eval.common.text import printable
from qmds_eval.common.warnings import ScoreWarning
from qmds_eval.report.example_data import example_data, shown_rows
from qmds_eval.report.style import Style
from qmds_eval.report.table import Cell, Marks, Table, counted
from qmds_eval.report.table_files import table_files
from qmds_eval.results.result import Result
from qmds_eval.stats.intervals import Interval
from qmds_metrics.arrays import Floats, Integers
from qmds_metrics.text.tables import stop_words

_BINS = 24
_DIRECTIONS = {True: 1, False: -1, None: 0}
_PRINTED_CHARACTERS_ACROSS = 100
# A warning that may quote a document, with the message to show in its place.
_QUOTING_WARNINGS = {"unreadable-judgment": "A judge gave no grade that could be read"}
_SCRIPTS = (
    *("elements.js", "words.js", "view.js", "selection.js", "exports.js"),
    *("charts.js", "documents.js", "explanations.js", "examples.js", "main.js"),
)


class Shade(NamedTuple):
    """One square: its text, its tooltip, its value from -1 to 1, and its numbers for CSV."""

    text: str = ""
    hint: str = ""
    value: float = 0.0
    numbers: Mapping[str, float] = {}


class HeatMap(NamedTuple):
    """A title, the columns' names, and each row's squares by its name."""

    title: str
    header: Sequence[str]
    rows: dict[str, list[Shade]]

    def as_table(self) -> Table:
        """Return the squares as a table."""
        rows = [
            [Cell(name), *(Cell(each.text, numbers=each.numbers) for each in own)]
            for name, own in self.rows.items()
        ]
        return Table(self.title, ["column", *self.header], rows)


class Scatter(NamedTuple):
    """What the columns are plotted against: its value by row, and each column's system points."""

    name: str
    values: Floats
    points: Sequence[Floats]
    note: str = ""


class FailedRule(NamedTuple):
    """A rule that one system failed. `worst` has rows, each with its baseline score or NaN."""

    title: str
    reason: str
    system: str
    column: str
    worst: Sequence[tuple[int, float]]


@dataclass(frozen=True)
class Page:
    """What the report shows besides its tables.

    Attributes:
        intervals: Each system's interval in each column that is shown.
        interval_name: Such as "95% interval".
        main_column: The column that is shown first.
        status: `passed` or `failed`, which colours the title.
        labels: Other names for some systems.
        legend: What the marks mean.
        baseline: The system that the others' examples are set against.
        quoting_headers: The headers of the tables' columns whose text may quote a document.
    """

    title: str
    intervals: Mapping[str, Mapping[str, Interval]]
    interval_name: str
    main_column: str
    status: str | None = None
    marks: Marks = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    legend: str = ""
    baseline: str | None = None
    heat_maps: Sequence[HeatMap] = ()
    scatters: Sequence[Scatter] = ()
    failed_rules: Sequence[FailedRule] = ()
    quoting_headers: Collection[str] = ()


def to_html(
    result: Result,
    page: Page,
    tables: Sequence[Table],
    warnings: Sequence[ScoreWarning],
    style: Style,
) -> str:
    """Return the report. Without `style.documents`, it has neither them nor what may quote them."""
    from markupsafe import Markup

    if not style.documents:
        tables = [_without_prose(table, page.quoting_headers) for table in tables]
        warnings = [
            replace(each, message=_QUOTING_WARNINGS.get(each.code, each.message))
            for each in warnings
        ]
    script = "\n".join(map(asset, _SCRIPTS))
    # Inside a script element, only "<" could end the data early.
    data = to_json(_script_data(result, page, tables, style), indent=None).replace("<", "\\u003c")
    return fill_template(
        "report.html",
        title=page.title,
        verdict=page.status,
        size=f"{counted(len(result.system_rows), 'system')}, {counted(len(result.ids), 'row')}",
        warnings=warnings,
        tables=tables,
        heat_maps=page.heat_maps,
        failed_rules=page.failed_rules,
        id_column=_id_column,
        printed_blocks=_printed_blocks,
        example_link=_example_link,
        signatures=result.signatures,
        style=Markup(asset("style.css")),
        data=Markup(data),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def fill_template(name: str, **values: Any) -> str:
    """Render one of the pages' templates, which shows every plain string as text."""
    from jinja2 import Environment, StrictUndefined

    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    return environment.from_string(asset(name)).render(version=__version__, **values)


def asset(name: str) -> str:
    """Return a template, style sheet or script of the pages."""
    return (files(__package__) / "page" / name).read_text(encoding="utf-8")


def _without_prose(table: Table, headers: Collection[str]) -> Table:
    first_prose = len(table.header) - table.prose
    kept = [x for x, name in enumerate(table.header) if x < first_prose or name not in headers]
    return replace(
        table,
        header=[table.header[index] for index in kept],
        rows=[[row[index] for index in kept] for row in table.rows],
        prose=len(kept) - first_prose,
    )


def _id_column(table: Table) -> int | None:
    """Return the place of the column that names examples, whose entries become links."""
    return next((index for index in range(table.keys) if table.header[index] == "id"), None)


def _example_link(table: Table, row: Sequence[Cell]) -> str:
    """Return the address of the example that a line of a table is about."""
    keys = zip(table.header[: table.keys], row, strict=False)
    named = {key: printable(cell.text) for key, cell in keys if key in ("id", "system", "column")}
    return f"#{urlencode(named | {'at': 'examples'})}"


def _printed_blocks(table: Table) -> list[list[int]]:
    """Deal the columns into blocks that fit across paper. Prose wraps, so it is never split off."""
    if table.prose:
        return [list(range(len(table.header)))]
    lines = [list(map(Cell, table.header)), *table.cells]
    widths = [
        2 + max(max(len(cell.text + cell.mark), len(cell.detail)) for cell in column)
        for column in zip(*lines, strict=True)
    ]
    return table.split(widths, _PRINTED_CHARACTERS_ACROSS)


def _script_data(
    result: Result, page: Page, tables: Sequence[Table], style: Style
) -> dict[str, Any]:
    """Return everything that the script needs. Systems, columns and rows are named by place."""
    systems = list(result.system_rows)
    columns = list(page.intervals[systems[0]])
    named = _named_rows(result, page, tables)
    rows = shown_rows(result, named)
    places = {row: place for place, row in enumerate(rows.tolist())}
    examples = example_data(result, rows, columns, named, documents=style.documents)
    references = examples.pop("scoredReferences")
    # Ratings that are only plotted against keep their own scale.
    factors = {name: 100 if style.on(result, name).percent else 1 for name in columns}
    return {
        "systems": [
            {"name": printable(system), "label": printable(page.labels.get(system, system))}
            for system in systems
        ],
        "baseline": None if page.baseline is None else systems.index(page.baseline),
        "interval": page.interval_name,
        "legend": page.legend,
        "digits": style.digits,
        "main": columns.index(page.main_column),
        "columns": [
            _column(result, page, name, rows, factors[name]) | {"references": own}
            for name, own in zip(columns, references, strict=True)
        ],
        "targets": [_target(each, rows, factors) for each in page.scatters],
        "rules": [
            {
                "title": printable(rule.title),
                "reason": printable(rule.reason),
                "system": systems.index(rule.system),
                "column": columns.index(rule.column),
                "rows": [
                    [places[row], factors[rule.column] * before]
                    for row, before in rule.worst
                    if row in places
                ],
            }
            for rule in page.failed_rules
        ],
        "tables": list(map(table_files, [*(x.as_table() for x in page.heat_maps), *tables])),
        "total": len(result.ids),
        "stopWords": sorted(stop_words("nltk")),
        **examples,
    }


def _named_rows(result: Result, page: Page, tables: Sequence[Table]) -> list[int]:
    """Return the rows that the findings lead to: the rules' worst in turns, then the tables'."""
    turns = zip_longest(*(rule.worst for rule in page.failed_rules))
    ids = {
        row[index].text
        for table in tables
        if (index := _id_column(table)) is not None
        for row in table.cells
    }
    worst = [row for row, _ in filter(None, chain.from_iterable(turns))]
    return worst + [row for row, name in enumerate(result.ids) if name in ids]


def _column(result: Result, page: Page, name: str, rows: Integers, factor: int) -> dict[str, Any]:
    scores = factor * result.per_example[name]
    finite = scores[np.isfinite(scores)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
    room = 0.0 if high > low else 0.5
    edges = np.linspace(low - room, high + room, _BINS + 1)
    return {
        "name": printable(name),
        "factor": factor,
        "metric": next(key for key, x in result.metrics.items() if x is result.locate(name)[0]),
        "direction": _DIRECTIONS[result.columns[name].higher_is_better],
        "range": [float(edges[0]), float(edges[-1])],
        "systems": [
            {
                **{x: factor * getattr(interval, x) for x in ("value", "low", "high")},
                "n": interval.n,
                "mark": page.marks.get((system, name), ""),
                "counts": np.histogram(scores[own], edges)[0].tolist(),
            }
            for system, own in result.system_rows.items()
            for interval in [page.intervals[system][name]]
        ],
        "scores": _rounded(scores[rows]),
    }


def _target(scatter: Scatter, rows: Integers, factors: Mapping[str, int]) -> dict[str, Any]:
    factor = factors.get(scatter.name, 1)
    return {
        "name": printable(scatter.name),
        "factor": factor,
        "values": _rounded(factor * scatter.values[rows]),
        "points": [
            list(map(_rounded, points * (across, factor)))
            for points, across in zip(scatter.points, factors.values(), strict=True)
        ],
        "note": scatter.note,
    }


def _rounded(values: Floats) -> list[float]:
    return [float(f"{value:.12g}") for value in values.tolist()]
