"""What the overview shows of one data set. It is stored, so that a later run can show it too."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from qmds_eval.common.files import KIND, check_header, reading, to_json
from qmds_eval.inputs.datasets.catalog import without_variant
from qmds_eval.inputs.datasets.entries import ENTRIES
from qmds_eval.report.style import is_share
from qmds_eval.research.study.conclusions import Conclusion, Finding, findings, read_conclusion
from qmds_eval.research.study.outcome import DatasetOutcome
from qmds_eval.research.study.topics import TopicSet
from qmds_metrics.text.sentences import split_sentences
from qmds_metrics.word_limits import count_words

FORMAT = 1
_KIND = "study record"


@dataclass(frozen=True)
class ColumnRecord:
    """One column's scores.

    Attributes:
        metric: The label or name of the metric that gives it.
        sample: The number of inputs that were scored, unless all were.
        share: Whether `percent` scales it.
        scores: Each system's score, and the ends of its interval.
        marks: + or - for the systems that differ significantly from the baseline.
        leaders: The systems with the best score, upper bounds apart.
    """

    metric: str
    sample: int | None
    higher_is_better: bool | None
    share: bool
    scores: Mapping[str, Sequence[float]]
    marks: Mapping[str, str]
    leaders: Sequence[str]


@dataclass(frozen=True)
class SetRecord:
    """One data set's statistics, scores and findings.

    Attributes:
        statistics: Facts about the tested rows, by their headings.
        roles: For every system, `baseline`, `upper bound` or `None`.
        words: The mean length of each system's summaries.
        alpha: The level of the tests, and the share that the intervals leave out.
        cautions: Sentences that must go with the scores.
        findings: For each conclusion, what this set says of it; `None` if it is about other sets.
    """

    name: str
    statistics: Mapping[str, float | str]
    roles: Mapping[str, str | None]
    words: Mapping[str, float]
    columns: Mapping[str, ColumnRecord]
    alpha: float
    cautions: Sequence[str]
    signatures: Mapping[str, str]
    findings: Mapping[Conclusion, Finding | None]

    @property
    def contestants(self) -> list[str]:
        """The systems that are not upper bounds."""
        return [system for system, role in self.roles.items() if role != "upper bound"]

    def to_json(self) -> str:
        """Return the record as it is stored."""
        columns = {name: asdict(column) for name, column in self.columns.items()}
        found = [
            {"conclusion": asdict(conclusion), "finding": finding and finding._asdict()}
            for conclusion, finding in self.findings.items()
        ]
        own = vars(self) | {"columns": columns, "findings": found}
        return to_json({KIND: _KIND, "format": FORMAT, "record": own})


def record_of(
    topics: TopicSet, outcome: DatasetOutcome, conclusions: Sequence[Conclusion]
) -> SetRecord:
    """Describe a data set and its scores, and test the conclusions on it."""
    columns = {
        name: ColumnRecord(
            metric=next(key for key, x in result.metrics.items() if x is result.locate(name)[0]),
            sample=outcome.sample_sizes.get(name),
            higher_is_better=result.columns[name].higher_is_better,
            share=is_share(result, name),
            scores={system: own[name][:3] for system, own in board.intervals.items()},
            marks={system: x for (system, column), x in outcome.marks.items() if column == name},
            leaders=board.leaders(name),
        )
        for name, board in outcome.column_boards.items()
        for result in [board.result]
    }
    boards = {name: board for board in outcome.boards.values() for name in board.columns}
    found = findings(conclusions, outcome.name, boards, outcome.sample_sizes)
    return SetRecord(
        name=outcome.name,
        statistics=_statistics(topics, outcome),
        roles={system: outcome.role(system) for system in outcome.mean_words},
        words=outcome.mean_words,
        columns=columns,
        alpha=outcome.board.resampling.alpha,
        cautions=outcome.cautions,
        signatures=outcome.signatures,
        findings=dict(zip(conclusions, found, strict=True)),
    )


def read_record(path: Path) -> SetRecord:
    """Read what `SetRecord.to_json` wrote."""
    with reading(str(path), _KIND):
        stored = json.loads(path.read_bytes())
        check_header(stored, str(path), _KIND, FORMAT)
        own = stored["record"]
        own["columns"] = {name: _column(each) for name, each in own["columns"].items()}
        own["findings"] = {
            read_conclusion(x["conclusion"]): x["finding"] and Finding(**x["finding"])
            for x in own["findings"]
        }
        return SetRecord(**own)


def _column(stored: dict[str, Any]) -> ColumnRecord:
    stored["scores"] = {
        system: [math.nan if number is None else float(number) for number in numbers]
        for system, numbers in stored["scores"].items()
    }
    return ColumnRecord(**stored)


def _statistics(topics: TopicSet, outcome: DatasetOutcome) -> dict[str, float | str]:
    documents: dict[str, set[str]] = {}
    for topic in topics.test:
        documents.setdefault(topic.group, set()).update(topic.example.documents)
    references = [topic.example.references for topic in topics.test]
    lengths = [count_words(text) for texts in references for text in texts]
    limits = [row.fields["word_limit"] for row in outcome.board.result.examples]
    entry = ENTRIES.get(without_variant(topics.name))
    return {
        "topics": len(documents),
        "documents per topic": fmean(map(len, documents.values())),
        "sentences": sum(len(split_sentences(x)) for x in set().union(*documents.values())),
        "queries": len(topics.test),
        "references per query": fmean(map(len, references)),
        "words per reference": fmean(lengths or [0]),
        "word limit": fmean(limits),
        "licence": entry.licence.partition(";")[0] if entry else "your own",
    }
