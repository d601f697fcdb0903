"""Tests for a drop from a baseline, and how small a drop they can find."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qmds_eval.analysis.gate.baseline import Baseline
from qmds_eval.analysis.gate.rules import Mode, Rule
from qmds_eval.analysis.paired import Change, Paired, largest
from qmds_eval.analysis.scoreboard import Scoreboard
from qmds_eval.stats.bounded import assumed_range
from qmds_eval.stats.permutation import permutation_p
from qmds_eval.stats.resampling import Resampling
from qmds_eval.stats.significance import (
    TIE,
    collapse_p,
    few_changes_p,
    few_groups_p,
    t_quantile,
)
from qmds_metrics.arrays import Floats, Integers

POWER = 0.8


def detectable_drop(error: float, units: int, margin: float, level: float) -> float:
    """Return the true drop that is beyond both the margin and the noise with chance `POWER`."""
    if units < max(2, least_units(level)):
        return math.inf
    needed = max(margin, error * t_quantile(1 - level, units - 1))
    return needed + error * t_quantile(POWER, units - 1)


def least_units(level: float) -> int:
    """Return how many units must all fall before a permutation test can reach the level."""
    return math.ceil(-math.log2(level))


@dataclass(frozen=True, eq=False)
class _Run:
    """One system's scores in one metric, beside the baseline's. `rows` are in order of id."""

    system: str
    counterpart: str
    rows: Integers
    groups: Integers | None
    paired: Paired
    resampling: Resampling

    @cached_property
    def two_sided_p(self) -> Floats:
        return permutation_p([self.paired.sample], self.resampling)[0]


@dataclass(frozen=True, eq=False)
class RegressionTest:
    """One regression rule, applied to the column at `index` of one run.

    `direction` is 1 if a higher score is taken to be better, and -1 if a lower one is.
    """

    run: _Run
    rule: Rule
    index: int
    direction: int

    @property
    def place(self) -> int:
        """The column's place in the run's paired sample."""
        return self.run.paired.columns.index(self.index)

    @property
    def drop(self) -> float:
        """How much worse the score is than the baseline's."""
        return -self.direction * self.run.paired.delta(self.index)

    def p_value(self, level: float) -> float:
        """Return the one-sided p-value of the drop, which has to reach `level` to count."""
        if not self.drop > self._rounding:
            return 1.0
        run, index = self.run, self.index
        before, after = (
            each.statistics[:, index] for each in (run.paired.baseline, run.paired.system)
        )
        scored = ~np.isnan(after)
        groups = (np.arange(len(after)) if run.groups is None else run.groups)[scored]
        before, after = before[scored], after[scored]
        both = np.r_[before, after]
        from_zero = both.min(initial=0), both.max(initial=0)
        within = assumed_range(run.paired.system.ranges[index], both) or from_zero
        if self.direction < 0:
            before, after, within = -before, -after, (-within[1], -within[0])
        p_values = [
            float(run.two_sided_p[self.place]) / 2,
            few_changes_p(before, after, groups, within, run.resampling),
            collapse_p(before, after, groups),
        ]
        if len(np.unique(groups[before != after])) < least_units(level):
            p_values.append(few_groups_p(before, after, groups))
        return min(p_values)

    def decide(self, mode: Mode, p_adjusted: float) -> tuple[bool, str]:
        """Say whether the rule holds, and why."""
        return self._ruled_out() if mode == "strict" else self._within_margin_or_noise(p_adjusted)

    def worst(self, ids: Sequence[str]) -> Iterator[Change]:
        """Yield the examples that fell furthest."""
        run, paired = self.run, self.run.paired
        for place in largest(-paired.gains(self.index)):
            row = int(run.rows[place])
            sides = (paired.baseline, paired.system)
            before, after = (float(side.statistics[place, self.index]) for side in sides)
            row_id = ids[row]
            yield Change(run.system, run.counterpart, self.rule.column, row_id, before, after, row)

    @property
    def _rounding(self) -> float:
        return TIE * abs(float(self.run.paired.baseline.values[self.index]))

    def _within_margin_or_noise(self, p: float) -> tuple[bool, str]:
        if not self.drop > self._rounding:
            return True, "no worse than the baseline"
        worse, margin = f"worse by {self.drop:.4g}", f"the margin of {self.rule.limit:g}"
        if self.drop <= self.rule.limit + self._rounding:
            return True, f"{worse}, within {margin}"
        if p > self.run.resampling.alpha:
            return True, f"{worse}, which could be noise (p = {p:.2g})"
        return False, f"{worse}, beyond {margin} and beyond noise (p = {p:.2g})"

    def _ruled_out(self) -> tuple[bool, str]:
        paired = self.run.paired
        if not np.nan_to_num(paired.gains(self.index)).any() and not self.drop > self._rounding:
            return True, "no example's score has changed"
        # Every rule must pass, so each can be tested at the full level.
        bounds = paired.bounds(self.index, self.run.resampling.alpha)
        most = max(-self.direction * bound for bound in bounds)
        drop = f"a drop beyond the margin of {self.rule.limit:g}"
        if most <= self.rule.limit + self._rounding:
            return True, f"{drop} is ruled out"
        return False, f"{drop} is not ruled out: it could be as large as {most:.4g}"


def regression_tests(
    board: Scoreboard, rules: Sequence[Rule], baseline: Baseline
) -> Iterator[RegressionTest]:
    """Yield each rule's test for each system, or refuse a baseline that does not match."""
    result = board.result
    for system, counterpart in baseline.counterparts(result).items():
        rows = np.array(sorted(result.system_rows[system].tolist(), key=result.ids.__getitem__))
        ids = [result.ids[row] for row in rows.tolist()]
        groups = None if board.groups is None else board.groups[rows]
        for key, scores in result.metrics.items():
            columns = [column.name for column in scores.columns]
            if own := [rule for rule in rules if rule.column in columns]:
                current = scores.select(rows)
                earlier = baseline.scores(counterpart, ids, key, current)
                tested = sorted({columns.index(rule.column) for rule in own})
                paired = Paired(current, earlier, groups, board.resampling, tested)
                run = _Run(system, counterpart, rows, groups, paired, board.resampling)
                for rule in own:
                    index = columns.index(rule.column)
                    yield RegressionTest(run, rule, index, paired.direction(index))
