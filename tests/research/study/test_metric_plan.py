"""Which metrics a study runs, on which inputs, and what it keeps of their scores."""

import json
from collections import Counter
from typing import ClassVar

import numpy as np
import pytest

import qmds_eval as qe
from qmds_eval.research.study.settings import read_settings
from tests.support.data import read_jsonl

ROWS = [
    {
        "id": f"{topic}{number}",
        "group": topic,
        "query": f"What left {topic} {number}?",
        "documents": [f"The ferry {topic}{number} left the port at noon. It rained all day."],
        "references": [f"Ferry {topic}{number} left.", "It rained" + " a lot" * number],
    }
    for topic in "abcdef"
    for number in range(3)
]
ROUGE = "rouge(variants=[1])"
WITH_MODELS = (
    "bertscore s3 pyramid bewte rouge_we moverscore sms blanc supert anchored_rouge qaeval"
)


class Slow(qe.Metric):
    """Scores a summary by its length, and notes the rows that it is given."""

    name = "slow"
    seen: ClassVar[list] = []

    @property
    def slow(self):
        return True

    def outputs(self):
        return (qe.Column("slow"),)

    def statistics(self, batch):
        if self.stop_at is not None and len(self.seen) >= self.stop_at:
            raise KeyboardInterrupt
        self.seen.extend(zip(batch.systems, batch.ids, strict=True))
        return np.array([len(summary) / 100 for summary in batch.summaries])


def short(query, documents, word_limit):
    return query


def long(query, documents, word_limit):
    return documents[0]


@pytest.fixture(autouse=True)
def seen(monkeypatch):
    monkeypatch.delenv("QMDS_EVAL_SCORE_CACHE")
    monkeypatch.setattr(Slow, "seen", [])
    monkeypatch.setattr(Slow, "stop_at", None, raising=False)
    return Slow.seen


@pytest.fixture
def run(tmp_path, no_matplotlib):
    def study(**settings):
        usual = {"datasets": {"mine": ROWS}, "systems": [short, long], "metrics": [Slow(), ROUGE]}
        return qe.study(out=tmp_path, word_limit=50, **usual | settings)

    return study


@pytest.fixture
def run_preset(run):
    def study(without=WITH_MODELS, **settings):
        samples = dict.fromkeys(without.split(), 0)
        return run(preset="survey", metrics=None, samples=samples, **settings)

    return study


def read(path):
    return path.read_text(encoding="utf-8")


def test_samples_are_shared_spread_over_topics_and_nested(run, seen):
    run(samples="slow=6")
    first = set(seen)
    assert Counter(id[0] for _, id in first) == dict.fromkeys("abcdef", 2)
    assert set(Counter(id for _, id in first).values()) == {2}
    run(samples={"slow": {"mine": 12, "*": 3}})
    assert len(seen) == len(set(seen)) == 24
    other = run(samples="slow=6", seed=1).datasets["mine"].samples[6]
    assert set(other.result.ids) != {id for _, id in first}


def test_a_sample_is_tested_on_its_own_rows_and_named_everywhere(run, tmp_path):
    study = run(samples=["mine:slow=6", "rouge=18"])
    outcome, folder = study.datasets["mine"], tmp_path / "mine"
    (difference,) = outcome.samples[6].comparisons
    # Six topics, on all of which the longer summary wins.
    assert (difference.n, difference.p) == (6, pytest.approx(2 / 2**6))
    assert outcome.table().header[2:] == ["slow (sample of 6)", "rouge1.f"]
    assert list(outcome.panels()) == ["slow (sample of 6)", "rouge1.f"]
    assert {(x["column"], x["n"]) for x in study.records() if x["sampled"]} == {("slow", 6)}
    for name in ("table.md", "table.tex", "sample-6/report.html", "sample-6/results.json"):
        assert "slow on 6" in read(folder / name)
    assert not any("slow" in row for row in read_jsonl(folder / "scores.jsonl"))
    scored = read_jsonl(folder / "sample-6/scores.jsonl")
    assert [row["slow"] for row in scored] == [0.14] * 6 + [0.54] * 6
    recorded = json.loads(read(tmp_path / "manifest.json"))["datasets"]["mine"]["samples"]
    assert recorded == {"slow": {"inputs": 6, "ids": [row["id"] for row in scored[:6]]}}
    assert "missing-scores" not in {each.code for each in outcome.warnings}
    run()
    assert not (folder / "sample-6").exists()


