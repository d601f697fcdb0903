"""`qmds-eval dataset`: print a data set as rows."""

import json
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer


def command(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="The set. Without it, list them all.")
    ] = None,
    path: Annotated[
        Path | None,
        typer.Argument(metavar="PATH", help="Its folder, archive or file. Without it, download."),
    ] = None,
    split: Annotated[
        str | None, typer.Option(metavar="NAME", help="train, validation, test (default) or all.")
    ] = None,
    variant: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A form of the set. It may end NAME, as in tac2008_a."),
    ] = None,
    peers: Annotated[
        bool | None,
        typer.Option(
            "--peers/--no-peers",
            help="A row for each published summary, with its judgments; or one for each input.",
            show_default=False,
        ),
    ] = None,
    systems: Annotated[
        list[str] | None,
        typer.Option("--system", metavar="NAME", help="Keep only this system. Repeat for more."),
    ] = None,
    documents: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="The text of AQuaMuSe's web pages.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the rows here.")
    ] = None,
) -> None:
    """Print a data set as JSON Lines rows."""
    from qmds_eval.inputs.datasets.catalog import dataset
    from qmds_eval.inputs.rows import example_to_row
    from qmds_eval.inputs.sources import read_examples
    from qmds_metrics.errors import InputError
    from qmds_metrics.files import atomic_write

    if name is None:
        _list_datasets()
        return
    if output and path and output.resolve() == path.expanduser().resolve():
        raise InputError(f"--output would overwrite the data set's own file {output}.")
    rows = dataset(name, path, split=split, variant=variant, peers=peers, documents=documents)
    with atomic_write(output) if output else nullcontext(sys.stdout) as file:
        for row in read_examples(rows, systems=systems or None):
            # Escaped to ASCII, so that no text can act on a terminal or split a line.
            file.write(json.dumps(example_to_row(row), default=str) + "\n")


def _list_datasets() -> None:
    from qmds_eval.inputs.datasets.entries import ENTRIES

    for name, entry in ENTRIES.items():
        facts = {
            "from": entry.home,
            "credit": entry.credit,
            "licence": entry.licence,
            "splits": ", ".join(entry.splits),
            "variants": ", ".join(entry.variants),
            "downloads": ", ".join(entry.files),
        }
        print(name)
        for label, fact in facts.items():
            if fact:
                print(f"  {label:<10} {fact}")
