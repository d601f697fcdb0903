"""Intervals and tests beside nlpstats and sacrebleu, at scale, and beside another source tree.

    QMDS_EVAL_TEST_DATA=... python -m tests.benchmarks.statistics [OTHER_TREE [--all]]

Both sides start from the same raw data, and ours goes through the public functions. Times are
processor time over all threads, so neither more cores nor a busy machine favours a side. With
OTHER_TREE, the folder of another version, it times whole commands in both trees instead.
"""

import argparse
import json
import logging
import os
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

import qmds_eval as qe
from qmds_eval.results.result import MetricScores, Result
from tests.support.data import read_jsonl

BASELINE, SYSTEM = "abs/t5_out_11B", "abs/t5_out_large"
HERE = Path(__file__).parents[2]

COMPARE = "compare compare.jsonl -m rouge -m bleu -m chrf"
CORRELATE = "correlate correlate.jsonl"
COMPARE_SCORES = "compare correlate.jsonl"
COMMANDS = [COMPARE_SCORES, f"{COMPARE_SCORES} --only rouge1.f", COMPARE, CORRELATE]
VARIANTS = [
    f"{COMPARE} --only rouge1.f",
    f"{COMPARE} --only bleu",
    f"{COMPARE} --format json",
    f"{COMPARE} --test bootstrap",
    f"{COMPARE} --test bootstrap --only rouge1.f",
    f"{CORRELATE} --level system",
    f"{CORRELATE} --level summary",
    f"{CORRELATE} --level global",
    f"{CORRELATE} --human human",
    f"{CORRELATE} --human human --baseline rouge1.f",
    f"{CORRELATE} --human human --only rouge1.f",
]


def timed(work, rounds=1):
    """Return the least processor time that some work took, and its answer."""
    seconds = []
    for _ in range(rounds):
        start = time.process_time()
        answer = work()
        seconds.append(time.process_time() - start)
    return min(seconds), answer


def race(title, ours, peer_name, peer):
    ours()
    (our_time, our_answer), (peer_time, peer_answer) = timed(ours, rounds=3), timed(peer)
    print(f"{title}: {peer_time / our_time:.0f}x")
    for name, seconds, answer in (
        ("ours", our_time, our_answer),
        (peer_name, peer_time, peer_answer),
    ):
        print(f"  {name:10} {seconds:7.3f} s   {np.round(answer, 4)}")


def kendall(rows):
    from nlpstats.correlations import bootstrap

    examples = [
        qe.Example(
            id=str(row["doc_id"]),
            system=row["system"],
            scores={"rouge": row["published_scores"]["rouge_1_recall"]},
            ratings={"human": (row["litepyramid_recall"],)},
        )
        for row in rows
    ]
    cells = [(each.scores["rouge"], each.ratings["human"][0]) for each in examples]
    metric, human = np.array(cells).T.reshape(2, 25, -1)

    def ours():
        study = qe.correlate(examples, human="human", levels="summary", coefficients="kendall")
        return study.correlations[0].low, study.correlations[0].high

    def peer():
        return bootstrap(metric, human, "input", "kendall", "both", n_resamples=1000)[:2]

    race("Summary-level Kendall, 1,000 resamples (interval)", ours, "nlpstats", peer)


def paired_tests(rows, copies):
    from sacrebleu.metrics import BLEU, CHRF
    from sacrebleu.significance import PairedTest

    def texts(system, field):
        own = [row[field].replace("\n", " ") for row in rows if row["system"] == system]
        return [f"{text} {copy}" for copy in range(copies) for text in own]

    summaries = {system: texts(system, "summary") for system in (BASELINE, SYSTEM)}
    references = texts(BASELINE, "reference")
    for test, kind, resamples in (("permutation", "ar", 10_000), ("bootstrap", "bs", 1_000)):

        def ours(test=test, resamples=resamples):
            result = qe.score(summaries=summaries, references=references, metrics=["bleu", "chrf"])
            comparison = qe.compare(result, test=test, resamples=resamples)
            return [each.p for each in comparison.comparisons]

        def peer(kind=kind, resamples=resamples):
            metrics = {"bleu": BLEU(force=True), "chrf": CHRF()}
            systems = list(summaries.items())
            _, found = PairedTest(systems, metrics, [references], kind, resamples)()
            return [found[name][1].p_value for name in ("BLEU", "chrF2")]

        title = f"Paired {test}, BLEU and chrF, {len(references)} examples (p-values)"
        race(title, ours, "sacrebleu", peer)


