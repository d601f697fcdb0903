"""Consistency: a source supports each sentence.

An entailment model decides, helped by checks of names, numbers and negations, which it can miss.
"""

import math
import re
from collections.abc import Container, Sequence
from itertools import pairwise

import numpy as np

from qmds_metrics.models.nli import CONTRADICTION, ENTAILMENT, Pair
from qmds_metrics.models.weights import Features
from qmds_metrics.query._analysis import Analysis, ramp, stable_argmax
from qmds_metrics.query._sources import Passage
from qmds_metrics.text.statements import Statement
from qmds_metrics.text.stemming import stem
from qmds_metrics.text.wordnet import synsets
from qmds_metrics.text.words import ngrams

CONSISTENCY_FEATURES = {
    "doubt": -0.5,
    "contradiction": -2.0,
    "new_terms": -0.1,
    "new_number": -0.1,
    "stray_names": -0.75,
    "flipped_terms": -1.0,
    "worst_doubt": -0.1,
    "worst_contradiction": -0.1,
    "worst_new_terms": -0.1,
}

MAX_EVIDENCE = 3

_CONFIDENT = 0.9

# The "t" is what is left of "n't".
_NEGATIONS = frozenset({"no", "not", "never", "cannot", "t", "nor", "neither", "without"})
_PLAIN_NEGATIONS = ("no", "not", "never")


def consistency_pairs(analysis: Analysis) -> dict[int, Pair]:
    """Return the evidence and the claim of each sentence that is not copied from a source."""
    known = analysis.sources.sentences
    return {
        index: (" ".join(known[each].plain for each in _evidence(analysis, index)), claim.plain)
        for index, claim in enumerate(analysis.sentences)
        if claim.words != known[analysis.origins[index]].words
    }


def consistency_features(analysis: Analysis) -> Features:
    """Check each sentence against its evidence, and return each fault's mean and maximum."""
    known, pairs = analysis.sources.sentences, consistency_pairs(analysis)
    evidence = [_evidence(analysis, index) for index in range(len(analysis.sentences))]
    # A sentence of the sources needs no model to be found supported.
    entailed, contradicted = np.ones(len(evidence)), np.zeros(len(evidence))
    probabilities = analysis.infer(list(pairs.values()))
    entailed[list(pairs)] = probabilities[:, ENTAILMENT]
    contradicted[list(pairs)] = probabilities[:, CONTRADICTION]

    new_term_shares, new_number, strays, flips = [], [], [], []
    for index, claim in enumerate(analysis.sentences):
        origin, passage = known[analysis.origins[index]], [known[each] for each in evidence[index]]
        if swaps_a_name(claim, origin):
            entailed[index] = 0
        if denies(claim, origin):
            entailed[index], contradicted[index] = 0, 1
        new_term_shares.append(new_terms(claim, origin))
        new_number.append(has_new_number(claim, passage))
        strays.append(stray_names(claim, passage, analysis.sources.word_pairs))
        flips.append(flipped_terms(claim, passage))
        _explain(analysis, index, evidence[index], float(entailed[index]))

    doubt = 1 - ramp(entailed, 0, _CONFIDENT)
    faults = {
        "doubt": doubt,
        "contradiction": doubt * contradicted,
        # New terms count less the surer the model is of entailment, so a paraphrase costs little.
        "new_terms": np.sqrt(1 - entailed) * new_term_shares,
    }
    return {
        **{name: float(values.mean()) for name, values in faults.items()},
        **{f"worst_{name}": float(values.max()) for name, values in faults.items()},
        "new_number": float(np.mean(new_number)),
        "stray_names": math.log1p(sum(strays)),
        "flipped_terms": float(np.log1p(flips).mean()),
    }


def _evidence(analysis: Analysis, index: int) -> list[int]:
    """Return a sentence's origin, and the source sentences that best supply its other terms."""
    sources, origin, terms = (
        analysis.sources,
        analysis.origins[index],
        analysis.sentences[index].terms,
    )
    beside = np.abs(np.arange(len(sources.sentences)) - origin) == 1
    beside &= sources.document == sources.document[origin]
    chosen = [origin]
    while len(chosen) < MAX_EVIDENCE:
        lacking = terms.difference(*(sources.sentences[each].terms for each in chosen))
        gain = sources.share(lacking, of=terms)
        if not gain.any():
            break
        scores = gain + 0.3 * analysis.similarity[index] + 0.1 * beside
        chosen.append(stable_argmax(np.where(gain > 0, scores, -1)))
    return sorted(chosen)


