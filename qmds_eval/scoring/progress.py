"""Tells the user the rate and the time left of a run that takes over a minute."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from time import monotonic
from typing import NamedTuple

from qmds_eval.scoring.workers import Finished, Task
from qmds_metrics.errors import InputError
from qmds_metrics.metric import Metric

_LONG_RUN_SECONDS = 60
_SHORTEST_SAMPLE_SECONDS = 10
_SECONDS_BETWEEN_LINES = 60
# The sizes are fixed, and not timed, since a model's rounding depends on the batch.
FIRST_BATCH_ROWS = (2, 4, 16)

_logger = logging.getLogger("qmds_eval.progress")


class Estimate(NamedTuple):
    """How a long run is going. `task` names what is running, such as the metrics."""

    task: str
    rows_left: int
    rows_per_second: float
    seconds_left: float

    @property
    def outlook(self) -> str:
        """The rate and the time left, in words."""
        rate, seconds = self.rows_per_second, self.seconds_left
        if rate < 1:
            speed = f"{1 / rate:,.1f} s a row"
        else:
            speed = f"{rate:,.{1 if rate < 100 else 0}f} rows a second"
        if seconds < 90:
            left = f"{math.ceil(seconds)} s"
        else:
            hours, minutes = divmod(round(seconds / 60), 60)
            left = f"{hours:,} h {minutes} min" if hours else f"{minutes} min"
        return f"{speed}, about {left} left"


Display = Callable[[Estimate], None]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


@contextmanager
def displayed_by(display: Display) -> Iterator[None]:
    """Within the block, send this thread's estimates to `display` in place of the log."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


class LogLines:
    """A `Display` that logs a plain line at once, and then about once a minute."""

    def __init__(self) -> None:
        self._due = -math.inf

    def __call__(self, estimate: Estimate) -> None:
        """Log the estimate, if a line is due."""
        if (now := monotonic()) >= self._due:
            self._due = now + _SECONDS_BETWEEN_LINES
            rows = f"{estimate.rows_left:,} row{'s' * (estimate.rows_left > 1)}"
            _logger.warning("%s: %s to go, %s", estimate.task, rows, estimate.outlook)


def default_display(*, log: bool = True) -> Display:
    """Return a display that defers to `displayed_by`, and otherwise logs if `log` is true."""
    lines = LogLines() if log else None

    def show(estimate: Estimate) -> None:
        if display := _display.get() or lines:
            display(estimate)

    return show


class Meter:
    """Measures a task's rate, and shows estimates once it is known to take over a minute.

    The rate is timed from the end of the first batch, which also waits for loading, compiling
    and a cluster's first worker. The minute counts from `started`, by default now.
    """

    def __init__(self, task: str, show: Display, started: float | None = None) -> None:
        self._task, self._show = task, show
        self._started = monotonic() if started is None else started
        self._first: tuple[float, float] | None = None
        self._long = False

    def update(self, done: float, total: float, metrics: Iterable[Metric] = ()) -> None:
        """Take the rows computed so far and in all, without those that are merely looked up.

        `metrics` are those that compute them, if that happens in this process.
        """
        now = monotonic()
        if self._first is None:
            self._first = (now, done) if done > 0 else None
            return
        seconds, rows = now - self._first[0], done - self._first[1]
        if rows <= 0 or seconds < _SHORTEST_SAMPLE_SECONDS:
            return
        left = (total - done) * seconds / rows
        self._long = self._long or now - self._started + left > _LONG_RUN_SECONDS
        if self._long and done < total:
            self._show(Estimate(self._task, math.ceil(total - done), rows / seconds, left))
            if any(map(_could_use_int8, metrics)):
                _suggest_int8()


def metered(
    finished: Iterable[Finished],
    rows: Mapping[str, int],
    show: Display,
    started: float,
    *,
    local: bool,
) -> Iterator[Finished]:
    """Pass tasks on as they finish. `rows` has the number that each metric must compute."""
    meter, done, total = Meter(", ".join(rows), show, started), 0, sum(rows.values())
    for task, measured in finished:
        yield task, measured
        done += len(task.rows) * len(measured)
        meter.update(done / len(rows), total / len(rows), task.metrics.values() if local else ())


def small_first(tasks: Iterable[Task], *, local: bool) -> Iterator[Task]:
    """Split up the first tasks, since a full batch of a slow metric can take many minutes."""
    sizes = list(FIRST_BATCH_ROWS)
    for task in tasks:
        # On a GPU, a full batch is soon done, and a small one is hardly quicker.
        if sizes and local and {None, "cpu"}.isdisjoint(map(_device, task.metrics.values())):
            sizes.clear()
        start, end = 0, len(task.rows)
        while sizes and end - start > 2 * sizes[0]:
            yield task.take(range(start, start + sizes[0]))
            start += sizes.pop(0)
        yield task.take(range(start, end)) if start else task


def _device(metric: Metric) -> str | None:
    """Return the device that a metric's models use in this process, or `None` if it has none."""
    if not metric.slow:
        return None
    from qmds_metrics.models.devices import choose_device
    from qmds_metrics.models.neural import NeuralMetric

    if not (isinstance(metric, NeuralMetric) and metric.heads):
        return None
    return choose_device(metric.device)


def _could_use_int8(metric: Metric) -> bool:
    try:
        return _device(metric) == "cpu" and metric.with_options(precision="int8") != metric
    except InputError:
        return False


@cache
def _suggest_int8() -> None:
    _logger.warning(
        "On a CPU, models run faster with the metric option precision=int8. It changes scores "
        "slightly, so it is part of the signature."
    )
