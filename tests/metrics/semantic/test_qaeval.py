import pytest

import qmds_eval as qe
from qmds_eval.testing import check_metric
from qmds_metrics.example import Example
from qmds_metrics.models.parser import load_parser
from qmds_metrics.semantic import _questions
from qmds_metrics.semantic._questions import (
    QUESTION_CACHE,
    answer_phrases,
    find_answers,
    score_answer,
)
from tests.support.models import need_model, tiny_model

pytestmark = pytest.mark.neural

SMALL_T5 = "google/flan-t5-small"
REFERENCE = "Maria Lopez opened a bridge."


@pytest.fixture(scope="module")
def metric():
    need_model(qe.QaEval().reader)
    return qe.QaEval(generator=need_model(SMALL_T5), beams=1)


@pytest.fixture
def fixed_questions(monkeypatch):
    """Put known questions in place of the generator's; the last answer is not the reference's."""
    known = {
        "Maria Lopez": "Who opened a bridge?",
        "a bridge": "What did Maria Lopez open?",
        "Friday": "What is the capital of Peru?",
    }
    prompts = []

    def generate(batch, questioner):
        prompts.extend(batch)
        return [known[prompt.split("|")[0]] for prompt in batch]

    monkeypatch.setattr(_questions, "_generate", generate)
    QUESTION_CACHE.clear()
    yield prompts
    QUESTION_CACHE.clear()


def score(metric, summaries, *references, **how):
    references = [list(references)] * len(summaries)
    return qe.score(summaries=summaries, references=references, metrics=[metric], **how)


def test_real_models_rank_an_answer_above_an_off_topic_text(metric):
    result = score(metric, ["The bridge was opened by Maria Lopez.", "Rain is due."], REFERENCE)
    on_topic, off_topic = result.per_example["qaeval.f1"]
    assert on_topic > 0.9
    assert off_topic == result.per_example["qaeval.answered"][1] == 0


def test_a_lone_surrogate_does_not_shift_the_answer(metric):
    pair = "Who opened a bridge?", f"\ud800 {REFERENCE}"
    assert find_answers(metric.loaded("reader"), [pair]) == {pair: "Maria Lopez"}


def test_scores_worked_out_on_paper(metric, fixed_questions):
    metric = metric.with_options(prompt="{answer}|{before}<m>{after}")
    result = score(metric, ["Lopez opened a bridge.", "Rain."], REFERENCE, "Wow!", batch_size=1)
    # "Lopez" has F1 2/3 and "a bridge" 1; the second reference has no questions and is left out.
    found = [values[0] for values in result.per_example.values()]
    assert found == pytest.approx([(2 / 3 + 1) / 2, 1 / 2, 1])
    assert [warning.code for warning in result.warnings] == ["no-questions"]
    assert result.explanations["qaeval"][0]["questions"][0]["answer"] == "Lopez"
    # Each question was generated once, for both batches.
    assert fixed_questions == [
        "Maria Lopez|<m> opened a bridge.",
        "a bridge|Maria Lopez opened <m>.",
    ]


@pytest.mark.parametrize(("round_trip", "expected"), [(True, 1), (False, 2 / 3)])
def test_the_round_trip_drops_a_bad_question(metric, fixed_questions, round_trip, expected):
    text = "Maria Lopez opened a bridge on Friday."
    metric = metric.with_options(prompt="{answer}|", round_trip=round_trip)
    assert score(metric, [text], text)["qaeval.em"] == pytest.approx(expected)


def test_an_answer_beyond_the_first_window_is_found(metric):
    pair = "Who opened a bridge?", "It rained all day long. " * 70 + REFERENCE
    assert find_answers(metric.loaded("reader"), [pair]) == {pair: "Maria Lopez"}


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("chunks", ["The mayor", "Lima", "it", "two bridges"]),
        ("maximal", ["The mayor of Lima", "two bridges"]),
        ("entities", ["Lima", "two"]),
        ("all", ["The mayor", "The mayor of Lima", "Lima", "it", "two", "two bridges"]),
    ],
)
def test_answer_phrases(kind, expected):
    (sentence,) = load_parser().parse(["The mayor of Lima said it has two bridges."])
    assert [span.text for span in answer_phrases(sentence, kind)] == expected


@pytest.mark.parametrize(
    ("answer", "marks"),
    [
        ("the U.S. Navy!", (1, 1, 1)),
        ("Navy navy", (0.5, 0, 1)),
        ("the", (0, 0, 1)),
        (None, (0, 0, 0)),
    ],
)
def test_answers_are_marked_as_in_squad(answer, marks):
    assert score_answer(answer, "a US navy") == marks


def test_bad_input_is_refused_before_any_model_loads():
    with pytest.raises(qe.InputError, match="must hold"):
        qe.QaEval(prompt="Ask something")
    with pytest.raises(qe.InputError, match="60,000 characters; qaeval's limit is 50,000"):
        score(qe.QaEval(generator="/absent"), ["x" * 60_000], REFERENCE)


def test_conformance(tmp_path, monkeypatch):
    monkeypatch.setattr(_questions, "_MAX_QUESTION_TOKENS", 10)
    # Weights this large make a random reader's answer change with the question.
    reader = tiny_model(tmp_path, auto_class="AutoModelForQuestionAnswering", initializer_range=1.0)
    references = ("The mayor of Lima opened two bridges.",)
    summaries = ("Lima has a mayor and two bridges.", "Two bridges opened, the mayor of Lima said.")
    check_metric(
        qe.QaEval(generator=need_model(SMALL_T5), reader=reader, round_trip=False, beams=1),
        variations={"prompt": {"prompt": "Repeat: {answer}"}, "beams": {"beams": 3}},
        examples=[Example(id=each, summary=each, references=references) for each in summaries],
    )
