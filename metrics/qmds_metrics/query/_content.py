"""The qualities of a summary's content that need no fitted weights.

Each pair of thresholds below is the range that `ramp` maps to 0-1.
"""

import numpy as np

from qmds_metrics.arrays import Floats, unit_length
from qmds_metrics.models.nli import CONTRADICTION, Pair
from qmds_metrics.query._analysis import Analysis, MissedContent, ramp, stable_argmax
from qmds_metrics.text.words import ngrams

_OFF_TOPIC_COSINE, _ON_TOPIC_COSINE = 0.0, 0.9

_UNCOVERED_COSINE, _COVERED_COSINE = 0.5, 0.95
_MISSED_BELOW = 0.5
_MISSED_SHOWN = 5

_DISTINCT_COSINE, _REPEAT_COSINE = 0.6, 0.95
_REPORT_REPEAT_FROM = 0.6

_ENOUGH_DOCUMENTS = 4
_ATTRIBUTION_TEMPERATURE = 0.05
_UNUSED_COSINE, _USED_COSINE = 0.3, 0.6
_SAME_SUBJECT = 0.7
_UNDISPUTED, _DISPUTED = 0.8, 0.98


def relevance(analysis: Analysis) -> float:
    """Return 0.4 s + 0.4 w + 0.2 t, for how much the summary is about the query.

    s is the query's mean similarity to the sentences, w its similarity to the whole summary, and t
    the share of its terms that the summary uses. A sentence that only echoes the query counts as 0.
    """
    assert analysis.query
    query, answers = analysis.query_vector, analysis.answer_vectors
    by_sentence = ramp(answers @ query, _OFF_TOPIC_COSINE, _ON_TOPIC_COSINE)
    each = np.average(by_sentence, weights=analysis.lengths)
    whole = ramp(unit_length(answers.sum(axis=0)) @ query, _OFF_TOPIC_COSINE, _ON_TOPIC_COSINE)
    used = len(analysis.query.terms & analysis.answer_terms) / max(1, len(analysis.query.terms))
    return float(0.4 * each + 0.4 * whole + 0.2 * used)


def coverage(analysis: Analysis) -> float:
    """Return the weighted share of the content that the summary has, in its terms or in meaning."""
    sources, content = analysis.sources, analysis.content
    answers = [index for index, echo in enumerate(analysis.echoes) if not echo]
    asked = analysis.query.terms if analysis.query else frozenset()
    items = [sources.sentences[index].terms - asked for index in content.indices]
    in_terms = [len(terms & analysis.answer_terms) / max(1, len(terms)) for terms in items]
    nearest = analysis.similarity[answers][:, content.indices].max(axis=0, initial=0)
    in_meaning = ramp(nearest, _UNCOVERED_COSINE, _COVERED_COSINE)
    covered = np.maximum(in_terms, in_meaning)

    by_weight = np.argsort(-content.weights.round(6), kind="stable")
    analysis.explanation["missed"] = [
        MissedContent(
            **sources.passage(content.indices[item]),
            weight=round(float(content.weights[item]), 4),
            documents=list(content.documents[item]),
        )
        for item in by_weight[covered[by_weight] < _MISSED_BELOW][:_MISSED_SHOWN]
    ]
    return float(content.weights @ covered)


def non_redundancy(analysis: Analysis) -> float:
    """Return the share of the words that repeat neither an earlier sentence nor a phrase."""
    with_earlier = np.tril(analysis.vectors @ analysis.vectors.T, -1)
    alike = ramp(with_earlier, _DISTINCT_COSINE, _REPEAT_COSINE)
    seen: set[tuple[str, ...]] = set()
    repeated = []
    for index, sentence in enumerate(analysis.sentences):
        phrases = ngrams(sentence.words, 3)
        in_words = 1 - len(set(phrases) - seen) / len(phrases) if phrases else 0.0
        seen.update(phrases)
        repeated.append(max(in_words, alike[index].max()))
        repeats = alike[index].max() >= _REPORT_REPEAT_FROM
        analysis.explanation["sentences"][index]["repeats"] = (
            stable_argmax(alike[index]) if repeats else None
        )
    return float(1 - np.average(repeated, weights=analysis.lengths))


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


def synthesis_pairs(analysis: Analysis) -> dict[int, Pair]:
    """Pair each sentence with the closest one in another document, if that is on its subject."""
    known = analysis.sources.sentences
    return {
        index: (known[counterpart].plain, analysis.sentences[index].plain)
        for index, counterpart in _counterparts(analysis).items()
    }


def _counterparts(analysis: Analysis) -> dict[int, int]:
    sources, counterparts = analysis.sources, {}
    for index, origin in enumerate(analysis.origins):
        elsewhere = sources.document != sources.document[origin]
        counterpart = stable_argmax(np.where(elsewhere, analysis.closeness[index], -1))
        differs = sources.sentences[counterpart].words != analysis.sentences[index].words
        if differs and analysis.closeness[index, counterpart] >= _SAME_SUBJECT:
            counterparts[index] = counterpart
    return counterparts


def _contradictions(analysis: Analysis) -> Floats:
    """Rate how far each sentence is contradicted by the closest one in another document."""
    sources, counterparts = analysis.sources, _counterparts(analysis)
    pairs = synthesis_pairs(analysis)
    probabilities = np.zeros(len(analysis.sentences))
    probabilities[list(pairs)] = analysis.infer(list(pairs.values()))[:, CONTRADICTION]
    disputes = ramp(probabilities, _UNDISPUTED, _DISPUTED)
    for index, entry in enumerate(analysis.explanation["sentences"]):
        disputed = disputes[index] > 0.5
        entry["contradicted_by"] = sources.passage(counterparts[index]) if disputed else None
    return disputes
