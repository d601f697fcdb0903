import json
import math
from pathlib import Path

import numpy as np
import pytest

import qmds_eval as qe
from qmds_eval.testing import check_metric
from qmds_metrics.models.nli import NLI_CACHE, NLI_MODEL
from qmds_metrics.models.sentences import SENTENCE_CACHE, SENTENCE_MODEL
from qmds_metrics.query import _sources
from qmds_metrics.query._analysis import ANSWER_CACHE, ANSWER_MODEL
from qmds_metrics.query._language import LANGUAGE_MODEL, SURPRISAL_CACHE
from qmds_metrics.query._qualities import COLUMNS
from tests.support.data import golden
from tests.support.ferry import DOCUMENTS, QUERY, REWORDINGS, SENTENCES, SUMMARY
from tests.support.models import need_model

FORMATS = Path(__file__).parents[2] / "fixtures" / "formats"
neural = pytest.mark.neural


def score(*summaries, query=QUERY, documents=DOCUMENTS, **options):
    for name in (SENTENCE_MODEL, NLI_MODEL, ANSWER_MODEL, LANGUAGE_MODEL):
        need_model(name)
    return qe.score(
        summaries=summaries,
        documents=None if documents is None else [documents] * len(summaries),
        queries=[query] * len(summaries),
        metrics=qe.QFocus(**options),
    )


def column(name, *summaries, **how):
    return score(*summaries, only=[name], **how).per_example[f"qfocus.{name}"]


def codes(result):
    return {warning.code for warning in result.warnings}


def table(result):
    return np.column_stack(list(result.per_example.values()))


@neural
def test_it_conforms():
    score(SUMMARY)
    cheap = {"precision": "float32", "only": ["fluency"]}
    check_metric("qfocus", variations={"only": {"only": ["fluency"]}, "precision": cheap})


@neural
@pytest.mark.parametrize(
    ("name", "damaged"),
    [
        ("relevance", "The village bakery has won a prize. The school choir gave a concert."),
        ("coverage", SENTENCES[0]),
        ("synthesis", DOCUMENTS[1]),
        ("non_redundancy", f"{SUMMARY} {SENTENCES[1]}"),
        ("non_redundancy", f"{SUMMARY} {REWORDINGS[0][0]}"),
        ("consistency", SUMMARY.replace("4 million", "7 million")),
        ("consistency", SUMMARY.replace("had found", "had not found")),
        ("fluency", SUMMARY.replace(SENTENCES[1], "Hull its had in cracks inspectors found.")),
        ("coherence", " ".join(reversed(SENTENCES))),
        ("overall", QUERY),
        ("overall", f"The Lake Orrin ferry did stop running. {SUMMARY}"),
    ],
)
def test_damage_lowers_its_column(name, damaged):
    whole, harmed = column(name, SUMMARY, damaged)
    assert harmed < whole - 0.03


@neural
@pytest.mark.parametrize(("faithful", "changed"), REWORDINGS)
def test_a_paraphrase_keeps_its_consistency_and_a_changed_fact_does_not(faithful, changed):
    result = score(SENTENCES[0], faithful, changed, only=["consistency"])
    copied, reworded, wrong = result.per_example["qfocus.consistency"]
    assert reworded == pytest.approx(copied, abs=0.05)
    assert wrong < copied - 0.1
    flags = [each["sentences"][0]["unsupported"] for each in result.explanations["qfocus"].values()]
    assert flags == [False, False, True]


@neural
def test_a_changed_sign_is_not_taken_for_a_copy():
    copied = "The temperature was 5 degrees."
    kept, changed = column("consistency", copied, copied.replace("5", "-5"), documents=[copied])
    assert changed < kept - 0.1


@neural
def test_repeats_are_found_across_blocks_of_sentences(monkeypatch):
    summary = f"{SUMMARY} {REWORDINGS[0][0]} {SENTENCES[3]}"
    whole = score(summary, only=["non_redundancy"])
    monkeypatch.setattr("qmds_metrics.query._content._SENTENCES_AT_ONCE", 2)
    in_blocks = score(summary, only=["non_redundancy"])
    assert table(in_blocks) == pytest.approx(table(whole), abs=1e-6)
    repeats = [each["repeats"] for each in in_blocks.explanations["qfocus"][0]["sentences"]]
    assert repeats == [None] * 5 + [0, 3]


@neural
def test_pasting_the_sources_covers_more_and_scores_less():
    documents = (*DOCUMENTS, " ".join(faithful for faithful, _ in REWORDINGS))
    result = score(SUMMARY, " ".join(documents), documents=documents, only=["coverage", "overall"])
    (less, real), (covered, pasted) = table(result)
    assert covered > less
    assert pasted < real


