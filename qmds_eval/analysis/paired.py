"""One metric's scores for two systems on the same inputs, and where they differ most."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from qmds_eval.analysis.runs import run_effects
from qmds_eval.report.style import Style
from qmds_eval.report.table import Cell, Table, excerpt
from qmds_eval.results.own_scores import OWN_SCORES
from qmds_eval.results.properties import EXCERPT_CHARACTERS, summary_start
from qmds_eval.results.result import MetricScores, Result
from qmds_eval.stats.intervals import SharedResamples, Uncertainty
from qmds_eval.stats.resampling import Resampling
from qmds_eval.stats.runs import shared_effects
from qmds_eval.stats.sample import PairedSample
from qmds_eval.stats.significance import TIE
from qmds_metrics.arrays import Floats, Integers

CHANGES_SHOWN = 5


@dataclass(frozen=True)
class Change:
    """An example's score for the baseline and for the system, whose row in the result is `row`."""

    system: str
    baseline: str
    column: str
    id: str
    before: float
    after: float
    row: int


class Tally(NamedTuple):
    """On how many examples the system is better than the baseline, as good, and worse.

    Where a column's direction is unknown, a higher score counts as a win.
    """

    wins: int
    ties: int
    losses: int


class Paired:
    """Scores whose rows are aligned. A score that either side lacks is left out of both.

    `columns` has the places of the columns to resample, which `sample` and `uncertainty` number
    from 0. The methods take a column's place among all of the metric's. With `shared`, rows are
    resampled in the order given, so that all pairs of systems draw the same inputs.

    If only one side has several runs, the other is taken to vary as much, unless it is `fixed`.
    """

    def __init__(
        self,
        system: MetricScores,
        baseline: MetricScores,
        groups: Integers | None,
        resampling: Resampling,
        columns: Sequence[int] | None = None,
        shared: SharedResamples | None = None,
        *,
        fixed: bool = False,
    ) -> None:
        missing = np.isnan(system.statistics) | np.isnan(baseline.statistics)
        self.system, self.baseline = (
            replace(side, statistics=np.where(missing, np.nan, side.statistics))
            if missing.any()
            else side
            for side in (system, baseline)
        )
        self.columns = range(len(system.columns)) if columns is None else columns
        self.sample = PairedSample.between(
            self.system,
            self.baseline,
            groups,
            columns,
            unrelated=system.signature == OWN_SCORES,
            in_order=shared is not None,
        )
        sides = (run_effects(side, self.columns, groups) for side in (self.system, self.baseline))
        effects = [
            [each for each in pair if each.freedom] if fixed else shared_effects(*pair)
            for pair in zip(*sides, strict=True)
        ]
        self.uncertainty = Uncertainty(
            self.sample, resampling, symmetric=True, shared=shared, run_effects=effects
        )

    def delta(self, column: int) -> float:
        """Return the system's corpus score minus the baseline's."""
        return float(self.system.values[column] - self.baseline.values[column])

    def bounds(self, column: int, tail: float) -> tuple[float, float]:
        """Return bounds on the difference, each wrong with probability `tail`."""
        declared, delta = self.system.columns[column], self.delta(column)
        widest = max(declared.high - declared.low, abs(delta))
        bounds = self.uncertainty.bounds(self.columns.index(column), delta, tail)
        # A NaN bound stays NaN, since it comes first.
        low, high = (min(max(each, -widest), widest) for each in bounds)
        return low, high

    def direction(self, column: int) -> int:
        """Return -1 if a lower score is better in this column, and otherwise 1."""
        return -1 if self.system.columns[column].higher_is_better is False else 1

    def gains(self, column: int) -> Floats:
        """Return how much better the system is on each row; NaN where there is no score."""
        after, before = (side.statistics[:, column] for side in (self.system, self.baseline))
        return self.direction(column) * gaps(before, after)

    def tally(self, column: int) -> Tally:
        """Count the wins, ties and losses."""
        gains = self.gains(column)
        wins, losses = int(np.count_nonzero(gains > 0)), int(np.count_nonzero(gains < 0))
        return Tally(wins, int(self.system.counts[column]) - wins - losses, losses)


def change_table(title: str, result: Result, changes: Sequence[Change], style: Style) -> Table:
    """List changes, with the start of each summary. A system or column is named if they differ."""
    summaries = [result.row_values(summary_start)[change.row] for change in changes]
    keys = {
        "id": [change.id for change in changes],
        "systems": [f"{change.system} vs {change.baseline}" for change in changes],
        "column": [change.column for change in changes],
    }
    keys = {name: values for name, values in keys.items() if name == "id" or len(set(values)) > 1}
    has_text = any(summary is not None for summary in summaries)
    rows: list[list[Cell | str]] = [
        [
            *names,
            scaled.cell(change.before),
            scaled.cell(change.after),
            scaled.cell(change.after - change.before, signed=True),
            *([excerpt(summary or "(empty)", EXCERPT_CHARACTERS)] if has_text else []),
        ]
        for change, summary, *names in zip(changes, summaries, *keys.values(), strict=True)
        for scaled in [style.on(result, change.column)]
    ]
    header = [*keys, "baseline", "score", "change", *(["summary"] if has_text else [])]
    return Table(title, header, rows, keys=len(keys), prose=int(has_text), supporting=True)


def gaps(before: Floats, after: Floats) -> Floats:
    """Return each row's later score minus its earlier one; 0 if they differ only by rounding."""
    return np.where(np.isclose(after, before, rtol=TIE, atol=0), 0.0, after - before)


def largest(sizes: Floats, count: int = CHANGES_SHOWN) -> list[int]:
    """Return the places of the largest sizes that are above zero, largest first."""
    places = np.argsort(-sizes, kind="stable")[:count].tolist()
    return [place for place in places if sizes[place] > 0]
