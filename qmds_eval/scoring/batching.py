"""Cuts a stream of rows into windows, which fit in memory, and windows into workers' batches."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

import numpy as np

from qmds_eval.inputs.passes import Block, Rows
from qmds_metrics.batch import Batch, Columns
from qmds_metrics.example import Example

WINDOW_ROWS = 16_384
WINDOW_CHARACTERS = 32_000_000
_BLOCK_ROWS = 256

# A batch should stay in the processor's cache, yet be worth handing to a thread.
_QUICK_BATCH_CHARACTERS = 400_000
_MIN_CHARACTERS_PER_WORKER = 40_000
# A batch's token vectors should fit in the cache through which metrics share an encoder.
_SLOW_BATCH_CHARACTERS = 60_000
_SLOW_BATCH_ROWS = 64


def windows(examples: Iterable[Example]) -> Iterator[Batch]:
    """Group rows in input order. A `Batch` is in memory already and passes through whole."""
    if isinstance(examples, Batch):
        yield examples
    elif isinstance(examples, Rows) and (blocks := examples.blocks(min(_BLOCK_ROWS, WINDOW_ROWS))):
        yield from _windows_of_blocks(blocks)
    else:
        yield from _windows_of_rows(examples)


def share_of_window(batch: Batch) -> float:
    """Return how much of a window a batch fills, by its rows or by its characters."""
    texts = chain(batch.summaries, *batch.references, *filter(None, batch.documents))
    return max(len(batch) / WINDOW_ROWS, sum(map(len, texts)) / WINDOW_CHARACTERS)


def _windows_of_blocks(blocks: Iterable[Block]) -> Iterator[Batch]:
    held: list[Columns] = []
    rows = characters = 0
    for block, size in blocks:
        held.append(block)
        rows, characters = rows + len(block["id"]), characters + size
        if rows >= WINDOW_ROWS or characters >= WINDOW_CHARACTERS:
            yield Batch.joined(held)
            held, rows, characters = [], 0, 0
    if held:
        yield Batch.joined(held)


def _windows_of_rows(examples: Iterable[Example]) -> Iterator[Batch]:
    rows: list[Example] = []
    characters = 0
    for example in examples:
        rows.append(example)
        characters += len(example.summary or "")
        characters += sum(map(len, example.references + example.documents))
        if len(rows) >= WINDOW_ROWS or characters >= WINDOW_CHARACTERS:
            yield Batch.of(rows)
            rows, characters = [], 0
    if rows:
        yield Batch.of(rows)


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
