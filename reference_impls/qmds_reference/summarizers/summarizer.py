"""The interface that every summarizer implements."""

import copy
import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field, replace
from pathlib import Path
from typing import Any, ClassVar, Self

from qmds_metrics.errors import InputError, ResourceError
from qmds_metrics.example import Example
from qmds_metrics.options import Configured, check_label, option
from qmds_metrics.spec import Spec
from qmds_metrics.word_limits import cut
from qmds_reference.summarizers.documents import DocumentCache
from qmds_reference.summarizers.storage import is_storable, load_arrays, save_arrays
from qmds_reference.summarizers.task import DEFAULT_WORD_LIMIT, Task, check_count, task_from

_DOCUMENT_CACHE = DocumentCache()


class SummaryWithWarnings(str):
    """A summary that `write` returns together with reasons to doubt it.

    Attributes:
        warnings: A message for each warning code. A study and `summarize` report them.
    """

    warnings: Mapping[str, str]

    def __new__(cls, text: str, warnings: Mapping[str, str] | None = None) -> Self:
        """Attach warnings to a text."""
        summary = super().__new__(cls, text)
        summary.warnings = warnings or {}
        return summary


def warnings_of(summary: str) -> dict[str, str]:
    """Return the message for each warning code that a summarizer attached to a summary."""
    return dict(summary.warnings) if isinstance(summary, SummaryWithWarnings) else {}


def cut_short(cause: str) -> dict[str, str]:
    """Return the warning for a summary that something outside the summarizer ended early."""
    return {"summary-cut-short": f"The summary was cut short ({cause})"}


class NoSummary(ResourceError):
    """One task got no summary, as when a filter refuses it. Other tasks may still succeed."""


