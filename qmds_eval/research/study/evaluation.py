"""Scores the summaries of one data set, and tests the differences between the systems."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from qmds_eval.analysis.compare.compare import compare
from qmds_eval.analysis.scoreboard import UPPER_BOUND, Scoreboard
from qmds_eval.common.text import abridge, names
from qmds_eval.common.warnings import ScoreWarning, refuse_warnings
from qmds_eval.report.table import counted
from qmds_eval.research.study.generation import SystemRun
from qmds_eval.research.study.metric_plan import MetricPlan, sampling_order
from qmds_eval.research.study.outcome import DatasetOutcome
from qmds_eval.research.study.scoring import Scorer
from qmds_eval.research.study.settings import Settings
from qmds_eval.research.study.topics import TopicSet
from qmds_eval.results.result import Result
from qmds_eval.stats.resampling import Resampling
from qmds_metrics.example import Example
from qmds_metrics.word_limits import count_words

# A failed system has its own exit status, and an upper bound is what the user asked for.
_NOT_STRICT = ("system-failed", UPPER_BOUND)


def rows_of(topics: TopicSet, runs: Sequence[SystemRun]) -> list[Example]:
    """Return the summaries of the systems that finished, in the data set's order."""
    ids = [topic.example.id for topic in topics.test]
    return [run.rows[id] for run in runs if not run.failure for id in ids if id in run.rows]


def score_and_compare(
    topics: TopicSet,
    runs: Sequence[SystemRun],
    settings: Settings,
    plan: MetricPlan,
    scorer: Scorer,
) -> DatasetOutcome:
    """Score the systems that finished, and compare them on each sample of the inputs."""
    finished = {run.summarizer.system: run for run in runs if not run.failure}
    warnings = [*topics.warnings, *_warnings(runs)]
    if scorer.arguments.get("strict"):
        refuse_warnings(warnings, [*_NOT_STRICT, *names(scorer.arguments.get("accept"))])
    # A missing summary is no zero, and the systems must still be compared on the same inputs.
    missing = {id for run in finished.values() for id in run.missing}
    rows = [row for row in rows_of(topics, runs) if row.id not in missing]
    order = [id for id in sampling_order(topics.test, settings.seed) if id not in missing]
    warnings += _plan_warnings(plan, len(order))
    upper_bounds = [name for name, run in finished.items() if run.summarizer.upper_bound]
    boards = {
        len(set(result.ids)): _compared(
            replace(result, warnings=[*warnings, *result.warnings]), upper_bounds, settings
        )
        for result in scorer.results(rows, order, plan)
    }
    return DatasetOutcome(
        name=topics.name,
        mean_words={
            name: fmean(count_words(row.summary or "") for row in run.rows.values())
            for name, run in finished.items()
        },
        upper_bounds=upper_bounds,
        board=boards[max(boards)],
        inputs=len(order),
        samples={size: board for size, board in boards.items() if size < len(order)},
        skipped=plan.skipped,
        metrics=list(plan.metrics),
    )


def _compared(result: Result, upper_bounds: Sequence[str], settings: Settings) -> Scoreboard:
    systems, inputs = result.system_rows, len(set(result.ids))
    # Left to the default, the rows of one topic are resampled together.
    group = "id" if settings.group == "id" and inputs > 1 else None
    if len(systems) == 1 or inputs == 1:
        return Scoreboard(result, Resampling(seed=settings.seed, group=group))
    contestants = sorted(systems, key=lambda name: name in upper_bounds)
    baseline = settings.baseline if settings.baseline in systems else contestants[0]
    return compare(result, baseline=baseline, group=group, seed=settings.seed)


def _plan_warnings(plan: MetricPlan, inputs: int) -> Iterator[ScoreWarning]:
    if sizes := [f"{key} on {size:,}" for key, size in plan.samples.items() if size < inputs]:
        message = f"Of the {inputs:,} inputs, some metrics score only a random sample, the same "
        yield ScoreWarning("sampled", f"{message}for every system: {', '.join(sizes)}")
    yield from (ScoreWarning("metric-skipped", notice) for notice in plan.skip_notices)


def _warnings(runs: Sequence[SystemRun]) -> Iterator[ScoreWarning]:
    for run in runs:
        system = run.summarizer.system
        if run.failure:
            message = f"{system} failed and is left out: {run.failure.rstrip('.')}"
            yield ScoreWarning("system-failed", message)
            continue
        if run.cut:
            message = f"{system} ran past the word limit, and was cut to it"
            yield ScoreWarning("cut-to-limit", message, tuple(sorted(run.cut)), (system,))
        lacking = counted(len(run.missing), "input")
        for code, causes, what in (
            *((code, messages, system) for code, messages in run.warnings.items()),
            ("no-summary", run.missing, f"No system is scored on {lacking}"),
        ):
            if causes:
                found = abridge(sorted({cause.rstrip(".") for cause in causes.values()}), "; ")
                yield ScoreWarning(code, f"{what}: {found}", tuple(sorted(causes)), (system,))
        if run.unreachable:
            message = f"The summaries of {system} are an earlier run's, and its model may have "
            message += f"changed since: {run.unreachable.rstrip('.')}"
            yield ScoreWarning("endpoint-unchecked", message, systems=(system,))
        if run.summarizer.upper_bound:
            message = f"{system} read the references: it is an upper bound, and no contestant"
            yield ScoreWarning(UPPER_BOUND, message, systems=(system,))
