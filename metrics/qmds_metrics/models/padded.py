"""Runs any network as transformers does, on a batch that is padded to its longest sequence."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from qmds_metrics.arrays import Integers

Sequences = Sequence[Sequence[int] | Integers]
"""A number for each token of each sequence, such as its id."""

# Families whose hidden layers are just the outputs of the blocks in `encoder.layer`.
_STOP_EARLY = ("deberta", "mpnet")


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
        mask = np.arange(lengths.max()) < lengths[:, None]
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
        inputs = self.inputs(ids)
        if self._stops_early and 0 not in layers:
            states = self._stopping_early(inputs, layers)
        else:
            states = self._running_whole(inputs)
        return {layer: states[layer][inputs["attention_mask"].bool()] for layer in layers}

    def logits(
        self, ids: Sequences, positions: Sequences, segments: Sequences | None = None
    ) -> Iterator[Any]:
        """Yield the head's outputs at each sequence's `positions`, some rows at a time.

        A classifier has one position, 0. A reader has two outputs: an answer's start and end.
        """
        import torch

        inputs = self.inputs(ids, segments)
        rows = np.repeat(np.arange(len(ids)), list(map(len, positions)))
        places = rows.tolist(), np.concatenate(positions).tolist()
        if self.head == "masked_lm":
            before = _PREDICTED.set(places)
            try:
                found = self.network(**inputs).logits
            finally:
                _PREDICTED.reset(before)
        elif self.head == "reader":
            found = torch.stack(self.network(**inputs).to_tuple()[:2], dim=-1)[places]
        elif self.head == "causal_lm":
            found = self.network(**inputs, use_cache=False).logits[places]
        else:
            found = self.network(**inputs).logits
        yield found.float()

    def log_probabilities(self, ids: Sequences, positions: Sequences) -> Iterator[Any]:
        """Yield the log-softmax of what `logits` yields."""
        return map(_normalize, self.logits(ids, positions))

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
