"""What every fit shares: folds for cross-validation, and a sign-constrained logistic regression."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from qmds_eval.report.table import Cell, Table, number, span
from qmds_eval.research.agreement.sets import Estimate, JudgmentSet
from qmds_eval.results.properties import GROUP, numbered
from qmds_metrics.arrays import Floats, Integers
from qmds_metrics.errors import InputError
from qmds_metrics.example import Example
from qmds_metrics.models.weights import BIAS, Features, Weights

DECIMALS = 4

_RIDGE = 1.0

FOLDS = 5


class Validation(NamedTuple):
    """How one column agrees with a rating that the weights had not seen.

    Attributes:
        estimates: One for each way of fitting and each baseline, which its `column` names.
    """

    column: str
    judged: JudgmentSet
    estimates: Sequence[Estimate]


class FittedWeights(NamedTuple):
    """Weights fitted on all the ratings, and how well such weights do on unseen ones."""

    weights: Weights
    validations: Sequence[Validation]

    def table(self) -> Table:
        """Lay out the agreement with held-out ratings."""
        ways = list(dict.fromkeys(x.column for each in self.validations for x in each.estimates))
        rows: list[list[Cell | str]] = []
        for column, judged, estimates in self.validations:
            cells = {x.column: Cell(number(x.value), span(x.low, x.high)) for x in estimates}
            statistic = " (AUC)" if judged.statistic == "auc" else ""
            rating = f"{judged.title} {estimates[0].human}{statistic}"
            rows.append([column, rating, *(cells.get(way, "") for way in ways)])
        title = "Spearman's correlation with unseen ratings, by what was fitted on; 95% intervals"
        return Table(title, ["column", "rating", *ways], rows, keys=2)


def fit_logistic(
    features: Sequence[Features],
    targets: Sequence[float],
    least: Features,
    sets: Sequence[Hashable] | None = None,
    groups: Sequence[Hashable] | None = None,
) -> Features:
    """Fit to targets on 0-1. Each weight is at least as far from 0 as its entry in `least`.

    It also has that entry's sign. Without these bounds, a fault that none of the rated systems
    has would get no weight. All `sets` count alike, whatever their sizes. Each of the `groups` has
    an offset of its own, which is dropped, so that raters' scales need not agree between them.
    """
    table = np.array([[row[name] for name in least] for row in features], np.float64)
    centre, scale = table.mean(axis=0), np.maximum(table.std(axis=0), 1e-9)
    standard, truth = (table - centre) / scale, np.array(targets, np.float64)
    set_of, group_of = (
        numbered(list(map(str, each or [0] * len(table))))[1] for each in (sets, groups)
    )
    counts = len(table) / (set_of.max() + 1) / np.bincount(set_of)[set_of]
    width = len(least) + 1

    def loss(weights: Floats) -> tuple[float, Floats]:
        bias, slopes, offsets = weights[0], weights[1:width], weights[width:]
        sums = bias + standard @ slopes + offsets[group_of]
        errors = counts * (expit(sums) - truth)
        value = (
            counts @ (np.logaddexp(0, sums) - truth * sums) + _RIDGE * weights[1:] @ weights[1:] / 2
        )
        gradient = np.r_[errors.sum(), errors @ standard, np.bincount(group_of, errors)]
        return value, gradient + _RIDGE * np.r_[0, weights[1:]]

    limits, free = scale * list(least.values()), [(None, None)] * (group_of.max() + 1)
    bounds = [(None, None), *((x, None) if x > 0 else (None, x) for x in limits), *free]
    start = np.r_[0, limits, np.zeros(len(free))]
    best = minimize(loss, start, jac=True, bounds=bounds, tol=1e-12).x
    slopes = best[1:width] / scale
    bias = best[0] + np.average(best[width:][group_of], weights=counts) - slopes @ centre
    return dict(zip([BIAS, *least], np.r_[bias, slopes].round(DECIMALS).tolist(), strict=True))


def source_of(row: Example) -> str:
    """Name what a row summarizes: its group, or else its input."""
    return GROUP.among(row.fields) or row.id


def folds_by_source(rows: Sequence[Example]) -> Integers:
    """Number each row's fold, so that all the summaries of one source are in the same one."""
    sources, numbers = numbered(list(map(source_of, rows)))
    if len(sources) < FOLDS:
        raise InputError(
            f"Fitting needs rated summaries of at least {FOLDS} inputs, or groups of inputs, to "
            f"check itself on; there are {len(sources)}."
        )
    return numbers % FOLDS
