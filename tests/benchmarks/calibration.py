"""A seeded simulation of the intervals' coverage and the gate's error rates.

    QMDS_EVAL_TEST_DATA=... python -m tests.benchmarks.calibration [PART...]

The population is REALSumm's scored summaries, so the scores have their real skew and ties, and
the true values are known. Test sets are drawn from it with replacement.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import qmds_eval as qe
from qmds_eval.analysis.paired import Paired
from qmds_eval.analysis.scoreboard import estimate
from qmds_eval.results.result import MetricScores, Result
from qmds_eval.stats.correlation_inference import bootstrap_bounds
from qmds_eval.stats.levels import Tables
from qmds_eval.stats.permutation import permutation_p
from qmds_eval.stats.resampling import Resampling
from qmds_eval.stats.sample import PairedSample
from tests.support.data import read_jsonl

SIZES = (20, 100, 1000)
SYSTEMS = 25
COLUMNS = ("rouge1.f", "rouge2.f", "bleu", "chrf")
RULES = ("rouge1.f", "rouge2.f", "rougeL.f")
GATE_RESAMPLES = 1000
MARGIN = 0.01
HARD_TRIALS = 1000


def population():
    """The result for all rows, ordered by system and then by document, and their ratings."""
    rows = read_jsonl(Path(os.environ["QMDS_EVAL_TEST_DATA"]) / "data/realsumm/realsumm.jsonl.gz")
    rows.sort(key=lambda row: (row["system"], row["doc_id"]))
    result = qe.score(
        summaries=[row["summary"] for row in rows],
        references=[row["reference"] for row in rows],
        metrics=["rouge(variants=[1, 2, L])", "bleu", "chrf"],
    )
    return result, np.array([row["litepyramid_recall"] for row in rows])


def rivals(result):
    """Rows of the first twelve systems (abstractive), each beside one of the last twelve's."""
    table = np.arange(len(result.ids)).reshape(SYSTEMS, -1)
    return table[:12].ravel(), table[-12:].ravel()


def show(title, by_size):
    print(f"{title:58}", *(f"{share:8.1%}" for share in by_size), flush=True)


def intervals(result, _ratings):
    generator = np.random.default_rng(1)
    first, second = rivals(result)
    covered = {}
    for size, trials in zip(SIZES, (2000, 2000, 2000), strict=True):
        for trial in range(trials):
            settings = Resampling(resamples=1000, seed=trial)
            rows = generator.integers(len(result.ids), size=size)
            pairs = generator.integers(len(first), size=size)
            for scores in result.metrics.values():
                found = estimate(scores.select(rows), range(len(scores.columns)), settings, None)
                sides = (scores.select(first[pairs]), scores.select(second[pairs]))
                paired = Paired(*sides, None, settings)
                for index, column in enumerate(each.name for each in scores.columns):
                    if column in COLUMNS:
                        _, low, high, _ = found[column].interval
                        hits = covered.setdefault(column, {}).setdefault(size, [])
                        hits.append(low <= result[column] <= high)
                    # Differences cost twice as much, so they get every other trial.
                    if column in COLUMNS and trial % 2:
                        bounds = covered.setdefault((column, "difference"), {})
                        bounds.setdefault(size, []).append(paired.bounds(index, 0.025))
    for column in COLUMNS:
        show(f"coverage: {column}", [np.mean(covered[column][size]) for size in SIZES])
    for column in COLUMNS:
        truth = result.select(first)[column] - result.select(second)[column]
        bounds = (np.array(covered[column, "difference"][size]) for size in SIZES)
        shares = [np.mean((each[:, 0] <= truth) & (truth <= each[:, 1])) for each in bounds]
        show(f"coverage: difference in {column}", shares)


