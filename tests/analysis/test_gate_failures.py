"""What a failed gate says: the question, the claim and the reason."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import qmds_eval as qe
from qmds_eval.analysis.gate.faults import faults_in
from qmds_eval.testing import assert_gate
from qmds_metrics.models.nli import NLI_MODEL
from tests.benchmarks.rag_gate import RULES, SPEC, reformatted, with_false_sentences
from tests.support.models import MINILM, need_model
from tests.support.scored_rows import HOSTILE

PASSAGE = {"document": 1, "text": "Two cables rusted."}
EXPLANATION = {
    "sentences": [
        {"text": "It closed.", "verdict": "supported", "support": 0.9, "unsupported": False},
        {
            **{"text": "It is long.", "verdict": "unsupported", "support": 0.1},
            **{"unsupported": True, "evidence": PASSAGE, "repeats": 0, "answers": 0.2},
            "bad_citations": [{"label": "2", "fault": "not-supporting"}],
        },
        {
            **{"text": "None rusted.", "verdict": "contradicted", "support": 0.2},
            **{"unsupported": True, "evidence": {**PASSAGE, "id": "kb-2"}, "answers": 0.1},
            "contradicted_by": PASSAGE,
            "bad_citations": [{"label": "9", "fault": "no-such-document"}],
        },
    ],
    "abstentions": ["I cannot say why."],
    "missed": [PASSAGE],
}


@pytest.mark.parametrize(
    ("column", "claim", "reason"),
    [
        ("qfocus.supported", "None rusted.", 'contradicted by document kb-2: "Two cables rusted."'),
        ("qfocus.consistency", "None rusted.", "contradicted by document kb-2"),
        ("qfocus.overall", "None rusted.", "contradicted by document kb-2"),
        ("qfocus.synthesis", "None rusted.", "contradicted by document 2"),
        ("qfocus.relevance", "It is long.", "0.20"),
        ("qfocus.non_redundancy", "It is long.", 'repeats "It closed."'),
        ("qfocus.coverage", None, 'leaves out document 2: "Two cables rusted."'),
        ("qfocus.abstained", "I cannot say why.", "declines"),
        ("citations.recall", "None rusted.", "contradicted"),
        ("citations.precision", "It is long.", "[2] does not support it"),
        ("citations.valid", "None rusted.", "[9] names no document"),
    ],
)
def test_each_column_names_its_own_fault(column, claim, reason):
    first = faults_in(column, EXPLANATION)[0]
    assert first.claim == claim and reason in first.reason


class Reasoned(qe.Metric):
    name = "reasoned"

    def outputs(self):
        return (qe.Column("reasoned"),)

    def statistics(self, batch):
        scores = {"good": 1, "bad": 0, "refused": np.nan}
        for row, example in enumerate(batch):
            batch.explain(row, {"reason": example.fields["why"]})
            if example.summary == "refused":
                batch.warn(row, "unreadable-judgment", "The judge refused")
        return np.array([scores[summary] for summary in batch.summaries])


def judged(*summaries, why="It invents a date."):
    rows = [
        {"id": f"q{n}", "query": f"Question {n}?", "summary": summary, "why": why}
        for n, summary in enumerate(summaries)
    ]
    return qe.score(examples=rows, metrics=Reasoned())


def test_every_output_has_the_question_and_the_reason():
    result = judged("good", "bad")
    verdict = qe.gate(result, pass_rate="reasoned>=1")
    with pytest.raises(AssertionError) as raised:
        assert_gate(result, pass_rate="reasoned>=1")
    junit = ElementTree.fromstring(verdict.render("junit")).find(".//failure").text
    for text in (str(raised.value), junit, *map(verdict.render, ("table", "markdown", "html"))):
        assert "Question 1?" in text and "It invents a date." in text
    assert json.loads(verdict.render("json"))["failures"] == [
        {
            **{"system": "system", "column": "reasoned", "check": verdict.checks[0].title},
            **{"id": "q1", "row": 1, "score": 0, "baseline": None, "question": "Question 1?"},
            **{"summary": "bad", "claim": None, "reason": "It invents a date."},
        }
    ]


def test_an_unscored_row_is_shown_with_its_cause():
    (failure,) = qe.gate(judged("good", "refused", why=""), minimum={"reasoned": 0}).failures
    assert (failure.id, failure.reason) == ("q1", "[unreadable-judgment] The judge refused")


def test_an_example_that_fails_several_checks_is_shown_once():
    rules = {"minimum": {"reasoned": 0.9}, "pass_rate": "reasoned>=1"}
    verdict = qe.gate(judged("good", "bad"), **rules)
    assert len(verdict.failures) == 2 and verdict.render().count("Question 1?") == 1


def test_a_row_that_fails_only_a_pass_rate_has_no_baseline_cell():
    before, after = judged(*["good"] * 3, "bad"), judged(*["bad"] * 4)
    rules = {"no_regression": "reasoned", "mode": "strict", "pass_rate": "reasoned>=1"}
    table = qe.gate(after, baseline=before, **rules).tables()[1]
    cells = {row[0].text: [x.text for x in row[1:4]] for row in table.cells}
    assert cells["q0"] == ["1.0000", "0.0000", "-1.0000"] and cells["q3"] == ["", "0.0000", ""]


def test_failures_of_one_input_are_told_apart_by_their_runs():
    rows = [{"id": "q", "run": run, "scores": {"m": run}} for run in (1, 2, 3)]
    table = qe.gate(rows, pass_rate="m>=3").tables()[1]
    assert [row[:2] for row in table.rows] == [("q", "1"), ("q", "2")]


def test_a_reason_stays_text():
    verdict = qe.gate(judged("bad", why=HOSTILE), pass_rate="reasoned>=1")
    assert "\x1b" not in verdict.render() and "<script>" not in verdict.render("markdown")
    assert "<script>" in ElementTree.fromstring(verdict.render("junit")).find(".//failure").text


@pytest.mark.neural
def test_false_sentences_stop_a_rag_system_and_a_new_format_does_not(shared):
    need_model(MINILM), need_model(NLI_MODEL)
    rows = qe.read_examples(shared / "data/rag/ragtruth_qa.jsonl.gz")
    rows = [replace(row, system="rag") for row in {row.id: row for row in rows}.values()]
    rows = sorted(rows, key=lambda row: len(row.summary))[10:20]
    baseline = qe.score(examples=rows, metrics=SPEC)
    assert qe.gate(list(map(reformatted, rows)), baseline=baseline, **RULES)
    damaged, planted = with_false_sentences(rows, share=0.8, seed=0)
    verdict = qe.gate(damaged, baseline=baseline, **RULES)
    assert not verdict
    named = [each for each in verdict.failures if each.claim == planted[each.id]]
    assert named and all(each.question and "document" in each.reason for each in named)
