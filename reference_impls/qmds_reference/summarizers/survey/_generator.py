"""L22's generator: fine-tuning, and decoding with each input's own bounds on length."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from qmds_metrics.errors import ResourceError
from qmds_metrics.models.devices import token_budget
from qmds_metrics.models.model import Model

_LABEL_SMOOTHING = 0.1
_WARM_UP_SHARE = 0.1
_IGNORED = -100

# A step reads every weight however many rows there are, so 32 cost little more than one.
_ROWS_AT_ONCE = 32


def fine_tune(
    model: Model,
    sources: Sequence[list[int]],
    targets: Sequence[list[int]],
    epochs: int,
    batch_size: int,
    rate: float,
    seed: int,
) -> None:
    """Train an encoder-decoder in place with AdamW, at a rate that warms up and then falls."""
    import torch
    from transformers import get_linear_schedule_with_warmup

    network, order = model.network, np.random.default_rng(seed)
    per_epoch = math.ceil(len(sources) / batch_size)
    steps = epochs * per_epoch
    accelerators = [model.device] if model.device.startswith("cuda") else []
    with model.running(gradients=True), torch.random.fork_rng(accelerators):
        torch.manual_seed(seed)
        optimizer = torch.optim.AdamW(network.train().parameters(), lr=rate, fused=True)
        schedule = get_linear_schedule_with_warmup(optimizer, int(_WARM_UP_SHARE * steps), steps)
        for _ in range(epochs):
            for rows in np.array_split(order.permutation(len(sources)), per_epoch):
                wanted = model.forward.inputs([targets[row] for row in rows])
                labels = wanted["input_ids"].masked_fill(wanted["attention_mask"] == 0, _IGNORED)
                logits = network(
                    **model.forward.inputs([sources[row] for row in rows]),
                    decoder_input_ids=network.prepare_decoder_input_ids_from_labels(labels),
                    use_cache=False,
                ).logits
                loss = torch.nn.functional.cross_entropy(
                    logits.flatten(0, 1), labels.flatten(), label_smoothing=_LABEL_SMOOTHING
                )
                if not loss.isfinite():
                    raise ResourceError("l22: training diverged. Lower the rate.")
                loss.backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                optimizer.step()
                schedule.step()
                optimizer.zero_grad()


class Request(NamedTuple):
    """An input's token ids, and the fewest and the most tokens to write for it."""

    ids: list[int]
    fewest: int
    most: int


def decode(model: Model, requests: Sequence[Request], beams: int) -> list[str]:
    """Return the text for each request, by beam search with no trigram twice."""
    order = sorted(range(len(requests)), key=lambda row: (requests[row].most, requests[row].fewest))
    share = token_budget(model.device) // max(1, _ROWS_AT_ONCE // beams)
    written = model.map(
        partial(_decode_batch, model, beams, model.tokenizer.eos_token_id),
        [requests[row] for row in order],
        lambda _: share,
    )
    texts = dict(zip(order, model.decode(written), strict=True))
    return [texts[row] for row in range(len(requests))]


def _decode_batch(model: Model, beams: int, end: int, requests: list[Request]) -> list[list[int]]:
    import torch
    from transformers import LogitsProcessorList

    bounds = torch.tensor([(each.fewest, each.most) for each in requests], device=model.device)
    fewest, most = bounds.repeat_interleave(beams, dim=0).T

    def bound_lengths(written: Any, scores: Any) -> Any:
        # The first token is the decoder's start.
        length = written.shape[1] - 1
        scores[length < fewest, end] = -torch.inf
        scores[length >= most] = -torch.inf
        scores[length >= most, end] = 0
        return scores

    return model.generate(
        [each.ids for each in requests],
        num_beams=beams,
        no_repeat_ngram_size=3,
        min_length=0,
        max_new_tokens=int(most.max()) + 1,
        logits_processor=LogitsProcessorList([bound_lengths]),
    )
