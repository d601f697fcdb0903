"""A correlation study, and its tables and scatter plots."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, filterfalse, product
from typing import Any, ClassVar

import numpy as np
from typing_extensions import override

from qmds_eval.analysis.correlate.correlations import Correlation, CorrelationTest, Design
from qmds_eval.analysis.correlate.grid import Grid
from qmds_eval.analysis.correlate.heat_maps import heat_maps
from qmds_eval.analysis.scoreboard import Record, Scoreboard
from qmds_eval.common.warnings import ScoreWarning
from qmds_eval.report.html import Page, Scatter
from qmds_eval.report.panels import Chart, Line
from qmds_eval.report.style import DEFAULT_STYLE, Style
from qmds_eval.report.table import Cell, Table, p_cell
from qmds_eval.stats.correlation_inference import FEW_UNITS
from qmds_eval.stats.levels import Tables, mean_over_inputs
from qmds_metrics.arrays import Floats

_POINTS = {"system": "systems", "summary": "inputs", "global": "summaries"}
_RESAMPLED = {"systems": "systems", "inputs": "inputs", "both": "both systems and inputs"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CorrelationStudy(Scoreboard):
    """Scores, and how they agree with ratings or with each other.

    Attributes:
        design: What was asked.
        ratings: Each rating's mean over its raters, by row.
        correlations: One for each column, rating, level and coefficient.
        tests: With a baseline column, each other column's test against it.
        omissions: Warnings about what the correlations leave out.
    """

    design: Design
    ratings: Mapping[str, Floats]
    correlations: list[Correlation]
    tests: list[CorrelationTest]
    omissions: Sequence[ScoreWarning]

    json_keys: ClassVar[Mapping[str, str]] = {"design": "design", "correlations": "correlations"}
    optional_json_keys: ClassVar[Mapping[str, str]] = {"correlation_tests": "tests"}

    @property
    @override
    def warnings(self) -> list[ScoreWarning]:
        return [*self.result.warnings, *self.omissions]

    @override
    def records(self) -> list[Record]:
        tests = {(x.column, x.human, x.level, x.coefficient): vars(x) for x in self.tests}
        return [
            vars(x) | tests.get((x.column, x.human, x.level, x.coefficient), {})
            for x in self.correlations
        ]

    @override
    def page(self, style: Style = DEFAULT_STYLE) -> Page:
        maps = list(heat_maps(self.correlations, self.design, self.result.columns, style))
        scatters = list(_scatters(self))
        return replace(
            super().page(style), title="Correlation study", heat_maps=maps, scatters=scatters
        )

    @override
    def tables(self, style: Style = DEFAULT_STYLE) -> list[Table]:
        if len(self.design.human) > 1:
            tables = [
                _by_ratings(self, style),
                *([_tests(self.tests, style)] if self.tests else []),
            ]
        else:
            # A table for each level, each followed by its tests against the baseline.
            tables = []
            for level in self.design.levels:
                tests = [x for x in self.tests if x.level == level]
                tables.append(
                    _coefficients(self, [x for x in self.correlations if x.level == level], style)
                )
                tables += [_tests(tests, style)] if tests else []
        return [*tables[:-1], replace(tables[-1], notes=_notes(self, style))]

    @override
    def chart(self) -> Chart:
        panels: dict[str, list[Line]] = {}
        for x in self.correlations:
            title, label = f"{x.level} level, {x.coefficient}", f"{x.human} ~ {x.column}"
            if self.design.human:
                title, label = f"{x.human}: {title}", x.column
            panels.setdefault(title, []).append(Line(label, x.value, x.low, x.high))
        title = f"{self.design.measure}s with {self.interval_heading}s"
        return Chart(title, panels, from_zero=True)

    @override
    def shares(self, record: Mapping[str, Any]) -> dict[str, bool]:
        return dict.fromkeys(super().shares(record), True)

    @property
    @override
    def percent_note(self) -> str:
        return "Correlations are multiplied by 100."


def _cells(study: CorrelationStudy, style: Style) -> dict[Correlation, Cell]:
    """Show each correlation, with the best of those that compete in bold."""
    rated = bool(study.design.human)
    marked = {(x.column, x.human, x.level, x.coefficient) for x in study.tests if x.significant}
    rivals: dict[tuple[str, ...], dict[Correlation, float]] = {}
    for x in study.correlations:
        lower = rated and study.result.columns[x.column].higher_is_better is False
        own = rivals.setdefault((x.human if rated else "", x.level, x.coefficient), {})
        own[x] = -x.value if lower else x.value
    cells = {}
    for own in rivals.values():
        best = max(filterfalse(math.isnan, own.values()), default=math.nan)
        for x, agreement in own.items():
            cells[x] = replace(
                style.cell(x.value, x.low, x.high),
                detail=style.short_span(x.low, x.high, digits=2),
                mark="*" * ((x.column, x.human, x.level, x.coefficient) in marked),
                bold=not study.direction_notes and agreement == best,
            )
    return cells


def _size(study: CorrelationStudy, level: str) -> str:
    """Say how many points a level's correlations are over."""
    own = [each for each in study.correlations if each.level == level]
    sizes = sorted({x.n for x in own if not math.isnan(x.value)} or {x.n for x in own})
    size = f"{sizes[0]:,}" if len(sizes) == 1 else f"{sizes[0]:,} to {sizes[-1]:,}"
    points = "runs of inputs" if study.inputs.runs and level == "summary" else _POINTS[level]
    return f"{size} {points}"