def at_scale():
    columns = tuple(qe.Column(f"c{index}") for index in range(12))
    for rows in (100_000, 1_000_000):
        scores = MetricScores("x", columns, np.random.default_rng(0).random((rows, len(columns))))
        result = Result(["id"] * rows, ["system"] * rows, {"x": scores}, [], [])
        tracemalloc.start()
        seconds, _ = timed(result.intervals)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"Intervals of 12 columns, {rows:,} rows: {seconds:.2f} s, {peak / 1e6:.0f} MB")


def write_inputs(rows, folder):
    """Write 20 systems of 100 rows: their texts, and then 30 columns of their scores."""
    systems = sorted({row["system"] for row in rows})[:20]
    texts, scores = [], []
    for system in systems:
        # Where a system has fewer than 100 summaries, some come again without their first word.
        own = [row for row in rows if row["system"] == system]
        for number, row in enumerate((own * 2)[:100]):
            key = {"id": str(number), "system": system}
            summary = row["summary"].split(" ", number // len(own))[-1]
            texts.append(key | {"summary": summary, "references": [row["reference"]]})
            rating = {"human": row["litepyramid_recall"]}
            scores.append(key | {"scores": dict(row["published_scores"]), "ratings": rating})
    metrics = [
        "rouge",
        "bleu",
        "chrf",
        "bleu(max_ngram_order=2, label=bleu2)",
        "chrf(word_order=2, label=chrf2)",
    ]
    for name, values in qe.score(examples=texts, metrics=metrics).per_example.items():
        for row, value in zip(scores, values.tolist(), strict=True):
            row["scores"][name] = value
    assert len(scores[0]["scores"]) == 30
    for name, lines in (("compare", texts), ("correlate", scores)):
        (folder / f"{name}.jsonl").write_text("".join(f"{json.dumps(x)}\n" for x in lines))


def command_time(tree, command, folder):
    """Return the processor time of a whole command, start-up included, with a tree's code."""
    roots = os.pathsep.join(str(tree / each) for each in ("", "metrics", "reference_impls"))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [sys.executable, "-m", "qmds_eval", *command.split()],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": roots},
        check=True,
        capture_output=True,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def whole_commands(rows, other, commands, rounds):
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(rows, Path(folder))
        for tree in (other, HERE):
            # These compile the kernels.
            command_time(tree, f"{COMPARE} --baseline {BASELINE} --resamples 100", folder)
            command_time(tree, f"{CORRELATE} --human human --resamples 100", folder)
        print(f"{'other':>7} {'ours':>7} {'ratio':>6}  (medians of {rounds} alternating rounds)")
        for command in commands:
            times = [
                [command_time(x, command, folder) for x in (other, HERE)] for _ in range(rounds)
            ]
            theirs, ours = np.median(times, axis=0)
            print(f"{theirs:6.1f}s {ours:6.1f}s {theirs / ours:5.1f}x  {command}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other_tree", nargs="?", type=Path)
    parser.add_argument("--all", action="store_true", help="also time the commands' variants")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    logging.getLogger("sacrebleu").setLevel(logging.ERROR)
    rows = read_jsonl(Path(os.environ["QMDS_EVAL_TEST_DATA"]) / "data/realsumm/realsumm.jsonl.gz")
    rows.sort(key=lambda row: (row["system"], row["doc_id"]))
    if other := arguments.other_tree:
        # Python would quietly fall back on the installed package.
        if not (other / "qmds_eval").is_dir():
            parser.error(f"{other} has no folder qmds_eval")
        commands = COMMANDS + (VARIANTS if arguments.all else [])
        whole_commands(rows, other.resolve(), commands, arguments.rounds)
        return
    kendall(rows)
    paired_tests(rows, copies=1)
    paired_tests(rows, copies=5)
    at_scale()


if __name__ == "__main__":
    main()
