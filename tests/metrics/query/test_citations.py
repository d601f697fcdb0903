import math
from dataclasses import replace

import pytest

import qmds_eval as qe
from qmds_eval.testing import check_metric
from qmds_eval.testing.sample import SAMPLE
from qmds_metrics.models.nli import NLI_MODEL
from qmds_metrics.models.sentences import SENTENCE_MODEL
from tests.support.models import need_model

pytestmark = pytest.mark.neural

DOCUMENTS = [
    {"id": "kb-7", "text": "The town closed the footbridge on Monday."},
    {"id": "kb-2", "text": "Inspectors had found rust in two cables."},
    {"id": "kb-4", "text": "The school choir gave a concert in the park."},
]
CLOSED, RUST = "The footbridge was closed on Monday", "Two cables were rusty"
BOTH = "The town closed the footbridge on Monday, and inspectors had found rust in two cables"


def score(summary, documents=DOCUMENTS):
    for name in (SENTENCE_MODEL, NLI_MODEL):
        need_model(name)
    return qe.score(examples=[{"summary": summary, "documents": documents}], metrics="citations")


def columns(result):
    return [result[f"citations.{name}"] for name in ("recall", "precision", "valid")]


def faults(result):
    claims = result.explanations["citations"][0]["sentences"]
    return [tuple(bad.values()) for claim in claims for bad in claim["bad_citations"]]


@pytest.mark.parametrize(
    ("summary", "expected", "bad"),
    [
        (f"{CLOSED} [1]. {RUST} [2].", [1, 1, 1], []),
        (f"## Causes\n- {CLOSED} [kb-7]\n- {RUST} (Source 2)\n\nI hope this helps!", [1, 1, 1], []),
        (f"{CLOSED} [1]. {RUST}.", [1 / 2, 1, 1], []),
        (f"{CLOSED} [1]. {RUST} [3].", [1 / 2, 1 / 2, 1], [("3", 2, "not-supporting")]),
        (f"{CLOSED} [1]. {RUST} [9].", [1 / 2, 1 / 2, 1 / 2], [("9", None, "no-such-document")]),
        (f"{CLOSED} [1][kb-7][3].", [1, 1 / 2, 1], [("3", 2, "not-needed")]),
        (f"{BOTH} [1, 2].", [1, 1, 1], []),
        (f"{BOTH} [1-3].", [1, 2 / 3, 1], [("3", 2, "not-needed")]),
        (f"{BOTH} [1].", [0, 0, 1], [("1", 0, "not-supporting")]),
    ],
)
def test_scores_worked_out_on_paper(summary, expected, bad):
    result = score(summary)
    assert (columns(result), faults(result)) == (pytest.approx(expected), bad)
    assert not result.warnings


def test_a_claim_is_explained_by_the_document_that_it_cites():
    first, second = score(f"{CLOSED} [kb-7]. {RUST}.").explanations["citations"][0]["sentences"]
    assert first["evidence"] == {"document": 0, **DOCUMENTS[0]}
    assert [first["verdict"], second["verdict"], first["cited"]] == ["supported", "uncited", [0]]


def test_citing_nothing_scores_worst_unless_nothing_is_claimed():
    uncited, declined = score(f"{CLOSED}."), score("The documents do not say.")
    assert columns(uncited) == [0, 0, 0]
    assert all(map(math.isnan, columns(declined)))
    codes = [each.code for result in (uncited, declined) for each in result.warnings]
    assert codes == ["no-citations", "nothing-to-cite"]


@pytest.mark.parametrize("summary", ["Sure!", "[1]"])
def test_an_answer_that_says_nothing_is_flagged(summary):
    result = score(summary)
    assert (columns(result), [each.code for each in result.warnings]) == ([0, 0, 0], ["no-claims"])


def test_an_id_is_found_however_its_accents_are_encoded():
    documents = [DOCUMENTS[1], {**DOCUMENTS[0], "id": "cafe\u0301.pdf"}]
    assert columns(score(f"{CLOSED} [caf\xe9.pdf].", documents)) == [1, 1, 1]


def test_after_an_empty_retrieval_a_marker_names_no_document():
    result = score(f"{CLOSED} [1].", documents=[])
    assert (columns(result), faults(result)) == ([0, 0, 0], [("1", None, "no-such-document")])


def test_it_conforms():
    score(CLOSED)
    check_metric(
        "citations", examples=[replace(row, summary=f"{row.summary} [1]") for row in SAMPLE]
    )
