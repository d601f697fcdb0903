"""Whether the documents support a claim: its evidence, and what speaks for and against it.

An entailment model decides, helped by checks of the wording, in which it can miss a small change.
"""

import math
from collections.abc import Collection, Sequence
from typing import Literal

import numpy as np

from qmds_metrics.arrays import Floats
from qmds_metrics.models.nli import CONTRADICTION, ENTAILMENT, NEUTRAL, Pair
from qmds_metrics.models.weights import ANY_SIZE, Features, Weights
from qmds_metrics.query import _wording
from qmds_metrics.query._analysis import Analysis, ClaimExplanation, Evidence, stable_argmax
from qmds_metrics.query._sources import Sources
from qmds_metrics.text.phrases import YES_OR_NO
from qmds_metrics.text.statements import Statement

Verdict = Literal["supported", "unsupported", "contradicted"]

# The last seven have larger bounds, since people's ratings hold few such faults.
SUPPORT_FEATURES = {
    "entailment": 0.01,
    "unbacked_share": -2.0,
    "contradiction": -1.0,
    "new_number": -0.25,
    "stray_names": -1.0,
    "flipped_terms": -0.25,
    "altered": -1.0,
    "changed_fact": -1.0,
}
CONSISTENCY_FEATURES = {
    "mean_entailment": ANY_SIZE,
    "unseen_share": -ANY_SIZE,
    "unseen_terms": -ANY_SIZE,
    "beyond_abstention": -ANY_SIZE,
    "doubts": -1.0,
}

# More text than this distracts the entailment model, which then agrees less with people.
_MOST_WORDS, _MOST_WORDS_WITH_CONTEXT = 100, 70
_LEAST_GAIN = 0.05
# The model's log-probabilities where it is surest. A copied sentence gets them unasked.
_OF_A_COPY = np.log([0.998, 0.0015, 0.0005])
_DOUBT_POWER = 0.25


def gather_evidence(
    analysis: Analysis, index: int, documents: Collection[int] | None = None
) -> Evidence | None:
    """Take a claim's origin, the sentences that supply its other terms, and some context.

    They may come from any of `documents`, by default all. Without any text, there is no evidence.
    """
    if not analysis.documents:
        return None
    sources, claim = analysis.sources, analysis.sentences[index]
    similarity, sizes = analysis.similarity[index], sources.sizes
    free = np.isin(sources.document, sources.document if documents is None else list(documents))
    if not free.any():
        return None
    origin = stable_argmax(np.where(free, sources.share(claim.terms) + similarity, -np.inf))
    beside = np.abs(np.arange(len(sizes)) - origin) == 1
    beside &= sources.document == sources.document[origin]
    chosen = [origin]
    while True:
        free[chosen] = False
        lacking = claim.terms.difference(*(sources.sentences[each].terms for each in chosen))
        gain = sources.share(lacking, of=claim.terms)
        useful = free & (gain > _LEAST_GAIN) & (sizes <= _MOST_WORDS - sizes[chosen].sum())
        if not useful.any():
            break
        scores = gain + 0.3 * similarity + 0.1 * beside
        chosen.append(stable_argmax(np.where(useful, scores, -np.inf)))

    # The sentence before the origin often says who or what it is about.
    before = [origin - 1] if sources.position[origin] else []
    for context in (*before, stable_argmax(np.where(free, similarity, -np.inf))):
        if free[context] and sizes[[*chosen, context]].sum() <= _MOST_WORDS_WITH_CONTEXT:
            chosen.append(context)
            free[context] = False
    if claim.is_copy_of(sources.sentences[origin]):
        return Evidence(index, origin, [origin], None)
    premise = " ".join(sources.sentences[each].plain for each in sorted(chosen))
    return Evidence(index, origin, sorted(chosen), (premise, claim.plain))


def all_evidence(analysis: Analysis) -> list[Evidence]:
    """Return each claim's evidence in all the documents. It is gathered once."""
    if analysis.evidence is None:
        found = (gather_evidence(analysis, index) for index in range(len(analysis.claims)))
        analysis.evidence = [each for each in found if each]
    return analysis.evidence


def pairs_of(evidence: Sequence[Evidence]) -> list[Pair]:
    """Return what the entailment model must read."""
    return [each.pair for each in evidence if each.pair]


def entailments(analysis: Analysis, evidence: Sequence[Evidence]) -> Floats:
    """Return the entailment model's log-probabilities for each claim, given its evidence."""
    answers = iter(analysis.infer(pairs_of(evidence)))
    return np.array([next(answers) if each.pair else _OF_A_COPY for each in evidence])


def support_features(analysis: Analysis, evidence: Sequence[Evidence]) -> list[Features]:
    """Return what speaks for and against each claim, given its evidence."""
    answers = zip(evidence, entailments(analysis, evidence), strict=True)
    return [_features(analysis, each, answer) for each, answer in answers]


