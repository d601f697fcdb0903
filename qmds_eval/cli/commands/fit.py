"""`qmds-eval fit`: fit a learned metric to human judgments."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qmds_eval.cli.console import progress_bar, say, show_warnings
from qmds_eval.cli.input_options import InputOptions
from qmds_eval.cli.parsing import expand_groups

if TYPE_CHECKING:
    from qmds_eval.research.fitting.regression import FittedWeights
    from qmds_eval.scoring.run import Progress

_Public = Annotated[
    Path, typer.Option(metavar="DIR", help="Holds a folder for each public set of judgments.")
]
_Weights = Annotated[Path, typer.Option(metavar="FILE", help="Where the weights go.")]

command = typer.Typer(help="Fit a learned metric to human judgments.", no_args_is_help=True)


@command.command()
@expand_groups
def s3(
    inputs: InputOptions,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where the model goes.")],
    pyramid: Annotated[
        list[str] | None,
        typer.Option(metavar="RATING", help="What s3.pyramid should predict. Repeat to pool."),
    ] = None,
    responsiveness: Annotated[
        list[str] | None, typer.Option(metavar="RATING", help="Likewise for s3.responsiveness.")
    ] = None,
    vectors: Annotated[
        str | None, typer.Option(metavar="NAME", help="Word vectors, as in s3(vectors=...).")
    ] = None,
    public: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Make the default model, from DIR's folders realsumm, summeval and squality.",
        ),
    ] = None,
) -> None:
    """Fit S3 to ratings, for s3(model=FILE), and show its cross-validated agreement with them."""
    from qmds_eval.report.table import Cell, Table, number, span
    from qmds_eval.report.terminal import to_terminal
    from qmds_eval.research.fitting.regression import FOLDS
    from qmds_eval.research.fitting.s3 import PUBLIC_RATINGS, PUBLIC_SOURCE, fit_s3, public_rows
    from qmds_metrics.errors import InputError
    from qmds_metrics.files import check_writable

    named = {"pyramid": pyramid, "responsiveness": responsiveness}
    ratings = {target: names for target, names in named.items() if names}
    if bool(public) == bool(ratings) or (public and inputs != InputOptions()):
        raise InputError("Give either rows with --pyramid or --responsiveness, or --public alone.")
    check_writable(out)
    with _computing_features() as progress:
        fit = fit_s3(
            public_rows(public) if public else inputs.examples(),
            ratings or PUBLIC_RATINGS,
            vectors=vectors,
            source=PUBLIC_SOURCE if public else "Fitted by a user",
            progress=progress,
        )
    fit.model.save(out)
    show_warnings(fit.warnings)
    rows: list[list[Cell | str]] = [
        [x.column, x.human, x.level, x.coefficient, Cell(number(x.value), span(x.low, x.high))]
        for x in fit.agreement
    ]
    header = ["column", "rating", "level", "coefficient", "correlation"]
    title = f"Agreement on held-out inputs ({FOLDS} folds), with 95% intervals"
    typer.echo(to_terminal(Table(title, header, rows, keys=4)))
    say(f"Wrote {out}.")


@command.command()
def qfocus(public: _Public, out: _Weights) -> None:
    """Refit QFocus's weights, for qfocus and citations, on DIR's summeval, squality and rag."""
    from qmds_eval.research.fitting.qfocus import fit_qfocus

    _refit(fit_qfocus, public, out)


@command.command()
def pyramid(public: _Public, out: _Weights) -> None:
    """Refit the weights that pyramid(judge=nli) ships with, on DIR's realsumm."""
    from qmds_eval.research.fitting.pyramid import fit_pyramid

    _refit(fit_pyramid, public, out)


def _refit(
    fitter: "Callable[[Path, Progress | None], FittedWeights]", public: Path, out: Path
) -> None:
    from qmds_eval.report.terminal import to_terminal
    from qmds_metrics.files import check_writable

    check_writable(out)
    with _computing_features() as progress:
        fit = fitter(public, progress)
    fit.weights.save(out)
    typer.echo(to_terminal(fit.table()))
    say(f"Wrote {out}.")


@contextmanager
def _computing_features() -> Iterator["Progress"]:
    from qmds_eval.scoring.progress import Meter, default_display

    title = "Computing features"
    meter = Meter(title, default_display())
    with progress_bar(title) as bar:

        def progress(done: int, total: int) -> None:
            meter.update(done, total)
            if bar:
                bar(done, total)

        yield progress
