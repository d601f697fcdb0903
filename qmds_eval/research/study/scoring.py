"""Scores a data set's summaries, with each metric on all inputs or on its sample of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from qmds_eval.common.warnings import ScoreWarning
from qmds_eval.research.study.metric_plan import MetricPlan
from qmds_eval.results.result import MetricScores, Result
from qmds_eval.scoring.batching import windows
from qmds_eval.scoring.checks import without_empty_references
from qmds_eval.scoring.score import score
from qmds_metrics.corpus import Corpus
from qmds_metrics.example import Example
from qmds_metrics.metric import Metric

StageProgress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Scorer:
    """Scores every system in the same call, so that all are scored alike.

    Attributes:
        dataset: The name of the set.
        arguments: Passed on to `score`.
        progress: As for `study`.
    """

    dataset: str
    arguments: Mapping[str, Any]
    progress: StageProgress | None

    def results(
        self, rows: Sequence[Example], order: Sequence[str], plan: MetricPlan
    ) -> list[Result]:
        """Return a result for each size of sample, the largest first. `order` ranks the ids."""
        by_size: dict[int, dict[str, Metric]] = {}
        corpus = Corpus(lambda: map(without_empty_references, windows(rows)))
        for key, metric in plan.metrics.items():
            size = min(plan.samples.get(key, len(order)), len(order))
            # With idf from the whole set, a row's score does not depend on the sample's size.
            fit_here = size < len(order) and not self.arguments.get("server")
            by_size.setdefault(size, {})[key] = metric.fit(corpus) if fit_here else metric
        results = []
        for size, metrics in sorted(by_size.items(), reverse=True):
            sampled = set(order[:size])
            results.append(self._result([row for row in rows if row.id in sampled], metrics))
        return results

    def _result(self, rows: Sequence[Example], metrics: Mapping[str, Metric]) -> Result:
        # The cache is written after each batch, so with one slow metric at a time, a kill loses
        # only one metric's batch.
        stages = {f"scoring {key}": [key] for key, metric in metrics.items() if metric.slow}
        if quick := [key for key, metric in metrics.items() if not metric.slow]:
            stages = {"scoring": quick} | stages
        # An input's rows go together, so that a model reads its documents and references once.
        places = sorted(range(len(rows)), key=lambda row: (rows[row].documents, rows[row].id))
        examples, back = [rows[place] for place in places], np.argsort(places)
        scores: dict[str, MetricScores] = {}
        warnings: list[ScoreWarning] = []
        for stage, keys in stages.items():
            part = score(
                examples=examples,
                metrics=[metrics[key] for key in keys],
                progress=self.progress and partial(self.progress, f"{self.dataset}: {stage}"),
                **self.arguments,
            )
            scores.update(zip(keys, part.metrics.values(), strict=True))
            warnings += part.warnings
        return Result(
            [row.id for row in rows],
            [row.system for row in rows],
            {key: scores[key].select(back) for key in metrics},
            list(dict.fromkeys(warnings)),
            rows,
        )
