"""Every system's scores with their intervals: the part that all outcomes share."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, is_dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from typing_extensions import override

from qmds_eval.analysis.runs import Spread, run_effects, run_warnings, spread
from qmds_eval.common.files import plain
from qmds_eval.common.text import abridge
from qmds_eval.common.warnings import ScoreWarning
from qmds_eval.report.formats import Outcome
from qmds_eval.report.html import Page
from qmds_eval.report.panels import Chart, Line, draw_panels
from qmds_eval.report.style import DEFAULT_STYLE, Style
from qmds_eval.report.table import Cell, Marks, Table, count_cell, counted, percent
from qmds_eval.results.grouping import default_group, group_numbers
from qmds_eval.results.own_scores import ask_direction
from qmds_eval.results.result import MetricScores, Result
from qmds_eval.results.runs import ByInput
from qmds_eval.stats.intervals import STUDENT, Interval, Uncertainty, unbounded
from qmds_eval.stats.resampling import Resampling
from qmds_eval.stats.runs import StandardError
from qmds_eval.stats.sample import Sample
from qmds_metrics.arrays import Flags, Integers
from qmds_metrics.files import PathLike
from qmds_metrics.metric import Column

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT = 1

Record = dict[str, Any]

UPPER_BOUND = "upper-bound"
"""The code of the warning that names systems which read the references, and do not compete."""


class Estimate(NamedTuple):
    """An interval, with the method, the standard error and the number of units behind it."""

    interval: Interval
    method: str
    error: StandardError
    units: int
    spread: Spread | None

    def record(self) -> Record:
        """Return the numbers that JSON and CSV show."""
        return self.interval._asdict() | (self.spread._asdict() if self.spread else {})


Estimates = dict[str, dict[str, Estimate]]
"""An estimate for each system and column."""


def estimate(
    scores: MetricScores, places: Sequence[int], resampling: Resampling, groups: Integers | None
) -> dict[str, Estimate]:
    """Estimate, for one system, the metric's columns at some places."""
    # One row has no spread to measure, and the service is asked about one row very often.
    uncertainty = None
    if len(scores.statistics) > 1:
        sample = Sample.of(scores, groups, places)
        effects = [[each] for each in run_effects(scores, places, groups)]
        uncertainty = Uncertainty(sample, resampling, run_effects=effects)
    values, counts = scores.values.tolist(), scores.counts.tolist()
    estimates = {}
    for index, place in enumerate(places):
        column, value, n = scores.columns[place], values[place], int(counts[place])
        if uncertainty is None:
            bounds, method, error, units = unbounded(n), STUDENT, StandardError(0.0, 0), n
        else:
            bounds = uncertainty.bounds(index, value, resampling.alpha / 2)
            method, units = uncertainty.method(index), int(uncertainty.sample.sizes[index])
            error = uncertainty.total(index)
        interval = _interval(column, value, bounds, n)
        estimates[column.name] = Estimate(interval, method, error, units, spread(scores, place))
    return estimates


def score_cell(estimate: Estimate, size: int, mark: str, style: Style, *, bold: bool) -> Cell:
    """Show a score with its interval, and with its number of examples unless that is `size`."""
    interval = estimate.interval
    cell = _with_spread(style.cell(interval.value, interval.low, interval.high), estimate, style)
    if interval.n != size:
        detail = f"{cell.detail} n={interval.n:,}".lstrip()
        cell = replace(cell, detail=detail, numbers={**cell.numbers, "n": interval.n})
    return replace(cell, mark=mark, bold=bold)


def _with_spread(cell: Cell, estimate: Estimate, style: Style) -> Cell:
    """Add to a score the standard deviation of its runs, if it has several."""
    if not (runs := estimate.spread) or runs.runs < 2:
        return cell
    numbers = {**cell.numbers, **style.numbers({"sd": runs.sd})}
    return replace(cell, text=f"{cell.text} ± {style.number(runs.sd)}", numbers=numbers)


def _interval(column: Column, value: float, bounds: tuple[float, float], n: int) -> Interval:
    low, high = bounds
    # A user's metric may leave the range it declares. Clipping would then end at the score.
    if column.holds(value):
        # A NaN bound stays NaN, since it comes first.
        low, high = max(low, min(column.low, value)), min(high, max(column.high, value))
    return Interval(value, low, high, n)


