"""Trivial scores that a metric has to beat: length, and word precision."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from qmds_metrics.example import Example

# Not the metrics' tokenizer, so that the baselines stay put when that improves.
_WORD = re.compile(r"\w+")


def with_baselines(rows: Sequence[Example]) -> list[Example]:
    """Return the rows with `length` and, given documents, `word_precision` as their `scores`.

    Length is the number of words in the summary, and word precision is the share of them that
    are in its documents.
    """

    @cache
    def vocabulary(documents: tuple[str, ...]) -> set[str]:
        return set(_words(" ".join(documents)))

    def scores(row: Example) -> dict[str, float]:
        words = _words(row.summary or "")
        if not row.documents:
            return {"length": len(words)}
        copied = sum(map(vocabulary(row.documents).__contains__, words))
        return {"length": len(words), "word_precision": copied / len(words) if words else math.nan}

    return [replace(row, scores=scores(row)) for row in rows]


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())
