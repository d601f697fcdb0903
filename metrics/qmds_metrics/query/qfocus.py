"""QFocus: a reference-free judge of query-focused summaries and RAG answers."""

import math
from collections.abc import Mapping
from types import MappingProxyType

import numpy as np
from typing_extensions import override

from qmds_metrics.arrays import Floats
from qmds_metrics.batch import Batch
from qmds_metrics.errors import InputError
from qmds_metrics.metric import Column, Need
from qmds_metrics.models.model import Head
from qmds_metrics.models.weights import Features
from qmds_metrics.options import option
from qmds_metrics.query._analysis import ANSWER_MODEL, Analysis
from qmds_metrics.query._claim_metric import ClaimMetric
from qmds_metrics.query._language import LANGUAGE_MODEL
from qmds_metrics.query._qualities import (
    COLUMNS,
    FEATURES,
    QUALITIES,
    ColumnName,
    measure,
    read_ahead,
    weigh,
)
from qmds_metrics.query._sources import Document
from qmds_metrics.query._support import explain_claim

_HEADS: dict[str, Head] = {
    "encoder": "sentence_encoder",
    "nli_model": "classifier",
    "answer_model": "classifier",
    "language_model": "causal_lm",
}


class QFocus(ClaimMetric):
    """Judges a summary by its query and documents, with no reference, and explains why."""

    name = "qfocus"
    metric_version = 3
    citation = "qmds-eval, after the open problem in Roy and Kundu's survey (section 7.1)"
    inapplicable = MappingProxyType(
        {"qfocus.relevance": "no-query", "qfocus.synthesis": "one-document"}
    )

    only: tuple[ColumnName, ...] = option(COLUMNS, "The columns to give")
    answer_model: str = option(ANSWER_MODEL, "QNLI model: hub name or folder", external=True)
    language_model: str = option(LANGUAGE_MODEL, "Causal model: hub name or folder", external=True)

    @override
    def validate(self) -> None:
        if not self.only:
            raise InputError("qfocus: only= must name at least one column.")
        self.settle(only=tuple(name for name in COLUMNS if name in self.only))
        unused = [name for name in _HEADS if name not in self.heads]
        if not self.fitted_features:
            unused.append("weights")
        if not self.heads:
            unused += ["device", "precision", "special_tokens"]
        self.refuse(*unused, unless="a chosen column uses it")
        super().validate()

    @override
    def outputs(self) -> tuple[Column, ...]:
        return tuple(Column(f"qfocus.{x}", higher_is_better=x != "abstained") for x in self.only)

    @property
    @override
    def needs(self) -> frozenset[Need]:
        reads_documents = any(QUALITIES[name].needs_documents for name in self._qualities)
        return frozenset({"documents"} if reads_documents else ())

    @property
    @override
    def heads(self) -> Mapping[str, Head]:
        used = {model for name in self._qualities for model in QUALITIES[name].models}
        return {name: head for name, head in _HEADS.items() if name in used}

    @property
    @override
    def fitted_features(self) -> Mapping[str, Features]:
        used = {*self._qualities, *self.only}
        if "consistency" in used:
            used.add("support")
        return {name: features for name, features in FEATURES.items() if name in used}

    @override
    def statistics(self, batch: Batch) -> Floats:
        scores = np.tile([float(column.worst) for column in self.columns], (len(batch), 1))
        for analyses in self.analyses(batch):
            read_ahead([each for each in analyses.values() if each.sentences], self._qualities)
            for row, analysis in analyses.items():
                if analysis.sentences:
                    scores[row] = self._score(analysis)
                else:
                    self.warn_of_no_claims(batch, row)
                batch.explain(row, analysis.explanation)
        return scores

    @override
    def documents(self, batch: Batch, row: int) -> tuple[Document, ...]:
        # A repeated document is no second source. It is left blank, so the rest keep their numbers.
        documents, seen = [], set()
        for text, name, title in super().documents(batch, row):
            content = " ".join(text.split()), title
            documents.append(Document("", name) if content in seen else Document(text, name, title))
            seen.add(content)
        return tuple(documents)

    @property
    def _qualities(self) -> list[str]:
        wanted = {"consistency" if name == "supported" else name for name in self.only}
        return [name for name in QUALITIES if name in wanted or "overall" in wanted]

    def _score(self, analysis: Analysis) -> list[float]:
        self.warn_of_limits(analysis)
        measures = measure(analysis, self._qualities)
        for evidence, features in zip(measures.evidence, measures.claims, strict=True):
            explained = explain_claim(analysis, self.fitted, evidence, features)
            analysis.entries[evidence.claim].update(explained)
        if "consistency" in measures.qualities and not analysis.documents:
            for entry in analysis.entries:
                entry.update({"verdict": "unsupported", "support": 0.0, "unsupported": True})
        if "overall" in self.only:
            analysis.explanation["padding"] = round(measures.padding, 4)
        scores = weigh(measures, self.fitted) | {"abstained": float(analysis.abstains)}
        return [scores.get(name, math.nan) for name in self.only]
