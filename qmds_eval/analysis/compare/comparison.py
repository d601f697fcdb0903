"""A comparison of systems, and its tables."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from string import ascii_lowercase
from typing import ClassVar

from typing_extensions import override

from qmds_eval.analysis.compare.differences import (
    Difference,
    Pairing,
    Test,
    largest_changes,
    on_common_examples,
    pair_systems,
    sliced,
    tested,
    with_intervals,
)
from qmds_eval.analysis.compare.warnings import comparison_warnings
from qmds_eval.analysis.paired import CHANGES_SHOWN, Change, change_table
from qmds_eval.analysis.scoreboard import Record, Scoreboard
from qmds_eval.analysis.sliced_scores import slice_estimates, slices_table
from qmds_eval.common.warnings import ScoreWarning
from qmds_eval.report.figures import BLUE, GREY
from qmds_eval.report.html import Page
from qmds_eval.report.panels import Chart, Line
from qmds_eval.report.style import DEFAULT_STYLE, Style
from qmds_eval.report.table import Cell, Marks, Table, counted, p_cell
from qmds_eval.results.result import MetricScores
from qmds_eval.stats.sample import LARGE_SAMPLE

_MOST_SYSTEMS_LETTERED = 8
_MOST_SYSTEMS_PAIRED = 6
_TALLIES = {
    "W/T/L": "W/T/L: the examples won, tied and lost.",
    "+/=/-": "+/=/-: the examples with a higher, the same and a lower score.",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Scoreboard):
    """Scores, and the paired differences between their systems.

    Attributes:
        baseline: The system that the others are compared with; `None` for all pairs.
        test: The paired test.
        by: The field that the rows were sliced by.
        shared_ids: Whether ids that some system lacks are left out, and not refused.
    """

    baseline: str | None
    test: Test
    by: str | None
    shared_ids: bool

    json_keys: ClassVar[Mapping[str, str]] = {x: x for x in ("test", "comparisons", "changes")}
    optional_json_keys: ClassVar[Mapping[str, str]] = {"by": "by", "slices": "slice_records"}

    @cached_property
    def pairings(self) -> list[Pairing]:
        """The pairs of systems, with their rows of `inputs`."""
        return pair_systems(self.inputs, self.baseline, shared_ids=self.shared_ids)

    @cached_property
    @override
    def metrics(self) -> dict[str, MetricScores]:
        # So that the table of scores is over the examples that the tests use.
        shown = super().metrics
        return {key: on_common_examples(each, self.pairings) for key, each in shown.items()}

    @cached_property
    def _tested(self) -> list[list[Difference]]:
        return tested(self, self.pairings, self.test)

    @cached_property
    def comparisons(self) -> list[Difference]:
        """A difference for each pair and column."""
        return list(chain(*with_intervals(self, self.pairings, self.test, self._tested)))

    @cached_property
    def slices(self) -> dict[str, list[Difference]]:
        """For each value of the field `by`, the differences on its rows."""
        slices: dict[str, list[Difference]] = {}
        parts = list(sliced(self.inputs, self.pairings, self.by)) if self.by else []
        pairings = [pairing for _, pairing in parts]
        found = with_intervals(self, pairings, self.test, tested(self, pairings, self.test))
        for (name, _), differences in zip(parts, found, strict=True):
            slices.setdefault(name, []).extend(differences)
        return slices

    @cached_property
    def changes(self) -> list[Change]:
        """For each pair, the examples that differ most in the main column."""
        return [change for pairing in self.pairings for change in largest_changes(self, pairing)]

    @cached_property
    @override
    def warnings(self) -> list[ScoreWarning]:
        own = comparison_warnings(self, self.pairings, list(chain(*self._tested)), self.test)
        return [*super().warnings, *own]

    @property
    def slice_records(self) -> list[Record]:
        """The slices' differences as flat rows."""
        return [{"slice": name, **vars(each)} for name, own in self.slices.items() for each in own]

    @override
    def records(self) -> list[Record]:
        return [dict(vars(each)) for each in self.comparisons] + self.slice_records

    @override
    def page(self, style: Style = DEFAULT_STYLE) -> Page:
        marks, labels, legend = _significance_marks(self, chain(*self._tested))
        first, *others = self.result.system_rows
        return replace(
            super().page(style),
            title="System comparison",
            marks=marks,
            labels=labels,
            legend=legend,
            baseline=self.baseline or (first if len(others) == 1 else None),
        )

    @override
    def tables(self, style: Style = DEFAULT_STYLE) -> list[Table]:
        return list(_tables(self, style))

    @override
    def chart(self) -> Chart:
        if not _lists_pairs(self):
            return super().chart()
        panels: dict[str, list[Line]] = {}
        for name, own in {"": self.comparisons, **self.slices}.items():
            for x in own:
                label = x.system if self.baseline is not None else f"{x.system} - {x.baseline}"
                colour = BLUE if x.significant else GREY
                line = Line(f"{name}: {label}" if name else label, x.delta, x.low, x.high, colour)
                panels.setdefault(self.panel_title(x.column), []).append(line)
        subject = "Differences" if self.baseline is None else f"Differences from {self.baseline}"
        legend = {BLUE: "significant after any correction", GREY: "not significant"}
        return Chart(f"{subject}, with {self.interval_heading}s", panels, legend, from_zero=True)


