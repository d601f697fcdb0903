"""A file that can be read repeatedly as bytes or text, whether it is plain, gzipped or a pipe."""

import codecs
import errno
import gzip
import io
import os
import shutil
import sys
import tempfile
import threading
import weakref
import zlib
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path, PurePath
from typing import IO, Any, TextIO, cast

from qmds_eval.inputs.passes import Warn, changed, log_warning
from qmds_metrics.errors import InputError, ResourceError
from qmds_metrics.files import PathLike

STANDARD_INPUT = "-"
MAX_ROW_CHARACTERS = 128_000_000
MAX_EXPANSION = 500
FREE_EXPANDED_BYTES = 256 << 20

_CHUNK_BYTES = 1 << 17
_HEAD_CHARACTERS = 1 << 16
_BYTE_ORDER_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((codecs.BOM_UTF8,), "utf-8"),
)
_UTF_FORMS = ["utf_8", "utf_16_le", "utf_16_be", "utf_32_le", "utf_32_be"]
_SAMPLE_BYTES = 1 << 16
_ASSUMED = "Text that is not UTF-8 was read as Windows-1252 (--encoding confirms or corrects that)"


class InputFile:
    """One input file. `-` is standard input, which like any pipe is copied to a nameless file.

    Every reading gives the same content, or else an error: a result goes back to its file for the
    rows' texts, and must not pair its scores with those of a later run.

    Attributes:
        name: What messages call it.
        suffix: Its extension in lower case, leaving out `.gz`.
        warn: Takes the warnings about it.
    """

    def __init__(
        self,
        path: PathLike,
        encoding: str | None = None,
        warn: Warn = log_warning,
        stream: IO[bytes] | None = None,
    ) -> None:
        """With a `stream`, that is read, and `path` only names it."""
        piped = path == STANDARD_INPUT
        self.name = "stdin" if piped else os.fspath(path)
        self.suffix = PurePath(self.name.lower().removesuffix(".gz")).suffix
        self._given_encoding, self.warn = encoding, warn
        self._copy: _PipeCopy | None = None
        self._first_stamp: tuple[int, int] | None = None
        with self._explaining_errors():
            self._path = Path(path).absolute()
            if piped or stream:
                self._copy = _PipeCopy(stream or sys.stdin.buffer, self.name)
            elif not self._path.is_file():
                with self._path.open("rb") as pipe:
                    self._copy = _PipeCopy(pipe, self.name)

    @cached_property
    def encoding(self) -> str:
        """The encoding of the text. Finding it takes one pass over the bytes."""
        return _find_encoding(self._chunks, self.name, self._given_encoding, self.warn)

    @cached_property
    def head(self) -> str:
        """The start of the text, for telling its format."""
        with self.open_text() as text:
            return text.read(_HEAD_CHARACTERS)

    @property
    def line_end(self) -> str:
        """The last character of a line: CR in a file that has no LF, otherwise LF."""
        return "\r" if "\r" in self.head and "\n" not in self.head else "\n"

    @contextmanager
    def open_bytes(self) -> Iterator[IO[bytes]]:
        """Open the content, unpacked if it is gzipped."""
        with self._explaining_errors(), self._open() as file:
            zipped = file.peek(2).startswith(b"\x1f\x8b")
            yield cast("IO[bytes]", gzip.GzipFile(fileobj=file)) if zipped else file
            if not self._copy:
                self._require_unchanged()

    @contextmanager
    def open_text(self, newline: str = "") -> Iterator[TextIO]:
        """Open the text, past any byte-order mark. Line ends are left as they are."""
        encoding = self.encoding
        with self.open_bytes() as file, io.TextIOWrapper(file, encoding, newline=newline) as text:
            if text.read(1) != "\ufeff":
                text.seek(0)
            yield text

    def lines(self, newline: str = "") -> Generator[str, None, None]:
        """Yield the lines with their ends: `newline`, or by default any of LF, CRLF and CR."""
        with self.open_text(newline) as text:
            for number, line in enumerate(iter(partial(text.readline, MAX_ROW_CHARACTERS), ""), 1):
                if len(line) == MAX_ROW_CHARACTERS:
                    raise self.row_too_long(number)
                yield line

    def row_too_long(self, line: int) -> InputError:
        """Return the error for a row that is past the limit."""
        return InputError(
            f"{self.name}:{line}: the row is past the limit of {MAX_ROW_CHARACTERS:,} characters."
        )

    def check_expansion(self, size: int) -> None:
        """Refuse compressed content that unpacks to a size that no real data would."""
        stored = self._copy.size if self._copy else self._path.stat().st_size
        if size > max(FREE_EXPANDED_BYTES, MAX_EXPANSION * stored):
            raise InputError(
                f"{self.name}: it expands to more than {MAX_EXPANSION} times its size, which is "
                "the limit. If you trust it, save it uncompressed."
            )

    def _open(self) -> io.BufferedReader:
        if self._copy:
            return io.BufferedReader(_CopyReader(self._copy))
        self._require_unchanged()
        return self._path.open("rb")

    def _require_unchanged(self) -> None:
        status = self._path.stat()
        stamp = (status.st_size, status.st_mtime_ns)
        self._first_stamp = self._first_stamp or stamp
        if stamp != self._first_stamp:
            raise changed(self.name)

    def _chunks(self) -> Iterator[bytes]:
        with self.open_bytes() as file:
            while chunk := file.read(_CHUNK_BYTES):
                self.check_expansion(file.tell())
                yield chunk

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{self.name}: the gzip data is damaged ({error}).") from error
        except UnicodeDecodeError as error:
            raise InputError(f"{self.name}: the file changed while it was being read.") from error
        except OSError as error:
            raise InputError(f"Cannot read {self.name:.200}: {error.strerror or error}.") from error


