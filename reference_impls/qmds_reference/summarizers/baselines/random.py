"""The random baseline."""

import numpy as np
from typing_extensions import override

from qmds_reference.summarizers.documents import text_digest
from qmds_reference.summarizers.parts.selection import Extractive, Selection
from qmds_reference.summarizers.task import Task


class Random(Extractive):
    """Sentences drawn at random."""

    name = "random"
    summarizer_version = 2

    @override
    def choose(self, task: Task, selection: Selection) -> None:
        # Each task gets a draw of its own, whatever was summarized before it.
        stream = int(text_digest([task.query, *task.documents.texts]), 16)
        selection.fill(np.random.default_rng([task.seed, stream]).random(len(selection.available)))
