"""Correlation over a table of systems by inputs: at system, summary and global level."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from qmds_eval.stats.coefficients import COEFFICIENTS, Points, Weights, correlate_each
from qmds_metrics.arrays import Flags, Floats

Level = Literal["system", "summary", "global"]
LEVELS: tuple[Level, ...] = get_args(Level)

_SIGNIFICANT_DIGITS = 12


class Tables:
    """Two tables to correlate, and perhaps a third whose values are to be held fixed.

    Every result has the three coefficients along its first axis. A cell that is missing from one
    table is left out of all. At summary level, `inputs` may say which inputs count for each
    coefficient.
    """

    def __init__(self, tables: Sequence[Floats], level: Level, inputs: Flags | None = None) -> None:
        stacked = np.array(tables, np.float64)
        self.present: Flags = ~np.isnan(stacked.sum(axis=0))
        self.tables: Floats = np.where(self.present, stacked, np.nan)
        self.level = level
        self._inputs = inputs

    @cached_property
    def values(self) -> Floats:
        """The coefficients."""
        systems, inputs = self.present.shape
        return self.weighted(np.ones((1, systems)), np.ones((1, inputs)))[:, 0]

    @cached_property
    def by_input(self) -> Floats:
        """At summary level, each input's coefficients; NaN where it has none or does not count."""
        return self._each_input(np.ones((1, len(self.present))))[:, 0]

    @property
    def sizes(self) -> list[int]:
        """For each coefficient, how many systems, inputs or summaries it is over."""
        if self.level == "summary":
            return list((~np.isnan(self.by_input)).sum(axis=1).tolist())
        counted = self.present.any(axis=1) if self.level == "system" else self.present
        return [int(counted.sum())] * len(COEFFICIENTS)

    def weighted(self, systems: Floats, inputs: Floats) -> Floats:
        """Correlate once for each row of the weights, which count each system and each input."""
        if self.level == "system":
            totals = inputs @ np.where(self.present, self.tables, 0).transpose(0, 2, 1)
            return correlate_means(totals, inputs @ self.present.T, systems)
        if self.level == "summary":
            same = (systems == systems[0]).all()
            return mean_over_inputs(self._each_input(systems[:1] if same else systems), inputs)
        by_system, by_input = (np.ascontiguousarray(x.T, np.int32) for x in (systems, inputs))
        cells = (by_system[:, None] * by_input).reshape(1, -1, len(systems))
        return self.sets.correlate(cells.transpose(2, 0, 1))[..., 0]

    @cached_property
    def sets(self) -> "Sets":
        """The points: a set for each input at summary level, and otherwise one of all the cells."""
        if self.level == "summary":
            return Sets(self.tables.transpose(0, 2, 1))
        return Sets(self.tables.reshape(len(self.tables), 1, -1))

    def _each_input(self, systems: Floats) -> Floats:
        found = self.sets.correlate(systems[:, None, :])
        return found if self._inputs is None else np.where(self._inputs[:, None], found, np.nan)


class Sets:
    """Sets of points with two coordinates, or with a third to hold fixed (partial correlation)."""

    def __init__(self, coordinates: Floats) -> None:
        self._pairs = [Points(x, y) for x, y in _sides(coordinates)]

    def correlate(self, weights: Floats | Weights | Flags) -> Floats:
        """Return coefficients as `Points.correlate` does."""
        return _partial(*(points.correlate(weights) for points in self._pairs))


def _sides(coordinates: Floats) -> list[tuple[Floats, Floats]]:
    """Pair the two coordinates with each other, and then each with the one to hold fixed."""
    x, y, *fixed = coordinates
    return [(x, y), *((side, held) for held in fixed for side in (x, y))]


def _partial(direct: Floats, *indirect: Floats) -> Floats:
    if not indirect:
        return direct
    # What does not vary explains nothing.
    first, second = map(np.nan_to_num, indirect)
    left = (1 - first**2) * (1 - second**2)
    partial: Floats = (direct - first * second) / np.sqrt(np.where(left > 1e-12, left, np.nan))
    return partial.clip(-1, 1)


def correlate_means(totals: Floats, counts: Floats, systems: Floats) -> Floats:
    """Correlate the systems' means. `totals` is by (table, resample, system)."""
    means = totals / np.where(counts > 0, counts, np.nan)
    # Means that are equal on paper must tie, in whatever order they were summed.
    scales = np.fmax.reduce(np.abs(means), axis=(1, 2), keepdims=True)
    means = (means / np.where(scales > 0, scales, 1)).round(_SIGNIFICANT_DIGITS)
    return _partial(*(correlate_each(x, y, systems) for x, y in _sides(means)))


def mean_over_inputs(values: Floats, inputs: Floats) -> Floats:
    """Average along the last axis with the inputs' weights, leaving out what is undefined."""
    defined = ~np.isnan(values)
    counts = np.einsum("...i,...i", inputs, defined)
    totals = np.einsum("...i,...i", inputs, np.where(defined, values, 0))
    means: Floats = totals / np.where(counts > 0, counts, np.nan)
    return means
