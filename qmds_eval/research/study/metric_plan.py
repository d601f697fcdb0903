"""Decides which metrics a data set is scored with, and on how many of its inputs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest

from qmds_eval.research.study.settings import ANY_SET, Settings
from qmds_eval.research.study.topics import Topic, TopicSet, shuffled
from qmds_eval.scoring.batching import windows
from qmds_eval.scoring.checks import InputCheck
from qmds_eval.scoring.run import by_key
from qmds_metrics.batch import Batch
from qmds_metrics.errors import InputError, QmdsError
from qmds_metrics.metric import Metric

_NO_RATINGS = "it needs people's ratings of these summaries, or a model named with judge="


@dataclass(frozen=True)
class MetricPlan:
    """One data set's metrics, each by its label or name.

    Attributes:
        metrics: Those that are run.
        samples: For some of them, the most inputs to score.
        skipped: The others, each with the reason.
    """

    metrics: Mapping[str, Metric]
    samples: Mapping[str, int]
    skipped: Mapping[str, str]

    @property
    def skip_notices(self) -> list[str]:
        """For each reason, a sentence that names the metrics that it kept from running."""
        by_reason: dict[str, list[str]] = {}
        for key, reason in self.skipped.items():
            by_reason.setdefault(reason, []).append(key)
        return [f"Not scored with {', '.join(keys)}: {x}" for x, keys in by_reason.items()]


def plan_metrics(topics: TopicSet, settings: Settings, *, remote: bool) -> MetricPlan:
    """Check every metric against a set. One that only the preset named is skipped if it fails.

    With `remote`, other machines score, so the models are theirs to have.
    """
    rows = list(windows([replace(topic.example, summary="") for topic in topics.test]))
    metrics, samples, skipped = {}, {}, {}
    errors: list[QmdsError] = []
    for key, metric in by_key(settings.metrics).items():
        sizes = settings.samples.get(key, {})
        size = sizes.get(topics.name, sizes.get(ANY_SET))
        if size == 0:
            skipped[key] = "the sample is set to 0"
            continue
        try:
            _check(metric, rows, remote=remote)
        except QmdsError as error:
            if key not in settings.preset_metrics:
                raise
            errors.append(error)
            skipped[key] = _NO_RATINGS if "ratings" in metric.needs else str(error).rstrip(".")
            continue
        metrics[key] = metric
        if size is not None:
            samples[key] = size
    if not metrics:
        raise errors[0] if errors else InputError(f"Every metric's sample of {topics.name} is 0.")
    return MetricPlan(metrics, samples, skipped)


def _check(metric: Metric, rows: Iterable[Batch], *, remote: bool) -> None:
    check = InputCheck([metric])
    for window in rows:
        check.add(window)
    if not remote:
        metric.resources()


def sampling_order(topics: Sequence[Topic], seed: int) -> list[str]:
    """Return the inputs' ids in a random order that takes one from each group in turn.

    A sample is the start of this list, so a larger sample contains every smaller one.
    """
    groups: dict[str, list[str]] = {}
    for topic in topics:
        groups.setdefault(topic.group, []).append(topic.example.id)
    turns = zip_longest(*(shuffled(groups[name], seed) for name in shuffled(groups, seed)))
    return [id for id in chain.from_iterable(turns) if id is not None]
