"""Slices: the rows that share a value of some field."""

from dataclasses import replace

from qmds_eval.results.properties import numbered
from qmds_eval.results.result import Result
from qmds_eval.results.runs import ByInput
from qmds_metrics.arrays import Integers
from qmds_metrics.errors import InputError

MAX_SLICES = 200


def slice_numbers(inputs: ByInput, by: str) -> tuple[list[str], Integers]:
    """Return the values of a field in sorted order, and each input's place among them."""
    names, numbers = numbered(inputs.field_values(by))
    if len(names) > MAX_SLICES:
        raise InputError(f"{by!r} has {len(names):,} values; the limit for slices is {MAX_SLICES}.")
    return names, numbers


def check_slices(rows: Result, by: str) -> None:
    """Refuse a field that some row lacks, that parts an input's runs, or that has many values."""
    rows.field_values(by)
    slice_numbers(ByInput.of(replace(rows, metrics={})), by)
