"""How kernels are compiled: cached on disk, and free of the GIL so that threads overlap."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile a function over plain arrays on its first call."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    try:
        # Numba caches beside the source, or in the user's cache folder if that is read-only.
        compiled.enable_caching()
    except RuntimeError:
        _notice.can_cache = False
    return cast(F, compiled)


def leaf(function: F, **options: Any) -> F:
    """Compile a helper that kernels call often and that makes no array.

    It skips the reference counting that would cost more than its work. `options` are Numba's.
    """
    compiler = numba.njit(_nrt=False, no_cpython_wrapper=True, error_model="numpy", **options)
    return cast(F, compiler(function))


def reordering_leaf(function: F) -> F:
    """Compile a `leaf` whose float arithmetic may be reordered and fused, so that it vectorizes."""
    return leaf(function, fastmath={"reassoc", "contract"})


def inlined(function: F) -> F:
    """Compile a small helper into the kernels that call it."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))


@intrinsic  # type: ignore[untyped-decorator]
def bit_length(_context: Any, word: Any) -> Any:
    """Inside a kernel, `int.bit_length` of an unsigned 64-bit word."""

    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        zeros = builder.ctlz(arguments[0], arguments[0].type.__class__(1)(0))
        return builder.sub(zeros.type(64), zeros)

    return numba.int64(numba.uint64), generate


@intrinsic  # type: ignore[untyped-decorator]
def bit_count(_context: Any, word: Any) -> Any:
    """Inside a kernel, `int.bit_count` of an unsigned 64-bit word."""

    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(numba.uint64), generate


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the one pause that a new installation makes."""

    can_cache = True
    given = False

    def on_start(self, started: Any) -> None:
        if self.given or not started.data["dispatcher"].py_func.__module__.startswith("qmds_"):
            return
        self.given = True
        afterwards = (
            "Later runs reuse it."
            if self.can_cache
            else "No folder is writable to keep it in; set NUMBA_CACHE_DIR to one."
        )
        logging.getLogger("qmds_eval").warning(
            "Compiling the scoring code for this machine, which takes some seconds. %s", afterwards
        )

    def on_end(self, ended: Any) -> None:
        pass


_notice = _CompileNotice()
event.register("numba:compile", _notice)
