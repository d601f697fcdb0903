"""The 8-bit engines on one core: a feed-forward layer of roberta-base, and CTranslate2's encoder.

    pip install ctranslate2 openvino
    python -m tests.benchmarks.engines

Each rate is in billions of operations a second. Rounding the inputs is left out where it can be.
"""

import tempfile
import timeit

import ctranslate2
import numpy as np
import openvino
import openvino.opset13 as operators
import torch
from onnx import TensorProto, helper

from qmds_metrics.models import engine
from qmds_metrics.models.hub import locate
from qmds_metrics.models.model import load_model, quiet_transformers
from tests.support.models import ROBERTA

INPUTS, OUTPUTS, BLOCK = 768, 3072, 64
RANDOM = np.random.default_rng(0)
WEIGHTS = RANDOM.integers(-63, 64, (OUTPUTS, INPUTS), np.int8)
SCALES = np.ones(OUTPUTS, np.float32)


def onnx_runtime(operator, rows, constants, **attributes):
    node = helper.make_node(operator, ["rows", *constants], ["result"], **attributes)
    row_type = TensorProto.UINT8 if rows.dtype == np.uint8 else TensorProto.FLOAT
    run = engine.session(node, row_type, constants)
    return lambda: run(rows)


def open_vino(rows):
    given = operators.parameter([-1, INPUTS], np.float32)
    weights = operators.convert(operators.constant(WEIGHTS), np.float32)
    product = operators.matmul(given, operators.multiply(weights, SCALES[:, None]), False, True)
    settings = {"INFERENCE_NUM_THREADS": 1, "DYNAMIC_QUANTIZATION_GROUP_SIZE": str(BLOCK)}
    compiled = openvino.Core().compile_model(openvino.Model([product], [given]), "CPU", settings)
    request = compiled.create_infer_request()
    return lambda: request.infer([rows], share_inputs=True, share_outputs=True)


def one_dnn(rows):
    packed = torch.ops.onednn.qlinear_prepack(torch.from_numpy(WEIGHTS), list(rows.shape))
    weights = packed, torch.from_numpy(SCALES), torch.zeros(OUTPUTS, dtype=torch.long)
    given, output = (torch.from_numpy(rows), 1.0, 0), (1.0, 0, torch.float32, "none", [], "")
    return lambda: torch.ops.onednn.qlinear_pointwise(*given, *weights, None, *output)


def contenders(count):
    rows = RANDOM.standard_normal((count, INPUTS), np.float32)
    integers, floats = RANDOM.integers(0, 256, rows.shape, np.uint8), WEIGHTS.astype(np.float32)
    microsoft = {"domain": "com.microsoft"}
    blocks = {
        "weights": WEIGHTS.view(np.uint8).reshape(OUTPUTS, -1, BLOCK),
        "scales": SCALES.repeat(INPUTS // BLOCK),
    }
    in_blocks = {"K": INPUTS, "N": OUTPUTS, "bits": 8, "block_size": BLOCK, "accuracy_level": 4}
    return {
        "torch, float32": lambda: torch.from_numpy(rows) @ torch.from_numpy(floats).T,
        "ONNX Runtime, float32": onnx_runtime("Gemm", rows, {"weights": floats}, transB=1),
        "ONNX Runtime, `MatMulIntegerToFloat`": onnx_runtime(
            "MatMulIntegerToFloat",
            integers,
            {"weights": WEIGHTS.T, "one": SCALES[:1], "scales": SCALES},
            **microsoft,
        ),
        "ONNX Runtime, `MatMulNBits`": onnx_runtime(
            "MatMulNBits", rows, blocks, **in_blocks, **microsoft
        ),
        "OpenVINO, dynamic quantization": open_vino(rows),
        "oneDNN through torch": one_dnn(integers),
    }


def best_times(works, rounds):
    """The shortest time of each, over rounds in which they take turns."""
    times = [[timeit.timeit(work, number=1) for work in works] for _ in range(rounds)]
    return np.min(times, axis=0)


def whole_encoder():
    checkpoint, ids = locate(ROBERTA), RANDOM.integers(10, 10_000, (8, 64)).tolist()
    ours = load_model(checkpoint, precision="int8")
    with tempfile.TemporaryDirectory() as folder, quiet_transformers():
        converter = ctranslate2.converters.TransformersConverter(str(checkpoint.folder))
        converter.convert(folder, quantization="int8", force=True)
        theirs = ctranslate2.Encoder(folder, compute_type="int8", intra_threads=1)
    with ours.running():
        works = [lambda: theirs.forward_batch(ids), lambda: ours.forward.hidden_states(ids, [12])]
        their_rate, our_rate = np.size(ids) / best_times(works, 5)
    print(
        f"roberta-base in int8, tokens a second: CTranslate2 {their_rate:.0f}, ours {our_rate:.0f}"
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    rates = {}
    for count in (512, 32):
        works = contenders(count)
        for name, seconds in zip(works, best_times(works.values(), 15), strict=True):
            rates.setdefault(name, []).append(f"{2 * count * WEIGHTS.size / seconds / 1e9:.0f}")
    print("| Engine | 512 tokens | 32 tokens |\n|---|--:|--:|")
    for name, cells in rates.items():
        print(f"| {name} | {' | '.join(cells)} |")
    whole_encoder()