def _tables(comparison: Comparison, style: Style) -> Iterator[Table]:
    """Yield the systems with significance marks, the differences, and the largest changes."""
    yield _marked_systems(comparison, style)
    if comparison.by is not None:
        yield _marked_slices(comparison, comparison.by, style)
    if _lists_pairs(comparison):
        *earlier, last = _difference_tables(comparison, comparison.comparisons, "", style)
        yield from earlier
        headers = {table.header[-1] for table in (*earlier, last)}
        yield replace(last, notes=[_TALLIES[header] for header in _TALLIES if header in headers])
        for name, differences in comparison.slices.items():
            yield from _difference_tables(
                comparison, differences, f", where {comparison.by} is {name}", style
            )
    changes = sorted(comparison.changes, key=lambda change: -abs(change.after - change.before))
    if changes:
        title = f"The examples that differ most in {changes[0].column}"
        pairs = {f"{x.system} vs {x.baseline}" for x in changes[:CHANGES_SHOWN]}
        if len(pairs) == 1 < len(comparison.pairings):
            title += f", all of {pairs.pop()}"
        yield change_table(title, comparison.result, changes[:CHANGES_SHOWN], style)


def _lists_pairs(comparison: Comparison) -> bool:
    few = len(comparison.result.system_rows) <= _MOST_SYSTEMS_PAIRED
    return few or comparison.baseline is not None


def _significance_marks(
    comparison: Comparison, differences: Iterable[Difference]
) -> tuple[Marks, dict[str, str], str]:
    """Return the scores' marks, the labels that some systems get, and what the marks mean."""
    systems = list(comparison.result.system_rows)
    significant = [each for each in differences if each.significant]
    beaten: dict[tuple[str, str], list[str]] = {}
    directed = {
        name for name, x in comparison.result.columns.items() if x.higher_is_better is not None
    }
    for difference in (each for each in significant if each.column in directed):
        winner, loser = difference.ranked(comparison.result)
        beaten.setdefault((winner, difference.column), []).append(loser)

    labels = {}
    if comparison.baseline is not None:
        labels[comparison.baseline] = f"{comparison.baseline} (baseline)"
        marks = {(each.system, each.column): "*" for each in significant}
        legend = "* differs significantly from the baseline"
    elif directed.isdisjoint(comparison.columns):
        marks, legend = {}, "* in a table of differences marks a significant one"
    elif len(systems) <= _MOST_SYSTEMS_LETTERED:
        letters = dict(zip(systems, ascii_lowercase, strict=False))
        labels = {system: f"({letter}) {system}" for system, letter in letters.items()}
        marks = {key: "".join(sorted(map(letters.__getitem__, x))) for key, x in beaten.items()}
        legend = "Letters name the systems that a score is significantly better than"
    else:
        marks = {key: f">{len(losers)}" for key, losers in beaten.items()}
        legend = ">N is significantly better than N other systems"
    return marks, labels, legend


