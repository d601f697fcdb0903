"""Estimates how long a model will run, from its size and this machine's speed.

This is an approximation: it counts only the products of the weight matrices.
"""

import math
import time
from functools import cache

import numpy as np

from qmds_metrics.errors import require
from qmds_metrics.models.checkpoint import Checkpoint, weight_files
from qmds_metrics.models.devices import Precision, choose_device, matmul_settings

TOKENS_PER_WORD = 1.4

# Matrix products take about this share of a run, as the benchmark shows.
_SHARE_OF_PRODUCTS = 0.5
_VOCABULARY_ROWS = 20_000


def seconds_per_token(checkpoint: Checkpoint, device: str | None, precision: Precision) -> float:
    """Estimate the time for one token to pass forward through all of a model's layers."""
    speed = _operations_per_second(choose_device(device, precision), precision)
    return 2 * layer_weights(checkpoint) / (_SHARE_OF_PRODUCTS * speed)


@cache
def layer_weights(checkpoint: Checkpoint) -> int:
    """Count the weights in a model's matrices, apart from its vocabulary's. Nothing is loaded."""
    safetensors, shapes = require("safetensors", extra="neural"), []
    for name in weight_files(checkpoint.folder):
        with safetensors.safe_open(checkpoint.folder / name, "numpy") as file:
            shapes += [each.get_shape() for each in map(file.get_slice, file.keys())]
    return sum(map(math.prod, (x for x in shapes if len(x) > 1 and 1 < x[0] < _VOCABULARY_ROWS)))


@cache
def _operations_per_second(device: str, precision: Precision) -> float:
    """Time one linear layer, run as the models' layers are."""
    import torch

    from qmds_metrics.models import int8, linear

    width, kind = 1024 if device == "cpu" else 4096, torch.device(device).type
    with torch.random.fork_rng([]):
        layer = torch.nn.Linear(width, width).requires_grad_(False).to(device)
        rows = torch.randn(width // 2, width).to(device)
    linear.speed_up(layer, device, precision)
    if precision == "int8":
        weights = int8.convert_weights(layer.weight.numpy(), np.ones(width, np.float32))
        linear.use_int8(layer, lambda: weights)
    times = []
    with (
        matmul_settings(device, precision),
        torch.autocast(kind, torch.bfloat16, enabled=precision == "bfloat16"),
    ):
        for _ in range(10):
            start = time.perf_counter()
            # Reading a number waits for a GPU to finish.
            float(layer(rows)[0, 0])
            times.append(time.perf_counter() - start)
    # An int8 product takes one core, and every core runs a batch of its own.
    cores: int = torch.get_num_threads() if precision == "int8" else 1
    return cores * width**3 / min(times)
