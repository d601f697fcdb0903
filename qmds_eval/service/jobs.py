"""Runs the jobs in a store, in background threads."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any

from qmds_eval.analysis.scoreboard import Scoreboard
from qmds_eval.common.files import write_json_lines, write_text
from qmds_eval.inputs.passes import deferring_errors
from qmds_eval.inputs.sources import read_examples
from qmds_eval.results.saving import per_example_rows
from qmds_eval.scoring.progress import Estimate
from qmds_eval.service.errors import HttpError, as_http_error
from qmds_eval.service.job_store import Job, JobStore
from qmds_eval.service.monitoring import log, log_failure
from qmds_eval.service.scorer import Scorer
from qmds_metrics.errors import ResourceError
from qmds_metrics.example import DEFAULT_SYSTEM

UPLOAD = DEFAULT_SYSTEM
"""The name of a job's input, since rows that name no system are named after their file."""

OUTPUTS = {
    "json": "result.json",
    "per_example": "per_example.jsonl",
    "saved": "saved.jsonl",
    "html": "report.html",
}

_THREADS = 2
# A job that brings the service down must not do so for ever.
_MAX_ATTEMPTS = 5
_CLEANUP_SECONDS = 60


class _Interrupted(Exception):
    """The job was cancelled, or the service is stopping."""


class Jobs:
    """A queue for jobs that run a model, and another for the rest."""

    def __init__(self, store: JobStore, scorer: Scorer) -> None:
        self.store = store
        self._scorer = scorer
        self._pools = {slow: ThreadPoolExecutor(_THREADS) for slow in (False, True)}
        self._stopping = threading.Event()
        self._cleaner = threading.Thread(target=self._delete_expired, daemon=True)
        # How far each unfinished job has got. Removing an entry stops its job.
        self._progress: dict[str, dict[str, Any]] = {}
        scorer.telemetry.jobs.set_function(lambda: len(self._progress))

    def start(self) -> None:
        """Resume the jobs that an earlier run left unfinished."""
        for job in self.store.unfinished():
            self.queue(job)
        self._cleaner.start()

    def stop(self) -> None:
        """End each running job after its current batch, leaving it for the next start."""
        self._stopping.set()
        for pool in self._pools.values():
            pool.shutdown(cancel_futures=True)
        self._cleaner.join()
        self.store.close()

    def require_room(self) -> None:
        """Refuse another job if the queue is full."""
        if len(self._progress) >= self._scorer.limits.job_queue:
            raise HttpError("busy", "The queue for jobs is full.", {"Retry-After": "10"})

    def queue(self, job: Job) -> None:
        """Run a stored job in its turn."""
        self._progress[job.id] = {"done": 0, "total": None}
        self._pools[job.slow].submit(self._run, job)

    def status(self, job: Job) -> dict[str, Any]:
        """Return what a client is told about a job."""
        progress = self._progress.get(job.id, {"done": job.work or 0, "total": job.work})
        told = {name: getattr(job, name) for name in ("id", "state", "error", "expires")}
        return {**told, "estimate": None, **progress}

    def delete(self, job: Job) -> None:
        """Stop a job if it is unfinished, and remove it."""
        self._progress.pop(job.id, None)
        self.store.delete(job.id)

    def _run(self, job: Job) -> None:
        try:
            self._check_interrupted(job)
            self.store.update(job.id, state="running", attempts=job.attempts + 1)
            self._end(job, state="done", work=self._score(job))
        except _Interrupted:
            self.store.update(job.id, state="queued", attempts=job.attempts)
        except Exception as error:
            if job.id in self._progress:
                self._fail(job, as_http_error(error))
        finally:
            if self._progress.pop(job.id, None) is None:  # It may have written since its deletion.
                self.store.delete(job.id)

    def _score(self, job: Job) -> int:
        if job.attempts >= _MAX_ATTEMPTS:
            raise ResourceError(f"The service died {job.attempts} times while running this job.")
        folder, scorer = self.store.folder(job.id), self._scorer
        metrics = scorer.metrics(job.settings["metrics"])
        rows = deferring_errors(read_examples(folder / UPLOAD, format=job.settings["input_format"]))
        for count, _ in enumerate(scorer.limits.checked(rows, metrics), 1):
            scorer.limits.require("job_rows", count, "The job")
            self._check_interrupted(job)

        def progress(done: int, total: int) -> None:
            self._check_interrupted(job).update(done=done, total=total, estimate=None)

        def show(estimate: Estimate) -> None:
            self._check_interrupted(job)["estimate"] = estimate._asdict()

        # The cache is what lets a job resume, so without a shared one it has its own.
        scorer = replace(scorer, cache=scorer.cache or folder)
        strict, accept = job.settings["strict"], job.settings.get("accept", ())
        result = scorer.score(
            rows, metrics, strict=strict, accept=accept, progress=progress, show=show
        )
        result.save(folder / OUTPUTS["saved"])
        write_json_lines(folder / OUTPUTS["per_example"], per_example_rows(result))
        board = Scoreboard(result)
        for format in ("json", "html"):
            self._check_interrupted(job)
            write_text(folder / OUTPUTS[format], board.render(format))
        return len(result.ids) * len(metrics)

    def _check_interrupted(self, job: Job) -> dict[str, Any]:
        """Raise if the job was deleted or the service is stopping; else return its progress."""
        progress = self._progress.get(job.id)
        if progress is None or self._stopping.is_set():
            raise _Interrupted
        return progress

    def _fail(self, job: Job, failure: HttpError) -> None:
        folder = self.store.folder(job.id)
        message = str(failure).replace(str(folder / UPLOAD), "upload")
        message = message.replace(f"{folder}{os.sep}", "")
        # This leaves no part of a result, and on a full disk makes room to record the failure.
        self._remove(job, UPLOAD, *OUTPUTS.values())
        try:
            self._end(job, state="failed", error=HttpError(failure.code, message).to_dict())
        except ResourceError as error:
            log_failure(error)

    def _end(self, job: Job, **outcome: Any) -> None:
        self.store.update(job.id, expires=time.time() + self._scorer.limits.job_seconds, **outcome)
        self._remove(job, UPLOAD)
        # Only the start of the id is logged, because the whole id gives access to the job.
        log("job", job=job.id[:8], state=outcome["state"])

    def _remove(self, job: Job, *names: str) -> None:
        for name in names:
            # Windows keeps a file that a failed reader still has open. It goes with the job.
            with suppress(OSError):
                (self.store.folder(job.id) / name).unlink()

    def _delete_expired(self) -> None:
        while not self._stopping.wait(min(_CLEANUP_SECONDS, self._scorer.limits.job_seconds)):
            with suppress(ResourceError):
                for job in self.store.expired():
                    self.store.delete(job.id)
