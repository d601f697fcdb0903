"""Fits the weights of `pyramid(judge=nli)` to REALSumm's raters."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from qmds_eval.research.agreement.sets import SETS
from qmds_eval.research.fitting.regression import (
    FOLDS,
    FittedWeights,
    Validation,
    fit_logistic,
    folds_by_source,
)
from qmds_eval.scoring.run import Progress
from qmds_metrics.example import Example
from qmds_metrics.human._nli_judge import FEATURES, gather_evidence, presence, unit_features
from qmds_metrics.human.pyramid import Pyramid
from qmds_metrics.models.weights import Features, Weights

SOURCE = "Fitted on the votes of REALSumm's raters (Bhandari et al., 2020)"

_Measured = tuple[Example, list[Features | None]]


def fit_pyramid(data: Path, progress: Progress | None = None) -> FittedWeights:
    """Fit on the units that the judge would ask its model about, and cross-validate by document."""
    realsumm = SETS["realsumm"]
    rows = realsumm.read(data)
    folds = folds_by_source(rows)
    model = Pyramid(judge="nli").loaded()
    measured: list[_Measured] = []
    for row in rows:
        facts = [unit.text for unit in row.content_units]
        measured.append((row, unit_features(model, gather_evidence(row.summary or "", facts))))
        if progress:
            progress(len(measured), len(rows))
    by_fold = [
        _fit([each for each, its in zip(measured, folds, strict=True) if its != fold])
        for fold in range(FOLDS)
    ]
    held_out = [
        replace(row, scores={"other folds": fmean(presence(by_fold[fold], unit) for unit in units)})
        for (row, units), fold in zip(measured, folds, strict=True)
    ]
    return FittedWeights(
        _fit(measured), [Validation("pyramid", realsumm, realsumm.agreement(held_out))]
    )


def _fit(measured: Sequence[_Measured]) -> Weights:
    judged = [
        (features, float(bool(unit.present)))
        for row, of_row in measured
        for unit, features in zip(row.content_units, of_row, strict=True)
        if features
    ]
    features, votes = zip(*judged, strict=True)
    return Weights({"presence": fit_logistic(features, votes, FEATURES["presence"])}, SOURCE)
