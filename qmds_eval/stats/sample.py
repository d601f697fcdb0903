"""Independent units whose sum determines the scores: what intervals and tests work on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from typing_extensions import override

from qmds_eval.stats.bounded import Range, assumed_range, is_coarse
from qmds_eval.stats.resampling import block_sizes
from qmds_metrics.arrays import Flags, Floats, Integers
from qmds_metrics.metric import mean_scores

LARGE_SAMPLE = 5_000
"""Beyond this many units the normal approximation stands in for resampling."""

_T = TypeVar("_T", bound=np.generic)


class Scores(Protocol):
    """One metric's statistics for some examples."""

    @property
    def statistics(self) -> Floats:
        """A row for each example, which starts with its score in each column, or NaN."""

    @property
    def reduce(self) -> Callable[[Floats, Floats], Floats]:
        """Turns summed statistics, and each column's count of scores, into corpus scores."""

    @property
    def ranges(self) -> Sequence[Range]:
        """The lowest and highest score of each column."""


@dataclass(frozen=True, eq=False)
class Sample:
    """A row of additive numbers for each example, or for each group of examples.

    Attributes:
        units: The rows, in an order that does not depend on the order of the input.
        score: Turns the sum of some units into a score for each column, over any leading axes.
        sizes: For each column, the number of units that have a score in it.
        ranges: For each column, the lowest and highest score that its metric declares.
        counts: If the scores are means, how many scores each unit has in each column.
    """

    units: Floats
    score: Callable[[Floats], Floats]
    sizes: Integers
    ranges: Sequence[Range]
    counts: Floats | None

    @staticmethod
    def of(scores: Scores, groups: Integers | None, columns: Sequence[int]) -> "Sample":
        """Return one system's sample of some columns. `groups` numbers each row's group."""
        sample = _unordered(scores, groups)
        order = _order(list(sample.units.T))
        counts = None if sample.counts is None else _sorted(sample.counts, order)
        sample = replace(sample, units=_sorted(sample.units, order), counts=counts)
        return sample if len(columns) == len(sample.sizes) else _kept(sample, list(columns))

    @cached_property
    def totals(self) -> Floats:
        """The sum of the units."""
        totals: Floats = self.units.sum(axis=0)
        return totals

    @cached_property
    def value(self) -> Floats:
        """Each column's score."""
        return self.score(self.totals)

    @cached_property
    def weighs_units_alike(self) -> bool:
        """Whether each score is a plain mean, to which every unit adds the same count."""
        return self.counts is not None and bool((self.counts == self.counts[0]).all())

    @cached_property
    def coarse_columns(self) -> dict[int, tuple[Floats, Range]]:
        """For each column with few distinct scores: its units' scores, and the range of others."""
        found = {}
        for column, scores in enumerate(self._by_block(self.score, self.units).T):
            scores = scores[~np.isnan(scores)]
            if len(scores) > 1 and (possible := self._range_if_coarse(column, scores)):
                found[column] = scores, possible
        return found

    def _range_if_coarse(self, column: int, scores: Floats) -> Range | None:
        possible = assumed_range(self.ranges[column], scores)
        return possible if possible and is_coarse(scores, possible) else None

    def effects(self, changes: Floats) -> Floats:
        """Return how much the scores fall when each row of `changes` is taken from the totals."""
        return self._by_block(
            lambda block: np.nan_to_num(self.value - self.score(self.totals - block)), changes
        )

    def _by_block(self, function: Callable[[Floats], Floats], rows: Floats) -> Floats:
        """Give each row a value in each column, a block at a time, to keep temporaries small."""
        values = np.empty((len(rows), len(self.sizes)), order="F")
        start = 0
        for size in block_sizes(*rows.shape):
            values[start : start + size] = function(rows[start : start + size])
            start += size
        return values


