"""Token vectors, computed once for all the metrics that read one model."""

import threading
import weakref
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from qmds_metrics.arrays import Integers, Vectors
from qmds_metrics.errors import InputError
from qmds_metrics.models.cache import VectorCache
from qmds_metrics.models.model import Model
from qmds_metrics.models.tokens import LongText, tokenize

TOKEN_CACHE = VectorCache(192 * 2**20)

_CHARACTERS_AT_ONCE = 30_000

_ENCODERS: "weakref.WeakSet[Encoder]" = weakref.WeakSet()
_ENCODERS_LOCK = threading.Lock()


def depth(model: Model) -> int:
    """Return the number of an encoder's last layer. Layer 0 is its embeddings."""
    return int(model.network.config.num_hidden_layers)


def read_layers(
    model: Model, sequences: Sequence[Integers], layers: Collection[int]
) -> list[dict[int, Vectors]]:
    """Return each sequence's token vectors, by layer. Call it within `model.map`."""
    states = model.forward.hidden_states(sequences, layers)
    borders = np.cumsum(list(map(len, sequences)))[:-1]
    arrays = {layer: np.split(states[layer].float().cpu().numpy(), borders) for layer in layers}
    return [
        {layer: parts[row].copy() for layer, parts in arrays.items()}
        for row in range(len(sequences))
    ]


class Encoding(NamedTuple):
    """A text as an encoder sees it.

    Attributes:
        ids: The token ids, special ones included.
        inner: Where the text's own tokens are, between the special ones.
        layers: For each of the encoder's layers, a read-only array with a row for each id.
        cut: The number of tokens that truncation removed.
    """

    ids: Integers
    inner: slice
    layers: tuple[Vectors, ...]
    cut: int


class Encoder:
    """Reads some layers of a model. Negative layers count from the end.

    A forward pass computes and caches the layers of every existing `Encoder` of the same model.
    So a metric makes its encoder in `load` and keeps it, and one pass serves all metrics.
    """

    def __init__(self, model: Model, layers: Iterable[int] = (-1,)) -> None:
        last, asked = depth(model), tuple(layers)
        if not all(-last - 1 <= layer <= last for layer in asked):
            raise InputError(
                f"{model.checkpoint.name} has layers 0 to {last}, so it cannot give layer "
                f"{max(asked, key=abs)}."
            )
        self.model = model
        self.layers = tuple(layer % (last + 1) for layer in asked)
        with _ENCODERS_LOCK:
            _ENCODERS.add(self)

    def encode(
        self, texts: Sequence[str], long: LongText = "windows", window: int | None = None
    ) -> list[Encoding]:
        """Encode texts. `long` decides what happens beyond `window`, by default the model's."""
        size = min(window or self.model.window, self.model.window)
        whole = tokenize(self.model, texts)
        kept = [each.truncated(size) for each in whole] if long == "truncate" else whole
        windows = [list(each.windows(size)) for each in kept]
        states = self._states({ids.tobytes(): ids for text in windows for ids, _ in text})
        encodings = []
        for original, tokens, parts in zip(whole, kept, windows, strict=True):
            layers = tuple(
                _join([states[ids.tobytes()][layer][span] for ids, span in parts])
                for layer in self.layers
            )
            encodings.append(Encoding(*tokens, layers, len(original.ids) - len(tokens.ids)))
        return encodings

    def encode_groups(
        self, groups: Sequence[Sequence[str]], long: LongText = "windows", window: int | None = None
    ) -> list[list[Encoding]]:
        """Encode several lists of texts, such as each summary's sentences, in the same batches."""
        encodings = iter(self.encode([text for group in groups for text in group], long, window))
        return [[next(encodings) for _ in group] for group in groups]

    def encode_lazily(
        self, groups: Iterable[Sequence[str]], long: LongText = "windows", window: int | None = None
    ) -> Iterator[list[Encoding]]:
        """Yield what `encode_groups` returns, holding only enough text to fill the batches."""
        held, characters = [], 0
        for group in groups:
            held.append(group)
            characters += sum(map(len, group))
            if characters > _CHARACTERS_AT_ONCE:
                yield from self.encode_groups(held, long, window)
                held, characters = [], 0
        yield from self.encode_groups(held, long, window)

    def _states(self, sequences: dict[bytes, Integers]) -> dict[bytes, dict[int, Vectors]]:
        states = {
            key: {
                layer: vectors
                for layer in self.layers
                if (vectors := TOKEN_CACHE.get((self.model, layer, key))) is not None
            }
            for key in sequences
        }
        missing = [ids for key, ids in sequences.items() if states[key].keys() != {*self.layers}]
        with _ENCODERS_LOCK:
            wanted = {
                layer for each in _ENCODERS if each.model is self.model for layer in each.layers
            }

        def run(batch: list[Integers]) -> Iterable[dict[int, Vectors]]:
            for ids, found in zip(batch, read_layers(self.model, batch, wanted), strict=True):
                for layer, vectors in found.items():
                    TOKEN_CACHE.put((self.model, layer, ids.tobytes()), vectors)
                yield {layer: found[layer] for layer in self.layers}

        states.update(
            zip((ids.tobytes() for ids in missing), self.model.map(run, missing), strict=True)
        )
        return states


def _join(parts: list[Vectors]) -> Vectors:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
