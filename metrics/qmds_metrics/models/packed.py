"""Runs the common architectures without padding, on sequences that are laid end to end.

Only attention needs to know where a sequence ends. All other work is the same for each token, so
it runs on one matrix, through the network's own modules.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch
from typing_extensions import override

from qmds_metrics.models import attention
from qmds_metrics.models.padded import PaddedPass, Sequences
from qmds_metrics.models.sublayers import add_and_normalize, feed_forward

# A vocabulary's logits for this many tokens are small enough for the allocator to reuse.
_HEAD_ROWS = 128
_ALL = slice(None)

Attend = Callable[[Any, Any, Any], Any]
"""Takes the queries, keys and values of all tokens, and returns the kept ones' context vectors."""


def _bert_block(block: Any, states: Any, attend: Attend, kept: Any) -> Any:
    own = block.attention.self
    context = attend(own.query(states), own.key(states), own.value(states))
    return _after_bert_attention(block, context, states[kept])


def _deberta_block(block: Any, states: Any, attend: Attend, kept: Any) -> Any:
    own = block.attention.self
    context = attend(own.query_proj(states), own.key_proj(states), own.value_proj(states))
    return _after_bert_attention(block, context, states[kept])


def _after_bert_attention(block: Any, context: Any, states: Any) -> Any:
    joining, inner, outer = block.attention.output, block.intermediate, block.output
    states = add_and_normalize(joining.dense(context), states, joining.LayerNorm)
    changes = feed_forward(states, inner.dense, inner.intermediate_act_fn, outer.dense)
    return add_and_normalize(changes, states, outer.LayerNorm)


def _distilbert_block(block: Any, states: Any, attend: Attend, kept: Any) -> Any:
    own, ffn = block.attention, block.ffn
    context = attend(own.q_lin(states), own.k_lin(states), own.v_lin(states))
    states = add_and_normalize(own.out_lin(context), states[kept], block.sa_layer_norm)
    changes = feed_forward(states, ffn.lin1, ffn.activation, ffn.lin2)
    return add_and_normalize(changes, states, block.output_layer_norm)


def _gpt2_block(block: Any, states: Any, attend: Attend, kept: Any) -> Any:
    context = attend(*block.attn.c_attn(block.ln_1(states)).chunk(3, dim=-1))
    states, mlp = block.attn.c_proj(context) + states[kept], block.mlp
    return feed_forward(block.ln_2(states), mlp.c_fc, mlp.act, mlp.c_proj) + states


class _Family(NamedTuple):
    """How an architecture is put together.

    Attributes:
        blocks: The path to its list of blocks.
        run_block: Runs one block, and returns the states of the tokens that are `kept`.
        heads: For each head, the modules that turn the last states into logits.
        requires: Settings that its configuration must have, if it has them at all.
    """

    blocks: str
    run_block: Callable[[Any, Any, Attend, Any], Any]
    heads: Mapping[str, Sequence[str]]
    requires: Mapping[str, Any]


_PLAIN_BERT = {"is_causal": False, "is_decoder": False, "position_embedding_type": "absolute"}
_ROBERTA = _Family(
    "encoder.layer",
    _bert_block,
    {"classifier": ["classifier"], "masked_lm": ["lm_head"], "reader": ["qa_outputs"]},
    _PLAIN_BERT,
)
_FAMILIES = {
    "bert": _ROBERTA._replace(
        heads={**_ROBERTA.heads, "classifier": ["bert.pooler", "classifier"], "masked_lm": ["cls"]}
    ),
    "camembert": _ROBERTA,
    "deberta-v2": _Family(
        "encoder.layer",
        _deberta_block,
        {"classifier": ["pooler", "classifier"], "reader": ["qa_outputs"]},
        {"conv_kernel_size": 0},
    ),
    "distilbert": _Family(
        "transformer.layer",
        _distilbert_block,
        {
            "masked_lm": ["vocab_transform", "activation", "vocab_layer_norm", "vocab_projector"],
            "reader": ["qa_outputs"],
        },
        {"is_causal": False},
    ),
    "electra": _ROBERTA._replace(heads={"classifier": ["classifier"], "reader": ["qa_outputs"]}),
    "gpt2": _Family(
        "h",
        _gpt2_block,
        {"causal_lm": ["lm_head"]},
        {"is_causal": True, "scale_attn_weights": True, "scale_attn_by_inverse_layer_idx": False},
    ),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
}


def can_pack(network: Any, head: str) -> bool:
    """Say whether `PackedPass` knows this network."""
    config = network.config
    if (family := _FAMILIES.get(config.model_type)) is None:
        return False
    if config.model_type == "deberta-v2" and not _is_deberta_v3(network):
        return False
    usual = all(getattr(config, name, value) == value for name, value in family.requires.items())
    return usual and (head == "encoder" or head in family.heads)


