"""`qe.study`: run several summarizers on several data sets, and compare them."""

import inspect
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typing_extensions import override

from qmds_eval.analysis.scoreboard import Scoreboard
from qmds_eval.common.text import names
from qmds_eval.common.warnings import accepted_codes
from qmds_eval.report.findings import Findings
from qmds_eval.report.panels import Chart, draw_panels
from qmds_eval.report.style import DEFAULT_STYLE, Style
from qmds_eval.report.table import Table
from qmds_eval.report.terminal import to_terminal
from qmds_eval.research.study.cost import announce, scoring_costs, summarizing_costs
from qmds_eval.research.study.evaluation import score_and_compare
from qmds_eval.research.study.folder import StudyFolder
from qmds_eval.research.study.generation import SystemRun, SystemRunner
from qmds_eval.research.study.metric_plan import plan_metrics
from qmds_eval.research.study.outcome import DatasetOutcome
from qmds_eval.research.study.overview.record import record_of
from qmds_eval.research.study.scoring import Scorer, StageProgress
from qmds_eval.research.study.settings import Protocols, Samples, Settings, read_settings
from qmds_eval.research.study.topics import TopicSet, default_plan, plan_for, read_topics
from qmds_eval.scoring.catalog import Metrics
from qmds_eval.scoring.score import score
from qmds_metrics.errors import InputError, unknown
from qmds_metrics.files import PathLike
from qmds_reference.summarizers.registry import SummarizerLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Systems = SummarizerLike | Iterable[SummarizerLike] | Mapping[str, SummarizerLike]

_INPUTS = ("summaries", "references", "documents", "queries", "ids", "examples")
# The preset's own choice of metrics gives these on any data, so they are no fault in the input.
_PRESET_WARNINGS = ("derived-units", "query-ignored")


@dataclass(frozen=True, repr=False)
class Study(Findings):
    """The outcome of `study` on every data set. Printing it shows the tables.

    Attributes:
        folder: Where everything was written.
        datasets: The outcome on each data set where some system finished.
        failures: For each data set where some system failed, each such system's reason.
        style: How the tables write their numbers.
    """

    folder: Path
    datasets: Mapping[str, DatasetOutcome]
    failures: Mapping[str, Mapping[str, str]]
    style: Style = DEFAULT_STYLE

    @property
    def results(self) -> dict[str, Scoreboard]:
        """Each data set's scores and tests, as `compare` returns them, without smaller samples."""
        return {name: each.board for name, each in self.datasets.items()}

    @override
    def tables(self) -> list[Table]:
        return [each.table(self.style) for each in self.datasets.values()]

    @override
    def records(self) -> list[dict[str, Any]]:
        return [record for each in self.datasets.values() for record in each.records()]

    @override
    def plot(self, path: PathLike | None = None) -> "Figure":
        panels = {
            f"{name}: {title}": lines
            for name, each in self.datasets.items()
            for title, lines in each.panels().items()
        }
        return draw_panels(Chart("Scores with their intervals", panels, bars=True), path)

    def __repr__(self) -> str:
        return "\n".join(map(to_terminal, self.tables()))


