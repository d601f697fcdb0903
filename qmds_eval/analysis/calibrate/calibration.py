"""A calibration, and its tables and scatter plots."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, ClassVar

import numpy as np
from typing_extensions import override

from qmds_eval.analysis.calibrate.findings import Agreement, RatingEstimate, Threshold
from qmds_eval.analysis.calibrate.labels import Labels, RatingSummary
from qmds_eval.analysis.scoreboard import Record, Scoreboard
from qmds_eval.common.warnings import ScoreWarning
from qmds_eval.report.figures import BLUE, GREY
from qmds_eval.report.html import Page, Scatter
from qmds_eval.report.panels import Chart, Line
from qmds_eval.report.style import DEFAULT_STYLE, Style
from qmds_eval.report.table import UNDEFINED, VALUE, Cell, Table, counted, number
from qmds_eval.stats.coefficients import COEFFICIENTS
from qmds_eval.stats.threshold import FOLDS


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Calibration(Scoreboard):
    """Scores, and the human ratings that are estimated with their help.

    Attributes:
        labels: Each rating, by row.
        ratings: An estimate for each rating, system and column. JSON has them as `estimates`.
        agreement: A correlation for each rating, column and coefficient.
        thresholds: One for each rating and column.
        own_warnings: Reasons to doubt these.
    """

    labels: Sequence[Labels]
    ratings: list[RatingEstimate]
    agreement: list[Agreement]
    thresholds: list[Threshold]
    own_warnings: Sequence[ScoreWarning]

    json_keys: ClassVar[Mapping[str, str]] = {
        "estimates": "ratings",
        "agreement": "agreement",
        "thresholds": "thresholds",
        "labels": "summaries",
    }

    @property
    def summaries(self) -> list[RatingSummary]:
        """Each rating's scale, and how far its raters agree."""
        return [each.summary for each in self.labels]

    @property
    @override
    def warnings(self) -> list[ScoreWarning]:
        return [*self.result.warnings, *self.own_warnings]

    @override
    def records(self) -> list[Record]:
        by_column: dict[tuple[str, str], Record] = {}
        for each in self.agreement:
            by_column.setdefault((each.column, each.human), {})[each.coefficient] = each.value
        for x in self.thresholds:
            names = ("threshold", "passes_above", "balanced_accuracy")
            by_column[x.column, x.human] |= {name: getattr(x, name) for name in names}
        return [vars(each) | by_column[each.column, each.human] for each in self.ratings]

    @override
    def page(self, style: Style = DEFAULT_STYLE) -> Page:
        scatters = [_scatter(self, each) for each in self.labels]
        return replace(super().page(style), title="Calibration", scatters=scatters)

    @override
    def tables(self, style: Style = DEFAULT_STYLE) -> list[Table]:
        parts = (_estimates, _agreement, _thresholds)
        return [part(self, rating, style) for rating in self.summaries for part in parts]

    @override
    def chart(self) -> Chart:
        panels: dict[str, list[Line]] = {}
        for x in self.ratings:
            panels.setdefault(f"{x.human}, with {x.column}", []).extend(
                [
                    Line(x.system, x.value, x.low, x.high, BLUE),
                    Line("", x.labels_value, x.labels_low, x.labels_high, GREY),
                ]
            )
        legend = {BLUE: "labels and the metric", GREY: "labels alone"}
        return Chart(f"Estimated ratings with {self.interval_heading}s", panels, legend)

    @override
    def shares(self, record: Mapping[str, Any]) -> dict[str, bool]:
        rating = next(each for each in self.summaries if each.human == record["human"])
        ratings = [f"{x}{y}" for x in ("", "labels_") for y in ("value", "low", "high")]
        agreement = dict.fromkeys([*COEFFICIENTS, "balanced_accuracy"], True)
        return dict.fromkeys(ratings, _is_share(rating)) | agreement

    @property
    @override
    def percent_note(self) -> str:
        return "Correlations, shares and ratings of at most 1 are multiplied by 100."


def _is_share(rating: RatingSummary) -> bool:
    return max(abs(rating.worst), abs(rating.best)) <= 1


