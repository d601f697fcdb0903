"""The shortcuts that share draws give what resampling each pair and column on its own would."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import qmds_eval as qe
from qmds_eval.analysis.compare import differences
from qmds_eval.results.result import MetricScores
from qmds_eval.stats import correlation_inference, permutation, resampling
from qmds_eval.stats.coefficients import Points, correlate_each
from qmds_eval.stats.levels import Tables
from qmds_eval.stats.resampling import Resampling, draw_swaps, quantile
from qmds_eval.stats.sample import PairedSample
from tests.support.scored_rows import rated_rows

TESTS = ("permutation", "bootstrap")
SCIPY = (stats.pearsonr, stats.spearmanr, stats.kendalltau)


@pytest.fixture(scope="module")
def rows():
    """Four systems of 40 rows, with texts and with scores that are smooth, coarse and partial."""
    generator = np.random.default_rng(0)
    references = [generator.integers(30, size=20) for _ in range(40)]
    return [
        {
            "id": str(place),
            "system": system,
            "summary": " ".join(f"w{x}" for x in words if generator.random() < 0.8),
            "references": [" ".join(f"w{x}" for x in words)],
            "scores": {
                "coarse": int(generator.integers(2)),
                "partial": generator.random() if place % 7 else None,
                "smooth": generator.random(),
            },
        }
        for system in "abcd"
        for place, words in enumerate(references)
    ]


def figures(rows, metrics, column, **options):
    found = qe.compare(rows, metrics, resamples=500, **options).comparisons
    (x,) = (x for x in found if (x.system, x.baseline, x.column) == ("d", "b", column))
    return x.delta, x.low, x.high, x.p


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("column", ["rouge2.f", "bleu", "coarse", "partial", "smooth"])
def test_a_pair_does_not_depend_on_other_systems_or_columns(rows, column, test):
    metrics = None if column in rows[0]["scores"] else ["rouge", "bleu"]
    alone = [
        row | {"scores": {name: x for name, x in row["scores"].items() if name == column}}
        for row in rows
        if row["system"] in "bd"
    ]
    expected = pytest.approx(figures(alone, metrics, column, test=test, columns=column), abs=1e-12)
    assert figures(rows, metrics, column, test=test) == expected
    assert figures(rows, metrics, column, test=test, columns=column) == expected


@pytest.mark.parametrize("test", TESTS)
def test_the_order_of_rows_without_ids_changes_nothing(rows, test):
    def found(step):
        summaries = {
            x: [row["summary"] for row in rows if row["system"] == x][::step] for x in "bd"
        }
        references = [row["references"] for row in rows[:40]][::step]
        result = qe.score(summaries=summaries, references=references, metrics="bleu")
        return figures(result, None, "bleu", test=test)

    assert found(1) == pytest.approx(found(-1), abs=1e-12)


def test_shared_resamples_give_the_interval_of_a_pair_resampled_alone(rows):
    result = qe.score(examples=rows, metrics="bleu")
    shared, alone = (qe.compare(result, test=x, resamples=20_000).comparisons for x in TESTS[::-1])
    for x, y in zip(shared, alone, strict=True):
        assert (x.low, x.high) == pytest.approx((y.low, y.high), abs=0.02 * (y.high - y.low))


@pytest.mark.parametrize("test", TESTS)
def test_draws_that_do_not_fit_in_memory_give_the_same_comparison(rows, test, monkeypatch):
    result = qe.score(examples=rows, metrics=["rouge", "bleu"])
    expected = figures(result, None, "bleu", test=test), figures(rows, None, "smooth", test=test)
    for module in (resampling, permutation):
        monkeypatch.setattr(module, "HELD_ELEMENTS", 1)
    monkeypatch.setattr(differences, "_BATCH_STATISTICS", 1)
    found = figures(result, None, "bleu", test=test), figures(rows, None, "smooth", test=test)
    assert np.array(found) == pytest.approx(np.array(expected), abs=1e-12)


@pytest.mark.parametrize(
    "score",
    [
        lambda hits, size: hits / size,
        lambda hits, size: np.minimum(hits / size, 0.5),
        lambda hits, size: np.floor(hits / 20),
        lambda hits, size: np.exp(hits / 10) * 1e-200,
        lambda hits, size: np.where(hits > 130, np.nan, hits),
    ],
    ids=["smooth", "kinked", "stepped", "steep", "undefined"],
)
@pytest.mark.parametrize("seed", range(4))
def test_the_permutation_test_counts_what_scoring_every_resample_would(score, seed):
    generator = np.random.default_rng(seed)
    one = MetricScores(
        "x", (qe.Column("x"),), np.empty(0), lambda x, _: score(x[..., 1:2], x[..., 2:3])
    )
    sizes = generator.uniform(3, 5, 60)
    sides = [np.c_[np.zeros(60), generator.uniform(0, 4, 60), sizes] for _ in "ab"]
    sample = PairedSample.between(*(replace(one, statistics=x) for x in sides), in_order=True)
    swaps = draw_swaps(np.random.default_rng(0), 1500, 60)
    first, second = (
        score(*((1 - swaps) @ own + swaps @ other).T[1:]) for own, other in (sides, sides[::-1])
    )
    observed = abs(score(*sides[0].sum(axis=0)[1:]) - score(*sides[1].sum(axis=0)[1:]))
    as_far = 1500 - (np.abs(first - second) < observed * (1 - 1e-9)).sum()
    ((p,),) = permutation.permutation_p([sample], Resampling(resamples=1500))
    assert p == (as_far + 1) / 1501


@pytest.mark.parametrize("scale", [1, 1e200, 1e-200])
def test_ties_with_the_observed_difference_count_at_any_scale(scale):
    def side(scores):
        return MetricScores("x", (qe.Column("x"),), np.array(scores)[:, None] * scale)

    sample = PairedSample.between(side([0.3] * 10 + [0.1] * 3), side([0.2] * 13))
    ((p,),) = permutation.permutation_p([sample], Resampling())
    assert p == pytest.approx(stats.binomtest(10, 13).pvalue, abs=1e-12)


@pytest.mark.parametrize("size", [1, 2, 101, 2000])
def test_quantiles_equal_numpys(size):
    values = np.random.default_rng(size).normal(size=size)
    levels = [0, 0.025, 0.5, 0.9995, 1]
    assert [quantile(values, x) for x in levels] == pytest.approx(np.quantile(values, levels))


@pytest.mark.parametrize("points", [5, 30, 90])
def test_many_weightings_and_many_sets_equal_scipys_coefficients(points):
    generator = np.random.default_rng(points)
    x, y = generator.integers(8, size=(2, 37, points)).astype(float)
    x[:, 0] = np.nan
    weights = generator.integers(3, size=(37, points))

    def expected(x, y, counts):
        x, y = np.repeat([x[1:], y[1:]], counts[1:], axis=1)
        defined = min(len(set(x)), len(set(y))) > 1
        return [test(x, y).statistic if defined else np.nan for test in SCIPY]

    by_set = np.array(list(map(expected, x, y, weights)))
    assert pytest.approx(by_set, abs=1e-12, nan_ok=True) == correlate_each(x, y, weights * 1.0).T
    by_weighting = np.array([expected(x[0], y[0], counts) for counts in weights])
    found = Points(x[:1], y[:1]).correlate(weights[:, None])[..., 0]
    assert pytest.approx(by_weighting, abs=1e-12, nan_ok=True) == found.T


@pytest.mark.parametrize(
    ("systems", "digits"), [(3, 9), (6, 9), (12, 0), (33, 9), (40, 9), (40, 0)]
)
def test_the_significant_inputs_are_scipys(systems, digits):
    generator = np.random.default_rng(systems)
    x = generator.normal(size=(systems, 60))
    x, y = x.round(digits), (x + generator.normal(0, systems**0.5 / 2.5, x.shape)).round(digits)
    expected = [
        [test(*pair).pvalue <= 0.05 for pair in zip(x.T, y.T, strict=True)] for test in SCIPY
    ]
    found = correlation_inference.significant_inputs(Tables([x, y], "summary"))
    assert found.tolist() == expected and found.any() and not found.all()


def test_a_correlation_depends_neither_on_other_columns_nor_on_held_draws(monkeypatch):
    human, a, b, c = np.random.default_rng(1).random((4, 6, 9))
    a[0] = np.nan

    def found(**columns):
        options = {"human": "h", "baseline": "c", "higher_is_better": list(columns)}
        study = qe.correlate(rated_rows(human, **columns), resamples=300, **options)
        bounds = [(x.low, x.high) for x in study.correlations if x.column == "b"]
        return bounds, [x.p for x in study.tests if x.column == "b"]

    expected = found(a=a, b=b, c=c)
    monkeypatch.setattr(correlation_inference, "HELD_ELEMENTS", 1)
    assert found(b=b, c=c) == expected


def test_names_may_come_as_arrays():
    human, a, b = np.random.default_rng(2).random((3, 4, 5))
    rows, both = rated_rows(human, a=a, b=b), np.array(["a", "b"])
    study = qe.correlate(rows, human=np.array(["h", "a"]), columns=both, resamples=100)
    assert {(x.column, x.human) for x in study.correlations} == {("a", "h"), ("b", "h"), ("b", "a")}
    assert qe.compare(rows, columns=both[::-1], higher_is_better=both).columns == ["b", "a"]
    with pytest.raises(qe.InputError, match=" 'z'"):
        qe.compare(rows, columns=np.array(["a", "z"]))
