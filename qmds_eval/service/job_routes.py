"""The routes under `/v1/jobs`, for inputs too large to wait for.

No route lists jobs: a job's id is what gives access to it, so each client keeps its own.
"""

import asyncio
import shutil
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, StreamingResponse

from qmds_eval.analysis.scoreboard import Scoreboard
from qmds_eval.common.warnings import accepted_codes
from qmds_eval.inputs.columns import parse_choices
from qmds_eval.service import responses
from qmds_eval.service.errors import HttpError, json_response
from qmds_eval.service.job_outputs import as_csv, output_path
from qmds_eval.service.job_store import Job
from qmds_eval.service.jobs import Jobs
from qmds_eval.service.preview import Preview, preview
from qmds_eval.service.scorer import Scorer
from qmds_eval.service.uploads import ReadOptions, Upload
from qmds_metrics.errors import InputError, QmdsError, unknown

JOBS_PATH = "/v1/jobs"
UPLOAD_PATHS = (JOBS_PATH, f"{JOBS_PATH}/preview")

ResultFormat = Literal["json", "csv", "per_example", "per_example_csv", "saved"]

_JSON_LINES = "application/x-ndjson"
_MEDIA_TYPES = {"json": "application/json", "csv": "text/csv"}
_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_TAKES_A_FILE = {"requestBody": {"required": True, "content": _FILE}}
_PREVIEW_THREADS = 2


@dataclass(frozen=True)
class JobOptions:
    """The parameters that say what to do with an upload's rows."""

    metric: Annotated[list[str] | None, Query(description="A spec. Repeat for more")] = None
    strict: bool = False
    accept: Annotated[list[str] | None, Query(description="A warning code to allow")] = None
    single: Annotated[bool, Query(description="It has one row, and need not wait")] = False
    compare: Annotated[bool, Query(description="Also compare the systems")] = False
    baseline: Annotated[str | None, Query(description="A system; without it, all pairs")] = None
    shared_ids: bool = False
    documents: Annotated[bool, Query(description="Put the documents in the report")] = True

    def settings(self) -> dict[str, Any]:
        """Check them, and return them as a job stores them."""
        if not self.compare and (self.baseline is not None or self.shared_ids):
            raise InputError("baseline and shared_ids have no effect without compare=true.")
        settings = asdict(self) | {"accept": accepted_codes(self.strict, self.accept)}
        return {"metrics": settings.pop("metric"), **settings}


def job_routes(jobs: Jobs, scorer: Scorer) -> APIRouter:
    """Return the routes."""
    router = APIRouter(prefix=JOBS_PATH, responses=responses.FAILURES)
    store = jobs.store
    open_previews = asyncio.Semaphore(scorer.limits.slow_queue)
    running_previews = asyncio.Semaphore(_PREVIEW_THREADS)

    def find(job_id: str) -> Job:
        if job := store.get(job_id):
            return job
        raise HttpError("not-found", "There is no such job. It may have expired or been deleted.")

    def output(job_id: str, format: str) -> Path:
        job = find(job_id)
        if job.state != "done":
            cause = f"failed: {job.error['message']}" if job.error else f"is {job.state}."
            raise HttpError("not-done", f"The job {cause}")
        return output_path(store.folder(job.id), format)

    @router.post(
        "", status_code=202, response_model=responses.JobStatus, openapi_extra=_TAKES_A_FILE
    )
    async def submit_job(
        request: Request,
        reading: Annotated[ReadOptions, Depends()],
        options: Annotated[JobOptions, Depends()],
    ) -> Response:
        """Upload a file of rows, which may be gzipped, as the whole body."""
        async with _body_of(request, [*vars(reading), *vars(options)]) as body:
            settings = options.settings() | asdict(reading)
            parse_choices(reading.column)
            slow = any(metric.slow for metric in scorer.metrics(options.metric))
            jobs.require_room()
            job_id = store.reserve()
            try:
                await Upload(store.folder(job_id), reading).receive(body)
                jobs.require_room()
                job = await run_in_threadpool(store.add, job_id, settings, slow=slow)
            except BaseException:
                shutil.rmtree(store.folder(job_id), ignore_errors=True)
                raise
        jobs.queue(job)
        return json_response(jobs.status(job), 202, {"Location": f"{JOBS_PATH}/{job.id}"})

    @router.post("/preview", response_model=Preview, openapi_extra=_TAKES_A_FILE)
    async def preview_job(request: Request, reading: Annotated[ReadOptions, Depends()]) -> Response:
        """Say how a job would read a file. Nothing is scored or kept."""
        async with _body_of(request, vars(reading)) as body:
            if open_previews.locked():
                raise HttpError("busy", "The queue for previews is full. Try again soon.")
            async with open_previews:
                upload = Upload(store.folder(store.reserve()), reading)
                try:
                    await upload.receive(body)
                    async with running_previews:
                        found = await run_in_threadpool(preview, upload, scorer.limits)
                finally:
                    shutil.rmtree(upload.folder, ignore_errors=True)
        return json_response(found.model_dump())

    @router.get("/{job_id}", response_model=responses.JobStatus)
    def job_status(job_id: str) -> Response:
        """Give a job's state and progress."""
        return json_response(jobs.status(find(job_id)))

    @router.delete("/{job_id}", status_code=204)
    def delete_job(job_id: str) -> None:
        """Cancel a job if it is unfinished, and remove its files."""
        jobs.delete(find(job_id))

    @router.get(
        "/{job_id}/result",
        response_model=responses.schema_of(Scoreboard),
        responses=_also_returns(_JSON_LINES, "text/csv"),
    )
    def job_result(job_id: str, format: ResultFormat = "json") -> Response:
        """Give the scores, each row's scores, or the saved result that `load_result` opens."""
        if format == "per_example_csv":
            return StreamingResponse(as_csv(output(job_id, "per_example")), media_type="text/csv")
        media_type = _MEDIA_TYPES.get(format, _JSON_LINES)
        return FileResponse(output(job_id, format), media_type=media_type)

    @router.get("/{job_id}/report", responses=_also_returns("text/html"))
    def job_report(job_id: str) -> Response:
        """Give the report, a self-contained web page."""
        return FileResponse(output(job_id, "html"), media_type="text/html")

    return router


def _also_returns(*media_types: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {each: {} for each in media_types}}}


@asynccontextmanager
async def _body_of(
    request: Request, parameters: Iterable[str]
) -> AsyncIterator[AsyncIterator[bytes]]:
    """Check a request that uploads a file, and yield its body."""
    body = request.stream()
    try:
        for name in request.query_params.keys() - parameters:
            raise unknown("parameter", name, parameters)
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise InputError("Send the file itself as the body, not a form.")
        yield body
    except QmdsError:
        # A client that is still sending would see a broken connection, and not the reason.
        if "expect" not in request.headers:
            async for _ in body:
                pass
        raise
