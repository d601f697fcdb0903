"""Runs one system over a data set's test topics, and reuses the work of earlier runs."""

import inspect
import logging
import os
import platform
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import metadata
from pathlib import Path
from traceback import format_exception

from qmds_eval import __version__
from qmds_eval.research.study.journal import Journal, JournalEntry
from qmds_eval.research.study.topics import Fold, Topic, TrainingPlan, digest_of
from qmds_eval.scoring.progress import Meter, default_display
from qmds_eval.scoring.run import Progress
from qmds_metrics.errors import QmdsError, ResourceError
from qmds_metrics.example import Example
from qmds_metrics.files import file_digest
from qmds_metrics.word_limits import count_words, cut
from qmds_reference.summarizers.documents import DocumentCache, text_digest
from qmds_reference.summarizers.summarizer import NoSummary, Summarizer, warnings_of
from qmds_reference.summarizers.task import task_from

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "gensim", "spacy", "torch", "transformers")


@dataclass
class SystemRun:
    """One system's summaries of one data set, with what went wrong in making them.

    Attributes:
        summarizer: The system.
        plan: What it was trained and tested on.
        signature: Its settings; empty if it failed before they were known.
        rows: Its summaries by id.
        cut: The ids of the summaries that ran past the word limit.
        warnings: For each of the summarizer's warning codes, its message by id.
        missing: Why an input got no summary, by id.
        fingerprint: Identifies the model behind an endpoint, at the start of the run.
        unreachable: Why its fingerprint could not be taken, if so.
        reused: How many summaries an earlier run had made.
        seconds: The time for training and writing, including that of reused summaries.
        failure: Why it stopped, if it did.
    """

    summarizer: Summarizer
    plan: TrainingPlan
    signature: str = ""
    rows: dict[str, Example] = field(default_factory=dict)
    cut: list[str] = field(default_factory=list)
    warnings: dict[str, dict[str, str]] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)
    fingerprint: str = ""
    unreachable: str = ""
    reused: int = 0
    seconds: float = 0.0
    failure: str | None = None


