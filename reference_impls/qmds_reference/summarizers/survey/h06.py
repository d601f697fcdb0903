"""H06: a reduced co-occurrence space and MMR (Hachey, Murray and Reitter, 2006)."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse
from typing_extensions import override

from qmds_metrics.arrays import Floats
from qmds_metrics.errors import InputError, require
from qmds_metrics.options import option
from qmds_reference.summarizers.documents import DocumentSet, text_digest
from qmds_reference.summarizers.parts.selection import Extractive, Selection
from qmds_reference.summarizers.parts.text_files import read_text
from qmds_reference.summarizers.storage import Arrays
from qmds_reference.summarizers.task import Task
from qmds_reference.summarizers.terms import (
    Sparse,
    content_terms,
    count_matrix,
    numbered,
    unit_rows,
)


class Counts(NamedTuple):
    """How often each term, a row, stands near each context. The first terms are the contexts."""

    rows: dict[str, int]
    matrix: Sparse

    def of(self, terms: Iterable[str]) -> Sparse:
        """Return the rows of some terms. An unknown term's row is empty."""
        return count_matrix([[term] for term in terms], self.rows) @ self.matrix


class Space:
    """A corpus's co-occurrence counts, and the axes that reduce them.

    Attributes:
        key: A name that no other space has.
    """

    def __init__(self, arrays: Arrays) -> None:
        self.key, self._axes = str(arrays["key"]), arrays["axes"]
        rows = numbered([str(arrays["terms"]).split("\n")])
        entries = arrays["counts"], arrays["columns"], arrays["row_starts"]
        self._counts = Counts(rows, sparse.csr_array(entries, (len(rows), len(self._axes))))

    def count(self, documents: Sequence[list[str]], window: int) -> Counts:
        """Count further documents' co-occurrences with this space's contexts."""
        contexts = len(self._axes)
        rows = numbered([list(self._counts.rows)[:contexts], *documents])
        return Counts(rows, cooccurrences(documents, rows, contexts, window))

    def embed(self, texts: Sequence[list[str]], further: Counts) -> Floats:
        """Return the direction of the mean of each text's term vectors, given further counts."""
        terms = numbered(texts) or {"": 0}
        # A large corpus would otherwise drown out how these documents use their terms.
        weight = min(1, (1 + further.matrix.data.sum()) / (1 + self._counts.matrix.data.sum()))
        reduced = _profiles(weight * self._counts.of(terms) + further.of(terms)) @ self._axes
        vectors: Floats = unit_rows(count_matrix(texts, terms) @ unit_rows(reduced))
        return vectors


