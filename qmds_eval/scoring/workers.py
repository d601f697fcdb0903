"""Measures batches, in this thread or in a pool."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from qmds_eval.scoring.batching import quick_batches, slow_batches
from qmds_metrics.batch import Batch
from qmds_metrics.metric import Measurement, Metric

Measured = dict[str, Measurement]

# Python notices Ctrl-C only between kernels, and on a row this long one may run for seconds.
_LONG_ROW_CHARACTERS = 20_000

# glibc returns freed memory to the system until it has seen a block of that size freed (mallopt(3),
# M_MMAP_THRESHOLD). Without this, page faults on each batch's arrays take a fifth of ROUGE's time.
np.empty(16 << 20, np.uint8)


class Task(NamedTuple):
    """Some metrics to run on a batch. `rows` has the batch's row numbers in the whole input."""

    metrics: dict[str, Metric]
    batch: Batch
    rows: Sequence[int]

    def run(self) -> Measured:
        """Measure the batch with each metric."""
        return {key: metric.measure(self.batch) for key, metric in self.metrics.items()}

    def take(self, places: Sequence[int]) -> "Task":
        """Return the task for some rows of the batch."""
        return Task(self.metrics, self.batch.take(places), [self.rows[place] for place in places])


Finished = tuple[Task, Measured]


def available_cores() -> int:
    """Count the cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    """Runs tasks in this process's threads. Subclasses run them on a cluster or in the service."""

    local = True

    def __init__(self, threads: int | None = None) -> None:
        self._threads = threads or available_cores()

    def load(self, metric: Metric) -> None:
        """Get a metric's resources ready."""
        metric.load()

    def split(self, window: Batch, batch_size: int | None, *, slow: bool) -> list[Sequence[int]]:
        """Cut a window into the batches that suit these workers."""
        if slow:
            return slow_batches(window, batch_size)
        return quick_batches(window, self._threads, batch_size)

    def measure(self, tasks: Iterator[Task], *, slow: bool) -> Iterator[Finished]:
        """Run tasks, holding only a few at a time. They may finish in any order."""
        # A model spreads its own work over the cores.
        if not slow and self._threads > 1:
            first = list(islice(tasks, 2))
            tasks = chain(first, tasks)
            if first[1:] or any(_has_long_row(task.batch) for task in first):
                return self._in_pool(tasks)
        return ((task, task.run()) for task in tasks)

    def _in_pool(self, tasks: Iterable[Task]) -> Iterator[Finished]:
        running: deque[tuple[Task, Future[Measured]]] = deque()
        # The pool lives for one call, so none is left behind for a `fork` to break.
        pool, interrupted = ThreadPoolExecutor(self._threads, "qmds-eval"), False
        try:
            for task in tasks:
                running.append((task, pool.submit(task.run)))
                if len(running) > 2 * self._threads:
                    oldest, future = running.popleft()
                    yield oldest, future.result()
            yield from ((task, future.result()) for task, future in running)
        except KeyboardInterrupt:
            interrupted = True
            raise
        finally:
            pool.shutdown(wait=not interrupted, cancel_futures=True)


def _has_long_row(batch: Batch) -> bool:
    texts = chain(batch.summaries, map("".join, batch.references))
    return max(map(len, texts), default=0) > _LONG_ROW_CHARACTERS
