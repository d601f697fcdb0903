"""Reads a data set's topics, and decides which of them each system is trained and tested on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import Any

from qmds_eval.common.warnings import ScoreWarning, reader_warnings
from qmds_eval.inputs.datasets.catalog import dataset, dataset_name, without_variant
from qmds_eval.inputs.datasets.entries import ENTRIES
from qmds_eval.inputs.datasets.request import ALL, SPLIT_NAMES, split_in
from qmds_eval.inputs.passes import unlogged
from qmds_eval.inputs.sources import read_examples
from qmds_eval.research.study.settings import Settings
from qmds_eval.results.properties import GROUP
from qmds_metrics.errors import InputError
from qmds_metrics.example import Example, describe_row
from qmds_metrics.word_limits import count_words, stated_limit
from qmds_reference.summarizers.documents import DocumentCache, text_digest
from qmds_reference.summarizers.task import DEFAULT_WORD_LIMIT, task_from

# Other fields are dropped, because they might describe a summary that came with the set.
_KEPT_FIELDS = ("document_years", "reference_authors", "query_type", "domain")


@dataclass(frozen=True)
class Topic:
    """One input of a data set.

    Attributes:
        example: Its row, without a summary.
        group: What a split must keep together: the row's `group`, or else its documents.
        documents: A digest of its documents.
    """

    example: Example
    group: str
    documents: str

    def digest(self, *, references: bool) -> str:
        """Return a digest of all that a summarizer is shown, with or without the references."""
        row, fields = self.example, self.example.fields
        shown = [row.id, row.query, self.documents]
        shown += [fields.get(name) for name in ("dataset", "word_limit", "document_years")]
        hidden = [row.references, fields.get("reference_authors")] if references else []
        return text_digest(map(repr, shown + hidden))

    def with_word_limit(self, word_limit: int, *, force: bool = False) -> "Topic":
        """Return the topic with this word limit, unless it has its own and `force` is off."""
        if "word_limit" in self.example.fields and not force:
            return self
        fields = {**self.example.fields, "word_limit": word_limit}
        return replace(self, example=replace(self.example, fields=fields))


@dataclass(frozen=True)
class TopicSet:
    """A data set's topics. Without a split to train on, `training` is empty.

    `warnings` are the reader's, such as gaps in the set.
    """

    name: str
    test: list[Topic]
    training: list[Topic]
    warnings: tuple[ScoreWarning, ...] = ()


def digest_of(topics: Iterable[Topic]) -> str:
    """Return one digest of some topics, with their references."""
    return text_digest(topic.digest(references=True) for topic in topics)


def read_topics(name: str, source: Any) -> TopicSet:
    """Read a set of the catalogue, or else rows of the user's own, and check every row."""
    name, parts = _parts(name, source)
    splits: dict[str | None, dict[str, Topic]] = {}
    digest = cache(text_digest)
    for row in chain(*map(unlogged, parts)):
        topic = _topic(row, name, digest(row.documents))
        written = row.fields.get("split")
        split = None if written is None else SPLIT_NAMES.get(str(written).lower())
        # Rows that hold several systems' summaries repeat their inputs.
        first = splits.setdefault(split, {}).setdefault(row.id, topic)
        if written is not None and split is None:
            raise _error(row, f"its split is {written!r}, not train, validation or test")
        if first is not topic and digest_of([first]) != digest_of([topic]):
            raise _error(row, "an earlier row has this id, but another input")
    if None in splits and len(splits) > 1:
        raise _error(next(iter(splits[None].values())).example, "it has no split, but others do")
    tested = next(iter(splits)) if len(splits) == 1 else "test"
    if tested not in splits:
        raise InputError(f"{name} has no rows to test on.")
    test = splits.pop(tested)
    training = splits.get("train") or splits.get("validation") or {}
    warnings = tuple(chain.from_iterable(map(reader_warnings, parts)))
    return TopicSet(name, list(test.values()), list(training.values()), warnings)


def _parts(name: str, source: Any) -> tuple[str, list[Iterable[Example]]]:
    try:
        known = dataset_name(name)
    except InputError as error:
        if source is None or (isinstance(source, str | Path) and Path(source).is_dir()):
            raise InputError(f"{error} Rows of your own are given as NAME=FILE.") from None
        return name, [read_examples(source)]
    if source is not None and not isinstance(source, str | Path):
        return known, [read_examples(source)]
    splits, entry = [ALL], ENTRIES[without_variant(known)]
    if source is None and entry.splits:
        splits = [split for file in entry.files if (split := split_in(file))] or splits
    return known, [dataset(known, source, split=each, peers=False) for each in splits]


