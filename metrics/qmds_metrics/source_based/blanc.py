"""BLANC."""

import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Literal

import numpy as np
from typing_extensions import override

from qmds_metrics.arrays import Floats, Integers
from qmds_metrics.batch import Batch
from qmds_metrics.example import Example
from qmds_metrics.metric import Column, Need
from qmds_metrics.models.checks import (
    refuse_long_texts,
    rows_with_queries,
    warn_if_cut,
    warn_if_unknown,
    warn_no_content,
    warn_of_queries,
)
from qmds_metrics.models.model import Head, Model
from qmds_metrics.models.neural import WholeTextMetric
from qmds_metrics.models.tokens import LongText, tokenize
from qmds_metrics.options import option
from qmds_metrics.source_based import rows_by_documents
from qmds_metrics.source_based._blanc_tuning import tuned_on
from qmds_metrics.source_based._cloze import (
    Cloze,
    Ids,
    in_windows,
    maskings,
    predict_masks,
    require_wordpiece,
    truncated,
)
from qmds_metrics.text.sentences import Splitter, split_sentences
from qmds_metrics.text_options import SplittingMetric

_WORDS_PER_SENTENCE = 18


class Blanc(SplittingMetric, WholeTextMetric):
    """How much the summary helps a language model to fill in masked words of the sources."""

    name = "blanc"
    metric_version = 2
    agreement = "exact"
    citation = "Vasilyev, Dharnidharka and Bohannon (2020), Fill in the BLANC, Eval4NLP"

    mode: Literal["help", "tune"] = option(
        "help", "The model reads the summary before each sentence, or is trained on it", costly=True
    )
    model: str = option(
        "google-bert/bert-base-uncased",
        "A masked language model: hub name or folder",
        external=True,
    )
    gap: int = option(2, "Each pass masks every gap-th token", minimum=1, maximum=100, costly=True)
    formula: Literal["relative", "improve"] = option(
        "relative", "Count the tokens gained less those lost, or only those gained"
    )
    sentences: int | None = option(
        None, "Approximate: read only this many source sentences, evenly spread", minimum=1
    )
    epochs: int = option(
        10, "For tune: passes over the summary", minimum=1, maximum=100, costly=True
    )
    seed: int = option(1, "For tune: seeds the masks and dropout", minimum=0, maximum=2**32 - 1)
    long: LongText = option("windows", "Read long text in overlapping windows, or cut it short")

    @override
    def validate(self) -> None:
        super().validate()
        if self.mode == "help":
            self.refuse("epochs", "seed", unless="mode=tune")
        else:
            self.refuse("precision", unless="mode=help")

    @property
    @override
    def heads(self) -> Mapping[str, Head]:
        return {"model": "masked_lm"}

    @property
    @override
    def needs(self) -> frozenset[Need]:
        return frozenset({"documents"})

    @override
    def outputs(self) -> tuple[Column, ...]:
        return (Column("blanc", -1.0 if self.formula == "relative" else 0.0, empty=0.0),)

    @override
    def check(self, batch: Batch) -> None:
        refuse_long_texts(batch, self.name, references=False)

    @override
    def load(self) -> None:
        require_wordpiece(self.loaded())

    @override
    def words_to_read(
        self, inputs: Sequence[Example], summaries: int, words: int
    ) -> Mapping[str, float]:
        count = cache(lambda documents: sum(len(split_sentences(text)) for text in documents))
        available = (count(row.documents) for row in inputs)
        sentences = sum(min(each, self.sentences or each) for each in available)
        # Each masking is read after the summary, and again after as many full stops.
        passes = 2 * self.gap * sentences * summaries
        return {"model": passes * (words + _WORDS_PER_SENTENCE)}

    @override
    def rewritten_rows(self, batch: Batch) -> dict[str, Collection[int]]:
        rows = super().rewritten_rows(batch)
        # A cache that was written without `special_tokens` has no warning about the query.
        return {**rows, "special_tokens": {*rows["special_tokens"], *rows_with_queries(batch)}}

    @override
    def statistics(self, batch: Batch) -> Floats:
        warn_of_queries(batch)
        scores = np.zeros(len(batch))
        for row, ((neither, gained), (lost, both)) in enumerate(self.counts(batch).tolist()):
            if batch.documents[row] and not neither + gained + lost + both:
                warn_no_content(batch, row, "the sources")
            if self.formula == "improve":
                lost = 0
            scores[row] = (gained - lost) / max(1, neither + gained + lost + both)
        return scores

    def counts(self, batch: Batch) -> Integers:
        """Count each row's masked tokens in a 2 x 2 table: [correct without summary][with it]."""
        model = self.loaded()
        counts = np.zeros((len(batch), 2, 2), np.int64)
        for documents, rows in rows_by_documents(batch).items():
            source = self._sample(self._sentences(model, documents))
            summaries = [self._sentences(model, [batch.summaries[row]]) for row in rows]
            clozes = []
            for row, summary in zip(rows, summaries, strict=True):
                for whose, sentences in (("the summary", summary), ("the source text", source)):
                    ids = list(chain(*sentences))
                    unknown = ids.count(model.tokenizer.unk_token_id)
                    warn_if_unknown(batch, row, whose, unknown, len(ids))
                context = summary if self.mode == "help" else []
                clozes.append(self._clozes(batch, row, source, context))
            counts[rows] = list(self._tables(clozes, summaries))
        return counts

    def _sample(self, source: list[Ids]) -> list[Ids]:
        count = min(self.sentences or len(source), len(source))
        return [source[(2 * step + 1) * len(source) // (2 * count)] for step in range(count)]

    def _clozes(
        self, batch: Batch, row: int, source: list[Ids], summary: list[Ids]
    ) -> list[list[Cloze]]:
        """Return, for each masking of each sentence, a cloze for each window of the summary."""
        model = self.loaded()
        lay_out = truncated if self.long == "truncate" else in_windows
        layouts = [lay_out(sentence, summary, model.window - 2) for sentence in source]
        warn_if_cut(batch, row, "the sources", sum(each.cut_from_sentence for each in layouts))
        warn_if_cut(
            batch, row, "the summary", max((each.cut_from_summary for each in layouts), default=0)
        )
        return [
            [Cloze(context, piece, masked) for context in each.contexts]
            for each in layouts
            for piece in each.pieces
            for masked in maskings(model, piece, self.gap)
        ]

    def _tables(
        self, clozes: list[list[list[Cloze]]], summaries: list[list[Ids]]
    ) -> Iterator[Integers]:
        """Yield each row's counts. Without its summary, only a cloze's length tells rows apart."""
        model = self.loaded()
        filler = (model.tokenizer.convert_tokens_to_ids("."),)
        baselines = [
            [first._replace(context=filler * len(first.context)) for first, *_ in of_row]
            for of_row in clozes
        ]
        helped = chain.from_iterable(chain(*clozes)) if self.mode == "help" else ()
        unaided = aided = predict_masks(model, chain(*baselines, helped))
        for of_row, own_baselines, summary in zip(clozes, baselines, summaries, strict=True):
            if self.mode == "tune":
                whole = tuple(chain(*summary))
                tuned = tuned_on(model, whole, gap=self.gap, epochs=self.epochs, seed=self.seed)
                aided = predict_masks(tuned, chain(*of_row))
            table = np.zeros((2, 2), np.int64)
            for baseline, windows in zip(own_baselines, of_row, strict=True):
                correct, confidence = map(np.array, zip(*(aided[x] for x in windows), strict=True))
                after = correct[confidence.argmax(axis=0), range(correct.shape[1])]
                np.add.at(table, (unaided[baseline].correct.astype(int), after.astype(int)), 1)
            yield table

    @override
    def sentences_of(self, text: str, splitter: Splitter) -> list[str]:
        return split_sentences(unicodedata.normalize("NFKD", text), splitter=splitter)

    def _sentences(self, model: Model, texts: Iterable[str]) -> list[Ids]:
        sentences = [each for text in texts for each in self.sentences_of(text, self.splitter)]
        tokens = tokenize(model, sentences)
        return [tuple(ids[inner].tolist()) for ids, inner in tokens if len(ids[inner])]
