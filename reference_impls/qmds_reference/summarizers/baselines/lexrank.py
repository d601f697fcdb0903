"""Query-biased LexRank (Otterbacher, Erkan and Radev, 2005)."""

from typing_extensions import override

from qmds_metrics.arrays import Floats
from qmds_metrics.options import option
from qmds_reference.summarizers.parts.graph import biased_lexrank
from qmds_reference.summarizers.parts.selection import Ranking
from qmds_reference.summarizers.task import Task


class LexRank(Ranking):
    """A random walk over similar sentences that keeps returning to those like the query."""

    name = "lexrank"
    summarizer_version = 2

    bias: float = option(0.7, "The chance of a return at each step", minimum=0.01, maximum=1)

    @override
    def rank(self, task: Task) -> Floats:
        terms = task.documents.terms
        return biased_lexrank(terms.vectors, terms.cosines(task.query), self.bias)
