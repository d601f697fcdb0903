"""Document sets, which cache their sentences, terms and parses for all queries and summarizers."""

import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Final, TypeVar

import numpy as np
from cachetools import LRUCache, cached

from qmds_metrics.arrays import Integers
from qmds_metrics.errors import require
from qmds_metrics.files import atomic_write, digest
from qmds_metrics.models.parser import MAX_SENTENCE_CHARACTERS, load_parser
from qmds_metrics.text.sentences import split_sentences
from qmds_reference.summarizers.terms import Terms

T = TypeVar("T")

CACHE_CHARACTERS = 4_000_000

SPLITTER: Final = 2
"""No signature names the splitter, so a change here needs a new version of every summarizer."""

Doc = Any
"""A `spacy.tokens.Doc`."""

SUBJECTS = frozenset({"nsubj", "nsubjpass"})

_PARSE_ATTRIBUTES = ("TAG", "POS", "HEAD", "DEP", "LEMMA", "ENT_IOB", "ENT_TYPE")


def text_digest(texts: Iterable[str]) -> str:
    """Return a short digest of some texts and their order."""
    return digest(*(text.encode("utf-8", "surrogatepass") for text in texts))


class DocumentSet:
    """The documents of a topic. Nothing is computed until a summarizer asks for it.

    Attributes:
        texts: The documents as they were given.
    """

    def __init__(self, texts: Iterable[str], folder: Path | None = None) -> None:
        self.texts = tuple(texts)
        self._folder = folder
        self._shared: dict[Hashable, Any] = {}

    @cached_property
    def _split(self) -> list[list[str]]:
        split = (split_sentences(text, splitter=SPLITTER) for text in self.texts)
        return [[" ".join(each.split()) for each in sentences] for sentences in split]

    @cached_property
    def sentences(self) -> list[str]:
        """Every sentence, in source order, with single spaces between its words."""
        return [sentence for document in self._split for sentence in document]

    @cached_property
    def sources(self) -> Integers:
        """The number of each sentence's document."""
        return np.repeat(np.arange(len(self.texts)), list(map(len, self._split)))

    @cached_property
    def positions(self) -> Integers:
        """Each sentence's position in its document, from 0."""
        return np.concatenate([np.arange(len(document)) for document in self._split])

    @cached_property
    def terms(self) -> Terms:
        """The sentences as term counts and TF-IDF vectors."""
        return Terms(self.sentences)

    def shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return something that does not depend on the query, computing it once for each key."""
        if key not in self._shared:
            self._shared[key] = compute()
        found: T = self._shared[key]
        return found

    def stored(self, key: str, compute: Callable[[], bytes], read: Callable[[bytes], T]) -> T:
        """Like `shared`, for slow work on the sentences that later runs should find on disk."""

        def load() -> T:
            if self._folder is None:
                return read(compute())
            path = self._folder / text_digest([key, *self.sentences])
            # A file that is missing or damaged, in whatever way its reader says so, is made again.
            with suppress(Exception):
                return read(path.read_bytes())
            data = compute()
            self._folder.mkdir(parents=True, exist_ok=True)
            with atomic_write(path, binary=True) as file:
                file.write(data)
            return read(data)

        return self.shared(key, load)


class DocumentCache:
    """Returns one `DocumentSet` for the same texts, and forgets the least recently used.

    Args:
        folder: Where parses and vectors are kept between runs. Without it, nothing is written.
    """

    def __init__(self, folder: Path | None = None) -> None:
        # A set that is larger than the cache is still kept, until the next one replaces it.
        sets: LRUCache[Hashable, DocumentSet] = LRUCache(
            CACHE_CHARACTERS, lambda each: min(sum(map(len, each.texts)), CACHE_CHARACTERS)
        )
        self.get = cached(sets, lock=threading.Lock())(partial(DocumentSet, folder=folder))


def parse(texts: Sequence[str], parser: str) -> list[Doc]:
    """Parse some sentences. Of a very long one, only the start is parsed."""
    return load_parser(parser).parse(text[:MAX_SENTENCE_CHARACTERS] for text in texts)


def parses(documents: DocumentSet, parser: str) -> list[Doc]:
    """Return each sentence's parse. It is stored as a spaCy `DocBin`, which is plain data."""
    spacy = require("spacy", extra="study")

    def compute() -> bytes:
        packed, sentences = spacy.tokens.DocBin(attrs=_PARSE_ATTRIBUTES), documents.sentences
        # A fresh parse holds a vector for each token, so only a few are kept at a time.
        for start in range(0, len(sentences), 2048):
            for doc in parse(sentences[start : start + 2048], parser):
                packed.add(doc)
        return bytes(packed.to_bytes())

    def read(data: bytes) -> list[Doc]:
        vocabulary = spacy.Vocab(lex_attr_getters={spacy.attrs.LOWER: str.lower})
        return list(spacy.tokens.DocBin().from_bytes(data).get_docs(vocabulary))

    return documents.stored(f"parses {load_parser(parser).revision}", compute, read)
