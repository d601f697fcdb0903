"""Lines up the systems' rows by id, and tests the differences between each pair of systems."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations
from typing import Any, Literal

import numpy as np

from qmds_eval.analysis.paired import Change, Paired, gaps, largest
from qmds_eval.analysis.scoreboard import Scoreboard
from qmds_eval.analysis.slices import slice_numbers
from qmds_eval.results.grouping import describe_ids
from qmds_eval.results.properties import DIGESTS, numbered
from qmds_eval.results.result import MetricScores, Result
from qmds_eval.results.runs import ByInput
from qmds_eval.stats.intervals import SharedResamples
from qmds_eval.stats.permutation import permutation_p
from qmds_eval.stats.resampling import MAX_RESAMPLES, Resampling
from qmds_eval.stats.significance import TEST_RESAMPLES, holm
from qmds_metrics.arrays import Flags, Integers
from qmds_metrics.errors import InputError, unknown
from qmds_metrics.metric import mean_scores

Test = Literal["permutation", "bootstrap"]

_BATCH_STATISTICS = 500_000


@dataclass(frozen=True)
class Difference:
    """A system's corpus score minus a baseline's, on the `n` examples that both have a score for.

    Attributes:
        p: The two-sided p-value.
        p_adjusted: The same after Holm's correction over the comparisons of this column.
        significant: Whether `p_adjusted` is at or under the level.
        wins: The examples on which the system is better; higher, if the direction is unknown.
    """

    system: str
    baseline: str
    column: str
    delta: float
    low: float
    high: float
    p: float
    p_adjusted: float
    significant: bool
    wins: int
    ties: int
    losses: int
    n: int

    def ranked(self, result: Result) -> tuple[str, str]:
        """Return the two systems, the better one first; the higher, if the direction is unknown."""
        lower_is_better = result.columns[self.column].higher_is_better is False
        pair = (self.system, self.baseline)
        return pair if (self.delta > 0) != lower_is_better else pair[::-1]


@dataclass(frozen=True, eq=False)
class Pairing:
    """Two systems, and each one's row numbers for the ids that are compared, in order of id."""

    system: str
    baseline: str
    rows: Integers
    baseline_rows: Integers

    def where(self, kept: Flags | Integers) -> "Pairing":
        """Return the pairing of some of the ids, given as a mask or as places."""
        return Pairing(self.system, self.baseline, self.rows[kept], self.baseline_rows[kept])


def pair_systems(result: Result, baseline: str | None, *, shared_ids: bool) -> list[Pairing]:
    """Pair every system with the baseline or, without one, with every earlier system."""
    systems = list(result.system_rows)
    if len(systems) < 2:
        raise InputError(
            f"A comparison needs at least two systems, and there is only {systems[0]!r}. Give a "
            'file for each system, or name each row\'s "system".'
        )
    if baseline is not None and baseline not in systems:
        raise unknown("baseline system", str(baseline), systems)
    by_id = {
        system: {result.ids[row]: row for row in rows.tolist()}
        for system, rows in result.system_rows.items()
    }
    first, *others = systems
    shared = sorted(set(by_id[first]).intersection(*map(by_id.__getitem__, others)))
    for other in others:
        if by_id[other].keys() != by_id[first].keys() and not shared_ids:
            raise InputError(
                f"{other!r} and {first!r} have unpaired ids: "
                f"{describe_ids(by_id[other], by_id[first], repr(other), repr(first))}. Score "
                f"both on the same inputs, or use --shared-ids to compare the {len(shared):,} "
                "that all systems have."
            )
    if len(shared) < 2:
        raise InputError(
            f"A paired test needs at least two examples, and the systems share {len(shared)}."
        )
    rows = {name: np.array([own[x] for x in shared], np.int64) for name, own in by_id.items()}
    pairs = (
        combinations(systems, 2)
        if baseline is None
        else [(baseline, system) for system in systems if system != baseline]
    )
    return [Pairing(later, earlier, rows[later], rows[earlier]) for earlier, later in pairs]


def on_common_examples(scores: MetricScores, pairs: Sequence[Pairing]) -> MetricScores:
    """Blank the scores of each example that some system lacks, so that all have the same ones.

    A system that lacks most of a column's scores would leave the others too few, so is not counted.
    """
    by_system = {x.system: x.rows for x in pairs} | {x.baseline: x.baseline_rows for x in pairs}
    rows = np.array(list(by_system.values()))
    columns = len(scores.columns)
    missing = np.isnan(scores.statistics[rows, :columns])
    if rows.size == len(scores.statistics) and not missing.any():
        return scores
    counted = (missing.mean(axis=1, keepdims=True) <= 0.5) | (len(rows) == 2)
    left_out = np.ones((len(scores.statistics), columns), np.bool_)
    left_out[rows] = (missing & counted).any(axis=0)
    statistics = scores.statistics.copy()
    statistics[:, :columns][left_out] = np.nan
    statistics[left_out.all(axis=1)] = np.nan
    return replace(scores, statistics=statistics)


def resamples_for(resampling: Resampling, comparisons: int) -> int:
    """Return enough resamples that a p-value can still be significant after the correction."""
    needed = math.ceil(4 * comparisons / resampling.alpha)
    return resampling.resamples or min(max(TEST_RESAMPLES, needed), MAX_RESAMPLES)


def sliced(inputs: ByInput, pairings: Sequence[Pairing], by: str) -> Iterator[tuple[str, Pairing]]:
    """Yield each value of a field, with each pairing of the rows that have it."""
    names, numbers = slice_numbers(inputs, by)
    for number, name in enumerate(names):
        for pairing in pairings:
            if (kept := numbers[pairing.rows] == number).any():
                yield name, pairing.where(kept)