@dataclass(frozen=True, eq=False, repr=False)
class Scoreboard(Outcome):
    """Scores with intervals. Comparisons, correlation studies and verdicts add to it.

    Attributes:
        result: The scores.
        resampling: How intervals and tests are made.
        only: The columns to show; all of them if empty.
        checkpoint: Is called between estimates and between tests, and may raise to stop them.
        json_keys: The keys that a subclass adds to `to_dict`, each with its attribute.
        optional_json_keys: More of them, which are left out when they are empty.
    """

    result: Result
    resampling: Resampling = field(default_factory=Resampling)
    only: Sequence[str] = ()
    checkpoint: Callable[[], object] | None = field(default=None, kw_only=True)

    json_keys: ClassVar[Mapping[str, str]] = {}
    optional_json_keys: ClassVar[Mapping[str, str]] = {}

    def __post_init__(self) -> None:
        for column in self.only:
            self.result.locate(column)
        if self.resampling.group is None and (group := default_group(self.result)):
            object.__setattr__(self, "resampling", replace(self.resampling, group=group))

    @property
    @override
    def columns(self) -> list[str]:
        return list(dict.fromkeys(self.only) or self.result.columns)

    @property
    def main_column(self) -> str:
        """The column that examples are ranked by: the first chosen, or an F or overall score."""
        summaries = (name for name in self.columns if name.endswith((".f", ".f1", ".overall")))
        return self.only[0] if self.only else next(summaries, self.columns[0])

    @cached_property
    def inputs(self) -> ByInput:
        """The scores of each system and input, averaged over any runs."""
        return ByInput.of(self.result)

    @cached_property
    def metrics(self) -> dict[str, MetricScores]:
        """The metrics that give those columns, with a row for each of `inputs`."""
        return {
            key: scores
            for key, scores in self.inputs.metrics.items()
            if any(column.name in self.columns for column in scores.columns)
        }

    def places(self, scores: MetricScores) -> list[int]:
        """Return the places of those columns among a metric's."""
        shown = set(self.columns)
        return [place for place, column in enumerate(scores.columns) if column.name in shown]

    @cached_property
    def groups(self) -> Integers | None:
        """The number of each row's group, if rows are resampled in groups."""
        groups = self.input_groups
        return None if groups is None else groups[self.inputs.places]

    @cached_property
    def input_groups(self) -> Integers | None:
        """The same for each row of `inputs`."""
        return group_numbers(self.inputs, self.resampling.group)

    @property
    def group_count(self) -> int | None:
        """The number of groups, if some of them have several inputs."""
        count = None if self.groups is None else int(self.groups.max()) + 1
        return count if count and count < len(set(self.result.ids)) else None

    @cached_property
    def estimates(self) -> Estimates:
        """Each system's estimate in each column."""
        return self.estimates_where(None)

    def groups_of(self, rows: Integers, *, sliced: bool) -> Integers | None:
        """Return the groups of some rows of `inputs`, which may be only a slice of a system's."""
        if self.input_groups is None:
            return None
        groups = self.input_groups[rows]
        # A slice that is one group is about that group's inputs, which are then the units.
        return None if sliced and not np.ptp(groups) else groups

    def estimates_where(self, kept: Flags | None) -> Estimates:
        """Return the estimates on some rows of `inputs`, of the systems that have any."""
        estimates = {}
        for system, every in self.inputs.system_rows.items():
            if not len(rows := every if kept is None else every[kept[every]]):
                continue
            groups = self.groups_of(rows, sliced=kept is not None)
            found: dict[str, Estimate] = {}
            for scores in self.metrics.values():
                if self.checkpoint:
                    self.checkpoint()
                own = scores if len(rows) == len(scores.statistics) else scores.select(rows)
                found |= estimate(own, self.places(scores), self.resampling, groups)
            estimates[system] = {column: found[column] for column in self.columns}
        return estimates

    @property
    def intervals(self) -> dict[str, dict[str, Interval]]:
        """Each system's score and interval in each column."""
        return {
            system: {column: each.interval for column, each in estimates.items()}
            for system, estimates in self.estimates.items()
        }

    @property
    def interval_methods(self) -> list[str]:
        """The methods that the intervals come from, which depend on the number of examples."""
        return sorted({each.method for own in self.estimates.values() for each in own.values()})

    @property
    @override
    def warnings(self) -> list[ScoreWarning]:
        return [*self.result.warnings, *run_warnings(self.inputs)]

    def leaders(self, column: str, estimates: Estimates | None = None) -> list[str]:
        """Return the systems with a column's best score. An upper bound is never among them."""
        if (higher_is_better := self.result.columns[column].higher_is_better) is None:
            return []
        bounds = {
            x for each in self.result.warnings if each.code == UPPER_BOUND for x in each.systems
        }
        sign = 1 if higher_is_better else -1
        values = {
            system: sign * own[column].interval.value
            for system, own in (estimates or self.estimates).items()
            if system not in bounds and not math.isnan(own[column].interval.value)
        }
        best = max(values.values(), default=None)
        return [system for system, value in values.items() if value == best]

    @override
    def records(self) -> list[Record]:
        return [
            {"system": system, "column": column, **each.record()}
            for system, own in self.estimates.items()
            for column, each in own.items()
        ]

    @override
    def to_dict(self) -> Record:
        data = {
            "format": FORMAT,
            "signatures": self.result.signatures,
            "systems": {
                system: {column: each.record() for column, each in own.items()}
                for system, own in self.estimates.items()
            },
            "warnings": [warning.to_dict() for warning in self.warnings],
            "resampling": {**asdict(self.resampling), "intervals": self.interval_methods},
        }
        if usage := self.result.usage:
            data["usage"] = {key: each._asdict() for key, each in usage.items()}
        for key, attribute in {**self.json_keys, **self.optional_json_keys}.items():
            if (value := getattr(self, attribute)) or key in self.json_keys:
                data[key] = _as_data(value)
        return {key: plain(value) for key, value in data.items()}

    @override
    def page(self, style: Style = DEFAULT_STYLE) -> Page:
        return Page("Scores", self.intervals, self.interval_heading, self.main_column)

    @override
    def tables(self, style: Style = DEFAULT_STYLE) -> list[Table]:
        if len(self.intervals) > 1:
            return [self.systems_table(style)]
        ((system, own),) = self.estimates.items()
        rows: list[list[Cell | str]] = [
            [
                column,
                _with_spread(scaled.cell(x.interval.value), x, scaled),
                *style.if_intervals(scaled.span_cell(x.interval.low, x.interval.high)),
                count_cell(x.interval.n),
            ]
            for column, x in own.items()
            for scaled in [style.on(self.result, column)]
        ]
        header = ["column", "score", *style.if_intervals(self.interval_heading), "n"]
        return [Table(f"Scores of {system}", header, rows, self.notes(style))]

    @override
    def plot(self, path: PathLike | None = None) -> "Figure":
        return draw_panels(self.chart(), path)

    def chart(self) -> Chart:
        """Return what `plot` draws: a panel for each column, with a line for each system."""
        intervals = self.intervals.items()
        panels = {
            self.panel_title(column): [Line(name, *own[column][:3]) for name, own in intervals]
            for column in self.columns
        }
        return Chart(f"Scores with {self.interval_heading}s", panels)

    def panel_title(self, column: str) -> str:
        """Name a column in a chart, with its direction if lower is better."""
        lower = self.result.columns[column].higher_is_better is False
        return f"{column} (lower is better)" if lower else column

    def systems_table(
        self, style: Style, marks: Marks | None = None, labels: Mapping[str, str] | None = None
    ) -> Table:
        """Show a system to a line, with each column's best score in bold."""
        intervals = self.intervals
        sizes = {each.n for own in intervals.values() for each in own.values()}
        leaders = {column: self.leaders(column) for column in self.columns}

        rows: list[list[Cell | str]] = []
        for system, own in self.estimates.items():
            rows.append([(labels or {}).get(system, system)])
            for column, each in own.items():
                mark = (marks or {}).get((system, column), "")
                scaled, best = style.on(self.result, column), system in leaders[column]
                rows[-1].append(score_cell(each, max(sizes), mark, scaled, bold=best))
        unless = "" if len(sizes) == 1 else ", unless n is given"
        subject = f"Scores with {self.interval_heading}s," if style.intervals else "Scores"
        title = f"{subject} on {counted(max(sizes), 'example')}{unless}"
        notes = self.notes(style) + self.direction_notes
        return Table(title, ["system", *self.columns], rows, notes)

    @property
    def interval_heading(self) -> str:
        """The heading of a column of intervals."""
        return f"{percent(self.resampling.confidence)} interval"

    @property
    def resampling_note(self) -> str:
        """How to get the same draws again."""
        settings = self.resampling
        parts = [f"seed {settings.seed}"]
        if settings.resamples:
            parts.append(f"{settings.resamples:,} resamples")
        if self.group_count:
            parts.append(f"rows grouped by {settings.group!r}")
        return ", ".join(parts)

    @property
    def interval_notes(self) -> list[str]:
        """How the intervals were made, and in which columns lower is better."""
        return self.notes(DEFAULT_STYLE)

    def notes(self, style: Style, methods: Iterable[str] | None = None) -> list[str]:
        """Return those notes for a style, and for intervals from other methods than these."""
        runs = ", allowing for runs" if self.inputs.runs else ""
        used = " or ".join(sorted(methods or self.interval_methods))
        notes = [*style.if_intervals(f"Intervals: {used}{runs}; {self.resampling_note}.")]
        lower = self._columns_where(higher_is_better=False)
        if self.inputs.runs:
            notes.insert(0, f"Mean ± standard deviation over {self.run_count}.")
        return notes + ([f"Lower is better for {', '.join(lower)}."] if lower else [])

    @property
    def run_count(self) -> str:
        """How many runs the scores are averaged over, in words."""
        counts = {system: len(runs) for system, runs in self.inputs.runs.items()}
        if len(set(counts.values())) > 1:
            return f"runs ({abridge([f'{system}: {count}' for system, count in counts.items()])})"
        return counted(max(counts.values(), default=1), "run")

    @property
    def direction_notes(self) -> list[str]:
        """Why some columns have no best entry, if their direction is unknown."""
        unknown = self._columns_where(higher_is_better=None)
        return [
            f"Nothing is marked as best in {abridge(unknown)}. For that, {ask_direction(first)}."
            for first in unknown[:1]
        ]

    def _columns_where(self, *, higher_is_better: bool | None) -> list[str]:
        columns = self.result.columns
        return [name for name in self.columns if columns[name].higher_is_better is higher_is_better]


def _as_data(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_as_data, value))
    return vars(value) if is_dataclass(value) else value
