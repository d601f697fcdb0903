"""`judge=nli`: finds content units in a summary, by an entailment model and by shared terms."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from typing_extensions import override

from qmds_metrics.batch import Batch
from qmds_metrics.human._judged import ENDPOINT_OPTIONS, MODEL_JUDGED, JudgedMetric, JudgeInput
from qmds_metrics.models.model import Head, Model
from qmds_metrics.models.neural import NeuralMetric, WholeTextMetric
from qmds_metrics.models.nli import CONTRADICTION, ENTAILMENT, NEUTRAL, Pair, infer
from qmds_metrics.models.weights import Features, Weights
from qmds_metrics.text.sentences import Splitter
from qmds_metrics.text.statements import Statement, as_statements, split_statements
from qmds_metrics.text_options import SplittingMetric

# On single short facts it follows the raters better than QFocus's larger model does.
JUDGE_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"

FEATURES = {
    "presence": {"overlap": 0.01, "best_overlap": 0.01, "entailment": 0.01, "contradiction": -0.25}
}
"""Each feature, with a bound that fixes its weight's sign and least magnitude."""

# With less overlap than this, a unit is seldom present and not worth the model's time.
_LEAST_OVERLAP = 0.2
_LEAST_GAIN = 0.1


class NliJudgedMetric(SplittingMetric, JudgedMetric, WholeTextMetric):
    """A judged metric whose criteria are facts, which a summary can entail."""

    @override
    def validate(self) -> None:
        if self.judge == "nli":
            self.refuse(*ENDPOINT_OPTIONS, unless="judge is a URL")
            self.settle(model=self.model or JUDGE_MODEL)
            NeuralMetric.validate(self)
        else:
            self.refuse("device", "precision", "special_tokens", unless="judge=nli")
            super().validate()

    @property
    @override
    def splits_sentences(self) -> bool:
        return self.judge is not None

    @property
    @override
    def heads(self) -> Mapping[str, Head]:
        return {"model": "classifier"} if self.judge == "nli" else {}

    @override
    def resources(self) -> Mapping[str, str]:
        if self.judge != "nli":
            return super().resources()
        weights = default_weights().digest
        return {**NeuralMetric.resources(self), "judged_by": "model", "weights": weights}

    @override
    def judgments(self, batch: Batch, items: Sequence[Sequence[JudgeInput]]) -> list[list[float]]:
        if self.judge != "nli":
            return super().judgments(batch, items)
        evidence = [
            gather_evidence(summary, [item.criterion for item in of_row], self.splitter)
            for summary, of_row in zip(batch.summaries, items, strict=True)
        ]
        # All rows are read together, to fill the batches. Each then finds its answers cached.
        infer(self.loaded(), [each.pair for each in chain(*evidence) if each])
        return [self._judge_row(batch, row, of_row) for row, of_row in enumerate(evidence)]

    def _judge_row(self, batch: Batch, row: int, evidence: list["Evidence | None"]) -> list[float]:
        warn = partial(batch.warn, row)
        warn("model-judged", MODEL_JUDGED)
        if self.model != JUDGE_MODEL:
            warn("uncalibrated-model", f"The weights were fitted for {JUDGE_MODEL}")
        found = unit_features(self.loaded(), evidence, warn)
        return [presence(default_weights(), features) for features in found]


class Evidence(NamedTuple):
    """The part of a summary that may express one unit.

    Attributes:
        pair: The one or two sentences with most of the unit's terms, and the unit.
        overlap: The share of its terms that are in the summary.
        best_overlap: The share in the best sentence.
    """

    pair: Pair
    overlap: float
    best_overlap: float


@cache
def default_weights() -> Weights:
    """Return the weights that `qmds-eval fit pyramid` made."""
    refit = "qmds-eval fit pyramid --public DATA --out FILE"
    return Weights.read(Path(__file__).with_name("pyramid_weights.json"), FEATURES, refit)


def gather_evidence(
    summary: str, units: Sequence[str], splitter: Splitter = 2
) -> list[Evidence | None]:
    """Match each unit with the summary. A term counts for less the more units share it."""
    sentences, claims = split_statements(summary, splitter), as_statements(units)
    frequencies = Counter(term for claim in claims for term in _terms(claim))
    return [_evidence(sentences, claim, frequencies) for claim in claims]


def unit_features(
    model: Model,
    evidence: Sequence[Evidence | None],
    warn: Callable[[str, str], None] | None = None,
) -> list[Features | None]:
    """Ask the model about each unit for which the summary has some evidence."""
    answers = iter(infer(model, [each.pair for each in evidence if each], warn).tolist())
    return [each and _features(each, next(answers)) for each in evidence]


def presence(weights: Weights, features: Features | None) -> float:
    """Return the probability that raters would find a unit."""
    return weights.probability("presence", features) if features else 0.0


def _features(evidence: Evidence, answer: list[float]) -> Features:
    return {
        "overlap": evidence.overlap,
        "best_overlap": evidence.best_overlap,
        "entailment": answer[ENTAILMENT] - answer[NEUTRAL],
        "contradiction": answer[CONTRADICTION] - answer[NEUTRAL],
    }


def _terms(claim: Statement) -> frozenset[str]:
    return claim.terms or frozenset(claim.words)


def _evidence(
    sentences: Sequence[Statement], claim: Statement, frequencies: Counter[str]
) -> Evidence | None:
    def share(terms: frozenset[str]) -> float:
        found = sum(1 / frequencies[term] for term in sorted(_terms(claim) & terms))
        return found and found / sum(1 / frequencies[term] for term in sorted(_terms(claim)))

    held = [each.terms if claim.terms else frozenset(each.words) for each in sentences]
    overlap = share(frozenset().union(*held))
    if overlap <= _LEAST_OVERLAP:
        return None
    best = max(range(len(held)), key=lambda index: share(held[index]))
    gains = [share(terms - held[best]) for terms in held]
    chosen = {best, gains.index(max(gains))} if max(gains) > _LEAST_GAIN else {best}
    premise = " ".join(sentences[index].plain for index in sorted(chosen))
    return Evidence((premise, claim.plain), overlap, share(held[best]))
