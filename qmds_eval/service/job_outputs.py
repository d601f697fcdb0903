"""The files that a finished job leaves for its client."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from qmds_eval.analysis.scoreboard import Scoreboard
from qmds_eval.common.files import write_json_lines, write_text
from qmds_eval.report.markup import to_csv
from qmds_eval.results.saving import load_result, per_example_rows
from qmds_eval.service.errors import HttpError
from qmds_eval.service.uploads import Upload

OUTPUTS = {
    "json": "result.json",
    "csv": "result.csv",
    "per_example": "per_example.jsonl",
    "saved": "saved.jsonl",
    "html": "report.html",
}

_CSV_ROWS_AT_ONCE = 1_000


def write_outputs(
    upload: Upload, outcome: Scoreboard, between: Callable[[], object], *, documents: bool
) -> None:
    """Write every output. `between` is called before each slow one, and may raise to stop.

    `documents` says whether the report has them.
    """
    folder, result = upload.folder, outcome.result
    replace(result, examples=upload.rows_for_client(result.examples)).save(
        folder / OUTPUTS["saved"]
    )
    write_json_lines(folder / OUTPUTS["per_example"], per_example_rows(result))
    for format in ("json", "csv", "html"):
        between()
        write_text(folder / OUTPUTS[format], outcome.render(format, documents=documents))


def output_path(folder: Path, format: str) -> Path:
    """Return the file that holds an output."""
    path = folder / OUTPUTS[format]
    if format == "csv" and not path.is_file():  # Release 0.1.0 did not write this one.
        write_text(path, Scoreboard(load_result(output_path(folder, "saved"))).render("csv"))
    if not path.is_file():
        raise HttpError("not-found", "The job's files have been removed.")
    return path


def as_csv(json_lines: Path) -> Iterator[str]:
    """Convert a file of flat records to CSV, a part at a time."""
    with json_lines.open(encoding="utf-8") as lines:
        parts = iter(lambda: list(map(json.loads, islice(lines, _CSV_ROWS_AT_ONCE))), [])
        for number, records in enumerate(parts):
            text = to_csv(records)
            yield text.partition("\n")[2] if number else text
