"""Attention within sequences of one length. Vectors have the axes sequence, token and channel."""

import math
from typing import Any

import torch
from torch.nn import functional

from qmds_metrics.kernels.transformer import distance_bias
from qmds_metrics.models import engine


def attend(
    query: Any,
    key: Any,
    value: Any,
    heads: int,
    *,
    causal: bool = False,
    bias: Any = None,
    scale: float | None = None,
) -> Any:
    """Return the context vectors. `bias` is added to each head's scaled scores."""
    scale = scale or 1 / math.sqrt(query.shape[2] // heads)
    if not engine.is_faster_for(query):
        vectors = (by_head(each, heads) for each in (query, key, value))
        return attend_by_head(*vectors, mask=bias, scale=scale, causal=causal)
    given = [each.numpy() for each in (query, key, value, bias) if each is not None]
    inputs = ("query", "key", "value", "bias")[: len(given)]
    settings = {"q_num_heads": heads, "kv_num_heads": heads, "is_causal": int(causal)}
    return engine.operator("Attention", *inputs, scale=scale, **settings)(*given)


class Distances:
    """DeBERTa's attention, which also scores each token against its distance from the other.

    The distances' own queries and keys are the same for every text, so they are computed once.
    """

    def __init__(self, encoder: Any, heads: int) -> None:
        self._encoder, self._heads = encoder, heads
        vectors = encoder.get_rel_embedding()
        self._zero = len(vectors) // 2
        self._head_size = encoder.layer[0].attention.self.attention_head_size
        self._scale = 1 / math.sqrt(3 * self._head_size)
        # The weights are the unrounded ones, also in int8.
        self._projected = [
            [
                functional.linear(vectors, layer.weight, layer.bias) * self._scale
                for layer in (own.query_proj, own.key_proj)
            ]
            for own in (block.attention.self for block in encoder.layer)
        ]
        self._numbers = vectors.new_empty((0, 0))

    def attend(self, block: int, query: Any, key: Any, value: Any) -> Any:
        """Return the context vectors in one block. The queries may stop before the keys do."""
        numbers = self._distances(key.shape[1])[: query.shape[1]]
        # Every distance occurs in the first row or column, and no others are needed.
        low, high = map(int, torch.cat([numbers[0], numbers[:, 0]]).aminmax())
        queries, keys = (each[low : high + 1] for each in self._projected[block])
        scores = self._scores(query, keys), self._scores(key, queries)
        bias = _bias(*scores, numbers - low)
        return attend(query, key, value, self._heads, bias=bias, scale=self._scale)

    def _scores(self, tokens: Any, distances: Any) -> Any:
        """Multiply tokens with distances, giving the axes head, sequence, token and distance."""
        if tokens.shape[:2] == (1, 1):
            # A lone row is summed in another order, and int8 would make that depend on the batch.
            return self._scores(tokens.repeat(2, 1, 1), distances)[:, :1].contiguous()
        left, right = (x.view(-1, self._heads, self._head_size) for x in (tokens, distances))
        if engine.is_faster_for(tokens):
            # This operator reads each head's channels where they lie.
            layout = {"transBatchA": 1, "transBatchB": 1, "transB": 1}
            multiply = engine.operator("FusedMatMul", "a", "b", domain=engine.CONTRIBUTED, **layout)
            products = multiply(left.numpy(), right.numpy())
        else:
            products = left.transpose(0, 1) @ right.permute(1, 2, 0)
        return products.unflatten(1, tokens.shape[:2])

    def _distances(self, length: int) -> Any:
        """Return the number of the distance of each query from each key."""
        numbers = self._numbers
        if len(numbers) < length:
            tokens = self._encoder.rel_embeddings.weight.new_empty((length, 1))
            buckets = self._encoder.get_rel_pos(tokens)[0].to(tokens.device)
            numbers = self._numbers = (self._zero + buckets).clamp(0, 2 * self._zero - 1)
        return numbers[:length, :length]


def _bias(of_queries: Any, of_keys: Any, numbers: Any) -> Any:
    """Add up each query's and each key's score for the distance between them."""
    if engine.is_faster_for(of_queries):
        return torch.from_numpy(distance_bias(of_queries.numpy(), of_keys.numpy(), numbers.numpy()))
    numbers = numbers.expand(*of_queries.shape[:2], -1, -1)
    return (of_queries.gather(-1, numbers) + of_keys.gather(-1, numbers.mT).mT).transpose(0, 1)


def by_head(vectors: Any, heads: int) -> Any:
    """Give vectors the axes sequence, head, token and channel."""
    return vectors.unflatten(-1, (heads, -1)).transpose(1, 2)


def attend_by_head(*vectors: Any, mask: Any, scale: float, causal: bool = False) -> Any:
    """Attend in torch with queries, keys and values from `by_head`, and join the heads again."""
    context = functional.scaled_dot_product_attention(*vectors, mask, is_causal=causal, scale=scale)
    return context.transpose(1, 2).flatten(2)
