"""Checks of a claim's wording against its evidence: names, numbers, negations and new terms."""

import re
from collections.abc import Container, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from qmds_metrics.text.statements import Statement
from qmds_metrics.text.stemming import stem
from qmds_metrics.text.tables import stop_words
from qmds_metrics.text.wordnet import synsets
from qmds_metrics.text.words import ngrams

_NEGATIONS = frozenset({"no", "not", "never", "cannot", "nor", "neither", "without"})
_PLAIN_NEGATIONS = ("no", "not", "never")
_WORD_OR_NOT = re.compile(r"(n't\b)|(?:(?!n't\b)[^\W_])+")
# A hyphen after a word is no minus sign, and digits within a name such as "B12" are no number.
_NUMBER = re.compile(
    r"(?P<minus>(?<![\w)%-])[-−])?(?P<currency>[$£#€¥₹])?(?<![^\W_])"
    r"(?P<value>\d{1,3}(?:,\d{3})++(?!\d)(?:\.\d++)?|\d++(?:\.\d++)?|(?<![.)])\.\d++)"
)


class _Number(NamedTuple):
    value: Decimal
    currency: str


def swaps_a_name(claim: Statement, origin: Statement) -> bool:
    """Say whether each sentence has, after the same word, a name that the other lacks."""
    ours, theirs = (
        {before for before, name, _ in _names(sentence) if name not in other.words}
        for sentence, other in ((claim, origin), (origin, claim))
    )
    return bool(ours & theirs)


def displaces_a_name(
    claim: Statement, evidence: Sequence[Statement], word_pairs: Container[tuple[str, str]]
) -> bool:
    """Say whether a name stands beside a term that the sources have only beside another name."""
    theirs = {
        neighbour
        for sentence in evidence
        for before, name, after in _names(sentence, first=True)
        if name not in claim.words
        for neighbour in ((before, ""), ("", after))
    }
    return any(
        pair not in word_pairs and neighbour in theirs and stem("".join(neighbour)) in claim.terms
        for before, name, after in _names(claim)
        for pair, neighbour in (((before, name), (before, "")), ((name, after), ("", after)))
    )


def denies(claim: Statement, origin: Statement) -> bool:
    """Say whether one sentence puts a negation between two words that the other has together."""
    return _inserts_negation(claim, origin) or _inserts_negation(origin, claim)


def specific_terms(sentence: Statement) -> frozenset[str]:
    """Return a sentence's terms, less those as general as "various" or "particularly"."""
    general = stop_words("smart")
    return sentence.terms & {stem(word) for word in sentence.words if word not in general}


def new_terms(claim: Statement, evidence: Sequence[Statement]) -> frozenset[str]:
    """Return a claim's terms for which its evidence has neither the word nor a synonym."""
    known = frozenset().union(*(each.terms for each in evidence))
    dropped = known - claim.terms
    words = {word for each in evidence for word in each.words if stem(word) in dropped}
    meanings = {meaning for word in words for meaning in synsets(word)}
    reworded = {stem(word) for word in claim.words if not meanings.isdisjoint(synsets(word))}
    return claim.terms - known - reworded


def has_new_number(claim: Statement, evidence: Sequence[Statement]) -> bool:
    """Say whether a claim has a number that its evidence lacks, or has in another currency."""
    theirs = [number for each in evidence for number in _numbers(each)]
    return not all(
        any(x.value == value and len({x.currency, currency} - {""}) < 2 for x in theirs)
        for value, currency in _numbers(claim)
    )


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


def _names(sentence: Statement, *, first: bool = False) -> list[tuple[str, ...]]:
    """Return each capitalized word between its neighbours, in lower case. The `first` may count."""
    start = [""] if first else []
    runs = ngrams([*start, *re.findall(r"[^\W_]+", sentence.text), ""], 3)
    return [tuple(map(str.lower, run)) for run in runs if run[1].istitle()]


def _numbers(sentence: Statement) -> list[_Number]:
    return [
        # The Penn Treebank writes a pound sign as "#".
        _Number(Decimal("-" * bool(minus) + value.replace(",", "")), currency.replace("#", "£"))
        for minus, currency, value in _NUMBER.findall(sentence.plain)
    ]


def _polarities(sentence: Statement) -> set[tuple[str, bool]]:
    """Return each term, and whether it is the first one after a negation."""
    found, negated = set(), False
    for word in _spelled_out(sentence):
        if word in _NEGATIONS:
            negated = True
        elif stem(word) in sentence.terms:
            found.add((stem(word), negated))
            negated = False
    return found


def _inserts_negation(sentence: Statement, other: Statement) -> bool:
    words, others = _spelled_out(sentence), _spelled_out(other)
    together, same = set(pairwise(others)), set(ngrams(others, 3))
    return any(
        word in _PLAIN_NEGATIONS
        and (before, after) in together
        and (before, word, after) not in same
        for before, word, after in ngrams(words, 3)
    )


def _spelled_out(sentence: Statement) -> list[str]:
    """Return the words with "n't" as "not". Any other "t", as in "T cells", is no negation."""
    return ["not" if found[1] else found[0] for found in _WORD_OR_NOT.finditer(sentence.plain)]