def _coefficients(study: CorrelationStudy, own: Sequence[Correlation], style: Style) -> Table:
    """Show one level, with a column for each coefficient."""
    human, level, cells = study.design.human and own[0].human, own[0].level, _cells(study, style)
    rows: dict[str, list[Cell | str]] = {}
    for each in own:
        name = each.column if human else f"{each.human} ~ {each.column}"
        rows.setdefault(name, [name]).append(cells[each])
    subject = f"{study.design.measure} {f'with {human}' if human else 'between columns'}"
    fixed = ", length held fixed" if study.design.control_length else ""
    title = f"{subject}, {level} level{fixed} ({_size(study, level)})"
    header = ["column" if human else "columns", *dict.fromkeys(x.coefficient for x in own)]
    return Table(title, header, list(rows.values()))


def _by_ratings(study: CorrelationStudy, style: Style) -> Table:
    """Show everything in one table, with a column for each rating."""
    design = study.design
    cells: dict[tuple[str, ...], Cell] = {
        (x.level, x.coefficient, x.column, x.human): y for x, y in _cells(study, style).items()
    }
    coefficients = list(dict.fromkeys(each.coefficient for each in study.correlations))
    # A level or a coefficient that all the lines share is named in the title.
    shown = [len(design.levels) > 1, len(coefficients) > 1, True]
    rows: list[list[Cell | str]] = [
        [*compress(key, shown), *(cells.get((*key, human), "") for human in design.human)]
        for key in product(design.levels, coefficients, study.columns)
    ]
    parts = [
        f"{design.measure} with each rating",
        *(() if shown[1] else coefficients),
        *(f"{level} level ({_size(study, level)})" for level in design.levels),
        *(["length held fixed"] if design.control_length else ()),
    ]
    keys = list(compress(("level", "coefficient", "column"), shown))
    return Table(", ".join(parts), [*keys, *design.human], rows, keys=len(keys))


def _tests(tests: Sequence[CorrelationTest], style: Style) -> Table:
    """List tests against the baseline. A rating or a level is named in each line if they differ."""
    first = tests[0]
    shown = [*(len({getattr(x, key) for x in tests}) > 1 for key in ("human", "level")), True, True]
    rows: list[list[Cell | str]] = [
        [
            *compress((test.human, test.level, test.column, test.coefficient), shown),
            replace(style.cell(test.delta, signed=True), mark="*" * test.significant),
            *map(p_cell, (test.p, test.p_adjusted, test.p_williams)),
        ]
        for test in tests
    ]
    title = f"Each column minus {first.baseline}"
    title += "" if shown[0] else f", with {first.human}"
    title += "" if shown[1] else f" at {first.level} level"
    keys = list(compress(("rating", "level", "column", "coefficient"), shown))
    return Table(title, [*keys, "delta", "p", "Holm p", "Williams p"], rows, keys=len(keys))


def _notes(study: CorrelationStudy, style: Style) -> list[str]:
    brackets = (
        f"In brackets: the {study.interval_heading}, by a percentile bootstrap over "
        f"{_RESAMPLED[study.design.resample]}; {study.resampling_note}."
    )
    notes = [" ".join([*style.if_intervals(brackets), "Kendall's is tau-b."])]
    if study.inputs.runs:
        notes.append("An input's runs are resampled together.")
    units = study.group_count or len(set(study.result.ids))
    if style.intervals and study.design.resample != "systems" and 1 < units < FEW_UNITS:
        kind = "groups" if study.group_count else "inputs"
        note = f"With only {units} {kind}, intervals are widened by the jackknife."
        advice = " For intervals within just these groups, give --group id."
        notes.append(note + advice if study.group_count else note)
    if study.tests:
        notes.append(
            f"* differs significantly from {study.design.baseline} (permutation test; "
            f"p <= {study.resampling.alpha:g} after Holm's correction over the columns)."
        )
    return notes + study.direction_notes if len(study.columns) > 1 else notes


def _scatters(study: CorrelationStudy) -> Iterator[Scatter]:
    grid = Grid(study, study.ratings)
    places = [grid.systems.index(system) for system in study.result.system_rows]
    values = {**study.result.per_example, **study.ratings}
    note = "These are the plain scores: length is not held fixed." * study.design.control_length
    for target in study.design.human or study.columns[::-1]:
        pairs = (Tables(grid.pair(column, target, "system"), "system") for column in study.columns)
        points = [mean_over_inputs(each.tables, np.ones(1)).T[places] for each in pairs]
        yield Scatter(target, values[target], points, note)
