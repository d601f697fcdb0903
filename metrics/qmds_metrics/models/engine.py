"""Runs single operators in ONNX Runtime, on one core, since `Model.map` gives each core a batch."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper

CONTRIBUTED = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""

# `ORT_DISABLE_TELEMETRY` misses some builds for Windows, and a program that imported this first.
onnxruntime.disable_telemetry_events()


@cache
def suits_processor() -> bool:
    """Say whether this is an x86 processor. On others, torch has the maker's own library."""
    return torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def is_faster_for(tensor: Any) -> bool:
    """Say whether to give this tensor to the engine. With several cores, torch can use them all."""
    is_plain = tensor.is_cpu and tensor.dtype == torch.float32 and not tensor.requires_grad
    return is_plain and torch.get_num_threads() == 1 and suits_processor()


@cache
def operator(name: str, *inputs: str, domain: str = "", **attributes: Any) -> Callable[..., Any]:
    """Return an operator on float32 arrays."""
    node = helper.make_node(name, inputs, ["result"], domain=domain, **attributes)
    return session(node, TensorProto.FLOAT, {})


def session(
    node: Any, input_type: int, constants: Mapping[str, NDArray[Any]]
) -> Callable[..., Any]:
    """Return a function from a node's inputs, apart from its constants, to its `result` tensor."""
    arrays = {name: np.ascontiguousarray(array) for name, array in constants.items()}
    inputs = [name for name in node.input if name not in constants]
    graph = helper.make_graph(
        [node],
        node.op_type,
        [helper.make_tensor_value_info(name, input_type, None) for name in inputs],
        [helper.make_tensor_value_info("result", TensorProto.FLOAT, None)],
        [_external(name, array) for name, array in arrays.items()],
    )
    operators = [helper.make_opsetid("", 23), helper.make_opsetid(CONTRIBUTED, 1)]
    model = helper.make_model(graph, opset_imports=operators, ir_version=11)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Otherwise each of a hundred layers would keep memory of its own for its largest batch.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    values = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, arrays.values()))
    options.add_external_initializers(list(arrays), values)
    run = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    ).run
    return lambda *given: torch.from_numpy(run(None, dict(zip(inputs, given, strict=True)))[0])


def _external(name: str, array: NDArray[Any]) -> Any:
    """Declare a constant without its data, which the session's Python object would keep."""
    return TensorProto(
        name=name,
        dims=array.shape,
        data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
        data_location=TensorProto.EXTERNAL,
        external_data=[{"key": "location", "value": name}],
    )
