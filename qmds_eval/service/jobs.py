"""Runs the jobs in a store, in background threads."""

import math
import threading
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from qmds_eval.analysis.compare.compare import compare
from qmds_eval.analysis.scoreboard import Scoreboard
from qmds_eval.analysis.sources import Unscored
from qmds_eval.common.warnings import refuse_warnings
from qmds_eval.results.result import Result
from qmds_eval.scoring.progress import Estimate
from qmds_eval.service.errors import HttpError, as_http_error
from qmds_eval.service.job_outputs import OUTPUTS, write_outputs
from qmds_eval.service.job_store import Job, JobStore
from qmds_eval.service.monitoring import log, log_failure
from qmds_eval.service.scorer import Scorer
from qmds_eval.service.uploads import ReadOptions, Upload
from qmds_metrics.errors import InputError, ResourceError
from qmds_metrics.example import Example
from qmds_metrics.metric import Metric

_THREADS = 2
# A job that brings the service down must not do so for ever.
_MAX_ATTEMPTS = 5
_CLEANUP_SECONDS = 60


class _Interrupted(Exception):
    """The job was cancelled, or the service is stopping."""


class Jobs:
    """Queues of jobs, kept apart by whether they run a model and whether they have one row."""

    def __init__(self, store: JobStore, scorer: Scorer) -> None:
        self.store = store
        self._scorer = scorer
        self._pools = {x: ThreadPoolExecutor(_THREADS) for x in product((False, True), repeat=2)}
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
        self._pools[job.slow, job.settings.get("single", False)].submit(self._run, job)

    def status(self, job: Job) -> dict[str, Any]:
        """Return what a client is told about a job."""
        progress = self._progress.get(job.id, {"done": job.work or 0, "total": job.work})
        told = {name: getattr(job, name) for name in ("id", "state", "error", "expires")}
        asked = {name: job.settings.get(name) for name in ("name", "metrics", "baseline")}
        asked |= {name: job.settings.get(name, False) for name in ("single", "compare")}
        asked["documents"] = job.settings.get("documents", True)
        return told | asked | dict.fromkeys(("estimate", "stage", "rows", "rows_done")) | progress

    def delete(self, job: Job) -> None:
        """Stop a job if it is unfinished, and remove it."""
        self._progress.pop(job.id, None)
        self.store.delete(job.id)

    def _run(self, job: Job) -> None:
        try:
            self._check_interrupted(job)
            self.store.update(job.id, state="running", attempts=job.attempts + 1)
            self._end(job, state="done", work=self._work(job))
        except _Interrupted:
            self.store.update(job.id, state="queued", attempts=job.attempts)
        except Exception as error:
            if job.id in self._progress:
                self._fail(job, as_http_error(error))
        finally:
            if self._progress.pop(job.id, None) is None:  # It may have written since its deletion.
                self.store.delete(job.id)

    def _upload(self, job: Job) -> Upload:
        return Upload(self.store.folder(job.id), ReadOptions.among(job.settings))

    def _work(self, job: Job) -> int:
        """Do all that a job asks for, and return its rows times its metrics."""
        if job.attempts >= _MAX_ATTEMPTS:
            raise ResourceError(f"The service died {job.attempts} times while running this job.")
        settings, metrics = job.settings, self._scorer.metrics(job.settings["metrics"])
        self._check_interrupted(job)["stage"] = "reading"
        rows = self._upload(job).rows()
        self._check_limits(job, rows, metrics)
        checkpoint = partial(self._check_interrupted, job)
        outcome: Scoreboard
        if settings.get("compare"):
            source = Unscored(rows, partial(self._score, job), self._scorer.allowed.build)
            pairing = {name: settings[name] for name in ("baseline", "shared_ids")}
            outcome = replace(compare(source, metrics, **pairing), checkpoint=checkpoint)
            if settings["strict"]:
                refuse_warnings(outcome.warnings, settings["accept"])
        else:
            outcome = Scoreboard(self._score(job, rows, metrics), checkpoint=checkpoint)
        documents = settings.get("documents", True)
        write_outputs(self._upload(job), outcome, checkpoint, documents=documents)
        return len(outcome.result.ids) * len(metrics)

    def _check_limits(self, job: Job, rows: Iterable[Example], metrics: Sequence[Metric]) -> None:
        limits, systems = self._scorer.limits, set()
        for count, row in enumerate(limits.checked(rows, metrics), 1):
            limits.require("job_rows", count, "The job")
            if count > 1 and job.settings.get("single"):
                raise InputError("With single=true, a job takes one row.")
            systems.add(row.system)
            self._check_interrupted(job)["rows"] = count
        if job.settings.get("compare"):
            every_pair = job.settings["baseline"] is None
            pairs = math.comb(len(systems), 2) if every_pair else len(systems) - 1
            limits.require("tests", pairs * len(metrics), "The comparison")

    def _score(self, job: Job, examples: Iterable[Example], metrics: Sequence[Metric]) -> Result:
        slow = sum(metric.slow for metric in metrics) or len(metrics)

        def progress(done: int, total: int) -> None:
            # The quick metrics run first, and take next to none of the time.
            rows_done = max(0, total // len(metrics) - math.ceil((total - done) / slow))
            counts = {"done": done, "total": total, "rows_done": rows_done}
            self._check_interrupted(job).update(counts, estimate=None)

        def show(estimate: Estimate) -> None:
            self._check_interrupted(job)["estimate"] = estimate._asdict()

        self._check_interrupted(job).update(stage="scoring", rows_done=0)
        # The cache is what lets a job resume, so without a shared one it has its own.
        scorer = replace(self._scorer, cache=self._scorer.cache or self.store.folder(job.id))
        strict, accept = job.settings["strict"], job.settings.get("accept", ())
        result = scorer.score(
            examples, metrics, strict=strict, accept=accept, progress=progress, show=show
        )
        self._check_interrupted(job).update(stage="reporting", estimate=None)
        return replace(result, warnings=self._upload(job).warnings_for_client(result.warnings))

    def _check_interrupted(self, job: Job) -> dict[str, Any]:
        """Raise if the job was deleted or the service is stopping; else return its progress."""
        progress = self._progress.get(job.id)
        if progress is None or self._stopping.is_set():
            raise _Interrupted
        return progress

    def _fail(self, job: Job, failure: HttpError) -> None:
        message = self._upload(job).for_client(str(failure))
        # This leaves no part of a result, and on a full disk makes room to record the failure.
        self._remove(job, *OUTPUTS.values())
        try:
            self._end(job, state="failed", error=HttpError(failure.code, message).to_dict())
        except ResourceError as error:
            log_failure(error)

    def _end(self, job: Job, **outcome: Any) -> None:
        self.store.update(job.id, expires=time.time() + self._scorer.limits.job_seconds, **outcome)
        self._remove(job)
        # Only the start of the id is logged, because the whole id gives access to the job.
        log("job", job=job.id[:8], state=outcome["state"])

    def _remove(self, job: Job, *outputs: str) -> None:
        """Remove a job's upload, and any outputs that are named."""
        upload = self._upload(job)
        for path in (upload.path, *(upload.folder / name for name in outputs)):
            # Windows keeps a file that a failed reader still has open. It goes with the job.
            with suppress(OSError):
                path.unlink()

    def _delete_expired(self) -> None:
        while not self._stopping.wait(min(_CLEANUP_SECONDS, self._scorer.limits.job_seconds)):
            with suppress(ResourceError):
                for job in self.store.expired():
                    self.store.delete(job.id)