class H06(Extractive):
    """MMR in a term co-occurrence space that is reduced by singular value decomposition."""

    name = "h06"
    summarizer_version = 2

    background: Literal["auto", True, False] = option(
        "auto", "Use the training rows' documents as the corpus; with auto, if there are any"
    )
    corpus: str | None = option(
        None, "A text file, or a folder of .txt files, to use as the corpus", external=True
    )
    window: int = option(15, "How many terms apart two terms still co-occur", minimum=1)
    terms: int = option(20_000, "The corpus's most frequent terms, which are kept", minimum=1)
    contexts: int = option(1000, "The most frequent terms, which serve as contexts", minimum=1)
    variance: float = option(0.9, "The share of variance to keep", minimum=0.01, maximum=1)
    max_rank: int = option(300, "The most dimensions to keep", minimum=1)
    final_relevance: float = option(
        0.5, "MMR's weight of relevance falls from 1 to this", minimum=0, maximum=1
    )

    @override
    def validate(self) -> None:
        if self.corpus is not None:
            self.refuse("background", unless="corpus is none")

    @override
    def resources(self) -> Mapping[str, str]:
        return {} if self.corpus is None else {"corpus": text_digest(self._corpus)}

    @property
    @override
    def learns(self) -> bool:
        return self.corpus is None and self.background is not False

    @override
    def learn(self, tasks: Iterable[Task], seed: int) -> Arrays:
        texts = dict.fromkeys(text for task in tasks for text in task.documents.texts)
        documents = list(map(content_terms, texts))
        if any(documents):
            return self._build(documents, seed)
        if self.background is True:
            raise InputError("h06 has too little to learn from: the rows hold no content words.")
        return {}

    @override
    def restore(self, learned: Arrays) -> Space | None:
        return Space(learned) if learned else None

    @override
    def answer_all(self, tasks: Sequence[Task]) -> list[str]:
        if self.learns and self.learned is None and self.background == "auto":
            return self.with_options(background=False).answer_all(tasks)
        return super().answer_all(tasks)

    @override
    def choose(self, task: Task, selection: Selection) -> None:
        documents, space = task.documents, self._space(task)

        def embed_documents() -> tuple[Counts, Floats]:
            # Without their own counts, the terms that the corpus lacks would have no vector.
            counts = space.count(_document_terms(documents), self.window)
            return counts, space.embed(documents.terms.stems, counts)

        counts, vectors = documents.shared(space.key, embed_documents)
        relevance = vectors @ space.embed([content_terms(task.query)], counts)[0]
        selection.fill_by_mmr(
            relevance, lambda row: vectors @ vectors[row], 1, self.final_relevance
        )

    def _space(self, task: Task) -> Space:
        if self.corpus is not None:
            return self._corpus_space
        return self.learned or task.documents.shared(
            (self, task.seed),
            lambda: Space(self._build(_document_terms(task.documents), task.seed)),
        )

    @cached_property
    def _corpus(self) -> list[str]:
        path = Path(str(self.corpus))
        files = sorted(path.rglob("*.txt")) if path.is_dir() else [path]
        return list(map(read_text, files))

    @cached_property
    def _corpus_space(self) -> Space:
        documents = list(map(content_terms, self._corpus))
        if not any(documents):
            raise InputError(f"h06: the corpus {self.corpus} has no .txt file with content words.")
        return Space(self._build(documents, seed=0))

    def _build(self, documents: Sequence[list[str]], seed: int) -> Arrays:
        """Return the arrays of the `Space` of some documents, each a list of terms."""
        frequent = Counter(chain.from_iterable(documents)).most_common(self.terms)
        rows = numbered([[term for term, _ in frequent]])
        counts = cooccurrences(documents, rows, self.contexts, self.window)
        return {
            "key": np.array(text_digest([self.spec, str(seed), *map(" ".join, documents)])),
            # An array of strings would pad every term to the length of the longest.
            "terms": np.array("\n".join(rows)),
            "counts": counts.data,
            "columns": counts.indices,
            "row_starts": counts.indptr,
            "axes": self._axes(_profiles(counts), seed),
        }

    def _axes(self, matrix: Sparse, seed: int) -> Floats:
        decomposition = require("sklearn.decomposition", extra="study")
        if min(matrix.shape) < 2:
            return np.eye(matrix.shape[1])
        svd = decomposition.TruncatedSVD(min(self.max_rank, *matrix.shape), random_state=seed)
        with np.errstate(invalid="ignore", divide="ignore"):
            svd.fit(matrix)
        rank = np.searchsorted(np.cumsum(svd.explained_variance_ratio_), self.variance) + 1
        return np.ascontiguousarray(svd.components_[:rank].T)


def _profiles(counts: Sparse) -> Sparse:
    """Take square roots and scale rows to length 1, or frequent terms would claim every axis."""
    return unit_rows(counts.sqrt())


def cooccurrences(
    documents: Sequence[list[str]], rows: dict[str, int], contexts: int, window: int
) -> Sparse:
    """Count how often each term stands near each of the first terms, within one document."""
    gap = [-1] * window
    stream = np.array([n for terms in documents for n in [rows.get(t, -1) for t in terms] + gap])
    size = max(1, len(rows))
    counts = sparse.csr_array((size, min(contexts, size)))
    for distance in range(1, window + 1):
        left, right = stream[:-distance], stream[distance:]
        terms, near = np.concatenate([left, right]), np.concatenate([right, left])
        kept = (terms >= 0) & (near >= 0) & (near < contexts)
        counts += sparse.csr_array((np.ones(kept.sum()), (terms[kept], near[kept])), counts.shape)
    return counts


def _document_terms(documents: DocumentSet) -> list[list[str]]:
    joined: list[list[str]] = [[] for _ in documents.texts]
    for source, stems in zip(documents.sources, documents.terms.stems, strict=True):
        joined[source] += stems
    return joined
