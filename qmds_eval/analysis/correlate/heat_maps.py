"""A study's correlations as heat maps, ordered so that their pattern shows."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from qmds_eval.analysis.correlate.correlations import Correlation, Design
from qmds_eval.report.html import HeatMap, Shade
from qmds_eval.report.style import Style
from qmds_metrics.metric import Column


def heat_maps(
    correlations: Sequence[Correlation], design: Design, columns: Mapping[str, Column], style: Style
) -> Iterator[HeatMap]:
    """Yield a map for each rating or, between columns, for each level."""
    kind = design.measure
    suffix = ", length held fixed" if design.control_length else ""
    suffix += ", multiplied by 100" if style.percent else ""
    for human in design.human:
        if own := [each for each in correlations if each.human == human]:
            yield _with_rating(f"{kind} with {human}{suffix}", own, columns, style)
    coefficient = correlations[-1].coefficient
    for level in () if design.human else design.levels:
        own = [x for x in correlations if (x.level, x.coefficient) == (level, coefficient)]
        yield _between_columns(
            f"{kind} between columns: {coefficient}, {level} level{suffix}", own, style
        )


def _with_rating(
    title: str, own: Sequence[Correlation], columns: Mapping[str, Column], style: Style
) -> HeatMap:
    """Put first the column whose correlations, on average, agree best with the rating."""
    squares = {(x.column, f"{x.level} {x.coefficient}"): x for x in own}

    def agreement(name: str) -> float:
        values = [x.value for x in own if x.column == name and not math.isnan(x.value)]
        sign = -1 if columns[name].higher_is_better is False else 1
        return sign * sum(values) / len(values) if values else -math.inf

    names = sorted(dict.fromkeys(x.column for x in own), key=agreement, reverse=True)
    header = list(dict.fromkeys(across for _, across in squares))
    rows = {
        down: [_shade(squares.get((down, across)), style) for across in header] for down in names
    }
    return HeatMap(title, header, rows)


def _between_columns(title: str, own: Sequence[Correlation], style: Style) -> HeatMap:
    """Put the columns that correlate side by side, by clustering them, and show each pair once."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    pairs = {frozenset((x.column, x.human)): x for x in own}
    names = list(dict.fromkeys(name for x in own for name in (x.human, x.column)))
    values = np.array([pairs[frozenset(pair)].value for pair in combinations(names, 2)])
    distances = np.maximum(0, 1 - np.nan_to_num(abs(values)))
    names = [names[place] for place in leaves_list(linkage(distances, "average"))]
    rows = {
        down: [
            _shade(pairs[frozenset((down, across))], style) if column <= row else Shade()
            for column, across in enumerate(names[:-1])
        ]
        for row, down in enumerate(names[1:])
    }
    return HeatMap(title, names[:-1], rows)


def _shade(correlation: Correlation | None, style: Style) -> Shade:
    if correlation is None:
        return Shade()
    value, cell = correlation.value, style.cell(correlation.value, digits=2)
    interval = style.span(correlation.low, correlation.high)
    hint = f"{style.number(value)} {interval}, n = {correlation.n:,}"
    return Shade(cell.text, hint, 0.0 if math.isnan(value) else round(value, 3), cell.numbers)
