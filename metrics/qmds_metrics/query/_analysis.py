"""What the qualities share about one summary, and the explanation that they fill in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple, NotRequired, TypedDict

import numpy as np

from qmds_metrics.arrays import Floats, Vectors, unit_length
from qmds_metrics.errors import ResourceError
from qmds_metrics.models.cache import VectorCache
from qmds_metrics.models.model import Model
from qmds_metrics.models.nli import Pair, infer
from qmds_metrics.query._sources import (
    Content,
    Document,
    Sources,
    prepare,
    relevant_content,
    vectors_of,
)
from qmds_metrics.text.claims import Sentence
from qmds_metrics.text.sentences import Splitter
from qmds_metrics.text.statements import Statement, as_statements
from qmds_metrics.text.tables import stop_words

ANSWER_MODEL = "cross-encoder/qnli-electra-base"
ANSWER_CACHE = VectorCache(8 * 2**20)

# The model is too sure of itself on questions that have more than one answer.
_ANSWER_TEMPERATURE = 2


class Passage(TypedDict):
    """Some sentences of a source. `document` counts from 0; it may have an `id` and a `title`."""

    document: int
    text: str
    id: NotRequired[str]
    title: NotRequired[str]


Fault = Literal["no-such-document", "not-supporting", "not-needed"]


class BadCitation(TypedDict):
    """A marker's label as it was written, the document that it names from 0, and its fault."""

    label: str
    document: int | None
    fault: Fault


class ClaimExplanation(TypedDict, total=False):
    """One claim of the summary. A key is there only if the column behind it was computed.

    Attributes:
        text: The sentence, without markup; always there.
        claim: What was checked, if that differs, such as a list item with its lead-in.
        verdict: `supported`, `unsupported` or `contradicted`; in `citations`, also `uncited`.
        support: How well the evidence supports it, on 0-1.
        unsupported: Whether the verdict is any other than `supported`.
        evidence: The passage of the closest document that it was checked against.
        other_evidence: The passages of other documents that were read with that.
        answers: From `relevance`: the chance that it answers the query.
        contradicted_by: From `synthesis`: a passage of another document that says otherwise.
        repeats: From `non_redundancy`: the index, from 0, of the earlier claim that it repeats.
        cited: From `citations`: the documents that it cites, from 0.
        bad_citations: From `citations`: each marker that is at fault.
    """

    text: str
    claim: str
    verdict: str
    support: float
    unsupported: bool
    evidence: Passage
    other_evidence: list[Passage]
    answers: float
    contradicted_by: Passage | None
    repeats: int | None
    cited: list[int]
    bad_citations: list[BadCitation]


class MissedContent(Passage):
    """Relevant content that the summary lacks.

    Attributes:
        weight: Its share of all the relevant content, on 0-1.
        documents: Every document that says it.
    """

    weight: float
    documents: list[int]


class Explanation(TypedDict, total=False):
    """Why a summary scored as it did: `result.explanations["qfocus"][row]`, as plain data.

    Attributes:
        sentences: The summary's claims, in order; always there.
        abstentions: The sentences that refuse, or say that the sources do not say; always there.
        filler: The sentences that claim nothing, such as headings; always there.
        missed: From `coverage`: the most important content that was left out, in order of weight.
        padding: From `overall`: the share of the words that echo the query or are pasted.
    """

    sentences: list[ClaimExplanation]
    abstentions: list[str]
    filler: list[str]
    missed: list[MissedContent]
    padding: float


class Evidence(NamedTuple):
    """The sentences of the sources that a claim is checked against.

    Attributes:
        claim: The claim's index in the analysis.
        origin: The sentence that is closest to it.
        sentences: All of them, in the documents' order.
        pair: What the entailment model reads, unless the claim is a copy of its origin.
    """

    claim: int
    origin: int
    sentences: list[int]
    pair: Pair | None


