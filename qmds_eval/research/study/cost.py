"""Says how long a study's models will run, and refuses days of work that nobody asked for."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from qmds_eval.research.study.folder import StudyFolder
from qmds_eval.research.study.generation import SystemRunner
from qmds_eval.research.study.metric_plan import MetricPlan, sampling_order
from qmds_eval.research.study.settings import Settings
from qmds_eval.research.study.topics import TopicSet, default_plan, plan_for
from qmds_metrics.errors import InputError, QmdsError
from qmds_metrics.models.neural import NeuralMetric

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400


class Cost(NamedTuple):
    """Some work on one data set, and a rough estimate of its time."""

    dataset: str
    work: str
    seconds: float


def summarizing_costs(
    sets: Sequence[TopicSet], settings: Settings, folder: StudyFolder
) -> Iterator[Cost]:
    """Yield the training and summarizing that no earlier run in the folder has done."""
    trained: set[Path | None] = set()
    for topics in sets:
        runner = SystemRunner(folder.journal(topics.name), folder.document_cache, settings.seed)
        own = default_plan(topics, settings)
        for system, summarizer in settings.systems.items():
            training = writing = 0.0
            # A system whose model is missing fails later, by itself.
            with suppress(QmdsError):
                for fold in plan_for(system, own, topics, sets, settings).folds:
                    if not (left := runner.unfinished(summarizer, fold)):
                        continue
                    writing += summarizer.writing_seconds([topic.example for topic in left])
                    path = runner.model_path(summarizer, fold)
                    if summarizer.learns and not (path and (path in trained or path.exists())):
                        rows = [topic.example for topic in fold.training]
                        training += summarizer.training_seconds(rows)
                        trained.add(path)
            yield Cost(topics.name, f"training {system}", training)
            yield Cost(topics.name, f"summarizing with {system}", writing)


def scoring_costs(
    sets: Sequence[TopicSet], settings: Settings, plans: Mapping[str, MetricPlan]
) -> Iterator[Cost]:
    """Yield the scoring with each model metric, as if no score were in the cache."""
    for topics in sets:
        plan, order = plans[topics.name], sampling_order(topics.test, settings.seed)
        rows = {each.example.id: each.example for each in default_plan(topics, settings).test}
        words = round(fmean(row.fields["word_limit"] for row in rows.values()))
        for key, metric in plan.metrics.items():
            if isinstance(metric, NeuralMetric):
                sample = [rows[id] for id in order[: plan.samples.get(key)]]
                seconds = metric.estimate_seconds(sample, len(settings.systems), words)
                yield Cost(topics.name, f"scoring with {key}", seconds)


def announce(costs: Sequence[Cost], max_hours: float) -> None:
    """Log work that takes a minute or more, the longest first, or refuse it if it is too long."""
    total = sum(cost.seconds for cost in costs)
    listed = sorted((each for each in costs if each.seconds >= _MINUTE), key=lambda x: -x.seconds)
    lines = "".join(f"\n  {_duration(x.seconds):>8}  {x.dataset}: {x.work}" for x in listed)
    estimate = f"On this machine, the study's models need roughly {_duration(total)}.{lines}"
    if total > max_hours * _HOUR:
        raise InputError(
            f"{estimate}\nThat is over the limit of {max_hours:g} hours, so nothing was started. "
            "Use a GPU (QMDS_EVAL_DEVICE=cuda), train less (--add 'l22(epochs=1)'), score "
            "samples (--sample blanc=10), or raise the limit with --max-hours."
        )
    if total >= _MINUTE:
        logging.getLogger("qmds_eval").warning("%s", estimate)


def _duration(seconds: float) -> str:
    if seconds >= 2 * _DAY:
        return f"{seconds / _DAY:,.0f} days"
    return f"{seconds / _HOUR:.1f} h" if seconds >= _HOUR else f"{seconds / _MINUTE:.0f} min"
