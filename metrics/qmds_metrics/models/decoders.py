"""The decoders of T5 and BART, run one token at a time for a beam search.

A prompt's beams share its keys and values. Those of the written tokens stay where they were first
stored, and a mask says which of them belong to each beam, so nothing is copied between steps.
"""

from abc import ABC, abstractmethod
from typing import Any

import torch
from typing_extensions import override

from qmds_metrics.models.attention import attend_by_head, by_head


class Decoder(ABC):
    """A decoder's state for a batch of prompts. States have a row for each prompt and beam."""

    def __init__(self, network: Any, inputs: dict[str, Any], beams: int, most_tokens: int) -> None:
        self._network, self._beams, config = network, beams, network.config
        self._decoder = network.get_decoder()
        self._heads = getattr(config, "decoder_attention_heads", config.num_attention_heads)
        encoded = network.get_encoder()(**inputs).last_hidden_state
        self._prompt_mask = inputs["attention_mask"].bool()[:, None, None]
        self._of_prompts = [
            [by_head(part(encoded), self._heads).contiguous() for part in pair]
            for pair in self._prompt_projections()
        ]
        slots = beams * most_tokens
        self._written = [
            [each.new_empty(len(each), self._heads, slots, each.shape[-1]) for each in pair]
            for pair in self._of_prompts
        ]
        # For each beam, 0 at the slots of its own tokens and minus infinity at the others.
        self._own = torch.zeros(len(encoded), beams, 0, device=encoded.device)
        self._length = 0

    def step(self, tokens: Any) -> Any:
        """Read each beam's latest token, and return the log probabilities of the next."""
        latest = torch.eye(self._beams, device=tokens.device).log().expand(len(tokens), -1, -1)
        self._own = torch.cat([self._own, latest], dim=2)
        logits = self._logits(tokens)
        self._length += 1
        return logits.float().log_softmax(-1)

    def keep(self, prompts: list[int], parents: Any) -> None:
        """Go on with only these prompts, and with beams that each continue one of `parents`."""
        self._own = self._own[prompts].take_along_dim(parents[..., None], 1)
        if len(prompts) == len(self._prompt_mask):
            return
        self._prompt_mask, used = self._prompt_mask[prompts], self._own.shape[2]
        self._of_prompts = [[each[prompts] for each in pair] for pair in self._of_prompts]
        for pair in self._written:
            for index, each in enumerate(pair):
                each[: len(prompts), :, :used] = each[prompts, :, :used]
                pair[index] = each[: len(prompts)]

    @abstractmethod
    def _prompt_projections(self) -> list[tuple[Any, Any]]:
        """Return each block's layers for the keys and values of the prompt."""

    @abstractmethod
    def _logits(self, tokens: Any) -> Any:
        """Run the blocks on one token of each beam."""

    def _attend_to_written(self, block: int, vectors: list[Any], mask: Any, scale: float) -> Any:
        """Store the latest keys and values, and attend. `vectors` are queries, keys and values."""
        queries, *latest = (by_head(each, self._heads) for each in vectors)
        used = self._own.shape[2]
        for stored, each in zip(self._written[block], latest, strict=True):
            stored[:, :, used - self._beams : used] = each
        written = (each[:, :, :used] for each in self._written[block])
        return attend_by_head(queries, *written, mask=mask, scale=scale)

    def _attend_to_prompt(self, block: int, queries: Any, scale: float) -> Any:
        vectors = by_head(queries, self._heads), *self._of_prompts[block]
        return attend_by_head(*vectors, mask=self._prompt_mask, scale=scale)


class _T5(Decoder):
    @override
    def _prompt_projections(self) -> list[tuple[Any, Any]]:
        attentions = (block.layer[1].EncDecAttention for block in self._decoder.block)
        return [(each.k, each.v) for each in attentions]

    @override
    def _logits(self, tokens: Any) -> Any:
        config, decoder = self._network.config, self._decoder
        positions = decoder.block[0].layer[0].SelfAttention
        bias = positions.compute_bias(self._length + 1, self._length + 1)[:, :, -1:]
        mask = self._own[:, None] + bias.repeat_interleave(self._beams, dim=3)
        states = decoder.embed_tokens(tokens)
        for number, (own, cross, feed_forward) in enumerate(each.layer for each in decoder.block):
            attention, normal = own.SelfAttention, own.layer_norm(states)
            vectors = [part(normal) for part in (attention.q, attention.k, attention.v)]
            states = states + attention.o(self._attend_to_written(number, vectors, mask, 1.0))
            attention = cross.EncDecAttention
            context = self._attend_to_prompt(number, attention.q(cross.layer_norm(states)), 1.0)
            states = feed_forward(states + attention.o(context))
        states = decoder.final_layer_norm(states)
        if getattr(config, "scale_decoder_outputs", config.tie_word_embeddings):
            states = states * config.d_model**-0.5
        return self._network.lm_head(states)


class _Bart(Decoder):
    @override
    def _prompt_projections(self) -> list[tuple[Any, Any]]:
        return [
            (each.encoder_attn.k_proj, each.encoder_attn.v_proj) for each in self._decoder.layers
        ]

    @override
    def _logits(self, tokens: Any) -> Any:
        decoder, positions = self._decoder, self._decoder.embed_positions
        states = decoder.embed_tokens(tokens) + positions.weight[self._length + positions.offset]
        states, mask = decoder.layernorm_embedding(states), self._own[:, None]
        for number, block in enumerate(decoder.layers):
            own, cross = block.self_attn, block.encoder_attn
            vectors = [part(states) for part in (own.q_proj, own.k_proj, own.v_proj)]
            context = self._attend_to_written(number, vectors, mask, own.scaling)
            states = block.self_attn_layer_norm(states + own.out_proj(context))
            context = self._attend_to_prompt(number, cross.q_proj(states), cross.scaling)
            states = block.encoder_attn_layer_norm(states + cross.out_proj(context))
            hidden = block.activation_fn(block.fc1(states))
            states = block.final_layer_norm(states + block.fc2(hidden))
        return self._network.lm_head(states) + self._network.final_logits_bias


DECODERS: dict[str, type[Decoder]] = {"t5": _T5, "bart": _Bart}
