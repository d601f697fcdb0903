"""Applies a gate's rules to every system."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from qmds_eval.analysis.baseline import Baseline
from qmds_eval.analysis.gate.matching import Match
from qmds_eval.analysis.gate.regression import (
    RegressionTest,
    detectable_drop,
    least_units,
    regression_tests,
)
from qmds_eval.analysis.gate.rules import Mode, NoRegression, PassRate, Threshold
from qmds_eval.analysis.gate.scopes import Scope, new_examples, scopes_of
from qmds_eval.analysis.gate.settings import Settings
from qmds_eval.analysis.paired import largest
from qmds_eval.analysis.scoreboard import Estimate, Scoreboard, estimate
from qmds_eval.common.text import abridge
from qmds_eval.results.own_scores import ask_direction
from qmds_eval.results.properties import summary_start
from qmds_eval.results.result import Result
from qmds_eval.stats.significance import holm
from qmds_metrics.errors import InputError

NOT_APPLICABLE = "the column applies to none of these examples"

_WORST_ROWS = 100


@dataclass(frozen=True)
class Check:
    """One rule, applied to one system, to one of its slices, or to its new examples.

    Attributes:
        rule: The rule's kind: `min`, `max`, `pass-rate` or `no-regression`.
        limit: The floor, the ceiling, the share or the margin.
        reason: Why it passed or failed, in a sentence.
        value: The corpus score; for a pass rate, the share of rows that meet the condition.
        detectable_drop: The smallest true drop that a regression rule would catch four times in
            five on this test set; infinite if too few or constant scores cannot tell, and NaN
            for a pass rate.
        baseline: The baseline's score. It and the other numbers are NaN for any other rule.
        delta: The score minus the baseline's, with its two-sided interval in `low` and `high`.
        p: The one-sided p-value for a drop; 1 where there is none.
        p_adjusted: The same after Holm's correction over all the regression rules.
        title: The rule and its rows, as tables show them.
        slice: The value of the field `by` in those rows, if they are a slice.
    """

    system: str
    column: str
    rule: str
    limit: float
    passed: bool
    reason: str
    value: float
    n: int
    detectable_drop: float
    baseline: float = math.nan
    delta: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    p_adjusted: float = math.nan
    title: str = ""
    slice: str | None = None


class AppliedRule(NamedTuple):
    """A check, the rows that it is about, and the test behind it if it is of a regression rule.

    `worst` has the rows that did most to fail it, each with its baseline score or NaN.
    """

    check: Check
    scope: Scope
    worst: list[tuple[int, float]]
    test: RegressionTest | None = None


def apply_rules(
    board: Scoreboard, settings: Settings, baseline: Baseline | None, matches: Mapping[str, Match]
) -> list[AppliedRule]:
    """Apply the thresholds, and then the regression rules, to every system and slice.

    Raises:
        InputError: Nothing fails, but a score whose direction is unknown has really risen.
    """
    result, mode = board.result, settings.mode
    scopes = list(scopes_of(board.inputs, settings.by))
    regression = [rule for rule in settings.rules if isinstance(rule, NoRegression)]
    tests = [
        test
        for scope in scopes
        if baseline
        for test in regression_tests(board, regression, baseline, matches[scope.system], scope)
    ]
    scopes += [new_examples(result, x.system, x.new) for x in matches.values() if x.new]
    level = holm_level(board, len(tests))
    applied = [
        _apply_threshold(board, scope, rule, level)
        for scope in scopes
        for rule in settings.rules
        if isinstance(rule, Threshold)
    ]
    applied += _apply_tests(board, tests, mode, level)
    applied = [_unless_incomplete(result, each, settings.max_unscored) for each in applied]
    risen = {(x.scope, x.check.title): x for x in _real_rises(board, tests, mode, level)}
    if risen and all(each.check.passed for each in applied):
        raise InputError(f"{next(iter(risen.values())).check.reason}.")
    return [risen.get((x.scope, x.check.title), x) if x.check.passed else x for x in applied]


def holm_level(board: Scoreboard, tests: int) -> float:
    """Return the level of the first of Holm's steps, which is the hardest to clear."""
    return board.resampling.alpha / max(1, tests)


def _estimate(board: Scoreboard, scope: Scope, column: str) -> Estimate:
    if len(scope.rows) == len(board.result.system_rows[scope.system]):
        return board.estimates[scope.system][column]
    scores, index = board.inputs.locate(column)
    rows = board.inputs.inputs_of(scope.rows)
    groups = scope.groups(board, rows)
    return estimate(scores.select(rows), [index], board.resampling, groups)[column]


def _apply_threshold(board: Scoreboard, scope: Scope, rule: Threshold, level: float) -> AppliedRule:
    scores = board.result.per_example[rule.column][scope.rows]
    given = scores[~np.isnan(scores)]
    if isinstance(rule, PassRate):
        value, detectable = rule.share(given), math.nan
    else:
        own = _estimate(board, scope, rule.column)
        value, detectable = own.interval.value, detectable_drop(own.error, own.units, 0.0, level)
    check = Check(
        scope.system,
        rule.column,
        rule.kind,
        rule.limit,
        *rule.apply(value, given),
        value=value,
        n=len(board.inputs.inputs_of(scope.rows[~np.isnan(scores)])),
        detectable_drop=detectable,
        title=rule.title + scope.suffix,
        slice=scope.slice,
    )
    places = largest(rule.shortfalls(scores), _WORST_ROWS)
    if not places and not check.passed:
        # A corpus score that is not a mean can break a limit that every row keeps.
        nearest = np.argsort(abs(scores - rule.limit), kind="stable")
        places = nearest[: min(len(given), _WORST_ROWS)].tolist()
    worst = scope.rows[places].tolist()
    return AppliedRule(check, scope, [(row, math.nan) for row in worst])


