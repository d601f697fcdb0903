"""L22: PreQFAS, a fine-tuned abstractive model (Laskar, Hoque and Huang, 2022)."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, Literal

import numpy as np
from typing_extensions import override

from qmds_metrics.errors import InputError
from qmds_metrics.models.model import Head, Model, TextSettings
from qmds_metrics.models.neural import pooling_option
from qmds_metrics.models.sentence_config import Pooling
from qmds_metrics.models.sentences import SENTENCE_MODEL, embed
from qmds_metrics.options import IMPLIED, option
from qmds_metrics.text.normalization import encodable
from qmds_metrics.text.sentences import split_sentences
from qmds_metrics.text.words import ngrams
from qmds_reference.summarizers.documents import SPLITTER
from qmds_reference.summarizers.parts.networks import Neural
from qmds_reference.summarizers.parts.selection import Selection
from qmds_reference.summarizers.survey._filtering import Passage, passages, relevance
from qmds_reference.summarizers.survey._generator import Request, decode, fine_tune
from qmds_reference.summarizers.task import Task

_TOKENS_PER_WORD = 1.4
_TOKENS_PER_SENTENCE = 40
_MIN_LENGTH_SHARE = 0.7


class L22(Neural):
    """Filters sentences by relevance, and rewrites them with a fine-tuned generator."""

    name = "l22"
    tasks_at_once = 32

    variant: Literal["weak", "filter"] = option(
        "weak", "weak summarizes each document and reranks; filter summarizes the whole set at once"
    )
    model: str = option("facebook/bart-large-cnn", "The encoder-decoder", external=True)
    ranker: str = option(
        "cross-encoder/ms-marco-MiniLM-L6-v2", "Scores a sentence for the query", external=True
    )
    matcher: str = option(SENTENCE_MODEL, "Finds paraphrases for weak targets", external=True)
    candidates: int = option(1000, "The best sentences by BM25, which are ranked", minimum=1)
    documents: int = option(25, "The most relevant documents, which are summarized", minimum=1)
    target_sentences: int = option(3, "The sentences of a weak target", minimum=1)
    input_tokens: int = option(512, "The most tokens that the generator reads", minimum=16)
    epochs: int = option(10, "Passes of fine-tuning; 0 is zero-shot", minimum=0)
    max_pairs: int | None = option(None, "Train on this many pairs, drawn at random", minimum=1)
    batch_size: int = option(4, "Training pairs in a step", minimum=1)
    rate: float | None = option(None, "AdamW's; by default 3e-4 for T5, else 3e-5", minimum=0)
    beams: int = option(5, "The width of the beam search", minimum=1)
    pooling: Pooling = pooling_option(IMPLIED)

    @override
    def implied(self) -> Mapping[str, Any]:
        return {"pooling": "declared" if self._uses_matcher else "mean"}

    @override
    def validate(self) -> None:
        super().validate()
        if not self._uses_matcher:
            self.refuse("pooling", unless="variant=weak and epochs is above 0")
        if self.variant != "weak":
            self.refuse("matcher", "documents", "target_sentences", unless="variant=weak")
        if not self.epochs:
            self.refuse("matcher", "max_pairs", "batch_size", "rate", unless="epochs is above 0")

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

    @override
    def learn(self, tasks: Iterable[Task], seed: int) -> Any:
        pairs = [pair for task in tasks for pair in self.training_pairs(task)]
        if not pairs:
            raise InputError("l22 has too little to learn from: no row has a reference.")
        drawn = np.random.default_rng(seed).permutation(len(pairs))[: self.max_pairs]
        pairs = [pairs[index] for index in drawn]
        model = self.loaded().trainable_copy()
        sources, targets = (self._tokens(model, texts) for texts in zip(*pairs, strict=True))
        usual_rate = 3e-4 if "t5" in model.network.config.model_type else 3e-5
        rate = usual_rate if self.rate is None else self.rate
        fine_tune(model, sources, targets, self.epochs, self.batch_size, rate, seed)
        model.finish_training(self.precision)
        return model

    def training_pairs(self, task: Task) -> Iterator[tuple[str, str]]:
        """Yield the generator's inputs for a topic, each with the text that it should write."""
        references = [reference for reference in task.references if reference.strip()]
        for passage in self._passages(task) if references else ():
            if self.variant == "weak":
                best = passage.ranked[: self.target_sentences]
                yield passage.prompt, weak_target(self.loaded("matcher"), best, references)
            else:
                yield from ((passage.prompt, reference) for reference in references)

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
        prompts = self._tokens(model, [passage.prompt for passage in self._passages(task)])
        budget = task.word_limit * _TOKENS_PER_WORD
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

    def _passages(self, task: Task) -> list[Passage]:
        generator = self.loaded()
        return passages(
            task,
            self.loaded("ranker"),
            generator.tokenizer,
            candidates=self.candidates,
            tokens=min(self.input_tokens, generator.window),
            documents=self.documents if self.variant == "weak" else None,
        )

    def _tokens(self, model: Model, texts: Sequence[str]) -> list[list[int]]:
        limit = min(self.input_tokens, model.window)
        found = model.tokenizer(list(map(encodable, texts)), truncation=True, max_length=limit)
        return list(found["input_ids"])


def weak_target(matcher: Model, sentences: Sequence[str], references: Sequence[str]) -> str:
    """Replace each sentence by the closest sentence of the references that is still unused."""
    pool = list(
        dict.fromkeys(each for text in references for each in split_sentences(text, splitter=SPLITTER))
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
