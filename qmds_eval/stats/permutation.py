"""The paired permutation test, for many pairs and columns from one set of draws.

Swapping units moves a difference of means linearly, and that of a corpus score such as BLEU almost
linearly. So one matrix product, in single precision, estimates every resample of many columns.
Only the resamples that come close to the observed difference are then scored in full.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qmds_eval.stats.resampling import HELD_ELEMENTS, Coins, Resampling, block_sizes, draw_coins
from qmds_eval.stats.sample import LARGE_SAMPLE, PairedSample, magnitudes
from qmds_eval.stats.significance import TEST_RESAMPLES, TIE, t_tail
from qmds_metrics.arrays import Floats

Singles = NDArray[np.float32]

_SINGLE_ROUNDING = float(np.finfo(np.float32).eps)
# With fewer changed units, each can move a corpus score too far for a line to describe.
_LEAST_FOR_A_LINE = 30
_TRIAL_RESAMPLES = 128
_MARGIN_IN_ERRORS = 4


def permutation_p(samples: Sequence[PairedSample], resampling: Resampling) -> list[Floats]:
    """Return the chance, were the systems interchangeable, of a difference as far from 0.

    The distribution is symmetric, so this two-sided p-value for each sample's columns is twice the
    one-sided one in the direction observed. It is exact when the swaps are few enough to list.
    """
    found = [np.ones(len(sample.sizes)) for sample in samples]
    by_units: dict[int, list[tuple[Floats, _Test]]] = defaultdict(list)
    for sample, p_values in zip(samples, found, strict=True):
        changed = sample.changed.sum(axis=0)
        if (large := changed > LARGE_SAMPLE).any():
            p_values[large] = _normal_p(sample)[large]
        for test in _tests(sample, np.flatnonzero(~large & (changed > 0)).tolist()):
            by_units[len(test.shares)].append((p_values, test))

    resamples = resampling.resamples or TEST_RESAMPLES
    for units, tests in by_units.items():
        exact = 2**units <= resamples
        coins = _every_swap(units) if exact else _random_swaps(resampling, resamples, units)
        shares = np.array([test.shares / test.scale for _, test in tests], np.float32)
        for (p_values, test), line in zip(tests, _lines(shares, coins), strict=True):
            as_far = test.count_as_far(line, coins)
            p_values[test.column] = as_far / 2**units if exact else (as_far + 1) / (resamples + 1)
    return found


@dataclass(frozen=True, eq=False)
class _Test:
    """The test of one column.

    Attributes:
        shares: What each changed unit adds to the difference, to first order. A swap negates it.
        scale: The size of the shares. Lines are in multiples of it, to fit single precision.
        observed: The size of the observed difference, less an allowance for rounding.
    """

    sample: PairedSample
    column: int
    shares: Floats
    scale: float
    observed: float

    def count_as_far(self, line: Singles, coins: Coins) -> int:
        """Count the resamples as far from 0 as observed, from their differences to first order."""
        margin, sizes = self._margin(line, coins), np.abs(line)
        while True:
            low, high = ((self.observed + each) / self.scale for each in (-margin, margin))
            beyond = sizes > high
            close = np.flatnonzero(~(beyond | (sizes < low)))
            scored = self._differences(coins[close])
            error = self._error(line[close], scored)
            if 2 * error <= margin or len(close) == len(coins):
                as_far = np.count_nonzero(~(np.abs(scored) < self.observed))
                return int(as_far + np.count_nonzero(beyond))
            margin = _MARGIN_IN_ERRORS * error

    def _margin(self, line: Singles, coins: Coins) -> float:
        """Return how close the line must come to the observed difference to leave any doubt.

        For a mean this is a bound. Otherwise it is an estimate, and NaN puts everything in doubt.
        """
        rounding = 2 * len(self.shares) * _SINGLE_ROUNDING * float(np.abs(self.shares).sum())
        if self.sample.counts is not None:
            return rounding
        if len(self.shares) < _LEAST_FOR_A_LINE:
            return np.inf
        trial = self._error(line[:_TRIAL_RESAMPLES], self._differences(coins[:_TRIAL_RESAMPLES]))
        unswapped = abs(float(self.sample.value[self.column] - self.shares.sum()))
        return rounding + _MARGIN_IN_ERRORS * trial + unswapped

    def _error(self, line: Singles, scored: Floats) -> float:
        return float(np.abs(scored - line.astype(np.float64) * self.scale).max(initial=0))

    def _differences(self, coins: Coins) -> Floats:
        """Score some resamples in full."""
        sample, found = self.sample, np.empty(len(coins))
        swaps = None if sample.counts is not None else sample.swaps[sample.changed[:, self.column]]
        for rows, block in _blocks(coins, len(self.shares)):
            if swaps is None:
                found[rows] = (1 - 2.0 * block) @ self.shares
            else:
                # Transposed, so that the metric's loops run along the resamples.
                lost = (swaps.T @ block.T.astype(np.float64)).T
                found[rows] = sample.score(sample.totals - lost)[:, self.column]
        return found


def _tests(sample: PairedSample, columns: Sequence[int]) -> Iterator[_Test]:
    if not columns:
        return
    # Halfway through every swap, the two sides are equal.
    halves = sample.swaps / 2
    shares = sample.score(sample.totals - halves.sum(axis=0) + halves)
    observed = np.abs(sample.value) * (1 - 1e-9) - TIE * np.abs(sample.side.value)
    scales = magnitudes(shares).tolist()
    for column in columns:
        own = shares[sample.changed[:, column], column]
        yield _Test(sample, column, own, scales[column], float(observed[column]))


def _lines(shares: Singles, coins: Coins) -> Iterator[Singles]:
    """For each row of `shares`, yield every resample's difference to first order."""
    step = max(1, HELD_ELEMENTS // len(coins))
    lines = np.empty((min(step, len(shares)), len(coins)), np.float32)
    for start in range(0, len(shares), step):
        some = shares[start : start + step]
        for rows, block in _blocks(coins, shares.shape[1]):
            np.matmul(some, (1 - 2 * block.astype(np.float32)).T, out=lines[: len(some), rows])
        yield from lines[: len(some)]


def _blocks(coins: Coins, units: int) -> Iterator[tuple[slice, NDArray[np.uint8]]]:
    start = 0
    for size in block_sizes(len(coins), units):
        rows = slice(start, start := start + size)
        yield rows, np.unpackbits(coins[rows], axis=1, count=units)


def _normal_p(sample: PairedSample) -> Floats:
    effects = sample.effects(sample.swaps)
    scale = magnitudes(effects)
    spread = scale * np.linalg.norm(effects / scale, axis=0) / 2
    scores = np.abs(sample.value) / np.where(spread > 0, spread, np.inf)
    tails = map(t_tail, scores.tolist(), sample.changed.sum(axis=0).tolist())
    return np.array([min(1.0, 2 * tail) for tail in tails])


def _every_swap(units: int) -> Coins:
    return np.packbits(np.arange(2**units)[:, None] >> np.arange(units) & 1, axis=1)


def _random_swaps(resampling: Resampling, resamples: int, units: int) -> Coins:
    generator = resampling.generator()
    return np.vstack([draw_coins(generator, size, units) for size in block_sizes(resamples, units)])