def test_idf_comes_from_the_whole_set_whatever_the_sample(run):
    whole, part = (run(metrics="cider", samples=x).results["mine"].result for x in ({}, "cider=1"))
    rows = [row for row, id in enumerate(whole.ids) if id in part.ids]
    assert list(part.per_example["cider"]) == list(whole.per_example["cider"][rows])


def test_a_stopped_run_and_a_new_system_reuse_the_scores_in_the_folder(run, seen, tmp_path):
    Slow.stop_at = 10
    with pytest.raises(KeyboardInterrupt):
        run(batch_size=5)
    Slow.stop_at = None
    run()
    run(add={"other": lambda *_: "Something else."})
    assert len(seen) == len(set(seen)) == 3 * len(ROWS)
    assert (tmp_path / "_work/scores/scores.sqlite").exists()
    run(cache=tmp_path / "another")
    assert len(seen) == 5 * len(ROWS)


def test_the_preset_pools_references_and_names_what_it_cannot_run(run_preset, tmp_path):
    study = run_preset(
        WITH_MODELS, datasets={"mine": ROWS[1:3]}, systems={"it": lambda *_: "It left."}
    )
    # Each reference has one of the two words. They have 3 + 4 words, and then 3 + 6.
    recall = study.results["mine"].result.per_example["rouge1.r"]
    assert list(recall) == pytest.approx([2 / 7, 2 / 9])
    recorded = json.loads(read(tmp_path / "manifest.json"))["datasets"]["mine"]
    assert list(recorded["metrics"]) == ["rouge", "bleu", "chrf", "meteor", "cider", "autosummeng"]
    assert set(recorded["skipped_metrics"]) == {"responsiveness", *WITH_MODELS.split()}
    for text in (" ".join(str(study).split()), read(tmp_path / "mine/table.md")):
        assert "Not scored with responsiveness: it needs people's ratings" in text


def test_a_missing_model_is_an_error_only_for_a_metric_that_the_user_names(run_preset, monkeypatch):
    def missing(_):
        raise qe.ResourceError("No such model.")

    monkeypatch.setattr(qe.metric("chrf").__class__, "resources", missing)
    outcome = run_preset(systems=short, strict=True).datasets["mine"]
    assert outcome.skipped["chrf"] == "No such model"
    with pytest.raises(qe.ResourceError, match="No such model"):
        run_preset(add_metrics="chrf")


def test_one_metric_of_the_preset_is_replaced_in_its_place():
    given = {"preset": "survey", "out": "x", "add_metrics": ["qfocus", "bertscore(layer=3)"]}
    metrics = read_settings(None, given).metrics
    assert (len(metrics), metrics[1].layer, metrics[-1].name) == (19, 3, "qfocus")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"samples": "slw=3"}, "Did you mean 'slow'"),
        ({"samples": "mien:slow=3"}, "Did you mean 'mine'"),
        ({"samples": "slow"}, "METRIC=N"),
        ({"samples": {"slow": 0.5}}, "sample of slow must be a whole number"),
        ({"samples": ["slow=2", "slow=3"]}, "given twice"),
        ({"samples": {"slow": 0, "rouge": 0}}, "Every metric's sample of mine is 0"),
        ({"add_metrics": "responsiveness"}, "needs 'ratings'"),
    ],
)
def test_bad_settings_are_refused_before_any_work(settings, message, run, tmp_path):
    with pytest.raises(qe.InputError, match=message):
        run(**settings)
    assert not any(tmp_path.iterdir())
