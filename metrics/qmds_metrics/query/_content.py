"""The qualities of a summary's content that need no fitted weights.

Each pair of thresholds below is the range that `ramp` maps to 0-1.
"""

from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from qmds_metrics.arrays import Floats, Vectors
from qmds_metrics.models.nli import CONTRADICTION, Pair
from qmds_metrics.query._analysis import Analysis, ramp, stable_argmax
from qmds_metrics.query._sources import PREPARED_SOURCES
from qmds_metrics.text.statements import as_statements
from qmds_metrics.text.words import ngrams

QUOTE_WORDS = 120
# A shorter quote is a sentence or two, such as an extractive summarizer picks.
_PASSAGE_WORDS = 60
_COPIED_NGRAM = 8
_LONGEST_SKIP = 50

_DISTINCT_COSINE, _REPEAT_COSINE = 0.6, 0.95
_REPORT_REPEAT_FROM = 0.6
_SENTENCES_AT_ONCE = 256

_ENOUGH_DOCUMENTS = 4
_ATTRIBUTION_TEMPERATURE = 0.05
_UNUSED_COSINE, _USED_COSINE = 0.3, 0.6
_SAME_SUBJECT = 0.7
_UNDISPUTED, _DISPUTED = 0.8, 0.98


def non_redundancy(analysis: Analysis) -> float:
    """Return the share of the words that repeat neither an earlier sentence nor a phrase."""
    seen: set[tuple[str, ...]] = set()
    repeated = []
    for index, alike in enumerate(_likeness_to_earlier(analysis.vectors)):
        phrases = ngrams(analysis.sentences[index].words, 3)
        in_words = 1 - len(set(phrases) - seen) / len(phrases) if phrases else 0.0
        seen.update(phrases)
        repeated.append(max(in_words, alike.max()))
        repeats = alike.max() >= _REPORT_REPEAT_FROM
        analysis.entries[index]["repeats"] = stable_argmax(alike) if repeats else None
    return float(1 - np.average(repeated, weights=analysis.lengths))


def _likeness_to_earlier(vectors: Vectors) -> Iterator[Floats]:
    """Yield how like each earlier sentence each one is. All at once could take gigabytes."""
    for start in range(0, len(vectors), _SENTENCES_AT_ONCE):
        end = start + _SENTENCES_AT_ONCE
        cosines = np.tril(vectors[start:end] @ vectors[:end].T, start - 1)
        yield from ramp(cosines, _DISTINCT_COSINE, _REPEAT_COSINE)


def synthesis(analysis: Analysis) -> float:
    """Return the breadth of the documents used, less the share of the summary in dispute."""
    disputed = float(np.average(_contradictions(analysis), weights=analysis.lengths))
    return _breadth(analysis) * (1 - disputed)


def _breadth(analysis: Analysis) -> float:
    """Compare the effective number of documents used with the number that have content."""
    documents_with_text, starts = np.unique(analysis.sources.document, return_index=True)
    nearest = np.maximum.reduceat(analysis.similarity, starts, axis=1).astype(np.float64)
    shares = np.exp(nearest / _ATTRIBUTION_TEMPERATURE)
    shares /= shares.sum(axis=1, keepdims=True)
    grounded = ramp(nearest.max(axis=1), _UNUSED_COSINE, _USED_COSINE)

    content_shares = np.zeros(len(analysis.documents))
    for weight, documents in zip(analysis.content.weights, analysis.content.documents, strict=True):
        content_shares[documents] += weight / len(documents)
    used = analysis.lengths @ shares
    wanted = min(_effective_number(content_shares[documents_with_text]), _ENOUGH_DOCUMENTS)
    breadth = min(1, _effective_number(used) / wanted)
    return breadth * float(np.average(grounded, weights=analysis.lengths))


def _effective_number(amounts: Floats) -> float:
    """The inverse of Simpson's index: n for n equal amounts."""
    return float(amounts.sum() ** 2 / (amounts**2).sum())


def synthesis_pairs(analysis: Analysis) -> list[Pair]:
    """Pair each sentence with the closest one in another document, if that is on its subject."""
    known = analysis.sources.sentences
    return [
        (known[counterpart].plain, analysis.sentences[index].plain)
        for index, counterpart in _counterparts(analysis).items()
    ]


def _counterparts(analysis: Analysis) -> dict[int, int]:
    sources, counterparts = analysis.sources, {}
    for index, origin in enumerate(analysis.origins):
        elsewhere = sources.document != sources.document[origin]
        counterpart = stable_argmax(np.where(elsewhere, analysis.closeness[index], -1))
        differs = not analysis.sentences[index].is_copy_of(sources.sentences[counterpart])
        if differs and analysis.closeness[index, counterpart] >= _SAME_SUBJECT:
            counterparts[index] = counterpart
    return counterparts


def _contradictions(analysis: Analysis) -> Floats:
    """Rate how far each sentence is contradicted by the closest one in another document."""
    counterparts, probabilities = _counterparts(analysis), np.zeros(len(analysis.sentences))
    answers = analysis.infer(synthesis_pairs(analysis))
    probabilities[list(counterparts)] = np.exp(answers[:, CONTRADICTION])
    disputes = ramp(probabilities, _UNDISPUTED, _DISPUTED)
    for index, entry in enumerate(analysis.entries):
        disputed = disputes[index] > 0.5
        entry["contradicted_by"] = analysis.passage([counterparts[index]]) if disputed else None
    return disputes


def quotes(analysis: Analysis) -> list[int]:
    """Return the number of copied words in each passage that follows the documents' own order.

    A passage may skip a little, since pasted text has headings and questions that are no claims.
    """
    known, lengths = _phrases(analysis.texts), []
    place, previous = -_LONGEST_SKIP - 1, -_COPIED_NGRAM
    for start, phrase in enumerate(ngrams(analysis.words, _COPIED_NGRAM)):
        if places := known.get(hash(phrase)):
            following = places[bisect_right(places, place) % len(places)]
            if not 0 < following - place <= _LONGEST_SKIP:
                lengths.append(0)
            lengths[-1] += min(_COPIED_NGRAM, start - previous)
            place, previous = following, start
    return lengths


def own_words(analysis: Analysis) -> float:
    """Return 1 for a summary in its own words, and 0.5 for one that only quotes."""
    return 1 - min(1, sum(quotes(analysis)) / len(analysis.words)) / 2


def padding(analysis: Analysis) -> float:
    """Return the share of the words that echo the query or are pasted beyond `QUOTE_WORDS`."""
    passages = sum(length for length in quotes(analysis) if length >= _PASSAGE_WORDS)
    pasted = max(0, passages - QUOTE_WORDS)
    return min(1.0, (pasted + float(analysis.lengths @ analysis.echoes)) / len(analysis.words))


@lru_cache(maxsize=PREPARED_SOURCES)
def _phrases(documents: tuple[str, ...]) -> dict[int, list[int]]:
    """Return the places of each n-gram, by its hash."""
    words = [word for document in as_statements(documents) for word in document.words]
    places: dict[int, list[int]] = {}
    for place, phrase in enumerate(ngrams(words, _COPIED_NGRAM)):
        places.setdefault(hash(phrase), []).append(place)
    return places
