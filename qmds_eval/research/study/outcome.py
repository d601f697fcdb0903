"""A study's scores and tests on one data set, laid out as a table and a chart."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from typing_extensions import override

from qmds_eval.analysis.compare.comparison import Comparison
from qmds_eval.analysis.scoreboard import Scoreboard
from qmds_eval.common.warnings import ScoreWarning
from qmds_eval.report.figures import BLUE, GREY, ORANGE
from qmds_eval.report.findings import Findings
from qmds_eval.report.panels import Chart, Line, draw_panels
from qmds_eval.report.style import DEFAULT_STYLE, Style, is_share
from qmds_eval.report.table import Cell, Table, counted, percent
from qmds_eval.results.properties import GROUP
from qmds_metrics.files import PathLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

IN_TABLES = (
    *("system-failed", "no-summary", "too-few-examples"),
    *("sampled", "metric-skipped", "model-judged", "derived-units"),
)
"""The codes of the warnings without which a table would be misread, and which it repeats."""

COLOURS = {None: BLUE, "baseline": ORANGE, "upper bound": GREY}


@dataclass(frozen=True)
class DatasetOutcome(Findings):
    """A study's scores and tests on one data set, for the systems that finished.

    Attributes:
        name: The data set.
        mean_words: The mean length of each system's summaries.
        upper_bounds: The systems that read the references, and so do not compete.
        board: The scores on all inputs; a `Comparison` if there are several systems and several
            rows. If every metric is sampled, it has those on the largest sample.
        inputs: The number of inputs that every system summarized.
        samples: The scores of the sampled metrics, by the number of inputs in their sample.
        skipped: The metrics that were not run, each with the reason.
        metrics: The label or name of each metric that was run, in the order given.
    """

    name: str
    mean_words: Mapping[str, float]
    upper_bounds: Sequence[str]
    board: Scoreboard
    inputs: int
    samples: Mapping[int, Scoreboard]
    skipped: Mapping[str, str]
    metrics: Sequence[str]

    @cached_property
    def boards(self) -> dict[int, Scoreboard]:
        """Every set of scores, by its number of inputs, from the largest to the smallest."""
        return {len(set(self.board.result.ids)): self.board, **self.samples}

    @cached_property
    def column_boards(self) -> dict[str, Scoreboard]:
        """The columns to show, each with the scores that hold it."""
        return {
            column.name: board
            for key in self.metrics
            for board in self.boards.values()
            for column in board.result.columns_of(key)
            if not (column.name.endswith((".p", ".r")) and f"{column.name[:-1]}f" in board.result)
        }

    @property
    def columns(self) -> list[str]:
        """The columns to show. Precision and recall are left out where there is an F score."""
        return list(self.column_boards)

    @cached_property
    def sample_sizes(self) -> dict[str, int]:
        """For each column that is scored on a sample, the number of inputs in it."""
        return {column: size for size, board in self.samples.items() for column in board.columns}

    @cached_property
    def marks(self) -> dict[tuple[str, str], str]:
        """For a system and a column, + or - where it is significantly better or worse."""
        return {
            (each.system, each.column): "+" if each.ranked(board.result)[0] == each.system else "-"
            for board in self.boards.values()
            if isinstance(board, Comparison)
            for each in board.comparisons
            if each.significant
        }

    @cached_property
    def warnings(self) -> list[ScoreWarning]:
        """The warnings about all the scores. Those that only a sample has say so."""
        found = list(self.board.warnings)
        common = {(each.code, each.message) for each in found}
        for size, board in self.samples.items():
            found += [
                replace(each, message=f"In the sample of {size:,}: {each.message}")
                for each in board.warnings
                if (each.code, each.message) not in common
            ]
        return found

    @property
    def signatures(self) -> dict[str, str]:
        """Each metric's signature, by its label or name."""
        results = [board.result for board in self.boards.values()]
        return {key: x.signatures[key] for key in self.metrics for x in results if key in x.metrics}

    @property
    def baseline(self) -> str | None:
        """The system that the others are tested against."""
        return self.board.baseline if isinstance(self.board, Comparison) else None

    def role(self, system: str) -> str | None:
        """Return `upper bound` or `baseline`, if a system is one of those."""
        if system in self.upper_bounds:
            return "upper bound"
        return "baseline" if system == self.baseline else None

    def caption(self, system: str) -> str:
        """Name a system, with its role if it has one."""
        return f"{system} ({role})" if (role := self.role(system)) else system

    def table(self, style: Style = DEFAULT_STYLE) -> Table:
        """Return every system's scores with their intervals and marks."""
        rows = [
            [
                Cell(self.caption(system)),
                Cell(f"{words:.0f}"),
                *(self._cell(system, column, style) for column in self.columns),
            ]
            for system, words in self.mean_words.items()
        ]
        subject = f"scores with {self.board.interval_heading}s," if style.intervals else "scores"
        title = f"{self.name}: {subject} on {counted(self.inputs, 'example')}"
        title += " or a sample of them" if self.samples else ""
        header = [with_sample(column, self.sample_sizes.get(column)) for column in self.columns]
        return Table(title, ["system", "words", *header], rows, list(self._notes(style)))

    def _cell(self, system: str, column: str, style: Style) -> Cell:
        board = self.column_boards[column]
        score, scaled = board.estimates[system][column].interval, style.on(board.result, column)
        return Cell(
            scaled.number(score.value),
            scaled.short_span(score.low, score.high),
            self.marks.get((system, column), ""),
            bold=system in board.leaders(column),
        )

    @override
    def tables(self) -> list[Table]:
        return [self.table()]

    @override
    def records(self) -> list[dict[str, Any]]:
        return [
            {"dataset": self.name, **x, "mark": self.marks.get((x["system"], x["column"]), "")}
            | ({"sampled": size in self.samples} if self.samples else {})
            for size, board in self.boards.items()
            for x in Scoreboard.records(board)
        ]

    @override
    def plot(self, path: PathLike | None = None) -> "Figure":
        title = f"{self.name}: scores with {self.board.interval_heading}s"
        return draw_panels(Chart(title, self.panels(), bars=True), path)

    def panels(self) -> dict[str, list[Line]]:
        """Return a bar for each system, for each of the columns by its title."""
        return {
            with_sample(board.panel_title(column), self.sample_sizes.get(column)): [
                Line(self.caption(x), *own[column][:3], COLOURS[self.role(x)])
                for x, own in board.intervals.items()
            ]
            for column, board in self.column_boards.items()
        }

    @property
    def cautions(self) -> list[str]:
        """The sentences without which a table of these scores would be misread."""
        board, cautions = self.board, []
        topics = len(set(board.result.row_values(GROUP)))
        if board.resampling.group != GROUP.name and topics < len(set(board.result.ids)):
            cautions.append(
                "Single queries are resampled, so the intervals and tests hold only for the "
                f"{counted(topics, 'topic')} tested."
            )
        return cautions + [each.message + "." for each in self.warnings if each.code in IN_TABLES]

    def _notes(self, style: Style) -> Iterator[str]:
        boards = self.column_boards
        if style.percent:
            yield percent_note({name: is_share(x.result, name) for name, x in boards.items()})
        if self.baseline:
            yield marks_note(self.baseline, self.board.resampling.alpha, "column")
        methods = {method for board in boards.values() for method in board.interval_methods}
        first, *smaller = self.boards.values()
        yield from first.notes(style, methods)
        for board in smaller:
            yield from board.notes(replace(style, intervals=False))
        yield from self.cautions


def with_sample(title: str, size: int | None) -> str:
    """Add to a column's title the size of its sample, if it has one."""
    return f"{title} (sample of {size:,})" if size else title


def score_folder(dataset: str, sample: int | None) -> str:
    """Return where in the study's folder a set's scores are, or those on a sample of it."""
    return f"{dataset}/sample-{sample}" if sample else dataset


def marks_note(baseline: str, alpha: float, family: str) -> str:
    """Say what + and - mean. `family` is the part of the table that holds one metric's scores."""
    return (
        f"+ and - mark scores better and worse than {baseline}'s: paired permutation tests at "
        f"{percent(alpha)}, with Holm's correction by {family}."
    )


def percent_note(shares: Mapping[str, bool]) -> str:
    """Say which columns `percent` scales: those that are shares."""
    others = [name for name, share in shares.items() if not share]
    exceptions = f", except {', '.join(others)}" if others else ""
    return f"Scores are multiplied by 100{exceptions}."