@neural
def test_the_explanation_names_support_repeats_and_missed_content():
    summary = f"{SENTENCES[0]} Ticket sales had doubled. {SENTENCES[0]}"
    explanation = json.loads(json.dumps(score(summary).explanations["qfocus"][0]))
    first, false, repeat = explanation["sentences"]
    assert first["evidence"] == {"document": 0, "text": SENTENCES[0]}
    assert (first["verdict"], first["unsupported"], first["repeats"]) == ("supported", False, None)
    assert false["evidence"]["document"] == 2
    assert "Ticket sales had fallen by half." in false["evidence"]["text"]
    assert (false["verdict"], false["unsupported"]) == ("contradicted", True)
    assert repeat["repeats"] == 0
    (cracks,) = (each for each in explanation["missed"] if "cracks" in each["text"])
    assert cracks["documents"] == [0, 1]
    assert not any(each["text"] == SENTENCES[0] for each in explanation["missed"])


@neural
def test_a_claim_may_rest_on_several_documents_and_their_titles():
    documents = [
        {"id": "kb-1", "text": "The hull had cracks."},
        {"id": "kb-7", "title": "The engine leaked oil", "text": "It rained."},
        {"id": "kb-9", "text": "The rudder was rusty. The pump was broken."},
    ]
    claim = "The hull had cracks, the engine leaked oil, the rudder was rusty, the pump broken."
    score(SUMMARY, only=["supported"])
    rows = [{"summary": claim, "documents": documents}]
    result = qe.score(examples=rows, metrics="qfocus(only=[supported])")
    (account,) = result.explanations["qfocus"][0]["sentences"]
    passages = {each["id"]: each for each in (account["evidence"], *account["other_evidence"])}
    assert (result["qfocus.supported"], passages.keys()) == (1, {"kb-1", "kb-7", "kb-9"})
    assert passages["kb-7"]["title"] == "The engine leaked oil"


@neural
def test_an_answer_scores_the_same_however_it_is_laid_out():
    first, *rest = SENTENCES
    layouts = (
        f"## Why it stopped\n\n**{first}**\n\n### Costs\n\n{' '.join(rest)}",
        "Here is what I found:\n\n" + "\n".join(f"{n}. {x}" for n, x in enumerate(SENTENCES, 1)),
        " ".join(each.replace(".", " [doc_1][2].") for each in SENTENCES),
        f"According to passage 1, t{first[1:]} {' '.join(rest)} I hope this helps!",
        f"<think>The user wants the cause. It may be 9 storms.</think>{SUMMARY}",
    )
    plain, *others = table(score(SUMMARY, *layouts))
    assert np.array(others) == pytest.approx(np.tile(plain, (len(layouts), 1)), abs=0.005)


@neural
@pytest.mark.parametrize("case", ["r08", "r09", "r10"])
def test_reported_true_answers_with_markup_are_supported(case):
    (found,) = (each for each in golden("reported_cases") if each["id"] == case)
    score(SUMMARY, only=["supported"])
    result = qe.score(examples=found["rows"], metrics="qfocus(only=[consistency, supported])")
    assert (result["qfocus.supported"], result["qfocus.consistency"] > 0.95) == (1, True)


@neural
def test_an_abstention_is_neither_a_hallucination_nor_an_answer():
    declined = "The documents do not say why the ferry stopped."
    result = score(declined, f"{declined} It sank in a storm.", f"{SUMMARY} {declined}", "Sure!")
    found = {name: result.per_example[f"qfocus.{name}"].tolist() for name in COLUMNS}
    assert (found["abstained"], found["supported"]) == ([1, 1, 0, 1], [1, 0, 1, 0])
    assert [found[name][0] for name in ("consistency", "relevance", "coverage")] == [1, 0, 0]
    assert found["overall"][0] < found["overall"][2] / 2
    assert result.explanations["qfocus"][0]["abstentions"] == [declined]
    assert {each.code: each.ids for each in result.warnings} == {"no-claims": ("4",)}


@neural
@pytest.mark.parametrize("query", [QUERY, None])
def test_after_an_empty_retrieval_only_an_abstention_is_faithful(query):
    result = score(SUMMARY, "The documents do not say.", documents=[], query=query)
    found = {name: result.per_example[f"qfocus.{name}"].tolist() for name in COLUMNS}
    assert found["consistency"] == found["supported"] == [0, 1]
    assert found["coverage"] == found["synthesis"] == [0, 0]
    assert np.isfinite(found["overall"]).all()
    claims = result.explanations["qfocus"][0]["sentences"]
    assert [each["verdict"] for each in claims] == ["unsupported"] * len(SENTENCES)
    assert codes(result) - {"no-query"} == {"no-documents"}