def _explain(analysis: Analysis, index: int, evidence: list[int], support: float) -> None:
    sources = analysis.sources
    document = int(sources.document[analysis.origins[index]])
    quoted = [each for each in evidence if sources.document[each] == document]
    joint = " " if quoted[-1] - quoted[0] < len(quoted) else " … "
    entry = analysis.explanation["sentences"][index]
    entry["support"], entry["unsupported"] = round(support, 4), support < 0.5
    entry["evidence"] = Passage(
        document=document, text=joint.join(sources.sentences[each].text for each in quoted)
    )


def swaps_a_name(claim: Statement, origin: Statement) -> bool:
    """Say whether each sentence has, after the same word, a name that the other lacks."""
    ours, theirs = (
        {before for before, name, _ in _names(sentence) if name not in other.words}
        for sentence, other in ((claim, origin), (origin, claim))
    )
    return bool(ours & theirs)


def denies(claim: Statement, origin: Statement) -> bool:
    """Say whether one sentence puts a negation between two words that the other has together."""
    return _inserts_negation(claim, origin) or _inserts_negation(origin, claim)


def new_terms(claim: Statement, origin: Statement) -> float:
    """Return the share of a claim's terms for which its origin has neither word nor synonym."""
    lacking, dropped = claim.terms - origin.terms, origin.terms - claim.terms
    meanings = {
        meaning for word in origin.words if stem(word) in dropped for meaning in synsets(word)
    }
    reworded = {stem(word) for word in claim.words if not meanings.isdisjoint(synsets(word))}
    return len(lacking - reworded) / max(1, len(claim.terms))


def has_new_number(claim: Statement, evidence: Sequence[Statement]) -> bool:
    """Say whether a claim has a number that its evidence lacks."""
    unmatched = claim.terms.difference(*(each.terms for each in evidence))
    return any(term[0].isdigit() for term in unmatched)


def stray_names(
    claim: Statement, evidence: Sequence[Statement], word_pairs: Container[tuple[str, str]]
) -> float:
    """Count the names that appear in a new context.

    A name adds 1/3 if the evidence lacks it, and 1/3 for each of its two neighbouring words that no
    source puts beside it.
    """
    known = {word for each in evidence for word in each.words}
    faults = [
        (
            name not in known,
            (before, name) not in word_pairs,
            bool(after) and (name, after) not in word_pairs,
        )
        for before, name, after in _names(claim)
    ]
    return sum(map(sum, faults)) / 3


def flipped_terms(claim: Statement, evidence: Sequence[Statement]) -> int:
    """Count the terms that are negated in the claim but not in the evidence, or the reverse."""
    ours = _polarities(claim)
    theirs = {each for sentence in evidence for each in _polarities(sentence)}
    return sum(negated or (term, True) in theirs for term, negated in ours - theirs)


def _names(sentence: Statement) -> list[tuple[str, ...]]:
    """Return each capitalized word but the first, between its neighbours, all in lower case."""
    runs = ngrams([*re.findall(r"[^\W_]+", sentence.text), ""], 3)
    return [tuple(map(str.lower, run)) for run in runs if run[1].istitle()]


def _polarities(sentence: Statement) -> set[tuple[str, bool]]:
    """Return each term, and whether it is the first one after a negation."""
    found, negated = set(), False
    for word in sentence.words:
        if word in _NEGATIONS:
            negated = True
        elif stem(word) in sentence.terms:
            found.add((stem(word), negated))
            negated = False
    return found


def _inserts_negation(sentence: Statement, other: Statement) -> bool:
    together, same = set(pairwise(other.words)), set(ngrams(other.words, 3))
    return any(
        word in _PLAIN_NEGATIONS
        and (before, after) in together
        and (before, word, after) not in same
        for before, word, after in ngrams(sentence.words, 3)
    )
