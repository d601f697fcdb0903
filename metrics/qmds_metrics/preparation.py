"""What is done to a batch's texts before a metric sees them: cleaning, normal form and casing."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, compress, count
from operator import not_
from typing import NamedTuple

from qmds_metrics.batch import Batch, RowWarning
from qmds_metrics.text.cleaning import Cleaned, Cleaning, clean, with_possible_leftovers
from qmds_metrics.text.normalization import (
    MAX_MARKS_IN_A_ROW,
    Form,
    has_too_many_marks,
    with_turkish_i,
)

Changes = Mapping[str, Cleaned]
"""The texts that cleaning changes, each with its result."""

_REMOVED = "A model's leftovers were removed before scoring (clean=none keeps them)"
_NO_ANSWER = "The summary is empty once cleaned, as after unfinished reasoning, so it scores worst"


class Prepared(NamedTuple):
    """A batch with its texts prepared, the rows that cleaning changed, and their warnings."""

    batch: Batch
    cleaned_rows: Sequence[int] = ()
    warnings: Sequence[RowWarning] = ()


class Preparation(NamedTuple):
    """One metric's way of preparing texts.

    Attributes:
        turkish_i: The metric lower-cases, and must do so as Turkish does.
        sources: The metric may read the documents and the query.
        needs_references: A row that is left with no reference is an error.
        reads_markup: The metric reads a summary's Markdown and citation markers, so they stay.
    """

    cleaning: Cleaning
    form: Form
    turkish_i: bool = False
    sources: bool = True
    needs_references: bool = True
    reads_markup: bool = False

    def apply(self, batch: Batch) -> Prepared:
        """Prepare a batch. Metrics that prepare it alike share the work."""
        cleaned = None
        if self.cleaning != "none":
            # `None` means unchanged, since a batch that held itself would not be freed at once.
            key = ("cleaned", self.cleaning, self.sources, self.needs_references, self.reads_markup)
            cleaned = batch.shared(key, lambda: self._clean(batch))
        batch = (cleaned.batch if cleaned else batch).normalized(self.form, self.sources)
        if self.turkish_i:
            batch = batch.with_texts(with_turkish_i, with_turkish_i)
        return cleaned._replace(batch=batch) if cleaned else Prepared(batch)

    def _clean(self, batch: Batch) -> Prepared | None:
        of_summaries = self._replace(cleaning="leftovers") if self.reads_markup else self
        summaries = of_summaries._changes(batch.summaries)
        references = self._changes(chain.from_iterable(batch.references))
        sources: Changes = {}
        if self.sources:
            texts = chain(filter(None, batch.queries), *dict.fromkeys(batch.documents))
            # A blank document or query would be refused, or would shift the others' numbers.
            changes = self._changes(texts, is_source=True).items()
            sources = {text: cleaned for text, cleaned in changes if cleaned.text.strip()}
        if not (summaries or references or sources):
            return None
        rows = {
            *compress(count(), map(summaries.__contains__, batch.summaries)),
            *_rows_with(references, batch.references),
            *_rows_with(sources, batch.documents),
            *_rows_with(sources, zip(batch.queries)),
        }
        edited = batch.take(range(len(batch)))
        warnings = [
            each
            for row in sorted(rows)
            for each in self._edit(edited, row, summaries, references, sources)
        ]
        return Prepared(edited, sorted(rows), warnings)

    def _changes(self, texts: Iterable[str], *, is_source: bool = False) -> Changes:
        changes = {}
        for text in set(texts if self.cleaning == "all" else with_possible_leftovers(texts)):
            if (cleaned := clean(text, self.cleaning, is_source=is_source)).text != text:
                changes[text] = cleaned
        return changes

    def _edit(
        self, batch: Batch, row: int, summaries: Changes, answers: Changes, sources: Changes
    ) -> list[RowWarning]:
        """Put a row's cleaned texts in place, and return its warnings."""
        found: list[Cleaned] = []

        def cleaned(text: str, changes: Changes) -> str:
            if text not in changes:
                return text
            found.append(changes[text])
            return changes[text].text

        summary, query = batch.summaries[row], batch.queries[row]
        batch.summaries[row] = cleaned(summary, summaries)
        references = tuple(cleaned(text, answers) for text in batch.references[row])
        if references != batch.references[row]:
            batch.references[row] = tuple(filter(None, references))
        batch.documents[row] = tuple(cleaned(text, sources) for text in batch.documents[row])
        batch.queries[row] = query and cleaned(query, sources)

        if self.needs_references and not batch.references[row]:
            cause = "its references are empty once cleaned (clean=none scores them as they are)"
            raise batch.error(row, cause)
        if has_too_many_marks(each.text for each in found):
            limit = f"{MAX_MARKS_IN_A_ROW} combining marks in a row, which is the limit"
            raise batch.error(row, f"once cleaned, a text has more than {limit}")
        kinds = dict.fromkeys(kind for each in found for kind in each.leftovers)
        warnings = [RowWarning(row, "leftovers-removed", _REMOVED, kind) for kind in kinds]
        if summary.strip() and not batch.summaries[row].strip():
            warnings.append(RowWarning(row, "empty-summary", _NO_ANSWER))
        return warnings


def _rows_with(changes: Changes, groups: Iterable[Iterable[str | None]]) -> Iterator[int]:
    """Yield the numbers of the groups of texts that have a changed one."""
    return compress(count(), map(not_, map(changes.keys().isdisjoint, groups if changes else ())))
