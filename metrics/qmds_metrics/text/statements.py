"""Sentences in one plain form, so that case and tokenization change no model's answer."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from qmds_metrics.text.sentences import Splitter, split_sentences
from qmds_metrics.text.stemming import stem_all
from qmds_metrics.text.tables import stop_words
from qmds_metrics.text.words import split_all_words

MAX_WORDS = 100

# Text from web pages loses the space between paragraphs, as in "the end.Then".
_LOST_BREAK = re.compile(r"(?:(?<=[a-z]{2}[.?!])|(?<=\)\.))(?=[A-Z](?:[a-z]| [a-z]))")

# These are no part of any word, but "-1.5", "< 5%" and "$9" need them.
_SIGNS = re.compile(r"[$£€¥₹%<>≤≥≠±+]|(?<![\w)%])-(?=[$£€]?\d)|(?<=\d)[,/:](?=\d)|\.(?=\d)")

_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"-l[rsc]b-", "("),
        (r"-r[rsc]b-", ")"),
        (r"\s+", " "),
        (r" (?=(?:['’](?:s|re|ve|ll|d|m)|n['’]t)\b)", ""),
        (r"``|''|[“”]", '"'),
        (r"[`‘’]", "'"),
        (r" (?=[,;:!?%)]|\.(?!\d))|(?<=[($£#]) ", ""),
    )
]

has_statement = re.compile(r"(?:-[lr][rsc]b-|[\W_])*+\w", re.I).match
"""Matches a text that has a word, other than the Penn Treebank's names for brackets."""


class Statement(NamedTuple):
    """A sentence.

    Attributes:
        text: As it was written.
        plain: In lower case, with the spaces and brackets of Penn Treebank tokenization undone.
        words: Its lower-cased words.
        terms: The stems of the words that are not stop words.
    """

    text: str
    plain: str
    words: tuple[str, ...]
    terms: frozenset[str]

    def is_copy_of(self, other: "Statement") -> bool:
        """Say whether the two differ only in case, or in punctuation that changes no fact."""
        return self.words == other.words and _signs(self.plain) == _signs(other.plain)


def as_statements(sentences: Sequence[str]) -> list[Statement]:
    """Prepare texts that are one sentence each."""
    plain = [_plain(sentence) for sentence in sentences]
    split = split_all_words(plain)
    content = list({word for words in split for word in words} - stop_words("nltk"))
    stems = dict(zip(content, stem_all(content), strict=True))
    return [
        Statement(text, form, tuple(words), frozenset(stems[w] for w in words if w in stems))
        for text, form, words in zip(sentences, plain, split, strict=True)
    ]


def split_statements(text: str, splitter: Splitter = 2) -> list[Statement]:
    """Return a text's sentences that have words. One of over `MAX_WORDS` is cut into parts."""
    return [each for each in as_statements(statement_texts(text, splitter)) if each.words]


def statement_texts(text: str, splitter: Splitter = 2) -> list[str]:
    """Cut a text where `split_statements` does, and leave out nothing but white space."""
    sentences = split_sentences(_LOST_BREAK.sub("\n", text), splitter=splitter)
    return [part for sentence in sentences for part in _parts(sentence)]


def _plain(text: str) -> str:
    text = text.lower()
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip()


def _signs(text: str) -> list[str]:
    # The Penn Treebank writes a pound sign as "#".
    return _SIGNS.findall(text.replace("#", "£").replace("−", "-"))


def _parts(sentence: str) -> list[str]:
    pieces = sentence.split()
    if len(pieces) <= MAX_WORDS:
        return [sentence]
    size = -(-len(pieces) // -(-len(pieces) // MAX_WORDS))
    return [" ".join(pieces[start : start + size]) for start in range(0, len(pieces), size)]
