"""Citation recall and precision, as ALCE defines them, and whether the markers name a document."""

import math
from collections.abc import Collection, Iterable, Mapping
from itertools import chain
from types import MappingProxyType
from typing import Literal, NamedTuple, TypedDict

import numpy as np
from typing_extensions import override

from qmds_metrics.arrays import Floats
from qmds_metrics.batch import Batch
from qmds_metrics.metric import Column, Need
from qmds_metrics.models.model import Head
from qmds_metrics.models.nli import infer
from qmds_metrics.query._analysis import Analysis
from qmds_metrics.query._claim_metric import ClaimMetric
from qmds_metrics.query._sources import vectors_of
from qmds_metrics.query._support import (
    explain_claim,
    gather_evidence,
    pairs_of,
    support_features,
    verdict,
)
from qmds_metrics.text.claims import cited_documents

_COLUMNS = ("citations.recall", "citations.precision", "citations.valid")

Fault = Literal["no-such-document", "not-supporting", "not-needed"]


class BadCitation(TypedDict):
    """A marker's label as it was written, the document that it names from 0, and its fault."""

    label: str
    document: int | None
    fault: Fault


class CitedClaim(NamedTuple):
    """A claim by its index, and the document that each of its labels names, if any."""

    claim: int
    cited: dict[str, int | None]

    @property
    def documents(self) -> set[int]:
        """The documents that it cites."""
        return {each for each in self.cited.values() if each is not None}


class Citations(ClaimMetric):
    """Whether an answer's citation markers name documents, and those support what it claims."""

    name = "citations"
    agreement = "reimplementation"
    citation = "After Gao, Yen, Yu and Chen (2023), ALCE, EMNLP"
    inapplicable = MappingProxyType(dict.fromkeys(_COLUMNS, "nothing-to-cite"))

    @override
    def outputs(self) -> tuple[Column, ...]:
        return tuple(map(Column, _COLUMNS))

    @property
    @override
    def needs(self) -> frozenset[Need]:
        return frozenset({"documents"})

    @property
    @override
    def heads(self) -> Mapping[str, Head]:
        return {"encoder": "sentence_encoder", "nli_model": "classifier"}

    @override
    def statistics(self, batch: Batch) -> Floats:
        scores = np.zeros((len(batch), len(_COLUMNS)))
        for analyses in self.analyses(batch):
            self._read_ahead([each for each in analyses.values() if each.claims])
            for row, analysis in analyses.items():
                if analysis.claims:
                    self.warn_of_limits(analysis)
                    scores[row] = self._score(analysis)
                elif analysis.abstains:
                    analysis.warn(
                        "nothing-to-cite", "The summary only abstains, so it has no score"
                    )
                    scores[row] = math.nan
                batch.explain(row, analysis.explanation)
        return scores

    def _read_ahead(self, analyses: Collection[Analysis]) -> None:
        """Run the models on several rows at once, to fill their batches."""
        vectors_of(self.loaded("encoder"), list(chain(*(each.sentences for each in analyses))))
        evidence = (
            gather_evidence(analysis, each.claim, each.documents)
            for analysis in analyses
            for each in cited_claims(analysis)
        )
        infer(self.loaded("nli_model"), pairs_of(list(filter(None, evidence))))

    def _score(self, analysis: Analysis) -> tuple[float, float, float]:
        claims = cited_claims(analysis)
        supported = [self._explain(analysis, each) for each in claims]
        faults = [each["fault"] for entry in analysis.entries for each in entry["bad_citations"]]
        if not (markers := sum(len(each.cited) for each in claims)):
            analysis.warn("no-citations", "The summary cites nothing, so it scores worst")
            return 0.0, 0.0, 0.0
        invalid = faults.count("no-such-document")
        return float(np.mean(supported)), 1 - len(faults) / markers, 1 - invalid / markers

    def _explain(self, analysis: Analysis, claim: CitedClaim) -> bool:
        """Fill in a claim's entry, and say whether the documents that it cites support it."""
        entry = analysis.entries[claim.claim]
        entry["verdict"], entry["unsupported"] = "unsupported" if claim.cited else "uncited", True
        if evidence := gather_evidence(analysis, claim.claim, claim.documents):
            (features,) = support_features(analysis, [evidence])
            entry.update(explain_claim(analysis, self.fitted, evidence, features))
        is_supported = not entry["unsupported"]
        entry["cited"] = sorted(claim.documents)
        entry["bad_citations"] = [
            BadCitation(label=label, document=document, fault=fault)
            for label, document in claim.cited.items()
            if (fault := self._fault(analysis, claim, document, is_supported))
        ]
        return is_supported

    def _fault(
        self, analysis: Analysis, claim: CitedClaim, document: int | None, is_supported: bool
    ) -> Fault | None:
        """A citation helps if it supports its claim alone, or if the others do not without it."""

        def suffice(documents: Iterable[int]) -> bool:
            if (evidence := gather_evidence(analysis, claim.claim, set(documents))) is None:
                return False
            return verdict(self.fitted, *support_features(analysis, [evidence])) == "supported"

        if document is None:
            return "no-such-document"
        if not is_supported:
            return "not-supporting"
        is_needless = not suffice([document]) and suffice(claim.documents - {document})
        return "not-needed" if is_needless else None


def cited_claims(analysis: Analysis) -> list[CitedClaim]:
    """Resolve the labels of each claim. Two labels for one document count once."""
    labels = list(dict.fromkeys(label for each in analysis.answer for label in each.citations))
    ids = [each.id for each in analysis.documents]
    named = dict(zip(labels, cited_documents(labels, ids, len(ids)), strict=True))
    found = []
    for index, claim in enumerate(analysis.claims):
        distinct = {x if named[x] is None else named[x]: x for x in reversed(claim.citations)}
        found.append(CitedClaim(index, {x: named[x] for x in reversed(distinct.values())}))
    return found
