"""The kernels that join a block's steps, beside the same steps done one by one in torch."""

import numpy as np
import pytest
import torch
from transformers.activations import ACT2FN

from qmds_metrics.kernels.quantization import ZERO_POINT, quantize_gelu, rotate
from qmds_metrics.models import linear
from qmds_metrics.models.int8 import convert_weights
from qmds_metrics.models.sublayers import add_and_normalize, feed_forward, gelu_curve
from tests.support import models

pytestmark = [pytest.mark.neural, pytest.mark.usefixtures("cores")]


def normal(*shape, seed=0):
    return torch.from_numpy(models.normal(*shape, seed=seed))


def layer(inputs, outputs, seed):
    made = torch.nn.Linear(inputs, outputs).requires_grad_(False)
    made.weight[:], made.bias[:] = (
        normal(outputs, inputs, seed=seed) / 5,
        normal(outputs, seed=seed),
    )
    return made


@pytest.mark.parametrize("width", [7, 100, 768])
@pytest.mark.parametrize("offset", [0, 100])
def test_normalization_is_torchs(width, offset):
    norm = torch.nn.LayerNorm(width, eps=0.01).requires_grad_(False)
    norm.weight[:], norm.bias[:] = normal(2, width)
    changes, states = normal(5, width, seed=1), normal(5, width, seed=2) + offset
    kept = states.clone()
    expected = torch.layer_norm((changes + states).double(), [width], eps=0.01)
    found = add_and_normalize(changes, states, norm)
    assert found.numpy() == pytest.approx((expected * norm.weight + norm.bias).numpy(), abs=1e-4)
    assert torch.equal(states, kept)


@pytest.mark.parametrize("name", ["gelu", "gelu_new"])
def test_the_gelu_polynomial_is_within_2e_5_of_the_function(name):
    # In a row that has one value, that value is rounded to the largest integer, and so is exact.
    inputs = np.r_[np.linspace(-8, 8, 4001), -1e30, -1e4, 1e4].astype(np.float32)
    rows, ones = np.zeros((len(inputs), 4), np.float32), np.ones(4, np.float32)
    rows[:, 0], curve = inputs, gelu_curve(ACT2FN[name])
    integers, scales = quantize_gelu(rows, np.ones_like(inputs), 0 * ones, curve, ones)
    gain = rotate(np.eye(4, dtype=np.float32), ones)[0, 0]
    found = (integers[:, 0].astype(int) - ZERO_POINT) * scales / gain
    expected = ACT2FN[name](torch.from_numpy(inputs).double()).numpy()
    assert found == pytest.approx(expected, abs=2e-5, rel=1e-6)


@pytest.mark.parametrize("name", ["gelu", "gelu_new", "relu"])
def test_an_int8_feed_forward_network_is_near_float32_and_ignores_its_batch(name):
    parts = torch.nn.Sequential(layer(64, 256, seed=1), ACT2FN[name], layer(256, 64, seed=2))
    states = normal(9, 64) * torch.arange(1, 10)[:, None]
    expected = parts(states)
    linear.speed_up(parts, "cpu", "int8")
    for each in parts[::2]:
        weights = convert_weights(each.weight.numpy(), np.ones(each.in_features, np.float32))
        linear.use_int8(each, lambda weights=weights: weights)
    found = feed_forward(states, *parts)
    errors = (found - expected).norm(dim=1) / expected.norm(dim=1)
    assert 1e-3 < errors.min() <= errors.max() < 0.025
    assert torch.equal(feed_forward(states[3:4], *parts), found[3:4])
