import math

import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from qmds_eval.stats.auc import auc
from qmds_eval.stats.resampling import Resampling


def by_scipy(scores, positive):
    pairs = positive.sum() * (~positive).sum()
    return mannwhitneyu(scores[positive], scores[~positive]).statistic / pairs


def test_a_tie_counts_half_and_a_missing_score_is_left_out():
    # Of the four pairs, the positive wins three and ties one.
    scores, positive = np.array([3, math.nan, 2, 2, 1]), np.array([1, 0, 1, 0, 0], bool)
    assert auc(scores, positive, np.arange(5), Resampling())[0] == 3.5 / 4


@pytest.mark.parametrize("scores", [[1, 2, math.nan], [math.nan] * 3])
def test_it_is_undefined_without_both_labels(scores):
    found = auc(np.array(scores), np.array([True, True, False]), np.arange(3), Resampling())
    assert np.isnan(found).all()


def test_the_interval_resamples_whole_inputs():
    random = np.random.default_rng(1)
    inputs = np.arange(60).repeat(5)
    positive = (random.random(60) < 0.6)[inputs]
    scores = (positive + random.normal(size=60)[inputs] + random.normal(0, 0.2, 300)).round(1)
    draws = np.arange(300).reshape(60, 5)[random.integers(60, size=(1000, 60))].reshape(1000, -1)
    bounds = np.quantile([by_scipy(scores[rows], positive[rows]) for rows in draws], [0.025, 0.975])
    value, *interval = auc(scores, positive, inputs, Resampling())
    assert value == pytest.approx(by_scipy(scores, positive))
    assert interval == pytest.approx(bounds, abs=0.02)
