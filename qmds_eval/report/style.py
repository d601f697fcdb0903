"""How a table writes its numbers: times 100 or not, to how many decimals, and with intervals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar

from qmds_eval.report.table import VALUE, Cell, number, short_span, span
from qmds_metrics.errors import InputError

if TYPE_CHECKING:
    from qmds_eval.results.result import Result

T = TypeVar("T")

MOST_DIGITS = 15

_DIGITS = 4
_SPAN_DIGITS = 3
_INTERVAL_ENDS = ("low", "high")


@dataclass(frozen=True)
class Style:
    """The arguments of `render` that shape a table. P-values and counts are never affected.

    Attributes:
        percent: Multiply scores of at most 1, their differences, and correlations by 100.
        digits: The number of decimals. By default it is 4 for a score, or 2 with `percent`.
        intervals: Show confidence intervals.
        all_tables: In LaTeX, also write the tables that only support the main one.
        documents: In the HTML report, include the source documents. It shapes no table.
    """

    percent: bool = False
    digits: int | None = None
    intervals: bool = True
    all_tables: bool = False
    documents: bool = field(default=True, compare=False)

    def __post_init__(self) -> None:
        digits = self.digits
        if digits is not None and (type(digits) is not int or not 0 <= digits <= MOST_DIGITS):
            raise InputError(f"digits is a whole number from 0 to {MOST_DIGITS}, not {digits!r}.")

    def on(self, result: "Result", column: str) -> "Style":
        """Return the style of one column's scores, which only take `percent` if they are shares."""
        return self.where(self.percent and is_share(result, column))

    def where(self, share: bool) -> "Style":
        """Return this style for numbers that are shares, or else without `percent`."""
        return self if share or not self.percent else replace(self, percent=False)

    def number(self, value: float, *, signed: bool = False, digits: int = _DIGITS) -> str:
        """Write a score or a difference. `digits` is the default for this kind of number."""
        if not self.percent and self.digits is None and digits == _DIGITS:
            return number(value, signed=signed)
        return number(self._scaled(value), signed=signed, digits=self._decimals(digits))

    def span(self, low: float, high: float, *, signed: bool = False) -> str:
        """Write an interval in full."""
        ends = self._scaled(low), self._scaled(high)
        return span(*ends, signed=signed, digits=self._decimals(_DIGITS))

    def short_span(self, low: float, high: float, digits: int = _SPAN_DIGITS) -> str:
        """Write an interval to go beside its score, or nothing if intervals are not shown."""
        if not self.intervals:
            return ""
        ends = self._scaled(low), self._scaled(high)
        return short_span(*ends, self._decimals(digits), leading_zero=self.percent)

    def cell(
        self,
        value: float,
        low: float = math.nan,
        high: float = math.nan,
        digits: int | None = None,
        *,
        signed: bool = False,
    ) -> Cell:
        """Show a value with any interval. `digits` is the default for both, if not a score's."""
        text = self.number(value, signed=signed, digits=_DIGITS if digits is None else digits)
        detail = self.short_span(low, high, _SPAN_DIGITS if digits is None else digits)
        ends = {"low": low, "high": high} if detail else {}
        return Cell(text, detail, numbers=self.numbers({VALUE: value, **ends}))

    def span_cell(self, low: float, high: float, *, signed: bool = False) -> Cell:
        """Show an interval in a cell of its own."""
        ends = self.numbers({"low": low, "high": high})
        return Cell(self.span(low, high, signed=signed), numbers=ends)

    def numbers(self, named: Mapping[str, float]) -> dict[str, float]:
        """Return numbers as CSV has them: scaled, and rounded only if `digits` is given."""
        return {name: self._rounded(self._scaled(value)) for name, value in named.items()}

    def if_intervals(self, *parts: T) -> Sequence[T]:
        """Return some headings, entries or notes only if intervals are shown."""
        return parts if self.intervals else ()

    def record(self, record: Mapping[str, Any], shares: Mapping[str, bool]) -> dict[str, Any]:
        """Restyle a line of CSV. `shares` names its measurements, and says which are shares."""
        styled = {}
        for key, value in record.items():
            if not self.intervals and key in shares and key.endswith(_INTERVAL_ENDS):
                continue
            if key in shares and isinstance(value, float):
                value = self._rounded(self.where(shares[key])._scaled(value))
            styled[key] = value
        return styled

    def _scaled(self, value: float) -> float:
        return 100 * value if self.percent else value

    def _rounded(self, value: float) -> float:
        return value if self.digits is None else round(value, self.digits)

    def _decimals(self, default: int) -> int:
        return max(default - 2 * self.percent, 0) if self.digits is None else self.digits


DEFAULT_STYLE = Style()


def is_share(result: "Result", column: str) -> bool:
    """Say whether a column's range ends at 1 or, if it declares none, its scores are within ±1."""
    declared = result.columns[column]
    if (declared.low, declared.high) == (-math.inf, math.inf):
        return not (abs(result.per_example[column]) > 1).any()
    return declared.high <= 1
