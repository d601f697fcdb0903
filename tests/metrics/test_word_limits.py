"""A row's word limit cuts its summary for every metric, and the released numbers stay in reach."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import qmds_eval as qe
from qmds_metrics.batch import Batch
from qmds_metrics.example import ContentUnit, Example
from qmds_metrics.word_limits import cut
from qmds_reference.summarizers import documents, summarizer
from tests.support.slow_metrics import Length

REFERENCE = "the old ferry stopped when its hull cracked"
LONG = Example(id="long", summary=REFERENCE, references=(REFERENCE,), fields={"word_limit": 4})
SHORT = replace(LONG, id="short", summary="a bridge opened today", references=("a bridge opened",))
RELEASED_CHRF = (
    "chrf(char_order=6, word_order=0, beta=2.0, lowercase=false, whitespace=false, "
    "eps_smoothing=false, jackknife=false, normalize=nfc)@1"
)


def scores(rows, spec, **options):
    result = qe.score(examples=rows, metrics=spec, **options)
    return {name: values.tolist() for name, values in result.per_example.items()}


def cut_ids(result):
    return [each.ids for each in result.warnings if each.code == "cut-to-limit"]


@pytest.mark.parametrize(
    "spec", ["rouge", "rouge155", "bleu", "chrf", "meteor", "cider", "autosummeng", Length()]
)
def test_every_metric_scores_the_cut_summary_and_says_so(spec):
    by_hand = [replace(LONG, summary="the old ferry stopped", fields={}), replace(SHORT, fields={})]
    assert scores([LONG, SHORT], spec) == scores(by_hand, spec)
    assert cut_ids(qe.score(examples=[LONG, SHORT], metrics=spec)) == [("long",)]


@pytest.mark.parametrize(
    ("spec", "recall"),
    [
        ("rouge", 4 / 8),
        ("rouge(word_limit=6)", 6 / 8),
        ("rouge(word_limit=none)", 1),
        ("rouge(profile=google)", 1),
        ("rouge155(word_limit=2)", 2 / 8),
        ('rouge155(flags="-n 1 -l 6")', 1),
    ],
)
def test_a_spec_can_set_another_limit_or_none(spec, recall):
    assert scores([LONG], spec)["rouge1.r"] == [recall]


def test_the_scripts_limit_and_ours_do_not_combine():
    with pytest.raises(qe.InputError, match="not both"):
        qe.metric('rouge155(flags="-n 1 -l 6", word_limit=3)')


def test_a_released_signature_scores_the_whole_summary():
    assert scores([LONG], RELEASED_CHRF) == {"chrf": [1]}


def test_a_new_signature_keeps_applying_each_rows_limit():
    signature = qe.score(examples=[SHORT], metrics="chrf").signatures["chrf"]
    assert scores([LONG], signature) == scores([LONG], "chrf") != {"chrf": [1]}


def test_a_row_that_is_not_cut_keeps_its_released_cache_key():
    keys = qe.metric("chrf").row_signatures(Batch.of([LONG, SHORT]))
    assert keys == [RELEASED_CHRF.replace(")@", ", word_limit=auto)@"), RELEASED_CHRF]


@pytest.mark.parametrize(
    ("fields", "recall"),
    [({"Word Limit": " 4"}, 0.5), ({"word_limit": 4.0}, 0.5), ({"word_limit": ""}, 1)],
)
def test_a_limit_is_read_as_tables_hold_it(fields, recall):
    assert scores([replace(LONG, fields=fields)], "rouge")["rouge1.r"] == [recall]


@pytest.mark.parametrize("limit", [0, 2.5, "short", True, [4]])
def test_a_bad_limit_is_refused_unless_limits_are_off(limit):
    rows = [replace(LONG, fields={"word_limit": limit})]
    with pytest.raises(qe.InputError, match=r"id 'long'.*must be a whole number"):
        scores(rows, "chrf")
    assert scores(rows, "chrf(word_limit=none)") == {"chrf": [1]}


def test_peoples_judgments_are_not_cut_but_a_judges_are():
    units = (ContentUnit("cracked", votes=(True,)),)
    row = replace(LONG, content_units=units, ratings={"responsiveness": (4.0,)})
    result = qe.score(examples=[row], metrics=["pyramid", "responsiveness"])
    assert (result["pyramid"], result["responsiveness"], cut_ids(result)) == (1, 4, [])
    with pytest.raises(qe.InputError, match="word_limit has no effect"):
        qe.metric("pyramid(word_limit=3)")
    judged = qe.metric("pyramid").with_options(judge=lambda summary, unit: unit in summary)
    assert scores([row], judged) == {"pyramid": [0]}


def test_verify_compares_whole_summaries_as_the_original_does():
    check = qe.verify([LONG], "chrf")
    assert check.agrees
    assert qe.verify([LONG], "rouge(word_limit=3)").agrees


@given(st.text(" \n\t\u00a0ab", max_size=20), st.integers(1, 5))
def test_a_cut_text_is_a_prefix_with_the_first_words(text, limit):
    assert cut(text, limit).split() == text.split()[:limit]
    assert text.lstrip().startswith(cut(text, limit))


def test_a_lead_of_three_times_the_limit_gains_nothing_on_tdqfs(shared, monkeypatch):
    # The expected recall is for the sentences that the first splitter finds.
    monkeypatch.setattr(documents, "SPLITTER", 1)
    monkeypatch.setattr(summarizer, "_DOCUMENT_CACHE", documents.DocumentCache())
    rows, lead = qe.dataset("tdqfs", shared / "data/tdqfs/TD-QFS.zip"), qe.summarizer("lead")
    leads = [replace(x, summary=lead.summarize(x.query, x.documents, word_limit=750)) for x in rows]
    by_hand = [replace(x, summary=" ".join(x.summary.split()[:250]), fields={}) for x in leads]
    spec = "rouge(variants=1, stem=true)"
    assert scores(leads, spec) == scores(by_hand, spec)
    assert qe.score(examples=leads, metrics=spec)["rouge1.r"] == pytest.approx(0.408, abs=5e-4)