def _estimates(calibration: Calibration, rating: RatingSummary, style: Style) -> Table:
    several = len(calibration.columns) > 1
    digits = max(0, 2 - math.floor(math.log10(rating.best - rating.worst)))
    scaled = style.where(_is_share(rating))
    own = [each for each in calibration.ratings if each.human == rating.human]
    rows: list[list[Cell | str]] = [
        [
            *([x.system, x.column] if several else [x.system]),
            scaled.cell(x.value, x.low, x.high, digits),
            scaled.cell(x.labels_value, x.labels_low, x.labels_high, digits),
            Cell(f"{x.labelled:,}/{x.n:,}", numbers={VALUE: x.labelled, "of": x.n}),
            UNDEFINED if more is None else Cell(f"+{more:,}", numbers={VALUE: more}),
        ]
        for x in own
        for more in [x.labels_to_halve]
    ]
    keys = ["system", "column"] if several else ["system"]
    grouped = f", rows grouped by {calibration.resampling.group!r}" * bool(calibration.group_count)
    scale = f"from {rating.worst:g} to {rating.best:g}"
    subject = (
        f"{'In brackets' if style.intervals else 'Not shown'}: the {calibration.interval_heading}"
    )
    notes = [
        f"{subject}, by prediction-powered inference (PPI++){grouped}. To halve: about how many "
        "more labels would halve it."
    ]
    if any(each.labels_to_halve is None for each in own):
        notes[0] += f" It is {UNDEFINED} where labelling every row would not."
    if rating.scale_assumed:
        notes.append(f"The scale is assumed to be {scale}. If it is not, give --scale.")
    helper = "each column" if several else calibration.columns[0]
    title = f"Mean {rating.human} ({scale}), estimated with {helper}"
    header = [*keys, "estimate", "labels alone", "labelled", "to halve"]
    return Table(title, header, rows, notes, keys=len(keys))


def _agreement(calibration: Calibration, rating: RatingSummary, style: Style) -> Table:
    own = [each for each in calibration.agreement if each.human == rating.human]
    rows: list[list[Cell | str]] = [
        [column, *(style.cell(x.value, x.low, x.high, 2) for x in coefficients)]
        for column, coefficients in groupby(own, lambda each: each.column)
    ]
    notes = []
    if rating.rated_twice:
        notes.append(
            f"Raters are averaged. On the {counted(rating.rated_twice, 'row')} with several, they "
            f"agree with each other at a Krippendorff's alpha of {number(rating.alpha, digits=2)}."
        )
    title = f"Correlation with {rating.human}, on {counted(rating.labelled, 'labelled row')}"
    return Table(title, ["column", *COEFFICIENTS], rows, notes)


def _thresholds(calibration: Calibration, rating: RatingSummary, style: Style) -> Table:
    def share_of(share: float, rows: int) -> Cell:
        cell = style.cell(share, digits=2)
        text = f"{cell.text}{'%' * style.percent} of {rows:,}"
        return Cell(text, numbers={**cell.numbers, "of": rows})

    rows: list[list[Cell | str]] = [
        [
            x.column,
            _rule(x),
            style.cell(x.balanced_accuracy, x.low, x.high, 2),
            share_of(x.sensitivity, x.good_rows),
            share_of(x.specificity, x.bad_rows),
        ]
        for x in calibration.thresholds
        if x.human == rating.human
    ]
    note = (
        f"The shares are of rows that the threshold was not chosen on ({FOLDS}-fold "
        f"cross-validation; {calibration.resampling_note}). Balanced accuracy is their mean, and "
        f"{50 if style.percent else 0.5} is chance."
    ) + " Its interval is approximate." * style.intervals
    header = ["column", "passes", "balanced accuracy", "good passed", "bad failed"]
    return Table(f"Threshold for {rating.human} >= {rating.good:.4g}", header, rows, [note])


def _rule(threshold: Threshold) -> str:
    if math.isnan(threshold.threshold):
        return UNDEFINED
    return f"{'>=' if threshold.passes_above else '<='} {threshold.threshold:.6g}"


def _scatter(calibration: Calibration, labels: Labels) -> Scatter:
    """Plot each labelled row, and each system's score against its estimated rating."""
    points: dict[str, list[tuple[float, float]]] = {column: [] for column in calibration.columns}
    scores = calibration.intervals
    for each in calibration.ratings:
        if each.human == labels.summary.human:
            points[each.column].append((scores[each.system][each.column].value, each.value))
    return Scatter(labels.summary.human, labels.values, list(map(np.array, points.values())))
