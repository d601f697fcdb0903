"""The survey's figures: a bar for each system and data set, in a panel for each column.

Each panel has its own scale, where the survey used a logarithmic one for the small scores. Upper
bounds are left out and long intervals are cut, since either would dwarf the bars.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from qmds_eval.report.figures import BLUE, GREEN, INK, ORANGE
from qmds_eval.report.panels import Line
from qmds_eval.report.style import Style
from qmds_eval.report.table import excerpt, one_line, percent
from qmds_eval.research.study.outcome import COLOURS, with_sample
from qmds_eval.research.study.overview.record import SetRecord

_SET_COLOURS = (BLUE, ORANGE, GREEN)
_MOST_ACROSS = 6
_ROOM_FOR_INTERVALS = 1.2
_LABEL_CHARACTERS = 26
# In inches.
_PANEL_WIDTH, _GAP, _HEAD, _ABOVE, _BELOW, _PER_CHARACTER = 1.45, 0.25, 0.65, 0.36, 0.28, 0.068


class BarFigure(NamedTuple):
    """What is drawn.

    Attributes:
        stem: The name of its files, without their endings.
        panels: By each panel's title, each system's bars. A bar's label is its value as text.
        legend: What the colours mean.
    """

    title: str
    stem: str
    systems: Sequence[str]
    panels: Mapping[str, Mapping[str, Sequence[Line]]]
    legend: Mapping[str, str]

    @property
    def size(self) -> tuple[float, float]:
        """The width and height, in inches."""
        across = min(len(self.panels), _MOST_ACROSS)
        width = self._margin + max(across, 4) * (_PANEL_WIDTH + _GAP)
        down = math.ceil(len(self.panels) / across)
        return width, _HEAD + down * (_ABOVE + self._panel_height + _BELOW)

    def draw(self, figure: Any) -> None:
        """Draw on an empty Matplotlib figure of that size."""
        from matplotlib.patches import Patch

        # Finding the layout of thirty panels would take longer than drawing them.
        figure.set_layout_engine("none")
        width, height = self.size
        step = (width - self._margin) / min(len(self.panels), _MOST_ACROSS)
        for place, (title, bars) in enumerate(self.panels.items()):
            row, column = divmod(place, _MOST_ACROSS)
            left = self._margin + column * step
            top = _HEAD + _ABOVE + row * (_ABOVE + self._panel_height + _BELOW)
            box = [left, height - top - self._panel_height, step - _GAP, self._panel_height]
            axes = figure.add_axes(np.divide(box, [width, height] * 2))
            self._draw_panel(axes, title, bars, labelled=not column)
        heading = one_line(self.title)
        figure.text(0.5, 1 - 0.1 / height, heading, ha="center", va="top", size=10, weight="bold")
        if handles := [Patch(color=colour, label=name) for colour, name in self.legend.items()]:
            anchor = (0.5, 1 - 0.42 / height)
            figure.legend(
                handles=handles, loc="center", bbox_to_anchor=anchor, ncols=3, frameon=False
            )

    @property
    def _labels(self) -> list[str]:
        return [excerpt(one_line(system), _LABEL_CHARACTERS) for system in self.systems]

    @property
    def _margin(self) -> float:
        return 0.25 + _PER_CHARACTER * max(map(len, self._labels))

    @property
    def _panel_height(self) -> float:
        most = max(len(own) for bars in self.panels.values() for own in bars.values())
        return len(self.systems) * (0.1 + 0.03 * most)

    def _draw_panel(
        self, axes: Any, title: str, bars: Mapping[str, Sequence[Line]], *, labelled: bool
    ) -> None:
        thickness = 0.76 / max(map(len, bars.values()))
        places: list[float] = []
        for system, own in bars.items():
            first = self.systems.index(system) - thickness * (len(own) - 1) / 2
            places += [first + thickness * step for step in range(len(own))]
        _, values, lows, highs, colours, _ = zip(*chain(*bars.values()), strict=True)
        axes.barh(places, values, thickness, color=colours)
        axes.hlines(places, lows, highs, INK, linewidth=0.7)
        name, bracket, sample = one_line(title).partition(" (")
        heading = excerpt(name, _LABEL_CHARACTERS) + (f"\n({sample}" if bracket else "")
        axes.set_title(heading, loc="left", size=8, pad=3, y=1)
        labels = self._labels if labelled else []
        axes.set_yticks(range(len(labels)), labels)
        axes.set_xlim(axis_limits(bars))
        axes.set_ylim(len(self.systems) - 0.4, -0.6)
        axes.locator_params(axis="x", nbins=3, steps=[1, 2, 5, 10])
        axes.tick_params(axis="y", length=0)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="x", color="#e8e8e8")
        axes.set_axisbelow(True)


def axis_limits(bars: Mapping[str, Sequence[Line]]) -> tuple[float, float]:
    """Return the ends of a panel's scale, which always includes zero."""
    values = [0, *(x.value for x in chain(*bars.values()) if not math.isnan(x.value))]
    low, high = (_ROOM_FOR_INTERVALS * end(values) for end in (min, max))
    return (low, high) if low < high else (0, 1)


def bar_figure(stem: str, records: Sequence[SetRecord], style: Style) -> BarFigure:
    """Show one data set, coloured by the systems' roles, or up to three, coloured by set."""
    panels: dict[str, dict[str, list[Line]]] = {}
    legend: dict[str, str] = {}
    for record, set_colour in zip(records, _SET_COLOURS, strict=False):
        for system in record.contestants or record.roles:
            role = record.roles[system]
            colour, meaning = (set_colour, record.name) if records[1:] else (COLOURS[role], role)
            legend |= {colour: meaning} if meaning else {}
            for name, column in record.columns.items():
                direction = " (lower is better)" if column.higher_is_better is False else ""
                panel = panels.setdefault(with_sample(name + direction, column.sample), {})
                scaled, (value, low, high) = style.where(column.share), column.scores[system]
                text, scale = scaled.number(value, digits=3), 100 if scaled.percent else 1
                line = Line(text, scale * value, scale * low, scale * high, colour)
                panel.setdefault(system, []).append(line)
    names, level = ", ".join(x.name for x in records), percent(1 - records[0].alpha)
    subject = "scores in percent," if style.percent else "scores"
    title = f"{names}: {subject} with {level} intervals, cut at each panel's edge"
    systems = dict.fromkeys(chain(*panels.values()))
    return BarFigure(title, stem, list(systems), panels, legend)
