"""`qmds-eval score`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qmds_eval.cli.input_options import InputOptions
from qmds_eval.cli.output_options import (
    DirectionOptions,
    Human,
    Only,
    OutputOptions,
    ResamplingOptions,
    source_of,
)
from qmds_eval.cli.scoring_options import ScoringOptions
from qmds_metrics.errors import InputError

if TYPE_CHECKING:
    from qmds_eval.results.result import Result


def command(
    inputs: InputOptions,
    scoring: ScoringOptions,
    output: OutputOptions,
    resampling: ResamplingOptions,
    directions: DirectionOptions,
    only: Only = None,
    human: Human = None,
    by: Annotated[
        str | None,
        typer.Option(metavar="FIELD", help="Also score each of its values, such as each dataset."),
    ] = None,
    save_idf: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also save the fitted idf table, for idf_table=FILE."),
    ] = None,
) -> None:
    """Score summaries, with confidence intervals."""
    from qmds_eval.analysis.scoreboard import Scoreboard
    from qmds_eval.analysis.sliced_scores import SlicedScores
    from qmds_eval.analysis.slices import check_slices
    from qmds_eval.analysis.sources import Unscored, as_result
    from qmds_eval.results.grouping import group_numbers
    from qmds_eval.results.own_scores import given_directions
    from qmds_eval.results.properties import Field
    from qmds_eval.results.rating_columns import shown_columns
    from qmds_eval.scoring.catalog import DEFAULT_METRIC, build_metrics
    from qmds_eval.stats.resampling import Resampling
    from qmds_metrics.idf import IdfMetric

    settings = Resampling(**resampling.given)
    output.check(inputs.paths, save_idf)
    if save_idf:
        _require_one_idf_metric(scoring)
    source = source_of(inputs, scoring, by)
    only, human = only or [], human or []
    # Ratings, and the rows' own scores, can be shown without scoring anything.
    default = {column.name for each in build_metrics(DEFAULT_METRIC) for column in each.columns}
    by_default = isinstance(source, Unscored) and (
        default.intersection(only) or not (only or human)
    )
    fields = [Field(name) for name in (settings.group, by) if name is not None]

    def check(rows: "Result") -> None:
        group_numbers(rows, settings.group)
        if by is not None:
            check_slices(rows, by)

    result = as_result(
        source,
        scoring.metrics or (DEFAULT_METRIC if by_default else None),
        wanted=only,
        human=human,
        directions=given_directions(directions.higher_is_better, directions.lower_is_better),
        properties=fields,
        check=check if fields else None,
    )
    shown = result, settings, shown_columns(result, only, human)
    board = Scoreboard(*shown) if by is None else SlicedScores(*shown, by=by)
    for scores in result.metrics.values():
        if save_idf and isinstance(scores.metric, IdfMetric) and scores.metric.uses_idf:
            scores.metric.save_idf(save_idf)
    output.deliver(board, scoring=scoring)


def _require_one_idf_metric(scoring: ScoringOptions) -> None:
    from qmds_eval.scoring.catalog import build_metrics
    from qmds_metrics.idf import IdfMetric

    if scoring.server:
        raise InputError(
            "--save-idf does not work with --server, which keeps its fitted tables. "
            "Fit and save the table in a run without --server."
        )
    metrics = build_metrics(scoring.metrics or [])
    count = sum(isinstance(metric, IdfMetric) and metric.uses_idf for metric in metrics)
    if count != 1:
        raise InputError(
            "--save-idf needs exactly one metric that uses idf, such as cider or "
            f"bertscore(idf=true); this run has {count}."
        )