def _apply_tests(
    board: Scoreboard, tests: Sequence[RegressionTest], mode: Mode, level: float
) -> Iterator[AppliedRule]:
    p_values = [test.p_value(level) for test in tests]
    for test, p, p_adjusted in zip(tests, p_values, holm(p_values), strict=True):
        rule, scope, paired, index = test.rule, test.compared.scope, test.paired, test.index
        # Outputs that hardly changed show no noise, which says nothing of the test set. The
        # score's own error is that of a difference between two runs that correlate at 0.5.
        tally = paired.tally(index)
        changed = tally.wins + tally.losses >= least_units(level)
        error = paired.uncertainty.total(test.place)
        if not (changed and error.error):
            error = error._replace(error=_estimate(board, scope, rule.column).error.error)
        low, high = paired.bounds(index, board.resampling.alpha / 2)
        check = Check(
            scope.system,
            rule.column,
            rule.kind,
            rule.limit,
            *test.decide(mode, p_adjusted),
            value=float(paired.system.values[index]),
            n=int(paired.system.counts[index]),
            detectable_drop=detectable_drop(error, test.units, rule.limit, level),
            baseline=float(paired.baseline.values[index]),
            delta=paired.delta(index),
            low=low,
            high=high,
            p=p,
            p_adjusted=p_adjusted,
            title=rule.title + scope.suffix,
            slice=scope.slice,
        )
        worst = [(x.row, x.before) for x in test.worst(board.result.ids, _WORST_ROWS)]
        yield AppliedRule(check, scope, worst, test)


def _real_rises(
    board: Scoreboard, tests: Sequence[RegressionTest], mode: Mode, level: float
) -> Iterator[AppliedRule]:
    """Yield the checks that would fail if lower were better, where the direction is unknown."""
    columns = board.result.columns
    reversed_tests = [
        replace(test, direction=-1)
        for test in tests
        if columns[test.rule.column].higher_is_better is None
    ]
    for each in _apply_tests(board, reversed_tests, mode, level):
        check = each.check
        if not check.passed and check.delta > 0:
            reason = (
                f"{check.column} rose from {check.baseline:.4g} to {check.value:.4g}"
                f"{each.scope.suffix}, and its direction is unknown: {ask_direction(check.column)}"
            )
            yield each._replace(check=replace(check, reason=reason))


def _unless_incomplete(result: Result, applied: AppliedRule, max_unscored: float) -> AppliedRule:
    """Fail a check that rests on too few of the rows, whatever their scores say."""
    check, worst = applied.check, applied.worst
    summaries = result.row_values(summary_start)
    scores = result.per_example[check.column]
    due = _applicable_rows(result, applied)
    unscored = [row for row in due if math.isnan(scores[row])]
    inputs = len({result.ids[row] for row in due})
    allowed = f"--max-unscored allows a share of {max_unscored:g}"
    if all(summaries[row] == "" for row in applied.scope.rows.tolist()):
        reason = "every summary is empty"
    elif unscored and len(unscored) / len(due) > max_unscored:
        ids = abridge([result.ids[row] for row in unscored])
        reason = (
            f"{len(unscored):,} of {len(due):,} examples have no score (id {ids}), and {allowed}"
        )
        worst = [(row, math.nan) for row in unscored[:_WORST_ROWS]]
    elif not due and applied.scope.suffix:
        # The check on all the system's rows still needs some score.
        return applied._replace(check=replace(check, passed=True, reason=NOT_APPLICABLE))
    elif not check.n:
        reason = "no example has a score to check"
    elif due and (inputs - check.n) / inputs > max_unscored:
        reason = (
            f"only {check.n:,} of {inputs:,} examples have a score in the baseline too, and "
            f"{allowed} to lack one: allow more, or save a baseline that has every score"
        )
    else:
        return applied
    return applied._replace(check=replace(check, passed=False, reason=reason), worst=worst)


def _applicable_rows(result: Result, applied: AppliedRule) -> list[int]:
    """Return the check's rows, without those to which its column does not apply."""
    scores, index = result.locate(applied.check.column)
    rows: list[int] = applied.scope.rows.tolist()
    metric, system = scores.metric, applied.check.system
    if not (code := metric and metric.inapplicable.get(metric.outputs()[index].name)):
        return rows
    exempt = {x for each in result.warnings if each.code == code for x in each.ids_of(system)}
    if applied.test:
        # A baseline keeps no warnings. A score that only it lacks is taken not to have applied.
        compared = applied.test.compared
        unpaired = np.isnan(compared.paired.baseline.statistics[:, index])
        unpaired &= ~np.isnan(compared.inputs.per_example[applied.check.column][compared.rows])
        exempt.update(compared.inputs.ids[row] for row in compared.rows[unpaired].tolist())
    return [row for row in rows if result.ids[row] not in exempt]
