"""The extractive oracle."""

from collections.abc import Sequence

import numpy as np
from typing_extensions import override

from qmds_metrics.arrays import Floats, ratio
from qmds_metrics.errors import InputError
from qmds_metrics.text.words import ngrams, split_words
from qmds_reference.summarizers.parts.selection import Extractive, Selection, min_words_option
from qmds_reference.summarizers.task import Task
from qmds_reference.summarizers.terms import count_matrix, dense_row, numbered


class Oracle(Extractive):
    """An upper bound: it reads the references, and greedily maximizes ROUGE-1 and ROUGE-2 F."""

    name = "oracle"
    summarizer_version = 2
    upper_bound = True

    min_words: int = min_words_option(1)

    @override
    def choose(self, task: Task, selection: Selection) -> None:
        if not task.references:
            raise InputError("oracle reads the references, so it runs only in a study.")
        words = task.documents.terms.words
        overlaps = [
            _Overlap(sentences, ngrams(split_words(reference), n))
            for n in (1, 2)
            for sentences in [[ngrams(each, n) for each in words]]
            for reference in task.references
        ]
        reached = -1.0
        while True:
            scores = np.sum([overlap.f_scores() for overlap in overlaps], axis=0)
            index = selection.best(scores)
            if index is None or scores[index] <= reached:
                return
            reached = scores[index]
            selection.add(index)
            for overlap in overlaps:
                overlap.add(index)


class _Overlap:
    """The clipped n-gram matches of a growing summary with one reference."""

    def __init__(
        self, sentences: Sequence[list[tuple[str, ...]]], reference: list[tuple[str, ...]]
    ) -> None:
        columns = numbered([reference])
        self._counts = count_matrix(sentences, columns)
        self._sizes = np.array(list(map(len, sentences)))
        self._unmatched = count_matrix([reference], columns).toarray()[0]
        self._wanted = self._total = len(reference)

    def f_scores(self) -> Floats:
        """Return the F score that adding each sentence would give."""
        gains = self._counts.copy()
        gains.data = np.minimum(gains.data, self._unmatched[gains.indices])
        matches = self._wanted - self._unmatched.sum() + gains.sum(axis=1)
        return ratio(2 * matches, self._total + self._sizes)

    def add(self, index: int) -> None:
        self._unmatched = np.maximum(self._unmatched - dense_row(self._counts, index), 0)
        self._total += self._sizes[index]
