"""Beam search for T5, which writes what transformers' `generate` does with less work.

A prompt leaves the batch as soon as its search ends, and its beams share one copy of its keys and
values. Under `generate`, every beam has its own, and all run until the slowest prompt is done.
"""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch.nn import functional

_TOKEN_SETTINGS = {"bos_token_id", "decoder_start_token_id", "eos_token_id", "pad_token_id"}
_WITHOUT_EFFECT = {
    "_from_model_config",
    "output_attentions",
    "output_hidden_states",
    "transformers_version",
    "use_cache",
}


def can_search(network: Any) -> bool:
    """Say whether this is a T5 model that asks for no special way of generating."""
    settings = network.generation_config.to_diff_dict()
    return bool(
        network.config.model_type == "t5"
        and settings.keys() <= _TOKEN_SETTINGS | _WITHOUT_EFFECT
        and isinstance(settings.get("eos_token_id"), int)
    )


@dataclass
class _Finished:
    """A prompt's finished texts. Each has a score, which is its mean log probability."""

    scores: list[float] = field(default_factory=list)
    best: list[int] = field(default_factory=list)

    def add(self, ids: list[int], score: float) -> None:
        if not self.scores or score > self.scores[0]:
            self.best = ids
        self.scores = sorted([*self.scores, score], reverse=True)

    def can_improve(self, running_score: float, beams: int) -> bool:
        return len(self.scores) < beams or running_score > self.scores[beams - 1]


def search(network: Any, inputs: dict[str, Any], beams: int, most_tokens: int) -> list[list[int]]:
    """Return the best text for each prompt, after the decoder's start token."""
    settings, decoder = network.generation_config, _Decoder(network, inputs, most_tokens)
    finished = [_Finished() for _ in inputs["input_ids"]]
    running = list(finished)
    # The dimensions are prompts, beams and tokens. Every prompt starts with one beam.
    texts = inputs["input_ids"].new_full((len(running), 1, 1), settings.decoder_start_token_id)
    totals = torch.zeros(len(running), 1, device=texts.device)
    for length in range(1, most_tokens + 1):
        following = decoder.step(texts[..., -1]) + totals[..., None]
        # Each beam can end in one way, so twice as many candidates leave enough that go on.
        totals, choices = following.flatten(1).topk(2 * beams)
        parents, tokens = choices // following.shape[2], choices % following.shape[2]
        texts = torch.cat([texts.take_along_dim(parents[..., None], 1), tokens[..., None]], dim=2)
        ended = (tokens == settings.eos_token_id) | (length == most_tokens)
        for prompt, rank in ended[:, :beams].nonzero().tolist():
            running[prompt].add(texts[prompt, rank].tolist(), float(totals[prompt, rank] / length))

        totals, ranks = totals.masked_fill(ended, -torch.inf).topk(beams)
        leading = (totals[:, 0] / length).tolist()
        kept = [row for row, each in enumerate(running) if each.can_improve(leading[row], beams)]
        if not kept:
            break
        running, totals = [running[row] for row in kept], totals[kept]
        texts = texts.take_along_dim(ranks[..., None], 1)[kept]
        decoder.keep(kept, parents.take_along_dim(ranks, 1)[kept])
    return [each.best for each in finished]


class _Decoder:
    """T5's decoder, with the keys and values of the prompts and of the tokens written so far."""

    def __init__(self, network: Any, inputs: dict[str, Any], most_tokens: int) -> None:
        self._network, self._heads = network, network.config.num_heads
        self._blocks = [block.layer for block in network.decoder.block]
        encoded = network.encoder(**inputs).last_hidden_state
        self._prompt_mask = inputs["attention_mask"].bool()[:, None, None]
        self._of_prompts = [
            [self._by_head(part(encoded)).contiguous() for part in (attention.k, attention.v)]
            for attention in (layers[1].EncDecAttention for layers in self._blocks)
        ]
        self._written: list[list[Any]] = [[None, None] for _ in self._blocks]
        self._distance_bias = self._blocks[0][0].SelfAttention.compute_bias(
            most_tokens, most_tokens
        )
        self._length = self._beams = 0
        self._parents: Any = None

    def step(self, tokens: Any) -> Any:
        """Read each beam's latest token, and return the log probabilities of the next."""
        config, self._beams = self._network.config, tokens.shape[1]
        states = self._network.decoder.embed_tokens(tokens)
        for number, (own, cross, feed_forward) in enumerate(self._blocks):
            states = states + self._attend_to_written(number, own, states)
            states = feed_forward(states + self._attend_to_prompt(number, cross, states))
        self._length += 1
        states = self._network.decoder.final_layer_norm(states)
        if getattr(config, "scale_decoder_outputs", config.tie_word_embeddings):
            states = states * config.d_model**-0.5
        return self._network.lm_head(states).float().log_softmax(-1)

    def keep(self, prompts: list[int], parents: Any) -> None:
        """Go on with only these prompts, and with beams that each continue one of `parents`."""
        self._parents = (parents + parents.new_tensor(prompts)[:, None] * self._beams).flatten()
        if len(prompts) < len(self._prompt_mask):
            self._prompt_mask = self._prompt_mask[prompts]
            self._of_prompts = [[each[prompts] for each in pair] for pair in self._of_prompts]

    def _attend_to_written(self, number: int, layer: Any, states: Any) -> Any:
        attention, normal = layer.SelfAttention, layer.layer_norm(states).flatten(0, 1)[:, None]
        written = self._written[number]
        for index, part in enumerate((attention.k, attention.v)):
            new = self._by_head(part(normal))
            if self._length:
                new = torch.cat([written[index].index_select(0, self._parents), new], dim=2)
            written[index] = new
        keys, values = written
        # With a single query, these sums are faster than matrix products.
        scores = (self._by_head(attention.q(normal)) * keys).sum(-1)
        weights = (scores + self._distance_bias[..., self._length, : self._length + 1]).softmax(-1)
        context = (weights[..., None] * values).sum(2)
        return attention.o(context.view(*states.shape[:2], -1))

    def _attend_to_prompt(self, number: int, layer: Any, states: Any) -> Any:
        attention = layer.EncDecAttention
        queries = self._by_head(attention.q(layer.layer_norm(states)))
        context = functional.scaled_dot_product_attention(
            queries, *self._of_prompts[number], self._prompt_mask, scale=1.0
        )
        return attention.o(context.transpose(1, 2).flatten(2))

    def _by_head(self, vectors: Any) -> Any:
        return vectors.unflatten(-1, (self._heads, -1)).transpose(1, 2)
