"""The command line's start-up time, and its time and peak memory as the rows grow.

    QMDS_EVAL_TEST_DATA=... python -m tests.benchmarks.scale [ROWS...] [--beside FOLDER]

`--beside` names another source tree, such as an earlier release. The two take turns.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.support.data import realsumm

THIS_TREE = Path(__file__).parents[2]
SOURCE_ROOTS = ("", "metrics", "reference_impls")


def run(tree, *arguments):
    """Return a command's seconds and its peak resident memory in MB, sampled as it runs."""
    roots = os.pathsep.join(str(tree / root) for root in SOURCE_ROOTS)
    environment = os.environ | {"PYTHONPATH": roots}
    # -P keeps the working folder's package from coming first.
    command = [sys.executable, "-P", "-m", "qmds_eval", *map(str, arguments)]
    start, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, env=environment) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
    assert process.returncode == 0
    return time.perf_counter() - start, peak / 1e6


def write_rows(path, rows):
    summaries, references = realsumm(Path(os.environ["QMDS_EVAL_TEST_DATA"]))
    with path.open("w", encoding="utf-8") as file:
        for row in range(rows):
            summary, reference = (
                summaries[row % len(summaries)],
                references[row % len(summaries)][0],
            )
            record = {
                "id": row,
                "summary": f"{summary} {row}",
                "references": [f"{reference} {row}"],
            }
            file.write(json.dumps(record) + "\n")


def print_row(name, trees, rounds, *arguments):
    """Print each tree's fastest round, and the first tree's ratios to the second."""
    by_round = [[run(tree, *arguments) for tree in trees] for _ in range(rounds)]
    best = list(map(min, zip(*by_round, strict=True)))
    cells = [f"{seconds:.2f} | {peak:.0f}" for seconds, peak in best]
    if len(best) > 1:
        cells += [f"{ours / theirs:.2f}" for ours, theirs in zip(*best, strict=True)]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main(sizes, beside, rounds):
    trees, headings = [THIS_TREE], ["Seconds", "Peak MB"]
    if beside:
        trees.append(beside.resolve())
        headings += ["Other, seconds", "Other, peak MB", "Time ratio", "Memory ratio"]
    print(f"| Command | {' | '.join(headings)} |\n|---|{'--:|' * len(headings)}")
    print_row("`--help`", trees, 5, "--help")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.jsonl")
        write_rows(path, 1000)
        for tree in trees:  # The first run compiles the kernels.
            run(tree, "score", path)
        for rows in sizes:
            write_rows(path, rows)
            print_row(
                f"`score`, {rows:,} rows", trees, 5 if rows <= 1000 else rounds, "score", path
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("sizes", nargs="*", type=int, default=[100, 100_000, 1_000_000])
    parser.add_argument("--beside", type=Path, metavar="FOLDER")
    parser.add_argument("--rounds", type=int, default=3, help="for more than 1,000 rows")
    arguments = parser.parse_args()
    # Without this check, the installed package would silently stand in for it.
    if arguments.beside and not (arguments.beside / "qmds_eval" / "__main__.py").is_file():
        parser.error(f"{arguments.beside} is not a source tree of qmds-eval")
    main(**vars(arguments))