@neural
def test_a_title_is_not_content_to_cover():
    score(SUMMARY, only=["coverage"])
    document = {"title": "Why the Lake Orrin ferry was stopped by cracks", "text": SENTENCES[2]}
    rows = [{"summary": SENTENCES[4], "query": QUERY, "documents": [document]}]
    result = qe.score(examples=rows, metrics="qfocus(only=[coverage])")
    assert [each["text"] for each in result.explanations["qfocus"][0]["missed"]] == [SENTENCES[2]]


@neural
def test_relevance_needs_an_answer_and_not_just_the_subject():
    answer = "It stopped because inspectors had found cracks in its hull."
    beside = "The Lake Orrin ferry was painted blue, and the people of Lake Orrin loved the ferry."
    answered, evaded, echoed = column("relevance", answer, beside, "The Lake Orrin ferry stopped.")
    assert answered > max(evaded, echoed) + 0.1


@neural
def test_on_the_demo_set_answering_beats_the_lead_and_another_topic_comes_last():
    score(SUMMARY)
    result = qe.score(examples=qe.dataset("demo"), metrics="qfocus(only=[overall])")
    means = {name: each["qfocus.overall"] for name, each in result.systems.items()}
    assert means["abstractive"] > means["lead"]
    assert min(means, key=means.get) == "off_topic"


def test_int8_is_the_default_on_a_cpu_alone(monkeypatch):
    assert [qe.QFocus(device=x).precision for x in (None, "cuda")] == ["int8", "float32"]
    monkeypatch.setenv("QMDS_EVAL_DEVICE", "cuda")
    assert qe.QFocus().precision == "float32"


def test_weights_with_a_feature_that_is_gone_say_how_to_refit():
    metric = qe.QFocus(only=["consistency"], weights=FORMATS / "weights_v2.json")
    with pytest.raises(qe.InputError, match=r"'doubt' in consistency.* gone.*qmds-eval fit qfocus"):
        _ = metric.fitted


@neural
def test_a_claim_that_another_document_denies_lowers_synthesis():
    denial = "Inspectors found no cracks in the hull of the ferry."
    summary = f"Inspectors had found cracks in the hull of the ferry. {SENTENCES[4]}"
    agreed, denied = (
        score(summary, documents=(DOCUMENTS[0], other, DOCUMENTS[2]), only=["synthesis"])
        for other in (denial.replace(" no ", " "), denial)
    )
    assert denied["qfocus.synthesis"] < agreed["qfocus.synthesis"] - 0.2
    first, second = denied.explanations["qfocus"][0]["sentences"]
    assert first["contradicted_by"] == {"document": 1, "text": denial}
    assert second["contradicted_by"] is None


@neural
def test_content_weighs_more_the_more_documents_say_it():
    fact, other = "Inspectors found cracks in the hull.", "Ticket sales had fallen by half."
    odds = []
    for more, less in ((0, 2), (2, 0)):
        # Each has a title of its own, since a repeated document counts once.
        texts = (f"{fact} {other}", *[fact] * more, *[other] * less)
        documents = [{"text": text, "title": f"Report {n}"} for n, text in enumerate(texts)]
        explanation = score(fact, documents=documents, only=["coverage"]).explanations["qfocus"][0]
        (missed,) = explanation["missed"]
        odds.append(missed["weight"] / (1 - missed["weight"]))
    # Three documents against one, and then one against three.
    assert odds[0] / odds[1] == pytest.approx(9, rel=0.05)


@neural
@pytest.mark.parametrize(
    ("how", "missing", "code"),
    [
        ({"query": None}, "relevance", "no-query"),
        ({"query": " ? "}, "relevance", "no-query"),
        ({"documents": (DOCUMENTS[0], " ")}, "synthesis", "one-document"),
    ],
)
def test_a_column_that_does_not_apply_is_left_out_with_a_warning(how, missing, code):
    result = score(SUMMARY, **how)
    assert [name for name in COLUMNS if math.isnan(result[f"qfocus.{name}"])] == [missing]
    assert codes(result) == {code}


@neural
def test_a_column_alone_has_the_same_score():
    together = score(SUMMARY)
    for name in COLUMNS:
        assert column(name, SUMMARY)[0] == together[f"qfocus.{name}"]


@neural
def test_case_and_tokenization_change_nothing():
    tokenized = "inspectors found cracks in the ferry 's hull . repairs -lrb- costly -rrb- failed ."
    written = "Inspectors found cracks in the ferry's hull. Repairs (costly) failed."
    first, second = table(score(written, tokenized))
    assert first.tolist() == second.tolist()


