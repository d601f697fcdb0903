"""QAEval's two steps: generating questions about a reference, and answering them from a text."""

import re
import string
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np
from cachetools import LRUCache

from qmds_metrics.arrays import Integers, Vectors
from qmds_metrics.models.model import Model
from qmds_metrics.models.parser import Parser, sentences_to_parse
from qmds_metrics.text.normalization import encodable
from qmds_metrics.text.sentences import Splitter

AnswerKind = Literal["chunks", "maximal", "entities", "all"]

Pair = tuple[str, str]
"""A question, and the text from which to answer it."""

DEFAULT_PROMPT = (
    "Given the passage and the answer, generate a question. "
    "Passage: {before}{answer}{after} Answer: {answer} Question:"
)

_MAX_PHRASE_TOKENS = 7
_MAX_QUESTION_TOKENS = 64
_LEAST_ROUND_TRIP_F1 = 0.5
_PLACEHOLDER = re.compile(r"\{(before|answer|after)\}")

_WINDOW = 384
_WINDOWS_AT_ONCE = 4096
_MAX_ANSWER_TOKENS = 30
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(a|an|the)\b")


class Question(NamedTuple):
    """A question, and the reference's answer to it."""

    text: str
    answer: str


@dataclass(frozen=True)
class QuestionSettings:
    """How questions are generated. A `checker` keeps only those that the reference answers."""

    parser: Parser
    splitter: Splitter
    answers: AnswerKind
    generator: Model
    prompt: str
    beams: int
    checker: Model | None


Questions = tuple[Question, ...]

QUESTION_CACHE: LRUCache[tuple[str, QuestionSettings], Questions] = LRUCache(8192)
_CACHE_LOCK = threading.Lock()


def questions_about(references: Iterable[str], settings: QuestionSettings) -> dict[str, Questions]:
    """Return each reference's questions. They are made once, whatever else is being scored."""
    keys = {reference: (reference, settings) for reference in references}
    with _CACHE_LOCK:
        found = {each: QUESTION_CACHE[key] for each, key in keys.items() if key in QUESTION_CACHE}
        missing = [reference for reference in keys if reference not in found]
        for reference, questions in zip(missing, _new_questions(missing, settings), strict=True):
            found[reference] = QUESTION_CACHE[keys[reference]] = questions
    return found


def _new_questions(references: list[str], settings: QuestionSettings) -> list[Questions]:
    split = [sentences_to_parse(reference, settings.splitter) for reference in references]
    phrases = [
        (number, phrase)
        for number, sentences in enumerate(split)
        for sentence in settings.parser.parse(sentences)
        for phrase in answer_phrases(sentence, settings.answers)
    ]
    texts = _generate([_fill_prompt(settings, phrase) for _, phrase in phrases], settings)
    asked = [
        (number, Question(text, phrase.text))
        for (number, phrase), text in zip(phrases, texts, strict=True)
        if text
    ]
    if settings.checker:
        pairs = [(question.text, " ".join(split[number])) for number, question in asked]
        found = find_answers(settings.checker, pairs)
        asked = [
            (number, question)
            for (number, question), pair in zip(asked, pairs, strict=True)
            if score_answer(found[pair], question.answer)[0] >= _LEAST_ROUND_TRIP_F1
        ]
    questions: list[list[Question]] = [[] for _ in references]
    for number, question in asked:
        questions[number].append(question)
    return list(map(tuple, questions))


def answer_phrases(sentence: Any, kind: AnswerKind) -> list[Any]:
    """Return the spans of a parsed sentence to ask questions about."""
    spans = {
        "chunks": list(sentence.noun_chunks),
        "maximal": list(_maximal_phrases(sentence)),
        "entities": list(sentence.ents),
    }
    chosen = [span for each in spans if kind in (each, "all") for span in spans[each]]
    distinct = {(span.start, span.end): span for span in chosen if answer_tokens(span.text)}
    return [distinct[position] for position in sorted(distinct)]


def _maximal_phrases(sentence: Any) -> Iterator[Any]:
    """Yield each noun with all that depends on it, if that is short and in no other such span."""
    pending = [each.root for each in sentence.sents]
    while pending:
        token = pending.pop()
        span = sentence[token.left_edge.i : token.right_edge.i + 1]
        if token.pos_ in ("NOUN", "PROPN") and len(span) <= _MAX_PHRASE_TOKENS:
            yield span
        else:
            pending += token.children


def _fill_prompt(settings: QuestionSettings, phrase: Any) -> str:
    text = phrase.doc.text
    before, after = text[: phrase.start_char], text[phrase.end_char :]
    parts = {"before": before, "answer": phrase.text, "after": after}
    escape = settings.generator.escape
    return _PLACEHOLDER.sub(lambda match: escape(parts[match[1]]), settings.prompt)


