"""Whether controlled damage lowers the right column of QFocus, and how long a summary takes.

    QMDS_EVAL_TEST_DATA=... python -m tests.benchmarks.qfocus [WORD...]

Words select by name: sets (tdqfs, validation, test), columns, or `timing`. A number N takes every
Nth query.
"""

import os
import sys
import time
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np

import qmds_eval as qe
from qmds_eval.research.agreement.sets import SETS as SETS_OF_RATINGS
from qmds_metrics.text.sentences import split_sentences
from tests.support import damage

DAMAGE = {
    "non_redundancy": [damage.repeat_sentence],
    "consistency": [damage.change_name, damage.change_number, damage.negate],
    "coherence": [damage.shuffle_sentences],
    "fluency": [damage.scramble_words],
    "synthesis": [damage.one_document],
    "overall": [damage.only_the_query, damage.paste, damage.lead],
}
COLUMNS = ["relevance", "coverage", *DAMAGE]
SETS = {"tdqfs": ("tdqfs", None), **{part: ("mediqa_mas", part) for part in ("validation", "test")}}
KEPT_WITHIN = 0.1


def real_summaries(data, name):
    """Each query with its first human summary."""
    dataset, split = SETS[name]
    rows = qe.dataset(dataset, data / dataset, split=split)
    return [replace(row, summary=row.references[0]) for row in rows]


def other_query(rows):
    """Another query's summary: from the same topic, or else from the most like documents."""

    def swap(row, random):
        others = [each for each in rows if each.query.lower() != row.query.lower()]
        if same_topic := [each for each in others if each.documents == row.documents]:
            return random.choice(same_topic).summary
        return max(others, key=lambda each: damage.overlap(each.summary, row.summary)).summary

    swap.__name__ = "other_query"
    return swap


def changes(column, pairs):
    """The change in a column from the first row of each pair to the second."""
    rows = [replace(row, system=str(side)) for pair in pairs for side, row in enumerate(pair)]
    result = qe.score(examples=rows, metrics=qe.QFocus(only=[column]))
    scores = result.per_example[f"qfocus.{column}"]
    return scores[1::2] - scores[::2]


def rewordings(rows):
    """Each summary's sentence with the most synonyms to swap, by itself, and then reworded."""
    for row in rows:
        sentence = max(split_sentences(row.summary), key=lambda s: len(damage.SYNONYM.findall(s)))
        if damage.reword(sentence) != sentence:
            yield replace(row, summary=sentence), replace(row, summary=damage.reword(sentence))


def report(name, column, test, passed, change):
    share = f"{passed.sum():3}/{len(passed):<3} {passed.mean():4.0%}"
    print(f"{name:11}{column:15}{test:18}{share}  median {np.median(change):+.3f}", flush=True)


def damage_tests(name, rows, column, step):
    harms, rows = DAMAGE.get(column, [other_query(rows)]), rows[::step]
    for harm in harms:
        harmed = ((row, harm(row, Random(row.id))) for row in rows)
        change = changes(column, [(row, replace(row, summary=s)) for row, s in harmed if s])
        report(name, column, harm.__name__, change < -1e-4, change)
    if column == "consistency":
        change = changes(column, list(rewordings(rows)))
        report(name, column, "reword (kept)", change > -KEPT_WITHIN, change)


def timing(data):
    """ExpertQA's answers of about 150 words on five passages, each with documents of its own."""
    rows = [
        row
        for row in SETS_OF_RATINGS["expertqa"].read(data)
        if len(row.documents) in (4, 5, 6) and 130 <= len(row.summary.split()) <= 170
    ]
    metric = qe.QFocus()
    qe.score(examples=rows[:1], metrics=metric)
    started = time.perf_counter()
    qe.score(examples=rows[1:16], metrics=metric)
    print(f"{(time.perf_counter() - started) / len(rows[1:16]):.2f} s an answer")


def main(words):
    data = Path(os.environ["QMDS_EVAL_TEST_DATA"]) / "data"
    step = next((int(word) for word in words if word.isdigit()), 1)
    if words != ["timing"]:
        for name in [name for name in SETS if name in words] or SETS:
            rows = real_summaries(data, name)
            for column in [column for column in COLUMNS if column in words] or COLUMNS:
                damage_tests(name, rows, column, step)
    if "timing" in words or not words:
        timing(data)


if __name__ == "__main__":
    main(sys.argv[1:])