@dataclass(eq=False)
class Analysis:
    """A summary with its query and documents. Each part is computed when it is first asked for.

    Attributes:
        answer: All the sentences of the summary.
        query: `None` for a generic summary.
        documents: The sources. After an empty retrieval there are none, and so no `sources`.
        model: Loads the model that an option of the metric names.
        warn: Flags the row, given a code and a message.
        splitter: The version of the rules that split the documents.
        evidence: For each claim, from all the documents, once `all_evidence` has gathered it.
    """

    answer: list[Sentence]
    query: Statement | None
    documents: tuple[Document, ...]
    model: Callable[[str], Model]
    warn: Callable[[str, str], None]
    splitter: Splitter = 2
    evidence: list[Evidence] | None = None

    @cached_property
    def claims(self) -> list[Sentence]:
        """The sentences that claim something."""
        claims = [each for each in self.answer if each.kind == "claim"]
        statements = as_statements([each.claim for each in claims])
        return [each for each, its in zip(claims, statements, strict=True) if its.words]

    @cached_property
    def sentences(self) -> list[Statement]:
        """What is judged: the claims or, if there are none, the abstentions."""
        texts = [each.claim for each in self.claims] or self._texts("abstention")
        return as_statements(texts)

    @property
    def abstains(self) -> bool:
        """Whether the summary abstains before it claims anything."""
        kinds = (each.kind for each in self.answer if each.kind != "filler")
        return next(kinds, None) == "abstention"

    @cached_property
    def entries(self) -> list[ClaimExplanation]:
        """What has been found out about each of `sentences`."""
        entries = [ClaimExplanation(text=each.text) for each in self.claims or self.sentences]
        for entry, each in zip(entries, self.claims, strict=False):
            if each.claim != each.text:
                entry["claim"] = each.claim
        return entries

    @cached_property
    def explanation(self) -> Explanation:
        """What has been found out so far."""
        return Explanation(
            sentences=self.entries if self.claims else [],
            abstentions=self._texts("abstention"),
            filler=self._texts("filler"),
        )

    def _texts(self, kind: str) -> list[str]:
        return [each.text for each in self.answer if each.kind == kind]

    @cached_property
    def words(self) -> list[str]:
        """The words of the whole summary."""
        return [word for sentence in self.sentences for word in sentence.words]

    @property
    def looks_english(self) -> bool:
        """Whether the summary is in Latin letters, and has English function words if it is long."""
        words = self.words
        latin = sum(word[0] < "\u0250" for word in words) / len(words)
        common = sum(len(word) > 1 and word in stop_words("nltk") for word in words) / len(words)
        return latin > 0.5 and (len(words) < 20 or common > 0.1)

    @cached_property
    def vectors(self) -> Vectors:
        """Each sentence's unit vector."""
        return vectors_of(self.model("encoder"), self.sentences)

    @cached_property
    def lengths(self) -> Floats:
        """Each sentence's number of words."""
        return np.array([len(each.words) for each in self.sentences], np.float64)

    @cached_property
    def echoes(self) -> list[bool]:
        """Whether each sentence says nothing but what the query does."""
        return [bool(each.terms) and each.terms <= self.query_terms for each in self.sentences]

    @property
    def query_terms(self) -> frozenset[str]:
        """The terms of the query, if there is one."""
        return self.query.terms if self.query else frozenset()

    @cached_property
    def subject(self) -> Vectors:
        """The unit vector of the query or, without one, of the topic."""
        if not self.query:
            return self.sources.topic if self.documents else unit_length(self.vectors.mean(axis=0))
        vector: Vectors = vectors_of(self.model("encoder"), [self.query])[0]
        return vector

    @cached_property
    def on_topic(self) -> Floats:
        """Each sentence's cosine with the subject, or 0 if that is negative."""
        return ramp(self.vectors @ self.subject, 0, 1)

    @cached_property
    def answer_vectors(self) -> Vectors:
        """Each sentence's unit vector, or zeros for an echo."""
        return np.where(np.array(self.echoes)[:, None], np.float32(0), self.vectors)

    @cached_property
    def answer_terms(self) -> frozenset[str]:
        """The terms of the sentences that are not echoes."""
        pairs = zip(self.sentences, self.echoes, strict=True)
        return frozenset(term for sentence, echo in pairs if not echo for term in sentence.terms)

    @cached_property
    def texts(self) -> tuple[str, ...]:
        """Each document's text, after its title."""
        return tuple(f"{x.title}\n\n{x.text}" if x.title else x.text for x in self.documents)

    @cached_property
    def sources(self) -> Sources:
        """The documents, split and indexed."""
        return prepare(self.model("encoder"), self.documents, self.splitter)

    @cached_property
    def similarity(self) -> Vectors:
        """The cosine of each sentence with each sentence of the sources."""
        return self.vectors @ self.sources.vectors.T

    @cached_property
    def closeness(self) -> Floats:
        """The mean of `similarity` and the share of a sentence's terms that the other has."""
        shared = np.array([self.sources.share(each.terms) for each in self.sentences])
        return (shared + self.similarity) / 2

    @cached_property
    def origins(self) -> list[int]:
        """For each sentence, the closest sentence of the sources, if there are any."""
        return [stable_argmax(row) for row in self.closeness] if self.documents else []

    @cached_property
    def content(self) -> Content:
        """The content of the documents that a summary should cover."""
        return relevant_content(self.model("encoder"), self.documents, self.query, self.splitter)

    def infer(self, pairs: Sequence[Pair]) -> Floats:
        """Return the entailment model's log-probabilities."""
        return infer(self.model("nli_model"), pairs, self.warn)

    def answering(self, pairs: Sequence[Pair]) -> Floats:
        """Return the chance that each text answers the query that it is paired with."""
        model = self.model("answer_model")
        if model.network.config.num_labels != 1:
            name = model.checkpoint.name
            raise ResourceError(f"{name} cannot serve as answer_model, which gives a single score.")
        logits = np.array(ANSWER_CACHE.cached(model, pairs, Model.classify_pairs), np.float64)
        chances: Floats = (1 + np.tanh(logits[:, 0] / _ANSWER_TEMPERATURE / 2)) / 2
        return chances

    def passage(self, sentences: Sequence[int]) -> Passage:
        """Quote some sentences of one document, given in its order."""
        known, number = self.sources.sentences, int(self.sources.document[sentences[0]])
        parts = [known[sentences[0]].text]
        for before, each in pairwise(sentences):
            parts += [" " if each == before + 1 else " … ", known[each].text]
        passage, document = Passage(document=number, text="".join(parts)), self.documents[number]
        if document.id:
            passage["id"] = document.id
        if document.title:
            passage["title"] = document.title
        return passage


def stable_argmax(scores: Floats) -> int:
    """Return the index of the highest score, or of the first that equals it up to rounding."""
    return int(np.argmax(scores > scores.max() - 5e-5))


def ramp(values: Floats | Vectors, low: float, high: float) -> Floats:
    """Map `low` to 0 and `high` to 1, and clip to that range."""
    return np.clip((values.astype(np.float64) - low) / (high - low), 0, 1)
