"""BLANC-tune's training: a private copy of the model learns the summary."""

import math
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from qmds_metrics.arrays import Integers
from qmds_metrics.models.model import Model
from qmds_metrics.source_based._cloze import Cloze, Ids, Marks, maskings

_CHUNK, _STRIDE = 64, 32
_RATE, _DECAY, _EPSILON, _BETAS = 5e-5, 0.01, 1e-8, (0.9, 0.999)
_RANDOM_SHARE = _UNMASKED_SHARE = 0.1
_RANDOM_IDS = (1000, 29999)


def tuned_on(model: Model, summary: Ids, *, gap: int, epochs: int, seed: int) -> Model:
    """Return a copy of the model, trained on a summary. The caller's random state is untouched."""
    import torch

    examples = list(_training_examples(model, summary, gap, random.Random(seed))) * epochs
    if not examples:
        return model
    tuned = model.trainable_copy()
    device = torch.device(model.device)
    with tuned.running(gradients=True), _seeded(device, seed):
        optimizer = _optimizer(tuned.network.train())
        for step, (ids, positions, answers) in enumerate(examples):
            for group in optimizer.param_groups:
                group["lr"] = _RATE * (1 - step / len(examples))
                # The original's AdamW adds epsilon before its bias correction; torch's, after.
                group["eps"] = _EPSILON / math.sqrt(1 - _BETAS[1] ** (step + 1))
            (logits,) = tuned.forward.logits([ids], [positions])
            torch.nn.functional.cross_entropy(
                logits, torch.tensor(answers, device=device)
            ).backward()
            optimizer.step()
            optimizer.zero_grad()
    tuned.network.eval()
    return tuned


@contextmanager
def _seeded(device: Any, seed: int) -> Iterator[None]:
    import torch

    on_cpu = device.type == "cpu"
    accelerators = [] if on_cpu else range(torch.get_device_module(device).device_count())
    with torch.random.fork_rng(accelerators, device_type=device.type):
        (torch.default_generator if on_cpu else torch).manual_seed(seed)
        yield


def _training_examples(
    model: Model, summary: Ids, gap: int, rng: random.Random
) -> Iterator[tuple[Integers, Integers, list[int]]]:
    size = min(_CHUNK, model.window - 2)
    chunks = [summary[start : start + size] for start in range(0, len(summary), _STRIDE)]
    if len(chunks) > 1:
        # Otherwise the start would be in one chunk only, where the rest is in two.
        chunks.insert(2, summary[: min(_STRIDE, size)])
    vocabulary = model.network.config.vocab_size
    for chunk in chunks:
        for masked in maskings(model, chunk, gap):
            cloze = Cloze((), chunk, masked)
            ids, positions = cloze.model_input(Marks.of(model))
            for position, answer in zip(positions, cloze.answers, strict=True):
                draw = rng.random()
                if draw < _RANDOM_SHARE:
                    ids[position] = rng.randint(*_RANDOM_IDS) % vocabulary
                elif draw < _RANDOM_SHARE + _UNMASKED_SHARE:
                    ids[position] = answer
            yield ids, positions, cloze.answers


def _optimizer(network: Any) -> Any:
    import torch

    groups = [
        {
            "params": [each for each in network.parameters() if each.dim() > 1],
            "weight_decay": _DECAY,
        },
        {"params": [each for each in network.parameters() if each.dim() == 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, betas=_BETAS, fused=True)