@neural
def test_scores_do_not_depend_on_what_was_cached():
    other = REWORDINGS[1][0]
    after = table(score(f"{other} {SENTENCES[2]}", SUMMARY))[1]
    for cache in (ANSWER_CACHE, NLI_CACHE, SENTENCE_CACHE, SURPRISAL_CACHE):
        cache.clear()
    _sources.prepare.cache_clear()
    _sources.relevant_content.cache_clear()
    assert table(score(SUMMARY))[0] == pytest.approx(after, abs=1e-5)


@neural
def test_documents_are_prepared_once_for_all_systems_and_queries():
    _sources.prepare.cache_clear()
    for query in (QUERY, "Who won a prize?"):
        column("coverage", SUMMARY, SENTENCES[0], query=query)
    assert _sources.prepare.cache_info().misses == 1


@neural
def test_another_language_is_flagged_and_no_words_score_zero():
    german = "Die Fähre fährt seit Freitag nicht mehr, weil Prüfer Risse gefunden haben. " * 2
    result = score(german, "Паром больше не ходит.", "...", SUMMARY, only=["non_redundancy"])
    assert {each.code: each.ids for each in result.warnings} == {
        "not-english": ("1", "2"),
        "no-words": ("3",),
    }
    assert result.per_example["qfocus.non_redundancy"][2] == 0


@neural
def test_saved_weights_are_used_and_signed():
    result = score(SUMMARY, documents=None, only=["fluency"], weights=FORMATS / "weights_v2.json")
    # Its only weight for fluency is a bias of 1.
    assert result["qfocus.fluency"] == pytest.approx(1 / (1 + math.exp(-1)))
    default = qe.QFocus(only=["fluency"]).resources()["weights"]
    assert default not in result.signatures["qfocus"]


@pytest.mark.parametrize(
    ("only", "models", "needs_documents"),
    [
        ("relevance", {"encoder", "answer_model"}, False),
        ("abstained", set(), False),
        ("supported", {"encoder", "nli_model"}, True),
        ("fluency", {"language_model"}, False),
        ("consistency", {"encoder", "nli_model"}, True),
        ("overall", {"encoder", "nli_model", "answer_model", "language_model"}, True),
    ],
)
def test_a_column_asks_only_for_what_it_uses(only, models, needs_documents):
    metric = qe.metric(f"qfocus(only=[{only}])")
    assert (set(metric.heads), "documents" in metric.needs) == (models, needs_documents)


@pytest.mark.parametrize(
    "spec",
    [
        "qfocus(only=[])",
        "qfocus(only=[style])",
        "qfocus(only=[fluency], nli_model=other/model)",
        "qfocus(only=[synthesis], weights=file.json)",
    ],
)
def test_options_that_make_no_sense_are_refused(spec):
    with pytest.raises(qe.InputError):
        qe.metric(spec)


@pytest.mark.parametrize(
    ("summary", "documents", "cause"),
    [
        ("Text.", ["...", "!", "-LRB- -rrb-"], "these have no words"),
        ("a " * 50_001, ["Text."], "100,000 characters of summary"),
        ("Text.", ["a " * 1_250_001] * 2, "5,000,000 characters of documents"),
    ],
    ids=["no words", "long summary", "long documents"],
)
def test_bad_rows_are_refused_before_any_model_is_loaded(summary, documents, cause):
    with pytest.raises(qe.InputError, match=cause):
        qe.score(summaries=[summary], documents=[documents], metrics="qfocus(encoder=no/such)")


@neural
@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Did Captain Holt thank the passengers?", [1, 0]),
        ("Could the council afford the repairs?", [0, 1]),
        ("Is the village bakery open on Sunday?", [0, 0]),
    ],
)
def test_a_bare_yes_or_no_is_checked_with_its_query(query, expected):
    assert column("supported", "Yes.", "No.", query=query).tolist() == expected


@neural
def test_a_number_with_its_digits_swapped_is_unsupported():
    claims = [f"The parcel weighs {weight} kg." for weight in ("1.50", "5.1")]
    found = column("supported", *claims, documents=["The parcel weighs 1.5 kg."])
    assert found.tolist() == [1, 0]


@neural
def test_a_repeated_document_counts_once():
    once = score(SUMMARY)
    twice = score(SUMMARY, documents=[DOCUMENTS[0], f" {DOCUMENTS[0]}\n", *DOCUMENTS[1:]])
    assert table(twice) == pytest.approx(table(once), abs=1e-6)
    assert twice.explanations["qfocus"][0]["sentences"][-1]["evidence"]["document"] == 3
