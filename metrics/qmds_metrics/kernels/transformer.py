"""The steps between a transformer's matrix products, each in one pass over a token's values."""

import numpy as np

from qmds_metrics.arrays import Integers, Vectors
from qmds_metrics.kernels.jit import kernel, reordering_leaf


@kernel
def add_and_normalize(
    rows: Vectors, residuals: Vectors, gains: Vectors, shifts: Vectors, epsilon: float
) -> None:
    """Replace each row with the layer normalization of its sum with its residual."""
    for index in range(len(rows)):
        _add_and_normalize_row(rows[index], residuals[index], gains, shifts, np.float32(epsilon))


@reordering_leaf
def _add_and_normalize_row(
    row: Vectors, residual: Vectors, gains: Vectors, shifts: Vectors, epsilon: np.float32
) -> None:
    width = np.float32(len(row))
    total = squares = np.float32(0)
    for index in range(len(row)):
        row[index] += residual[index]
    # Kept apart from the loops that write, so that a sum's order never depends on addresses.
    for index in range(len(row)):
        total += row[index]
    mean = total / width
    for index in range(len(row)):
        squares += (row[index] - mean) * (row[index] - mean)
    scale = np.float32(1) / np.sqrt(squares / width + epsilon)
    for index in range(len(row)):
        row[index] = (row[index] - mean) * scale * gains[index] + shifts[index]


@kernel
def distance_bias(of_queries: Vectors, of_keys: Vectors, distances: Integers) -> Vectors:
    """Return DeBERTa's attention bias, with the axes sequence, head, query and key.

    Args:
        of_queries: Each query's score for each distance, by head, sequence and token.
        of_keys: The same for each key.
        distances: For each query and key, the number of their distance.
    """
    heads, sequences = of_queries.shape[:2]
    bias = np.empty((sequences, heads, *distances.shape), np.float32)
    for sequence in range(sequences):
        for head in range(heads):
            queries, keys = of_queries[head, sequence], of_keys[head, sequence]
            for query in range(len(queries)):
                for key in range(len(keys)):
                    at = np.uint64(distances[query, key])
                    bias[sequence, head, query, key] = queries[query, at] + keys[key, at]
    return bias
