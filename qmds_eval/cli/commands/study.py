"""`qmds-eval study`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from typing_extensions import override

from qmds_eval.cli.console import progress_bar, say, show_warnings
from qmds_eval.cli.output_options import NoDocuments
from qmds_eval.cli.scoring_options import RunOptions
from qmds_eval.cli.table_options import NumberOptions
from qmds_metrics.errors import ResourceError


@dataclass(frozen=True)
class StudyOptions:
    """The settings of a study, under the names of the arguments of `study`."""

    config: Annotated[
        Path | None,
        typer.Argument(metavar="[STUDY.toml]", help="Settings. Flags take precedence over them."),
    ] = None
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder to write to. A rerun resumes from it."),
    ] = None
    datasets: Annotated[
        list[str] | None,
        typer.Option(
            "--dataset",
            metavar="NAME[=PATH]",
            help="A known data set, or a file of your own rows. Repeat for more. Default: demo.",
        ),
    ] = None
    systems: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Summarizers, as specs. Default: the baselines."),
    ] = None
    preset: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="survey: Roy and Kundu's systems, metrics and training."),
    ] = None
    add: Annotated[
        list[str] | None,
        typer.Option(metavar="SPEC", help="Add a system, or replace the one of the same name."),
    ] = None
    add_metrics: Annotated[
        list[str] | None,
        typer.Option(
            "--add-metric", metavar="SPEC", help="Add a metric, or replace the one of that name."
        ),
    ] = None
    samples: Annotated[
        list[str] | None,
        typer.Option(
            "--sample",
            metavar="METRIC=N",
            help="Score only N inputs with a metric; 0 skips it. For one set: NAME:METRIC=N.",
        ),
    ] = None
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="SYSTEM", help="What the others are tested against. Default: the first."
        ),
    ] = None
    word_limit: Annotated[
        int | None, typer.Option(metavar="N", help="In place of each data set's own limit.")
    ] = None
    folds: Annotated[
        int | None, typer.Option(metavar="N", help="For a set with no training split. Default: 5.")
    ] = None
    max_training_rows: Annotated[
        int | None, typer.Option(metavar="N", help="Train on at most this many rows.")
    ] = None
    max_hours: Annotated[
        float | None,
        typer.Option(metavar="H", help="Refuse to start if the models need longer. Default: 12."),
    ] = None
    group: Annotated[
        str | None,
        typer.Option(
            metavar="FIELD",
            help="id resamples single queries, to test within the given topics. Default: group.",
        ),
    ] = None
    seed: Annotated[int | None, typer.Option(metavar="N", help="Fixes every draw. Default: 0.")] = (
        None
    )


@dataclass(frozen=True)
class StudyScoringOptions(RunOptions):
    """The scoring options, with the cache in the study's folder by default."""

    cache: Annotated[
        Path | None,
        typer.Option(
            "--cache", metavar="DIR", help="Where models' scores are kept. Default: in --out."
        ),
    ] = None

    @override
    def arguments(self) -> dict[str, Any]:
        return {name: x for name, x in super().arguments().items() if (name, x) != ("cache", True)}


def command(
    scoring: StudyScoringOptions,
    settings: StudyOptions,
    numbers: NumberOptions,
    no_documents: NoDocuments = False,
) -> None:
    """Run summarizers on data sets, and compare them.

    Try the built-in case: qmds-eval study --out first-study

    A system that fails is left out. The rest is written, and the exit status is then 3.
    """
    from qmds_eval.analysis.scoreboard import UPPER_BOUND
    from qmds_eval.research.study.outcome import IN_TABLES
    from qmds_eval.research.study.overview.files import PAGE
    from qmds_eval.research.study.study import study

    with _stages() as progress:
        outcome = study(
            **vars(settings),
            **numbers.given,
            documents=not no_documents,
            progress=progress,
            **scoring.arguments(),
        )
    for name, own in outcome.datasets.items():
        unshown = (each for each in own.warnings if each.code not in (*IN_TABLES, UPPER_BOUND))
        show_warnings(f"{name}: {each}" for each in unshown)
    sys.stdout.write(str(outcome))
    say(f"Wrote the study to {outcome.folder}")
    if outcome.datasets:
        say(f"Start with {outcome.folder / PAGE}")
    if failed := [f"{each} on {name}" for name, own in outcome.failures.items() for each in own]:
        raise ResourceError(f"These failed: {', '.join(failed)}. A rerun tries only those again.")


@contextmanager
def _stages() -> Iterator[Callable[[str, int, int], None]]:
    """Give a callback that names each stage as it starts, and draws its bar on a terminal."""
    with ExitStack() as current:
        bars: dict[str, Callable[[int, int], None] | None] = {}

        def show(stage: str, done: int, total: int) -> None:
            if stage not in bars:
                current.close()
                say(stage)
                bars[stage] = current.enter_context(progress_bar(""))
            if bar := bars[stage]:
                bar(done, total)

        yield show
