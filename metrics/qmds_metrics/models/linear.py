"""Runs a network's linear layers through ONNX Runtime, in float32 or in 8-bit integers.

It packs each weight matrix once, which torch's default library does again at every call.
"""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper
from transformers.activations import GELUActivation, NewGELUActivation
from transformers.pytorch_utils import Conv1D

from qmds_metrics.arrays import Vectors
from qmds_metrics.kernels.quantization import ZERO_POINT, Rounded, quantize, rescale
from qmds_metrics.models import engine
from qmds_metrics.models.devices import Precision

Product = Callable[[Any], Any]
"""Applies one layer to a matrix with a row for each token."""

# Kept apart from the layers, so that a copy of a network, made for training, has plain ones.
_BUILDERS: "WeakKeyDictionary[EngineLinear, Callable[[], Product]]" = WeakKeyDictionary()
_PRODUCTS: "WeakKeyDictionary[EngineLinear, Product]" = WeakKeyDictionary()
_BUILDING = threading.Lock()

_ACTIVATIONS = {GELUActivation: "Gelu", NewGELUActivation: "FastGelu"}


class Int8Weights(NamedTuple):
    """A linear layer's weights as integers.

    Attributes:
        integers: A row for each input channel, after rotation, and a column for each output.
        scales: What one unit is worth in each column.
        factors: What each input channel is multiplied by before the rotation.
    """

    integers: NDArray[np.int8]
    scales: Vectors
    factors: Vectors


class Int8Product:
    """A `Product` in integers. Its steps are public, so that a kernel can join two layers."""

    def __init__(self, read: Callable[[], Int8Weights], bias: Any) -> None:
        weights, scales, self.factors = read()
        self.bias: Vectors = np.zeros_like(scales) if bias is None else bias.numpy()
        # The operator takes one scale for all rows, so each row's own scale is applied afterwards.
        constants: dict[str, NDArray[Any]] = {
            "weights": weights,
            "one": np.ones(1, np.float32),
            "scales": scales,
            "zero_point": np.full(1, ZERO_POINT, np.uint8),
        }
        node = helper.make_node(
            "MatMulIntegerToFloat", ["rows", *constants], ["result"], domain=engine.CONTRIBUTED
        )
        self.multiply = engine.session(node, TensorProto.UINT8, constants)

    def __call__(self, rows: Any) -> Any:
        """Apply the layer to floats."""
        return self.of_rounded(quantize(rows.numpy(), self.factors))

    def of_rounded(self, rows: Rounded) -> Any:
        """Apply the layer to rows that were rounded with its `factors`."""
        integers, scales = rows
        product = self.multiply(integers)
        rescale(product.numpy(), scales, self.bias)
        return product


class EngineLinear(torch.nn.Linear):  # type: ignore[misc]
    """A linear layer that is prepared at its first use, so that an unused one costs nothing."""

    is_int8: bool

    def forward(self, inputs: Any) -> Any:
        """Apply the layer."""
        # Where a batch has several cores to itself, torch can use them all.
        torch_is_faster = not self.is_int8 and torch.get_num_threads() > 1
        if torch_is_faster or self not in _BUILDERS or not inputs.numel():
            return super().forward(inputs)
        outputs = self.product()(inputs.reshape(-1, self.in_features).contiguous())
        return outputs.view(*inputs.shape[:-1], self.out_features)

    def product(self) -> Product:
        """Return the prepared layer."""
        if self not in _PRODUCTS:
            with _BUILDING:
                _PRODUCTS[self] = _PRODUCTS.get(self) or _BUILDERS[self]()
        return _PRODUCTS[self]


class EngineActivation(torch.nn.Module):  # type: ignore[misc]
    """A GELU in one pass over its input. transformers makes up to eight."""

    def __init__(self, plain: Any) -> None:
        super().__init__()
        self.plain = plain

    def forward(self, inputs: Any) -> Any:
        """Apply the function."""
        if not engine.is_faster_for(inputs):
            return self.plain(inputs)
        name = _ACTIVATIONS[type(self.plain)]
        return engine.operator(name, "rows", domain=engine.CONTRIBUTED)(inputs.numpy())


def linear_layers(network: Any) -> Iterator[tuple[str, Any]]:
    """Yield a network's linear layers by name, first turning GPT-2's `Conv1D` into them."""
    for name, module in list(network.named_modules()):
        if type(module) is Conv1D:
            module = _as_linear(module)
            network.set_submodule(name, module)
        if type(module) in (torch.nn.Linear, EngineLinear):
            yield name, module


def speed_up(network: Any, device: str, precision: Precision) -> None:
    """Prepare a network that will not be trained. For int8, `use_int8` must follow."""
    if precision == "bfloat16":
        # Autocast would otherwise round the weights at every call.
        for _, layer in linear_layers(network):
            layer.weight = torch.nn.Parameter(layer.weight.bfloat16(), requires_grad=False)
    elif device == "cpu" and engine.suits_processor():
        for _, layer in linear_layers(network):
            _switch(layer, partial(_float32_product, layer.weight, layer.bias), is_int8=False)
        for name, module in list(network.named_modules()):
            if type(module) in _ACTIVATIONS and not name.endswith(".plain"):
                network.set_submodule(name, EngineActivation(module))


def use_int8(layer: Any, read: Callable[[], Int8Weights]) -> None:
    """Switch a layer to the integer weights that `read` returns."""
    _switch(layer, partial(Int8Product, read, layer.bias), is_int8=True)


def int8_product(layer: Any) -> Int8Product | None:
    """Return a layer's product if it is in integers."""
    return layer.product() if layer in _BUILDERS and layer.is_int8 else None


def _switch(layer: Any, build: Callable[[], Product], *, is_int8: bool) -> None:
    layer.__class__, layer.is_int8 = EngineLinear, is_int8
    _BUILDERS[layer] = build
    _PRODUCTS.pop(layer, None)


def _float32_product(weight: Any, bias: Any) -> Product:
    constants = {"weights": weight.numpy()} | ({} if bias is None else {"bias": bias.numpy()})
    node = helper.make_node("Gemm", ["rows", *constants], ["result"], transB=1)
    multiply = engine.session(node, TensorProto.FLOAT, constants)
    return lambda rows: multiply(rows.numpy())


def _as_linear(layer: Any) -> Any:
    """GPT-2's `Conv1D` is a linear layer whose weights are stored transposed."""
    linear = torch.nn.Linear(*layer.weight.shape, device="meta")
    linear.weight = torch.nn.Parameter(layer.weight.T, requires_grad=layer.weight.requires_grad)
    linear.bias = layer.bias
    return linear