def tested(board: Scoreboard, pairings: Sequence[Pairing], test: Test) -> list[list[Difference]]:
    """Return each pairing's differences, corrected column by column over all the pairings.

    The permutation test leaves `low` and `high` as NaN, since a table of many systems has no use
    for them. `with_intervals` fills them in.
    """
    testing = replace(board.resampling, resamples=resamples_for(board.resampling, len(pairings)))
    raw: dict[str, list[dict[str, Any]]] = {column: [] for column in board.columns}
    for scores in board.metrics.values():
        outcomes = (_bootstrapped if test == "bootstrap" else _permuted)(
            board, scores, pairings, testing
        )
        for pairing, (paired, p_values) in zip(pairings, outcomes, strict=True):
            for column, p in zip(paired.columns, p_values, strict=True):
                name, count = scores.columns[column].name, int(paired.system.counts[column])
                # The bootstrap's p-value and interval come from the same resamples, and so agree.
                low, high = (
                    paired.bounds(column, testing.alpha / 2)
                    if test == "bootstrap"
                    else (math.nan, math.nan)
                )
                raw[name].append(
                    {"system": pairing.system, "baseline": pairing.baseline, "column": name}
                    | {"delta": paired.delta(column), "low": low, "high": high}
                    | {"p": p if count else math.nan, "n": count}
                    | paired.tally(column)._asdict()
                )
    families = [
        [
            Difference(**fields, p_adjusted=p, significant=p <= testing.alpha)
            for fields, p in zip(family, holm([each["p"] for each in family]), strict=True)
        ]
        for family in raw.values()
    ]
    return [list(own) for own in zip(*families, strict=True)]


def with_intervals(
    board: Scoreboard, pairings: Sequence[Pairing], test: Test, found: Sequence[list[Difference]]
) -> list[list[Difference]]:
    """Add the intervals that are missing from what `tested` found."""
    if test == "bootstrap":
        return list(found)
    completed = [{each.column: each for each in own} for own in found]
    for scores in board.metrics.values():
        pairs = _paired(board, scores, pairings, board.resampling)
        for own, paired in zip(completed, pairs, strict=True):
            for column in paired.columns:
                name = scores.columns[column].name
                low, high = paired.bounds(column, board.resampling.alpha / 2)
                own[name] = replace(own[name], low=low, high=high)
    return [list(own.values()) for own in completed]


def _paired(
    board: Scoreboard,
    scores: MetricScores,
    pairings: Iterable[Pairing],
    resampling: Resampling,
    shared: SharedResamples | None = None,
) -> Iterator[Paired]:
    # Many pairs have a side in common, whose corpus scores are then computed once.
    @lru_cache(len(board.result.system_rows))
    def side(rows: bytes) -> MetricScores:
        return scores.select(np.frombuffer(rows, np.int64))

    columns = board.places(scores)
    for pairing in pairings:
        if board.checkpoint:
            board.checkpoint()
        groups = None if board.input_groups is None else board.input_groups[pairing.rows]
        if groups is not None and not np.ptp(groups):
            # A slice that is one group is about that group's inputs, which are then the units.
            groups = None
        sides = (side(pairing.rows.tobytes()), side(pairing.baseline_rows.tobytes()))
        # A system whose rows name no run, such as a lead baseline, is taken as it is.
        fixed = [""] in map(board.inputs.runs.get, (pairing.system, pairing.baseline))
        yield Paired(*sides, groups, resampling, columns, shared, fixed=fixed)


def _bootstrapped(
    board: Scoreboard, scores: MetricScores, pairings: Iterable[Pairing], testing: Resampling
) -> Iterator[tuple[Paired, list[float]]]:
    shared = None
    if scores.reduce is not mean_scores:
        # A corpus score is costly, so all pairs draw the same inputs. These are sorted by their
        # references, since an id may be just a row's position.
        shared = SharedResamples(len(board.result.system_rows))
        _, digests = numbered(board.inputs.row_values(DIGESTS["references"]))
        pairings = (x.where(digests[x.baseline_rows].argsort(kind="stable")) for x in pairings)
    for paired in _paired(board, scores, pairings, testing, shared):
        yield paired, list(map(paired.uncertainty.p_value, range(len(paired.columns))))


def _permuted(
    board: Scoreboard, scores: MetricScores, pairings: Iterable[Pairing], testing: Resampling
) -> Iterator[tuple[Paired, list[float]]]:
    """Test as many pairs at a time as fit in memory, since those share their draws."""
    for batch in _batches(_paired(board, scores, pairings, testing)):
        p_values = permutation_p([paired.sample for paired in batch], testing)
        for paired, own in zip(batch, p_values, strict=True):
            yield paired, [max(p, paired.uncertainty.run_p(n)) for n, p in enumerate(own.tolist())]


def _batches(pairs: Iterator[Paired]) -> Iterator[list[Paired]]:
    batch, size = [], 0
    for paired in pairs:
        batch.append(paired)
        size += paired.sample.units.size
        if size >= _BATCH_STATISTICS:
            yield batch
            batch, size = [], 0
    yield batch


def largest_changes(board: Scoreboard, pairing: Pairing) -> Iterator[Change]:
    """Yield the examples that differ most in the main column."""
    column, result = board.main_column, board.inputs
    after, before = (
        result.per_example[column][rows] for rows in (pairing.rows, pairing.baseline_rows)
    )
    for place in largest(np.abs(gaps(before, after))):
        row = int(result.first_rows[pairing.rows[place]])
        scores = (float(before[place]), float(after[place]))
        yield Change(pairing.system, pairing.baseline, column, board.result.ids[row], *scores, row)