def _topic(row: Example, name: str, documents: str) -> Topic:
    task_from(row, DocumentCache(), seed=0)
    group = GROUP.among(row.fields) or str(documents)
    fields = {key: row.fields[key] for key in _KEPT_FIELDS if key in row.fields}
    if limit := stated_limit(row.fields):
        fields = {"word_limit": limit, **fields}
    example = Example(
        id=row.id,
        references=row.references,
        documents=row.documents,
        query=row.query,
        content_units=tuple(replace(unit, votes=()) for unit in row.content_units),
        fields={"dataset": name, "group": group} | fields,
        origin=row.origin,
        numbered=row.numbered,
    )
    return Topic(example, group, documents)


def _error(row: Example, cause: str) -> InputError:
    return InputError(f"{describe_row(row.origin, row.id, row.system)}: {cause}.")


@dataclass(frozen=True)
class Fold:
    """Some test topics, and topics to train on that share no group or documents with them."""

    test: list[Topic]
    training: list[Topic]


@dataclass(frozen=True)
class TrainingPlan:
    """Folds that test each topic once. `protocol` says in words how they were made."""

    folds: list[Fold]
    protocol: str

    @property
    def test(self) -> list[Topic]:
        """Every test topic, fold by fold."""
        return [topic for fold in self.folds for topic in fold.test]


def default_plan(topics: TopicSet, settings: Settings) -> TrainingPlan:
    """Use the set's own split, or else cross-validate by group. Every topic gets a word limit."""
    if topics.training:
        return TrainingPlan([_fold(topics.test, topics.training, settings)], "the set's own split")
    groups = shuffled({topic.group for topic in topics.test}, settings.seed)
    count = min(settings.folds, len(groups))
    folds = [
        _fold([topic for topic in topics.test if topic.group in tested], topics.test, settings)
        for tested in (set(groups[start::count]) for start in range(count))
    ]
    return TrainingPlan(folds, f"{count}-fold cross-validation by topic")


def plan_for(
    system: str, own: TrainingPlan, tested: TopicSet, sets: Sequence[TopicSet], settings: Settings
) -> TrainingPlan:
    """Follow the system's training protocol, if it has one and the study has those sets."""
    rules = settings.training.get(system, {})
    patterns = next((each for key, each in rules.items() if fnmatchcase(tested.name, key)), [])
    sources = [
        other
        for other in sorted(sets, key=lambda other: other.name)
        if without_variant(other.name) != without_variant(tested.name)
        and any(fnmatchcase(other.name, each) for each in patterns)
    ]
    if not sources:
        return own
    training = [topic for other in sources for topic in other.training or other.test]
    names = ", ".join(other.name for other in sources)
    return TrainingPlan([_fold(own.test, training, settings)], f"trained on {names}")


def _fold(test: list[Topic], candidates: list[Topic], settings: Settings) -> Fold:
    taken = {key for topic in test for key in (_group(topic), topic.documents)}
    training = [topic for topic in candidates if taken.isdisjoint((_group(topic), topic.documents))]
    lengths = [count_words(text) for topic in training for text in topic.example.references]
    limit = settings.word_limit or round(fmean(lengths or [0])) or DEFAULT_WORD_LIMIT
    if settings.max_training_rows:
        # Whole groups first, since every further document set costs a parse.
        groups = shuffled(set(map(_group, training)), settings.seed)
        places = {group: place for place, group in enumerate(groups)}
        training.sort(key=lambda topic: places[_group(topic)])
    force = settings.word_limit is not None
    return Fold(
        [topic.with_word_limit(limit, force=force) for topic in test],
        [
            topic.with_word_limit(limit, force=force)
            for topic in training[: settings.max_training_rows]
        ],
    )


def _group(topic: Topic) -> str:
    return f"{topic.example.fields['dataset']}/{topic.group}"


def shuffled(names: Iterable[str], seed: int) -> list[str]:
    """Return names in a seeded random order, which other names do not disturb."""
    return sorted(names, key=lambda name: text_digest([str(seed), name]))
