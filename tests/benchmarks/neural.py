"""The model-based metrics: sharing an encoder, memory, and the cost of a summary.

    python -m tests.benchmarks.neural sharing | memory | cost [SPEC...]

QMDS_EVAL_TEST_DATA names the folder of the data. Loading is never timed.
"""

import os
import random
import resource
import sys
import time
from dataclasses import replace
from pathlib import Path

import torch

import qmds_eval as qe
from qmds_eval.testing.sample import SAMPLE
from qmds_metrics.models.encoder import TOKEN_CACHE
from qmds_metrics.models.sentences import SENTENCE_CACHE
from tests.support.data import summeval
from tests.support.models import DISTILBERT

SHARED = Path(os.environ.get("QMDS_EVAL_TEST_DATA", ""))
METRICS = ("rouge_we", "s3", "sms", "supert", "moverscore", "anchored_rouge", "bertscore", "blanc")


def timed(work, clock=time.perf_counter):
    TOKEN_CACHE.clear()
    SENTENCE_CACHE.clear()
    start = clock()
    outcome = work()
    return outcome, clock() - start


def timed_score(rows, specs, clock=time.perf_counter):
    metrics = list(map(qe.metric, specs))
    for metric in metrics:
        metric.load()
    return timed(lambda: qe.score(examples=rows, metrics=metrics), clock)


def distinct_pairs(count):
    """SummEval's summaries and references, paired so that no text occurs twice."""
    summaries, references = summeval(SHARED)
    sides = (set(summaries), {text for row in references for text in row})
    return [random.Random(0).sample(sorted(side), count) for side in sides]


def sharing(count=48):
    """Each source is as short as a summary, so that little of the work is one metric's alone."""
    summaries, references = distinct_pairs(2 * count)
    rows = [
        {"summary": summaries[n], "references": [references[n]], "documents": [summaries[~n]]}
        for n in range(count)
    ]
    specs = [
        f"{name}(model={DISTILBERT})" for name in ("bertscore", "moverscore", "anchored_rouge")
    ]
    qe.score(examples=SAMPLE, metrics=specs)
    alone = [timed_score(rows, [spec])[1] for spec in specs]
    together = timed_score(rows, specs)[1]
    for spec, seconds in zip(specs, alone, strict=True):
        print(f"{seconds:5.1f} s  {spec}")
    print(f"{together:5.1f} s  together: {together / max(alone):.2f}x the slowest")


def memory(count=2048):
    """The first layer fills the cache as any other would, and sooner."""
    summaries, references = distinct_pairs(500)
    rows = [
        {"summary": f"{n} {summaries[n % 500]}", "references": [f"{n} {references[n % 500]}"]}
        for n in range(int(count))
    ]

    def progress(done, total):
        if not done % 256:
            kibibytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            print(f"after {done:6,} rows: peak {kibibytes / 1024:,.0f} MiB", flush=True)

    qe.score(examples=rows, metrics=qe.BertScore(model=DISTILBERT, layer=1), progress=progress)


def cost(*specs):
    """Processor time on one SummEval article: 16 summaries, each with 11 references."""
    torch.set_num_threads(1)
    rows = list(qe.dataset("summeval", SHARED / "data/summeval"))
    rows = [row for row in rows if row.id == rows[0].id]
    for spec in specs or METRICS:
        qe.score(examples=[replace(row, documents=("Rain.",)) for row in SAMPLE[:2]], metrics=spec)
        some = rows[:1] if spec.startswith("blanc") else rows
        seconds = timed_score(some, [spec], time.process_time)[1]
        print(f"{seconds / len(some):7.3f} s a summary  {spec}", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sharing, memory, cost)}
    parts[sys.argv[1]](*sys.argv[2:])