def study(
    config: PathLike | None = None,
    *,
    out: PathLike | None = None,
    datasets: str | Iterable[str] | Mapping[str, Any] | None = None,
    systems: Systems | None = None,
    metrics: Metrics | None = None,
    preset: str | None = None,
    add: Systems | None = None,
    add_metrics: Metrics | None = None,
    samples: Samples | None = None,
    baseline: str | None = None,
    training: Protocols | None = None,
    conclusions: Iterable[Mapping[str, Any]] | None = None,
    folds: int | None = None,
    max_training_rows: int | None = None,
    max_hours: float | None = None,
    word_limit: int | None = None,
    group: str | None = None,
    seed: int | None = None,
    percent: bool = False,
    digits: int | None = None,
    intervals: bool = True,
    documents: bool = True,
    progress: StageProgress | None = None,
    **scoring: Any,
) -> Study:
    """Summarize, score and compare. Run again on the same folder, it goes on where it stopped.

    A system that fails is left out and named in `Study.failures`; nothing is raised for it.

    Args:
        config: A TOML file with any of the settings below. Arguments take precedence.
        out: The folder to write to.
        datasets: Each as `NAME` or `NAME=PATH`, or a mapping from names to paths or rows. By
            default, the built-in demo set.
        systems: Specs, `Summarizer`s or functions, or a mapping from names to them. By default,
            the baselines.
        metrics: As for `score`.
        preset: `survey` supplies the systems, metrics and training protocols of Roy and Kundu.
            Those of its metrics that cannot run on a set are skipped there, with the reason.
        add: More systems. One that has the name of another takes its place.
        add_metrics: More metrics. One that has the label or name of another takes its place.
        samples: For a metric, the number of inputs to score, or such a number for each data set,
            with `*` for the rest. With 0, the metric is skipped.
        baseline: The system that the others are tested against; by default, the first.
        training: For a system, patterns of tested sets and of the sets to train on for them.
        conclusions: Claims to test, each with a `title`, a `claim`, the systems that are `better`
            `than` others, and the `columns`. By default, the preset's.
        folds: For cross-validation on a set without a training split; by default, 5.
        max_training_rows: Train on at most this many rows, whole topics first.
        max_hours: Refuse to start if the models' estimated time is longer; by default, 12.
        word_limit: In place of each set's own, or the mean length of its training references.
        group: What intervals and tests resample. By default (`group`) it is whole topics, so that
            they speak of new topics too. With `id` it is single queries, and they hold only for
            the topics tested.
        seed: Fixes folds, training, summaries, samples and resampling; by default, 0.
        percent: In the tables, multiply scores of at most 1 by 100.
        digits: The tables' number of decimals. By default it is 4, or 2 with `percent`.
        intervals: Show confidence intervals in the tables.
        documents: Include the source documents in the reports.
        progress: Called with the name of a stage, the work done and the total work. Without it,
            a stage of over a minute logs its rate and the time left, as in `score`.
        **scoring: Passed on to `score`, such as `workers` and `strict`. By default, the `cache`
            is in the study's folder.

    Raises:
        InputError: The settings or the data are wrong, or the study would take too long.
        ResourceError: A metric's package, model or file is missing.
    """
    given = {
        "out": out,
        "datasets": datasets,
        "systems": systems,
        "metrics": metrics,
        "preset": preset,
        "add": add,
        "add_metrics": add_metrics,
        "samples": samples,
        "baseline": baseline,
        "training": training,
        "conclusions": conclusions,
        "folds": folds,
        "max_training_rows": max_training_rows,
        "max_hours": max_hours,
        "word_limit": word_limit,
        "group": group,
        "seed": seed,
    }
    settings = read_settings(config, given)
    style = Style(percent, digits, intervals, documents=documents)
    sets = [read_topics(name, source) for name, source in settings.datasets.items()]
    _check_before_work(sets, scoring)
    remote = bool(scoring.get("scheduler") or scoring.get("server"))
    plans = {topics.name: plan_metrics(topics, settings, remote=remote) for topics in sets}
    folder = StudyFolder(settings.out, plans)
    for name, plan in plans.items():
        for notice in plan.skip_notices:
            logging.getLogger("qmds_eval").warning("%s: %s.", name, notice)
    costs = list(summarizing_costs(sets, settings, folder))
    announce(
        costs if remote else [*costs, *scoring_costs(sets, settings, plans)], settings.max_hours
    )
    scoring = _scoring_arguments(scoring, settings, folder)
    outcomes, failures = {}, {}
    for topics in sets:
        runs = _summarize(topics, sets, settings, folder, progress)
        folder.write_summaries(topics, runs, settings)
        if failed := {run.summarizer.system: run.failure for run in runs if run.failure}:
            failures[topics.name] = failed
        if len(failed) < len(runs):
            plan, scorer = plans[topics.name], Scorer(topics.name, scoring, progress)
            outcomes[topics.name] = score_and_compare(topics, runs, settings, plan, scorer)
            folder.write_outcome(outcomes[topics.name], style)
            folder.write_record(record_of(topics, outcomes[topics.name], settings.conclusions))
    folder.write_overview(style)
    return Study(settings.out, outcomes, failures, style)


def _check_before_work(sets: Sequence[TopicSet], scoring: Mapping[str, Any]) -> None:
    """Find the errors that would otherwise stop the scoring after hours of summarizing."""
    known = [name for name in inspect.signature(score).parameters if name not in _INPUTS]
    for name in scoring.keys() - known:
        raise unknown(
            "argument", name, {*inspect.signature(study).parameters, *known} - {"scoring"}
        )
    accepted_codes(scoring.get("strict", False), scoring.get("accept"))
    if len({topics.name for topics in sets}) < len(sets):
        raise InputError("A data set is given twice, under two spellings of its name.")


def _scoring_arguments(
    given: Mapping[str, Any], settings: Settings, folder: StudyFolder
) -> dict[str, Any]:
    arguments = dict(given)
    if given.get("cache") is None and not given.get("server"):
        arguments["cache"] = os.environ.get("QMDS_EVAL_SCORE_CACHE") or folder.score_cache
    if given.get("strict") and settings.preset_metrics:
        arguments["accept"] = [*names(given.get("accept")), *_PRESET_WARNINGS]
    return arguments


def _summarize(
    topics: TopicSet,
    sets: Sequence[TopicSet],
    settings: Settings,
    folder: StudyFolder,
    progress: StageProgress | None,
) -> list[SystemRun]:
    runner = SystemRunner(folder.journal(topics.name), folder.document_cache, settings.seed)
    own, runs = default_plan(topics, settings), []
    for system, summarizer in settings.systems.items():
        stage = f"{topics.name}: {system}"
        plan = plan_for(system, own, topics, sets, settings)
        runs.append(runner.run(summarizer, plan, partial(progress, stage) if progress else None))
        if runs[-1].failure:
            logging.getLogger("qmds_eval").warning("%s failed: %s", stage, runs[-1].failure)
    if reused := sum(run.reused for run in runs):
        notice = f"{topics.name}: reused {reused:,} summaries of an earlier run."
        logging.getLogger("qmds_eval").warning(notice)
    return runs
