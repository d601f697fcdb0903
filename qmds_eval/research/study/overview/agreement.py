"""How far metrics agree on the ranking of systems."""

from collections.abc import Iterable, Mapping
from itertools import combinations
from statistics import fmean

import numpy as np

from qmds_eval.research.study.overview.record import SetRecord
from qmds_eval.stats.coefficients import COEFFICIENTS, correlate_each

Taus = dict[str, dict[str, float]]
"""Kendall's tau-b between two columns, in either order. An undefined one is left out."""

LEAST_SYSTEMS = 3


def kendall_taus(record: SetRecord) -> Taus:
    """Correlate the rankings that each pair of columns gives, without the upper bounds."""
    systems = record.contestants
    merits = {
        name: [(1 if column.higher_is_better else -1) * column.scores[x][0] for x in systems]
        for name, column in record.columns.items()
        if column.higher_is_better is not None
    }
    pairs = list(combinations(merits, 2))
    if len(systems) < LEAST_SYSTEMS or not pairs:
        return {}
    x, y = (np.array([merits[name] for name in side]) for side in zip(*pairs, strict=True))
    values = correlate_each(x, y, np.ones_like(x))[COEFFICIENTS.index("kendall")]
    taus: Taus = {name: {} for name in merits}
    for (first, second), tau in zip(pairs, values.tolist(), strict=True):
        if not np.isnan(tau):
            taus[first][second] = taus[second][first] = tau
    return taus


def mean_taus(by_set: Iterable[Taus]) -> Taus:
    """Average each pair of columns over the sets that have it."""
    found: dict[str, dict[str, list[float]]] = {}
    for taus in by_set:
        for first, others in taus.items():
            own = found.setdefault(first, {})
            for second, tau in others.items():
                own.setdefault(second, []).append(tau)
    return {first: {name: fmean(x) for name, x in own.items()} for first, own in found.items()}


def with_other_metrics(taus: Taus, metric_of: Mapping[str, str]) -> dict[str, float]:
    """Return each column's mean tau with the other metrics.

    Each metric counts once, or else ROUGE's many variants would outvote the rest.
    """
    means = {}
    for column, others in taus.items():
        by_metric: dict[str, list[float]] = {}
        for other, tau in others.items():
            by_metric.setdefault(metric_of[other], []).append(tau)
        by_metric.pop(metric_of[column], None)
        if by_metric:
            means[column] = fmean(map(fmean, by_metric.values()))
    return means
