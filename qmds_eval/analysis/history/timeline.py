"""What a history found, and its tables."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from typing_extensions import override

from qmds_eval.analysis.history.chart import Chart, draw
from qmds_eval.analysis.history.snapshots import Overlap, Snapshot
from qmds_eval.analysis.history.trends import Point, Shift, Trends
from qmds_eval.analysis.history.warnings import history_warnings
from qmds_eval.common.files import plain
from qmds_eval.common.warnings import ScoreWarning
from qmds_eval.report.formats import Outcome
from qmds_eval.report.html import Page
from qmds_eval.report.style import DEFAULT_STYLE, Style
from qmds_eval.report.table import VALUE, Cell, Table, counted, percent
from qmds_eval.results.result import Result
from qmds_eval.stats.resampling import Resampling
from qmds_metrics.files import PathLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT = 1

_KINDS = ("added", "removed", "edited")
_WORDS = {True: ("worse", "better"), False: ("better", "worse"), None: ("lower", "higher")}


@dataclass(frozen=True, eq=False, repr=False)
class History(Outcome):
    """Scores over time. Printing it shows the tables.

    Attributes:
        result: The last result.
    """

    result: Result
    resampling: Resampling
    snapshots: Sequence[Snapshot]
    trends: Trends

    @property
    def points(self) -> list[Point]:
        """Each score, with its changes from the previous result and from the first."""
        return self.trends.points

    @property
    def changes(self) -> list[Point]:
        """The points at which either change is significant."""
        return [x for x in self.points if self.mark(x, x.previous) or self.mark(x, x.first)]

    @cached_property
    def series(self) -> dict[tuple[str, str], list[Point]]:
        """The points of each system and column."""
        series: dict[tuple[str, str], list[Point]] = {}
        for point in self.points:
            series.setdefault((point.system, point.column), []).append(point)
        return series

    @cached_property
    def systems(self) -> list[str]:
        """The systems that are followed."""
        return list(dict.fromkeys(system for system, _ in self.series))

    @cached_property
    def overlaps(self) -> list[list[Overlap]]:
        """For each result, how each system's examples differ from those of the one before."""
        return [[]] + [
            [Overlap.of(a, b, name) for name in self.systems if name in a.rows and name in b.rows]
            for a, b in pairwise(self.snapshots)
        ]

    def changed_examples(self, index: int) -> dict[str, list[str]]:
        """Return the ids that a result `added`, `removed` and `edited`."""
        overlaps = self.overlaps[index]
        return {
            kind: sorted({x for own in overlaps for x in getattr(own, kind)}) for kind in _KINDS
        }

    def mark(self, point: Point, shift: Shift | None) -> str:
        """Return a word such as `worse` for a significant change, and nothing for any other."""
        if not (shift and shift.significant):
            return ""
        return _WORDS[self.result.columns[point.column].higher_is_better][shift.delta > 0]

    @override
    def plot(self, path: PathLike | None = None) -> "Figure":
        names = [each.name for each in self.snapshots]
        changed = [n for n in range(len(names)) if any(self.changed_examples(n).values())]
        series = [(self._title(*key), points) for key, points in self.series.items()]
        return draw(Chart(names, changed, series, self.mark, self.resampling.confidence), path)

    @property
    @override
    def columns(self) -> Sequence[str]:
        return self.snapshots[-1].columns

    @cached_property
    @override
    def warnings(self) -> list[ScoreWarning]:
        own = history_warnings(self.snapshots, self.overlaps, self.trends, self.resampling)
        return [*self.snapshots[-1].board.warnings, *own]

    @override
    def records(self) -> list[dict[str, Any]]:
        records = []
        keys = dict.fromkeys(key for each in self.snapshots for key in each.result.tags)
        for point in self.points:
            record, stamp = dict(vars(point)), self.snapshots[point.index].result.stamp
            for name in ("previous", "first"):
                shift = record.pop(name)
                record |= {f"{name}.{x.name}": getattr(shift, x.name, None) for x in fields(Shift)}
            tags = {f"tags.{key}": stamp.tags.get(key) for key in keys}
            records.append(record | {"time": stamp.to_dict().get("time")} | tags)
        return records

    @override
    def to_dict(self) -> dict[str, Any]:
        results = [
            {"name": each.name, "file": each.file, "time": None, "tags": {}}
            | each.result.stamp.to_dict()
            | {"examples": len(set(each.result.ids)), **self.changed_examples(index)}
            for index, each in enumerate(self.snapshots)
        ]
        data = {
            "format": FORMAT,
            "signatures": self.result.signatures,
            "results": results,
            "points": list(map(asdict, self.points)),
            "tests": self.trends.tests,
            "warnings": [warning.to_dict() for warning in self.warnings],
            "resampling": asdict(self.resampling),
        }
        return {key: plain(value) for key, value in data.items()}

    @override
    def page(self, style: Style = DEFAULT_STYLE) -> Page:
        board = self.snapshots[-1].board
        return Page("History", board.intervals, board.interval_heading, board.main_column)

    @override
    def tables(self, style: Style = DEFAULT_STYLE) -> list[Table]:
        last = list(self.series)[-1:]
        return [
            self._results_table(),
            *(self._series_table(*key, style, with_notes=key in last) for key in self.series),
        ]

    def _title(self, system: str, column: str) -> str:
        lower = self.result.columns[column].higher_is_better is False
        name = f"{column} of {system}" if len(self.systems) > 1 else column
        return f"{name} (lower is better)" if lower else name

    def _results_table(self) -> Table:
        tags = [
            [f"{key}={value}" for key, value in each.result.tags.items() if value != each.name]
            for each in self.snapshots
        ]
        common = [tag for tag in tags[0] if all(tag in own for own in tags)]
        rows: list[list[Cell | str]] = []
        for index, each in enumerate(self.snapshots):
            time, changed = each.result.time, self.changed_examples(index)
            counts = {kind: len(ids) for kind, ids in changed.items() if ids}
            changes = ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
            total = len(set(each.result.ids))
            size = Cell(f"{total:,}", changes and f"({changes})", numbers={VALUE: total, **counts})
            when = f"{time:%Y-%m-%d %H:%M}" if time else "unknown"
            rows.append(
                [each.name, when, size, " ".join(x for x in tags[index] if x not in common)]
            )
        has_tags = any(row[-1] for row in rows)
        header = ["result", "time (UTC)", "examples", "tags"][: 3 + has_tags]
        title = f"History of {counted(len(rows), 'result')}"
        if common:
            title += f", all tagged {' '.join(common)}"
        return Table(
            title,
            header,
            [row[: len(header)] for row in rows],
            keys=2,
            prose=has_tags,
            supporting=True,
        )

    def _series_table(self, system: str, column: str, style: Style, *, with_notes: bool) -> Table:
        style = style.on(self.result, column)
        rows: list[list[Cell | str]] = [
            [
                each.name,
                style.cell(each.value, each.low, each.high),
                self._cell(each, each.previous, replace(style, intervals=False)),
                self._cell(each, each.first, style),
            ]
            for each in self.series[system, column]
        ]
        header = ["result", "score", "from previous", "from first"]
        notes = list(self._notes(style)) if with_notes else []
        return Table(self._title(system, column), header, rows, notes)

    def _cell(self, point: Point, shift: Shift | None, style: Style) -> Cell:
        if shift is None:
            return Cell("")
        cell = style.cell(shift.delta, shift.low, shift.high, signed=True)
        mark = self.mark(point, shift)
        return replace(cell, mark=mark, bold=bool(mark))

    def _notes(self, style: Style) -> Iterator[str]:
        intervals = f" Intervals are at {percent(self.resampling.confidence)}, each alone."
        yield (
            "A score is over its own result's examples. A change is over those that are the same "
            f"in both results.{intervals * style.intervals}"
        )
        level, tests = percent(self.resampling.alpha), counted(self.trends.tests, "test")
        yield (
            f"A word marks a real change: false alarms are held to {level} over the whole history "
            f"(paired permutation, Holm's correction over {tests}; "
            f"{self.snapshots[-1].board.resampling_note})."
        )
