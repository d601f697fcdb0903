"""`fit qfocus` and `fit pyramid`, on a made-up stand-in for the public sets."""

import pytest

import qmds_eval as qe
from qmds_eval.research.agreement.sets import JudgmentSet
from qmds_eval.research.fitting.qfocus import TARGETS
from qmds_metrics.human._nli_judge import FEATURES, JUDGE_MODEL
from qmds_metrics.models.nli import NLI_MODEL
from qmds_metrics.models.sentences import SENTENCE_MODEL
from qmds_metrics.models.weights import Weights
from qmds_metrics.query._analysis import ANSWER_MODEL
from qmds_metrics.query._language import LANGUAGE_MODEL
from qmds_metrics.text.sentences import split_sentences
from tests.support.ferry import DOCUMENTS, QUERY, SENTENCES, SUMMARY
from tests.support.models import need_model

# From worst to best, by every rating.
SUMMARIES = (
    "Ferry the the hull not 9 stopped stopped of.",
    f"{SENTENCES[0]} Inspectors had not found cracks.",
    SUMMARY,
)
FACTS = ("The ferry stopped on Friday.", "Inspectors found cracks.")


def rating(judged, rank):
    low, high = next(((x.low, x.high) for x in TARGETS if x.judged.name == judged.name), (0, 1))
    return float(rank == 2) if judged.statistic == "auc" else low + (high - low) * rank / 2


def rated_rows(judged, data):
    return [
        qe.Example(
            id=str(source),
            system=str(rank),
            summary=summary,
            documents=DOCUMENTS,
            query=QUERY,
            content_units=tuple(
                qe.ContentUnit(fact, votes=(place < rank,)) for place, fact in enumerate(FACTS)
            ),
            ratings=dict.fromkeys(judged.ratings, (rating(judged, rank),)),
            fields={
                "group": source,
                "cited_summary": summary.replace(".", " [1][2][3]."),
                "sentences": [
                    {"text": x, "supported": x in SENTENCES} for x in split_sentences(summary)
                ],
            },
        )
        for source in range(5)
        for rank, summary in enumerate(SUMMARIES)
    ]


@pytest.fixture
def made_up_sets(monkeypatch):
    for name in (SENTENCE_MODEL, NLI_MODEL, ANSWER_MODEL, LANGUAGE_MODEL, JUDGE_MODEL):
        need_model(name)
    monkeypatch.setattr(JudgmentSet, "read", rated_rows)


@pytest.mark.neural
def test_refitted_weights_follow_the_ratings_and_can_be_used(cli, made_up_sets, tmp_path):
    outcome = cli("fit", "qfocus", "--public", tmp_path, "--out", tmp_path / "w.json")
    assert outcome.status == 0, outcome.err
    assert all(words in outcome.out for words in ("other sets", "word_precision", "(AUC)"))
    rows = [qe.Example(id=s, summary=s, documents=DOCUMENTS) for s in SUMMARIES]
    metric = qe.QFocus(only=["consistency"], weights=tmp_path / "w.json")
    found = qe.score(examples=rows, metrics=metric).per_example["qfocus.consistency"]
    assert found[0] < found[1] < 0.6 < found[2]


@pytest.mark.neural
def test_the_pyramid_judge_is_refitted(cli, made_up_sets, tmp_path):
    outcome = cli("fit", "pyramid", "--public", tmp_path, "--out", tmp_path / "w.json")
    assert outcome.status == 0, outcome.err
    assert "  1.0000" in outcome.out
    assert Weights.read(tmp_path / "w.json", FEATURES, "").models["presence"]["entailment"] > 0.1


def test_a_missing_set_is_named(cli, tmp_path):
    outcome = cli("fit", "qfocus", "--public", tmp_path, "--out", tmp_path / "w.json")
    assert (outcome.status, "which should hold MTRAG" in outcome.err) == (2, True)
