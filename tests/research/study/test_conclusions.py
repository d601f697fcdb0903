"""The verdicts on a study's conclusions, in cases that can be worked out on paper."""

import json

import pytest

import qmds_eval as qe

WORDS = ["one", "two", "three", "four", "five", "six"]
CLAIM = {
    "title": "T",
    "claim": "C.",
    "better": ["best"],
    "than": ["worst"],
    "columns": ["rouge1.r"],
}


def copying(words):
    """A system with a recall of `words` in 6, and a precision of 1."""
    return lambda query, *_: " ".join(WORDS[: words(int(query))])


SYSTEMS = {
    "best": copying(lambda _: 5),
    "middle": copying(lambda _: 3),
    "worst": copying(lambda _: 1),
    # A little above `middle` on average, but below it on five inputs of ten.
    "erratic": copying(lambda number: 5 if number % 2 else 2),
}


@pytest.fixture
def judge(tmp_path, no_matplotlib):
    def findings(*changes, topics=10, **settings):
        rows = [
            {"id": n, "group": n % topics, "query": str(n), "documents": f"Text {n}."}
            | {"references": " ".join(WORDS)}
            for n in range(10)
        ]
        qe.study(
            out=tmp_path,
            datasets={"mine": rows},
            systems=SYSTEMS,
            metrics="rouge(variants=[1])",
            conclusions=[CLAIM | {"title": str(n)} | each for n, each in enumerate(changes)],
            **settings,
        )
        return json.loads((tmp_path / "overview.json").read_bytes())["findings"]

    return findings


def test_verdicts(judge):
    # Ten wins of ten give p = 2 / 1024, which stays significant among 25 comparisons or fewer.
    both = ["rouge1.r", "rouge1.p"]
    cases = [
        ({}, "supported", True),
        ({"better": ["worst"], "than": ["best"]}, "contradicted", False),
        ({"better": ["erratic"], "than": ["middle"]}, "not significant", True),
        ({"better": ["middle"], "than": ["erratic"]}, "not significant", False),
        ({"better": ["middle"], "than": ["worst", "best"]}, "contradicted", False),
        ({"better": ["best", "middle"], "than": ["worst", "erratic"]}, "not significant", False),
        (
            {"better": ["middle"], "than": ["worst", "best"], "most": ["pairs"]},
            "contradicted",
            False,
        ),
        ({"than": ["worst", "middle", "absent"], "most": ["pairs"]}, "supported", True),
        ({"columns": both, "most": ["columns"]}, "not significant", False),
        ({"columns": [*both, "rouge1.f"], "most": ["columns"]}, "supported", True),
        ({"than": ["worst", "absent"]}, "not testable", None),
        ({"columns": ["bleu"]}, "not testable", None),
        ({"better": ["worst"], "than": ["best", "absent"]}, "contradicted", False),
    ]
    found = judge(*(change for change, *_ in cases), {"datasets": ["duc2005"]})
    assert [(x["verdict"], x["scores_agree"]) for x in found] == [case[1:] for case in cases]


def test_four_topics_refute_nothing(judge):
    wrong = {"better": ["worst"], "than": ["best"]}
    found = judge({}, wrong, topics=4)
    assert [(x["verdict"], x["scores_agree"]) for x in found] == [
        ("not testable", True),
        ("not testable", False),
    ]
    assert "With only 4 topics, no difference can be significant" in found[1]["explanation"]
    (by_query,) = judge(wrong, topics=4, group="id")
    assert by_query["verdict"] == "contradicted"
    assert "only for the 4 topics tested" in by_query["explanation"]


def test_the_correction_covers_a_conclusion_and_a_sample_is_tested_alone(judge):
    # Six wins of six give p = 2 / 64, which is significant alone but not as one of two.
    one, two = judge({}, {"than": ["worst", "middle"]}, samples="rouge=6")
    assert (one["verdict"], two["verdict"]) == ("supported", "not testable")
    assert "rouge1.r on 6" in one["explanation"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"then": ["a"]}, "Did you mean 'than'"),
        ({"better": "best"}, "must be a list of names"),
        ({"columns": []}, "lacks columns"),
        ({"than": ["best"]}, "better than itself"),
        ({"most": ["pair"]}, "Did you mean 'pairs'"),
    ],
)
def test_a_bad_conclusion_is_refused(judge, change, message):
    with pytest.raises(qe.InputError, match=message):
        judge(change)
