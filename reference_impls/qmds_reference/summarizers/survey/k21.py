"""K21: a support vector machine, then a deep belief network (Kinyanjui and others, 2021)."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.special import expit
from typing_extensions import override

from qmds_metrics.arrays import Floats, ratio
from qmds_metrics.errors import InputError
from qmds_metrics.options import option
from qmds_reference.summarizers.parts.graph import blocks
from qmds_reference.summarizers.storage import Arrays
from qmds_reference.summarizers.survey._learning import (
    Supervised,
    unigram_scores,
    without_convergence_warnings,
)
from qmds_reference.summarizers.task import Task

_BASE_YEAR = 2000
_FOLDS = 3
_FINE_TUNING_STEPS = 200


class K21(Supervised):
    """A support vector machine classifies sentences, and a deep belief network refines that."""

    name = "k21"
    summarizer_version = 2

    positive_share: float = option(
        0.1, "The share of a topic's sentences labelled as good", minimum=0.001, maximum=0.5
    )
    layers: tuple[int, ...] = option((16, 8), "The width of each hidden layer", minimum=1)
    rate: float = option(0.05, "The learning rate in pretraining", minimum=1e-6, maximum=1)
    epochs: int = option(20, "Passes of pretraining for each layer", minimum=1)

    @override
    def validate(self) -> None:
        if not self.layers:
            raise InputError("k21: layers needs at least one width.")

    @override
    def learn(self, tasks: Iterable[Task], seed: int) -> Arrays:
        training_sets = [
            (sentence_features(task)[rows], self._labels(task, rows))
            for task, rows in self.training_rows(tasks)
        ]
        from sklearn.model_selection import StratifiedKFold
        from sklearn.preprocessing import MinMaxScaler
        from sklearn.svm import SVC

        features, labels = self.sample(training_sets, seed)
        rarer = int(min(labels.sum(), len(labels) - labels.sum()))
        if rarer < 2:
            raise InputError(
                f"k21 has too little to learn from: it needs two good sentences and two others, "
                f"and {int(labels.sum())} of {len(labels)} are good."
            )
        scaler = MinMaxScaler().fit(features)
        features = scaler.transform(features)
        gamma = float(ratio(1, features.shape[1] * features.var()))

        def classifier(rows: Any) -> Arrays:
            svm = SVC(gamma=gamma, class_weight="balanced").fit(features[rows], labels[rows])
            return {
                "support_vectors": svm.support_vectors_,
                "dual_coefficients": svm.dual_coef_[0],
                "intercept": svm.intercept_,
                "gamma": np.array(gamma),
            }

        # The network must learn from margins as uncertain as those of sentences not seen before.
        margins = np.empty(len(labels))
        for seen, unseen in StratifiedKFold(min(_FOLDS, rarer)).split(features, labels):
            margins[unseen] = _margins(classifier(seen), features[unseen])
        network = self._belief_network(np.column_stack([features, expit(margins)]), labels, seed)
        return {
            "scale": scaler.scale_,
            "offset": scaler.min_,
            **classifier(slice(None)),
            **{f"weights_{layer}": each for layer, each in enumerate(network.coefs_)},
            **{f"biases_{layer}": each for layer, each in enumerate(network.intercepts_)},
        }

    def _labels(self, task: Task, rows: Any) -> Floats:
        scores = unigram_scores(task.documents.terms, task.references)[rows]
        labels = np.zeros(len(rows))
        labels[np.argsort(-scores, kind="stable")[: math.ceil(self.positive_share * len(rows))]] = 1
        return labels

    def _belief_network(self, inputs: Floats, labels: Floats, seed: int) -> Any:
        """Pretrain a stack of Boltzmann machines, then fine-tune it by backpropagation."""
        from sklearn.neural_network import BernoulliRBM, MLPClassifier

        network = MLPClassifier(
            self.layers, "logistic", solver="lbfgs", max_iter=1, warm_start=True, random_state=seed
        )
        with without_convergence_warnings():
            # The first fit only makes the arrays that the machines' weights then replace.
            network.fit(inputs, labels)
            visible = inputs
            for layer, width in enumerate(self.layers):
                rbm = BernoulliRBM(
                    width, learning_rate=self.rate, n_iter=self.epochs, random_state=seed
                )
                visible = rbm.set_params(batch_size=32).fit_transform(visible)
                network.coefs_[layer] = rbm.components_.T.copy()
                network.intercepts_[layer] = rbm.intercept_hidden_.copy()
            # Pretraining leaves the top layer almost constant, where the gradient starts out tiny.
            return network.set_params(max_iter=_FINE_TUNING_STEPS, tol=1e-8).fit(inputs, labels)

    @override
    def rank(self, task: Task) -> Floats:
        model = self.learned
        features = np.clip(sentence_features(task) * model["scale"] + model["offset"], 0, 1)
        units = np.column_stack([features, expit(_margins(model, features))])
        for layer in range(len(self.layers) + 1):
            units = expit(units @ model[f"weights_{layer}"] + model[f"biases_{layer}"])
        return units[:, 0]


def _margins(svm: Arrays, features: Floats) -> Floats:
    """Return an RBF machine's decision values, several times faster than libsvm's own loop."""
    from sklearn.metrics.pairwise import rbf_kernel

    support, gamma = svm["support_vectors"], float(svm["gamma"])
    sums = [
        rbf_kernel(features[rows], support, gamma=gamma) @ svm["dual_coefficients"]
        for rows in blocks(len(features), len(support))
    ]
    margins: Floats = np.concatenate(sums) + svm["intercept"]
    return margins


def sentence_features(task: Task) -> Floats:
    """Return each sentence's term frequency, query cosine, temporal feature and length penalty."""
    documents, terms = task.documents, task.documents.terms
    shares = ratio(terms.counts.sum(axis=0), terms.counts.sum())
    temporal = [
        1 / max(1, abs(year - _BASE_YEAR)) if isinstance(year, int) else 0.0
        for year in task.years or [None] * len(documents.texts)
    ]
    return np.column_stack(
        [
            ratio(terms.counts @ shares, terms.counts.sum(axis=1)),
            terms.cosines(task.query),
            np.array(temporal)[documents.sources],
            np.minimum(1, ratio(terms.lengths, terms.lengths.mean())),
        ]
    )
