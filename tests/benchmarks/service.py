"""The service under load, the cache, and Dask's overhead.

    QMDS_EVAL_TEST_DATA=... python -m tests.benchmarks.service [load] [busy] [cache] [dask]

`load` and `busy` need `wrk`. Everything runs on this machine, over loopback.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

import qmds_eval as qe
from qmds_eval.scoring.client import Client
from tests.support import data
from tests.support.service import COMMAND, served
from tests.support.slow_metrics import as_lines

CONNECTIONS = 32
REQUESTS = 100_000
ROUND_SECONDS = 10
JOB_SECONDS = 40
CACHE_ROWS = 100
DASK_ROWS = 1_000_000

# Each request has a text that no other has.
_SCRIPT = """
local bodies, count = {}, 0
for line in io.lines(BODIES) do bodies[#bodies + 1] = line end
request = function()
  count = count + 1
  local body = bodies[count % #bodies + 1]:gsub("SERIAL", os.time() .. count)
  return wrk.format("POST", "/v1/score", {["Content-Type"] = "application/json"}, body)
end
done = function(summary, latency)
  local failed = 0
  for _, errors in pairs(summary.errors) do failed = failed + errors end
  print(summary.requests, summary.duration / 1e6, failed,
        latency:percentile(50) / 1e3, latency:percentile(99) / 1e3)
end
"""


def rows_of(corpus, count):
    """Return rows of real texts, cycled, with distinct summaries."""
    pairs = enumerate(itertools.islice(itertools.cycle(zip(*corpus, strict=True)), count))
    return ({"summary": f"{summary} {n}", "references": texts} for n, (summary, texts) in pairs)


def hammer(service, folder, corpus, connections=CONNECTIONS, seconds=ROUND_SECONDS):
    """Return one round's requests, seconds, failures, and median and 99th percentile in ms."""
    rows = ({**row, "summary": f"{row['summary']} SERIAL"} for row in rows_of(corpus, 2_500))
    bodies, script = folder / "bodies.jsonl", folder / "requests.lua"
    bodies.write_text(as_lines({"examples": [row]} for row in rows), encoding="utf-8")
    script.write_text(_SCRIPT.replace("BODIES", json.dumps(str(bodies))), encoding="utf-8")
    flags = ["-t1", f"-c{connections}", f"-d{seconds}", "--timeout", "10", "-s", script]
    output = subprocess.check_output(["wrk", *flags, service.url], encoding="utf-8")
    return list(map(float, output.splitlines()[-1].split()))


def describe(requests, seconds, failed, median, tail):
    rate = f"{requests / seconds:,.0f} a second"
    return f"{rate}, {failed:.0f} failed, median {median:.1f} ms, 99% within {tail:.1f} ms"


def load(folder, corpus):
    with served(folder) as service:
        total = 0
        while total < REQUESTS:
            figures = hammer(service, folder, corpus)
            total += figures[0]
            memory = psutil.Process(service.process.pid).memory_info().rss / 2**20
            print(f"{total:,.0f} requests: {describe(*figures)}, {memory:.1f} MiB", flush=True)


def busy(folder, corpus):
    with served(folder, "--allow", "bertscore") as service, ThreadPoolExecutor(1) as pool:
        client = Client(service.url)
        print(f"Idle, 1 connection: {describe(*hammer(service, folder, corpus, 1))}")
        job = client.submit(list(rows_of(corpus, 5_000)), "bertscore")
        while not client.status(job)["done"]:
            time.sleep(0.5)
        before = job_rate(client, job)
        print(f"BERTScore on an idle service: {before:.2f} rows a second", flush=True)
        for connections in (1, CONNECTIONS):
            load = pool.submit(hammer, service, folder, corpus, connections, JOB_SECONDS)
            rate, figures = job_rate(client, job), load.result()
            after = job_rate(client, job)
            print(f"Beside BERTScore, {connections}: {describe(*figures)}", end="; ")
            ratio, before = 2 * rate / (before + after), after
            print(
                f"the job does {rate:.2f} rows a second, {ratio:.2f} of its idle rate", flush=True
            )


def job_rate(client, job):
    """Return a job's rows a second, over the whole batches that fall within one round."""
    first_seen, end = {}, time.perf_counter() + JOB_SECONDS
    while (now := time.perf_counter()) < end:
        status = client.status(job)
        assert status["state"] == "running"
        first_seen.setdefault(status["done"], now)
        time.sleep(0.2)
    ends = list(first_seen)[1:]
    if len(ends) < 2:
        return float("nan")  # The job is too slow to measure.
    return (ends[-1] - ends[0]) / (first_seen[ends[-1]] - first_seen[ends[0]])


def cache(folder, corpus):
    spread = tuple(texts[:: len(texts) // CACHE_ROWS] for texts in corpus)
    (rows := folder / "rows.jsonl").write_text(as_lines(rows_of(spread, CACHE_ROWS)), "utf-8")
    command = [*COMMAND, "score", rows, "-m", "bertscore", "--cache", folder, "--format", "json"]
    (first, cold), (again, warm) = (timed(subprocess.check_output, command) for _ in range(2))
    assert first == again
    print(f"{CACHE_ROWS} rows, whole command: {cold:.1f} s, then {warm:.2f} s: {cold / warm:.0f}x")


def dask(folder, corpus):
    from distributed import Client, LocalCluster

    def score(count, scheduler=None):
        return qe.score(examples=examples[:count], scheduler=scheduler).per_example["rougeLsum.f"]

    examples = [
        qe.Example(id=str(n), summary=row["summary"], references=tuple(row["references"]))
        for n, row in enumerate(rows_of(corpus, DASK_ROWS))
    ]
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": folder}
    score(10_000)
    here, alone = timed(score, DASK_ROWS)
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster) as c:
        score(10_000, c)
        there, spread = timed(score, DASK_ROWS, c)
    assert np.array_equal(here, there)
    print(f"{DASK_ROWS:,} rows: {alone:.1f} s, on Dask {spread:.1f} s: {spread / alone:.2f}x")


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def main(names):
    corpus = data.realsumm(Path(os.environ["QMDS_EVAL_TEST_DATA"]))
    for part in (load, busy, cache, dask):
        if part.__name__ in names or not names:
            with tempfile.TemporaryDirectory() as folder:
                part(Path(folder), corpus)


if __name__ == "__main__":
    main(sys.argv[1:])
