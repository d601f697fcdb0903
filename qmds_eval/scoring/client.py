"""A client for the scoring service. It needs only the base install."""

import gzip
import json
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import IO, TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, urlencode

from qmds_eval.common.files import to_json
from qmds_eval.common.warnings import accepted_codes, reader_warnings, refuse_warnings
from qmds_eval.inputs.formats.input_file import InputFile
from qmds_eval.inputs.passes import deferring_errors
from qmds_eval.inputs.rows import NUMBERED, example_to_row
from qmds_eval.inputs.sources import read_examples
from qmds_eval.results.result import Result
from qmds_eval.results.saving import read_result
from qmds_eval.scoring.batching import windows
from qmds_eval.scoring.catalog import DEFAULT_METRIC, Metrics, build_metrics, may_read_documents
from qmds_eval.scoring.checks import InputCheck, copies_source
from qmds_eval.scoring.progress import Estimate, default_display
from qmds_eval.scoring.run import Progress
from qmds_metrics import http_client
from qmds_metrics.errors import InputError, QmdsError, ResourceError
from qmds_metrics.example import Example
from qmds_metrics.metric import Metric
from qmds_metrics.spec import Spec

if TYPE_CHECKING:
    from requests import Response

T = TypeVar("T")

TOKEN_VARIABLE = "QMDS_EVAL_TOKEN"

_CLIENT_ERRORS = ("bad-request", "unauthorized", "forbidden", "too-large", "bad-input")
_TRANSIENT_STATUSES = (429, 502, 504)
_LONGEST_POLL_SECONDS = 1.0


class Client:
    """Scores rows on a service that `qmds-eval serve` runs.

    Args:
        url: The service, such as `http://127.0.0.1:8000`.
        token: Its token; by default, `QMDS_EVAL_TOKEN`. It goes only over HTTPS or to loopback.
        timeout: Seconds to wait for an answer, a place in the queue, or a restart of the service.
            A job itself may take any time.

    Raises:
        InputError: From any method, if the rows, the specs or the token are refused.
        ResourceError: Likewise, if the service is out of reach or cannot do the work.
    """

    def __init__(self, url: str, token: str | None = None, *, timeout: float = 120.0) -> None:
        if not http_client.is_plain_url(url):
            raise InputError("A service's URL looks like http://127.0.0.1:8000, with no password.")
        self.url = url.rstrip("/")
        self._token = read_token(token)
        if self._token:
            http_client.check_encrypted(self.url, f"The token ({TOKEN_VARIABLE})")
        self._timeout = timeout
        self._has_answered = False

    def metrics(self) -> list[dict[str, Any]]:
        """Describe the metrics that the service offers."""
        return list(self._json("GET", "metrics", "metrics")["metrics"])

    def score(
        self,
        examples: Any,
        metrics: Metrics = DEFAULT_METRIC,
        *,
        strict: bool = False,
        accept: str | Iterable[str] | None = None,
        progress: Progress | None = None,
    ) -> Result:
        """Return what `qe.score(examples=...)` would, and leave no job on the service."""
        rows, built = deferring_errors(read_examples(examples)), build_metrics(metrics)
        # This result takes its texts from `rows`, so the service needs only what it scores.
        job = self._submit(rows, built, strict, accept, documents=may_read_documents(built))
        try:
            result = self.result(job, progress=progress)
        finally:
            with suppress(QmdsError):
                self._send("DELETE", _path(job), _parsed, retry=False)
        return replace(result, warnings=[*reader_warnings(rows), *result.warnings], examples=rows)

    def submit(
        self,
        examples: Any,
        metrics: Metrics = DEFAULT_METRIC,
        *,
        strict: bool = False,
        accept: str | Iterable[str] | None = None,
    ) -> str:
        """Start a job on anything that `read_examples` takes, and return its id."""
        rows, built = deferring_errors(read_examples(examples)), build_metrics(metrics)
        return self._submit(rows, built, strict, accept, documents=True)

    def _submit(
        self,
        rows: Iterable[Example],
        metrics: Sequence[Metric],
        strict: bool,
        accept: str | Iterable[str] | None,
        *,
        documents: bool,
    ) -> str:
        accept = accepted_codes(strict, accept)
        query = [("metric", _spec(metric)) for metric in metrics]
        query += [("accept", code) for code in accept]
        query += [("strict", str(strict).lower()), ("input_format", "jsonl")]
        limit = self._json("GET", "metrics", "limits")["limits"]["upload_bytes"]
        with tempfile.TemporaryFile() as upload:
            _write_rows(upload, rows, metrics, documents=documents)
            # The service would hang up in the middle of it, with no word of why.
            if (size := upload.tell()) > limit:
                raise InputError(f"{self.url} takes {limit:,} bytes, and the rows are {size:,}.")
            if strict:
                refuse_warnings(reader_warnings(rows), accept)
            return str(self._json("POST", f"jobs?{urlencode(query)}", "id", upload)["id"])

    def status(self, job: str) -> dict[str, Any]:
        """Return a job's `state`, its work `done` and in `total`, and any `estimate` or `error`."""
        return dict(self._json("GET", _path(job), "state"))

    def result(self, job: str, *, progress: Progress | None = None) -> Result:
        """Wait for a job, and return its result."""
        pause, show = 0.02, default_display(log=progress is None)
        while (status := self.status(job))["state"] != "done":
            if status["error"]:
                raise self._as_error(status["error"])
            if progress and status["total"]:
                progress(status["done"], status["total"])
            if estimate := status.get("estimate"):
                show(Estimate._make(estimate[name] for name in Estimate._fields))
            time.sleep(pause)
            pause = min(1.5 * pause, _LONGEST_POLL_SECONDS)

        def read(response: "Response") -> Result:
            # A file without a name leaves no text behind, however the process ends.
            with tempfile.TemporaryFile() as file:
                file.writelines(response.iter_content(1 << 16))
                file.seek(0)
                return read_result(InputFile(self.url, "utf-8", stream=file))

        return self._send("GET", f"{_path(job)}/result?format=saved", read)

    def delete(self, job: str) -> None:
        """Cancel a job if it is unfinished, and remove it from the service."""
        self._send("DELETE", _path(job), _parsed)

    def _json(self, method: str, path: str, key: str, upload: IO[bytes] | None = None) -> Any:
        """Return a JSON response. One that lacks `key` comes from some other kind of server."""
        if key not in (data := self._send(method, path, _parsed, upload)):
            raise ResourceError(f"{self.url} is not a qmds-eval service.")
        return data

    def _send(
        self,
        method: str,
        path: str,
        read: Callable[["Response"], T],
        upload: IO[bytes] | None = None,
        *,
        retry: bool = True,
    ) -> T:
        """Send a request. Retry while the queue is full, or a service that answered restarts."""
        url, name = f"{self.url}/v1/{path}", f"The service {self.url}"

        def attempt() -> T:
            if upload:
                upload.seek(0)
            try:
                with http_client.request(
                    method, url, key=self._token, data=upload, timeout=self._timeout
                ) as response:
                    self._has_answered = True
                    if response.status_code < 300:
                        return read(response)
                    error = _error_in(response)
            except http_client.TransientError as failure:
                if self._has_answered:
                    raise
                raise ResourceError(f"{name} {failure}.") from failure
            if response.status_code in _TRANSIENT_STATUSES:
                busy = f"is busy ({error['message'].rstrip('.')})"
                raise http_client.TransientError(busy, response.headers.get("Retry-After", ""))
            raise self._as_error(error)

        try:
            return http_client.with_retries(attempt, name, seconds=self._timeout if retry else 0)
        except http_client.TransientError as failure:
            raise ResourceError(f"{name} {failure}.") from failure
        except OSError as error:
            raise ResourceError(f"Cannot write a temporary file: {error.strerror}.") from error

    def _as_error(self, error: dict[str, str]) -> QmdsError:
        kind = InputError if error["code"] in _CLIENT_ERRORS else ResourceError
        return kind(f"{self.url}: {error['message']}")


