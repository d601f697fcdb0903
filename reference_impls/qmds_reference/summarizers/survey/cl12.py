"""CL12: mutually reinforced manifold ranking, the RDRP model (Cai and Li, 2012)."""

import numpy as np
from scipy import sparse
from typing_extensions import override

from qmds_metrics.arrays import Floats, ratio
from qmds_metrics.errors import InputError
from qmds_metrics.options import option
from qmds_reference.summarizers.parts.graph import cosine_product, iterate
from qmds_reference.summarizers.parts.selection import Ranking
from qmds_reference.summarizers.survey._learning import k_means
from qmds_reference.summarizers.task import Task
from qmds_reference.summarizers.terms import Sparse, unit_rows


class Cl12(Ranking):
    """Query relevance spreads among sentences and among themes, which reinforce each other."""

    name = "cl12"
    summarizer_version = 2

    alpha: float = option(0.4, "The weight of neighbours in the same layer", minimum=0)
    beta: float = option(0.3, "The weight of the other layer", minimum=0)
    max_themes: int = option(20, "The elbow is sought among up to this many clusters", minimum=2)

    @override
    def validate(self) -> None:
        if self.alpha + self.beta > 0.99:
            raise InputError("cl12: alpha + beta may be 0.99 at most; the rest is the query's.")

    @override
    def rank(self, task: Task) -> Floats:
        terms = task.documents.terms
        themes = task.documents.shared(
            ("cl12 themes", self.max_themes, task.seed),
            lambda: find_themes(terms.vectors, self.max_themes, task.seed),
        )
        query = terms.vector(task.query)
        if not query.any():
            # No relevance would spread from it, so the documents' centroid is used instead.
            query = unit_rows(terms.vectors.sum(axis=0)[None])[0]
        sentences = sparse.vstack([sparse.csr_array(query[None]), terms.vectors], format="csr")
        return propagate(sentences, np.vstack([query, themes]), self.alpha, self.beta)[1:]


def find_themes(vectors: Sparse, most: int, seed: int) -> Floats:
    """Return the unit centroids of k-means, with k at the elbow of the inertia curve."""
    size = vectors.shape[0]
    counts = range(2, min(most, size - 1) + 1) or [1]
    fits = [k_means(vectors, count, seed) for count in counts]
    centroids: Floats = unit_rows(fits[elbow([fit.inertia_ for fit in fits])].cluster_centers_)
    return centroids


def elbow(curve: list[float]) -> int:
    """Return the index of the point that lies farthest below the curve's chord."""
    return int(np.argmax(np.linspace(curve[0], curve[-1], len(curve)) - curve))


def propagate(sentences: Sparse, themes: Floats, alpha: float, beta: float) -> Floats:
    """Return the sentences' scores at the fixed point. The query is row 0 of both layers."""
    size = sentences.shape[0]
    multiply = cosine_product(sentences)
    scale = ratio(1, np.sqrt(multiply(np.ones(size))))
    among_themes = themes @ themes.T
    np.fill_diagonal(among_themes, 0)
    among_themes, across = _normalized(among_themes), _normalized(sentences @ themes.T)
    sources = np.zeros(size + len(themes))
    sources[[0, size]] = 1 - alpha - beta

    def step(scores: Floats) -> Floats:
        f, g = scores[:size], scores[size:]
        within = np.concatenate([scale * multiply(scale * f), among_themes @ g])
        between = np.concatenate([across @ g, f @ across])
        spread: Floats = alpha * within + beta * between + sources
        return spread

    return iterate(step, sources, rounds=5000)[:size]


def _normalized(matrix: Floats) -> Floats:
    return ratio(matrix, np.sqrt(np.outer(matrix.sum(axis=1), matrix.sum(axis=0))))