def _is_deberta_v3(network: Any) -> bool:
    own = network.base_model.encoder.layer[0].attention.self
    return bool(own.relative_attention and own.share_att_key) and (
        set(own.pos_att_type) == {"c2p", "p2c"}
    )


class PackedPass(PaddedPass):
    """A forward pass that stops at the last layer read, and there computes only the tokens read."""

    pads = False

    def __init__(self, network: Any, head: str, padding_id: int) -> None:
        super().__init__(network, head, padding_id)
        self._base, self._type = network.base_model, network.config.model_type
        self._family = _FAMILIES[self._type]
        self._blocks = self._base.get_submodule(self._family.blocks)
        self._attention_heads = network.config.num_attention_heads

    @override
    def hidden_states(self, ids: Sequences, layers: Collection[int]) -> dict[int, Any]:
        each_layer = self._layers(ids, None, max(layers), _ALL)
        return {layer: states for layer, states in enumerate(each_layer) if layer in layers}

    @override
    def logits(
        self, ids: Sequences, positions: Sequences, segments: Sequences | None = None
    ) -> Iterator[Any]:
        starts = np.cumsum([0, *map(len, ids)])[:-1]
        kept = self._joined([np.add(*each) for each in zip(starts, positions, strict=True)])
        for states in self._layers(ids, segments, len(self._blocks), kept):  # noqa: B007
            pass
        for rows in states.split(_HEAD_ROWS):
            # A classifier expects whole sequences, and takes the first token of each.
            found = rows[:, None] if self.head == "classifier" else rows
            for name in self._family.heads[self.head]:
                found = self.network.get_submodule(name)(found)
            yield found.float()

    def _layers(
        self, ids: Sequences, segments: Sequences | None, last: int, kept: Any
    ) -> Iterator[Any]:
        """Yield the states of layers 0 to `last`, in which only the `kept` tokens are computed."""
        shapes = [(len(list(same)), length) for length, same in groupby(map(len, ids))]
        states = self._embed(ids, segments, shapes)
        yield states
        for layer, block in enumerate(self._blocks[:last], 1):
            wanted = kept if layer == last else _ALL
            attend = partial(self._attend, shapes, layer - 1, wanted)
            states = self._family.run_block(block, states, attend, wanted)
            is_final_gpt2 = self._type == "gpt2" and layer == len(self._blocks)
            yield self._base.ln_f(states) if is_final_gpt2 else states

    def _embed(
        self, ids: Sequences, segments: Sequences | None, shapes: list[tuple[int, int]]
    ) -> Any:
        base, tokens = self._base, self._joined(ids)
        if self._type == "gpt2":
            return base.wte(tokens) + base.wpe(self._joined([range(len(each)) for each in ids]))
        groups = [{"input_ids": each} for each in _by_shape(tokens, shapes)]
        if segments is not None and self._type != "distilbert":
            for group, types in zip(groups, _by_shape(self._joined(segments), shapes), strict=True):
                group["token_type_ids"] = types
        states = torch.cat([base.embeddings(**group).flatten(0, 1) for group in groups])
        return base.embeddings_project(states) if hasattr(base, "embeddings_project") else states

    def _attend(self, shapes: list[tuple[int, int]], block: int, kept: Any, *projected: Any) -> Any:
        """Attend within each sequence. Neighbouring sequences of one length share a call."""
        attend = partial(attention.attend, heads=self._attention_heads, causal=self._type == "gpt2")
        if self._type == "deberta-v2":
            attend = partial(self._distances.attend, block)
        queries, keys, values = (_by_shape(each, shapes) for each in projected)
        if self.head == "classifier" and kept is not _ALL:
            # It keeps only each sequence's first token.
            queries, kept = [each[:, :1].contiguous() for each in queries], _ALL
        contexts = (
            # The engine refuses a sequence without tokens.
            attend(query, key, value) if query.numel() else query
            for query, key, value in zip(queries, keys, values, strict=True)
        )
        return torch.cat([each.flatten(0, 1) for each in contexts])[kept]

    @cached_property
    def _distances(self) -> attention.Distances:
        return attention.Distances(self._base.encoder, self._attention_heads)

    def _joined(self, sequences: Sequences) -> Any:
        joined = np.concatenate(sequences).astype(np.int64)
        return torch.from_numpy(joined).to(self.network.device)


def _by_shape(tokens: Any, shapes: list[tuple[int, int]]) -> list[Any]:
    """Cut the first dimension into groups, each of so many sequences of such a length."""
    groups = tokens.split([count * length for count, length in shapes])
    return [group.unflatten(0, shape) for group, shape in zip(groups, shapes, strict=True)]
