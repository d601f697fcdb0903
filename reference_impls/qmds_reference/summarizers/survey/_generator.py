"""Decodes with L22's generator, with each input's own bounds on length."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from qmds_metrics.models.devices import token_budget
from qmds_metrics.models.model import Model

# A step reads every weight however many rows there are, so 32 cost little more than one.
_ROWS_AT_ONCE = 32

# What a model's own settings say of these gives way to the options and the requests.
_OVERRIDDEN = (
    "forced_eos_token_id",
    "max_length",
    "min_length",
    "no_repeat_ngram_size",
    "num_beams",
)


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
    from qmds_metrics.models import beam_search

    prompts, most = [each.ids for each in requests], max(each.most for each in requests) + 1
    constrain = partial(_constrain, requests, end)
    if beam_search.can_search(model.network, _OVERRIDDEN):
        inputs = model.forward.inputs(prompts)
        return beam_search.search(model.network, inputs, beams, most, constrain)

    def process(written: Any, scores: Any) -> Any:
        by_prompt = (each.unflatten(0, (len(requests), beams)) for each in (written, scores))
        constrain(range(len(requests)), *by_prompt)
        return scores

    return model.generate(
        prompts,
        num_beams=beams,
        no_repeat_ngram_size=0,
        min_length=0,
        max_new_tokens=most,
        logits_processor=[process],
    )


def _constrain(
    requests: Sequence[Request], end: int, running: Sequence[int], written: Any, scores: Any
) -> None:
    """Keep each text within its bounds, and forbid a token that would repeat a trigram."""
    # The first token is the decoder's start.
    length = written.shape[2] - 1
    if length >= 2:
        trigrams = written.unfold(2, 3, 1)
        repeats = (trigrams[..., :2] == written[..., None, -2:]).all(-1)
        rows, beams, _ = repeats.nonzero(as_tuple=True)
        scores[rows, beams, trigrams[repeats][:, 2]] = -math.inf
    for row, request in enumerate(requests[number] for number in running):
        if length >= request.most:
            scores[row] = -math.inf
            scores[row, :, end] = 0
        elif length < request.fewest:
            scores[row, :, end] = -math.inf
