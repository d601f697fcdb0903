"""Runs any network as transformers does, with padding only where that changes no result."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from itertools import accumulate, groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from qmds_metrics.arrays import Integers

Sequences = Sequence[Sequence[int] | Integers]
"""A number for each token of each sequence, such as its id."""

# Families whose hidden layers are just the outputs of the blocks in `encoder.layer`.
_STOP_EARLY = ("deberta", "mpnet")

# Others can mix padding into a text's vectors, as ConvBERT does, or classify a text by its last
# token, as XLNet does.
_IGNORE_PADDING = {
    "albert",
    "bart",
    "bert",
    "camembert",
    "deberta",
    "deberta-v2",
    "distilbert",
    "electra",
    "longformer",
    "modernbert",
    "mpnet",
    "roberta",
    "t5",
    "xlm-roberta",
}


class _Reading(NamedTuple):
    layers: Collection[int]
    states: dict[int, Any]


class _EarlyExitError(Exception):
    """Ends a forward pass early."""


# Threads share a network and its hooks, so these tell each hook what its own thread wants.
_READING: ContextVar[_Reading | None] = ContextVar("reading", default=None)
_PREDICTED: ContextVar[Any] = ContextVar("predicted", default=None)


class PaddedPass:
    """A network's forward pass. It skips unread layers and predictions where hooks allow that."""

    pads = True

    def __init__(self, network: Any, head: str, padding_id: int) -> None:
        self.network, self.head, self.padding_id = network, head, padding_id
        self._stops_early = head == "encoder" and network.config.model_type in _STOP_EARLY
        # A copy of a network has the hooks already.
        if not getattr(network, "has_qmds_hooks", False):
            network.has_qmds_hooks = True
            for layer, block in enumerate(network.encoder.layer if self._stops_early else (), 1):
                block.register_forward_hook(partial(_keep_states, layer))
            if head == "masked_lm":
                network.get_output_embeddings().register_forward_pre_hook(_select_predicted)

    def inputs(self, ids: Sequences, segments: Sequences | None = None) -> dict[str, Any]:
        """Pad token ids, and token type ids if given, into the network's keyword arguments."""
        import torch

        lengths = np.array([len(each) for each in ids])
        # A network needs a token, even if all sequences are empty.
        mask = np.arange(lengths.max(initial=1)) < lengths[:, None]
        arrays = {"attention_mask": mask.astype(np.int64)}
        for name, rows, padding in (
            ("input_ids", ids, self.padding_id),
            ("token_type_ids", segments, 0),
        ):
            if rows is not None:
                arrays[name] = np.full(mask.shape, padding, np.int64)
                arrays[name][mask] = np.concatenate(rows)
        device = self.network.device
        return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}

    def hidden_states(self, ids: Sequences, layers: Collection[int]) -> dict[int, Any]:
        """Return each layer's vectors for the tokens of all sequences, one after another."""
        import torch

        parts: dict[int, list[Any]] = {layer: [] for layer in layers}
        for rows in self._batches(ids):
            inputs = self.inputs(ids[rows])
            if self._stops_early and 0 not in layers:
                states = self._stopping_early(inputs, layers)
            else:
                states = self._running_whole(inputs)
            for layer, found in parts.items():
                found.append(states[layer][inputs["attention_mask"].bool()])
        return {layer: torch.cat(found) for layer, found in parts.items()}

    def logits(
        self, ids: Sequences, positions: Sequences, segments: Sequences | None = None
    ) -> Iterator[Any]:
        """Yield the head's outputs at each sequence's `positions`, some rows at a time.

        A classifier has one position, 0. A reader has two outputs: an answer's start and end.
        """
        for rows in self._batches(ids):
            inputs = self.inputs(ids[rows], None if segments is None else segments[rows])
            yield self._logits(inputs, positions[rows]).float()

    def log_probabilities(self, ids: Sequences, positions: Sequences) -> Iterator[Any]:
        """Yield the log-softmax of what `logits` yields."""
        return map(_normalize, self.logits(ids, positions))

    def _batches(self, ids: Sequences) -> list[slice]:
        """Divide sequences into batches in which none changes another's result."""
        config = self.network.config
        # In an encoder, transformers follows `is_causal` only for a batch without padding.
        is_usual = config.model_type in _IGNORE_PADDING and not getattr(config, "is_causal", False)
        if is_usual or self.head == "causal_lm":
            sizes = [len(ids)]
        elif self.head == "classifier":
            # One that reads the last token may refuse any larger batch.
            sizes = [1] * len(ids)
        else:
            sizes = [len(list(same)) for _, same in groupby(map(len, ids))]
        return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]

    def _logits(self, inputs: dict[str, Any], positions: Sequences) -> Any:
        import torch

        if self.head == "classifier":
            return self.network(**inputs).logits
        rows = np.repeat(np.arange(len(positions)), list(map(len, positions)))
        places = rows.tolist(), np.concatenate(positions).astype(int).tolist()
        if self.head == "reader":
            return torch.stack(self.network(**inputs).to_tuple()[:2], dim=-1)[places]
        if self.head == "causal_lm":
            return self.network(**inputs, use_cache=False).logits[places]
        before = _PREDICTED.set(places)
        try:
            found = self.network(**inputs).logits
        finally:
            _PREDICTED.reset(before)
        # MobileBERT's head bypasses the vocabulary's layer, and so the hook that selects rows.
        return found[places] if found.dim() == 3 else found

    def _stopping_early(self, inputs: dict[str, Any], layers: Collection[int]) -> Any:
        reading = _Reading(layers, {})
        before = _READING.set(reading)
        try:
            with suppress(_EarlyExitError):
                self.network(**inputs)
        finally:
            _READING.reset(before)
        return reading.states

    def _running_whole(self, inputs: dict[str, Any]) -> Any:
        network = self.network
        *inner, last = network(**inputs, output_hidden_states=True).hidden_states
        # T5 and its like normalize only at the end, which bert-score does at any layer it reads.
        norm = getattr(network, "final_layer_norm", None) or getattr(network, "layer_norm", None)
        return [*(map(norm, inner) if norm else inner), last]


def _normalize(logits: Any) -> Any:
    """Work in place, since a vocabulary's logits take tens of megabytes."""
    import torch

    return torch.log_softmax(logits, -1, out=logits)


def _keep_states(layer: int, block: Any, arguments: Any, output: Any) -> None:
    if (reading := _READING.get()) and layer in reading.layers:
        reading.states[layer] = output[0] if isinstance(output, tuple) else output
        if layer == max(reading.layers):
            raise _EarlyExitError


def _select_predicted(vocabulary_layer: Any, arguments: Any) -> Any:
    """Give the vocabulary's layer, which is the costliest of all, only the rows that are read."""
    places = _PREDICTED.get()
    return None if places is None else arguments[0][places]
