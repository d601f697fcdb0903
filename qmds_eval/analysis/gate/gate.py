"""`qe.gate`: pass or fail, against floors, ceilings and a baseline."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

from qmds_eval.analysis.baseline import Baseline
from qmds_eval.analysis.gate.checks import AppliedRule, apply_rules
from qmds_eval.analysis.gate.failures import failures_of, query_start
from qmds_eval.analysis.gate.matching import match_systems
from qmds_eval.analysis.gate.pinning import MetricChoice
from qmds_eval.analysis.gate.rules import Changeable, Mode, Rule
from qmds_eval.analysis.gate.settings import Settings
from qmds_eval.analysis.gate.verdict import Verdict
from qmds_eval.analysis.gate.warnings import check_warnings
from qmds_eval.analysis.saved import Scored
from qmds_eval.analysis.scoreboard import Scoreboard
from qmds_eval.analysis.slices import check_slices
from qmds_eval.analysis.sources import Unscored, as_result, open_source
from qmds_eval.common.warnings import refuse_warnings
from qmds_eval.report.html import FailedRule
from qmds_eval.results.grouping import PAIRING, group_numbers
from qmds_eval.results.own_scores import Direction, own_directions, with_directions
from qmds_eval.results.properties import Field, mean_ratings, summary_start, unreadable
from qmds_eval.results.result import Result
from qmds_eval.results.stamp import Tags, checked_tags
from qmds_eval.scoring.catalog import Metrics, build_metrics
from qmds_metrics.errors import InputError
from qmds_metrics.files import PathLike, check_writable
from qmds_metrics.metric import Column
from qmds_metrics.registry import metric


def gate(
    examples: Any,
    metrics: Metrics | None = None,
    *,
    minimum: Mapping[str, float] | None = None,
    maximum: Mapping[str, float] | None = None,
    pass_rate: str | Sequence[str] | Mapping[str, float] | None = None,
    no_regression: str | Sequence[str] | Mapping[str, float | None] | None = None,
    baseline: PathLike | Mapping[str, Any] | Result | None = None,
    margin: float | None = None,
    mode: Mode | None = None,
    allow_changed: Changeable | Sequence[Changeable] | None = None,
    by: str | None = None,
    max_unscored: float | None = None,
    higher_is_better: str | Sequence[str] | None = None,
    lower_is_better: str | Sequence[str] | None = None,
    save_baseline: PathLike | None = None,
    tags: Tags | None = None,
    config: PathLike | None = None,
    group: str | None = None,
    confidence: float | None = None,
    resamples: int | None = None,
    seed: int | None = None,
    strict: bool = False,
    accept: str | Sequence[str] | None = None,
) -> Verdict:
    """Apply rules to every system's scores. The verdict is true if all of them hold.

    Args:
        examples: Results or rows, as for `compare`.
        metrics: What to score rows with. The baseline supplies the options that a spec leaves out,
            and any other metric that a rule needs. Without either, as for `compare`.
        minimum: A floor for each of some columns.
        maximum: A ceiling for each of some columns.
        pass_rate: Conditions that a share of the rows must meet, as in `"judge>=0.7:0.9"`, or a
            mapping from conditions to shares. Without a share, every row must.
        no_regression: Columns that may not get worse than the baseline, or a margin for each.
        baseline: A baseline file or its data (`Verdict.as_baseline`), or an earlier result.
        margin: The drop that is tolerated, in the score's own units; by default, 0.
        mode: `standard` (the default) fails on a drop beyond both the margin and noise. `strict`
            passes only if a drop beyond the margin is ruled out.
        allow_changed: `documents` compares rows with the baseline's although retrieval changed.
            `examples` compares only the rows that are the same, and holds the added and edited
            ones to the other rules.
        by: A field to slice by. Every rule must also hold for each of its values.
        max_unscored: The share of rows that may lack a score; by default, 0.
        higher_is_better: Those of the rows' own scores or ratings in which higher is better. The
            baseline remembers it, and a floor also shows it.
        lower_is_better: Those in which lower is better. A ceiling also shows it.
        save_baseline: Where to write this run as the new baseline, unless a rule fails.
        tags: What to record in that baseline besides the time, such as a commit.
        config: A `pyproject.toml`, whose `[tool.qmds-eval.gate]` supplies what is not given here.
            With `save_baseline` alone, its regression rules are set aside.
        group: A field whose rows are resampled together; by default, the field named `group`.
        confidence: By default 0.95, which holds false alarms to 5% over all the rules together.
        resamples: For each interval and test; by default, 2,000 and 10,000.
        seed: Fixes every draw; by default, 0.
        strict: Raise `InputError` where there would be a warning, before any baseline is saved.
        accept: The codes of warnings that `strict` lets through.

    Raises:
        InputError: There is no rule, or one is off its column's scale; the baseline has other
            signatures, ids or inputs; or a score whose direction is unknown has risen.
    """
    settings = Settings.of(locals())
    tags = checked_tags(tags)
    if save_baseline:
        check_writable(save_baseline)
    source = open_source(examples)
    earlier = None
    if settings.baseline is not None:
        earlier = Baseline.read(settings.baseline).keeping(source.systems)
    result = _scored(source, metrics, settings, earlier, saving=bool(save_baseline))
    stored = earlier.directions if earlier else _replaced_directions(save_baseline)
    result = with_directions(
        result, {**settings.implied_directions, **stored, **own_directions(result)}
    )
    result = replace(result, stamp=result.stamp.tagged(tags))
    _require_on_scale(settings.rules, result.columns)
    board = Scoreboard(result, settings.resampling, settings.columns)
    matches = match_systems(earlier, result, settings.allow_changed) if earlier else {}
    applied = apply_rules(board, settings, earlier, matches)
    tests = [each.test for each in applied if each.test and each.scope.slice is None]
    failed = [each for each in applied if not each.check.passed]
    verdict = Verdict(
        result,
        board.resampling,
        board.only,
        rules=settings.rules,
        mode=settings.mode,
        checks=[each.check for each in applied],
        regressions=[change for test in tests for change in test.worst(result.ids)],
        failures=[failure for each in failed for failure in failures_of(result, each, matches)],
        failed_rules=[_failed_rule(result, each) for each in failed],
        changed_examples=[match for match in matches.values() if match.changes],
        check_warnings=list(check_warnings(board, applied, matches.values())),
    )
    if strict:
        refuse_warnings(verdict.warnings, settings.accept)
    if save_baseline and verdict.passed:
        verdict.save_baseline(save_baseline)
    return verdict


def _failed_rule(result: Result, applied: AppliedRule) -> FailedRule:
    check = applied.check
    title = f"{check.system}: {check.title}" if len(result.system_rows) > 1 else check.title
    return FailedRule(title, check.reason, check.system, check.column, applied.worst)


def _scored(
    source: Scored | Unscored,
    metrics: Metrics | None,
    settings: Settings,
    earlier: Baseline | None,
    *,
    saving: bool,
) -> Result:
    """Return the rows' scores. Whatever can be checked without them is checked first."""
    choice = MetricChoice(
        source.build if isinstance(source, Unscored) else metric,
        build_metrics(metrics or ()),
        build_metrics(settings.configured_metrics),
        earlier.signatures if earlier else {},
        earlier.columns if earlier else {},
    )
    if isinstance(source, Unscored):
        chosen = choice.metrics(settings.columns, whole_baseline=saving)
    else:
        choice = choice.for_results(source)
        chosen = choice.metrics(settings.columns) if choice.named else []
    _require_on_scale(settings.rules, {x.name: x for each in chosen for x in each.columns})
    if earlier and isinstance(source, Scored):
        source = reduce(Scored.scored_again, chosen, source)

    def check(rows: Result) -> None:
        group_numbers(rows, settings.resampling.group)
        if settings.by is not None:
            check_slices(rows, settings.by)
        if earlier:
            match_systems(earlier, rows, settings.allow_changed, chosen)

    fields = [Field(name) for name in (settings.resampling.group, settings.by) if name is not None]
    result = as_result(
        source,
        chosen or None,
        wanted=settings.columns,
        all_own_scores=True,
        human=(),
        directions=settings.directions,
        properties=[*PAIRING, summary_start, query_start, mean_ratings, unreadable, *fields],
        check=check,
    )
    doubts = earlier.warnings(result) if earlier else []
    return replace(result, warnings=[*result.warnings, *doubts, *choice.notices(chosen)])


def _replaced_directions(path: PathLike | None) -> Mapping[str, Direction]:
    """Return the directions in the baseline that is about to be replaced, if there is one."""
    with suppress(InputError):
        if path and Path(path).is_file():
            return Baseline.read(path).directions
    return {}


def _require_on_scale(rules: Sequence[Rule], columns: Mapping[str, Column]) -> None:
    """Refuse a rule that could never fail, or never pass, such as one written in percent."""
    for rule in rules:
        if (column := columns.get(rule.column)) and not rule.fits(column):
            raise InputError(
                f"{rule.flag} is off the scale of {rule.column}, "
                f"which runs from {column.low:g} to {column.high:g}."
            )
