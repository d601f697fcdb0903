"""MoverScore version 2, step by step as its package computes it, with transformers and pyemd."""

import math
import string
from collections import Counter
from typing import Any, Self

import numpy as np
from typing_extensions import override

from qmds_metrics.arrays import Floats
from qmds_metrics.batch import Batch
from qmds_metrics.corpus import Corpus
from qmds_metrics.semantic.moverscore import MoverScore
from qmds_reference.originals._pyemd import PYEMD_TOLERANCE, pyemd_distance
from qmds_reference.originals.original import NoOriginalError, Original

_REMARKS = (
    "The moverscore package does not run on current libraries, so its steps are repeated here, "
    "one text at a time, with transformers and its solver, pyemd.",
    "It cuts text at the model's window, so ours has long=truncate here.",
    "It reads a literal [SEP] as a special token and leaves no reference out, so ours has "
    "special_tokens=special and no_content=worst here.",
)

Table = tuple[Counter[int], int]


class PyemdMoverScore(Original):
    """Shares only the loaded network with our implementation."""

    package = "pyemd"
    ours: MoverScore
    tables: tuple[Table, ...] = ()

    @override
    def fit(self, corpus: Corpus) -> Self:
        if not self.ours.idf:
            return self
        references = [
            x for chunk in corpus.references(self.preparation) for row in chunk for x in row
        ]
        summaries = [
            text for chunk in corpus.summaries(self.preparation, self.word_limit) for text in chunk
        ]
        sides = (summaries if self.ours.idf == "original" else references, references)
        tables = tuple(
            (Counter(token for text in texts for token in set(self._ids(text))), len(texts))
            for texts in sides
        )
        return self.with_state(tables=tables)

    @override
    def statistics(self, batch: Batch) -> Floats:
        scores = []
        for summary, references in zip(batch.summaries, batch.references, strict=True):
            own = self._embed(summary, side=0)
            others = [self._embed(reference, side=1) for reference in references]
            distances = [
                pyemd_distance(*own, *other) if any(own[1]) and any(other[1]) else 2.0
                for other in others
            ]
            scores.append(np.mean(list(map(self.ours.score, distances))))
        return np.array(scores)

    def _ids(self, text: str) -> list[int]:
        model = self.ours.loaded()
        ids: list[int] = model.tokenizer.encode(
            text.strip(), truncation=True, max_length=model.window
        )
        return ids

    def _embed(self, text: str, side: int) -> tuple[Any, list[float]]:
        model, ids = self.ours.loaded(), self._ids(text)
        with model.running():
            vectors = (
                model.network(**model.forward.inputs([ids])).last_hidden_state[0].float().cpu()
            )
        ignored = {*string.punctuation, *self.ours.ignored_words}
        weights = [
            0.0 if token in ignored or "##" in token else self._idf(token_id, side)
            for token_id, token in zip(ids, self.ours.token_strings(np.array(ids)), strict=True)
        ]
        return (vectors / vectors.norm(dim=-1, keepdim=True)).numpy(), weights

    def _idf(self, token: int, side: int) -> float:
        if not self.tables:
            return 1.0
        frequencies, texts = self.tables[side]
        return math.log((texts + 1) / (frequencies[token] + 1))


def original(metric: MoverScore) -> Original:
    """Return the released version 2, set up like `metric`."""
    fixed = ("version", "mover", "ngram", "subwords", "idf_table", "precision")
    for name in filter(metric.is_set, fixed):
        raise NoOriginalError(metric, f"the released version 2 cannot vary its {name}")
    pins = {name: pin for name, pin in metric.pins.items() if name in metric.heads}
    ours = metric.with_options(
        long="truncate", special_tokens="special", no_content="worst"
    ).with_state(pins=pins)
    return PyemdMoverScore(ours=ours, tolerance=PYEMD_TOLERANCE, remarks=_REMARKS)
