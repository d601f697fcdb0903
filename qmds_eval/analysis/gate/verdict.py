"""What a gate found, and its tables."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, zip_longest
from typing import Any, ClassVar

from typing_extensions import override

from qmds_eval.analysis.baseline import Baseline
from qmds_eval.analysis.gate.checks import NOT_APPLICABLE, Check
from qmds_eval.analysis.gate.failures import Failure, failure_table
from qmds_eval.analysis.gate.matching import Match, changes_table
from qmds_eval.analysis.gate.regression import POWER
from qmds_eval.analysis.gate.rules import Mode, NoRegression, PassRate, Rule
from qmds_eval.analysis.paired import CHANGES_SHOWN, Change, change_table
from qmds_eval.analysis.scoreboard import Record, Scoreboard
from qmds_eval.common.warnings import ScoreWarning
from qmds_eval.report.figures import GREEN, RED
from qmds_eval.report.html import FailedRule, Page
from qmds_eval.report.junit import TestCase
from qmds_eval.report.panels import Chart, Line
from qmds_eval.report.style import DEFAULT_STYLE, Style
from qmds_eval.report.table import Cell, Table, counted, percent
from qmds_metrics.files import PathLike

_FAILURES_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Verdict(Scoreboard):
    """Scores, and whether they meet the rules. It is true if the gate passed.

    Attributes:
        rules: What had to hold.
        mode: How regression rules were decided.
        checks: Each rule's outcome for each system and slice.
        regressions: For each regression rule, the examples that fell furthest.
        failures: For each failed check, the examples that did most to fail it.
        failed_rules: For each failed check, more of those examples, for the report.
        changed_examples: For each system whose examples differ from the baseline's, their ids.
        check_warnings: The warnings that are about the checks, and not about the scores.
    """

    rules: Sequence[Rule]
    mode: Mode
    checks: list[Check]
    regressions: list[Change]
    failures: list[Failure]
    failed_rules: list[FailedRule]
    changed_examples: list[Match]
    check_warnings: list[ScoreWarning]

    json_keys: ClassVar[Mapping[str, str]] = {
        name: name for name in ("passed", "mode", "checks", "regressions", "failures")
    }
    optional_json_keys: ClassVar[Mapping[str, str]] = {"changed_examples": "changed_examples"}

    def __bool__(self) -> bool:
        return self.passed

    @property
    def passed(self) -> bool:
        """Whether every rule holds."""
        return all(check.passed for check in self.checks)

    @property
    @override
    def main_column(self) -> str:
        return next((x.column for x in self.checks if not x.passed), super().main_column)

    def as_baseline(self) -> dict[str, Any]:
        """Return this run as plain data that a later `gate` takes as its `baseline`."""
        return Baseline.of(self.result, self.resampling.group).to_dict()

    def save_baseline(self, path: PathLike) -> None:
        """Write this run as a baseline file."""
        Baseline.of(self.result, self.resampling.group).save(path)

    @property
    @override
    def warnings(self) -> list[ScoreWarning]:
        return [*super().warnings, *self.check_warnings]

    @override
    def records(self) -> list[Record]:
        return [dict(vars(check)) for check in self.checks] or super().records()

    @override
    def page(self, style: Style = DEFAULT_STYLE) -> Page:
        if not self.checks:
            return super().page(style)
        status = "passed" if self.passed else "failed"
        return replace(
            super().page(style),
            title=f"Gate {status}",
            status=status,
            failed_rules=self.failed_rules,
            quoting_headers=["reason"],
        )

    @override
    def tables(self, style: Style = DEFAULT_STYLE) -> list[Table]:
        tables = [self._checks_table(style)] if self.checks else super().tables(style)
        if self.failures:
            tables.append(failure_table(self.result, self._main_failures(), style))
        elif self.regressions and self.passed:
            tables.append(self._regression_table(style))
        if self.changed_examples:
            several = len(self.result.system_rows) > 1
            changed = changes_table(self.changed_examples, name_systems=several)
            tables.append(replace(changed, supporting=True))
        return tables

    @override
    def chart(self) -> Chart:
        if not self.checks:
            return super().chart()
        panels: dict[str, list[Line]] = {}
        several = len(self.result.system_rows) > 1
        for check in self.checks:
            title, line = self._drawn(check)
            label = f"{check.system}: {check.title}" if several else check.title
            panels.setdefault(title, []).append(line._replace(label=label))
        title = f"Gate {'passed' if self.passed else 'failed'}"
        return Chart(title, panels, {GREEN: "passed", RED: "failed"}, "limit")

    def _drawn(self, check: Check) -> tuple[str, Line]:
        """Return the panel that a check is drawn in, and its line."""
        line = Line("", check.value, colour=GREEN if check.passed else RED, limit=check.limit)
        if check.rule == NoRegression.kind:
            lower = self.result.columns[check.column].higher_is_better is False
            limit = check.limit if lower else -check.limit
            change = line._replace(value=check.delta, low=check.low, high=check.high, limit=limit)
            return f"{check.column}: change, with its {self.interval_heading}", change
        return check.column + ": share of rows" * (check.rule == PassRate.kind), line

    @override
    def shares(self, record: Mapping[str, Any]) -> dict[str, bool]:
        is_rate = record.get("rule") == PassRate.kind
        return {key: share or is_rate for key, share in super().shares(record).items()}

    @property
    @override
    def percent_note(self) -> str:
        rates = " Pass rates are percentages." * any(x.rule == PassRate.kind for x in self.checks)
        return super().percent_note + rates + " Rules keep their own scale." * bool(self.checks)

    @override
    def test_cases(self) -> list[TestCase]:
        cases, failures = [], self._failures_by_check()
        for check in self.checks:
            output, own = check.reason, failures.get((check.system, check.title))
            if detectable := _detectable(check, DEFAULT_STYLE).text:
                output += f"; smallest detectable drop: {detectable}"
            table = failure_table(self.result, own) if own else None
            cases.append(
                TestCase(check.system, check.title, check.passed, check.reason, output, table)
            )
        return cases

    def _failures_by_check(self) -> dict[tuple[str, str], list[Failure]]:
        runs = groupby(self.failures, lambda each: (each.system, each.check))
        return {check: list(failures) for check, failures in runs}

    def _main_failures(self) -> list[Failure]:
        """Take the failed checks' examples in turns, and each example once."""
        # Regression rules go first, since their examples also have the baseline's score.
        lists = sorted(self._failures_by_check().values(), key=lambda x: math.isnan(x[0].baseline))
        shown: dict[tuple[int, str], Failure] = {}
        for each in filter(None, chain.from_iterable(zip_longest(*lists))):
            shown.setdefault((each.row, each.claim or each.column), each)
        return list(shown.values())[:_FAILURES_SHOWN]

    def _regression_table(self, style: Style) -> Table:
        worst = sorted(self.regressions, key=lambda x: -abs(x.after - x.before))[:CHANGES_SHOWN]
        where = f" in {worst[0].column}" if len({x.column for x in worst}) == 1 else ""
        return change_table(f"The worst regressions{where}", self.result, worst, style)

    def _check_lines(self) -> Iterator[tuple[str, Check]]:
        """Name each check on a whole system, then those on its new examples and failed slices."""
        several = len(self.result.system_rows) > 1
        titles = {rule.title for rule in self.rules}
        parts = [
            x
            for x in self.checks
            if x.title not in titles and (x.slice is None or _status(x).text != "pass")
        ]
        for whole in (check for check in self.checks if check.title in titles):
            yield f"{whole.system}: {whole.title}" if several else whole.title, whole
            for part in parts:
                if part.system == whole.system and part.title.startswith(f"{whole.title}, "):
                    yield f"... {part.title.removeprefix(f'{whole.title}, ')}", part

    def _checks_table(self, style: Style) -> Table:
        compared = any(check.rule == NoRegression.kind for check in self.checks)
        has_detectable = any(_detectable(check, style).text for check in self.checks)
        rows: list[list[Cell | str]] = []
        lines = list(self._check_lines())
        for name, check in lines:
            scaled = style if check.rule == PassRate.kind else style.on(self.result, check.column)
            change = scaled.cell(check.delta, check.low, check.high, signed=True)
            rows.append(
                [
                    _status(check),
                    name,
                    scaled.cell(check.value),
                    *([change if check.rule == NoRegression.kind else ""] if compared else []),
                    *([_detectable(check, scaled)] if has_detectable else []),
                    check.reason,
                ]
            )
        optional = {"change": compared, "detectable": has_detectable}
        header = ["", "rule", "score", *(name for name, shown in optional.items() if shown), "why"]
        failures = sum(not check.passed for check in self.checks)
        total = counted(len(self.checks), "check")
        title = f"Gate FAILED: {failures} of {total}" if failures else f"Gate passed: {total}"
        size = counted(max(check.n for check in self.checks), "example")
        if self.group_count:
            size += f" in {self.group_count:,} groups"
        notes = [f"Scores are means over {self.run_count}."] if self.inputs.runs else []
        if hidden := len(self.checks) - len(lines):
            notes.append(f"Not shown: {counted(hidden, 'check')} on slices that passed.")
        if has_detectable:
            notes.append(
                f"Detectable: the smallest true drop that these {size} would reveal "
                f"{percent(POWER)} of the time. A smaller drop may well pass."
            )
        if compared:
            held = f"false alarms are held to {percent(self.resampling.alpha)} over all the rules"
            interval = f", with its {self.interval_heading}" * style.intervals
            notes.append(
                f"Change: from the baseline{interval}. "
                f"Mode: {self.mode}{'' if self.mode == 'strict' else f' ({held})'}; "
                f"{self.resampling_note}."
            )
        return Table(title, header, rows, notes, keys=2, prose=1)


def _status(check: Check) -> Cell:
    if not check.passed:
        return Cell("FAIL", bold=True)
    return Cell("skip" if check.reason == NOT_APPLICABLE else "pass")


def _detectable(check: Check, style: Style) -> Cell:
    if math.isnan(drop := check.detectable_drop):
        return Cell("")
    return Cell("unknown") if math.isinf(drop) else style.cell(drop)
