"""The bases of the metrics that run a pretrained model, and the options that they share."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np
from typing_extensions import override

from qmds_metrics.arrays import Floats
from qmds_metrics.batch import Batch
from qmds_metrics.example import Example
from qmds_metrics.metric import Metric, ReferenceMetric
from qmds_metrics.models.checkpoint import Checkpoint
from qmds_metrics.models.cost import TOKENS_PER_WORD, seconds_per_token
from qmds_metrics.models.devices import Precision, check_device_name
from qmds_metrics.models.hub import full_name, locate
from qmds_metrics.models.model import Head, Model, TextSettings, load_model
from qmds_metrics.models.sentence_config import Pooling
from qmds_metrics.models.special_tokens import SpecialTokens, special_token_finder
from qmds_metrics.options import IMPLIED, option
from qmds_metrics.spec import Spec
from qmds_metrics.word_limits import count_words


def device_option() -> str | None:
    """Declare the `device` option of a metric or summarizer."""
    choices = "cpu, cuda, cuda:N or mps; by default QMDS_EVAL_DEVICE, or else cpu"
    return option(None, choices, external=True, affects_score=False)


def precision_option(default: Precision = "float32", **declared: Any) -> Precision:
    """Declare the `precision` option of a metric or summarizer."""
    text = "int8 is several times faster on a CPU, and bfloat16 on a GPU; both move scores a little"
    return option(default, text, costly=True, **declared)


def special_tokens_option(default: SpecialTokens = "text") -> SpecialTokens:
    """Declare the `special_tokens` option of a metric or summarizer."""
    text = "Read a literal [SEP] or </s> as ordinary text, or as the model's special token"
    return option(default, text, released="special")


def pooling_option(default: Pooling = "declared") -> Pooling:
    """Declare the `pooling` option of a metric or summarizer."""
    text = "Follow the sentence model's own configuration, or ignore it and take the mean"
    return option(default, text, released="mean")


class NeuralMetric(Metric):
    """A metric whose options name models. It signs with their revisions and loads them ahead.

    Declare each such option with `external=True`, list it in `heads`, and call `loaded`:

        class Entailed(NeuralMetric, ReferenceMetric):
            model: str = option("owner/name", "Hub name or folder", external=True)

            @property
            def heads(self):
                return {"model": "classifier"}

    A subclass that overrides `validate`, `resources` or `load` must call the one here.
    """

    device: str | None = device_option()
    precision: Precision = precision_option()

    @property
    def heads(self) -> Mapping[str, Head]:
        """The options that name a model in this configuration, and what each is loaded as."""
        return {"model": "encoder"}

    @property
    def text_settings(self) -> TextSettings:
        """How the models tokenize and pool text."""
        return TextSettings()

    @property
    @override
    def slow(self) -> bool:
        return True

    @override
    def validate(self) -> None:
        super().validate()
        if self.device is not None:
            check_device_name(self.device)
        self.settle(**{name: full_name(getattr(self, name)) for name in self.heads})

    @override
    def resources(self) -> Mapping[str, str]:
        revisions = {name: checkpoint.revision for name, checkpoint in self.checkpoints.items()}
        return {**super().resources(), **revisions}

    @override
    def load(self) -> None:
        super().load()
        for name in self.heads:
            self.loaded(name)

    @cached_property
    def checkpoints(self) -> Mapping[str, Checkpoint]:
        """The files of each model in `heads`: at the pinned revision, if there is one."""
        options = {name: getattr(self, name) for name in self.options() if self.is_set(name)}
        pins = {name: pin for name, pin in self.pins.items() if name in self.heads}
        if pins:
            # With a version, a spec means the released value of an option that it leaves out.
            added = self.released_options()
            options |= {name: x for name, x in self.signed_options.items() if name in added}
        spec = str(Spec(self.name, options, self.signature_version if pins else None, pins))
        return {
            name: locate(
                getattr(self, name),
                pins.get(name),
                wanted_by=spec,
                modules=self.text_settings.uses_modules(head),
            )
            for name, head in self.heads.items()
        }

    def estimate_seconds(self, inputs: Sequence[Example], summaries: int, words: int) -> float:
        """Estimate the models' time for this many summaries of each input, of this many words."""
        return TOKENS_PER_WORD * sum(
            count * seconds_per_token(self.checkpoints[name], self.device, self.precision)
            for name, count in self.words_to_read(inputs, summaries, words).items()
        )

    def words_to_read(
        self, inputs: Sequence[Example], summaries: int, words: int
    ) -> Mapping[str, float]:
        """Say roughly how much each model reads. Override it if texts are read more than once."""
        texts = {text for row in inputs for text in row.references}
        if "documents" in self.needs:
            texts |= {text for row in inputs for text in row.documents}
        total = len(inputs) * summaries * words + sum(map(count_words, texts))
        return dict.fromkeys(self.heads, total)

    def loaded(self, name: str = "model") -> Model:
        """Return the model that an option names, on this metric's device and in its precision."""
        checkpoint, head = self.checkpoints[name], self.heads[name]
        return load_model(
            checkpoint,
            head,
            device=self.device,
            precision=self.precision,
            text_settings=self.text_settings,
        )