def decode(data: bytes, name: str) -> str:
    """Decode a whole file, without its byte-order mark. `name` is for messages."""
    return data.decode(_find_encoding(lambda: iter([data]), name)).removeprefix("\ufeff")


def _find_encoding(
    chunks: Callable[[], Iterator[bytes]],
    name: str,
    encoding: str | None = None,
    warn: Warn = log_warning,
) -> str:
    """Return an encoding that decodes every byte: a UTF form or, with a warning, Windows-1252.

    Each call of `chunks` starts at the first byte. A given `encoding` is only checked, and a
    byte-order mark overrides it.
    """
    head = next(chunks(), b"")[:_SAMPLE_BYTES]
    stated = next((each for marks, each in _BYTE_ORDER_MARKS if head.startswith(marks)), None)
    stated = stated or (encoding and _checked_name(encoding))
    if not stated and b"\0" in head and not (stated := _detect(head, _UTF_FORMS)):
        raise InputError(f"{name}: this is not text, nor a gzip, xlsx or Parquet file.")
    line = _first_bad_line(chunks, stated or "utf-8")
    if line is None:
        return stated or "utf-8"
    if stated or not _is_western(chunks()) or _first_bad_line(chunks, "cp1252"):
        raise InputError(
            f"{name}:{line}: the text is not valid {stated or 'UTF-8'}. "
            "Save it as UTF-8, or name its encoding with --encoding."
        )
    warn("assumed-encoding", _ASSUMED, name)
    return "cp1252"


def _detect(sample: bytes, candidates: list[str]) -> str | None:
    from charset_normalizer import from_bytes

    match = from_bytes(sample, cp_isolation=candidates).best()
    return None if match is None else match.encoding


def _is_western(chunks: Iterable[bytes]) -> bool:
    """Judge by the lines that are not ASCII, wherever they are: the others would hide them."""
    sample = b""
    for chunk in chunks:
        sample += b"".join(line for line in chunk.splitlines(True) if not line.isascii())
        if len(sample) > _SAMPLE_BYTES:
            break
    # UTF-8 with a few damaged bytes decodes as Windows-1252 too, into rubbish.
    beyond_ascii = [each for each in sample.decode(errors="replace") if not each.isascii()]
    if 2 * beyond_ascii.count("\ufffd") <= len(beyond_ascii):
        return False
    return _detect(sample, ["cp1252"]) is not None


def _checked_name(encoding: str) -> str:
    try:
        "a".encode(encoding)  # Unlike codecs.lookup, this refuses codecs such as zlib.
    except (LookupError, ValueError):
        raise InputError(f"Unknown encoding {encoding!r}. Try utf-8, cp1252 or gb18030.") from None
    return encoding


def _first_bad_line(chunks: Callable[[], Iterator[bytes]], encoding: str) -> int | None:
    with suppress(UnicodeError):  # Counting lines takes longer than decoding, and is rarely needed.
        deque(codecs.iterdecode(chunks(), encoding), maxlen=0)
        return None
    line = 1
    try:
        for text in codecs.iterdecode(chunks(), encoding):
            line += text.count("\n")
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].count(b"\n")
    return line


class _PipeCopy:
    """A pipe's content, in a nameless file that the system deletes when the process ends."""

    def __init__(self, pipe: IO[bytes], name: str) -> None:
        self._lock = threading.Lock()
        try:
            self._file = tempfile.TemporaryFile(prefix="qmds-eval-")  # noqa: SIM115
            weakref.finalize(self, self._file.raw.close)
            shutil.copyfileobj(pipe, self._file)
            self._file.flush()
        except OSError as error:
            raise ResourceError(
                f"Cannot copy {name} to a temporary file: {error.strerror}. "
                "Set TMPDIR to a writable folder with enough room."
            ) from error
        self.size = self._file.tell()

    def read_into(self, buffer: Any, position: int) -> int:
        with self._lock:
            self._file.seek(position)
            return self._file.readinto(buffer)


class _CopyReader(io.RawIOBase):
    """Reads a copy at a position of its own, since several readings may be under way."""

    def __init__(self, copy: _PipeCopy) -> None:
        self._copy, self._position = copy, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._copy.size)[whence]
        if position < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        count = self._copy.read_into(buffer, self._position)
        self._position += count
        return count
