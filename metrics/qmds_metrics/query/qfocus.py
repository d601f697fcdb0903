"""QFocus: a reference-free judge of query-focused summaries of several documents."""

import math
from collections.abc import Mapping
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from types import MappingProxyType

import numpy as np
from typing_extensions import override

from qmds_metrics.arrays import Floats
from qmds_metrics.batch import Batch
from qmds_metrics.errors import InputError
from qmds_metrics.metric import Column, Need, clean_option
from qmds_metrics.models.model import Head
from qmds_metrics.models.neural import SentenceModelMetric, WholeTextMetric
from qmds_metrics.models.nli import NLI_MODEL
from qmds_metrics.models.sentences import SENTENCE_MODEL
from qmds_metrics.models.weights import Weights
from qmds_metrics.options import option
from qmds_metrics.query._analysis import Analysis
from qmds_metrics.query._language import LANGUAGE_MODEL
from qmds_metrics.query._qualities import (
    COLUMNS,
    FEATURES,
    QUALITIES,
    ColumnName,
    measure,
    overall,
    padding,
    read_ahead,
    weigh,
)
from qmds_metrics.query._sources import PREPARED_SOURCES
from qmds_metrics.source_based import rows_by_documents
from qmds_metrics.text.cleaning import Cleaning
from qmds_metrics.text.sentences import Splitter
from qmds_metrics.text.statements import Statement, as_statements, split_statements
from qmds_metrics.text.words import has_word
from qmds_metrics.text_options import SplittingMetric

MAX_SUMMARY_CHARACTERS = 100_000
MAX_DOCUMENT_CHARACTERS = 5_000_000

_HEADS: dict[str, Head] = {
    "encoder": "sentence_encoder",
    "nli_model": "classifier",
    "language_model": "causal_lm",
}


class QFocus(SplittingMetric, WholeTextMetric, SentenceModelMetric):
    """Judges a summary by its query and documents, with no reference, and explains why."""

    name = "qfocus"
    metric_version = 2
    citation = "qmds-eval, after the open problem in Roy and Kundu's survey (section 7.1)"
    inapplicable = MappingProxyType(
        {"qfocus.relevance": "no-query", "qfocus.synthesis": "one-document"}
    )

    only: tuple[ColumnName, ...] = option(COLUMNS, "The columns to give")
    encoder: str = option(SENTENCE_MODEL, "Sentence encoder: hub name or folder", external=True)
    nli_model: str = option(NLI_MODEL, "Entailment model: hub name or folder", external=True)
    language_model: str = option(LANGUAGE_MODEL, "Causal model: hub name or folder", external=True)
    weights: str | None = option(None, "A file from `qmds-eval fit qfocus`", external=True)
    clean: Cleaning = clean_option("all")

    @override
    def validate(self) -> None:
        if not self.only:
            raise InputError("qfocus: only= must name at least one column.")
        self.settle(only=tuple(name for name in COLUMNS if name in self.only))
        unused = [name for name in _HEADS if name not in self.heads]
        if not self._learned:
            unused.append("weights")
        self.refuse(*unused, unless="a chosen column uses it")
        super().validate()

    @override
    def outputs(self) -> tuple[Column, ...]:
        return tuple(Column(f"qfocus.{name}") for name in self.only)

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

    @override
    def resources(self) -> Mapping[str, str]:
        return {
            **super().resources(),
            **({"weights": self._weights.digest} if self._learned else {}),
        }

    @override
    def check(self, batch: Batch) -> None:
        for row, documents in enumerate(batch.documents):
            for what, size, limit in (
                ("summary", len(batch.summaries[row]), MAX_SUMMARY_CHARACTERS),
                ("documents", sum(map(len, documents)), MAX_DOCUMENT_CHARACTERS),
            ):
                if size > limit:
                    cause = f"qfocus reads up to {limit:,} characters of {what}, not {size:,}"
                    raise batch.error(row, cause)
            if self.needs and not any(map(has_word, documents)):
                raise batch.error(row, "qfocus needs 'documents', and these have no words")

    @override
    def statistics(self, batch: Batch) -> Floats:
        scores = np.zeros((len(batch), len(self.only)))
        groups = list(rows_by_documents(batch).values())
        for start in range(0, len(groups), PREPARED_SOURCES):
            rows = chain(*groups[start : start + PREPARED_SOURCES])
            analyses = {row: each for row in rows if (each := self.analysis(batch, row)).sentences}
            read_ahead(list(analyses.values()), self._qualities)
            for row, analysis in analyses.items():
                scores[row] = self._score(analysis)
                batch.explain(row, analysis.explanation)
        return scores

    @override
    def sentences_of(self, text: str, splitter: Splitter) -> list[Statement]:
        return split_statements(text, splitter)

    def analysis(self, batch: Batch, row: int) -> Analysis:
        """Return one row as the qualities read it."""
        (query,) = as_statements([batch.queries[row] or ""])
        sentences = split_statements(batch.summaries[row], self.splitter)
        warn = partial(batch.warn, row)
        asked = query if query.words else None
        return Analysis(sentences, asked, batch.documents[row], self.loaded, warn, self.splitter)

    @property
    def _qualities(self) -> list[str]:
        return list(QUALITIES if "overall" in self.only else self.only)

    @property
    def _learned(self) -> bool:
        return any(name in FEATURES for name in self.only)

    @cached_property
    def _weights(self) -> Weights:
        return Weights.read(self.weights or Path(__file__).with_name("weights.json"), FEATURES)

    def _score(self, analysis: Analysis) -> list[float]:
        self._warn(analysis)
        scores = weigh(measure(analysis, self._qualities), self._weights)
        if "overall" in self.only:
            padded = analysis.explanation["padding"] = round(padding(analysis), 4)
            scores["overall"] = overall(scores, padded, self._weights)
        return [scores.get(name, math.nan) for name in self.only]

    def _warn(self, analysis: Analysis) -> None:
        if any(map(self.is_set, self.heads)) and not self.weights:
            analysis.warn("uncalibrated-model", "The weights and scales were set for other models")
        if not analysis.looks_english:
            analysis.warn("not-english", "The summary does not look English, as the models expect")