class Summarizer(Configured, ABC):
    """An immutable configuration that answers a query from documents, within a word limit.

    A subclass sets `name`, declares its options with `option`, and implements `write`. One that
    learns also overrides `learns` and `learn`. The first line of its docstring describes it.

    Attributes:
        summarizer_version: Raised whenever a change alters the summaries.
        upper_bound: It is shown the references of the topics that it is tested on, and so is not
            ranked. No other summarizer ever sees them.
        cacheable: Its signature fixes its summaries, so that a resumed study may reuse them.
        tasks_at_once: How many tasks a study gives to `write_all` together.
        learned: What `learn` returned, after `restore`; `None` before `fit`.
        checkpoint: While `learn` runs, a file that it may use to resume after an interruption.
    """

    summarizer_version: ClassVar[int] = 1
    upper_bound: ClassVar[bool] = False
    cacheable: ClassVar[bool] = True
    tasks_at_once: ClassVar[int] = 1

    label: str | None = option(None, "The system's name in a study", affects_score=False)
    learned: Any = field(default=None, init=False, compare=False)
    checkpoint: Path | None = field(default=None, init=False, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_label(self.name, self.label)

    @abstractmethod
    def write(self, task: Task) -> str:
        """Return the summary. Words past the limit are cut off afterwards."""

    def write_all(self, tasks: Sequence[Task]) -> list[str]:
        """Return a summary for each task. Override it where a batch is faster than its parts."""
        return list(map(self.write, tasks))

    @property
    def learns(self) -> bool:
        """Whether it must be fitted before it can summarize."""
        return False

    def learn(self, tasks: Iterable[Task], seed: int) -> Any:
        """Return what `write` will find in `self.learned`. The tasks can be read once.

        If it is a dictionary of NumPy arrays, a study stores it and does not train again.
        """
        raise NotImplementedError

    def restore(self, learned: Any) -> Any:
        """Turn what `learn` returned, now or in an earlier run, into `self.learned`."""
        return learned

    def training_seconds(self, examples: Sequence[Example]) -> float:
        """Estimate the time that `fit` takes, if that could be hours. Otherwise, return 0."""
        return 0.0

    def writing_seconds(self, examples: Sequence[Example]) -> float:
        """Estimate the time to summarize some rows, if that could be hours. Otherwise, return 0."""
        return 0.0

    def resources(self) -> Mapping[str, str]:
        """Return the revision or digest of each model and file that shapes the summaries."""
        return {}

    def fingerprint(self) -> str:
        """Identify what shapes the summaries but is not in the signature: a server's model."""
        return ""

    @property
    def system(self) -> str:
        """Its name in rows and tables."""
        return self.label or self.name

    @property
    def signature(self) -> str:
        """The spec with every option spelled out, the summarizer's version and its resources."""
        return str(Spec(self.name, self.signed_options, self.summarizer_version, self.resources()))

    @property
    def training_signature(self) -> str:
        """The part of the signature that shapes what `learn` returns."""
        return self.signature

    def labelled(self, label: str) -> Self:
        """Return the same summarizer under another name."""
        renamed = replace(self, label=label)
        renamed.settle(learned=self.learned)
        return renamed

    def fit(
        self,
        examples: Iterable[Example],
        *,
        seed: int = 0,
        document_cache: DocumentCache | None = None,
        stored_at: Path | None = None,
    ) -> Self:
        """Return a copy that has learnt from some rows, or this one if it learns nothing.

        `stored_at` is a file for what is learned. If it exists, it is read in place of training,
        so its name must identify the rows, the seed and the `training_signature`.
        """
        if not self.learns:
            return self
        check_count("The seed", seed, 0)
        fitted, checkpoint = copy.copy(self), stored_at and stored_at.with_suffix(".checkpoint")
        if stored_at is None or (learned := load_arrays(stored_at)) is None:
            cache = document_cache or _DOCUMENT_CACHE
            fitted.settle(checkpoint=checkpoint)
            learned = fitted.learn((task_from(each, cache, seed) for each in examples), seed)
            if stored_at and is_storable(learned):
                save_arrays(stored_at, learned)
        if checkpoint:
            checkpoint.unlink(missing_ok=True)
        fitted.settle(learned=self.restore(learned), checkpoint=None)
        return fitted

    def summarize(
        self,
        query: str,
        documents: str | Iterable[str],
        word_limit: int = DEFAULT_WORD_LIMIT,
        *,
        seed: int = 0,
    ) -> str:
        """Answer a query from one document or several, in at most `word_limit` words."""
        texts = _texts(documents)
        if not all(isinstance(text, str) for text in texts):
            raise InputError("The documents must be a text or a list of texts.")
        task = Task(
            query=query, documents=_DOCUMENT_CACHE.get(texts), word_limit=word_limit, seed=seed
        )
        summary = self.answer(task)
        for code, message in warnings_of(summary).items():
            logging.getLogger("qmds_eval").warning("[%s] %s: %s.", code, self.system, message)
        return cut(summary, word_limit)

    def answer(self, task: Task) -> str:
        """Return one task's summary, as `answer_all` does."""
        return self.answer_all([task])[0]

    def answer_all(self, tasks: Sequence[Task]) -> list[str]:
        """Write without the references, and check what comes back. Nothing is cut yet."""
        if self.learns and self.learned is None:
            raise InputError(
                f"{self.name} learns from rows with references. Call fit(examples) first, or on "
                "the command line give --train."
            )
        if not self.upper_bound:
            tasks = [replace(task, references=(), authors=()) for task in tasks]
        summaries = self.write_all(tasks)
        if len(summaries) != len(tasks):
            raise ResourceError(
                f"{self.system} returned {len(summaries)} summaries for {len(tasks)} tasks."
            )
        for summary in summaries:
            if not isinstance(summary, str):
                raise ResourceError(f"{self.system} returned {type(summary).__name__}, not a text.")
        return summaries


def _texts(documents: Any) -> tuple[Any, ...]:
    single = isinstance(documents, str | Mapping) or not isinstance(documents, Iterable)
    return (documents,) if single else tuple(documents)
