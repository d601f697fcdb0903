"""Beam search for T5 and BART, which writes what transformers' `generate` does with less work.

A prompt leaves the batch as soon as its search ends. Under `generate`, all run until the slowest
is done, and every beam has its own copy of its prompt's keys and values.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

import torch

from qmds_metrics.models.decoders import DECODERS

Constraint = Callable[[list[int], Any, Any], None]
"""Changes the next token's scores in place. It is given the prompts that are still running, their
beams' tokens so far, and those scores."""

_FOLLOWED = {
    "bos_token_id",
    "decoder_start_token_id",
    "early_stopping",
    "eos_token_id",
    "forced_bos_token_id",
    "length_penalty",
    "pad_token_id",
}
_WITHOUT_EFFECT = {
    "_from_model_config",
    "output_attentions",
    "output_hidden_states",
    "transformers_version",
    "use_cache",
}


def can_search(network: Any, overridden: Collection[str] = ()) -> bool:
    """Say whether `search` has this decoder, and follows all its settings but those overridden."""
    settings = network.generation_config.to_diff_dict()
    return bool(
        network.config.model_type in DECODERS
        and settings.keys() <= {*_FOLLOWED, *_WITHOUT_EFFECT, *overridden}
        and settings.get("early_stopping") != "never"
        and isinstance(settings.get("decoder_start_token_id"), int)
        and isinstance(settings.get("eos_token_id"), int)
    )


@dataclass
class _Finished:
    """A prompt's finished texts. A score is a log probability over a power of the length."""

    scores: list[float] = field(default_factory=list)
    best: list[int] = field(default_factory=list)

    def add(self, ids: list[int], score: float) -> None:
        if not self.scores or score > self.scores[0]:
            self.best = ids
        self.scores = sorted([*self.scores, score], reverse=True)

    def can_improve(self, running_score: float, beams: int, *, stops_early: bool) -> bool:
        if len(self.scores) < beams:
            return True
        return not stops_early and running_score > self.scores[beams - 1]


def search(
    network: Any,
    inputs: dict[str, Any],
    beams: int,
    most_tokens: int,
    constrain: Constraint | None = None,
) -> list[list[int]]:
    """Return the best text for each prompt, after the decoder's start token."""
    settings = network.generation_config
    penalty = 1.0 if settings.length_penalty is None else settings.length_penalty
    decoder = DECODERS[network.config.model_type](network, inputs, beams, most_tokens)
    finished = [_Finished() for _ in inputs["input_ids"]]
    running = list(range(len(finished)))
    # The dimensions are prompts, beams and tokens. At first, only one beam of a prompt counts.
    texts = inputs["input_ids"].new_full((len(running), beams, 1), settings.decoder_start_token_id)
    totals = torch.eye(1, beams, device=texts.device).log().expand(len(running), -1)
    for length in range(1, most_tokens + 1):
        scores = decoder.step(texts[..., -1])
        if length == 1 and settings.forced_bos_token_id is not None:
            scores.fill_(-torch.inf)[..., settings.forced_bos_token_id] = 0
        if constrain:
            constrain(running, texts, scores)
        # Each beam can end in one way, so twice as many candidates leave enough that go on.
        totals, choices = scores.add_(totals[..., None]).flatten(1).topk(2 * beams)
        parents, tokens = choices // scores.shape[2], choices % scores.shape[2]
        texts = torch.cat([texts.take_along_dim(parents[..., None], 1), tokens[..., None]], dim=2)
        ended = (tokens == settings.eos_token_id) | (length == most_tokens)
        for row, rank in (ended & totals.isfinite())[:, :beams].nonzero().tolist():
            score = float(totals[row, rank] / length**penalty)
            finished[running[row]].add(texts[row, rank].tolist(), score)

        totals, ranks = totals.masked_fill(ended, -torch.inf).topk(beams)
        kept = [
            row
            for row, leading in enumerate((totals[:, 0] / length**penalty).tolist())
            if leading > -torch.inf
            and finished[running[row]].can_improve(
                leading, beams, stops_early=bool(settings.early_stopping)
            )
        ]
        if not kept:
            break
        running, totals = [running[row] for row in kept], totals[kept]
        texts = texts.take_along_dim(ranks[..., None], 1)[kept]
        decoder.keep(kept, parents.take_along_dim(ranks, 1)[kept])
    return [each.best for each in finished]
