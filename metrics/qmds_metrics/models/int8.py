"""Converts a network's linear layers to 8-bit integers, and stores the conversion.

Each input channel is first balanced against its weights, as in SmoothQuant (Xiao et al., 2023), and
then rotated, as in QuaRot (Ashkboos et al., 2024). Each output channel and each token has a scale
of its own, so no token's result depends on the rest of its batch.
"""

import hashlib
import logging
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
import torch
from filelock import FileLock

from qmds_metrics.arrays import Vectors
from qmds_metrics.errors import ResourceError
from qmds_metrics.files import atomic_write, cache_folder
from qmds_metrics.kernels.quantization import LARGEST, ROTATION_GAIN, ROTATION_WIDTH, rotate
from qmds_metrics.models.checkpoint import Checkpoint
from qmds_metrics.models.linear import Int8Weights, linear_layers, use_int8

FORMAT = 1

# Model-written. The large channels are the same for any text, so a few sentences find them.
_CALIBRATION_TEXT = (
    "The council approved the budget on Tuesday, after 3 weeks of talks. Doctors say that the "
    "drug lowers blood pressure, but it isn't safe for children. What did Maria Lopez tell the "
    'board? "Prices rose by 4.5% in Europe last year," she wrote, and the team won its final '
    "match. In short: nobody knows why the old bridge was closed."
)

# A classifier's last layer is too small to gain, and its errors would go straight into the scores.
_FEWEST_OUTPUTS = 16
_LEAST_SHARE_CONVERTED = 0.9
# Added to each channel's size, as a share of the mean, since the text may not activate them all.
_SIZE_FLOOR = 0.3


def use_stored(network: Any, tokenizer: Any, checkpoint: Checkpoint, head: str) -> None:
    """Switch a network to int8, converting it only if no process has done so yet."""
    layers = _convertible(network, checkpoint.name)
    path = cache_folder() / f"int8-v{FORMAT}" / f"{checkpoint.revision}.{head}.safetensors"
    try:
        if (file := _open_whole(path, layers)) is None:
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):
                if _open_whole(path, layers) is None:
                    notice = "Converting %s to int8. Later runs reuse it."
                    logging.getLogger("qmds_eval").warning(notice, checkpoint.name)
                    _save(path, _convert(network, tokenizer, layers))
            file = safetensors.safe_open(path, "numpy")
    except OSError as error:
        raise ResourceError(
            f"Cannot store the int8 form of {checkpoint.name} in {path.parent}: "
            f"{error.strerror or error}. Set QMDS_EVAL_CACHE to a writable folder."
        ) from error
    for name, layer in layers.items():
        use_int8(layer, partial(_read, file, name))


def use_unstored(network: Any, tokenizer: Any, name: str) -> None:
    """Switch a network whose weights are in no file, such as a fine-tuned one, to int8."""
    layers = _convertible(network, name)
    converted = _convert(network, tokenizer, layers)
    for path, layer in layers.items():
        use_int8(layer, partial(converted.pop, path))


def convert_weights(weights: Vectors, input_sizes: Vectors) -> Int8Weights:
    """Round a matrix with a row for each output, given the typical size of each input channel."""
    weight_sizes = np.sqrt(np.einsum("oi,oi->i", weights, weights))
    balance = np.sqrt(_relative(weight_sizes, 0.01) / _relative(input_sizes, _SIZE_FLOOR))
    # Coarse steps keep a processor's rounding errors from changing the conversion.
    factors = (np.exp2(np.round(2 * np.log2(balance)) / 2) * _signs(len(balance))).astype("f4")
    rotated = rotate(np.ascontiguousarray(weights), 1 / factors)
    # Without VNNI, x86 adds each two neighbouring products in 16 bits, and those must not overflow.
    neighbours = rotated[:, ::2] + rotated[:, 1::2]
    largest = np.maximum(np.abs(rotated).max(axis=1), np.abs(neighbours).max(axis=1))
    units = largest.clip(min=1e-30) / LARGEST
    integers = np.rint(rotated / units[:, None]).astype(np.int8)
    return Int8Weights(np.ascontiguousarray(integers.T), units / ROTATION_GAIN, factors)


def _relative(sizes: Vectors, floor: float) -> Vectors:
    return (sizes / max(sizes.mean(), 1e-30) + floor).astype(np.float32)


def _signs(count: int) -> Vectors:
    """Return fixed random signs. Without them, the rotation would gather a row's mean in places."""
    noise = np.frombuffer(hashlib.shake_128(b"signs").digest(count), np.uint8)
    return np.where(noise % 2, np.float32(1), np.float32(-1))


def _convertible(network: Any, name: str) -> dict[str, Any]:
    """Return the layers to convert, or refuse a network that does its work in other ones."""
    linear = dict(linear_layers(network))
    layers = {
        path: layer
        for path, layer in linear.items()
        if layer.out_features >= _FEWEST_OUTPUTS and not layer.in_features % ROTATION_WIDTH
    }
    converted = sum(layer.weight.numel() for layer in layers.values())
    matrices = sum(
        weights.numel()
        for module in network.modules()
        if not isinstance(module, torch.nn.Embedding)
        for weights in module.parameters(recurse=False)
        if weights.dim() > 1
    )
    if converted < _LEAST_SHARE_CONVERTED * matrices:
        raise ResourceError(
            f"precision=int8 cannot run {name}: it converts linear layers, and this "
            f"{network.config.model_type} model has {1 - converted / matrices:.0%} of its weights "
            "in other layers. Use precision=float32."
        )
    return layers


def _convert(network: Any, tokenizer: Any, layers: dict[str, Any]) -> dict[str, Int8Weights]:
    sizes = {name: np.ones(layer.in_features, np.float32) for name, layer in layers.items()}

    def record(name: str, layer: Any, inputs: Any) -> None:
        # Each token counts alike, although some are a thousand times as large as the rest.
        rows = torch.nn.functional.normalize(inputs[0].reshape(-1, layer.in_features))
        sizes[name] = rows.norm(dim=0).numpy()

    limit = min(tokenizer.model_max_length, getattr(network.config, "max_position_embeddings", 512))
    ids = torch.tensor([tokenizer.encode(_CALIBRATION_TEXT, truncation=True, max_length=limit - 2)])
    with ExitStack() as hooks:
        for name, layer in layers.items():
            hooks.enter_context(layer.register_forward_pre_hook(partial(record, name)))
        network(input_ids=ids, **({"decoder_input_ids": ids} if _has_decoder(network) else {}))
    return {
        name: convert_weights(layer.weight.numpy(), sizes[name]) for name, layer in layers.items()
    }


def _has_decoder(network: Any) -> bool:
    return bool(network.config.is_encoder_decoder and network.can_generate())


def _save(path: Path, converted: dict[str, Int8Weights]) -> None:
    arrays = {
        f"{name}.{part}": array
        for name, weights in converted.items()
        for part, array in weights._asdict().items()
    }
    with atomic_write(path, binary=True) as file:
        file.write(safetensors.numpy.save(arrays))


def _open_whole(path: Path, layers: dict[str, Any]) -> Any:
    """Open a stored conversion, unless it is missing, cut short or made for other layers."""
    try:
        file = safetensors.safe_open(path, "numpy")
    except (FileNotFoundError, safetensors.SafetensorError):
        return None
    return file if {f"{name}.integers" for name in layers} <= set(file.keys()) else None


def _read(file: Any, name: str) -> Int8Weights:
    return Int8Weights(*(file.get_tensor(f"{name}.{part}") for part in Int8Weights._fields))
