"""Rounds rows of floats to 8-bit integers, after a rotation that spreads their outliers.

A transformer's activations have a few channels that are far larger than the rest, and those would
leave the others only a bit or two. Rotating both the inputs and the weights of a layer changes no
product, but makes all channels about equally large.
"""

import numpy as np
from numpy.typing import NDArray

from qmds_metrics.arrays import Vectors
from qmds_metrics.kernels.jit import kernel, leaf

ZERO_POINT = 128
LARGEST = 127

ROTATION_WIDTH = 4
"""The width of a row must be a multiple of this."""

ROTATION_GAIN = 256
"""The factor by which rotating two rows multiplies their inner product."""


@kernel
def rotate(rows: Vectors, factors: Vectors) -> Vectors:
    """Multiply each row by `factors`, and rotate it."""
    rotated, scratch = np.empty_like(rows), np.empty_like(factors)
    for row in range(len(rows)):
        _rotate_row(rows[row], factors, rotated[row], scratch)
    return rotated


@kernel
def quantize(rows: Vectors, factors: Vectors) -> tuple[NDArray[np.uint8], Vectors]:
    """Return integers and a scale for each row: `rotate(...) = (integers - ZERO_POINT) * scale`."""
    integers, scales = np.empty(rows.shape, np.uint8), np.empty((len(rows), 1), np.float32)
    rotated, scratch = np.empty_like(factors), np.empty_like(factors)
    bits, largest = rotated.view(np.int32), np.empty(1, np.float32)
    for row in range(len(rows)):
        _rotate_row(rows[row], factors, rotated, scratch)
        largest.view(np.int32)[0] = _largest_magnitude(bits)
        scale = scales[row, 0] = max(largest[0], np.float32(1e-30)) / np.float32(LARGEST)
        _round_row(rotated, np.float32(1) / scale, integers[row])
    return integers, scales


@leaf
def _rotate_row(row: Vectors, factors: Vectors, rotated: Vectors, scratch: Vectors) -> None:
    for index in range(len(row)):
        rotated[index] = row[index] * factors[index]
    for _ in range(2):
        _mix(rotated, scratch)
        _mix(scratch, rotated)


@leaf
def _mix(source: Vectors, target: Vectors) -> None:
    """Apply one stage of a Walsh-Hadamard transform, which mixes four distant channels."""
    size = len(source) // 4
    first, second = source[:size], source[size : 2 * size]
    third, fourth = source[2 * size : 3 * size], source[3 * size :]
    for index in range(size):
        a, b = first[index] + second[index], first[index] - second[index]
        c, d = third[index] + fourth[index], third[index] - fourth[index]
        target[4 * index] = a + c
        target[4 * index + 1] = b + d
        target[4 * index + 2] = a - c
        target[4 * index + 3] = b - d


@leaf
def _largest_magnitude(bits: NDArray[np.int32]) -> np.int32:
    """Compare floats by their bits without the sign, since only that loop is vectorized."""
    largest = np.int32(0)
    for index in range(len(bits)):
        largest = max(largest, np.int32(bits[index] & 0x7FFFFFFF))
    return largest


@leaf
def _round_row(row: Vectors, factor: np.float32, integers: NDArray[np.uint8]) -> None:
    for index in range(len(row)):
        integers[index] = np.int32(row[index] * factor + np.float32(ZERO_POINT + 0.5))
