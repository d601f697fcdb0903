import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qmds_metrics.errors import ResourceError
from qmds_metrics.models.batching import map_in_batches


@given(st.lists(st.integers(0, 300)), st.integers(1, 1000))
def test_results_come_in_order_from_batches_within_the_budget(lengths, budget):
    def run(batch):
        assert len(batch) == 1 or len(batch) * max(lengths[item] for item in batch) <= budget
        return [-item for item in batch]

    items = list(range(len(lengths)))
    assert map_in_batches(run, items, lengths, budget) == [-item for item in items]


def test_a_model_that_does_not_pad_gets_full_batches():
    batches, lengths = [], [10, 300, 10, 190, 20]
    map_in_batches(lambda batch: batches.append(batch) or batch, lengths, lengths, 512, pads=False)
    assert batches == [[300, 190, 20], [10, 10]]


@pytest.mark.neural
def test_threads_run_batches_at_once_on_a_core_each():
    torch = pytest.importorskip("torch")
    before, together = torch.get_num_threads(), threading.Barrier(3, timeout=30)

    def run(batch):
        together.wait()
        return [(item, torch.get_num_threads()) for item in batch]

    torch.set_num_threads(3)
    try:
        assert map_in_batches(run, "abc", [9] * 3, 9, threads=3) == [(x, 1) for x in "abc"]
        with ThreadPoolExecutor(1) as later:
            assert (torch.get_num_threads(), later.submit(torch.get_num_threads).result()) == (3, 3)
    finally:
        torch.set_num_threads(before)


@pytest.mark.neural
def test_an_error_in_one_thread_stops_the_others():
    started = []

    def run(batch):
        started.append(batch)
        raise RuntimeError("shapes differ")

    with pytest.raises(RuntimeError, match="shapes differ"):
        map_in_batches(run, range(100), [9] * 100, 9, threads=2)
    assert len(started) <= 2


def test_short_items_are_not_padded_to_a_long_one():
    batches = []
    lengths = [10, 300, 10, 10]
    map_in_batches(lambda batch: batches.append(batch) or batch, lengths, lengths, 2000)
    assert batches == [[300], [10, 10, 10]]


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB"),
        RuntimeError("MPS backend out of memory"),
        RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 9 bytes"),
    ],
)
def test_the_batch_is_halved_until_it_fits_and_stays_so(error):
    sizes = []

    def run(batch):
        sizes.append(len(batch))
        if len(batch) > 2:
            raise error
        return batch

    assert map_in_batches(run, list("abcdefgh"), [5] * 8, 40) == list("abcdefgh")
    assert sizes == [8, 4, 2, 2, 2, 2]


def test_one_item_that_does_not_fit_is_an_error_in_words():
    def run(batch):
        raise MemoryError

    with pytest.raises(ResourceError, match="single text of 7 tokens"):
        map_in_batches(run, "ab", [7, 7], 100)


def test_other_errors_are_not_retried():
    def run(batch):
        raise RuntimeError("shapes differ")

    with pytest.raises(RuntimeError, match="shapes differ"):
        map_in_batches(run, "ab", [1, 1], 100)
