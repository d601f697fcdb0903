"""O11: support vector regression (Ouyang, Li, Li and Lu, 2011)."""

from collections.abc import Iterable

import numpy as np
from typing_extensions import override

from qmds_metrics.arrays import Floats, ratio
from qmds_metrics.options import option
from qmds_reference.summarizers.storage import Arrays
from qmds_reference.summarizers.survey._learning import (
    OuyangFeatures,
    max_sentences_option,
    unigram_scores,
)
from qmds_reference.summarizers.task import Task


class O11(OuyangFeatures):
    """Support vector regression from ten features to a sentence's overlap with references."""

    name = "o11"
    summarizer_version = 2

    c: float = option(1.0, "The penalty for errors", minimum=0.001)
    epsilon: float = option(0.1, "Errors that cost nothing, in standard deviations", minimum=0)
    max_sentences: int = max_sentences_option(1_000_000)

    @override
    def learn(self, tasks: Iterable[Task], seed: int) -> Arrays:
        training_sets = [
            (self.features(task)[rows], importance(task)[rows])
            for task, rows in self.training_rows(tasks)
        ]
        from sklearn.preprocessing import StandardScaler, scale
        from sklearn.svm import LinearSVR

        features, targets = self.sample(training_sets, seed)
        scaler = StandardScaler(copy=False)
        # The squared loss has a primal solver, whose time is linear in the number of sentences.
        svm = LinearSVR(
            C=self.c, epsilon=self.epsilon, loss="squared_epsilon_insensitive", dual=False
        ).fit(scaler.fit_transform(features), scale(targets))
        weights = svm.coef_ / scaler.scale_
        return {"weights": weights, "intercept": svm.intercept_ - scaler.mean_ @ weights}

    @override
    def rank(self, task: Task) -> Floats:
        scores: Floats = self.features(task) @ self.learned["weights"] + self.learned["intercept"]
        return scores


def importance(task: Task) -> Floats:
    """Label sentences by their unigram score over the square root of their length.

    The score itself grows with every common term, and so says little about the query.
    """
    terms = task.documents.terms
    return ratio(unigram_scores(terms, task.references), np.sqrt(terms.lengths))
