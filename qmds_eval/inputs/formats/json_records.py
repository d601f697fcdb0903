"""Reads JSON Lines and JSON arrays a row at a time, and the usual tables in one JSON object."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any, TextIO

from jiter import from_json

from qmds_eval.inputs.columns import BARE_TEXT, role_of
from qmds_eval.inputs.formats.input_file import MAX_ROW_CHARACTERS, InputFile
from qmds_eval.inputs.paths import getter
from qmds_eval.inputs.records import IsColumn, Record
from qmds_eval.inputs.tools.catalog import rows_in
from qmds_eval.inputs.values import to_list
from qmds_metrics.errors import InputError

_CHUNK_CHARACTERS = 1 << 16
_LONGEST_TOKEN = 16  # Other than a string or a number: -Infinity, or a pair of \u escapes.
# What may stand between values: space, comment lines, and the fences of text copied from a chat.
_GAP = r"(?:\s|(?:```|//|#)[^\r\n]*+)*+"
_ARRAY = re.compile(_GAP + r"\[")
# In JSON Lines, a list of texts is one row's references, and a list of messages is one chat.
_ARRAY_OF_ROWS = re.compile(_GAP + r'\[\s*\{(?!\s*"(role|from|content)")')
_skip_gap = re.compile(_GAP).match
_next_token = re.compile(r"[^\s\ufeff\x1a]").search
_record = partial(tuple.__new__, Record)  # Twice as fast as the constructor.


def read_json(
    file: InputFile, is_column: IsColumn, key: str | None, *, lines: bool
) -> Iterator[Record]:
    """Yield the rows of a file. Unless it is JSON `lines`, a lone object may be a whole table.

    `key` is the path to the list of rows in such an object.
    """
    with file.open_text() as text:
        stream = _Stream(file, text)
        if (_ARRAY_OF_ROWS if lines else _ARRAY).match(file.head):
            found = stream.array_items()
        else:
            found = stream.values()
            first = list(islice(found, 2))
            if not lines and len(first) == 1 and isinstance(first[0][1], dict):
                table, name = first[0][1], file.name
                if key is not None and (rows := _rows_at(key, table)):
                    table, name = {"rows": rows}, f"{name}[{key}]"
                yield from object_records(table, name, is_column)
                return
            found = chain(first, found)
        for origin, value in found:
            yield _record((origin, value if type(value) is dict else {BARE_TEXT: value}))


def object_records(table: Mapping[Any, Any], name: str, is_column: IsColumn) -> Iterator[Record]:
    """Read one mapping: a row, columns by name, rows or texts by id, or a wrapped list of rows."""
    for number, row in enumerate(_object_rows(table, name, is_column), 1):
        yield Record(f"{name}, row {number}", row)


def _object_rows(table: Mapping[Any, Any], name: str, is_column: IsColumn) -> list[dict[str, Any]]:
    if (rows := rows_in(table)) is not None:
        return rows
    known = [key for key in table if is_column(str(key))]
    if any(isinstance(table[key], str) and role_of(str(key)) != "system" for key in known):
        return [dict(table)]
    lists = {key: items for key, value in table.items() if (items := _items(value)) is not None}
    wrapped = [key for key, items in lists.items() if items and _are_rows(items)]
    if known and len(lists) == len(table) and wrapped != list(table):
        if len(set(map(len, lists.values()))) > 1:
            counts = ", ".join(f"{len(items)} in {key!r}" for key, items in lists.items())
            raise InputError(f"{name}: the columns have unequal counts: {counts}.")
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    if len(wrapped) > 1:
        raise InputError(
            f"{name}: there are several lists of rows ({wrapped}). Choose one with --sheet."
        )
    if wrapped:
        return lists[wrapped[0]]
    if known and _are_rows(list(table.values())):  # What pandas writes by default.
        labels = dict.fromkeys(chain.from_iterable(table.values()))
        return [{key: column.get(label) for key, column in table.items()} for label in labels]
    return [dict(table)] if known else [_with_id(key, value) for key, value in table.items()]


def _rows_at(key: str, table: Mapping[str, Any]) -> list[Any] | None:
    get = getter(key, table)
    rows = get(table) if get else None
    return rows if isinstance(rows, list) and _are_rows(rows) else None


def _items(value: Any) -> list[Any] | None:
    return list(value) if isinstance(value, range) else to_list(value)


def _are_rows(items: list[Any]) -> bool:
    return all(isinstance(item, dict) for item in items)


def _with_id(key: Any, value: Any) -> dict[str, Any]:
    return {"id": key, **value} if isinstance(value, dict) else {"id": key, BARE_TEXT: value}


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build an object. Left to itself, the parser would keep only the last value of a key."""
    if len(built := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"the key {key!r:.60} is repeated")
    return built


