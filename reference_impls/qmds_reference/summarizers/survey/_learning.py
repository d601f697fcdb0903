"""What the methods that learn share: training data, labels, features and scikit-learn helpers."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from warnings import catch_warnings, simplefilter

import numpy as np
from typing_extensions import override

from qmds_metrics.arrays import Floats, Integers, ratio
from qmds_metrics.errors import InputError, require
from qmds_metrics.models.parser import load_parser, parser_option
from qmds_metrics.options import option
from qmds_reference.summarizers.documents import Doc, DocumentSet, parse, parses
from qmds_reference.summarizers.parts.selection import Ranking
from qmds_reference.summarizers.task import Task
from qmds_reference.summarizers.terms import Sparse, Terms, content_terms, count_matrix, numbered

MIN_TRAINING_SENTENCES = 10

TrainingSets = list[tuple[Floats, Floats]]
"""For each training row, its sentences' features and their labels."""


def max_sentences_option(default: int) -> int:
    """Declare the option that bounds the cost of training."""
    return option(
        default,
        "The most sentences that a model is trained on, drawn evenly from all rows",
        minimum=MIN_TRAINING_SENTENCES,
    )


class Supervised(Ranking):
    """A ranking that is learnt from topics with references."""

    max_sentences: int = max_sentences_option(20_000)

    @property
    @override
    def learns(self) -> bool:
        return True

    def training_rows(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Integers]]:
        """Yield the tasks that have references, each with the sentences to learn from."""
        require("sklearn", extra="study")
        sentences = 0
        for task in tasks:
            if any(map(content_terms, task.references)):
                rows = np.flatnonzero(self.eligible(task.documents.terms))
                sentences += len(rows)
                if len(rows):
                    yield task, rows
        if sentences < MIN_TRAINING_SENTENCES:
            raise InputError(
                f"{self.name} has too little to learn from: it needs {MIN_TRAINING_SENTENCES} "
                f"sentences or more in rows with references, and there are {sentences}."
            )

    def sample(self, training_sets: TrainingSets, seed: int) -> tuple[Floats, Floats]:
        """Pool at most `max_sentences` sentences, taking a random one from each row in turn."""
        rng = np.random.default_rng(seed)
        turns = np.concatenate([rng.permutation(len(labels)) for _, labels in training_sets])
        drawn = np.lexsort([rng.random(len(turns)), turns])[: self.max_sentences]
        features, labels = map(np.concatenate, zip(*training_sets, strict=True))
        return features[drawn], labels[drawn]


class OuyangFeatures(Supervised):
    """A learnt ranking on the seven features of Ouyang and others, and three more word matches."""

    parser: str = parser_option()

    @override
    def resources(self) -> Mapping[str, str]:
        return {"parser": load_parser(self.parser).revision}

    def features(self, task: Task) -> Floats:
        """Return a row for each sentence: six features that use the query, and four others."""
        documents, terms = task.documents, task.documents.terms
        entities, columns, fixed = documents.shared(
            ("ouyang", self.parser), lambda: _without_query(documents, self.parser)
        )
        asked = count_matrix(map(_entities, parse([task.query], self.parser)), columns)
        by_document = documents.shared("whole", lambda: Terms(documents.texts)).cosines(task.query)
        return np.column_stack(
            [
                terms.cosines(task.query),
                terms.bm25(task.query),
                ratio(by_document, by_document.max())[documents.sources],
                terms.counts @ terms.count(task.query),
                terms.relatedness(task.query).sum(axis=1),
                entities @ asked.toarray()[0],
                fixed,
            ]
        )


def _without_query(documents: DocumentSet, parser: str) -> tuple[Sparse, dict[str, int], Floats]:
    terms, named = documents.terms, list(map(_entities, parses(documents, parser)))
    columns = numbered(named)
    weights = ratio(terms.counts.sum(axis=0), terms.counts.sum()) * terms.idf
    fixed = [
        terms.counts @ weights,
        list(map(len, named)),
        terms.lengths - terms.counts.sum(axis=1),
        1 - documents.positions / np.bincount(documents.sources)[documents.sources],
    ]
    return count_matrix(named, columns), columns, np.column_stack(fixed)


def _entities(doc: Doc) -> list[str]:
    return list(dict.fromkeys(each.text.lower().removeprefix("the ") for each in doc.ents))


def unigram_scores(terms: Terms, references: Iterable[str]) -> Floats:
    """Score sentences by the sum, over their distinct terms, of the largest p(term | reference)."""
    probabilities = np.zeros(terms.counts.shape[1])
    for reference in map(content_terms, references):
        for term, count in Counter(reference).items():
            if (column := terms.columns.get(term)) is not None:
                probabilities[column] = max(probabilities[column], count / len(reference))
    scores: Floats = (terms.counts > 0) @ probabilities
    return scores


@contextmanager
def without_convergence_warnings() -> Iterator[None]:
    """Silence scikit-learn where the iterations are capped on purpose, or points coincide."""
    with catch_warnings():
        simplefilter("ignore", require("sklearn.exceptions", extra="study").ConvergenceWarning)
        yield


def k_means(vectors: Sparse, clusters: int, seed: int) -> Any:
    """Return a fitted `KMeans`."""
    model = require("sklearn.cluster", extra="study").KMeans(clusters, random_state=seed)
    with without_convergence_warnings():
        return model.fit(vectors)
