"""Confidence intervals for any score that derives from summed statistics."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qmds_eval.stats.bounded import Gaffke, assumed_range, logit_bounds
from qmds_eval.stats.resampling import Resampling, bootstrap_counts, quantile
from qmds_eval.stats.sample import LARGE_SAMPLE, Sample, magnitudes
from qmds_eval.stats.significance import t_quantile, t_tail
from qmds_metrics.arrays import Floats

INTERVAL_RESAMPLES = 2_000
SMALL_SAMPLE = 10
"""Fewer units than this have too few distinct resamples, so Student's t stands in."""

# A resample of mostly equal scores has next to no spread, which would make its pivot infinite.
_LEAST_SHARE_OF_ERROR = 0.5
# Fewer units than this tend to miss the long tail of scores near an end of their range.
_SKEW_UNSEEN = 20
_ROUNDING_NOISE = 1e-13
STUDENT = "Student's t"


class Interval(NamedTuple):
    """A corpus score, its confidence interval, and the number of examples behind it."""

    value: float
    low: float
    high: float
    n: int


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """The sampling error of a sample's scores, mostly by the studentized bootstrap.

    A `symmetric` interval reaches as far on both sides. That covers better for differences, whose
    tails are long on both sides, so that the skew of any one sample misleads.
    """

    sample: Sample
    resampling: Resampling
    symmetric: bool = False

    @cached_property
    def error(self) -> Floats:
        """Each column's jackknife standard error."""
        influence, scale = self._influence
        error = scale * np.sqrt(
            self._jackknife_factor * np.einsum("uc,uc->c", influence, influence)
        )
        return np.where(error > _ROUNDING_NOISE * np.abs(self.sample.value), error, 0.0)

    def method(self, column: int) -> str:
        """Name the method that a column's interval comes from."""
        if column in self._gaffke:
            return "Gaffke's bounds"
        if len(self.sample.units) > LARGE_SAMPLE:
            return "normal approximation"
        return "studentized bootstrap" if self._is_resampled(column) else STUDENT

    def bounds(self, column: int, value: float, tail: float) -> tuple[float, float]:
        """Return bounds around a column's value, each wrong with probability `tail`."""
        if (size := int(self.sample.sizes[column])) < 2:
            return unbounded(size)
        gaffke = self._gaffke.get(column)
        if gaffke and not (self.symmetric and size < SMALL_SAMPLE):
            return gaffke.bounds(tail)
        error = float(self.error[column])
        if error and self._is_resampled(column):
            below, above = self._quantiles(column, tail)
            found = [value - max(above, 0.0) * error, value - min(below, 0.0) * error]
        else:
            reach = t_quantile(1 - tail, size - 1) * error
            found = [value - reach, value + reach]
        if gaffke:
            # The largest of a few differences says little about how large others could be.
            found += gaffke.bounds(tail)
        elif size < _SKEW_UNSEEN and not self.symmetric:
            scores = self.sample.score(self.sample.units)[:, column]
            if within := assumed_range(self.sample.ranges[column], scores[~np.isnan(scores)]):
                found += logit_bounds(value, t_quantile(1 - tail, size - 1) * error, within)
        return min(found), max(found)

    def p_value(self, column: int) -> float:
        """Test that a column's score is zero: the level at which its interval would touch 0."""
        size, value = int(self.sample.sizes[column]), float(self.sample.value[column])
        if size < 2 or not value:
            return 1.0
        gaffke = self._gaffke.get(column)
        if gaffke and (size >= SMALL_SAMPLE or not self.error[column]):
            return gaffke.p_value()
        if not self.error[column]:
            # Every unit gives the same difference: only the signs are evidence.
            return 0.5 ** (size - 1)
        observed = abs(value) / self.error[column]
        if not self._is_resampled(column):
            return max(2 * t_tail(observed, size - 1), gaffke.p_value() if gaffke else 0.0)
        pivots = self._pivots[column]
        pivots = np.abs(pivots) if self.symmetric else np.sign(value) * pivots
        # A pivot that equals the observed one on paper counts, however it was rounded.
        beyond = np.count_nonzero(pivots >= observed * (1 - 1e-9))
        return min(1.0, 2 * (int(beyond) + 1) / ((1 + self.symmetric) * len(pivots) + 1))

    def _quantiles(self, column: int, tail: float) -> tuple[float, float]:
        pivots = self._pivots[column]
        if not self.symmetric:
            return quantile(pivots, tail), quantile(pivots, 1 - tail)
        # Each pivot also stands for its mirror image, so their sizes are the upper half of all.
        place = (1 - tail) * (2 * len(pivots) - 1) - len(pivots)
        above = quantile(np.abs(pivots), place / (len(pivots) - 1)) if place >= 0 else 0.0
        return -above, above

    @cached_property
    def _gaffke(self) -> dict[int, Gaffke]:
        """For each column whose scores are coarse, the interval that allows for that."""
        value = self.sample.value.tolist()
        return {
            column: Gaffke(value[column], float(self.error[column]), scores, possible)
            for column, (scores, possible) in self.sample.coarse_columns.items()
        }

    def _is_resampled(self, column: int) -> bool:
        enough = bool(self.sample.sizes[column] >= SMALL_SAMPLE)
        return enough and len(self.sample.units) <= LARGE_SAMPLE

    @cached_property
    def _jackknife_factor(self) -> Floats:
        return 1 - 1 / np.maximum(self.sample.sizes, 1)

    @cached_property
    def _influence(self) -> tuple[Floats, Floats]:
        """Each unit's influence on each column, as a multiple of the second array."""
        influence = self.sample.effects(self.sample.units)
        influence -= influence.mean(axis=0)
        scale = magnitudes(influence)
        influence /= scale
        return influence, scale

    @cached_property
    def _pivots(self) -> Floats:
        """By column, each resample's distance from the sample's score, in its standard errors."""
        sample, (influence, scale) = self.sample, self._influence
        (units, columns), scale = influence.shape, scale[:, None]
        resamples = self.resampling.resamples or INTERVAL_RESAMPLES
        least = _LEAST_SHARE_OF_ERROR * np.where(self.error > 0, self.error, np.inf)[:, None]
        # With resamples along the rows, NumPy's inner loops are long, here and in the metric.
        summed = np.vstack([influence.T, influence.T**2])
        if not sample.weighs_units_alike:
            summed = np.vstack([summed, sample.units.T])
        blocks = []
        for counts in bootstrap_counts(self.resampling.seed, resamples, units):
            sums = summed @ counts.T
            shift, squares = sums[:columns], sums[columns : 2 * columns]
            spread = np.maximum(squares - shift**2 / units, 0)
            error = scale * np.sqrt(self._jackknife_factor[:, None] * spread)
            if sample.weighs_units_alike:
                distance = shift * (scale * (1 - 1 / units))
            else:
                distance = np.nan_to_num(sample.score(sums[2 * columns :].T) - sample.value).T
            blocks.append(distance / np.maximum(error, least))
        return np.hstack(blocks)


def unbounded(units: int) -> tuple[float, float]:
    """Return the bounds from one unit, which rules out no value, or from none."""
    return (-np.inf, np.inf) if units else (np.nan, np.nan)
