"""L21: sentence embeddings, BM25 and MMR (Lamsiyah and others, 2021)."""

import numpy as np
from typing_extensions import override

from qmds_metrics.arrays import ratio
from qmds_metrics.models.model import TextSettings
from qmds_metrics.models.neural import pooling_option
from qmds_metrics.models.sentence_config import Pooling
from qmds_metrics.models.sentences import SENTENCE_MODEL, embed
from qmds_metrics.options import option
from qmds_reference.summarizers.parts.networks import Neural, sentence_vectors
from qmds_reference.summarizers.parts.selection import Extractive, Selection
from qmds_reference.summarizers.task import Task


class L21(Extractive, Neural):
    """Retrieves sentences by embedding cosine and BM25, and reranks them by MMR."""

    name = "l21"
    summarizer_version = 2

    model: str = option(SENTENCE_MODEL, "The sentence encoder: hub name or folder", external=True)
    semantic: float = option(0.8, "The weight of the cosine against BM25", minimum=0, maximum=1)
    retrieved: int = option(50, "The sentences that go on to reranking", minimum=1)
    relevance: float = option(0.8, "The weight of relevance against novelty", minimum=0, maximum=1)
    k1: float = option(1.2, "BM25's saturation of term counts", minimum=0)
    b: float = option(0.75, "BM25's correction for length", minimum=0, maximum=1)
    pooling: Pooling = pooling_option()

    @property
    @override
    def text_settings(self) -> TextSettings:
        return TextSettings(self.special_tokens, self.pooling)

    @override
    def choose(self, task: Task, selection: Selection) -> None:
        model = self.loaded()
        vectors = sentence_vectors(task.documents, model)
        cosines = vectors @ embed(model, [task.query])[0]
        bm25 = task.documents.terms.bm25(task.query, self.k1, self.b)
        scores = self.semantic * cosines + (1 - self.semantic) * ratio(bm25, bm25.max())
        ranking = np.argsort(-scores, kind="stable")
        selection.available[ranking[selection.available[ranking]][self.retrieved :]] = False
        selection.fill_by_mmr(scores, lambda index: vectors @ vectors[index], self.relevance)
