"""How to resample, and the seeded draws themselves."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from numbers import Integral, Real

import numpy as np
from numpy.typing import NDArray

from qmds_metrics.arrays import Floats
from qmds_metrics.errors import InputError

MIN_RESAMPLES = 100
MAX_RESAMPLES = 100_000

# Draws are made a block at a time, so that memory does not grow with their number.
_BLOCK_ELEMENTS = 100_000

HELD_ELEMENTS = 4_000_000
"""The most numbers that are held so that many columns or pairs can share one set of draws."""
_HELD_BLOCK = 2_000

Coins = NDArray[np.uint8]
"""A row of bits for each resample, packed into bytes: 1 where a unit's two sides change places."""


@dataclass(frozen=True)
class Resampling:
    """The settings that every interval and test shares.

    Attributes:
        confidence: The level of intervals. Tests are made at `alpha`, its complement.
        resamples: How many to draw; `None` leaves the number to each method.
        seed: Fixes every draw.
        group: A field of the rows. Rows with the same value in it are resampled together.
    """

    confidence: float = 0.95
    resamples: int | None = None
    seed: int = 0
    group: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.confidence, Real) or not 0.5 <= self.confidence <= 0.999:
            raise InputError(f"confidence must be from 0.5 to 0.999, not {self.confidence!r}.")
        if self.resamples is not None and not (
            isinstance(self.resamples, Integral)
            and MIN_RESAMPLES <= self.resamples <= MAX_RESAMPLES
        ):
            raise InputError(
                f"resamples must be a whole number from {MIN_RESAMPLES} to {MAX_RESAMPLES:,}, "
                f"not {self.resamples!r}."
            )
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"seed must be a whole number of at least 0, not {self.seed!r}.")

    @property
    def alpha(self) -> float:
        """The accepted chance of a false alarm."""
        return round(1 - self.confidence, 12)

    def generator(self) -> np.random.Generator:
        """Return a fresh generator, so that no figure depends on which were computed before it."""
        return np.random.default_rng(self.seed)


def block_sizes(total: int, width: int) -> Iterator[int]:
    """Cut `total` rows of `width` elements each into blocks that fit in the processor's cache."""
    step = max(1, _BLOCK_ELEMENTS // max(1, width))
    return (min(step, total - start) for start in range(0, total, step))


def draw_counts(generator: np.random.Generator, resamples: int, units: int) -> Floats:
    """Draw with replacement: how often each unit is in each resample."""
    drawn = generator.integers(units, size=(resamples, units))
    drawn += units * np.arange(resamples)[:, None]
    return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(np.float64)


def bootstrap_counts(seed: int, resamples: int, units: int) -> Iterable[Floats]:
    """Return `draw_counts` in blocks. Samples of one size share them, if they fit in memory."""
    draws = _held_counts if resamples * units <= HELD_ELEMENTS else _streamed_counts
    return draws(seed, resamples, units)


def _streamed_counts(seed: int, resamples: int, units: int) -> Iterable[Floats]:
    generator = np.random.default_rng(seed)
    return (draw_counts(generator, size, units) for size in block_sizes(resamples, units))


@lru_cache(maxsize=2)
def _held_counts(seed: int, resamples: int, units: int) -> Iterable[Floats]:
    counts = np.vstack(list(_streamed_counts(seed, resamples, units)))
    counts.flags.writeable = False
    return np.array_split(counts, -(-resamples // _HELD_BLOCK))


def draw_coins(generator: np.random.Generator, resamples: int, units: int) -> Coins:
    """Toss a coin for each unit in each resample."""
    return generator.integers(256, size=(resamples, -(-units // 8)), dtype=np.uint8)


def draw_swaps(generator: np.random.Generator, resamples: int, units: int) -> Floats:
    """Toss a coin for each unit in each resample: 1 where its two sides change places."""
    coins = draw_coins(generator, resamples, units)
    return np.unpackbits(coins, axis=1, count=units).astype(np.float64)


def quantile(values: Floats, level: float) -> float:
    """Return what `np.quantile` does, without the overhead that thousands of calls would feel."""
    below, share = divmod(level * (len(values) - 1), 1)
    parted = np.partition(values, int(below))[int(below) :]
    low = float(parted[0])
    return low + share * (float(parted[1:].min()) - low) if share else low
