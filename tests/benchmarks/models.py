"""The speed of the model-based metrics in each precision, beside a peer and their matrix products.

    python -m tests.benchmarks.models bertscore [MODEL [PAIRS]]
    python -m tests.benchmarks.models beside FOLDER [METRIC...]

The peer is bert-score, or the source tree in FOLDER. The contenders take turns, every round has new
texts, and loading is never timed. QMDS_EVAL_TEST_DATA names the folder of the data.
"""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

import numpy as np
import torch

import qmds_eval as qe
from qmds_eval.research.agreement.sets import SETS, sample_order
from qmds_metrics.models import engine
from qmds_metrics.models.devices import token_budget
from qmds_reference.originals.bertscore import package_scorer
from tests.benchmarks.neural import SHARED, distinct_pairs
from tests.benchmarks.scale import SOURCE_ROOTS

ROUNDS = 3
PRECISIONS = ("float32", "int8")

# The metric and its other options, the data set, a round's inputs and summaries of each, and the
# rounds. Short rounds are many, since a virtual machine's speed changes from second to second.
CASES = [
    ("qfocus", {}, "squality", 1, 2, 8),
    ("qfocus", {}, "summeval", 1, 16, 6),
    ("qfocus", {}, "ragtruth", 1, 6, 8),
    ("blanc", {}, "summeval", 1, 1, 8),
    ("qaeval", {}, "mslr", 2, 2, 3),
    ("qaeval", {}, "realsumm", 1, 12, 3),
    ("supert", {}, "summeval", 8, 16, 3),
    ("pyramid", {"judge": "nli"}, "realsumm", 1, 24, 3),
]

SCORE_EACH_LINE = """
import json, sys, time
import numpy, qmds_eval
for line in sys.stdin:
    name, options, rows = json.loads(line)
    start = time.perf_counter()
    result = qmds_eval.score(examples=rows, metrics=qmds_eval.metric(name).with_options(**options))
    seconds = time.perf_counter() - start
    print(json.dumps([seconds, numpy.array([*result.per_example.values()]).tolist()]), flush=True)
"""