def _given(analysis: Analysis, evidence: Evidence) -> list[Statement]:
    """Return the evidence and the query, whose words an answer may use without claiming them."""
    passage = [analysis.sources.sentences[each] for each in evidence.sentences]
    return [*passage, analysis.query] if analysis.query else passage


def _features(analysis: Analysis, evidence: Evidence, answer: Floats) -> Features:
    log_doubt = np.logaddexp(answer[NEUTRAL], answer[CONTRADICTION])
    doubt = math.exp(log_doubt)
    inferred = {
        "entailment": float(answer[ENTAILMENT] - log_doubt),
        "contradiction": math.exp(answer[CONTRADICTION]),
    }
    if YES_OR_NO.fullmatch(analysis.claims[evidence.claim].text):
        # Its wording is the query's and shows nothing, so any doubt counts in full.
        doubts = dict.fromkeys(("unbacked_share", "changed_fact"), doubt)
        return dict.fromkeys(SUPPORT_FEATURES, 0.0) | inferred | doubts
    return inferred | _wording_features(analysis, evidence, doubt)


def _wording_features(analysis: Analysis, evidence: Evidence, doubt: float) -> dict[str, float]:
    sources, claim = analysis.sources, analysis.sentences[evidence.claim]
    origin = sources.sentences[evidence.origin]
    given = _given(analysis, evidence)
    passage = given[: len(evidence.sentences)]
    unbacked = _wording.new_terms(claim, given)
    new_number = _wording.has_new_number(claim, given)
    flips = _wording.flipped_terms(claim, passage)
    is_altered = (
        _wording.swaps_a_name(claim, origin)
        or _wording.displaces_a_name(claim, passage, sources.word_pairs)
        or _wording.denies(claim, origin)
    )
    return {
        "unbacked_share": doubt * len(unbacked) / max(1, len(claim.terms)),
        "new_number": float(new_number),
        "stray_names": _wording.stray_names(claim, passage, sources.word_pairs),
        "flipped_terms": math.log1p(flips),
        "altered": float(is_altered),
        # Either sign alone is often wrong, but seldom the two together.
        "changed_fact": doubt if new_number or flips or is_altered else 0.0,
    }


def support(weights: Weights, features: Features) -> float:
    """Return a claim's support on 0-1. From one half up, it counts as supported."""
    return weights.probability("support", features)


def verdict(weights: Weights, features: Features) -> Verdict:
    """Say whether the evidence supports a claim, says otherwise, or does neither."""
    if support(weights, features) >= 0.5:
        return "supported"
    return "contradicted" if features["contradiction"] > 0.5 else "unsupported"


def consistency_features(analysis: Analysis) -> Features:
    """Sum up an answer's claims. People judge both the share of faults and their number.

    A term is unseen if no document has it. It counts less the surer the model is of entailment,
    so that a paraphrase costs little.
    """
    evidence = all_evidence(analysis)
    answers = entailments(analysis, evidence)
    log_doubts = np.logaddexp(answers[:, NEUTRAL], answers[:, CONTRADICTION])
    odds, doubts = answers[:, ENTAILMENT] - log_doubts, np.exp(log_doubts * _DOUBT_POWER)
    terms = [_wording.specific_terms(each) for each in analysis.sentences]
    new = (_wording.new_terms(analysis.sentences[x.claim], _given(analysis, x)) for x in evidence)
    counts = [len(x & y - analysis.sources.terms) for x, y in zip(terms, new, strict=True)]
    unseen = float(doubts @ counts)
    return {
        "mean_entailment": float(np.average(odds, weights=analysis.lengths)),
        "unseen_share": math.sqrt(unseen / max(1, sum(map(len, terms)))),
        "unseen_terms": math.log1p(unseen),
        # What follows "The documents do not say. However," tends to come from elsewhere.
        "beyond_abstention": float(analysis.abstains * doubts.max()),
    }


def total_doubt(weights: Weights, claims: Sequence[Features]) -> float:
    """Return a norm that is near the worst claim's lack of support, and grows with each other."""
    return math.hypot(*(1 - support(weights, each) for each in claims))


def explain_claim(
    analysis: Analysis, weights: Weights, evidence: Evidence, features: Features
) -> ClaimExplanation:
    """Return a claim's verdict, with its evidence by document. The origin's comes first."""
    found, sources = verdict(weights, features), analysis.sources
    first, *others = (
        analysis.passage(each)
        for each in _by_document(sources, evidence.origin, evidence.sentences)
    )
    return ClaimExplanation(
        verdict=found,
        support=round(support(weights, features), 4),
        unsupported=found != "supported",
        evidence=first,
        other_evidence=others,
    )


def _by_document(sources: Sources, origin: int, sentences: Sequence[int]) -> list[list[int]]:
    groups: dict[int, list[int]] = {sources.document[origin]: []}
    for each in sentences:
        groups.setdefault(sources.document[each], []).append(each)
    return list(groups.values())
