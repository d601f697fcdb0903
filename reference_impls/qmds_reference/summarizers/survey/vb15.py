"""VB15: an ensemble of models of human summarizers (Valizadeh and Brazdil, 2015)."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from typing_extensions import override

from qmds_metrics.arrays import Floats, Integers, ratio
from qmds_metrics.options import option
from qmds_reference.summarizers.documents import SUBJECTS, DocumentSet, parses
from qmds_reference.summarizers.parts.graph import biased_lexrank, cosine_blocks, smallest
from qmds_reference.summarizers.storage import Arrays
from qmds_reference.summarizers.survey._learning import (
    OuyangFeatures,
    TrainingSets,
    max_sentences_option,
    without_convergence_warnings,
)
from qmds_reference.summarizers.task import Task
from qmds_reference.summarizers.terms import Sparse, Terms, count_matrix, numbered

_OBJECTS = frozenset({"dobj", "pobj"})
_LEXRANK_BIAS = 0.7
_NEAREST = 5
# With fewer sentences, none can be spared to decide when training stops.
_ENOUGH_TO_HOLD_OUT = 2000


class Vb15(OuyangFeatures):
    """One network for each human summarizer; sentences about an earlier one's object gain."""

    name = "vb15"
    summarizer_version = 2

    hidden_units: int = option(10, "The width of each network", minimum=1)
    members: int = option(5, "Networks, where the references' authors are unknown", minimum=1)
    boost: float = option(1.2, "The factor for a subject that was a chosen object", minimum=1)
    max_sentences: int = max_sentences_option(100_000)

    @override
    def features(self, task: Task) -> Floats:
        terms = task.documents.terms
        return np.column_stack(
            [
                super().features(task),
                task.documents.shared("vb15 graph", lambda: graph_features(terms)),
                # Times the number of sentences, so that topics of any size are on one scale.
                len(terms.words)
                * biased_lexrank(terms.vectors, terms.cosines(task.query), _LEXRANK_BIAS),
            ]
        )

    @override
    def learn(self, tasks: Iterable[Task], seed: int) -> Arrays:
        topics: TrainingSets = []
        by_author: dict[str, TrainingSets] = defaultdict(list)
        all_authors_known = True
        for task, rows in self.training_rows(tasks):
            features = self.features(task)[rows]
            cosines = [task.documents.terms.cosines(each)[rows] for each in task.references]
            topics.append((features, np.max(cosines, axis=0)))
            all_authors_known &= bool(task.authors)
            for author, labels in zip(task.authors, cosines, strict=False):
                by_author[str(author)].append((features, labels))
        if all_authors_known and len(by_author) > 1:
            member_sets = [by_author[author] for author in sorted(by_author)]
        else:
            draws = balanced_bootstrap(len(topics), self.members, seed)
            member_sets = [[topics[index] for index in draw] for draw in draws]
        networks = [self._train(each, seed + number) for number, each in enumerate(member_sets)]
        return {name: np.stack([each[name] for each in networks]) for name in networks[0]}

    def _train(self, training_sets: TrainingSets, seed: int) -> Arrays:
        from sklearn.neural_network import MLPRegressor
        from sklearn.preprocessing import StandardScaler, scale

        features, targets = self.sample(training_sets, seed)
        network = MLPRegressor(
            hidden_layer_sizes=[self.hidden_units],
            learning_rate_init=0.01,
            early_stopping=len(targets) >= _ENOUGH_TO_HOLD_OUT,
            random_state=seed,
        )
        scaler = StandardScaler()
        with without_convergence_warnings():
            network.fit(scaler.fit_transform(features), scale(targets))
        weights = network.coefs_[0] / scaler.scale_[:, None]
        # The output's bias is not kept, since `rank` rescales each network's predictions.
        return {
            "hidden_weights": weights,
            "hidden_biases": network.intercepts_[0][None] - scaler.mean_ @ weights,
            "output_weights": network.coefs_[1],
        }

    @override
    def rank(self, task: Task) -> Floats:
        networks = self.learned
        hidden = self.features(task) @ networks["hidden_weights"] + networks["hidden_biases"]
        votes = (np.maximum(hidden, 0) @ networks["output_weights"])[..., 0]
        votes -= votes.min(axis=1, keepdims=True)
        scores: Floats = ratio(votes, votes.max(axis=1, keepdims=True)).mean(axis=0)
        return scores

    @override
    def rescore(self, task: Task, scores: Floats, chosen: list[int]) -> Floats:
        subjects, objects = task.documents.shared(
            ("vb15 roles", self.parser), lambda: _roles(task.documents, self.parser)
        )
        continues = subjects @ objects[chosen].sum(axis=0) > 0
        return np.where(continues, scores * self.boost, scores)


def balanced_bootstrap(size: int, samples: int, seed: int) -> Integers:
    """Draw bootstrap samples, a row each, which together hold every item equally often."""
    return np.random.default_rng(seed).permutation(size * samples).reshape(samples, size) % size


def graph_features(terms: Terms) -> Floats:
    """Return each sentence's length and four measures of its place among the others."""
    measures = [
        [block.mean(axis=1), (block > 0).mean(axis=1), -smallest(-block, _NEAREST)[1].sum(axis=1)]
        for block in cosine_blocks(terms.vectors)
    ]
    centroid = terms.vectors.mean(axis=0)
    distances = 1 - ratio(terms.vectors @ centroid, np.linalg.norm(centroid))
    return np.column_stack([terms.lengths, *np.hstack(measures), distances])


def _roles(documents: DocumentSet, parser: str) -> tuple[Sparse, Sparse]:
    """Return which nouns are each sentence's subjects, and which its objects."""
    subjects, objects = (
        [
            [each.lemma_.lower() for each in doc if each.dep_ in roles and each.pos_ != "PRON"]
            for doc in parses(documents, parser)
        ]
        for roles in (SUBJECTS, _OBJECTS)
    )
    columns = numbered(subjects)
    return count_matrix(subjects, columns), count_matrix(objects, columns)
