"""The area under the ROC curve, for scores of examples that are labelled 0 or 1."""

import math

import numpy as np

from qmds_eval.stats.correlation_inference import CORRELATION_RESAMPLES
from qmds_eval.stats.resampling import Resampling, bootstrap_counts, quantile
from qmds_metrics.arrays import Flags, Floats, Integers


def auc(
    scores: Floats, positive: Flags, inputs: Integers, resampling: Resampling
) -> tuple[float, float, float]:
    """Return the AUC and the two ends of its percentile interval; NaN without both labels.

    The AUC is the chance that a positive example scores above a negative one. A tie counts half.

    Args:
        scores: Each example's score. An example with NaN is left out.
        positive: Each example's label.
        inputs: Numbers each example's input. The examples of one input are resampled together.
        resampling: The level of the interval, and its draws.
    """
    order = np.argsort(scores)[: np.count_nonzero(~np.isnan(scores))]
    scores, positive = scores[order], positive[order]
    if positive.all() or not positive.any():
        return math.nan, math.nan, math.nan
    ties = np.unique(scores, return_index=True)[1]
    units, unit_of = np.unique(inputs[order], return_inverse=True)

    def areas(counts: Floats) -> Floats:
        """Return the AUC of each resample that holds both labels."""
        weights = counts[:, unit_of]
        ones, zeros = (np.add.reduceat(weights * x, ties, axis=1) for x in (positive, ~positive))
        wins = (ones * (zeros.cumsum(axis=1) - zeros / 2)).sum(axis=1)
        pairs = ones.sum(axis=1) * zeros.sum(axis=1)
        defined: Floats = wins[pairs > 0] / pairs[pairs > 0]
        return defined

    resamples = resampling.resamples or CORRELATION_RESAMPLES
    drawn = np.hstack(list(map(areas, bootstrap_counts(resampling.seed, resamples, len(units)))))
    tail = resampling.alpha / 2
    return areas(np.ones((1, len(units)))).item(), quantile(drawn, tail), quantile(drawn, 1 - tail)
