"""Intervals for scores with a bounded range, where a sample's spread understates the doubt."""

import math
from dataclasses import dataclass

import numpy as np

from qmds_metrics.arrays import Floats

Range = tuple[float, float]

MOST_DISTINCT = 10
_MOST_DISTINCT_SHARE = 0.75
_DOMINANT_SHARE = 0.6
_NEAR_THE_END = 0.025
_NEAR_IN_REACHES = 3
_USUAL_MAXIMA = (1.0, 5.0, 10.0, 100.0)
_FIRST_LOOK = 32


def assumed_range(declared: Range, scores: Floats) -> Range | None:
    """Return a range that holds the scores: the declared one or, failing that, a usual scale."""
    (low, high), lowest, highest = declared, float(scores.min()), float(scores.max())
    rounding = _NEAR_THE_END * (high - low)
    if math.isfinite(rounding) and low - rounding <= lowest and highest <= high + rounding:
        return min(low, lowest), max(high, highest)
    if lowest < 0 or highest > _USUAL_MAXIMA[-1]:
        return None
    if 0 < highest < 0.1:
        return 0.0, 10 ** math.floor(math.log10(highest) + 1)
    return 0.0, next(each for each in _USUAL_MAXIMA if highest <= each)


def is_coarse(scores: Floats, within: Range, *, ends_merge: bool = True) -> bool:
    """Say whether scores repeat a few values, of which one dominates or is at an end of the range.

    With `ends_merge`, the scores that are close to an end count as that end.
    """
    low, high = within
    if high <= low:
        return False
    near = _NEAR_THE_END if ends_merge else 0.0

    def shares(values: Floats) -> Floats:
        found = ((values - low) / (high - low)).round(9)
        found[found < near], found[found > 1 - near] = 0, 1
        return found

    most = min(MOST_DISTINCT, _MOST_DISTINCT_SHARE * len(scores))
    if len(set(shares(scores[:_FIRST_LOOK]).tolist())) > most:
        return False
    values, counts = np.unique(shares(scores), return_counts=True)
    dominates = counts.max() >= _DOMINANT_SHARE * len(scores)
    return len(values) <= most and bool(dominates or values[0] == 0 or values[-1] == 1)


def logit_bounds(value: float, reach: float, within: Range) -> list[float]:
    """Return `value` plus and minus `reach` on the logit scale, if an end of the range is near.

    Scores close to an end have a long tail away from it, which these bounds allow for.
    """
    low, high = within
    share, relative = (value - low) / (high - low), reach / (high - low)
    if not 0 < min(share, 1 - share) < _NEAR_IN_REACHES * relative:
        return []
    from scipy.special import expit, logit

    on_logits = logit(share) + np.array([-1, 1]) * relative / (share * (1 - share))
    return list((low + (high - low) * expit(on_logits)).tolist())


@dataclass(frozen=True, eq=False)
class Gaffke:
    """Gaffke's interval, for scores with few distinct values.

    Ten scores of 1 do not show that every score is 1. This allows for what a sample may have
    missed, by adding one observation at an end of the range. Each bound is approximated by a beta
    distribution of the same mean and variance, which for scores of 0 and 1 is exact: it then gives
    the Clopper-Pearson interval.

    Attributes:
        value: The sample's score.
        error: Its standard error.
        scores: The score of each unit.
        possible: The range in which an unseen score could lie.
    """

    value: float
    error: float
    scores: Floats
    possible: Range

    def bounds(self, tail: float) -> Range:
        """Return bounds that are each wrong with probability at most `tail`."""
        from scipy.special import betaincinv

        bounds = []
        for end, other in self._sides():
            shape = self._shape(end, other)
            bounds.append(end + (other - end) * float(betaincinv(*shape, tail)) if shape else end)
        return min(bounds[0], self.value), max(bounds[1], self.value)

    def p_value(self) -> float:
        """Return the level at which the two-sided interval would touch zero."""
        from scipy.special import betainc

        end, other = self._sides()[self.value < 0]
        shape = self._shape(end, other)
        return min(1.0, 2 * float(betainc(*shape, end / (end - other)))) if shape else 1.0

    def _sides(self) -> tuple[Range, Range]:
        """For each bound, the end that gets the added observation, and the farthest real one."""
        lowest = float(self.scores.min(initial=self.value))
        highest = float(self.scores.max(initial=self.value))
        return (min(self.possible[0], lowest), highest), (max(self.possible[1], highest), lowest)

    def _shape(self, end: float, other: float) -> tuple[float, float] | None:
        """Fit the beta distribution, on a scale from 0 at `end` to 1 at `other`."""
        share = (self.value - end) / (other - end) if other != end else 0.0
        if share < 1e-12:
            return None
        size = len(self.scores)
        mean = share * size / (size + 1)
        # No scores in the range vary more than those at its two ends do.
        spread = min((self.error / (other - end)) ** 2 * (size - 1), share * (1 - share))
        variance = ((spread + share**2) * size / (size + 1) - mean**2) / (size + 2)
        total = mean * (1 - mean) / variance - 1
        return mean * total, (1 - mean) * total
