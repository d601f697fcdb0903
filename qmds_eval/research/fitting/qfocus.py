"""Fits QFocus's weights to people's ratings of summaries, RAG answers and single claims."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import nnls

from qmds_eval.research.agreement.baselines import with_baselines
from qmds_eval.research.agreement.sets import SETS, JudgmentSet
from qmds_eval.research.fitting.qfocus_rows import Measured, measure_answers, measure_citations
from qmds_eval.research.fitting.regression import (
    DECIMALS,
    FOLDS,
    FittedWeights,
    Validation,
    fit_logistic,
)
from qmds_eval.results.properties import numbered
from qmds_eval.scoring.run import Progress
from qmds_metrics.arrays import Floats
from qmds_metrics.models.weights import BIAS, Features, Weights
from qmds_metrics.query._qualities import FEATURES, QUALITIES, SMOOTHING, features_of, weigh
from qmds_metrics.query._support import verdict

SOURCE = "Fitted on SummEval, SQuALITY, MTRAG, CrowdRAG, RAGTruth and ExpertQA"

# The share of the claims that people found supported which are to be called unsupported.
FALSE_ALARMS = 0.08
# The ridge penalty, as a share of the data. It keeps like qualities from taking turns by chance.
_RIDGE = 0.3

_RECALL = "citations.recall"


class Target(NamedTuple):
    """A rating that a column should follow, and the ends of its scale."""

    column: str
    judged: JudgmentSet
    rating: str
    low: float = 0
    high: float = 1

    def share(self, measured: Measured) -> float:
        """Return a row's rating on 0-1."""
        return (fmean(measured.row.ratings[self.rating]) - self.low) / (self.high - self.low)


TARGETS = (
    Target("consistency", SETS["mtrag"], "faithfulness", 1, 4),
    Target("consistency", SETS["ragtruth"], "faithful"),
    Target("consistency", SETS["summeval"], "consistency", 1, 5),
    Target("relevance", SETS["crowdrag"], "correctness_topical_votes"),
    Target("relevance", SETS["mtrag"], "appropriateness", 1, 4),
    Target("coverage", SETS["crowdrag"], "coverage_broad_votes"),
    Target("coverage", SETS["mtrag"], "completeness", 1, 4),
    Target("fluency", SETS["summeval"], "fluency", 1, 5),
    Target("coherence", SETS["summeval"], "coherence", 1, 5),
    Target("overall", SETS["crowdrag"], "quality_overall_votes"),
    Target("overall", SETS["summeval"], "relevance", 1, 5),
    Target("overall", SETS["squality"], "overall", 0, 100),
    Target(_RECALL, SETS["expertqa"], "citation_recall"),
)

BySet = dict[JudgmentSet, list[Measured]]


def fit_qfocus(data: Path, progress: Progress | None = None) -> FittedWeights:
    """Fit on all the sets, and check by folds of inputs and with each whole set left out."""
    ratings = {x.judged: tuple(y.rating for y in TARGETS if y.judged == x.judged) for x in TARGETS}
    rows = {judged: replace(judged, ratings=own).read(data) for judged, own in ratings.items()}
    measured: BySet = {judged: [] for judged in rows}
    for judged, of_set in rows.items():
        columns = {each.column for each in TARGETS if each.judged == judged}
        found = (
            measure_citations(of_set) if _RECALL in columns else measure_answers(of_set, columns)
        )
        for each in found:
            measured[judged].append(each)
            if progress:
                progress(sum(map(len, measured.values())), sum(map(len, rows.values())))
    return FittedWeights(fit(measured), list(validations(measured)))


def fit(measured: BySet) -> Weights:
    """Fit the claims' support, then the columns, and then the shares of `overall`."""
    models = {"support": _fit_support(measured)}
    weights = Weights(models, SOURCE)
    for column in (name for name in QUALITIES if name in FEATURES):
        models[column] = _fit_column(column, measured, weights)
    models["overall"] = _fit_shares(measured, weights)
    return weights


