"""Fluency and coherence, from how surprising a language model finds the summary."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from statistics import fmean

import numpy as np

from qmds_metrics.arrays import Floats, Integers, Vectors
from qmds_metrics.models.cache import VectorCache
from qmds_metrics.models.model import Model
from qmds_metrics.models.tokens import Tokens
from qmds_metrics.models.weights import Features
from qmds_metrics.query._analysis import Analysis
from qmds_metrics.text.normalization import encodable
from qmds_metrics.text.sentences import Splitter
from qmds_metrics.text.statements import Statement, split_statements
from qmds_metrics.text.tables import stop_words
from qmds_metrics.text.words import ngrams

FLUENCY_FEATURES = dict.fromkeys(
    ("surprisal", "new_surprisal", "worst_new_surprisal", "abrupt_end", "stutter"), -0.1
)

# Surprisals in nats: that of an ordinary word, and the most that one word can count.
_ORDINARY_SURPRISAL, _MAX_SURPRISAL = 4.0, 14.0

# Flow's bound is high: it detects shuffled sentences, which are rare in the training data.
COHERENCE_FEATURES = {
    "flow": 1.6,
    "reuse": -0.1,
    "disruption": -0.1,
    "order": 0.1,
    "sequence": 0.3,
    "opening": 0.1,
    "lead": 0.6,
    "repetition": -0.1,
}

LANGUAGE_MODEL = "distilbert/distilgpt2"
SURPRISAL_CACHE = VectorCache(8 * 2**20)

PIECE = re.compile(r"\w+|[^\w\s]")

_WINDOW = 512
_NEARBY = 20
_ends_sentence = re.compile(r"""[.!?:]['") ]*$""").search


def fluency_texts(analysis: Analysis) -> list[str]:
    """Return each sentence as the language model reads it."""
    return [as_prose([sentence]) for sentence in analysis.sentences]


def coherence_texts(analysis: Analysis) -> list[str]:
    """Return the whole summary, and then each sentence."""
    return [as_prose(analysis.sentences), *fluency_texts(analysis)]


def fluency_features(analysis: Analysis) -> Features:
    """Measure how odd the function words and punctuation are, each sentence read by itself.

    Content words are left out, since a rare term is no fault of grammar. A word is `new` unless
    the documents have the trigram that ends with it.
    """
    texts = fluency_texts(analysis)
    attested, stops = _attested(analysis.texts, analysis.splitter), stop_words("nltk")
    found = surprisals(analysis.model("language_model"), texts)
    grammar, new, ends = [], [], []
    for text, losses in zip(texts, found, strict=True):
        trigrams = _trigrams(text)
        losses = losses.astype(np.float64).clip(max=_MAX_SURPRISAL)
        functional = np.array([last in stops or not last.isalnum() for *_, last in trigrams])
        unseen = np.array([hash(trigram) not in attested for trigram in trigrams])
        grammar.append(losses[functional].mean())
        new.append(((losses - _ORDINARY_SURPRISAL).clip(0) * functional * unseen).mean())
        ends.append(losses[-1])
    return {
        "surprisal": float(np.mean(grammar)),
        "new_surprisal": float(np.mean(new)),
        "worst_new_surprisal": float(max(new)),
        "abrupt_end": float(np.mean(ends)),
        "stutter": max(_repetition(each.words, 3) for each in analysis.sentences),
    }


def _trigrams(prose: str) -> list[tuple[str, ...]]:
    return ngrams(["", "", *map(str.lower, PIECE.findall(prose))], 3)


@lru_cache(maxsize=4)
def _attested(documents: tuple[str, ...], splitter: Splitter) -> frozenset[int]:
    sentences = (
        sentence for document in documents for sentence in split_statements(document, splitter)
    )
    return frozenset(hash(each) for s in sentences for each in _trigrams(as_prose([s])))


def coherence_features(analysis: Analysis) -> Features:
    """Measure how much context lowers the surprisal, and how the order follows the sources'."""
    texts = coherence_texts(analysis)
    in_context, *alone = surprisals(analysis.model("language_model"), texts)
    by_itself = np.concatenate(alone).astype(np.float64)
    context_gain = by_itself - in_context
    origins = analysis.origins
    transitions = [_transition(analysis, *pair) for pair in pairwise(origins)]
    return {
        "flow": float(context_gain.mean()),
        "reuse": _reuse(texts[1:], by_itself),
        "disruption": float(-context_gain.clip(max=0).mean()),
        "order": fmean(transitions or [1.0]),
        "sequence": _sequence(analysis) if origins else 1.0,
        "opening": 1 / (1 + int(analysis.sources.position[origins[0]])) if origins else 1.0,
        "lead": _lead(analysis),
        "repetition": _repetition(analysis.words, 2),
    }


def _reuse(sentences: list[str], losses: Floats) -> float:
    """Estimate the flow that comes from using rare words again, in whatever order."""
    pieces = [[piece.lower() for piece in PIECE.findall(sentence)] for sentence in sentences]
    frequencies = Counter(piece for sentence in pieces for piece in set(sentence))
    uses = np.array([frequencies[piece] for sentence in pieces for piece in sentence])
    return float(((losses - _ORDINARY_SURPRISAL).clip(0) * (1 - 1 / uses)).mean())


def _sequence(analysis: Analysis) -> float:
    """Return Kendall's tau with the sources' order, over the pairs of nearby sentences.

    Pairs from two documents count as ties.
    """
    document, origins = analysis.sources.document, analysis.origins
    pairs = ((a, b) for at, a in enumerate(origins, 1) for b in origins[at : at + _NEARBY])
    return fmean([np.sign(b - a) * (document[a] == document[b]) for a, b in pairs] or [1.0])


def _lead(analysis: Analysis) -> float:
    """Return how much nearer to the subject the first sentence is than the average one."""
    nearness = analysis.answer_vectors @ analysis.subject
    return float(nearness[0] - nearness.mean())


def _transition(analysis: Analysis, first: int, second: int) -> float:
    """Rate the move from one source sentence to another: moving to the next one is best."""
    if analysis.sources.document[first] != analysis.sources.document[second]:
        return 0.25
    return 0.0 if second <= first else 1.0 if second - first < 3 else 0.5


def _repetition(words: Sequence[str], size: int) -> float:
    """Return the share of the n-grams of this size that repeat an earlier one."""
    phrases = ngrams(words, size)
    return 1 - len(set(phrases)) / len(phrases) if phrases else 0.0


def as_prose(sentences: Sequence[Statement]) -> str:
    """Write sentences as the model expects them: with a capital, and a stop if they have none."""
    closed = (each.plain + ("" if _ends_sentence(each.plain) else ".") for each in sentences)
    return " ".join(re.sub("[a-z]", lambda first: first[0].upper(), s, count=1) for s in closed)


def surprisals(model: Model, texts: Sequence[str]) -> list[Vectors]:
    """Return, for each text, the surprisal in nats of each `PIECE`. Long ones go in windows."""
    return SURPRISAL_CACHE.cached(model, texts, _compute_surprisals)


def _compute_surprisals(model: Model, texts: list[str]) -> list[Vectors]:
    import torch

    encoded = model.tokenizer(
        list(map(encodable, texts)),
        add_special_tokens=False,
        split_special_tokens=True,
        return_offsets_mapping=True,
        verbose=False,
    )
    start = model.tokenizer.bos_token_id or model.tokenizer.eos_token_id
    windows = [
        (row, *window)
        for row, ids in enumerate(encoded["input_ids"])
        for tokens in [Tokens(np.array([start, *ids]), slice(1, len(ids) + 1))]
        for window in tokens.windows(min(_WINDOW, model.window))
    ]

    def run(batch: list[tuple[int, Integers, slice]]) -> Iterable[Vectors]:
        sequences = [ids for _, ids, _ in batch]
        # Nothing follows the last token, so the model need not read it.
        inputs = [ids[:-1] for ids in sequences]
        targets = torch.from_numpy(np.concatenate([ids[1:] for ids in sequences])).to(model.device)
        losses = []
        for rows in model.forward.log_probabilities(inputs, [range(len(ids)) for ids in inputs]):
            wanted, targets = targets[: len(rows)], targets[len(rows) :]
            losses.append(-rows[range(len(rows)), wanted])
            # Freed before the next rows are made, their memory is used again.
            del rows
        borders = np.cumsum(list(map(len, inputs)))[:-1]
        for (_, _, kept), found in zip(
            batch, np.split(torch.cat(losses).cpu().numpy(), borders), strict=True
        ):
            yield np.r_[0, found][kept]

    parts: list[list[Vectors]] = [[] for _ in texts]
    for (row, _, _), part in zip(
        windows, model.map(run, windows, lambda window: len(window[1])), strict=True
    ):
        parts[row].append(part)
    return [
        _by_piece(text, offsets, np.concatenate(part)[1:])
        for text, offsets, part in zip(texts, encoded["offset_mapping"], parts, strict=True)
    ]


def _by_piece(text: str, offsets: list[tuple[int, int]], losses: Vectors) -> Vectors:
    starts = [piece.start() for piece in PIECE.finditer(text)]
    pieces = np.searchsorted(starts, [end - 1 for _, end in offsets], "right") - 1
    return np.bincount(pieces.clip(0), losses, len(starts)).astype(np.float32)