@dataclass(frozen=True, eq=False)
class PairedSample(Sample):
    """Two systems in each unit. The score is the first's minus the second's.

    Attributes:
        side: The first system alone.
        changed: By unit and column, whether the unit takes part in a permutation test.
    """

    side: Sample
    changed: Flags

    @classmethod
    def between(
        cls,
        first: Scores,
        second: Scores,
        groups: Integers | None = None,
        columns: Sequence[int] | None = None,
        *,
        unrelated: bool = False,
        in_order: bool = False,
    ) -> "PairedSample":
        """Pair two systems whose rows are aligned and lack the same scores.

        Args:
            first: The system whose score counts as positive.
            second: The other one.
            groups: The number of each row's group.
            columns: The places of the columns to keep, in order; by default, all.
            unrelated: The columns are means from separate sources, so none may affect the draws
                of another.
            in_order: Keep the units in the order given, where they would be sorted by value.
        """
        left, right = _unordered(first, groups), _unordered(second, groups)
        kept = list(range(len(left.sizes)) if columns is None else columns)
        if unrelated:
            left, right = _kept(left, kept), _kept(right, kept)
            keys = [*np.hsplit(left.units, 2), np.hsplit(right.units, 2)[0]]
            order, changed = _order(keys), keys[0] != keys[2]
        else:
            order = None if in_order else _order([*left.units.T, *right.units.T])
            changed = (left.units != right.units).any(axis=1, keepdims=True)
            left, right = _kept(left, kept), _kept(right, kept)
        changed = np.broadcast_to(_sorted(changed, order), (len(changed), len(kept)))

        if left.counts is not None:
            # A difference of means is the mean of the differences, which is half the work.
            gaps = left.units[:, : len(kept)] - right.units[:, : len(kept)]
            units = _sorted(np.hstack([gaps, left.counts]), order)
            return cls(units, _means, left.sizes, left.ranges, units[:, len(kept) :], left, changed)

        half, score = left.units.shape[1], left.score

        def difference(totals: Floats) -> Floats:
            sides = score(totals.reshape(*totals.shape[:-1], 2, half))
            return sides[..., 0, :] - sides[..., 1, :]

        units = _sorted(np.hstack([left.units, right.units]), order)
        return cls(units, difference, left.sizes, left.ranges, None, left, changed)

    @property
    def swaps(self) -> Floats:
        """For each unit, what the totals lose when its two sides change places."""
        half = self.units.shape[1] // 2
        first, second = self.units[:, :half], self.units[:, half:]
        if self.counts is not None:
            return np.hstack([2 * first, np.zeros_like(second)])
        return np.hstack([first - second, second - first])

    @override
    def _range_if_coarse(self, column: int, scores: Floats) -> Range | None:
        # A difference as large as the largest seen could have gone the other way.
        reach = float(np.abs(scores).max())
        if column in self.side.coarse_columns:
            # Coarse scores tie by chance, so they hide differences as large as their range.
            _, (low, high) = self.side.coarse_columns[column]
            reach = max(reach, high - low)
        coarse = is_coarse(scores, (-reach, reach), ends_merge=False)
        return (-reach, reach) if coarse else None


def pseudo_values(scores: Scores) -> Floats:
    """Return each row's jackknife stand-in for its score: their mean is the corpus score."""
    sample = _unordered(scores, None)
    effects = sample.effects(sample.units)
    values: Floats = sample.value + (len(effects) - 1) * (effects - effects.mean(axis=0))
    return values


def magnitudes(values: Floats) -> Floats:
    """Return a power of two near each column's largest size. Dividing by it prevents overflow."""
    highest, lowest = (each.reduce(values, axis=0, initial=0) for each in (np.fmax, np.fmin))
    powers: Floats = np.ldexp(1.0, np.frexp(np.maximum(highest, -lowest))[1])
    return powers


def _unordered(scores: Scores, groups: Integers | None) -> Sample:
    rows, width = scores.statistics.shape
    columns = len(scores.ranges)
    scored = ~np.isnan(scores.statistics[:, :columns])
    # One count serves every column unless scores are missing.
    units = np.hstack([scores.statistics, np.ones((rows, 1)) if scored.all() else scored])
    units[np.isnan(units)] = 0.0
    if groups is not None:
        sums = np.column_stack([np.bincount(groups, column) for column in units.T])
        units = sums[np.bincount(groups) > 0]

    def score(totals: Floats) -> Floats:
        counts = totals[..., width:]
        if counts.shape[-1] < columns:
            counts = np.broadcast_to(counts, (*totals.shape[:-1], columns))
        return scores.reduce(totals[..., :width], counts)

    sizes = np.broadcast_to((units[:, width:] > 0).sum(axis=0), columns)
    counts = np.broadcast_to(units[:, width:], (len(units), columns))
    return Sample(
        units, score, sizes, scores.ranges, counts if scores.reduce is mean_scores else None
    )


def _kept(sample: Sample, columns: list[int]) -> Sample:
    """Keep some columns. The units of means become each column's total, and then its count."""
    if sample.counts is None and len(columns) == len(sample.sizes):
        return sample
    sizes, ranges = sample.sizes[columns], [sample.ranges[each] for each in columns]
    if sample.counts is None:
        return Sample(sample.units, lambda x: sample.score(x)[..., columns], sizes, ranges, None)
    units = np.hstack([sample.units[:, columns], sample.counts[:, columns]])
    return Sample(units, _means, sizes, ranges, units[:, len(columns) :])


def _means(totals: Floats) -> Floats:
    return mean_scores(totals, totals[..., totals.shape[-1] // 2 :])


def _order(keys: Sequence[Floats]) -> Integers | None:
    """Return a column of the units' places, sorted by the first key, then by the second, and on.

    Keys that have several columns give an order for each. A large sample is not resampled, so it
    needs no order.
    """
    if (units := len(keys[0])) > LARGE_SAMPLE:
        return None
    stacked = np.array(keys).reshape(len(keys), units, -1).transpose(1, 2, 0)
    # Rounded, because the last bits of a group's sum depend on the order of its rows.
    order: Integers = np.lexsort((stacked / magnitudes(stacked)).round(9).T[::-1]).T
    return order


def _sorted(units: NDArray[_T], order: Integers | None) -> NDArray[_T]:
    """Sort each column of `units` by a column of `order`, whose columns repeat as needed."""
    if order is None:
        return units
    places = np.arange(units.shape[1])
    # Each column is contiguous, so that its sum does not depend on the other columns.
    return np.asfortranarray(units[order[:, places % order.shape[1]], places])
