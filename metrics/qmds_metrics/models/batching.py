"""Runs a model over many items, in batches that fit in memory and keep every core busy."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from qmds_metrics.errors import ResourceError

T = TypeVar("T")
R = TypeVar("R")

_OUT_OF_MEMORY = (
    "out of memory",
    "can't allocate memory",
    "not enough memory",
    "alloc_failed",
    "bad_alloc",
    "bad allocation",
)
# In a smaller share of the budget, fetching the weights would cost more than balance gains.
_SMALLEST_SHARE = 4

_this_thread = threading.local()


def map_in_batches(
    run: Callable[[list[T]], Iterable[R]],
    items: Sequence[T],
    lengths: Sequence[int],
    budget: int,
    *,
    pads: bool = True,
    threads: int = 1,
) -> list[R]:
    """Give `run` batches of items of similar length, and return its results in the items' order.

    A batch holds at most `budget` tokens, or else one item. If the model `pads`, the padding
    counts. When memory runs out, the batch is halved and tried again, and later batches stay that
    small. With several `threads`, each runs whole batches on one core.
    """
    work = _Work(run, items, lengths, budget, pads, threads)
    if threads > 1:
        _in_threads(work.finish, work.cancel, threads)
    else:
        work.finish()
    return [work.results[index] for index in range(len(items))]


def in_batch_thread() -> bool:
    """Say whether `map_in_batches` started this thread."""
    return hasattr(_this_thread, "runs_batches")


def is_out_of_memory(error: BaseException) -> bool:
    """Recognize the ways in which Python, ONNX Runtime and torch say that memory ran out."""
    message = str(error).lower()
    return isinstance(error, MemoryError) or any(words in message for words in _OUT_OF_MEMORY)


class _Work(Generic[T, R]):
    """The items that are left, longest first. Threads take batches from it."""

    def __init__(
        self,
        run: Callable[[list[T]], Iterable[R]],
        items: Sequence[T],
        lengths: Sequence[int],
        budget: int,
        pads: bool,
        threads: int,
    ) -> None:
        self.results: dict[int, R] = {}
        self._run, self._items, self._lengths = run, items, [max(1, each) for each in lengths]
        self._budget, self._pads, self._threads = budget, pads, threads
        self._left = deque(sorted(range(len(items)), key=lambda index: -lengths[index]))
        self._tokens_left = sum(self._lengths)
        self._cancelled = False
        self._lock = threading.Lock()

    def finish(self) -> None:
        """Run batches until none is left."""
        while batch := self._take():
            try:
                found = list(self._run([self._items[index] for index in batch]))
            except Exception as error:
                if not is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise ResourceError(
                        f"Memory ran out on a single text of {self._lengths[batch[0]]:,} tokens. "
                        "Free some memory, or choose a smaller model or another device."
                    ) from error
            else:
                self.results.update(zip(batch, found, strict=True))
                continue
            # The failed batch's tensors are freed only here, once the exception is gone.
            self._retry_in_halves(batch)
            if torch := sys.modules.get("torch"):
                torch.cuda.empty_cache()

    def cancel(self) -> None:
        """Start no more batches."""
        self._cancelled = True

    def _take(self) -> list[int]:
        with self._lock:
            # The last batches are smaller, so that the threads finish together.
            share = max(self._tokens_left // self._threads, self._budget // _SMALLEST_SHARE)
            budget = self._budget if self._threads == 1 else min(self._budget, share)
            batch: list[int] = []
            tokens = padding = 0
            while self._left and not self._cancelled:
                length = self._lengths[self._left[0]]
                if self._pads and batch:
                    padding += max(0, self._lengths[batch[0]] - length)
                # Past this much padding, it is cheaper to start another batch.
                if batch and (tokens + length + padding > budget or padding > budget // 64):
                    break
                batch.append(self._left.popleft())
                tokens += length
            self._tokens_left -= tokens
            return batch

    def _retry_in_halves(self, batch: list[int]) -> None:
        with self._lock:
            lengths = [self._lengths[index] for index in batch]
            self._budget = min(self._budget, sum(lengths[: len(batch) // 2]))
            self._left.extendleft(reversed(batch))
            self._tokens_left += sum(lengths)


def _in_threads(work: Callable[[], None], cancel: Callable[[], None], threads: int) -> None:
    """Call `work` in several threads, in each of which torch uses only that thread."""
    import torch

    callers_threads, confined = torch.get_num_threads(), threading.Barrier(threads + 1)

    def confined_work() -> None:
        _this_thread.runs_batches = True
        # Torch sets a thread's count at its first use, and would overwrite ours.
        torch.get_num_threads()
        torch.set_num_threads(1)
        confined.wait()
        try:
            work()
        except BaseException:
            cancel()
            raise

    # The pool lives for one call, so none is left behind for a `fork` to break.
    with ThreadPoolExecutor(threads, "qmds-model") as pool:
        try:
            running = [pool.submit(confined_work) for _ in range(threads)]
            confined.wait()
            # Setting a thread's count also sets the default for the program's new threads.
            torch.set_num_threads(callers_threads)
            for future in running:
                future.result()
        except BaseException:
            cancel()
            confined.abort()
            raise
