"""C17: submodular selection with compression and merging (Chali, Tanvee and Nayeem, 2017)."""

import heapq
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from typing_extensions import override

from qmds_metrics.arrays import Floats, Integers, ratio
from qmds_metrics.errors import InputError
from qmds_metrics.models.parser import load_parser, parser_option
from qmds_metrics.options import option
from qmds_reference.summarizers.parts.graph import blocks
from qmds_reference.summarizers.parts.selection import Selection, min_words_option
from qmds_reference.summarizers.summarizer import Summarizer
from qmds_reference.summarizers.survey._candidates import Candidates
from qmds_reference.summarizers.survey._learning import k_means
from qmds_reference.summarizers.task import Task
from qmds_reference.summarizers.terms import (
    Sparse,
    Terms,
    content_terms,
    count_matrix,
    dense_row,
    numbered,
)

_SENTENCES_PER_CLUSTER = 5


class ObjectiveData(NamedTuple):
    """What the objective needs to know of the shortlisted candidates, but for their relevance.

    Attributes:
        vectors: The candidates' TF-IDF vectors.
        sentences: The vectors of the sentences that they were made from, which are to be covered.
        importance: The number of documents that hold each term in those sentences.
        needs: How much coverage each source sentence can use.
        clusters: Each candidate's cluster.
        centrality: Each candidate's mean cosine with the source sentences.
        alone: Each candidate's importance, coverage and non-redundancy by itself.
        totals: Those three for all candidates together.
    """

    vectors: Sparse
    sentences: Sparse
    importance: Floats
    needs: Floats
    clusters: Integers
    centrality: Floats
    alone: Floats
    totals: Floats


