"""The schemas of the service's responses, for its OpenAPI description."""

from functools import cache
from typing import Any, Literal, get_args, get_origin, get_type_hints

from pydantic import BaseModel, create_model

from qmds_eval.analysis.scoreboard import Scoreboard
from qmds_eval.common.warnings import ScoreWarning
from qmds_eval.scoring.budget import Forecast
from qmds_eval.service.errors import STATUSES
from qmds_eval.service.job_store import State
from qmds_eval.stats.intervals import Interval
from qmds_metrics.metric import Usage


@cache
def schema_of(outcome: type[Scoreboard]) -> Any:
    """Describe an outcome's `to_dict`, from the types of the attributes that it holds."""
    fields: dict[str, Any] = {
        "format": (int, ...),
        "signatures": (dict[str, str], ...),
        "systems": (dict[str, dict[str, _record(Interval)]], ...),  # type: ignore[misc]
        "warnings": (_json_type(list[ScoreWarning]), ...),
        "resampling": (dict[str, Any], ...),
        "usage": (dict[str, _record(Usage)], {}),  # type: ignore[misc]
        "per_example": (list[dict[str, str | float | None]], []),
        "explanations": (dict[str, dict[str, Any]], {}),
    }
    for key, attribute in {**outcome.json_keys, **outcome.optional_json_keys}.items():
        if not (hint := outcome.__annotations__.get(attribute)):
            member = getattr(outcome, attribute)
            hint = get_type_hints(member.fget if isinstance(member, property) else member.func)[
                "return"
            ]
        fields[key] = (_json_type(hint), ... if key in outcome.json_keys else None)
    return _model(outcome, fields)


def _json_type(hint: Any) -> Any:
    """Return the type that JSON gives a value, in which an undefined number is null."""
    if get_origin(hint) is list:
        return list[_json_type(get_args(hint)[0])]  # type: ignore[misc]
    if hint is float:
        return float | None
    return _record(hint) if hasattr(hint, "__dataclass_fields__") else hint


@cache
def _record(record: type) -> Any:
    hints = get_type_hints(record)
    hints.pop("ids_by_system", None)
    return _model(record, {name: (_json_type(hint), ...) for name, hint in hints.items()})


def _model(described: type, fields: dict[str, Any]) -> Any:
    summary = (described.__doc__ or "").partition("\n")[0]
    return create_model(described.__name__, __doc__=summary, **fields)


class MetricDescription(BaseModel):
    """A metric that the service offers. Clients ask for it by its `spec`."""

    spec: str
    name: str
    description: str
    needs: list[str]
    uses_model: bool
    agreement: str
    version: int
    citation: str
    columns: list[dict[str, str | float | bool | None]]
    options: list[dict[str, str]]


class Capabilities(BaseModel):
    """The metrics that this service runs, and its limits."""

    metrics: list[MetricDescription]
    limits: dict[str, int]


class DryRun(BaseModel):
    """What each metric would send to its judge."""

    format: int
    dry_run: dict[str, _record(Forecast)]  # type: ignore[valid-type]


class Error(BaseModel):
    """A stable code, and a message that names the row and the cause."""

    code: str
    message: str


class Failure(BaseModel):
    """The response to a request that was refused."""

    error: Error


class JobEstimate(BaseModel):
    """The rate and the time left of the metrics named in `task`, if they take over a minute."""

    task: str
    rows_left: int
    rows_per_second: float
    seconds_left: float


class JobStatus(BaseModel):
    """A job's state. `done` and `total` count rows times metrics; `expires` is in Unix time.

    `stage`, `rows` and `rows_done` are set while it runs. The last six fields are as submitted.
    """

    id: str
    state: State
    stage: Literal["reading", "scoring", "reporting"] | None
    rows: int | None
    rows_done: int | None
    done: int
    total: int | None
    estimate: JobEstimate | None
    error: Error | None
    expires: float | None
    name: str | None
    metrics: list[str] | None
    single: bool
    compare: bool
    baseline: str | None
    documents: bool


class Health(BaseModel):
    """The response of a healthy service."""

    status: Literal["ok"] = "ok"


FAILURES: dict[int | str, dict[str, Any]] = {
    status: {"model": Failure, "description": code} for code, status in STATUSES.items()
}
