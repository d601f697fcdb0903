"""Citation recall and precision, as ALCE defines them, and whether the markers name a document."""

import math
from collections.abc import Mapping
from functools import partial
from itertools import chain
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from typing_extensions import override

from qmds_metrics.arrays import Floats
from qmds_metrics.batch import Batch
from qmds_metrics.metric import Column, Need
from qmds_metrics.models.model import Head
from qmds_metrics.models.nli import infer
from qmds_metrics.query._analysis import Analysis, BadCitation, Evidence, Fault
from qmds_metrics.query._claim_metric import ClaimMetric
from qmds_metrics.query._sources import vectors_of
from qmds_metrics.query._support import (
    explain_claim,
    gather_evidence,
    pairs_of,
    support_features,
    verdict,
)
from qmds_metrics.text.markers import cited_documents

_COLUMNS = ("citations.recall", "citations.precision", "citations.valid")


class CitedClaim(NamedTuple):
    """A claim with its citations.

    Attributes:
        cited: The document that each of its labels names, if any.
        documents: Those documents.
        evidence: What they have for the claim, if they have any text.
    """

    cited: dict[str, int | None]
    documents: set[int]
    evidence: Evidence | None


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
            claims = self._read_ahead(analyses)
            for row, analysis in analyses.items():
                if analysis.claims:
                    self.warn_of_limits(analysis)
                    scores[row] = self._score(analysis, claims[row])
                elif analysis.abstains:
                    analysis.warn(
                        "nothing-to-cite", "The summary only abstains, so it has no score"
                    )
                    scores[row] = math.nan
                else:
                    self.warn_of_no_claims(batch, row)
                batch.explain(row, analysis.explanation)
        return scores

    def _read_ahead(self, analyses: Mapping[int, Analysis]) -> dict[int, list[CitedClaim]]:
        """Return each row's claims. The models run on all rows at once, to fill their batches."""
        sentences = chain(*(each.sentences for each in analyses.values()))
        vectors_of(self.loaded("encoder"), list(sentences))
        claims = {row: cited_claims(analysis) for row, analysis in analyses.items()}
        evidence = [each.evidence for each in chain(*claims.values()) if each.evidence]
        infer(self.loaded("nli_model"), pairs_of(evidence))
        return claims

    def _score(self, analysis: Analysis, claims: list[CitedClaim]) -> tuple[float, float, float]:
        supported = [self._explain(analysis, index, each) for index, each in enumerate(claims)]
        faults = [each["fault"] for entry in analysis.entries for each in entry["bad_citations"]]
        if not (markers := sum(len(each.cited) for each in claims)):
            analysis.warn("no-citations", "The summary cites nothing, so it scores worst")
            return 0.0, 0.0, 0.0
        invalid = faults.count("no-such-document")
        return float(np.mean(supported)), 1 - len(faults) / markers, 1 - invalid / markers

    def _explain(self, analysis: Analysis, index: int, claim: CitedClaim) -> bool:
        """Fill in a claim's entry, and say whether the documents that it cites support it."""
        entry = analysis.entries[index]
        entry["verdict"], entry["unsupported"] = "unsupported" if claim.cited else "uncited", True
        if claim.evidence:
            (features,) = support_features(analysis, [claim.evidence])
            entry.update(explain_claim(analysis, self.fitted, claim.evidence, features))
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
        if document is None:
            return "no-such-document"
        if not (is_supported and claim.evidence):
            return "not-supporting"
        suffice = partial(self._suffice, analysis, claim.evidence.claim)
        others = claim.documents - {document}
        return "not-needed" if others and not suffice({document}) and suffice(others) else None

    def _suffice(self, analysis: Analysis, index: int, documents: set[int]) -> bool:
        if (evidence := gather_evidence(analysis, index, documents)) is None:
            return False
        return verdict(self.fitted, *support_features(analysis, [evidence])) == "supported"


def cited_claims(analysis: Analysis) -> list[CitedClaim]:
    """Resolve the labels of each claim. Two labels for one document count once."""
    labels = list(dict.fromkeys(label for each in analysis.answer for label in each.citations))
    ids = [each.id for each in analysis.documents]
    named = dict(zip(labels, cited_documents(labels, ids, len(ids)), strict=True))
    found = []
    for index, claim in enumerate(analysis.claims):
        cited: dict[str, int | None] = {}
        documents: set[int] = set()
        for label in claim.citations:
            if (document := named[label]) not in documents:
                cited[label] = document
            if document is not None:
                documents.add(document)
        found.append(CitedClaim(cited, documents, gather_evidence(analysis, index, documents)))
    return found
