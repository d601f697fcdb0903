"""Pearson's, Spearman's and Kendall's coefficients, for many weightings of the same points.

A resample only changes how often each point counts. So the points are sorted once, and each
resample then costs one pass, with a Fenwick tree for Kendall's discordant pairs. The
innermost loops run over the resamples, which all take the same steps, so they are vectorized.
"""

from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from qmds_eval.stats.sample import magnitudes
from qmds_metrics.arrays import Flags, Floats, Integers
from qmds_metrics.kernels.jit import inlined, kernel

Coefficient = Literal["pearson", "spearman", "kendall"]
COEFFICIENTS: tuple[Coefficient, ...] = get_args(Coefficient)

Weights = NDArray[np.int32]
"""How often each point counts."""

# Up to this many points, visiting every pair costs less than sorting.
_FEW_POINTS = 64


class Points:
    """Sets of points: row `s` of `x` and `y` is one set. A point with a NaN is left out."""

    def __init__(self, x: Floats, y: Floats) -> None:
        missing = np.isnan(x) | np.isnan(y)
        x, y = (np.where(missing, np.nan, each) / magnitudes(each.ravel()) for each in (x, y))
        order = np.lexsort((y, x))
        x, y = (np.take_along_axis(each, order, axis=1) for each in (x, y))
        arrays = (order, (~missing).sum(axis=1), x, y, _dense_ranks(x), _dense_ranks(y))
        self._arrays = [np.ascontiguousarray(array) for array in arrays]

    def correlate(self, weights: Floats | Weights | Flags) -> Floats:
        """Return coefficients by (coefficient, weighting, set); NaN where a side is constant.

        `weights` holds whole numbers by (weighting, set, point). Its second axis may have length
        1, to weigh every set alike.
        """
        by_point = np.ascontiguousarray(weights.transpose(1, 2, 0), np.int32)
        return _correlate(by_point, *self._arrays).transpose(0, 2, 1)


def correlate_each(x: Floats, y: Floats, weights: Floats) -> Floats:
    """Return coefficients by (coefficient, set), for sets of points that each have one weighting.

    The arrays are by (set, point), and the values must be small enough to square.
    """
    if x.shape[1] > _FEW_POINTS:
        return Points(x, y).correlate(weights[None])[:, 0]
    missing = np.isnan(x) | np.isnan(y)
    arrays = (np.where(missing, 0.0, each).T for each in (x, y, weights))
    xy, xx, yy = _by_pairs(*map(np.ascontiguousarray, arrays)).reshape(3, 3, -1).swapaxes(0, 1)
    cosines: Floats = xy / np.sqrt(np.where(xx * yy > 0, xx * yy, np.nan))
    return cosines.clip(-1, 1)


def _dense_ranks(values: Floats) -> Integers:
    order = values.argsort(axis=1)
    ordered = np.take_along_axis(values, order, axis=1)
    steps = np.zeros(values.shape, np.int64)
    steps[:, 1:] = ordered[:, 1:] > ordered[:, :-1]
    ranks = np.empty_like(steps)
    np.put_along_axis(ranks, order, steps.cumsum(axis=1), axis=1)
    return ranks


@kernel
def _correlate(
    weights: Weights,
    order: Integers,
    sizes: Integers,
    x: Floats,
    y: Floats,
    x_ranks: Integers,
    y_ranks: Integers,
) -> Floats:
    found = np.full((3, len(x), weights.shape[2]), np.nan)
    for at in range(len(x)):
        size = sizes[at]
        if size < 2:
            continue
        weight, points = weights[at % len(weights)], order[at, :size]
        x_rank, y_rank = x_ranks[at, :size], y_ranks[at, :size]
        total, untied, discordant = _pairs(weight, points, x_rank, y_rank)
        x_midranks, x_squares, x_untied = _midranks(weight, points, x_rank, total)
        y_midranks, y_squares, y_untied = _midranks(weight, points, y_rank, total)
        products = np.zeros(len(total))
        for place, point in enumerate(points):
            x_row, y_row = x_midranks[x_rank[place]], y_midranks[y_rank[place]]
            for draw in range(len(total)):
                products[draw] += float(weight[point, draw]) * x_row[draw] * y_row[draw]
        xy, xx, yy = _moments(weight, points, x[at], y[at], total)
        for draw in range(len(total)):
            if x_untied[draw] > 0 and y_untied[draw] > 0:
                # Pairs that differ on both sides are those that are concordant or discordant.
                surplus = x_untied[draw] + y_untied[draw] - untied[draw] - 2 * discordant[draw]
                found[0, at, draw] = _cosine(xy[draw], xx[draw], yy[draw])
                found[1, at, draw] = _cosine(products[draw], x_squares[draw], y_squares[draw])
                found[2, at, draw] = _cosine(surplus, x_untied[draw], y_untied[draw])
    return found


