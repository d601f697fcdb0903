"""Attention within sequences of one length. Vectors have the axes sequence, token and channel."""

import math
from typing import Any

from torch.nn import functional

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
    inputs = ("query", "key", "value", "", "", "" if bias is None else "bias")
    settings = {"num_heads": heads, "unidirectional": int(causal), "scale": scale}
    run = engine.operator("MultiHeadAttention", *inputs, domain=engine.CONTRIBUTED, **settings)
    return run(*given)


class Distances:
    """DeBERTa's attention, which also scores each token against its distance from the other.

    The distances' own queries and keys are the same for every text, so they are computed once.
    """

    def __init__(self, encoder: Any, heads: int) -> None:
        self._encoder, self._heads = encoder, heads
        vectors = encoder.get_rel_embedding()
        self._zero = len(vectors) // 2
        self._scale = 1 / math.sqrt(3 * encoder.layer[0].attention.self.attention_head_size)
        self._projected = [
            [self._columns(layer, vectors) for layer in (own.query_proj, own.key_proj)]
            for own in (block.attention.self for block in encoder.layer)
        ]
        self._buckets = vectors.new_empty((0, 0))

    def attend(self, block: int, query: Any, key: Any, value: Any) -> Any:
        """Return the context vectors in one block."""
        queries, keys = self._projected[block]
        distances = self._distances(query.shape[1])
        bias = self._scores(query, keys, self._zero + distances)
        bias += self._scores(key, queries, self._zero - distances).mT
        return attend(query, key, value, self._heads, bias=bias, scale=self._scale)

    def _scores(self, tokens: Any, columns: Any, wanted: Any) -> Any:
        """Multiply each token with the column that `wanted` names for each other token."""
        wanted = wanted.clamp(0, 2 * self._zero - 1)
        # The corners are the farthest distances, and no column beyond them is needed.
        low, high = sorted((int(wanted[0, -1]), int(wanted[-1, 0])))
        tokens, columns = by_head(tokens, self._heads), columns[..., low : high + 1]
        if engine.is_faster_for(tokens):
            arrays = (each.contiguous().numpy() for each in (tokens, columns))
            products = engine.operator("MatMul", "left", "right")(*arrays)
        else:
            products = tokens @ columns
        return products.gather(-1, (wanted - low).expand(*tokens.shape[:2], -1, -1))

    def _columns(self, layer: Any, vectors: Any) -> Any:
        """Project vectors with a layer's unrounded weights, into the columns of a matrix a head."""
        projected = functional.linear(vectors, layer.weight, layer.bias) * self._scale
        return projected.T.unflatten(0, (self._heads, -1)).contiguous()

    def _distances(self, length: int) -> Any:
        buckets = self._buckets
        if len(buckets) < length:
            tokens = self._encoder.rel_embeddings.weight.new_empty((length, 1))
            buckets = self._buckets = self._encoder.get_rel_pos(tokens)[0].to(tokens.device)
        return buckets[:length, :length]


def by_head(vectors: Any, heads: int) -> Any:
    """Give vectors the axes sequence, head, token and channel."""
    return vectors.unflatten(-1, (heads, -1)).transpose(1, 2)


def attend_by_head(*vectors: Any, mask: Any, scale: float, causal: bool = False) -> Any:
    """Attend in torch with queries, keys and values from `by_head`, and join the heads again."""
    context = functional.scaled_dot_product_attention(*vectors, mask, is_causal=causal, scale=scale)
    return context.transpose(1, 2).flatten(2)
