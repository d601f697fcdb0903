"""Rows that are read in several passes: their reader's warnings, and a check for changes."""

import logging
import zlib
from abc import ABC, abstractmethod
from array import array
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple, Protocol, TypeVar

from qmds_eval.common.text import abridge
from qmds_eval.common.warnings import ScoreWarning
from qmds_metrics.batch import Columns
from qmds_metrics.errors import InputError
from qmds_metrics.example import Example

T = TypeVar("T")

_LOGGER = logging.getLogger("qmds_eval")


class Warn(Protocol):
    """Takes a reader's warning. Those with one `code` and `message` are reported together."""

    def __call__(self, code: str, message: str, detail: str = "", ids: Iterable[str] = ()) -> None:
        """Note a warning; `detail` is what differs between its cases, such as a file's name."""


class ReaderWarnings:
    """Collects a reader's warnings, each once however often the rows are read."""

    def __init__(self) -> None:
        self._cases: dict[tuple[str, str], tuple[dict[str, None], dict[str, None]]] = {}

    def add(self, code: str, message: str, detail: str = "", ids: Iterable[str] = ()) -> None:
        """Note a warning. See `Warn`."""
        details, known_ids = self._cases.setdefault((code, message), ({}, {}))
        details.update({detail: None} if detail else {})
        known_ids.update(dict.fromkeys(ids))

    def __iter__(self) -> Iterator[ScoreWarning]:
        for (code, message), (details, ids) in self._cases.items():
            cases = f": {abridge(list(details))}" if details else ""
            yield ScoreWarning(code, message + cases, tuple(ids))


def log_warning(code: str, message: str, detail: str = "", ids: Iterable[str] = ()) -> None:
    """Log a warning at once, for a caller that has no result to put it in."""
    warnings = ReaderWarnings()
    warnings.add(code, message, detail, ids)
    _LOGGER.warning("warning: %s", *warnings)


class Block(NamedTuple):
    """A few rows, and the number of characters in their summaries, references and documents."""

    columns: Columns
    characters: int

    @classmethod
    def of(cls, columns: Columns) -> "Block":
        """Count the characters."""
        groups = chain(columns.get("references", ()), columns.get("documents", ()))
        texts = chain(filter(None, columns.get("summary", ())), *groups)
        return cls(columns, sum(map(len, texts)))


class Rows(ABC):
    """Rows that can be iterated more than once.

    Attributes:
        logs: Log the warnings after the first whole pass, since `list(rows)` would lose them.
    """

    logs = True

    @abstractmethod
    def read(self) -> Iterator[Example]:
        """Make one pass, without logging."""

    @property
    @abstractmethod
    def warnings(self) -> list[ScoreWarning]:
        """What was doubtful about the input. The list is complete after a whole pass."""

    def deferring_errors(self) -> "Rows":
        """Return these rows as the function of this name describes."""
        return self

    def blocks(self, max_rows: int) -> Iterator[Block] | None:
        """Start a pass that gives a few rows at a time, if that is quicker than iterating."""
        return None

    def __iter__(self) -> Iterator[Example]:
        return self._logging(self.read())

    def _logging(self, rows: Iterable[T]) -> Iterator[T]:
        yield from rows
        for warning in self.warnings if self.logs else ():
            _LOGGER.warning("warning: %s", warning)
        self.logs = False


def unlogged(rows: Iterable[Example]) -> Iterable[Example]:
    """Stop rows from logging their warnings, for a caller that reports them itself."""
    if isinstance(rows, Rows):
        rows.logs = False
    return rows


def deferring_errors(rows: Iterable[Example]) -> Iterable[Example]:
    """Return rows in which a broken column is no error until something needs it.

    The caller must then call `require` on an example or a batch for each part that it uses.
    """
    return rows.deferring_errors() if isinstance(rows, Rows) else rows


class ChangeCheck:
    """Refuses a pass over `name` whose rows are not those of the passes before it.

    A result goes back to its input for the texts, and must not pair its scores with other ones.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._checksums = array("L")
        self._is_whole = False

    def __call__(self, rows: Iterable[Example]) -> Iterator[Example]:
        """Pass the rows through."""
        count = 0
        for count, row in enumerate(rows, 1):
            checksum = _checksum(row)
            if count > len(self._checksums) and not self._is_whole:
                self._checksums.append(checksum)
            elif count > len(self._checksums) or self._checksums[count - 1] != checksum:
                raise changed(self._name)
            yield row
        if count < len(self._checksums):
            raise changed(self._name)
        self._is_whole = True


def changed(name: str) -> InputError:
    """Return the error for an input that is no longer what was scored."""
    return InputError(
        f"{name} has changed since it was first read, and its earlier rows are still needed. "
        "Give each run an input of its own, or score list(qe.read_examples(INPUT))."
    )


def _checksum(row: Example) -> int:
    # The repr of any other field could hold its address, which differs from pass to pass.
    plain = {key: each for key, each in row.fields.items() if isinstance(each, str | int | float)}
    rest = (row.id, row.system, row.summary, row.query, row.content_units, row.ratings, row.scores)
    labels = row.document_ids + row.document_titles
    texts = (repr((rest, plain, len(row.references))), *row.references, *row.documents, *labels)
    return zlib.crc32("\0".join(texts).encode(errors="surrogatepass"))
