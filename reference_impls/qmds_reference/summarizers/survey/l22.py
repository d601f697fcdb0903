"""L22: PreQFAS, a fine-tuned abstractive model (Laskar, Hoque and Huang, 2022)."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from statistics import fmean
from typing import Any, Literal

import numpy as np
from typing_extensions import override

from qmds_metrics.arrays import Integers
from qmds_metrics.errors import InputError
from qmds_metrics.example import Example
from qmds_metrics.models.cost import TOKENS_PER_WORD
from qmds_metrics.models.model import Head, Model, TextSettings
from qmds_metrics.models.neural import pooling_option
from qmds_metrics.models.sentence_config import Pooling
from qmds_metrics.models.sentences import SENTENCE_MODEL, embed
from qmds_metrics.options import IMPLIED, option
from qmds_metrics.text.normalization import encodable
from qmds_metrics.text.sentences import split_sentences
from qmds_metrics.text.words import ngrams
from qmds_metrics.word_limits import count_words, stated_limit
from qmds_reference.summarizers.documents import SPLITTER
from qmds_reference.summarizers.parts.networks import Neural
from qmds_reference.summarizers.parts.selection import Selection
from qmds_reference.summarizers.storage import Arrays
from qmds_reference.summarizers.survey._filtering import (
    Passage,
    by_document,
    passage,
    relevance,
    retrieve,
)
from qmds_reference.summarizers.survey._fine_tuning import Schedule, fine_tune, set_weights
from qmds_reference.summarizers.survey._generator import Request, decode
from qmds_reference.summarizers.task import DEFAULT_WORD_LIMIT, Task

_TOKENS_PER_SENTENCE = 40
_MIN_LENGTH_SHARE = 0.7


class L22(Neural):
    """Filters sentences by relevance, and rewrites them with a fine-tuned generator."""

    name = "l22"
    summarizer_version = 2
    tasks_at_once = 32

    variant: Literal["weak", "filter"] = option(
        "weak", "weak summarizes each document and reranks; filter summarizes the whole set at once"
    )
    model: str = option("facebook/bart-large-cnn", "The encoder-decoder", external=True)
    ranker: str = option(
        "cross-encoder/ms-marco-MiniLM-L6-v2", "Scores a sentence for the query", external=True
    )
    matcher: str = option(SENTENCE_MODEL, "Finds paraphrases for weak targets", external=True)
    candidates: int = option(1000, "The best sentences by BM25, which may be read", minimum=1)
    documents: int = option(25, "The most relevant documents, which are summarized", minimum=1)
    training_documents: int = option(25, "Those of a training query, for weak targets", minimum=1)
    target_sentences: int = option(3, "The sentences of a weak target", minimum=1)
    input_tokens: int = option(512, "The most tokens that the generator reads", minimum=16)
    epochs: int = option(10, "Passes of fine-tuning; 0 is zero-shot", minimum=0)
    max_pairs: int | None = option(None, "Train on this many pairs, drawn at random", minimum=1)
    batch_size: int = option(4, "Training pairs in a step", minimum=1)
    rate: float | None = option(None, "AdamW's; by default 3e-4 for T5, else 3e-5", minimum=0)
    mixed_precision: bool = option(False, "Train with matrix products in bfloat16")
    beams: int = option(5, "The width of the beam search", minimum=1)
    pooling: Pooling = pooling_option(IMPLIED)

    @override
    def implied(self) -> Mapping[str, Any]:
        return {"pooling": "declared" if self._uses_matcher else "mean"}

    @override
    def validate(self) -> None:
        super().validate()
        if not self._uses_matcher:
            needs = "variant=weak and epochs is above 0"
            self.refuse("pooling", "matcher", "training_documents", unless=needs)
        if self.variant != "weak":
            self.refuse("documents", "target_sentences", unless="variant=weak")
        if not self.epochs:
            training = ("max_pairs", "batch_size", "rate", "mixed_precision")
            self.refuse(*training, unless="epochs is above 0")

    @property
    @override
    def text_settings(self) -> TextSettings:
        return TextSettings(self.special_tokens, self.pooling)

    @property
    @override
    def heads(self) -> Mapping[str, Head]:
        heads: dict[str, Head] = {"model": "seq2seq", "ranker": "classifier"}
        return heads | {"matcher": "sentence_encoder"} if self._uses_matcher else heads

    @property
    def _uses_matcher(self) -> bool:
        return self.learns and self.variant == "weak"

    @property
    @override
    def learns(self) -> bool:
        return self.epochs > 0

    @property
    @override
    def system(self) -> str:
        return self.label or (self.name if self.learns else f"{self.name}-zero-shot")

    @property
    @override
    def training_signature(self) -> str:
        return replace(self, beams=L22.beams, documents=L22.documents).signature

    @override
    def training_seconds(self, examples: Sequence[Example]) -> float:
        sizes = [size for row in examples for size in self._sizes(row, self.training_documents)]
        if self.variant == "filter":
            sizes = [
                size for size, row in zip(sizes, examples, strict=True) for _ in row.references
            ]
        drawn = min(len(sizes), self.max_pairs or len(sizes)) / max(1, len(sizes))
        # A token passes through half of the network, and the gradient costs two more passes.
        tokens = 3 * self.epochs * drawn * sum(map(sum, sizes)) / 2
        return tokens * self.seconds_per_token("bfloat16" if self.mixed_precision else "float32")

    @override
    def writing_seconds(self, examples: Sequence[Example]) -> float:
        sizes = (size for row in examples for size in self._sizes(row, self.documents))
        tokens = sum(read + self.beams * written for read, written in sizes) / 2
        return tokens * self.seconds_per_token(self.precision)

    def _sizes(self, row: Example, documents: int) -> list[tuple[float, float]]:
        """Estimate the tokens that are read and written for each of a row's inputs."""
        words = list(map(count_words, row.documents))
        written = TOKENS_PER_WORD * (stated_limit(row.fields) or DEFAULT_WORD_LIMIT)
        if self.variant == "filter":
            words = [sum(words)]
        else:
            written = min(written, _TOKENS_PER_SENTENCE * self.target_sentences)
        read = fmean(min(self.input_tokens, TOKENS_PER_WORD * each) for each in words)
        return [(read, written)] * min(documents, len(words))

    @override
    def learn(self, tasks: Iterable[Task], seed: int) -> Arrays:
        pairs = [pair for task in tasks for pair in self.training_pairs(task)]
        if not pairs:
            raise InputError("l22 has too little to learn from: no row has a reference.")
        drawn = np.random.default_rng(seed).permutation(len(pairs))[: self.max_pairs]
        model = self.loaded().trainable_copy(mixed_precision=self.mixed_precision)
        sources, targets = (self._tokens(texts) for texts in zip(*pairs, strict=True))
        usual_rate = 3e-4 if "t5" in model.family else 3e-5
        rate = usual_rate if self.rate is None else self.rate
        schedule = Schedule(self.epochs, self.batch_size, rate, seed)
        return fine_tune(
            model, [(sources[i], targets[i]) for i in drawn], schedule, self.checkpoint
        )

    @override
    def restore(self, learned: Arrays) -> Model:
        model = self.loaded().trainable_copy()
        set_weights(model, learned)
        model.finish_training(self.precision)
        return model

    def training_pairs(self, task: Task) -> Iterator[tuple[str, str]]:
        """Yield the generator's inputs for a topic, each with the text that it should write."""
        references = [reference for reference in task.references if reference.strip()]
        for each in self._passages(task, self.training_documents) if references else ():
            if self.variant == "weak":
                order = self._by_relevance(task.query, each.sentences)
                best = [each.sentences[index] for index in order[: self.target_sentences]]
                yield each.prompt, weak_target(self.loaded("matcher"), best, references)
            else:
                yield from ((each.prompt, reference) for reference in references)

    @override
    def write(self, task: Task) -> str:
        return self.write_all([task])[0]

    @override
    def write_all(self, tasks: Sequence[Task]) -> list[str]:
        model: Model = self.learned or self.loaded()
        requests = [self._requests(model, task) for task in tasks]
        outputs = iter(decode(model, list(chain.from_iterable(requests)), self.beams))
        return [
            self._assemble(task, [each for _ in own for each in _whole_sentences(next(outputs))])
            for task, own in zip(tasks, requests, strict=True)
        ]

    def _requests(self, model: Model, task: Task) -> list[Request]:
        prompts = self._tokens([each.prompt for each in self._passages(task, self.documents)])
        budget = task.word_limit * TOKENS_PER_WORD
        most = budget if len(prompts) == 1 else _TOKENS_PER_SENTENCE * self.target_sentences
        most = min(most, budget, model.window - 2)
        # Trained on short targets, a model stops early; the inputs must fill the budget together.
        fewest = _MIN_LENGTH_SHARE * min(budget / len(prompts), most)
        return [Request(ids, int(min(fewest, len(ids) / 2)), math.ceil(most)) for ids in prompts]

    def _assemble(self, task: Task, sentences: list[str]) -> str:
        """Fill the budget, by relevance if the sentences are pooled, with no trigram twice."""
        scores = -np.arange(len(sentences), dtype=float)
        if self.variant == "weak" and sentences:
            scores = relevance(self.loaded("ranker"), task.query, sentences)
        trigrams = [set(ngrams(sentence.lower().split(), 3)) for sentence in sentences]
        selection = Selection(sentences, task.word_limit)
        while (index := selection.best(scores)) is not None:
            selection.add(index)
            selection.available &= [trigrams[index].isdisjoint(other) for other in trigrams]
        return selection.text

    def _passages(self, task: Task, documents: int) -> list[Passage]:
        """Return an input for each of the most relevant documents or, for `filter`, one for all."""
        rows = retrieve(task)[: self.candidates]
        if self.variant == "weak":
            groups = by_document(task, rows)[:documents]
        else:
            texts = [task.documents.sentences[row] for row in rows]
            # In cross-validation, a query is ranked for its own summary and for every other fold.
            key = ("l22", self.loaded("ranker"), task.query, self.candidates)
            order = task.documents.shared(key, lambda: self._by_relevance(task.query, texts))
            groups = [[rows[index] for index in order]]
        return [passage(task, group, self.loaded(), self._window) for group in groups]

    def _by_relevance(self, query: str, sentences: Sequence[str]) -> Integers:
        return np.argsort(-relevance(self.loaded("ranker"), query, sentences), kind="stable")

    @property
    def _window(self) -> int:
        return min(self.input_tokens, self.loaded().window)

    def _tokens(self, texts: Sequence[str]) -> list[list[int]]:
        valid = list(map(encodable, texts))
        found = self.loaded().tokenizer(valid, truncation=True, max_length=self._window)
        return list(found["input_ids"])


def weak_target(matcher: Model, sentences: Sequence[str], references: Sequence[str]) -> str:
    """Replace each sentence by the closest sentence of the references that is still unused."""
    pool = list(
        dict.fromkeys(
            each for text in references for each in split_sentences(text, splitter=SPLITTER)
        )
    )
    cosines = embed(matcher, sentences) @ embed(matcher, pool).T
    used: list[int] = []
    for row in cosines[: len(pool)]:
        row[used] = -np.inf
        used.append(int(row.argmax()))
    return " ".join(pool[index] for index in sorted(used))


def _whole_sentences(output: str) -> list[str]:
    """Return an output's sentences, without one that the token limit broke off."""
    sentences = [" ".join(each.split()) for each in split_sentences(output, splitter=SPLITTER)]
    broken = len(sentences) > 1 and sentences[-1][-1] not in '.!?"”)]'
    return sentences[:-1] if broken else sentences
