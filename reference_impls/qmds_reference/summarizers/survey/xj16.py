"""XJ16: a vertex-reinforced walk on a hypergraph (Xiong and Ji, 2016)."""

import logging
import math
from collections.abc import Iterable

import numpy as np
from scipy import sparse
from typing_extensions import override

from qmds_metrics.arrays import Floats, Integers, ratio
from qmds_metrics.errors import require
from qmds_metrics.options import option
from qmds_reference.summarizers.parts.graph import blocks, cosine_blocks, iterate, smallest
from qmds_reference.summarizers.parts.selection import Extractive, Selection
from qmds_reference.summarizers.task import Task
from qmds_reference.summarizers.terms import Sparse, Terms, unit_rows

_SMOOTHING = 0.01
_ROUNDS = 200
_HDP_UPDATES = 20
_HDP_CHUNK = 256
_TOPICS_IN_A_SENTENCE = 5


class Xj16(Extractive):
    """A walk that favours the sentences it has visited, over topic clusters and similar pairs."""

    name = "xj16"
    summarizer_version = 2

    topics: int = option(20, "The heaviest HDP topics, which are kept", minimum=1, maximum=150)
    min_cluster: int = option(3, "DBSCAN's smallest neighbourhood", minimum=1, maximum=100)
    min_cosine: float = option(0.1, "Pairs above this get an edge", minimum=0, maximum=1)
    neighbours: int = option(100, "The most pair edges that a sentence proposes", minimum=1)
    damping: float = option(0.5, "The chance of walking on", minimum=0, maximum=0.99)

    @override
    def choose(self, task: Task, selection: Selection) -> None:
        terms = task.documents.terms
        members, pairs = task.documents.shared(
            (self, task.seed), lambda: self._hypergraph(terms, task.seed)
        )
        weights = unit_rows(members.T @ terms.vectors) @ terms.vector(task.query) + _SMOOTHING
        prior = terms.cosines(task.query) + _SMOOTHING / len(terms.words)
        selection.fill(reinforced_walk(members, weights, pairs, prior / prior.sum(), self.damping))

    def _hypergraph(self, terms: Terms, seed: int) -> tuple[Sparse, Sparse]:
        """Return the incidence of sentences and clusters, and the weights of the pair edges."""
        worded = np.flatnonzero(terms.counts.sum(axis=1))
        labels = np.zeros(0, int)
        if len(worded):
            mixtures = topic_mixtures(terms.counts[worded], self.topics, seed)
            labels = cluster(mixtures, self.min_cluster)
        rows, columns = worded[labels >= 0], labels[labels >= 0]
        shape = (len(terms.words), labels.max(initial=0) + 1)
        members = sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)
        pairs = -_nearest((-block for block in cosine_blocks(terms.vectors)), self.neighbours)
        pairs.data[pairs.data <= self.min_cosine] = 0
        pairs.eliminate_zeros()
        return members, pairs.maximum(pairs.T)


def topic_mixtures(counts: Sparse, topics: int, seed: int) -> Floats:
    """Fit HDP, and return for each sentence the smoothed mean of its words' topic posteriors."""
    gensim = require("gensim", extra="study")
    # It logs every rounding error in its likelihood.
    logging.getLogger("gensim.models.hdpmodel").setLevel(logging.ERROR)
    chunk = min(_HDP_CHUNK, math.ceil(counts.shape[0] / _HDP_UPDATES))
    drawn = np.random.default_rng(seed).permutation(counts.shape[0])[: chunk * _HDP_UPDATES]
    model = gensim.models.HdpModel(
        list(gensim.matutils.Sparse2Corpus(sparse.csr_matrix(counts[drawn]), False)),
        {column: str(column) for column in range(counts.shape[1])},
        T=2 * topics + 10,
        K=_TOPICS_IN_A_SENTENCE,
        max_chunks=_HDP_UPDATES,
        chunksize=chunk,
        # At gensim's default rates, a corpus this small hardly moves the random starting topics.
        tau=1.0,
        kappa=0.6,
        random_state=seed,
    )
    # A topic's weight is its expected words: `hdp_to_lda` would count its empty tables too.
    expected = model.m_lambda + model.m_eta
    joint = expected[np.argsort(-expected.sum(axis=1), kind="stable")[:topics]].T
    mixtures = counts @ (joint / joint.sum(axis=1, keepdims=True)) / counts.sum(axis=1)[:, None]
    smoothed: Floats = (1 - _SMOOTHING) * mixtures + _SMOOTHING / topics
    return smoothed


def cluster(mixtures: Floats, min_cluster: int) -> Integers:
    """Label distributions by DBSCAN on their symmetrized KL divergence; -1 is noise."""
    scan = require("sklearn.cluster", extra="study").DBSCAN
    size, logs = len(mixtures), np.log(mixtures)
    own = (mixtures * logs).sum(axis=1)
    divergences = (
        # The floor keeps a distance of zero from being read as no neighbour.
        np.maximum(own[rows, None] + own - mixtures[rows] @ logs.T - logs[rows] @ mixtures.T, 1e-9)
        for rows in blocks(size, size)
    )
    graph = _nearest(divergences, 10 * min_cluster)
    ordered = np.sort(graph.data.reshape(size, -1), axis=1)
    radius = np.median(ordered[:, min(min_cluster, size - 1)])
    scanner = scan(radius, min_samples=min_cluster, metric="precomputed")
    return np.asarray(scanner.fit_predict(graph))


def _nearest(distances: Iterable[Floats], count: int) -> Sparse:
    """Keep the smallest entries of each row of a square matrix that comes in blocks."""
    found = (smallest(block, count) for block in distances)
    columns, values = map(np.concatenate, zip(*found, strict=True))
    size, width = columns.shape
    starts = np.arange(size + 1) * width
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), shape=(size, size))


def reinforced_walk(
    members: Sparse, weights: Floats, pairs: Sparse, prior: Floats, damping: float
) -> Floats:
    """Return the visiting shares of DivRank's walk on cluster hyperedges and pair edges."""
    per_member, clusters = ratio(weights, members.sum(axis=0)), members.T.tocsr()
    pair_degrees = pairs.sum(axis=1)
    isolated = members @ weights + pair_degrees == 0
    loops = pair_degrees / 2 + isolated

    def flow(values: Floats) -> Floats:
        """Multiply by H·W·De⁻¹·Hᵀ. The degrees that make it P cancel in the update."""
        spread: Floats = members @ (per_member * (clusters @ values)) + pairs @ values / 2
        spread += loops * values
        return spread

    def step(visits: Floats) -> Floats:
        return (1 - damping) * prior + damping * visits * flow(ratio(visits, flow(visits)))

    return iterate(step, np.full(len(prior), 1 / len(prior)), _ROUNDS)
