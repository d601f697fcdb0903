"""The file in which a study keeps each summary for a later run."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from qmds_metrics.errors import ResourceError


class JournalEntry(NamedTuple):
    """One summary.

    Attributes:
        summary: Its text, before it is cut to the limit.
        seconds: The time that it took, with any training.
        warnings: The summarizer's message for each warning code.
        fingerprint: Identifies the model behind an endpoint, when the summary was written.
    """

    summary: str
    seconds: float
    warnings: dict[str, str]
    fingerprint: str


class Journal:
    """An append-only file of summaries, each under a digest of everything that determined it.

    Attributes:
        path: The file. Trained models are stored beside it.
        entries: The summaries so far, by key.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries: dict[str, JournalEntry] = {}
        content = path.read_bytes() if path.exists() else b""
        self._ends_mid_line = content[-1:] not in (b"", b"\n")
        for line in content.splitlines():
            # A line that was left half written is skipped, and its summary is made again.
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                row = json.loads(line)
                if isinstance(row["summary"], str):
                    self.entries[row["key"]] = JournalEntry(
                        row["summary"],
                        float(row["seconds"]),
                        {code: str(text) for code, text in dict(row.get("warnings", {})).items()},
                        str(row.get("fingerprint", "")),
                    )

    def add(self, key: str, entry: JournalEntry) -> None:
        """Keep a summary."""
        line = json.dumps({"key": key, **entry._asdict()})
        try:
            with self.path.open("a", encoding="utf-8", newline="") as file:
                file.write(f"\n{line}\n" if self._ends_mid_line else f"{line}\n")
        except OSError as error:
            raise ResourceError(f"Cannot write {self.path}: {error.strerror}.") from error
        self._ends_mid_line = False
        self.entries[key] = entry
