import numpy as np
import pytest
from scipy.special import expit

from qmds_eval.research.fitting.regression import fit_logistic, folds_by_source
from qmds_metrics.errors import InputError
from qmds_metrics.example import Example

POINTS = np.random.default_rng(0).normal(size=(4000, 2))
FEATURES = [{"a": a, "b": b} for a, b in POINTS]
TARGETS = expit(0.5 + POINTS @ [1.5, -0.7])


def test_it_finds_the_weights_that_made_the_targets():
    found = fit_logistic(FEATURES, TARGETS, {"a": 0.1, "b": -0.1})
    assert found == pytest.approx({"bias": 0.5, "a": 1.5, "b": -0.7}, abs=0.01)


def test_a_weight_keeps_its_sign_and_least_size_against_the_data():
    found = fit_logistic(FEATURES, TARGETS, {"a": 2.0, "b": 0.1})
    assert (found["a"], found["b"]) == (2.0, 0.1)


def test_raters_scales_need_not_agree_between_groups():
    # The second group has higher features and harsher raters, which would reverse the slope.
    second = POINTS[:, 1] > 0
    features = [{"a": a} for a in POINTS[:, 0] + 3 * second]
    targets = expit(POINTS[:, 0] - 2 * second)
    assert fit_logistic(features, targets, {"a": 0.01})["a"] < 0.2
    found = fit_logistic(features, targets, {"a": 0.01}, groups=second.tolist())
    assert found["a"] == pytest.approx(1, abs=0.05)


def test_a_small_set_counts_as_much_as_a_large_one():
    sets = ["small"] * 10 + ["large"] * 990
    found = fit_logistic([{"a": 0}] * 1000, [0.9] * 10 + [0.1] * 990, {"a": 0.1}, sets)
    assert found["bias"] == pytest.approx(0, abs=1e-3)


def test_a_source_stays_in_one_fold():
    rows = [Example(id=str(n), fields={"group": n % 5}) for n in range(15)]
    assert folds_by_source(rows).tolist() == [0, 1, 2, 3, 4] * 3
    with pytest.raises(InputError, match="at least 5 inputs"):
        folds_by_source(rows[:4])
