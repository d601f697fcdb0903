"""L22's sentence filtering: which sentences the generator gets to read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from qmds_metrics.arrays import Floats, ratio
from qmds_metrics.models.model import Model
from qmds_metrics.text.normalization import encodable
from qmds_reference.summarizers.task import Task

# These three were chosen on QMSum's validation split, for the input's recall of the reference.
_CONTEXT_SENTENCES = 10
_TYPICALITY_WEIGHT = 0.3
_FEWEST_WORDS = 5


class Passage(NamedTuple):
    """An input for the generator, and the sentences in it."""

    prompt: str
    sentences: list[str]


def relevance(ranker: Model, query: str, sentences: Sequence[str]) -> Floats:
    """Return a cross-encoder's score of each sentence as an answer to the query."""
    scores = ranker.classify_pairs([(query, sentence) for sentence in sentences])
    return np.array([each[-1] for each in scores], np.float64)


def retrieve(task: Task) -> list[int]:
    """Return the rows of the distinct sentences, from the most relevant down.

    A sentence scores by its BM25, by that of its neighbours, and by how typical its terms are.
    The neighbours count because an answer often goes on without repeating the query's words.
    """
    documents, terms = task.documents, task.documents.terms
    own = terms.bm25(task.query)
    parts = np.split(own, np.flatnonzero(np.diff(documents.sources)) + 1)
    context = np.concatenate([gaussian_filter1d(each, _CONTEXT_SENTENCES) for each in parts])
    typical = terms.counts.sign() @ terms.vectors.mean(axis=0)
    own, context, typical = (ratio(each, each.max()) for each in (own, context, typical))
    scores = own + context + _TYPICALITY_WEIGHT * typical
    first: dict[str, int] = {}
    for row in np.lexsort([-scores, terms.lengths < _FEWEST_WORDS]).tolist():
        first.setdefault(documents.sentences[row], row)
    return list(first.values())


def by_document(task: Task, rows: Sequence[int]) -> list[list[int]]:
    """Group ranked rows by their document, in the order of each document's best row."""
    groups: dict[int, list[int]] = {}
    for row in rows:
        groups.setdefault(int(task.documents.sources[row]), []).append(row)
    return list(groups.values())


def passage(task: Task, rows: Sequence[int], generator: Model, tokens: int) -> Passage:
    """Return the query and then, in source order, as many of the first rows as fit."""
    sentences, tokenizer = task.documents.sentences, generator.tokenizer
    opening = f"Question: {task.query}\nSummarize the answer:"
    texts = [opening, *(f" {sentences[row]}" for row in rows[:tokens])]
    found = tokenizer(list(map(encodable, texts)), add_special_tokens=False, verbose=False)
    spent = np.cumsum(list(map(len, found["input_ids"])))[1:]
    fitting = int((spent <= tokens - tokenizer.num_special_tokens_to_add()).sum())
    kept = [sentences[row] for row in sorted(rows[: max(1, fitting)])]
    return Passage(" ".join([opening, *kept]), kept)
