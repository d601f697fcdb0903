"""Cleaning, sentences and folding through `qe.score`: the defaults, and the released numbers."""

import json

import numpy as np
import pytest

import qmds_eval as qe
from qmds_eval.compat import evaluate
from qmds_eval.compat.rouge_scorer import RougeScorer
from qmds_metrics.batch import Batch
from qmds_metrics.example import Example
from qmds_metrics.models.completions import Reply
from qmds_metrics.registry import METRICS
from qmds_metrics.text.normalization import normalize
from tests.support import data
from tests.support.slow_metrics import Length

CASES = {case["id"]: case for case in data.golden("reported_cases")}
RELEASED_ROUGE = (
    "rouge(variants=[1, 2, L, Lsum], stem=false, stop_words=none, ignore=[], word_limit=none, "
    "references=best, beta=1.0, weight=1.2, profile=standard, tokenizer=unicode, sentences=auto, "
    "normalize=nfc, jackknife=false)@2"
)
RELEASED_FOLD = RELEASED_ROUGE.replace("nfc", "fold")
ANSWER = "The dam leaked. Crews drained the lake."


def rows_of(name):
    case = CASES[name]
    return case.get("rows") or [json.loads(case["file"]["rows.jsonl"])]


def codes(result):
    return [warning.code for warning in result.warnings]


def score(summary, reference, spec="rouge"):
    return qe.score(summaries=[summary], references=[reference], metrics=spec)


@pytest.mark.parametrize("name", ["r01", "r02", "r03", "r04", "r11", "s11"])
def test_a_reported_case_gives_its_right_score(name):
    column, value = CASES[name]["expected"].split(" = ")
    spec = "rouge(normalize=fold)" if name == "s11" else CASES[name]["spec"]
    result = qe.score(examples=rows_of(name), metrics=spec)
    assert result[column] == pytest.approx(float(value), abs=5e-5)
    assert codes(result) == ([] if name in ("r11", "s11") else ["leftovers-removed"])


@pytest.mark.parametrize("name", ["r01", "r02", "r11", "s11"])
def test_a_released_signature_gives_the_reported_score(name):
    signature = RELEASED_FOLD if name == "s11" else RELEASED_ROUGE
    column, value = CASES[name]["got"].partition(";")[0].split(" = ")
    result = qe.score(examples=rows_of(name), metrics=signature)
    assert result[column] == pytest.approx(float(value), abs=5e-5)
    assert (result.signatures["rouge"], codes(result)) == (signature, [])


@pytest.mark.parametrize("options", ["", "clean=none", "clean=none, splitter=1"])
def test_r10_emphasis_hides_no_sentence_from_qfocus(options):
    (row,) = rows_of("r10")
    metric = qe.metric(f"qfocus({options})")
    batch = Batch.of([Example(**row | {"documents": tuple(row["documents"])})])
    assert len(metric.analysis(metric.prepared(batch), 0).sentences) == 3


def test_r12_thai_needs_a_segmenter_and_not_the_tokenizer_in_use():
    (warning,) = qe.score(examples=rows_of("r12"), metrics=CASES["r12"]["spec"]).warnings
    assert "word segmenter" in warning.message
    assert "tokenizer=unicode" not in warning.message


def test_one_sentence_a_line_keeps_rouge_scores_sentences(shared):
    summaries, references = data.realsumm(shared)
    rows = [
        row for row, text in enumerate(summaries) if "\n" in text and "\n" in references[row][0]
    ]
    texts = {"summaries": [summaries[x] for x in rows], "references": [references[x] for x in rows]}
    auto, lines = (
        qe.score(**texts, metrics=f"rouge(sentences={mode})").per_example["rougeLsum.f"]
        for mode in ("auto", "lines")
    )
    assert len(rows) > 1000
    assert np.array_equal(auto, lines)


@pytest.mark.parametrize(
    "spec", ["rouge", "rouge155", "bleu", "chrf", "meteor", "cider", "autosummeng", Length()]
)
def test_every_metric_scores_the_cleaned_texts_and_fits_on_them(spec):
    plain = qe.score(
        summaries=[ANSWER, "Rain fell all day."],
        references=["The dam leaked badly.", "It rained all day."],
        metrics=spec,
    )
    raw = qe.score(
        summaries=[f"<think>Two facts.</think>{ANSWER}<|im_end|>", "Rain fell all day."],
        references=["The dam leak@@ ed bad@@ ly.", "It rained all day."],
        metrics=spec,
    )
    assert raw.signatures == plain.signatures
    assert all(np.array_equal(raw.per_example[x], plain.per_example[x]) for x in plain.columns)
    (warning,) = (each for each in raw.warnings if each.code == "leftovers-removed")
    assert warning.ids == ("1",)
    assert warning.message.endswith("reasoning; special tokens; subword pieces")


def test_the_defaults():
    chosen = {name: qe.metric(name).clean for name in METRICS.names() if name in METRICS._built_in}
    unusual = {name: value for name, value in chosen.items() if value != "leftovers"}
    assert unusual.items() >= {"qfocus": "all", "pyramid": "none", "responsiveness": "none"}.items()
    assert qe.metric("pyramid(judge=nli)").clean == "leftovers"
    assert qe.metric("rouge(profile=google)").clean == "none"