def _marked_systems(comparison: Comparison, style: Style) -> Table:
    marks, labels, legend = _significance_marks(comparison, chain(*comparison._tested))
    table = comparison.systems_table(style, marks, labels)
    notes = [f"{legend} ({_method(comparison)}).", *table.notes]
    if not _lists_pairs(comparison):
        notes.append("For the differences themselves, name a baseline or ask for CSV or JSON.")
    return replace(table, notes=notes, supporting=comparison.by is not None)


def _marked_slices(comparison: Comparison, by: str, style: Style) -> Table:
    marks = {name: _significance_marks(comparison, x)[0] for name, x in comparison.slices.items()}
    _, labels, legend = _significance_marks(comparison, ())
    table = slices_table(comparison, by, slice_estimates(comparison, by), style, marks, labels)
    level = f"p <= {comparison.resampling.alpha:g} after Holm's correction over pairs and slices"
    return replace(table, notes=[f"{legend} ({level}).", *table.notes])


def _method(comparison: Comparison) -> str:
    pairs = len(comparison.pairings)
    corrected = f" after Holm's correction over each column's {pairs:,} pairs" if pairs > 1 else ""
    units = max(each.units for own in comparison.estimates.values() for each in own.values())
    approximate = f", by normal approximation beyond {LARGE_SAMPLE:,} examples"
    test = f"paired {comparison.test} test{approximate if units > LARGE_SAMPLE else ''}"
    test += ", allowing for runs" if comparison.inputs.runs else ""
    return f"{test}; p <= {comparison.resampling.alpha:g}{corrected}"


def _difference_tables(
    comparison: Comparison, differences: Sequence[Difference], where: str, style: Style
) -> Iterator[Table]:
    """Make a table for each pair or for each column, whichever gives fewer."""

    def pair(difference: Difference) -> str:
        return f"{difference.system} - {difference.baseline}"

    if len(differences) <= len(comparison.columns) ** 2:
        for title, own in _grouped(differences, pair).items():
            yield _table(comparison, title + where, "column", {x.column: x for x in own}, style)
        return
    for column, own in _grouped(differences, lambda each: each.column).items():
        if comparison.baseline is None:
            yield _table(comparison, column + where, "systems", {pair(x): x for x in own}, style)
        else:
            title = f"{column}: each system minus {comparison.baseline}{where}"
            yield _table(comparison, title, "system", {x.system: x for x in own}, style)


def _grouped(
    differences: Sequence[Difference], key: Callable[[Difference], str]
) -> dict[str, list[Difference]]:
    groups: dict[str, list[Difference]] = {}
    for difference in differences:
        groups.setdefault(key(difference), []).append(difference)
    return groups


def _table(
    comparison: Comparison, title: str, key: str, named: dict[str, Difference], style: Style
) -> Table:
    corrected = len(comparison.comparisons) > len(comparison.columns) or bool(comparison.slices)
    directions = [comparison.result.columns[x.column].higher_is_better for x in named.values()]
    directed = None not in directions
    counts = ("won", "tied", "lost") if directed else ("higher", "same", "lower")
    rows: list[list[Cell | str]] = []
    for (name, x), higher_is_better in zip(named.items(), directions, strict=True):
        tally, scaled = [x.wins, x.ties, x.losses], style.on(comparison.result, x.column)
        if not directed and higher_is_better is False:
            tally.reverse()
        delta = scaled.cell(x.delta, signed=True)
        rows.append(
            [
                name,
                replace(delta, mark="*" * x.significant, bold=x.significant and directed),
                *style.if_intervals(scaled.span_cell(x.low, x.high, signed=True)),
                p_cell(x.p_adjusted),
                Cell("/".join(map(str, tally)), numbers=dict(zip(counts, tally, strict=True))),
            ]
        )
    header = [key, "delta", *style.if_intervals(comparison.interval_heading)]
    header += ["Holm p" if corrected else "p", "W/T/L" if directed else "+/=/-"]
    size = counted(max(each.n for each in named.values()), "example")
    return Table(f"{title} ({size})", header, rows, supporting=True)
