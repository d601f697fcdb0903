"""The output formats. Each imports what it needs, since the command line lists them at start-up."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from typing_extensions import override

from qmds_eval.report.findings import Findings
from qmds_eval.report.style import DEFAULT_STYLE, Style, is_share
from qmds_metrics.errors import InputError, unknown

if TYPE_CHECKING:
    from qmds_eval.common.warnings import ScoreWarning
    from qmds_eval.report.html import Page
    from qmds_eval.report.junit import TestCase
    from qmds_eval.report.table import Table
    from qmds_eval.results.result import Result

_MEASUREMENTS = ("value", "low", "high", "sd", "delta", "baseline", "limit", "detectable_drop")


class Outcome(Findings):
    """What a command found, in the forms that the formats take. Printing it shows the tables."""

    result: "Result"

    @property
    @abstractmethod
    def columns(self) -> Sequence[str]:
        """The names of the columns shown."""

    @property
    @abstractmethod
    def warnings(self) -> Sequence["ScoreWarning"]:
        """Reasons to doubt the scores, or what is concluded from them."""

    @abstractmethod
    @override
    def tables(self, style: Style = DEFAULT_STYLE) -> Sequence["Table"]:
        """Return the findings as tables."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Return plain data, as `--format json` prints it. An undefined number is `None`."""

    @abstractmethod
    def page(self, style: Style = DEFAULT_STYLE) -> "Page":
        """Return what the HTML report shows besides the tables."""

    def test_cases(self) -> Sequence["TestCase"]:
        """Return what passed and what failed."""
        raise InputError("Only a gate passes or fails, so only a gate has the format junit.")

    def shares(self, record: Mapping[str, Any]) -> dict[str, bool]:
        """Name the measurements in one of `records`, and say which of them `percent` scales."""
        share = is_share(self.result, record["column"])
        return {key: share for key in record if key.rpartition(".")[2] in _MEASUREMENTS}

    @property
    def percent_note(self) -> str:
        """What `percent` does to the tables."""
        others = [name for name in self.columns if not is_share(self.result, name)]
        if len(others) == len(self.columns):
            return "No score is multiplied by 100, since none is on a scale up to 1."
        exceptions = f", except {', '.join(others)}" if others else ""
        return f"Scores are multiplied by 100{exceptions}."

    def render(
        self,
        format: str = "table",
        *,
        percent: bool = False,
        digits: int | None = None,
        intervals: bool = True,
        all_tables: bool = False,
        documents: bool = True,
    ) -> str:
        """Return `table`, `json`, `csv`, `markdown`, `latex`, `html` or a gate's `junit` text.

        Args:
            format: One of those names. JSON and JUnit XML always have every number in full.
            percent: Multiply scores of at most 1, their differences, and correlations by 100.
            digits: The number of decimals. By default it is 4 for a score, or 2 with `percent`.
            intervals: Show confidence intervals.
            all_tables: In LaTeX, also write the tables that only support the main one.
            documents: In the HTML report, include the source documents.
        """
        if format not in FORMATS:
            raise unknown("format", str(format), FORMATS)
        style = Style(percent, digits, intervals, all_tables, documents)
        if format in EXACT_FORMATS and style != DEFAULT_STYLE:
            raise InputError(f"percent, digits and intervals shape tables, which {format} is not.")
        return FORMATS[format](self, style)

    def __repr__(self) -> str:
        return self.render()

    @override
    def _remarks(self) -> list[str]:
        warnings = [f"Warning: {warning}" for warning in self.warnings]
        return warnings + [f"Signature: {signature}" for signature in _signatures(self)]


def _tables(outcome: Outcome, style: Style, *, each_alone: bool = False) -> list["Table"]:
    """Return the tables. A changed scale is noted under the first, or under each."""
    return [
        replace(table, notes=[outcome.percent_note, *table.notes])
        if style.percent and (each_alone or place == 0)
        else table
        for place, table in enumerate(outcome.tables(style))
    ]


def _signatures(outcome: Outcome) -> list[str]:
    from qmds_eval.report.table import one_line

    shown = {outcome.result.locate(name)[0] for name in outcome.columns}
    return [one_line(each.signature) for each in outcome.result.metrics.values() if each in shown]


def _terminal(outcome: Outcome, style: Style) -> str:
    from qmds_eval.report.terminal import to_terminal

    # Not wrapped, so that a signature can be copied and passed back as a spec.
    signatures = "".join(f"Signature: {signature}\n" for signature in _signatures(outcome))
    return "\n".join(map(to_terminal, _tables(outcome, style))) + signatures


def _json(outcome: Outcome, style: Style) -> str:
    from qmds_eval.common.files import to_json

    return to_json(outcome.to_dict())


def _csv(outcome: Outcome, style: Style) -> str:
    from qmds_eval.report.markup import to_csv

    signatures = {name: outcome.result.locate(name)[0].signature for name in outcome.columns}
    # A history's rows bring their own signatures.
    records = [
        x | {"signature": x.get("signature", signatures.get(x["column"]))}
        for x in outcome.records()
    ]
    if style != DEFAULT_STYLE:
        records = [style.record(each, outcome.shares(each)) for each in records]
    return to_csv(records)


def _markdown(outcome: Outcome, style: Style) -> str:
    from qmds_eval.report.markup import markdown_text, to_markdown

    # A pull request shows this text alone, so the warnings must be in it.
    listed = "".join(f"- {markdown_text(item)}\n" for item in outcome._remarks())
    return "\n".join([*map(to_markdown, _tables(outcome, style)), listed])


def _latex(outcome: Outcome, style: Style) -> str:
    from qmds_eval.report.markup import to_latex

    comments = [r"Needs \usepackage{booktabs}", *_signatures(outcome)]
    # Two carets spell any character in TeX, so they are parted even in a comment.
    heading = "".join(f"% {comment.replace('^', '^ ')}\n" for comment in comments)
    tables = _tables(outcome, style, each_alone=True)
    tables = [each for each in tables if style.all_tables or not each.supporting]
    return heading + "\n".join(map(to_latex, tables))


def _html(outcome: Outcome, style: Style) -> str:
    from qmds_eval.report.html import to_html

    # The reader may save any one table as LaTeX.
    tables = _tables(outcome, style, each_alone=True)
    return to_html(outcome.result, outcome.page(style), tables, outcome.warnings, style)


def _junit(outcome: Outcome, style: Style) -> str:
    from qmds_eval.report.junit import to_junit

    return to_junit(outcome.test_cases(), outcome.result.signatures, outcome.warnings)


FORMATS: dict[str, Callable[[Outcome, Style], str]] = {
    "table": _terminal,
    "json": _json,
    "csv": _csv,
    "markdown": _markdown,
    "latex": _latex,
    "html": _html,
    "junit": _junit,
}
EXACT_FORMATS = ("json", "junit")
"""The formats that programs read, whose numbers no style changes."""