def read_token(given: str | None = None) -> str | None:
    """Return a token, by default the environment's, once it is known to fit in a header."""
    token = (given or os.environ.get(TOKEN_VARIABLE, "")).strip()
    if not (token.isascii() and token.isprintable()):
        raise InputError(f"The token ({TOKEN_VARIABLE}) may hold only printable ASCII characters.")
    return token or None


def _path(job: str) -> str:
    return f"jobs/{quote(job, safe='')}"


def _spec(metric: Metric) -> str:
    """Name a metric with its version, so that a service whose numbers differ refuses it."""
    if not metric.cacheable:
        raise InputError(f"{metric.spec} holds a Python callable, which a service cannot run.")
    if getattr(metric, "key_env", None):
        raise InputError(f"{metric.name}: leave out key_env, since a service uses its own key.")
    # With a version, an option that is left out means its released value and not its default.
    added = metric.released_options().keys() & metric.signed_options.keys()
    names = (name for name in metric.options() if metric.is_set(name) or name in added)
    options = {name: getattr(metric, name) for name in names}
    return str(Spec(metric.name, options, metric.signature_version, metric.pins))


def _write_rows(
    upload: IO[bytes], rows: Iterable[Example], metrics: Sequence[Metric], *, documents: bool
) -> None:
    """Write the rows and check them, since only the client knows their files and lines."""
    check = InputCheck(metrics)
    try:
        with gzip.open(upload, "wt", compresslevel=1, encoding="ascii") as file:
            for window in windows(rows):
                check.add(window)
                for row in window:
                    numbered = {NUMBERED: True} if row.numbered else {}
                    sent = example_to_row(row) | numbered
                    # The service warns of a summary that copies its source, so it must see that.
                    if not (documents or copies_source(row.summary or "", row.documents)):
                        sent.pop("documents", None)
                    file.write(to_json(sent, indent=None))
    except OSError as error:
        raise ResourceError(f"Cannot write a temporary file: {error.strerror}.") from error


def _parsed(response: "Response") -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(data := json.loads(response.content), dict):
            return data
    return {}


def _error_in(response: "Response") -> dict[str, str]:
    try:
        error = _parsed(response)["error"]
        return {"code": str(error["code"]), "message": str(error["message"])}
    except (LookupError, TypeError):
        return {"code": "", "message": f"it answered {response.status_code} {response.reason}."}