def gate(result, _ratings):
    generator = np.random.default_rng(2)
    rouge = result.metrics["rouge"]
    first, second = rivals(result)
    gap = rouge.select(first).values - rouge.select(second).values

    def run(rows, shift):
        ids = list(map(str, range(len(rows))))
        scores = replace(rouge, statistics=rouge.statistics[rows] + shift)
        examples = [qe.Example(id=each) for each in ids]
        return Result(ids, ["system"] * len(ids), {"rouge": scores}, [], examples)

    def verdicts(size, trials, drop=0.0, *, shuffled=False, rules=RULES[0], **options):
        """Gate one family of systems against the other, moved to be worse by exactly `drop`."""
        for seed in range(trials):
            pairs = generator.integers(len(first), size=size)
            sides = np.array([first[pairs], second[pairs]])
            now, before = generator.permuted(sides, axis=0) if shuffled else sides
            yield qe.gate(
                run(now, -drop if shuffled else -gap - drop),
                baseline=run(before, 0.0),
                no_regression=rules,
                resamples=GATE_RESAMPLES,
                seed=seed,
                **options,
            )

    def failing(*arguments, **options):
        return np.mean([not each.passed for each in verdicts(*arguments, **options)])

    many, few = dict(zip(SIZES, (2000, 2000, 600), strict=True)), dict.fromkeys(SIZES, 300)
    show(
        "false alarms: three rules, interchangeable systems",
        [failing(size, many[size], shuffled=True, rules=RULES) for size in SIZES],
    )
    show(
        "false alarms: one rule, unlike systems with one mean", [failing(n, many[n]) for n in SIZES]
    )
    stated = {
        size: np.mean([each.checks[0].detectable_drop for each in verdicts(size, 40)])
        for size in SIZES
    }
    print(f"{'stated detectable drop in rouge1.f':58}", *(f"{x:8.4f}" for x in stated.values()))
    show("power at that drop", [failing(size, few[size], stated[size]) for size in SIZES])
    show("power at a drop of 0.02", [failing(size, few[size], 0.02) for size in SIZES])
    show(
        "strict mode passes a drop of just the margin",
        [1 - failing(n, many[n] // 2, MARGIN, margin=MARGIN, mode="strict") for n in SIZES],
    )


def alarms(result, _ratings):
    """The gate's test for one rule, without the rest of the gate, so that it can run often."""
    generator = np.random.default_rng(4)
    scores = result.per_example[RULES[0]]
    now, before = (scores[rows] - scores[rows].mean() for rows in rivals(result))
    columns = (qe.Column(RULES[0]),)
    shares = []
    for size in SIZES:
        failures = []
        for seed in range(4000):
            pairs = generator.integers(len(now), size=size)
            sides = (MetricScores("", columns, side[pairs, None]) for side in (now, before))
            sample = PairedSample.between(*sides)
            ((p,),) = permutation_p([sample], Resampling(resamples=GATE_RESAMPLES, seed=seed))
            failures.append(sample.value[0] < 0 and p / 2 <= 0.05)
        shares.append(np.mean(failures))
    show("false alarms: that one rule's test alone", shares)


def correlation(result, ratings):
    generator = np.random.default_rng(3)
    tables = np.array([result.per_example["rouge1.r"], ratings]).reshape(2, SYSTEMS, -1)
    truth = Tables(tables, "summary").values[2]
    for over, trials in (("inputs", (1000, 1000, 200)), ("both", (200, 100))):
        shares = []
        for size, count in zip(SIZES, trials, strict=False):
            hits = []
            for seed in range(count):
                sample = tables[..., generator.integers(tables.shape[2], size=size)]
                if over == "both":
                    sample = sample[:, generator.integers(SYSTEMS, size=SYSTEMS)]
                bounds = bootstrap_bounds(Tables(sample, "summary"), over, Resampling(seed=seed))
                hits.append(bounds[2, 0] <= truth <= bounds[2, 1])
            shares.append(np.mean(hits))
        show(f"coverage: summary-level Kendall, resampling {over}", shares)


def kinds_of_scores(result, ratings):
    """Pairs of tables, two systems by REALSumm's summaries, for scores of several kinds."""
    first, second = rivals(result)
    rouge1, rouge2 = (result.per_example[name] for name in RULES[:2])
    kinds = {
        "rouge1.f": rouge1,
        "rouge2.f": rouge2,
        "grades 1-5": np.digitize(ratings, np.quantile(ratings, [0.05, 0.1, 0.3, 0.6])) + 1.0,
        "0/1, half": (ratings > np.median(ratings)) * 1.0,
        "0/1, 90%": (ratings > np.quantile(ratings, 0.1)) * 1.0,
    }
    return {name: np.array([scores[first], scores[second]]) for name, scores in kinds.items()}


def own_result(scores, groups):
    ids = list(map(str, range(len(scores))))
    column = qe.Column("m", -np.inf, np.inf)
    fields = [{}] * len(ids) if groups is None else [{"group": int(each)} for each in groups]
    examples = [qe.Example(id=each, fields=own) for each, own in zip(ids, fields, strict=True)]
    metrics = {"m": MetricScores("m", (column,), scores[:, None])}
    return Result(ids, ["system"] * len(ids), metrics, [], examples)


def hard_cases(result, ratings):
    """Few examples, few changed rows, ties and groups, as own scores with no declared range."""
    kinds = kinds_of_scores(result, ratings)
    documents = len(result.ids) // SYSTEMS
    generator = np.random.default_rng(5)

    def draw(size, grouped):
        if not grouped:
            return generator.integers(12 * documents, size=size), None
        # A group is one article with five of its pairs of summaries.
        groups = np.repeat(np.arange(size), 5)
        articles = generator.integers(documents, size=size)[groups]
        return articles + documents * generator.integers(12, size=len(groups)), groups

    def trial(tables, size, changed, grouped, seed):
        rows, groups = draw(size, grouped)
        now, before = tables[:, rows]
        if changed:
            # The other rows keep the baseline's summary.
            now = np.r_[now[:changed], before[changed:]]
        truth = np.subtract(*tables.mean(axis=1)) * (changed / size if changed else 1)
        options = {"no_regression": "m", "resamples": GATE_RESAMPLES, "seed": seed}
        verdict = qe.gate(own_result(now, groups), baseline=own_result(before, groups), **options)
        (check,), (_, low, high, _) = verdict.checks, verdict.intervals["system"]["m"]
        swapped = generator.random(size)[np.arange(size) if groups is None else groups] < 0.5
        alike = (own_result(np.where(x, now, before), groups) for x in (swapped, ~swapped))
        return (
            not qe.gate(next(alike), baseline=next(alike), **options),
            low <= tables[0].mean() <= high,
            check.low <= truth <= check.high,
        )

    cases = {f"{size} examples": (size, 0, False) for size in (3, 4, 5, 7, 10, 30)}
    cases |= {f"{changed} of 100 changed": (100, changed, False) for changed in (1, 2, 3, 4, 5)}
    cases |= {f"{size} groups of 5": (size, 0, True) for size in (4, 10, 30)}
    print("Kinds of score, in order:", "; ".join(kinds))
    for name, case in cases.items():
        rates = [
            np.mean([trial(tables, *case, seed) for seed in range(HARD_TRIALS)], axis=0)
            for tables in kinds.values()
        ]
        alarms, scores, differences = np.transpose(rates)
        show(f"false alarms: {name}", alarms)
        if not case[1]:
            show(f"coverage of a score: {name}", scores)
        show(f"coverage of a difference: {name}", differences)


def main():
    parts = {part.__name__: part for part in (intervals, gate, alarms, correlation, hard_cases)}
    data = population()
    print(f"{'examples':58}", *(f"{size:8,}" for size in SIZES))
    for name in sys.argv[1:] or parts:
        parts[name](*data)


if __name__ == "__main__":
    main()
