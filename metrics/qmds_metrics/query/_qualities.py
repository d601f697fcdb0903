"""The qualities, what each needs, and how they make the columns."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from statistics import fmean
from typing import Literal, NamedTuple, get_args

from qmds_metrics.models.nli import Pair, infer
from qmds_metrics.models.weights import Features, Weights
from qmds_metrics.query import _answering, _content, _language, _support
from qmds_metrics.query._analysis import Analysis, Evidence
from qmds_metrics.query._sources import vectors_of

ColumnName = Literal[
    "relevance",
    "coverage",
    "synthesis",
    "non_redundancy",
    "consistency",
    "supported",
    "abstained",
    "fluency",
    "coherence",
    "overall",
]
COLUMNS: tuple[ColumnName, ...] = get_args(ColumnName)

# Added to each quality, so that one zero does not hide the rest.
SMOOTHING = 0.05


class Quality(NamedTuple):
    """One part of `overall`. All but `own_words` are columns too.

    Attributes:
        measure: Returns a summary's score or, if the quality is learned, its features.
        models: The options that name the models which it runs.
        needs_documents: Whether it is meaningless without them.
        inapplicable: Returns a warning's code and message for a row to which it does not apply.
        without_claims: Its score for a summary that only abstains, unless that is measured.
        without_documents: Its score after an empty retrieval, unless that is measured.
        entailments: Returns the pairs that it will give to the entailment model.
        questions: Returns those for the answer model.
        texts: Returns the texts for the language model.
    """

    measure: Callable[[Analysis], float | Features]
    models: tuple[str, ...]
    needs_documents: bool = True
    inapplicable: Callable[[Analysis], tuple[str, str] | None] = lambda _: None
    without_claims: float | None = None
    without_documents: float | None = None
    entailments: Callable[[Analysis], list[Pair]] = lambda _: []
    questions: Callable[[Analysis], list[Pair]] = lambda _: []
    texts: Callable[[Analysis], list[str]] = lambda _: []


def _no_query(analysis: Analysis) -> tuple[str, str] | None:
    message = "With no query, the summary is judged as a generic one and relevance is left out"
    return None if analysis.query else ("no-query", message)


def _one_document(analysis: Analysis) -> tuple[str, str] | None:
    if analysis.documents and analysis.sources.document[0] == analysis.sources.document[-1]:
        return "one-document", "With one document, synthesis is left out"
    return None


def _evidence_pairs(analysis: Analysis) -> list[Pair]:
    return _support.pairs_of(_support.all_evidence(analysis))


QUALITIES = {
    "relevance": Quality(
        _answering.relevance_features,
        ("encoder", "answer_model"),
        needs_documents=False,
        inapplicable=_no_query,
        without_claims=0.0,
        questions=_answering.answer_pairs,
    ),
    "coverage": Quality(
        _answering.coverage_features,
        ("encoder", "nli_model", "answer_model"),
        without_claims=0.0,
        without_documents=0.0,
        entailments=_evidence_pairs,
        questions=_answering.content_pairs,
    ),
    "synthesis": Quality(
        _content.synthesis,
        ("encoder", "nli_model"),
        inapplicable=_one_document,
        without_claims=0.0,
        without_documents=0.0,
        entailments=_content.synthesis_pairs,
    ),
    "non_redundancy": Quality(_content.non_redundancy, ("encoder",), needs_documents=False),
    "consistency": Quality(
        _support.consistency_features,
        ("encoder", "nli_model"),
        without_claims=1.0,
        without_documents=0.0,
        entailments=_evidence_pairs,
    ),
    "fluency": Quality(
        _language.fluency_features,
        ("language_model",),
        needs_documents=False,
        texts=_language.fluency_texts,
    ),
    "coherence": Quality(
        _language.coherence_features,
        ("encoder", "language_model"),
        texts=_language.coherence_texts,
    ),
    "own_words": Quality(_content.own_words, ()),
}
FEATURES: dict[str, Features] = {
    "support": _support.SUPPORT_FEATURES,
    "consistency": _support.CONSISTENCY_FEATURES,
    "relevance": _answering.RELEVANCE_FEATURES,
    "coverage": _answering.COVERAGE_FEATURES,
    "fluency": _language.FLUENCY_FEATURES,
    "coherence": _language.COHERENCE_FEATURES,
    # Rated summaries seldom miss the question, invent or only copy, so ratings understate these.
    "overall": dict.fromkeys(QUALITIES, 0.01)
    | {"relevance": 0.35, "synthesis": 0.06, "consistency": 0.1, "own_words": 0.12},
}
"""Each learned model's features, with a bound that sets each weight's sign and least size."""


class Measures(NamedTuple):
    """A summary before any weights are applied.

    Attributes:
        qualities: The score or the features of each quality that applies.
        evidence: For `consistency`, that of each claim.
        claims: For `consistency`, the features of each claim.
        padding: For `overall`, the share of the words that count for nothing.
    """

    qualities: Mapping[str, float | Features]
    evidence: Sequence[Evidence]
    claims: Sequence[Features]
    padding: float


def read_ahead(analyses: Sequence[Analysis], names: Collection[str]) -> None:
    """Run each model on several rows at once, to fill its batches. `measure` reuses the answers."""
    if not (analyses := [each for each in analyses if each.claims]):
        return
    qualities, first = [QUALITIES[name] for name in names], analyses[0]
    if any("encoder" in quality.models for quality in qualities):
        claims = [sentence for each in analyses for sentence in each.sentences]
        vectors_of(first.model("encoder"), [*claims, *(x.query for x in analyses if x.query)])
    asked = [
        (quality, each)
        for each in analyses
        for quality in qualities
        if not quality.inapplicable(each) and _fixed_score(quality, each) is None
    ]
    if pairs := [pair for quality, each in asked for pair in quality.entailments(each)]:
        infer(first.model("nli_model"), pairs)
    if pairs := [pair for quality, each in asked for pair in quality.questions(each)]:
        first.answering(pairs)
    if texts := [text for quality, each in asked for text in quality.texts(each)]:
        _language.surprisals(first.model("language_model"), texts)


def measure(analysis: Analysis, names: Collection[str]) -> Measures:
    """Measure those of the named qualities that apply, and warn of the others."""
    qualities: dict[str, float | Features] = {}
    for name in names:
        quality = QUALITIES[name]
        if inapplicable := quality.inapplicable(analysis):
            analysis.warn(*inapplicable)
        elif (fixed := _fixed_score(quality, analysis)) is not None:
            qualities[name] = fixed
        else:
            qualities[name] = quality.measure(analysis)
    evidence = _support.all_evidence(analysis) if "consistency" in names else []
    claims = _support.support_features(analysis, evidence) if evidence else []
    padding = _content.padding(analysis) if "own_words" in names else 0.0
    return Measures(qualities, evidence, claims, padding)


def _fixed_score(quality: Quality, analysis: Analysis) -> float | None:
    if not analysis.claims:
        return quality.without_claims
    return None if analysis.documents else quality.without_documents


def features_of(measures: Measures, name: str, weights: Weights) -> float | Features:
    """Return a quality's score or features. Those of `consistency` need the `support` weights."""
    found = measures.qualities[name]
    if name == "consistency" and isinstance(found, Mapping):
        return {**found, "doubts": _support.total_doubt(weights, measures.claims)}
    return found


def weigh(measures: Measures, weights: Weights) -> dict[str, float]:
    """Return the score of each quality, with `supported` and `overall` if they can be had."""
    scores = {}
    for name in measures.qualities:
        found = features_of(measures, name, weights)
        scores[name] = weights.probability(name, found) if isinstance(found, Mapping) else found
    if "own_words" in scores and "overall" in weights.models:
        scores["overall"] = overall(scores, measures.padding, weights)
    if "consistency" in scores:
        verdicts = [_support.verdict(weights, each) == "supported" for each in measures.claims]
        scores["supported"] = fmean(verdicts) if verdicts else scores["consistency"]
    return scores


def overall(scores: Mapping[str, float], padding: float, weights: Weights) -> float:
    """Return the weighted geometric mean of the qualities that apply, less the padding's share."""
    shares = {name: weights.models["overall"][name] for name in scores}
    logarithm = sum(shares[name] * math.log(scores[name] + SMOOTHING) for name in scores)
    return max(0.0, math.exp(logarithm / sum(shares.values())) - SMOOTHING) * (1 - padding)
