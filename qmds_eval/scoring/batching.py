"""Cuts a stream of rows into windows, which fit in memory, and windows into workers' batches."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np

from qmds_eval.inputs.passes import Rows
from qmds_metrics.batch import Batch
from qmds_metrics.example import Example

T = TypeVar("T")

WINDOW_ROWS = 16_384
WINDOW_CHARACTERS = 32_000_000
_BLOCK_ROWS = 256

# A batch should stay in the processor's cache, yet be worth handing to a thread.
_QUICK_BATCH_CHARACTERS = 400_000
_MIN_CHARACTERS_PER_WORKER = 40_000
# A batch's token vectors should fit in the cache through which metrics share an encoder.
_SLOW_BATCH_CHARACTERS = 60_000
_SLOW_BATCH_ROWS = 64


def windows(examples: Iterable[Example], *, shrink: int = 1) -> Iterator[Batch]:
    """Group rows in input order. A `Batch` is in memory already and passes through whole.

    The windows after the first are `shrink` times smaller.
    """
    if isinstance(examples, Batch):
        return iter([examples])
    if isinstance(examples, Rows) and (blocks := examples.blocks(min(_BLOCK_ROWS, WINDOW_ROWS))):
        sized = ((columns, len(columns["id"]), characters) for columns, characters in blocks)
        return map(Batch.joined, _groups(sized, shrink))
    rows = (
        (row, 1, len(row.summary or "") + sum(map(len, row.references + row.documents)))
        for row in examples
    )
    return map(Batch.of, _groups(rows, shrink))


def _groups(items: Iterable[tuple[T, int, int]], shrink: int) -> Iterator[list[T]]:
    """Group items, each given with its numbers of rows and of characters."""
    group: list[T] = []
    rows, characters, weight = 0, 0, 1
    for item, its_rows, its_characters in items:
        group.append(item)
        rows, characters = rows + weight * its_rows, characters + weight * its_characters
        if rows >= WINDOW_ROWS or characters >= WINDOW_CHARACTERS:
            yield group
            group, rows, characters, weight = [], 0, 0, shrink
    if group:
        yield group


def quick_batches(window: Batch, workers: int, batch_size: int | None) -> list[Sequence[int]]:
    """Split a window into runs of rows with about the same amount of text."""
    rows = range(len(window))
    if batch_size or len(rows) == 1:
        return _cut(rows, batch_size or 1)
    sizes = np.fromiter(map(len, window.summaries), np.int64)
    sizes += np.fromiter(map(len, map("".join, window.references)), np.int64)
    ends = sizes.cumsum()
    total = int(ends[-1])
    workers = max(1, min(workers, total // _MIN_CHARACTERS_PER_WORKER))
    count = workers * (total // (workers * _QUICK_BATCH_CHARACTERS) + 1)
    cuts = np.searchsorted(ends, np.arange(1, count) * total // count).tolist()
    return [rows[start:stop] for start, stop in pairwise([0, *cuts, len(rows)]) if stop > start]


def slow_batches(window: Batch, batch_size: int | None) -> list[Sequence[int]]:
    """Split a window so that rows with the same documents and references stay together."""
    groups: dict[tuple[str, ...], dict[tuple[str, ...], list[int]]] = {}
    for row, documents in enumerate(window.documents):
        references = window.references[row]
        groups.setdefault(documents or references, {}).setdefault(references, []).append(row)
    order = [row for group in groups.values() for rows in group.values() for row in rows]
    if batch_size:
        return _cut(order, batch_size)
    batches: list[list[int]] = [[]]
    texts: set[str] = set()
    for row in order:
        if len(batches[-1]) == _SLOW_BATCH_ROWS or sum(map(len, texts)) > _SLOW_BATCH_CHARACTERS:
            batches.append([])
            texts.clear()
        batches[-1].append(row)
        texts.update((window.summaries[row], *window.references[row]))
    return list(batches)


def _cut(rows: Sequence[int], size: int) -> list[Sequence[int]]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
