"""Fine-tunes L22's generator. Training that was interrupted goes on from its last checkpoint."""

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from qmds_metrics.arrays import Integers
from qmds_metrics.errors import ResourceError
from qmds_metrics.models.model import Model
from qmds_reference.summarizers.storage import Arrays, load_arrays, save_arrays

CHECKPOINT_SECONDS = 600

_LABEL_SMOOTHING = 0.1
_WARM_UP_SHARE = 0.1
_IGNORED = -100

Pair = tuple[list[int], list[int]]
"""The token ids of an input, and of the text to write for it."""


@dataclass(frozen=True)
class Schedule:
    """The order of the training pairs, and the learning rate of each step."""

    epochs: int
    batch_size: int
    rate: float
    seed: int

    def batches(self, pairs: int) -> list[Integers]:
        """Return the numbers of the pairs in each step."""
        order, per_epoch = np.random.default_rng(self.seed), math.ceil(pairs / self.batch_size)
        shuffled = (order.permutation(pairs) for _ in range(self.epochs))
        return [batch for epoch in shuffled for batch in np.array_split(epoch, per_epoch)]

    def rate_at(self, step: int, steps: int) -> float:
        """Return a rate that rises in a straight line to its peak, and then falls towards 0."""
        rising = math.ceil(_WARM_UP_SHARE * steps)
        return self.rate * min((step + 1) / rising, (steps - step) / (steps - rising + 1))


def fine_tune(
    model: Model, pairs: Sequence[Pair], schedule: Schedule, checkpoint: Path | None
) -> Arrays:
    """Train a `trainable_copy` of an encoder-decoder with AdamW, and return its weights."""
    import torch

    batches, optimizer = schedule.batches(len(pairs)), adamw(model)
    stored = load_arrays(checkpoint) if checkpoint else None
    first = _resume(model, optimizer, stored) if stored else 0
    del stored
    started = saved = time.monotonic()
    for step in range(first, len(batches)):
        optimizer.param_groups[0]["lr"] = schedule.rate_at(step, len(batches))
        with torch.random.fork_rng([model.device] if model.device.startswith("cuda") else []):
            # With a seed for each step, a resumed run drops out the same units as an unbroken one.
            torch.manual_seed(np.random.default_rng([schedule.seed, step]).integers(2**32))
            train_step(model, optimizer, [pairs[row] for row in batches[step]])
        done, now = step + 1, time.monotonic()
        if now - saved >= CHECKPOINT_SECONDS and done < len(batches):
            minutes = (now - started) / (done - first) * (len(batches) - done) / 60
            notice = f"l22: trained {done:,} of {len(batches):,} steps; {minutes:,.0f} min left."
            logging.getLogger("qmds_eval").warning(notice)
            if checkpoint:
                save_arrays(checkpoint, _state(model, optimizer, done))
            saved = time.monotonic()
    return _weights(model)


def adamw(model: Model) -> Any:
    """Return the optimizer for a model."""
    import torch

    return torch.optim.AdamW(model.network.parameters(), fused=True)


def train_step(model: Model, optimizer: Any, batch: Sequence[Pair]) -> None:
    """Update the weights on one batch."""
    import torch

    network, (sources, targets) = model.network.train(), zip(*batch, strict=True)
    # Autocast keeps its rounded weights until the block ends, so a block must not span two steps.
    with model.running(gradients=True):
        wanted = model.forward.inputs(targets)
        labels = wanted["input_ids"].masked_fill(wanted["attention_mask"] == 0, _IGNORED)
        logits = network(
            **model.forward.inputs(sources),
            decoder_input_ids=network.prepare_decoder_input_ids_from_labels(labels),
            use_cache=False,
        ).logits
        loss = torch.nn.functional.cross_entropy(
            logits.flatten(0, 1), labels.flatten(), label_smoothing=_LABEL_SMOOTHING
        )
        if not loss.isfinite():
            raise ResourceError("l22: training diverged. Lower the rate.")
        with torch.autocast(loss.device.type, enabled=False):
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()


def set_weights(model: Model, weights: Arrays) -> None:
    """Give a `trainable_copy` the weights that `fine_tune` returned."""
    import torch

    for name, parameter in model.network.named_parameters():
        parameter.data = torch.from_numpy(weights[name]).to(parameter.device)


def _weights(model: Model) -> Arrays:
    return {name: each.numpy(force=True) for name, each in model.network.named_parameters()}


def _state(model: Model, optimizer: Any, steps: int) -> Arrays:
    moments = {
        f"adamw/{number}/{part}": value.numpy(force=True)
        for number, state in optimizer.state_dict()["state"].items()
        for part, value in state.items()
    }
    return {"steps": np.array(steps), **_weights(model), **moments}


def _resume(model: Model, optimizer: Any, stored: Arrays) -> int:
    """Restore what `_state` returned, and return the number of steps that were done."""
    import torch

    set_weights(model, stored)
    state: dict[int, dict[str, Any]] = {}
    for name, value in stored.items():
        if name.startswith("adamw/"):
            _, number, part = name.split("/")
            state.setdefault(int(number), {})[part] = torch.from_numpy(value)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return int(stored["steps"])
