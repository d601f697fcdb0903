"""The lead baseline."""

from typing_extensions import override

from qmds_reference.summarizers.parts.selection import Extractive, Selection
from qmds_reference.summarizers.task import Task


class Lead(Extractive):
    """Every document's first sentence, then every second one, and so on. It ignores the query."""

    name = "lead"
    summarizer_version = 2

    @override
    def choose(self, task: Task, selection: Selection) -> None:
        selection.fill(-task.documents.positions.astype(float))