class _Stream:
    """Decodes values one after another, holding little more than the current one."""

    def __init__(self, file: InputFile, text: TextIO) -> None:
        self._file = file
        self._text = text
        self._decode = json.JSONDecoder(object_pairs_hook=_without_repeats).raw_decode
        self._buffer = ""
        self._position = 0
        self._line = 1
        self._counted = 0  # The position that `_line` is the line of.
        self._line_end = file.line_end

    def values(self) -> Iterator[tuple[str, Any]]:
        """Yield every value at the top level, with its place."""
        name, line = self._file.name, 0
        while self._peek():
            starts_line, line = self._line > line, self._line
            found = (starts_line and self._whole_lines()) or [self._value()]
            for number, value in enumerate(found, line):
                yield f"{name}:{number}", value

    def array_items(self) -> Iterator[tuple[str, Any]]:
        """Yield the items of the array that is the whole file, with their places."""
        self._expect("[")
        number = 0
        while self._peek() != "]":
            number += 1
            yield f"{self._file.name}:{self._line}, row {number}", self._value()
            if self._peek() != "]":
                self._expect(",")
        self._expect("]")
        if self._peek():
            raise self._error("there is more after the closing ]")

    def _peek(self) -> str:
        """Move to the next token and return its first character; nothing at the end."""
        while not (token := _next_token(self._buffer, self._position)):
            self._advance(len(self._buffer))
            if not self._read_more():
                return ""
        self._advance(token.start())
        return self._after_comments() if token[0] in "`/#" else token[0]

    def _after_comments(self) -> str:
        # Near the end of the buffer, a comment or its opening characters may be cut short.
        while self._gap_end() + _LONGEST_TOKEN > len(self._buffer) and self._read_more():
            pass
        self._advance(self._gap_end())
        return self._buffer[self._position : self._position + 1]

    def _gap_end(self) -> int:
        gap = _skip_gap(self._buffer, self._position)
        return gap.end() if gap else self._position

    def _expect(self, token: str) -> None:
        if (found := self._peek()) != token:
            raise self._error(f"expected {token!r}" if found else "the file ends before its ]")
        self._position += 1

    def _whole_lines(self) -> list[Any]:
        """Decode the buffer's next lines for as long as each is one value.

        jiter is the faster parser. Whatever it refuses is left to `_value`, which takes more,
        such as a value on several lines, and words the errors.
        """
        buffer, start, found = self._buffer, self._position, []
        with suppress(ValueError):
            while (end := buffer.find(self._line_end, start)) >= 0:
                line = buffer[start:end].encode()
                found.append(from_json(line, cache_mode="keys", catch_duplicate_keys=True))
                start = end + 1
        self._line += len(found)
        self._position = self._counted = start
        return found

    def _value(self) -> Any:
        while True:
            try:
                value, end = self._decode(self._buffer, self._position)
            except json.JSONDecodeError as error:
                near_end = error.pos + _LONGEST_TOKEN > len(self._buffer)
                cause = self._describe(error)
                if not (near_end or error.msg.startswith("Unterminated")) or not self._read_more():
                    raise self._error(cause) from error
            except InputError as error:
                raise self._error(str(error)) from None
            except (RecursionError, ValueError) as error:
                raise self._error("it is nested too deeply, or a number is too long") from error
            else:
                self._position = end
                return value

    def _advance(self, position: int) -> None:
        self._line += self._buffer.count(self._line_end, self._counted, position)
        self._position = self._counted = position

    def _read_more(self) -> bool:
        kept = self._buffer[self._position :]
        if len(kept) >= MAX_ROW_CHARACTERS:
            raise self._file.row_too_long(self._line)
        # Doubling keeps the work on a long value linear in its length.
        size = min(max(_CHUNK_CHARACTERS, len(kept)), MAX_ROW_CHARACTERS - len(kept))
        more = self._text.read(size)
        more += self._text.readline(_CHUNK_CHARACTERS)  # A cut row would be decoded twice.
        self._buffer, self._position, self._counted = kept + more, 0, 0
        return bool(more)

    def _describe(self, error: json.JSONDecodeError) -> str:
        line = self._line + self._buffer.count(self._line_end, self._position, error.pos)
        text = self._buffer[max(self._position, error.pos - 20) : error.pos + 20]
        place = "" if line == self._line else f" on line {line}"
        return f"{error.msg.removesuffix(' at').removesuffix(' starting')}{place}, near {text!r}"

    def _error(self, cause: str) -> InputError:
        return InputError(f"{self._file.name}:{self._line}: invalid JSON: {cause}.")
