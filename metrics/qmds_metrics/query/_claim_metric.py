"""The base of the metrics that check an answer's claims against its documents."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property, partial
from itertools import chain, starmap, zip_longest
from pathlib import Path
from typing import Any

from typing_extensions import override

from qmds_metrics.batch import Batch
from qmds_metrics.metric import clean_option
from qmds_metrics.models.devices import Precision, named_device
from qmds_metrics.models.neural import SentenceModelMetric, WholeTextMetric, precision_option
from qmds_metrics.models.nli import NLI_MODEL
from qmds_metrics.models.sentences import SENTENCE_MODEL
from qmds_metrics.models.weights import Features, Weights
from qmds_metrics.options import IMPLIED, option
from qmds_metrics.preparation import Preparation
from qmds_metrics.query._analysis import Analysis
from qmds_metrics.query._sources import PREPARED_SOURCES, Document
from qmds_metrics.query._support import SUPPORT_FEATURES
from qmds_metrics.source_based import rows_by_documents
from qmds_metrics.text.claims import read_answer
from qmds_metrics.text.cleaning import Cleaning
from qmds_metrics.text.normalization import normalize
from qmds_metrics.text.statements import as_statements, has_statement
from qmds_metrics.text.words import has_word
from qmds_metrics.text_options import SplittingMetric

MAX_SUMMARY_CHARACTERS = 100_000
MAX_DOCUMENT_CHARACTERS = 5_000_000

REFIT = "qmds-eval fit qfocus --public DATA --out FILE"


class ClaimMetric(SplittingMetric, WholeTextMetric, SentenceModelMetric):
    """A metric that reads a summary as claims, each with its citations."""

    encoder: str = option(SENTENCE_MODEL, "Sentence encoder: hub name or folder", external=True)
    nli_model: str = option(NLI_MODEL, "Entailment model: hub name or folder", external=True)
    weights: str | None = option(None, "A file from `qmds-eval fit qfocus`", external=True)
    clean: Cleaning = clean_option("all")
    precision: Precision = precision_option(IMPLIED)

    @override
    def implied(self) -> Mapping[str, Any]:
        on_cpu = (named_device(self.device) or "cpu") == "cpu"
        return {**super().implied(), "precision": "int8" if on_cpu else "float32"}

    @property
    def fitted_features(self) -> Mapping[str, Features]:
        """The features of each model that this configuration takes from the weights."""
        return {"support": SUPPORT_FEATURES}

    @cached_property
    def fitted(self) -> Weights:
        """The user's weights, or else the built-in ones."""
        path = self.weights or Path(__file__).with_name("weights.json")
        return Weights.read(path, self.fitted_features, REFIT)

    @override
    def resources(self) -> Mapping[str, str]:
        digest = {"weights": self.fitted.digest} if self.fitted_features else {}
        return {**super().resources(), **digest}

    @cached_property
    @override
    def preparation(self) -> Preparation:
        return super().preparation._replace(reads_markup=True)

    @override
    def rewritten_rows(self, batch: Batch) -> dict[str, Collection[int]]:
        # Which rows the rules split differently is known only once their claims are read.
        return {**super().rewritten_rows(batch), "splitter": range(len(batch))}

    @override
    def check(self, batch: Batch) -> None:
        for row, documents in enumerate(batch.documents):
            titles = batch.document_titles[row]
            for what, size, limit in (
                ("summary", len(batch.summaries[row]), MAX_SUMMARY_CHARACTERS),
                ("documents", sum(map(len, documents + titles)), MAX_DOCUMENT_CHARACTERS),
            ):
                if size > limit:
                    cause = f"{self.name} reads up to {limit:,} characters of {what}, not {size:,}"
                    raise batch.error(row, cause)
            if self.needs and documents and not any(map(has_statement, documents)):
                raise batch.error(row, f"{self.name} needs 'documents', and these have no words")

    def analysis(self, batch: Batch, row: int) -> Analysis:
        """Return one row of a prepared batch, as claims beside a query and documents."""
        (query,) = as_statements([batch.queries[row] or ""])
        documents = self.documents(batch, row)
        ids, asked = [each.id for each in documents], query.text if query.words else ""
        return Analysis(
            read_answer(batch.summaries[row], self.splitter, ids, asked),
            query if asked else None,
            documents,
            self.loaded,
            partial(batch.warn, row),
            self.splitter,
        )

    def documents(self, batch: Batch, row: int) -> tuple[Document, ...]:
        """Return a row's documents, with their ids and titles."""
        # They are compared with the summary, so they need its normal form.
        ids, titles = (
            [normalize(label, self.preparation.form) for label in labels[row]]
            for labels in (batch.document_ids, batch.document_titles)
        )
        documents = zip_longest(batch.documents[row], ids, titles, fillvalue="")
        return tuple(starmap(Document, documents))

    def analyses(self, batch: Batch) -> Iterator[dict[int, Analysis]]:
        """Yield the rows by number, as many at a time as can have their documents prepared."""
        groups = list(rows_by_documents(batch).values())
        for start in range(0, len(groups), PREPARED_SOURCES):
            rows = chain(*groups[start : start + PREPARED_SOURCES])
            yield {row: self.analysis(batch, row) for row in rows}

    def warn_of_no_claims(self, batch: Batch, row: int) -> None:
        """Flag a row that scores worst for saying nothing. One with no words is already flagged."""
        if has_word(batch.summaries[row]):
            cause = "The summary neither claims nor declines anything, so it scores worst"
            batch.warn(row, "no-claims", cause)

    def warn_of_limits(self, analysis: Analysis) -> None:
        """Flag a row that the weights were not fitted for."""
        if any(map(self.is_set, self.heads)) and not self.weights:
            analysis.warn("uncalibrated-model", "The weights and scales were set for other models")
        if not analysis.looks_english:
            analysis.warn("not-english", "The summary does not look English, as the models expect")