def _generate(prompts: list[str], settings: QuestionSettings) -> list[str]:
    model, distinct = settings.generator, list(dict.fromkeys(prompts))
    if not distinct:
        return []
    encoded = model.prompt_tokenizer(distinct, truncation=True, max_length=model.window)
    written = model.search(encoded["input_ids"], settings.beams, _MAX_QUESTION_TOKENS)
    questions = dict(zip(distinct, model.decode(written), strict=True))
    return [questions[prompt] for prompt in prompts]


class _Window(NamedTuple):
    """A question with one part of the text. `positions` says where the text's tokens are."""

    pair: Pair
    ids: Integers
    segments: Integers | None
    positions: Integers
    offsets: Integers


class _Span(NamedTuple):
    """A window's best span, in characters, with its score and the score of not answering."""

    score: float
    start: int
    stop: int
    null_score: float


def find_answers(reader: Model, pairs: Iterable[Pair]) -> dict[Pair, str | None]:
    """Return each question's best span of its text, or `None` unless it beats not answering."""
    import torch

    def read(batch: list[_Window]) -> Iterator[_Span]:
        ids = [window.ids for window in batch]
        segments = [window.segments for window in batch if window.segments is not None]
        # The first token stands for "no answer".
        positions = [np.r_[0, window.positions] for window in batch]
        logits = torch.cat(list(reader.forward.logits(ids, positions, segments or None)))
        borders = np.cumsum(list(map(len, positions)))[:-1]
        return map(_best_span, batch, np.split(logits.cpu().numpy(), borders))

    spans: dict[Pair, list[_Span]] = {pair: [] for pair in pairs}
    all_windows = (window for pair in spans for window in _windows(reader, pair))
    while windows := list(islice(all_windows, _WINDOWS_AT_ONCE)):
        found = reader.map(read, windows, lambda window: len(window.ids))
        for window, span in zip(windows, found, strict=True):
            spans[window.pair].append(span)
    return {pair: _best_answer(each, pair[1]) for pair, each in spans.items()}


def answer_tokens(answer: str) -> list[str]:
    """Split an answer into lower-case words, without punctuation and articles."""
    return _ARTICLE.sub(" ", answer.lower().translate(_NO_PUNCTUATION)).split()


def score_answer(answer: str | None, expected: str) -> tuple[float, float, float]:
    """Return an answer's token F1, whether it is an exact match, and whether it was given."""
    if answer is None:
        return 0.0, 0.0, 0.0
    given, wanted = answer_tokens(answer), answer_tokens(expected)
    common = (Counter(given) & Counter(wanted)).total()
    return 2 * common / (len(given) + len(wanted)), float(given == wanted), 1.0


def _windows(reader: Model, pair: Pair) -> Iterator[_Window]:
    tokenizer, size, (question, text) = reader.tokenizer, min(_WINDOW, reader.window), pair
    # A question keeps 64 tokens at most, and windows overlap by 128.
    spans = tokenizer(question, add_special_tokens=False, return_offsets_mapping=True)
    kept = spans["offset_mapping"][: size // 6]
    encoded = tokenizer(
        question[: kept[-1][1] if kept else 0],
        encodable(text),
        truncation="only_second",
        max_length=size,
        stride=size // 3,
        return_overflowing_tokens=True,
    )
    for each in encoded.encodings:
        positions = np.flatnonzero([side == 1 for side in each.sequence_ids])
        segments = np.array(each.type_ids) if "token_type_ids" in encoded else None
        if len(positions):
            yield _Window(pair, np.array(each.ids), segments, positions, np.array(each.offsets))


def _best_span(window: _Window, logits: Vectors) -> _Span:
    """Choose a span, given the start and end logits of the first token and then of the text's."""
    starts, ends = logits[1:].T
    positions = window.positions
    lengths = positions[None, :] - positions[:, None] + 1
    allowed = (lengths >= 1) & (lengths <= _MAX_ANSWER_TOKENS)
    scores = np.where(allowed, starts[:, None] + ends[None, :], -np.inf)
    first, last = positions[list(np.unravel_index(scores.argmax(), scores.shape))]
    start, stop = int(window.offsets[first, 0]), int(window.offsets[last, 1])
    return _Span(float(scores.max()), start, stop, float(logits[0].sum()))


def _best_answer(spans: list[_Span], text: str) -> str | None:
    if not spans:
        return None
    best = max(spans, key=lambda span: span.score)
    answered = best.score > min(span.null_score for span in spans)
    return text[best.start : best.stop].strip() if answered else None