class Products:
    """Counts the rows that go through each shape of linear layer, and times that work by itself."""

    def __init__(self):
        self.calls, self.layers, self.new_session = [], {}, engine.session
        engine.session = self.counted_session

    def counted_session(self, node, row_type, constants):
        multiply = self.new_session(node, row_type, constants)
        if "weights" not in constants:
            return multiply
        shape = node.op_type, constants["weights"].shape

        def counted(rows):
            self.calls.append((shape, len(rows)))
            self.layers[shape] = multiply, rows[:1].copy()
            return multiply(rows)

        return counted

    def seconds(self):
        """The time that the counted products take in full batches on all cores."""
        totals, threads = Counter(), torch.get_num_threads()
        while self.calls:
            shape, rows = self.calls.pop()
            totals[shape] += rows
        with ThreadPoolExecutor(threads) as pool:
            return sum(self.a_row(pool, threads, shape) * rows for shape, rows in totals.items())

    def a_row(self, pool, threads, shape):
        multiply, row = self.layers[shape]
        is_vocabulary = max(shape[1]) > 20_000
        batches = [row.repeat(token_budget("cpu") // (4 if is_vocabulary else 1), 0)] * 2 * threads
        tries = [timed(lambda: [len(x) for x in pool.map(multiply, batches)])[0] for _ in range(3)]
        return min(tries) / sum(map(len, batches))


def timed(work):
    start = time.perf_counter()
    outcome = work()
    return time.perf_counter() - start, outcome


def print_comparison(name, metric, peer, rounds, products):
    """Time `peer`, which returns its seconds and scores, and then each precision, on each round."""
    ours = [metric.with_options(precision=precision) for precision in PRECISIONS]
    times, floors, scores = [], [], []
    for rows in rounds:
        results, floor = [peer(rows)], []
        # int8 goes first, so that it gains nothing from texts that float32 has already split.
        for each in reversed(ours):
            products.calls.clear()
            seconds, result = timed(lambda: qe.score(examples=rows, metrics=each))  # noqa: B023
            results.insert(1, (seconds, list(result.per_example.values())))
            floor.insert(0, products.seconds())
        times.append([seconds for seconds, _ in results])
        scores.append([found for _, found in results])
        floors.append(floor)
    # The first round only warms up.
    (theirs, *seconds), floor = np.sum(times[1:], axis=0), np.sum(floors[1:], axis=0)
    expected, *found = (np.hstack(each) for each in zip(*scores[1:], strict=True))
    if len(expected) != len(found[0]):
        # The peer has another version of the metric, so only our precisions can be compared.
        expected = found[0]
    count, known = expected.shape[1], np.isfinite(expected).all(axis=1)
    for index, precision in enumerate(PRECISIONS):
        ratios = [each[0] / each[1 + index] for each in times[1:]]
        pairs = list(zip(found[index][known], expected[known], strict=True))
        print(
            f"| {name} | {precision} | {theirs / count:.3f} | {seconds[index] / count:.3f} "
            f"| {theirs / seconds[index]:.2f}x ({min(ratios):.2f} to {max(ratios):.2f}) "
            f"| {floor[index] / seconds[index]:.0%} "
            f"| {max(np.abs(a - b).max() for a, b in pairs):.1e} "
            f"| {min(np.corrcoef(a, b)[0, 1] for a, b in pairs if b.std()):.5f} |",
            flush=True,
        )


def print_heading():
    print(f"{torch.get_num_threads()} threads, {torch.backends.cpu.get_cpu_capability()}")
    print(
        "| Work | Precision | Peer, s a row | Ours | Ratio (by round) | Matrix products' share "
        "| Largest difference | Lowest Pearson |\n|---|---|--:|--:|--:|--:|--:|--:|"
    )


def bertscore(model="FacebookAI/roberta-large", pairs=128):
    size, products = int(pairs), Products()
    texts = zip(*distinct_pairs(4 + ROUNDS * size), strict=True)
    rows = [{"summary": summary, "references": [reference]} for summary, reference in texts]
    rounds = [rows[:4], *(rows[4 + number :: ROUNDS] for number in range(ROUNDS))]
    metric = qe.BertScore(model=model, prefix_space=False)
    scorer = package_scorer(metric)

    def peer(rows):
        sides = [row["summary"] for row in rows], [row["references"][0] for row in rows]
        return timed(lambda: np.array(scorer.score(*sides)))

    print_heading()
    print_comparison(model, metric, peer, rounds, products)


def rounds_of(name, inputs, summaries, count):
    """Return a single row to warm up on, and then the rounds."""
    judged = SETS[name]
    rows = judged.read(SHARED / "data")
    place = {each: number for number, each in enumerate(sample_order(rows))}
    rows.sort(key=lambda row: place[row.id])
    by_input = [list(same)[:summaries] for _, same in groupby(rows, lambda row: row.id)]
    starts = range(0, count * inputs, inputs)
    chosen = [by_input[start : start + inputs] for start in starts]
    rounds = [by_input[-1][:1], *([row for same in each for row in same] for each in chosen)]
    return [list(map(as_record, each)) for each in rounds]


def as_record(row):
    fields = ("id", "system", "summary", "query", "references", "documents")
    record = {field: value for field in fields if (value := getattr(row, field))}
    units = [{"text": unit.text} for unit in row.content_units]
    return record | ({"content_units": units} if units else {})


def beside(folder, *names):
    roots = os.pathsep.join(str(Path(folder, root)) for root in SOURCE_ROOTS)
    command, products = [sys.executable, "-P", "-c", SCORE_EACH_LINE], Products()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    print_heading()
    for name, options, dataset, *sizes in CASES:
        if names and name not in names:
            continue
        with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": roots}, **pipes) as other:

            def peer(rows, request=(name, options), other=other):
                print(json.dumps([*request, rows]), file=other.stdin, flush=True)
                return json.loads(other.stdout.readline())

            # These options keep the texts as the first release read them.
            metric = qe.metric(name).with_options(**options, clean="none", splitter=1)
            title = f"`{name}`, {SETS[dataset].title}"
            print_comparison(title, metric, peer, rounds_of(dataset, *sizes), products)


if __name__ == "__main__":
    {"bertscore": bertscore, "beside": beside}[sys.argv[1]](*sys.argv[2:])