class WholeTextMetric(NeuralMetric):
    """A metric that gives its models running text, which can hold a literal special token."""

    special_tokens: SpecialTokens = special_tokens_option(IMPLIED)

    @override
    def implied(self) -> Mapping[str, Any]:
        # Without a model, the released value keeps the option out of the signature.
        return {**super().implied(), "special_tokens": "text" if self.heads else "special"}

    @property
    @override
    def text_settings(self) -> TextSettings:
        return super().text_settings._replace(special_tokens=self.special_tokens)

    @override
    def rewritten_rows(self, batch: Batch) -> dict[str, Collection[int]]:
        finders = [cache(special_token_finder(each.folder)) for each in self.checkpoints.values()]
        rows = {
            row
            for row, example in enumerate(batch)
            if any(finds(text) for text in self._texts(example) for finds in finders)
        }
        return {**super().rewritten_rows(batch), "special_tokens": rows}

    def _texts(self, row: Example) -> Iterator[str]:
        yield from (row.summary or "", row.query or "", *row.references)
        yield from (unit.text for unit in row.content_units)
        yield from row.documents if "documents" in self.needs else ()


class SentenceModelMetric(NeuralMetric):
    """A metric that can load a model as a `sentence_encoder`."""

    pooling: Pooling = pooling_option(IMPLIED)

    @override
    def implied(self) -> Mapping[str, Any]:
        return {**super().implied(), "pooling": "declared" if self._pools else "mean"}

    @override
    def validate(self) -> None:
        super().validate()
        if not self._pools:
            self.refuse("pooling", unless="a sentence model is used")

    @property
    @override
    def text_settings(self) -> TextSettings:
        return super().text_settings._replace(pooling=self.pooling)

    @property
    def _pools(self) -> bool:
        return "sentence_encoder" in self.heads.values()


class MeanOverReferences(ReferenceMetric):
    """A metric that compares a summary with each reference by itself, and takes the mean."""

    no_content: Literal["skip", "worst"] = option(
        "skip",
        "A reference in which nothing counts is left out, or gives the worst score",
        released="worst",
    )

    def mean_of(
        self,
        batch: Batch,
        row: int,
        scores: Sequence[Sequence[float] | None],
        code: str = "no-content",
        cause: str = "has no token that counts",
    ) -> Floats:
        """Average the scores for each reference. Where one is `None`, warn with a code and cause.

        A row with no usable reference has no score, since nothing is known about its summary.
        """
        usable = [each for each in scores if each is not None]
        if unusable := len(scores) - len(usable):
            if self.no_content == "worst":
                usable += [[column.worst for column in self.columns]] * unusable
                outcome = "it gives the worst score"
            else:
                outcome = "it was left out" if usable else "the row has no score"
            batch.warn(row, code, f"A reference {cause}, so {outcome}")
        return np.mean(usable, axis=0) if usable else np.full(len(self.columns), np.nan)
