"""Applies a gate's rules to every system."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from qmds_eval.analysis.gate.regression import RegressionTest, detectable_drop, least_units
from qmds_eval.analysis.gate.rules import Mode, NoRegression, Threshold
from qmds_eval.analysis.gate.settings import Settings
from qmds_eval.analysis.scoreboard import Scoreboard
from qmds_eval.common.text import abridge
from qmds_eval.common.warnings import ScoreWarning
from qmds_eval.results.own_scores import ask_direction
from qmds_eval.results.properties import summary_start
from qmds_eval.results.result import Result
from qmds_eval.stats.significance import holm
from qmds_metrics.errors import InputError


@dataclass(frozen=True)
class Check:
    """One rule, applied to one system.

    Attributes:
        rule: The rule's kind: `min`, `max` or `no-regression`.
        limit: The floor, the ceiling or the margin.
        reason: Why it passed or failed, in a sentence.
        detectable_drop: The smallest true drop that a regression rule would catch four times in
            five on this test set; infinite if the set is too small to say.
        baseline: The baseline's score. It and the rest are NaN for a floor or ceiling.
        delta: The score minus the baseline's, with its two-sided interval in `low` and `high`.
        p: The one-sided p-value for a drop; 1 where there is none.
        p_adjusted: The same after Holm's correction over all the regression rules.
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


def apply_rules(
    board: Scoreboard, settings: Settings, tests: Sequence[RegressionTest]
) -> list[Check]:
    """Return the checks of the thresholds, and then those of the regression tests.

    Raises:
        InputError: Nothing fails, but a score whose direction is unknown has really risen.
    """
    level = _level(board, len(tests))
    checks = [
        _threshold_check(board, system, rule, level)
        for system in board.result.system_rows
        for rule in settings.rules
        if isinstance(rule, Threshold)
    ]
    checks += _regression_checks(board, tests, settings.mode, level)
    checks = [_unless_incomplete(board.result, each, settings.max_unscored) for each in checks]
    risen = {(x.system, x.column): x for x in _real_rises(board, tests, settings.mode, level)}
    if risen and all(check.passed for check in checks):
        raise InputError(f"{next(iter(risen.values())).reason}.")
    return [
        replace(x, passed=False, reason=risen[x.system, x.column].reason)
        if x.passed and x.rule == NoRegression.kind and (x.system, x.column) in risen
        else x
        for x in checks
    ]


def check_warnings(board: Scoreboard, checks: Sequence[Check]) -> Iterator[ScoreWarning]:
    """Yield what weakens the checks."""
    rows = board.result.system_rows
    if short := [check.column for check in checks if check.n < len(rows[check.system])]:
        columns = abridge(list(dict.fromkeys(short)))
        yield ScoreWarning("missing-scores", f"Examples without a score are left out of {columns}")
    tested = [check for check in checks if check.rule == NoRegression.kind]
    if any(math.isinf(check.detectable_drop) for check in tested):
        units = f"{least_units(_level(board, len(tested)))} examples"
        advice = ""
        if board.groups is not None:
            units += " in different groups"
            advice = ". To test within just these groups, give --group id"
        yield ScoreWarning(
            "too-few-examples",
            f"With fewer than {units}, only a drop that is large beside the spread of the scores "
            f"can be told from noise{advice}",
        )


def _level(board: Scoreboard, tests: int) -> float:
    """Return the level of the first of Holm's steps, which is the hardest to clear."""
    return board.resampling.alpha / max(1, tests)


def _threshold_check(board: Scoreboard, system: str, rule: Threshold, level: float) -> Check:
    estimate = board.estimates[system][rule.column]
    value, _, _, n = estimate.interval
    scores = board.result.per_example[rule.column][board.result.system_rows[system]]
    passed, reason = rule.apply(value, scores[~np.isnan(scores)])
    detectable = detectable_drop(estimate.error, estimate.units, 0.0, level)
    return Check(system, rule.column, rule.kind, rule.limit, passed, reason, value, n, detectable)


def _regression_checks(
    board: Scoreboard, tests: Sequence[RegressionTest], mode: Mode, level: float
) -> Iterator[Check]:
    p_values = [test.p_value(level) for test in tests]
    for test, p, p_adjusted in zip(tests, p_values, holm(p_values), strict=True):
        rule, paired, index = test.rule, test.run.paired, test.index
        # Outputs that hardly changed show no noise, which says nothing of the test set. The
        # score's own error is that of a difference between two runs that correlate at 0.5.
        tally, own = paired.tally(index), board.estimates[test.run.system][rule.column]
        changed = tally.wins + tally.losses >= least_units(level)
        error = (float(paired.uncertainty.error[test.place]) if changed else 0.0) or own.error
        low, high = paired.bounds(index, board.resampling.alpha / 2)
        yield Check(
            test.run.system,
            rule.column,
            rule.kind,
            rule.limit,
            *test.decide(mode, p_adjusted),
            value=float(paired.system.values[index]),
            n=int(paired.system.counts[index]),
            detectable_drop=detectable_drop(
                error, int(paired.sample.sizes[test.place]), rule.limit, level
            ),
            baseline=float(paired.baseline.values[index]),
            delta=paired.delta(index),
            low=low,
            high=high,
            p=p,
            p_adjusted=p_adjusted,
        )


def _real_rises(
    board: Scoreboard, tests: Sequence[RegressionTest], mode: Mode, level: float
) -> Iterator[Check]:
    """Yield the checks that would fail if lower were better, where the direction is unknown."""
    columns = board.result.columns
    reversed_tests = [
        replace(test, direction=-1)
        for test in tests
        if columns[test.rule.column].higher_is_better is None
    ]
    for check in _regression_checks(board, reversed_tests, mode, level):
        if not check.passed and check.delta > 0:
            reason = (
                f"{check.column} rose from {check.baseline:.4g} to {check.value:.4g}, and its "
                f"direction is unknown: {ask_direction(check.column)}"
            )
            yield replace(check, reason=reason)


def _unless_incomplete(result: Result, check: Check, max_unscored: float) -> Check:
    """Fail a check that rests on too few of the rows, whatever their scores say."""
    rows = result.system_rows[check.system].tolist()
    summaries = result.row_values(summary_start)
    if all(summaries[row] == "" for row in rows):
        return replace(check, passed=False, reason="every summary is empty")
    exempt = _inapplicable_ids(result, check)
    scores = result.per_example[check.column]
    due = [row for row in rows if result.ids[row] not in exempt]
    unscored = [result.ids[row] for row in due if math.isnan(scores[row])]
    allowed = f"--max-unscored allows a share of {max_unscored:g}"
    if unscored and len(unscored) / len(due) > max_unscored:
        reason = (
            f"{len(unscored):,} of {len(due):,} examples have no score (id {abridge(unscored)}), "
            f"and {allowed}"
        )
    elif not check.n:
        reason = "no example has a score to check"
    elif due and (len(due) - check.n) / len(due) > max_unscored:
        reason = (
            f"only {check.n:,} of {len(due):,} examples have a score in the baseline too, and "
            f"{allowed} to lack one: allow more, or save a baseline that has every score"
        )
    else:
        return check
    return replace(check, passed=False, reason=reason)


def _inapplicable_ids(result: Result, check: Check) -> set[str]:
    """Return the ids of the system's rows to which the check's column does not apply."""
    scores, index = result.locate(check.column)
    metric = scores.metric
    code = metric and metric.inapplicable.get(metric.outputs()[index].name)
    return {x for each in result.warnings if each.code == code for x in each.ids_of(check.system)}
