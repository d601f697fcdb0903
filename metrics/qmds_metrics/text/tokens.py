"""Texts as arrays of word numbers, with the work on words done once per distinct word."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from qmds_metrics.arrays import Flags, Integers
from qmds_metrics.kernels.tokens import copy_words, find_words, look_up, number_words
from qmds_metrics.text.strings import Strings


@dataclass(frozen=True, eq=False)
class Tokens:
    """The words of several texts, numbered by a vocabulary that they share.

    Attributes:
        numbers: Every token's word number, text after text.
        starts: Where each text's tokens begin, and at last where they end.
        vocabulary: The word that each number stands for.
        positions: Where each token begins in the texts that it was found in.
    """

    numbers: Integers
    starts: Integers
    vocabulary: Strings
    positions: Integers

    @classmethod
    def find(cls, strings: Strings, roles: Integers) -> "Tokens":
        """Cut texts into words by their characters' roles."""
        begins, ends = find_words(roles)
        numbers, vocabulary = _number(strings.characters, begins, ends, strings.non_ascii)
        starts = begins.searchsorted(strings.starts.astype(np.uint32))
        return cls(numbers, starts, vocabulary, begins)

    @classmethod
    def of(cls, texts: Iterable[Sequence[str]]) -> "Tokens":
        """Number texts that are cut into words already."""
        texts = list(texts)
        index: dict[str, int] = {}
        numbers = [index.setdefault(word, len(index)) for word in chain.from_iterable(texts)]
        starts = np.fromiter(chain((0,), map(len, texts)), np.int64).cumsum()
        positions = np.arange(len(numbers), dtype=np.uint32)
        return cls(np.array(numbers, np.uint32), starts, Strings.of(list(index)), positions)

    @cached_property
    def words(self) -> list[str]:
        """The vocabulary, as strings."""
        return self.vocabulary.unpack()

    @cached_property
    def lengths(self) -> Integers:
        """The number of tokens in each text."""
        return self.starts[1:] - self.starts[:-1]

    def text(self, index: int) -> list[str]:
        """Return one text's words."""
        numbers = self.numbers[self.starts[index] : self.starts[index + 1]]
        return [self.words[number] for number in numbers.tolist()]

    def keep(self, kept: Flags) -> "Tokens":
        """Return only the flagged tokens. The two around a removed token become adjacent."""
        starts = np.flatnonzero(kept).searchsorted(self.starts)
        return Tokens(self.numbers[kept], starts, self.vocabulary, self.positions[kept])

    def without(self, stop_words: Collection[str]) -> "Tokens":
        """Return the tokens that are not stop words."""
        stopped = np.fromiter(map(stop_words.__contains__, self.words), np.bool_, len(self.words))
        return self.keep(~stopped[self.numbers])

    def with_words(self, words: Sequence[str]) -> "Tokens":
        """Replace each word of the vocabulary, as by its stem. Words that become equal merge."""
        packed = Strings.of(words)
        return self.with_spans(packed.characters, *spans(packed))

    def with_spans(self, characters: Integers, begins: Integers, ends: Integers) -> "Tokens":
        """Do as `with_words` does, with word `i` given as `characters[begins[i]:ends[i]]`."""
        renumbering, vocabulary = _number(characters, begins, ends)
        return replace(self, numbers=look_up(renumbering, self.numbers), vocabulary=vocabulary)


def spans(strings: Strings) -> tuple[Integers, Integers]:
    """Return where each string begins and ends, in the form that the word kernels take."""
    bounds = strings.starts.astype(np.uint32)
    return bounds[:-1], bounds[1:] - np.uint32(1)


def _number(
    characters: Integers, begins: Integers, ends: Integers, non_ascii: frozenset[str] = frozenset()
) -> tuple[Integers, Strings]:
    numbers, firsts, _ = number_words(characters, begins, ends)
    return numbers, Strings(*copy_words(characters, begins[firsts], ends[firsts]), non_ascii)