@kernel
def _by_pairs(x: Floats, y: Floats, weights: Floats) -> Floats:
    """Sum xy, xx and yy over the pairs' differences, the midranks, and the pairs' signs."""
    points, sets = x.shape
    sums, x_midrank, y_midrank = np.zeros((9, sets)), np.empty(sets), np.empty(sets)
    for point in range(points):
        x_midrank[:] = y_midrank[:] = 0.0
        for other in range(points):
            for at in range(sets):
                x_midrank[at] += weights[other, at] * _sign(x[point, at] - x[other, at])
                y_midrank[at] += weights[other, at] * _sign(y[point, at] - y[other, at])
        for at in range(sets):
            _add(sums, 3, at, weights[point, at], x_midrank[at], y_midrank[at])
        for other in range(point):
            for at in range(sets):
                weight = weights[point, at] * weights[other, at]
                _add(sums, 0, at, weight, x[point, at] - x[other, at], y[point, at] - y[other, at])
            for at in range(sets):
                weight = weights[point, at] * weights[other, at]
                dx, dy = x[point, at] - x[other, at], y[point, at] - y[other, at]
                _add(sums, 6, at, weight, _sign(dx), _sign(dy))
    return sums


@inlined
def _sign(value: float) -> float:
    return 1.0 if value > 0 else -1.0 if value < 0 else 0.0


@inlined
def _add(sums: Floats, row: int, at: int, weight: float, x: float, y: float) -> None:
    sums[row, at] += weight * x * y
    sums[row + 1, at] += weight * x * x
    sums[row + 2, at] += weight * y * y


@inlined
def _cosine(xy: float, xx: float, yy: float) -> float:
    return float(max(-1.0, min(1.0, xy / np.sqrt(xx * yy))))


@kernel
def _pairs(
    weight: Weights, points: Integers, x_ranks: Integers, y_ranks: Integers
) -> tuple[Weights, Floats, Floats]:
    """Count the points, the pairs that differ on either side, and the discordant pairs."""
    draws, top = weight.shape[1], y_ranks.max()
    # Node 1 is the highest rank, so that a prefix holds the points above a rank.
    tree = np.zeros((top + 1, draws), np.int32)
    seen, before_run = np.zeros(draws, np.int32), np.zeros(draws, np.int32)
    above, untied, discordant = np.zeros(draws, np.int32), np.zeros(draws), np.zeros(draws)
    for place, point in enumerate(points):
        if place and (x_ranks[place] > x_ranks[place - 1] or y_ranks[place] > y_ranks[place - 1]):
            for draw in range(draws):
                before_run[draw] = seen[draw]
        node = top - y_ranks[place]
        while node > 0:
            for draw in range(draws):
                above[draw] += tree[node, draw]
            node &= node - 1
        for draw in range(draws):
            discordant[draw] += float(weight[point, draw]) * above[draw]
            untied[draw] += float(weight[point, draw]) * before_run[draw]
            seen[draw] += weight[point, draw]
            above[draw] = 0
        node = top - y_ranks[place] + 1
        while node <= top:
            for draw in range(draws):
                tree[node, draw] += weight[point, draw]
            node += node & -node
    return seen, untied, discordant


@kernel
def _midranks(
    weight: Weights, points: Integers, ranks: Integers, total: Weights
) -> tuple[Weights, Floats, Floats]:
    """Return each rank's midrank, the sum of their squares, and the pairs that are not tied.

    Midranks are centred and doubled, which makes them whole numbers.
    """
    draws = len(total)
    by_rank = np.zeros((ranks.max() + 1, draws), np.int32)
    for place, point in enumerate(points):
        rank = ranks[place]
        for draw in range(draws):
            by_rank[rank, draw] += weight[point, draw]
    below, squares, untied = np.zeros(draws, np.int32), np.zeros(draws), np.zeros(draws)
    for rank in range(len(by_rank)):
        for draw in range(draws):
            tied = by_rank[rank, draw]
            by_rank[rank, draw] = midrank = np.int32(2 * below[draw] + tied - total[draw])
            squares[draw] += float(tied) * midrank * midrank
            untied[draw] += float(tied) * below[draw]
            below[draw] += tied
    return by_rank, squares, untied


@kernel
def _moments(
    weight: Weights, points: Integers, x: Floats, y: Floats, total: Weights
) -> tuple[Floats, Floats, Floats]:
    """Return the sums of xy, xx and yy, about each weighting's own means."""
    draws = len(total)
    x_mean, y_mean = np.zeros(draws), np.zeros(draws)
    for place, point in enumerate(points):
        x_value, y_value = x[place], y[place]
        for draw in range(draws):
            x_mean[draw] += weight[point, draw] * x_value
            y_mean[draw] += weight[point, draw] * y_value
    for draw in range(draws):
        x_mean[draw] /= total[draw]
        y_mean[draw] /= total[draw]
    xy, xx, yy = np.zeros(draws), np.zeros(draws), np.zeros(draws)
    for place, point in enumerate(points):
        x_value, y_value = x[place], y[place]
        for draw in range(draws):
            dx, dy = x_value - x_mean[draw], y_value - y_mean[draw]
            xy[draw] += weight[point, draw] * dx * dy
            xx[draw] += weight[point, draw] * dx * dx
            yy[draw] += weight[point, draw] * dy * dy
    return xy, xx, yy
