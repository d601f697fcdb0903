"""A transformer block's feed-forward network and residual connections, on a row for each token.

In int8 the matrix products are so fast that passes over their outputs take a quarter of the time.
So on a CPU, kernels do several steps in one pass.
"""

from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.polynomial import Chebyshev, Polynomial

from qmds_metrics.kernels import transformer
from qmds_metrics.kernels.quantization import GELU_LIMIT, Curve, quantize, quantize_gelu
from qmds_metrics.models import engine
from qmds_metrics.models.linear import EngineActivation, int8_product

_GELU_DEGREE = 10


def feed_forward(states: Any, first: Any, activation: Any, second: Any) -> Any:
    """Apply a linear layer, an activation function and another linear layer."""
    inner, outer = int8_product(first), int8_product(second)
    if not (inner and outer and isinstance(activation, EngineActivation) and len(states)):
        return second(activation(first(states)))
    integers, scales = quantize(states.numpy(), inner.factors)
    products, curve = inner.multiply(integers).numpy(), gelu_curve(activation.plain)
    return outer.of_rounded(quantize_gelu(products, scales, inner.bias, curve, outer.factors))


def add_and_normalize(changes: Any, states: Any, norm: Any) -> Any:
    """Return `norm(changes + states)`, which may overwrite `changes`."""
    if not engine.is_faster_for(changes):
        return norm(changes + states)
    gains, shifts = norm.weight.numpy(), norm.bias.numpy()
    transformer.add_and_normalize(changes.numpy(), states.numpy(), gains, shifts, norm.eps)
    return changes


@cache
def gelu_curve(gelu: Any) -> Curve:
    """Fit `quantize_gelu`'s polynomial to a GELU module. The error is far below int8's own."""

    def polynomial(squares: Any) -> Any:
        x = GELU_LIMIT * np.sqrt((squares + 1) / 2)
        return (gelu(torch.from_numpy(x)).numpy() / x - 0.5) / x

    fitted = Chebyshev.interpolate(polynomial, _GELU_DEGREE).convert(kind=Polynomial)
    return tuple(fitted.coef[::-1].astype(np.float32))
