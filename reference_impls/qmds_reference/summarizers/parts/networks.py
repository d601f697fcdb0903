"""Pretrained networks for summarizers: their options, and stored sentence vectors."""

import io
from collections.abc import Mapping
from functools import cached_property

import numpy as np
from typing_extensions import override

from qmds_metrics.arrays import Vectors
from qmds_metrics.models.checkpoint import Checkpoint
from qmds_metrics.models.cost import seconds_per_token
from qmds_metrics.models.devices import Precision, check_device_name
from qmds_metrics.models.hub import locate
from qmds_metrics.models.model import Head, Model, TextSettings, load_model
from qmds_metrics.models.neural import device_option, precision_option, special_tokens_option
from qmds_metrics.models.sentences import embed
from qmds_metrics.models.special_tokens import SpecialTokens
from qmds_reference.summarizers.documents import DocumentSet
from qmds_reference.summarizers.summarizer import Summarizer


class Neural(Summarizer):
    """A summarizer whose options name pretrained models."""

    device: str | None = device_option()
    precision: Precision = precision_option(released="float32")
    special_tokens: SpecialTokens = special_tokens_option()

    @property
    def heads(self) -> Mapping[str, Head]:
        """The options that name a model, and what each is loaded as."""
        return {"model": "sentence_encoder"}

    @property
    def text_settings(self) -> TextSettings:
        """How the models tokenize and pool text."""
        return TextSettings(self.special_tokens)

    @override
    def validate(self) -> None:
        super().validate()
        if self.device is not None:
            check_device_name(self.device)

    @override
    def resources(self) -> Mapping[str, str]:
        return {name: self._checkpoints[name].revision for name in self.heads}

    @cached_property
    def _checkpoints(self) -> dict[str, Checkpoint]:
        return {
            name: locate(getattr(self, name), modules=self.text_settings.uses_modules(head))
            for name, head in self.heads.items()
        }

    def seconds_per_token(self, precision: Precision) -> float:
        """Estimate the time for one token to pass through the network that `model` names."""
        return seconds_per_token(self._checkpoints["model"], self.device, precision)

    def loaded(self, name: str = "model") -> Model:
        """Return the model that an option names."""
        return load_model(
            self._checkpoints[name],
            self.heads[name],
            device=self.device,
            precision=self.precision,
            text_settings=self.text_settings,
        )


def sentence_vectors(documents: DocumentSet, model: Model) -> Vectors:
    """Return each sentence's unit vector. They are stored as a NumPy array, with no pickle."""

    def compute() -> bytes:
        file = io.BytesIO()
        np.save(file, embed(model, documents.sentences))
        return file.getvalue()

    def read(data: bytes) -> Vectors:
        vectors: Vectors = np.load(io.BytesIO(data), allow_pickle=False)
        return vectors

    name = f"vectors {model.checkpoint.revision} {model.text_settings} {model.precision}"
    return documents.stored(name, compute, read)
