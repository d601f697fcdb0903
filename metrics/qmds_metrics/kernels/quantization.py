"""Rounds rows of floats to 8-bit integers, after a rotation that spreads their outliers.

A transformer's activations have a few channels that are far larger than the rest, and those would
leave the others only a bit or two. Rotating both the inputs and the weights of a layer changes no
product, but makes all channels about equally large.
"""

import numpy as np
from numpy.typing import NDArray

from qmds_metrics.arrays import Vectors
from qmds_metrics.kernels.jit import kernel, leaf, reordering_leaf

ZERO_POINT = 128
LARGEST = 127

ROTATION_WIDTH = 4
"""The width of a row must be a multiple of this."""

ROTATION_GAIN = 256
"""The factor by which rotating two rows multiplies their inner product."""

GELU_LIMIT = 4.5
"""Beyond this size, a GELU is 0 or its input to within 2e-5."""

Curve = tuple[np.float32, ...]
"""A polynomial's coefficients, the highest first."""

Rounded = tuple[NDArray[np.uint8], Vectors]
"""Rows of integers, and a scale for each row."""


@kernel
def rotate(rows: Vectors, factors: Vectors) -> Vectors:
    """Multiply each row by `factors`, and rotate it."""
    rotated, scratch = np.empty_like(rows), np.empty_like(factors)
    for row in range(len(rows)):
        _rotate_row(rows[row], factors, rotated[row], scratch)
    return rotated


@kernel
def quantize(rows: Vectors, factors: Vectors) -> Rounded:
    """Return integers and a scale for each row: `rotate(...) = (integers - ZERO_POINT) * scale`."""
    integers, scales = np.empty(rows.shape, np.uint8), np.empty(len(rows), np.float32)
    rotated, scratch = np.empty_like(factors), np.empty_like(factors)
    for row in range(len(rows)):
        _rotate_row(rows[row], factors, rotated, scratch)
        scales[row] = _round_row(rotated, integers[row])
    return integers, scales


@kernel
def rescale(products: Vectors, scales: Vectors, bias: Vectors) -> None:
    """Multiply each row of a product of integers by its scale, and add the bias."""
    for row in range(len(products)):
        values, scale = products[row], scales[row]
        for index in range(len(values)):
            values[index] = values[index] * scale + bias[index]


@kernel
def quantize_gelu(
    products: Vectors, scales: Vectors, bias: Vectors, curve: Curve, factors: Vectors
) -> Rounded:
    """Do `rescale`, a GELU and `quantize` on each row while it is in the processor's cache.

    The GELU is approximated as `x * (1/2 + x * curve(2 * (x / GELU_LIMIT)**2 - 1))`.
    """
    integers, new_scales = np.empty(products.shape, np.uint8), np.empty_like(scales)
    values, rotated, scratch = np.empty_like(bias), np.empty_like(bias), np.empty_like(bias)
    for row in range(len(products)):
        _gelu_row(products[row], scales[row], bias, curve, values)
        _rotate_row(values, factors, rotated, scratch)
        new_scales[row] = _round_row(rotated, integers[row])
    return integers, new_scales


@reordering_leaf
def _gelu_row(
    row: Vectors, scale: np.float32, bias: Vectors, curve: Curve, values: Vectors
) -> None:
    limit, zero, one = np.float32(GELU_LIMIT), np.float32(0), np.float32(1)
    for index in range(len(row)):
        x = row[index] * scale + bias[index]
        square, polynomial = x * x * np.float32(2 / GELU_LIMIT**2) - one, zero
        for coefficient in curve:
            polynomial = polynomial * square + coefficient
        inside = x * (np.float32(0.5) + x * polynomial)
        values[index] = inside if abs(x) < limit else max(x, zero)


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
def _round_row(row: Vectors, integers: NDArray[np.uint8]) -> np.float32:
    """Round a row so that its largest magnitude becomes `LARGEST`, and return the scale."""
    largest = np.int32(_largest_magnitude(row.view(np.int32))).view(np.float32)
    scale: np.float32 = max(largest, np.float32(1e-30)) / np.float32(LARGEST)
    factor = np.float32(1) / scale
    for index in range(len(row)):
        integers[index] = np.int32(row[index] * factor + np.float32(ZERO_POINT + 0.5))
    return scale