class C17(Summarizer):
    """Compresses and merges sentences, then greedily maximizes a submodular objective."""

    name = "c17"
    summarizer_version = 2

    weights: tuple[float, ...] = option(
        (1.0, 1.0, 1.0, 6.0), "Of importance, coverage, non-redundancy and relevance", minimum=0
    )
    shortlist: float = option(
        2.0, "The candidates nearest the query are kept, to this many word limits", minimum=1
    )
    saturation: float = option(0.1, "The share of coverage that is enough", minimum=0, maximum=1)
    cost_exponent: float = option(0.3, "Gains are divided by words to this power", minimum=0)
    max_clusters: int = option(500, "A cap on the one cluster for five sentences", minimum=1)
    merge_cosine: float = option(0.3, "Predicates less alike are merged", minimum=0, maximum=1)
    merge_words: int = option(40, "The longest merged sentence", minimum=0)
    min_words: int = min_words_option()
    parser: str = parser_option()

    @override
    def validate(self) -> None:
        if len(self.weights) != 4 or not any(self.weights):
            raise InputError("c17: weights needs four numbers, and one above 0.")

    @override
    def resources(self) -> Mapping[str, str]:
        return {"parser": load_parser(self.parser).revision}

    @override
    def write(self, task: Task) -> str:
        documents = task.documents
        candidates = documents.shared(
            self, lambda: Candidates(documents, self.parser, self.merge_cosine, self.merge_words)
        )
        relevance = semantic_relevance(candidates.terms, task.query)
        kept = self.nearest(task, candidates, relevance)
        objective = Objective(self.measure(task, candidates, kept), relevance[kept], self.weights)
        texts = [candidates.texts[row] for row in kept]
        selection, single = (Selection(texts, task.word_limit) for _ in range(2))
        costs = selection.sizes**self.cost_exponent
        # Lazy greedy: gains only shrink, so one that stays the largest once updated is the best.
        queue = [(-objective.alone[row] / costs[row], row) for row in range(len(kept))]
        heapq.heapify(queue)
        while queue and selection.available.any():
            _, row = heapq.heappop(queue)
            if not selection.available[row]:
                continue
            updated = (-objective.gain(row) / costs[row], row)
            if queue and updated > queue[0]:
                heapq.heappush(queue, updated)
            else:
                selection.add(row)
                objective.add(row)
                selection.available &= ~candidates.sharing_a_source(kept[row])[kept]
        best = single.best(objective.alone)
        if best is not None and objective.alone[best] > objective.value:
            single.add(best)
            return single.text
        return selection.text

    def nearest(self, task: Task, candidates: Candidates, relevance: Floats) -> list[int]:
        """Return the shortlist: the usable candidates with the highest cosine, then relevance."""
        terms = candidates.terms
        usable = candidates.usable(task.query, terms.lengths >= self.min_words)
        everything = Selection(candidates.texts, task.word_limit, usable)
        ranking = np.lexsort([-relevance, -terms.cosines(task.query)])
        kept, seen, room = [], set(), self.shortlist * task.word_limit
        for row in ranking[everything.available[ranking]].tolist():
            kept.append(row)
            # A summary can use a repeated sentence only once, so its copies take no room.
            if candidates.texts[row] not in seen:
                seen.add(candidates.texts[row])
                room -= everything.sizes[row]
            if room <= 0:
                break
        return kept

    def measure(self, task: Task, candidates: Candidates, kept: list[int]) -> ObjectiveData:
        """Measure some candidates against the sentences that they were made from."""
        origins = np.unique(candidates.sources[kept].indices)
        vectors, sentences = candidates.terms.vectors[kept], candidates.terms.vectors[origins]
        size, sources = len(origins), task.documents.sources[origins].tolist()
        in_document = count_matrix([[source] for source in sources], numbered([sources]))
        importance = (in_document.T @ sentences > 0).sum(axis=0).astype(float)
        needs = self.saturation * (sentences @ vectors.sum(axis=0))
        count = min(self.max_clusters, max(1, len(kept) // _SENTENCES_PER_CLUSTER))
        clusters = k_means(vectors, count, task.seed).labels_
        centrality = vectors @ sentences.mean(axis=0)
        covered = [
            np.minimum((vectors[rows] @ sentences.T).toarray(), needs).sum(axis=1)
            for rows in blocks(vectors.shape[0], size)
        ]
        alone = [(vectors > 0) @ importance, np.concatenate(covered), np.sqrt(centrality)]
        totals = [importance.sum(), needs.sum(), np.sqrt(np.bincount(clusters, centrality)).sum()]
        measures = np.column_stack(alone), np.array(totals)
        return ObjectiveData(vectors, sentences, importance, needs, clusters, centrality, *measures)


def semantic_relevance(terms: Terms, query: str) -> Floats:
    """Sum the idf of each query word times a text's WordNet match with it, which is at most 1."""
    idf = [
        terms.idf[terms.columns[term]] if term in terms.columns else terms.idf.max()
        for term in content_terms(query)
    ]
    relevance: Floats = np.minimum(terms.relatedness(query), 1) @ np.array(idf)
    return relevance


class Objective:
    """The weighted sum of four monotone submodular functions, each a share of its whole.

    Attributes:
        alone: Its value for each candidate by itself.
        value: Its value for the candidates added so far.
    """

    def __init__(self, data: ObjectiveData, relevance: Floats, weights: Sequence[float]) -> None:
        self._data, self._relevance = data, relevance
        self._scale = ratio(np.array(weights), np.append(data.totals, relevance.sum()))
        self._importance, self._needs = data.importance.copy(), data.needs.copy()
        self._in_cluster = np.zeros(data.clusters.max() + 1)
        self.alone: Floats = np.column_stack([data.alone, relevance]) @ self._scale
        self.value = 0.0

    def gain(self, row: int) -> float:
        """Return what a candidate would add."""
        terms, covered = self._coverage(row)
        held = self._in_cluster[self._data.clusters[row]]
        variety = np.sqrt(held + self._data.centrality[row]) - np.sqrt(held)
        gains = [self._importance[terms].sum(), covered.sum(), variety, self._relevance[row]]
        return float(self._scale @ gains)

    def add(self, row: int) -> None:
        """Add a candidate."""
        self.value += self.gain(row)
        terms, covered = self._coverage(row)
        self._importance[terms] = 0
        self._needs -= covered
        self._in_cluster[self._data.clusters[row]] += self._data.centrality[row]

    def _coverage(self, row: int) -> tuple[Integers, Floats]:
        vector = dense_row(self._data.vectors, row)
        return np.flatnonzero(vector), np.minimum(self._data.sentences @ vector, self._needs)