def _fit_support(measured: BySet) -> Features:
    """Fit to the labelled claims, and move the bias so that `FALSE_ALARMS` holds."""
    by_set = [[claim for each in rows for claim in each.labelled] for rows in measured.values()]
    sets = [number for number, claims in enumerate(by_set) for _ in claims]
    features, labels = zip(*(claim for claims in by_set for claim in claims), strict=True)
    least = FEATURES["support"]
    fitted = fit_logistic(features, labels, least, sets, sets)
    by_supported = (
        [sum(fitted[name] * each[name] for name in least) for each, label in claims if label]
        for claims in by_set
    )
    # Raters differ in how little support they accept, and the strictest set decides.
    threshold = max(float(np.quantile(sums, FALSE_ALARMS)) for sums in by_supported if sums)
    return {**fitted, BIAS: round(-threshold, DECIMALS)}


def _fit_column(column: str, measured: BySet, weights: Weights) -> Features:
    examples: list[tuple[Any, ...]] = [
        (found, target.share(each), number, _compared_within(target, each))
        for number, target in enumerate(TARGETS)
        if target.column == column
        for each in measured.get(target.judged, ())
        # A summary that only abstains has a fixed score.
        if isinstance(found := features_of(each.measures, column, weights), dict)
    ]
    if not examples:
        return {BIAS: 0.0, **FEATURES[column]}
    features, shares, sets, groups = zip(*examples, strict=True)
    return fit_logistic(features, shares, FEATURES[column], sets, groups)


def _compared_within(target: Target, measured: Measured) -> str:
    """Name the rows whose ratings can be compared with this one's."""
    return target.judged.name + (measured.row.id if target.judged.level == "summary" else "")


def _fit_shares(measured: BySet, weights: Weights) -> Features:
    """Regress the ratings on the qualities' logarithms, with each set counting alike."""
    targets = [each for each in TARGETS if each.column == "overall" and each.judged in measured]
    table = np.vstack([_deviations(each, measured[each.judged], weights) for each in targets])
    qualities, ratings = table[:, :-1].round(9), table[:, -1].round(9)
    penalty = np.diag(np.sqrt(_RIDGE) * np.linalg.norm(qualities, axis=0))
    slopes: Floats = nnls(np.r_[qualities, penalty], np.r_[ratings, np.zeros(len(penalty))])[0]
    fitted = slopes / slopes.sum() if slopes.any() else 1 / len(slopes)
    least = np.array([FEATURES["overall"][name] for name in QUALITIES])
    shares = np.maximum(fitted, least).round(DECIMALS)
    return {BIAS: 0.0, **dict(zip(QUALITIES, shares.tolist(), strict=True))}


def _deviations(target: Target, rows: Sequence[Measured], weights: Weights) -> Floats:
    """Return the log qualities and the rating, less their means among the rows compared."""
    scores = [weigh(each.measures, weights) for each in rows]
    logs = np.log(np.array([[x.get(name, 0) for name in QUALITIES] for x in scores]) + SMOOTHING)
    table: Floats = np.c_[logs, list(map(target.share, rows))]
    _, groups = numbered([_compared_within(target, each) for each in rows])
    for group in range(groups.max() + 1):
        table[groups == group] -= table[groups == group].mean(axis=0)
    table[:, -1] /= table[:, -1].std() or 1
    table /= np.sqrt(len(rows))
    return table


def validations(measured: BySet) -> Iterator[Validation]:
    """Yield each target's agreement under weights that have not seen it, and the baselines'."""
    by_fold = [
        fit({judged: [x for x in rows if x.fold != fold] for judged, rows in measured.items()})
        for fold in range(FOLDS)
    ]
    without = {
        left: fit({judged: rows for judged, rows in measured.items() if judged != left})
        for left in measured
    }
    for target in TARGETS:
        rows = measured[target.judged]
        scored = [
            replace(
                baselines,
                scores={
                    "other folds": _score(target.column, each, by_fold[each.fold]),
                    "other sets": _score(target.column, each, without[target.judged]),
                    **baselines.scores,
                },
            )
            for each, baselines in zip(rows, with_baselines([x.row for x in rows]), strict=True)
        ]
        name = target.column if target.column == _RECALL else f"qfocus.{target.column}"
        found = {each.column: each for each in target.judged.agreement(scored, target.rating)}
        yield Validation(name, target.judged, [found[each] for each in scored[0].scores])


def _score(column: str, measured: Measured, weights: Weights) -> float:
    if column != _RECALL:
        return weigh(measured.measures, weights)[column]
    supported = [verdict(weights, each) == "supported" for each in measured.measures.claims]
    return sum(supported) / measured.claim_count
