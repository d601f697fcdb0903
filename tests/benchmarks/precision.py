"""How int8 changes agreement with people, from two folders that `qmds-eval agreement` has filled.

    python -m tests.benchmarks.precision FLOAT32_FOLDER INT8_FOLDER

Both precisions are taken on the same rows. The standard error comes from resampling the inputs.
QMDS_EVAL_TEST_DATA names the folder of the data.
"""

import sys
import warnings
from itertools import product
from pathlib import Path

import numpy as np
from scipy import stats

from qmds_eval.research.agreement.scoring import SavedScores
from qmds_eval.research.agreement.sets import SETS
from tests.benchmarks.neural import SHARED

RESAMPLES = 1000


def pooled(table, statistic):
    """Each precision's agreement, from rows of a float32 score, an int8 score and a rating."""
    ranks = stats.rankdata(table, axis=0)
    if statistic == "spearman":
        return np.corrcoef(ranks.T)[2, :2]
    positive = table[:, 2] == 1
    return (ranks[positive, :2].mean(axis=0) - (positive.sum() + 1) / 2) / (~positive).sum()


def agreements(judged, tables):
    """Return both precisions' agreement, and its resamples, given a table for each input."""
    draws = np.random.default_rng(0).integers(len(tables), size=(RESAMPLES, len(tables)))
    if judged.level == "summary":
        each = np.array([pooled(table, judged.statistic) for table in tables])
        # An input whose scores are all equal in one precision is left out of both.
        each[np.isnan(each).any(axis=1)] = np.nan
        return np.nanmean(each, axis=0), np.nanmean(each[draws], axis=1)
    resamples = [pooled(np.vstack([tables[i] for i in draw]), judged.statistic) for draw in draws]
    return pooled(np.vstack(tables), judged.statistic), np.array(resamples)


def compare(judged, *paths):
    saved = list(map(SavedScores.read, paths))
    sides = [{(row["id"], row["system"]): row for row in each.rows} for each in saved]
    rows = [x for x in judged.read(SHARED / "data") if all((x.id, x.system) in s for s in sides)]
    for column, rating in product(saved[0].columns, judged.ratings):
        by_unit = {}
        for row in rows:
            scores = [side[row.id, row.system][column] for side in sides]
            if rating in row.ratings and np.isfinite(scores).all():
                unit = row.fields[judged.group] if judged.group else row.id
                by_unit.setdefault(unit, []).append([*scores, np.mean(row.ratings[rating])])
        if not by_unit:
            continue
        (exact, rounded), resamples = agreements(judged, list(map(np.array, by_unit.values())))
        if np.isfinite(exact):
            print(
                f"| `{column}` | {judged.title} {rating} | {len({row.id for row in rows})} "
                f"| {exact:.3f} | {rounded:.3f} | {rounded - exact:+.3f} "
                f"| {np.nanstd(np.diff(resamples)):.3f} |"
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore", RuntimeWarning)
    exact, rounded = map(Path, sys.argv[1:])
    print("| Column | Ratings | Inputs | float32 | int8 | Change | Its standard error |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for path in sorted(exact.glob("*/*.json")):
        if (other := rounded / path.relative_to(exact)).exists():
            compare(SETS[path.parent.name], path, other)