@cache
def versions() -> dict[str, str]:
    """Return the versions of the software that can affect a summary."""
    found = {"qmds-eval": __version__, "python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[library] = metadata.version(library)
    return found


@dataclass(frozen=True)
class SystemRunner:
    """Makes summaries, sharing one journal and one document cache among the systems."""

    journal: Journal
    document_cache: DocumentCache
    seed: int

    def run(
        self, summarizer: Summarizer, plan: TrainingPlan, progress: Progress | None
    ) -> SystemRun:
        """Run a system until it is done or fails. A failure is recorded, and not raised."""
        run, total = SystemRun(summarizer, plan), len(plan.test)
        meter = Meter(summarizer.system, default_display(log=progress is None))
        if progress:
            progress(0, total)
        try:
            run.signature = summarizer.signature
            try:
                run.fingerprint = summarizer.fingerprint()
            except ResourceError as error:
                # A server may be stopped once its system is done, to free a GPU for the next.
                run.unreachable = str(error)
            for fold in plan.folds:
                for topic, entry in self._entries(run, fold):
                    row, limit = topic.example, topic.example.fields["word_limit"]
                    summary = cut(entry.summary, limit)
                    run.rows[row.id] = replace(row, system=summarizer.system, summary=summary)
                    if count_words(entry.summary) > limit:
                        run.cut.append(row.id)
                    for code, message in entry.warnings.items():
                        run.warnings.setdefault(code, {})[row.id] = message
                    run.seconds += entry.seconds
                    done = len(run.rows) + len(run.missing)
                    meter.update(done - run.reused, total - run.reused)
                    if progress:
                        progress(done, total)
            if run.missing and len(run.missing) >= len(run.rows):
                cause = next(iter(run.missing.values()))
                run.failure = f"{len(run.missing):,} of {total:,} inputs failed. {cause}"
        except Exception as error:
            if os.environ.get("QMDS_EVAL_DEBUG"):
                logging.getLogger("qmds_eval").warning("%s", "".join(format_exception(error)))
            ours = isinstance(error, QmdsError)
            run.failure = str(error) if ours else f"{type(error).__name__}: {error}"
        return run

    def unfinished(self, summarizer: Summarizer, fold: Fold) -> list[Topic]:
        """Return the test topics that are still to be summarized."""
        return [
            topic
            for topics, keys in self._batches(summarizer, fold)
            if not all(key in self.journal.entries for key in keys)
            for topic in topics
        ]

    def model_path(self, summarizer: Summarizer, fold: Fold) -> Path | None:
        """Return the file for a fold's trained model. Its name does not depend on the test rows."""
        if not (summarizer.learns and summarizer.cacheable):
            return None
        key = text_digest([summarizer.training_signature, *self._conditions(summarizer, fold)])
        return self.journal.path.parent / "models" / f"{summarizer.name}-{key}.npz"

    def _conditions(self, summarizer: Summarizer, fold: Fold) -> list[str]:
        """Return what shapes a system's model and summaries, other than its options."""
        conditions = [_source_digest(type(summarizer)), str(self.seed), repr(versions())]
        return [*conditions, digest_of(fold.training)] if summarizer.learns else conditions

    def _batches(
        self, summarizer: Summarizer, fold: Fold
    ) -> Iterator[tuple[list[Topic], list[str]]]:
        """Yield the topics that are summarized together, and their keys in the journal."""
        settings = [summarizer.signature, *self._conditions(summarizer, fold)]
        # Topics on the same documents go together, so that the cache still holds them.
        ordered = sorted(fold.test, key=lambda topic: topic.documents)
        # A batch is made whole or not at all, since its members can shift each other's rounding.
        for first in range(0, len(ordered), summarizer.tasks_at_once):
            topics = ordered[first : first + summarizer.tasks_at_once]
            digests = (topic.digest(references=summarizer.upper_bound) for topic in topics)
            yield topics, [text_digest([*settings, digest]) for digest in digests]

    def _entries(self, run: SystemRun, fold: Fold) -> Iterator[tuple[Topic, JournalEntry]]:
        summarizer, fitted = run.summarizer, None
        for topics, keys in self._batches(summarizer, fold):
            if summarizer.cacheable and all(self._is_reusable(key, run) for key in keys):
                run.reused += len(keys)
                yield from zip(topics, map(self.journal.entries.__getitem__, keys), strict=True)
                continue
            if run.unreachable:
                raise ResourceError(run.unreachable)
            start = time.perf_counter()
            if fitted is None:
                fitted = summarizer.fit(
                    (each.example for each in fold.training),
                    seed=self.seed,
                    document_cache=self.document_cache,
                    stored_at=self.model_path(summarizer, fold),
                )
            tasks = [task_from(topic.example, self.document_cache, self.seed) for topic in topics]
            try:
                summaries = fitted.answer_all(tasks)
            except NoSummary as error:
                run.missing.update((task.id, str(error)) for task in tasks)
                continue
            seconds = round((time.perf_counter() - start) / len(tasks), 4)
            for topic, key, summary in zip(topics, keys, summaries, strict=True):
                entry = JournalEntry(str(summary), seconds, warnings_of(summary), run.fingerprint)
                if summarizer.cacheable:
                    self.journal.add(key, entry)
                yield topic, entry

    def _is_reusable(self, key: str, run: SystemRun) -> bool:
        entry = self.journal.entries.get(key)
        return entry is not None and (bool(run.unreachable) or entry.fingerprint == run.fingerprint)


@cache
def _source_digest(cls: type) -> str:
    """Notice an edit to a user's own class. The built-in ones are covered by their versions."""
    if cls.__module__.startswith("qmds_reference."):
        return ""
    try:
        return file_digest(inspect.getfile(cls))
    except (TypeError, OSError, QmdsError):
        # A class typed into a notebook has no file, so only this very definition of it counts.
        return secrets.token_hex()
