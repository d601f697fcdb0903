"""Builds the `qmds-eval` program from its commands, and turns errors into exit statuses."""

import atexit
import gc
import importlib
import logging
import os
import pkgutil
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer

from qmds_eval import __version__
from qmds_eval.cli import commands
from qmds_eval.cli.console import checked_streams, say
from qmds_eval.cli.parsing import CheckedGroup, expand_groups
from qmds_eval.cli.signals import stopping_on_signals
from qmds_metrics.errors import InputError, QmdsError

BAD_INPUT = 2
BROKEN_RUN = 3

# Any other command goes on when its reader has left: it has files to write, or a verdict to give.
_ONLY_PRINTING = ("dataset",)
# Rows come and go by the thousand, and each full collection walks all of Numba's objects as well.
_COLLECTION_THRESHOLDS = (5_000, 10, 100)


def build_app(first_argument: str | None = None) -> typer.Typer:
    """Assemble the program, or only as much of it as the first argument calls for."""
    app = typer.Typer(
        cls=CheckedGroup,
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    app.callback()(_program)
    # Building the commands' options takes time, and the list of commands shows none of them.
    listing_only = first_argument == "--help"
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [first_argument] if first_argument in names else names:
        module = importlib.import_module(f"{commands.__name__}.{name}")
        if isinstance(module.command, typer.Typer):
            group = typer.Typer(help=module.command.info.help) if listing_only else module.command
            app.add_typer(group, name=name)
        elif listing_only:
            app.command(name, help=module.command.__doc__)(lambda: None)
        else:
            settings = getattr(module, "CONTEXT_SETTINGS", None)
            app.command(name, context_settings=settings)(expand_groups(module.command))
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the program and exit."""
    if arguments is None:
        # The last collection would only walk Numba's objects, for a quarter of a second.
        atexit.register(gc.freeze)
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    with stopping_on_signals(), checked_streams() as (out, err), _process_settings():
        out.exit_if_unread = bool(arguments) and arguments[0] in _ONLY_PRINTING
        status = _run(arguments)
        out.exit_if_unread = False
        sys.stdout.flush()
        if out.error:
            status = _fail(f"Cannot write standard output: {out.error.strerror}.", BROKEN_RUN)
        sys.stderr.flush()
    # A run whose warnings were lost is no success.
    sys.exit(status or (BROKEN_RUN if err.error else 0))


def _run(arguments: list[str]) -> int | str | None:
    """Run a command, and return the exit status."""
    try:
        build_app(arguments[0] if arguments else None)(arguments, prog_name="qmds-eval")
    except SystemExit as stop:
        # Typer gives status 1, that of a failed gate, for any EOFError or broken connection.
        if isinstance(cause := stop.__context__, typer.Abort | BrokenPipeError) and stop.code == 1:
            return _report_crash(cause.__cause__ or cause)
        return stop.code
    except InputError as error:
        return _fail(str(error), BAD_INPUT)
    except QmdsError as error:
        return _fail(str(error), BROKEN_RUN)
    except Exception as error:
        return _report_crash(error)
    return 0


@contextmanager
def _process_settings() -> Iterator[None]:
    """Print log messages and tune the garbage collector, and restore both afterwards."""
    logger = logging.getLogger("qmds_eval")
    earlier, thresholds = (logger.handlers, logger.propagate), gc.get_threshold()
    logger.handlers, logger.propagate = [_StderrHandler()], False
    gc.set_threshold(*_COLLECTION_THRESHOLDS)
    try:
        yield
    finally:
        logger.handlers, logger.propagate = earlier
        gc.set_threshold(*thresholds)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"qmds-eval {__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Evaluate summaries. Start with: qmds-eval demo

    Exit status: 0 done, 1 a gate or verification failed, 2 bad input or usage, 3 a resource is
    missing or the run broke.
    """


def _fail(message: str, status: int) -> int:
    say(f"error: {message}")
    return status


def _report_crash(error: BaseException) -> int:
    if os.environ.get("QMDS_EVAL_DEBUG"):
        traceback.print_exception(error)
        return BROKEN_RUN
    cause = f"{type(error).__name__}: {error}"
    return _fail(f"The run broke ({cause}). Set QMDS_EVAL_DEBUG=1 for the traceback.", BROKEN_RUN)


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())
