"""Static word vectors, from a file or a sentence model, and the base of the metrics on them."""

import bz2
import gzip
import logging
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from typing_extensions import override

from qmds_metrics.arrays import Integers, Vectors
from qmds_metrics.batch import Batch
from qmds_metrics.errors import InputError, ResourceError, require
from qmds_metrics.example import Example
from qmds_metrics.lexical._texts import strings_of, warn_of_unsegmented_text
from qmds_metrics.metric import ReferenceMetric
from qmds_metrics.models.checks import refuse_long_texts, warn_if_unknown
from qmds_metrics.models.hub import cached_file_digest
from qmds_metrics.models.model import Head, Model
from qmds_metrics.models.neural import NeuralMetric
from qmds_metrics.models.sentences import SENTENCE_MODEL, embed
from qmds_metrics.models.tokens import tokenize
from qmds_metrics.options import option

WordVectors = Callable[[Sequence[str]], Vectors]
"""Gives a row for each lower-case word. A word that is not known has a row of zeros."""

_FILE_ENDINGS = (".txt", ".vec", ".bin", ".words", ".kv", ".gz", ".bz2")
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open}
_PICKLE = b"\x80"
_FASTTEXT_MODEL = (793712314).to_bytes(4, "little")
_LONGEST_LINE = 2**20
_READ_LOCK = threading.Lock()


class WordVectorMetric(NeuralMetric, ReferenceMetric):
    """A metric with a `vectors` option."""

    vectors: str = option(
        SENTENCE_MODEL,
        "A word2vec, fastText .vec or GloVe file, or a sentence model to encode each word",
        external=True,
    )

    @property
    @override
    def heads(self) -> Mapping[str, Head]:
        return {} if _names_a_file(self.vectors) else {"vectors": "sentence_encoder"}

    @override
    def validate(self) -> None:
        super().validate()
        if not self.heads:
            self.refuse("precision", unless="vectors names a model")

    @override
    def check(self, batch: Batch) -> None:
        refuse_long_texts(batch, self.name)

    @override
    def resources(self) -> Mapping[str, str]:
        return super().resources() or {"vectors": _file_digest(self.vectors)}

    @override
    def load(self) -> None:
        _ = self.word_vectors

    @override
    def words_to_read(
        self, inputs: Sequence[Example], summaries: int, words: int
    ) -> Mapping[str, float]:
        # Each distinct word is read once, and by Heaps' law there are about this many.
        totals = super().words_to_read(inputs, summaries, words)
        return {name: min(total, 40 * total**0.5) for name, total in totals.items()}

    @cached_property
    def word_vectors(self) -> WordVectors:
        """The vectors that the option names."""
        if self.heads:
            return partial(_encode_words, self.loaded("vectors"))
        return vectors_from_file(self.vectors)

    def look_up(self, batch: Batch, texts: Sequence[list[str]]) -> tuple[list[Integers], Vectors]:
        """Number the words of each text in `batch.pairs`, and return a vector for each number.

        Rows in which a text's words cannot be found, or are mostly unknown, get a warning.
        """
        warn_of_unsegmented_text(batch, strings_of(batch))
        numbers: dict[str, int] = {}
        numbered: list[Integers] = [
            np.array([numbers.setdefault(word, len(numbers)) for word in words], np.int64)
            for words in texts
        ]
        vectors = self.word_vectors(list(numbers))
        unknown = np.count_nonzero(vectors, axis=1) == 0
        for row, summary in enumerate(batch.pairs.summaries):
            for index in (summary, *batch.pairs.of_row(row)):
                whose = "the summary" if index == summary else "a reference"
                words = numbered[index]
                warn_if_unknown(batch, row, whose, int(unknown[words].sum()), len(words))
        return numbered, vectors


def _names_a_file(name: str) -> bool:
    """Tell a file of vectors, even a missing one, from the name or folder of a model."""
    return name.lower().endswith(_FILE_ENDINGS) or os.path.isfile(name)  # noqa: PTH113


def _file_digest(name: str) -> str:
    """Return the digest of a file of vectors, for signatures."""
    if not Path(name).is_file():
        raise ResourceError(f"There is no file of word vectors at {name}.")
    return cached_file_digest(Path(name).resolve())


def vectors_from_file(name: str) -> WordVectors:
    """Read a file once. A word without a lower-case entry takes its first entry in any case."""
    with _READ_LOCK:
        return _read(Path(name).resolve(), _file_digest(name))


def _encode_words(model: Model, words: Sequence[str]) -> Vectors:
    """Encode each word by itself, to unit length. A word with an unknown piece gets zeros."""
    vectors = embed(model, words)
    unknown = model.tokenizer.unk_token_id
    for vector, (ids, inner) in zip(vectors, tokenize(model, words), strict=True):
        if not len(ids[inner]) or unknown in ids[inner]:
            vector[:] = 0
    return vectors


@cache
def _read(path: Path, version: str) -> WordVectors:
    keyed_vectors = require("gensim.models", extra="neural").KeyedVectors
    # A repeated word is harmless, and gensim would log each one.
    logging.getLogger("gensim.models.keyedvectors").setLevel(logging.ERROR)
    try:
        with _OPENERS.get(path.suffix, open)(path, "rb") as file:
            layout = _layout(file)
        table = keyed_vectors.load_word2vec_format(str(path), unicode_errors="replace", **layout)
        if not table.vectors.size or not np.isfinite(table.vectors).all():
            raise ValueError("it has no numbers, or some that are not finite")
    except (ValueError, EOFError, OSError, TypeError, MemoryError) as error:
        raise InputError(
            f"Cannot read {path} as word2vec, fastText .vec or GloVe vectors: {str(error)[:200]}."
        ) from error
    rows = {word.lower(): row for word, row in reversed(table.key_to_index.items())}
    rows.update((word, row) for word, row in table.key_to_index.items() if word.islower())

    def look_up(words: Sequence[str]) -> Vectors:
        found = np.array([rows.get(word, -1) for word in words], np.int64)
        return np.where(found[:, None] >= 0, table.vectors[found], 0)

    return look_up


def _layout(file: IO[bytes]) -> dict[str, bool]:
    first, second = file.readline(_LONGEST_LINE), file.readline(_LONGEST_LINE)
    if first.startswith(_PICKLE):
        raise ValueError("it is a pickle, which is never loaded. Use save_word2vec_format")
    if first.startswith(_FASTTEXT_MODEL):
        raise ValueError("it is a whole fastText model. Use its .vec file")
    header = first.split()
    if len(header) != 2 or not all(map(bytes.isdigit, header)):
        return {"no_header": True}
    numbers = second.split()[1:]
    is_text = bool(numbers) and not b"".join(numbers).translate(None, b"0123456789+-.eEnaNif")
    return {"binary": not (is_text and len(numbers) == int(header[1]))}
