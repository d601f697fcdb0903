"""The seven qualities, what each needs, and how they make `overall`."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Literal, NamedTuple, get_args

from qmds_metrics.models.nli import Pair, infer
from qmds_metrics.models.weights import Features, Weights
from qmds_metrics.query._analysis import Analysis
from qmds_metrics.query._consistency import (
    CONSISTENCY_FEATURES,
    consistency_features,
    consistency_pairs,
)
from qmds_metrics.query._content import (
    coverage,
    non_redundancy,
    relevance,
    synthesis,
    synthesis_pairs,
)
from qmds_metrics.query._language import (
    COHERENCE_FEATURES,
    FLUENCY_FEATURES,
    coherence_features,
    coherence_texts,
    fluency_features,
    fluency_texts,
    surprisals,
)
from qmds_metrics.query._sources import vectors_of
from qmds_metrics.text.statements import as_statements
from qmds_metrics.text.words import ngrams

ColumnName = Literal[
    "relevance",
    "coverage",
    "synthesis",
    "non_redundancy",
    "consistency",
    "fluency",
    "coherence",
    "overall",
]
COLUMNS: tuple[ColumnName, ...] = get_args(ColumnName)
Measures = Mapping[str, float | Features]

# Added to each quality, so that one zero does not hide the rest.
SMOOTHING = 0.05

QUOTE_WORDS = 80

_COPIED_NGRAM = 8


class Quality(NamedTuple):
    """One column.

    Attributes:
        measure: Returns a summary's score or, if the column is learned, its features.
        models: The options that name the models which it runs.
        needs_documents: Whether it is meaningless without them.
        inapplicable: Returns a warning's code and message for a row to which it does not apply.
        pairs: Returns what `measure` will give to the entailment model.
        texts: Returns what it will give to the language model.
    """

    measure: Callable[[Analysis], float | Features]
    models: tuple[str, ...]
    needs_documents: bool = True
    inapplicable: Callable[[Analysis], tuple[str, str] | None] = lambda _: None
    pairs: Callable[[Analysis], Mapping[int, Pair]] = lambda _: {}
    texts: Callable[[Analysis], list[str]] = lambda _: []


def _no_query(analysis: Analysis) -> tuple[str, str] | None:
    message = "With no query, the summary is judged as a generic one and relevance is left out"
    return None if analysis.query else ("no-query", message)


def _one_document(analysis: Analysis) -> tuple[str, str] | None:
    several = analysis.sources.document[0] != analysis.sources.document[-1]
    return None if several else ("one-document", "With one document, synthesis is left out")


QUALITIES = {
    "relevance": Quality(relevance, ("encoder",), needs_documents=False, inapplicable=_no_query),
    "coverage": Quality(coverage, ("encoder",)),
    "synthesis": Quality(
        synthesis, ("encoder", "nli_model"), inapplicable=_one_document, pairs=synthesis_pairs
    ),
    "non_redundancy": Quality(non_redundancy, ("encoder",), needs_documents=False),
    "consistency": Quality(consistency_features, ("encoder", "nli_model"), pairs=consistency_pairs),
    "fluency": Quality(
        fluency_features, ("language_model",), needs_documents=False, texts=fluency_texts
    ),
    "coherence": Quality(coherence_features, ("encoder", "language_model"), texts=coherence_texts),
}
FEATURES = {
    "consistency": CONSISTENCY_FEATURES,
    "fluency": FLUENCY_FEATURES,
    "coherence": COHERENCE_FEATURES,
    "overall": dict.fromkeys(QUALITIES, 0.05),
}
"""Each learned column's features, with a bound that sets each weight's sign and least size."""


def read_ahead(analyses: Sequence[Analysis], names: Iterable[str]) -> None:
    """Run each model on several rows at once, to fill its batches. `measure` reuses the answers."""
    if not analyses:
        return
    qualities, model = [QUALITIES[name] for name in names], analyses[0].model
    if any("encoder" in quality.models for quality in qualities):
        claims = [sentence for each in analyses for sentence in each.sentences]
        vectors_of(model("encoder"), [*claims, *(each.query for each in analyses if each.query)])
    pairs: list[Pair] = []
    texts: list[str] = []
    for analysis in analyses:
        for quality in qualities:
            if not quality.inapplicable(analysis):
                pairs += quality.pairs(analysis).values()
                texts += quality.texts(analysis)
    if pairs:
        infer(model("nli_model"), pairs)
    if texts:
        surprisals(model("language_model"), texts)


def measure(analysis: Analysis, names: Iterable[str]) -> Measures:
    """Measure those of the named qualities that apply, and warn of the others."""
    measures = {}
    for name in names:
        if inapplicable := QUALITIES[name].inapplicable(analysis):
            analysis.warn(*inapplicable)
        else:
            measures[name] = QUALITIES[name].measure(analysis)
    return measures


def weigh(measures: Measures, weights: Weights) -> dict[str, float]:
    """Turn the learned columns' features into scores."""
    return {
        name: found if isinstance(found, float) else weights.probability(name, found)
        for name, found in measures.items()
    }


def overall(scores: Mapping[str, float], padding: float, weights: Weights) -> float:
    """Return the weighted geometric mean of the qualities that apply, less the padding's share."""
    shares = {name: weights.models["overall"][name] for name in scores}
    logarithm = sum(shares[name] * math.log(scores[name] + SMOOTHING) for name in scores)
    return max(0.0, math.exp(logarithm / sum(shares.values())) - SMOOTHING) * (1 - padding)


def padding(analysis: Analysis) -> float:
    """Return the share of the words that echo the query or prolong a quote past `QUOTE_WORDS`."""
    words, known = analysis.words, _phrases(analysis.documents)
    copied = (hash(phrase) in known for phrase in ngrams(words, _COPIED_NGRAM))
    quotes = [len(list(run)) + _COPIED_NGRAM - 1 for is_copy, run in groupby(copied) if is_copy]
    pasted = sum(max(0, length - QUOTE_WORDS) for length in quotes)
    return min(1.0, (pasted + float(analysis.lengths @ analysis.echoes)) / len(words))


@lru_cache(maxsize=4)
def _phrases(documents: tuple[str, ...]) -> frozenset[int]:
    words = [word for document in as_statements(documents) for word in document.words]
    return frozenset(map(hash, ngrams(words, _COPIED_NGRAM)))
