"""The examples behind a failed check, each with its question, its claim and the reason."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from qmds_eval.analysis.gate.checks import AppliedRule
from qmds_eval.analysis.gate.faults import QUOTED_CHARACTERS, faults_in
from qmds_eval.analysis.gate.matching import Match
from qmds_eval.analysis.paired import CHANGES_SHOWN
from qmds_eval.report.style import DEFAULT_STYLE, Style
from qmds_eval.report.table import Cell, Table, counted, excerpt
from qmds_eval.results.properties import EXCERPT_CHARACTERS, run_names, summary_start
from qmds_eval.results.result import Result
from qmds_metrics.example import Example

# These warnings account for a low score. Any of the metric's own may account for a missing one.
_CAUSES = frozenset({"empty-summary", "no-documents", "no-claims", "no-citations", "no-content"})


@dataclass(frozen=True)
class Failure:
    """An example that helped to fail a check.

    Attributes:
        check: The check's `title`.
        row: The example's row in the result.
        score: NaN if the lack of a score is what failed the check.
        baseline: Its score in the baseline; NaN unless a regression rule failed.
        question: The start of its query.
        summary: The start of its summary.
        claim: The claim that is most at fault, if the metric names one.
        reason: What is wrong, if the metric or a warning says.
    """

    system: str
    column: str
    check: str
    id: str
    row: int
    score: float
    baseline: float
    question: str | None
    summary: str | None
    claim: str | None
    reason: str | None


def query_start(rows: Sequence[Example]) -> list[str | None]:
    """Return as much of each query as a failure shows."""
    return [excerpt(row.query.strip(), QUOTED_CHARACTERS) if row.query else None for row in rows]


def failures_of(
    result: Result, applied: AppliedRule, matches: Mapping[str, Match]
) -> Iterator[Failure]:
    """Yield the few examples that did most to fail a check."""
    check = applied.check
    scores, _ = result.locate(check.column)
    match = matches.get(check.system)
    for row, before in applied.worst[:CHANGES_SHOWN]:
        row_id, score = result.ids[row], float(result.per_example[check.column][row])
        faults = faults_in(check.column.rpartition(":")[2], scores.explanations.get(row))
        reasons = [each.reason for each in faults[:1]]
        if len(faults) > 1:
            reasons[0] += f" (and {counted(len(faults) - 1, 'other fault')})"
        reasons += _causes(result, row, check.column)
        if match and row_id in match.other_documents:
            reasons.append("its documents differ from the baseline's")
        summary = result.row_values(summary_start)[row]
        yield Failure(
            check.system,
            check.column,
            check.title,
            row_id,
            row,
            score,
            before,
            result.row_values(query_start)[row],
            summary and excerpt(summary, EXCERPT_CHARACTERS),
            faults[0].claim if faults else None,
            "; ".join([*(x.rstrip(".") for x in reasons[:-1]), *reasons[-1:]]) or None,
        )


def failure_table(
    result: Result, failures: Sequence[Failure], style: Style = DEFAULT_STYLE
) -> Table:
    """List examples. A system, a column or a run is named in each line only if they differ."""
    keys = {name: [getattr(x, name) for x in failures] for name in ("id", "system", "column")}
    keys["run"] = [result.row_values(run_names)[each.row] for each in failures]
    keys = {name: values for name, values in keys.items() if name == "id" or len(set(values)) > 1}
    compared = [not math.isnan(each.baseline) for each in failures]
    written = [(each, style.on(result, each.column).cell) for each in failures]
    numbers = {"score": [cell(each.score) for each, cell in written]}
    if any(compared):
        before = [cell(each.baseline) for each, cell in written]
        change = [cell(each.score - each.baseline, signed=True) for each, cell in written]
        # A floor or a pass rate has no use for the baseline, which may well have a score.
        before, change = (
            [x if shown else Cell("") for x, shown in zip(cells, compared, strict=True)]
            for cells in (before, change)
        )
        numbers = {"baseline": before, **numbers, "change": change}
    texts = {
        "question": [each.question for each in failures],
        "claim": [each.claim for each in failures],
        "summary": [
            None if x.claim or x.summary is None else x.summary or "(empty)" for x in failures
        ],
        "reason": [each.reason for each in failures],
    }
    prose = {name: [x or "" for x in values] for name, values in texts.items() if any(values)}
    columns: dict[str, Sequence[Cell | str]] = {**keys, **numbers, **prose}
    where = "" if "column" in keys else f" in {failures[0].column}"
    title = f"The worst {'regressions' if all(compared) else 'examples'}{where}"
    rows = list(zip(*columns.values(), strict=True))
    return Table(title, list(columns), rows, keys=len(keys), prose=len(prose), supporting=True)


def _causes(result: Result, row: int, column: str) -> Iterator[str]:
    """Yield the warnings that account for a row's score."""
    scores, _ = result.locate(column)
    key = next(key for key, each in result.metrics.items() if each is scores)
    is_unscored = math.isnan(result.per_example[column][row])
    for warning in result.warnings:
        owner, _, message = warning.message.partition(": ")
        if owner not in result.metrics:
            owner, message = "", warning.message
        bears = (warning.code in _CAUSES and owner in ("", key)) or (is_unscored and owner == key)
        if bears and result.ids[row] in warning.ids_of(result.row_systems[row]):
            yield f"[{warning.code}] {message}"
