"""The sets of rows that rules are applied to: a system's, each slice's, and its new examples."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from qmds_eval.analysis.scoreboard import Scoreboard
from qmds_eval.analysis.slices import slice_numbers
from qmds_eval.results.result import Result
from qmds_eval.results.runs import ByInput
from qmds_metrics.arrays import Integers


@dataclass(frozen=True, eq=False)
class Scope:
    """Some of one system's rows.

    Attributes:
        suffix: What follows a rule's title to say which rows these are; empty for all of them.
        slice: The value of the field that they share, if they are a slice.
    """

    system: str
    rows: Integers
    suffix: str = ""
    slice: str | None = None

    def groups(self, board: Scoreboard, inputs: Integers) -> Integers | None:
        """Return the groups of these rows' inputs, which are given as rows of `board.inputs`."""
        return board.groups_of(inputs, sliced=bool(self.suffix))


def scopes_of(inputs: ByInput, by: str | None) -> Iterator[Scope]:
    """Yield each system's rows, and after them those with each value of the field `by`."""
    names, numbers = ([], np.empty(0)) if by is None else slice_numbers(inputs, by)
    for system, rows in inputs.source.system_rows.items():
        yield Scope(system, rows)
        for number, name in enumerate(names):
            if len(kept := rows[numbers[inputs.places[rows]] == number]):
                yield Scope(system, kept, f", where {by} is {name}", name)


def new_examples(result: Result, system: str, ids: Collection[str]) -> Scope:
    """Return a system's rows that the baseline cannot vouch for."""
    rows = [row for row in result.system_rows[system].tolist() if result.ids[row] in ids]
    return Scope(system, np.array(rows), ", on new examples")
