"""The adapter for summaries that are already written."""

import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from typing_extensions import override

from qmds_metrics.errors import InputError, unknown
from qmds_metrics.options import option
from qmds_reference.summarizers.parts.text_files import read_text
from qmds_reference.summarizers.summarizer import Summarizer
from qmds_reference.summarizers.task import Task


class Files(Summarizer):
    """Summaries by id, from JSON Lines with id and summary, or from a folder of ID.txt files."""

    name = "files"
    cacheable = False

    path: str = option("", "The file or folder; {dataset} is the set's name", external=True)
    of: str | None = option(None, "The system to take, where the rows hold several")

    @override
    def validate(self) -> None:
        if not self.path:
            raise InputError("files: name the summaries, as in files(path=outputs.jsonl).")

    @property
    @override
    def system(self) -> str:
        return self.label or self.of or self.name

    @override
    def write(self, task: Task) -> str:
        if not task.id:
            raise InputError("files looks summaries up by id, so it runs only in a study.")
        path = Path(self.path.replace("{dataset}", task.dataset))
        if path not in self._known:
            self._known[path] = self._read(path)
        if task.id not in self._known[path]:
            raise InputError(f"{path} has no summary with the id {task.id!r}.")
        return self._known[path][task.id]

    @cached_property
    def _known(self) -> dict[Path, dict[str, str]]:
        return {}

    def _read(self, path: Path) -> dict[str, str]:
        if path.is_dir():
            self.refuse("of", unless="path is a JSON Lines file")
            return {file.stem: read_text(file) for file in path.glob("*.txt")}
        systems: dict[str, dict[str, str]] = {}
        for line, system, row_id, summary in _rows(path):
            if row_id in systems.setdefault(system, {}):
                raise InputError(f"{path}:{line}: the id {row_id!r} is there twice.")
            systems[system][row_id] = summary
        if self.of is None and len(systems) > 1:
            raise InputError(f"{path} holds several systems. Set of= to one: {', '.join(systems)}.")
        if self.of is not None and self.of not in systems:
            raise unknown(f"system in {path}", self.of, systems)
        return systems[self.of] if self.of else next(iter(systems.values()), {})


def _rows(path: Path) -> Iterator[tuple[int, str, str, str]]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
            valid = isinstance(row["id"], str | int) and isinstance(row["summary"], str)
        except (ValueError, LookupError, TypeError, RecursionError):
            valid = False
        if not valid:
            raise InputError(f'{path}:{number}: expected {{"id": "...", "summary": "..."}}.')
        yield number, str(row.get("system", path.stem)), str(row["id"]), row["summary"]
