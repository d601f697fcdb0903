"""The promises that every summarizer makes, as one check."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial

from qmds_eval.inputs.datasets.catalog import dataset
from qmds_eval.testing.option_effects import (
    MODEL_OPTIONS,
    Variations,
    check_model_options,
    check_options,
    require,
)
from qmds_metrics.errors import InputError
from qmds_metrics.example import Example
from qmds_metrics.word_limits import count_words
from qmds_reference.summarizers.documents import DocumentCache
from qmds_reference.summarizers.parts.networks import Neural
from qmds_reference.summarizers.registry import SummarizerLike, summarizer
from qmds_reference.summarizers.summarizer import Summarizer
from qmds_reference.summarizers.task import task_from

_WORD_LIMIT = 20
_OPTIONS_WORD_LIMIT = 60
_TRAINING_ROWS = 4
_AWKWARD_DOCUMENTS = {
    "one sentence": ("The ferry stopped running on Friday.",),
    "one word": ("Ferry", " "),
    "no content words": ("It is what it is. ... ?!",),
    "repeated sentences": ("The old ferry stopped on Friday. " * 4,) * 3,
    "an endless sentence": ("ferry bridge lake " * 20,),
    "other scripts": ("橋が開通した。 Мост открыт в понедельник. 🌉\x00\u2028\ud800 x",),
}


def check_summarizer(
    system: SummarizerLike,
    *,
    variations: Variations | None = None,
    examples: Iterable[Example] | None = None,
) -> None:
    """Raise `AssertionError` unless a summarizer keeps the promises of the interface.

    It must write something for ordinary and for awkward documents, also when the query matches
    nothing or the limit is tiny. The same seed must give the same summary, after a fresh `fit`
    and whatever came before. It must survive its signature, and one that needs training must
    refuse to learn from nothing. Every option must change some summary, or be refused.

    Args:
        system: The summarizer, its spec, or a function.
        variations: For an option, the options to set so that it shows, as in `check_metric`.
        examples: Rows with a query, documents and references. The last is summarized, and the
            others are for training. By default, some of the model-written demo set.
    """
    built = summarizer(system)
    rows = (
        list(dataset("demo", peers=False))[: _TRAINING_ROWS + 1] if examples is None else examples
    )
    *training, row = (replace(each, fields={"word_limit": _WORD_LIMIT}) for each in rows)
    suite = _Suite(built.fit(training, document_cache=DocumentCache()), DocumentCache())
    suite.require(built.learned is None, "fit changes the summarizer, instead of returning a copy")
    expected = suite.summary(row, "an ordinary row")

    for case, documents in _AWKWARD_DOCUMENTS.items():
        suite.summary(replace(row, documents=documents), case)
    suite.summary(replace(row, query="Zyzzyva qwxz?"), "a query that matches nothing")
    suite.summary(replace(row, query="What is it?"), "a query of stop words")
    suite.summary(replace(row, fields={"word_limit": 3}), "a limit of three words")
    suite.require(suite.summary(row, "a row") == expected, "earlier summaries change later ones")

    twin = summarizer(built.signature) if built.cacheable else built
    suite.require(twin == built, "its signature gives another summarizer")
    again = _Suite(twin.fit(training, document_cache=DocumentCache()), DocumentCache()).summary(
        row, "a row"
    )
    suite.require(again == expected, "the same seed gives another summary")
    _check_options(built, variations or {}, training, row)
    if built.learns and _refuses(lambda: built.answer(task_from(row, DocumentCache(), seed=0))):
        refused = _refuses(lambda: built.fit([]))
        suite.require(refused, "it learns from no rows without an InputError")


def _refuses(call: Callable[[], object]) -> bool:
    try:
        call()
    except InputError:
        return True
    return False


def _check_options(
    built: Summarizer, variations: Variations, training: list[Example], row: Example
) -> None:
    # A longer summary shows more of a ranking.
    rows = [replace(each, fields={"word_limit": _OPTIONS_WORD_LIMIT}) for each in (row, *training)]

    def write(system: Summarizer, document_cache: DocumentCache) -> list[str]:
        fitted = system.fit(training, document_cache=document_cache)
        return fitted.answer_all([task_from(each, document_cache, seed=0) for each in rows])

    checked: tuple[str, ...] = ()
    if isinstance(built, Neural):
        check_model_options(built, variations, lambda system: write(system, DocumentCache()))
        checked = MODEL_OPTIONS
    summaries = cache(partial(write, document_cache=DocumentCache()))
    check_options(built, variations, lambda a, b: summaries(a) != summaries(b), checked)


@dataclass(frozen=True)
class _Suite:
    summarizer: Summarizer
    document_cache: DocumentCache

    def summary(self, row: Example, case: str) -> str:
        try:
            summary = self.summarizer.answer(task_from(row, self.document_cache, seed=0))
        except Exception as error:
            raise AssertionError(f"{self.summarizer.spec} fails on {case}: {error!r}") from error
        self.require(count_words(summary) > 0, f"it writes nothing for {case}")
        return summary

    def require(self, holds: bool, complaint: str) -> None:
        require(self.summarizer, holds, complaint)
