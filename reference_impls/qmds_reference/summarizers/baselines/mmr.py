"""Maximal marginal relevance (Carbonell and Goldstein, 1998)."""

from typing_extensions import override

from qmds_metrics.options import option
from qmds_reference.summarizers.parts.selection import Extractive, Selection
from qmds_reference.summarizers.task import Task


class Mmr(Extractive):
    """Sentences like the query and unlike those already chosen, by TF-IDF cosine."""

    name = "mmr"
    summarizer_version = 2

    relevance: float = option(0.7, "The weight of relevance against novelty", minimum=0, maximum=1)

    @override
    def choose(self, task: Task, selection: Selection) -> None:
        terms = task.documents.terms
        selection.fill_by_mmr(terms.cosines(task.query), terms.cosines_with, self.relevance)