@pytest.mark.parametrize(
    "spec",
    [
        "pyramid(clean=all)",
        "rouge(fold_scripts=true)",
        "rouge(sentences=lines, splitter=2)",
        "rouge(variants=[1], splitter=2)",
        "moverscore(splitter=2)",
    ],
)
def test_an_option_without_effect_is_refused(spec):
    with pytest.raises(qe.InputError, match="has no effect unless"):
        qe.metric(spec)


def test_unfinished_reasoning_scores_worst_and_says_so():
    result = score("<think>The dam leaked. Crews", ANSWER)
    assert result["rouge1.f"] == 0
    assert codes(result) == ["empty-summary", "leftovers-removed"]


def test_a_reference_of_nothing_but_leftovers_is_left_out_or_refused():
    assert score(ANSWER, ["<pad></s>", ANSWER], "rouge(references=mean)")["rouge1.f"] == 1
    with pytest.raises(qe.InputError, match=r"id '1'.*empty once cleaned"):
        score(ANSWER, "<pad></s>")


def test_the_word_limit_counts_only_the_answer():
    result = score(f"<think>one two three four</think>{ANSWER}", ANSWER, "rouge(word_limit=3)")
    assert (result["rouge1.p"], result["rouge1.r"]) == (1, 3 / 7)


def test_a_metric_checks_the_cleaned_text():
    class Brief(Length):
        def check(self, batch):
            assert batch.summaries == [ANSWER]

    assert codes(score(f"<think>Plan.</think>{ANSWER}", ANSWER, Brief())) == ["leftovers-removed"]


def test_joined_pieces_cannot_pass_the_limit_on_combining_marks():
    with pytest.raises(qe.InputError, match="once cleaned, a text has more than 250"):
        score("a@@ b" + ("\u0301" * 200 + "@@ ") * 2, ANSWER)


def test_markup_is_removed_without_a_warning():
    result = score(
        "1. **The dam leaked** [1].\n2. Crews drained the lake.", ANSWER, "chrf(clean=all)"
    )
    assert (result["chrf"], codes(result)) == (1, [])


def test_a_row_keeps_its_released_cache_key_unless_its_text_or_sentences_change():
    summaries = ["Café “x” shut. It rained.", f"{ANSWER}</s>", "**It leaked.** So", "ＧＤＰ rose"]
    batch = Batch.of(Example(id=text, summary=text, references=(ANSWER,)) for text in summaries)
    keys = qe.metric("rouge(normalize=fold, word_limit=none)").row_signatures(batch)
    added = [set(key[:-3].split(", ")) - set(RELEASED_FOLD[:-3].split(", ")) for key in keys]
    assert keys[0] == RELEASED_FOLD
    assert added[1:] == [{"clean=leftovers"}, {"splitter=2"}, {"fold_scripts=true"}]


def test_paragraphs_change_the_cache_key_of_a_metric_with_sentences_auto():
    batch = Batch.of([Example(id="1", summary="A cat. A dog.\n\nA cow.", references=(ANSWER,))])
    for spec in ("rouge", "rouge155(sentences=auto)"):
        assert "splitter=2" in qe.metric(spec).row_signatures(batch)[0]


def test_the_drop_ins_and_verify_leave_text_as_it_is():
    (row,) = rows_of("r02")
    summary, (reference,) = row["summary"], row["references"]
    assert RougeScorer(["rouge1"]).score(reference, summary)["rouge1"].fmeasure == 0.5
    chrf = evaluate.load("chrf").compute(predictions=[summary], references=[[reference]])
    assert chrf["score"] == pytest.approx(
        100 * score(summary, reference, "chrf(clean=none)")["chrf"]
    )
    check = qe.verify([row], "chrf")
    assert check.agrees
    assert "clean" not in check.signature
    assert "differs from chrf(clean=none) on 1 of these rows" in check.remarks[0]


@pytest.mark.parametrize("content", ["[THINK]No?[/THINK] Yes", "No?\n</think>\n\nYes", "Yes\n"])
def test_an_endpoints_reply_loses_the_same_reasoning(content):
    assert Reply(content).text == "Yes"


@pytest.mark.parametrize(
    ("variant", "plain"),
    [
        ("ＧＤＰ　３．５％", "GDP 3.5%"),
        ("ﬁne ofﬁce", "fine office"),
        ("ｶﾞｲﾄﾞ", "ガイド"),
        ("كَتَبَ الوَلَدُ", "كتب الولد"),
        ("كتـــاب ﻛﺘﺎﺏ", "كتاب كتاب"),
        ("שָׁלוֹם עוֹלָם", "שלום עולם"),
    ],
)
def test_fold_unifies_widths_and_vowel_marks(variant, plain):
    assert score(variant, plain, "chrf(normalize=fold)")["chrf"] == 1
    assert score(variant, plain, "chrf(normalize=fold, fold_scripts=false)")["chrf"] < 1


def test_fold_keeps_the_marks_that_tell_words_apart():
    text = "أمل آمن résumé किताब ข้าว x² ½"
    assert normalize(text, "fold_scripts") == text


def test_folded_chinese_keeps_its_sentences():
    result = score("下雨了！港口关闭？", "港口关闭？下雨了！", "rouge(normalize=fold)")
    assert result["rougeLsum.f"] == 1
