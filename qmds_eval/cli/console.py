"""Standard output and error: messages, progress bars, and writes that cannot fail unnoticed."""

import errno
import io
import os
import select
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

from typing_extensions import override

from qmds_eval.common.text import printable


def say(message: str) -> None:
    """Print a message to standard error."""
    print(printable(message), file=sys.stderr)


def show_warnings(warnings: Iterable[object]) -> None:
    """Print each warning on its own line."""
    for warning in warnings:
        say(f"warning: {warning}")


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None] | None]:
    """Give a callback that draws a bar, or `None` when standard error is not a terminal.

    A long run's rate and time left go beside the bar, or else in an occasional line.
    """
    from qmds_eval.scoring.progress import LogLines, displayed_by

    if not sys.stderr.isatty():
        with displayed_by(LogLines()):
            yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn

    # Rich's own estimate of the time left would count the rows that the cache answers.
    columns = "{task.description}", BarColumn(), TaskProgressColumn(), "{task.fields[outlook]}"
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(title, total=None, outlook="")
    with bar, displayed_by(lambda estimate: bar.update(task, outlook=estimate.outlook)):
        yield lambda done, total: bar.update(task, completed=done, total=total)


class CheckedStream(io.RawIOBase):
    """Wraps a standard stream. If a write fails, it records the error and discards later writes.

    Python's unbuffered streams ignore a short write, and Typer turns a closed pipe into status 1.

    Attributes:
        text: The text stream to print to.
        error: Why a write failed. A reader that closes its pipe is no failure.
        exit_if_unread: End the program with status 0 when the reader closes its pipe.
    """

    def __init__(self, stream: TextIO | None) -> None:
        self.error: OSError | None = None
        self.exit_if_unread = False
        self._discarding = False
        self._raw: Any = None
        self.text: TextIO
        if stream is None:  # The program was started with this descriptor closed.
            self.text = io.TextIOWrapper(self, "utf-8", "backslashreplace")
        elif isinstance(stream, io.TextIOWrapper):
            stream.flush()
            self._raw = getattr(stream.buffer, "raw", stream.buffer)
            self.text = io.TextIOWrapper(
                self,
                # Files and pipes get UTF-8 whatever the locale; a terminal gets what it can show.
                stream.encoding if stream.isatty() else "utf-8",
                "backslashreplace",
                line_buffering=stream.line_buffering,
                write_through=stream.write_through,
            )
        else:
            self.text = stream

    @property
    def name(self) -> str:
        """What `TextIOWrapper` calls the stream."""
        return str(getattr(self._raw, "name", ""))

    @property
    @override
    def closed(self) -> bool:
        return bool(self._raw and self._raw.closed)

    @override
    def writable(self) -> bool:
        return True

    @override
    def isatty(self) -> bool:
        return bool(self._raw and self._raw.isatty())

    @override
    def fileno(self) -> int:
        return int(self._raw.fileno()) if self._raw else super().fileno()

    @override
    def write(self, data: Any) -> int:
        try:
            if not self._discarding:
                self._write_all(memoryview(data))
        except BrokenPipeError:
            self._discarding = True
            if self.exit_if_unread:
                sys.exit(0)
        except OSError as error:
            self._discarding, self.error = True, error
        return len(data)

    def _write_all(self, rest: memoryview) -> None:
        while rest:
            if self._raw is None:
                raise OSError(errno.EBADF, os.strerror(errno.EBADF))
            if (written := self._raw.write(rest)) is None:  # A non-blocking pipe is full.
                select.select([], [self._raw], [])
            else:
                rest = rest[written:]


@contextmanager
def checked_streams() -> Iterator[tuple[CheckedStream, CheckedStream]]:
    """Redirect standard output and standard error through a `CheckedStream` each."""
    out = CheckedStream(sys.stdout)
    # Whoever closed standard error wants no messages.
    err = CheckedStream(sys.stderr or io.StringIO())
    with redirect_stdout(out.text), redirect_stderr(err.text):
        yield out, err
