import json
import re
import shutil
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import pytest

import qmds_eval as qe
from qmds_eval.research.study import generation
from tests.support import nist
from tests.support.data import read_jsonl
from tests.support.models import MINILM, need_model
from tests.support.summarizers import small

ROWS = [
    replace(row, fields={**row.fields, "group": row.fields["topic"]})
    for row in qe.dataset("demo", peers=False)
]
STORED = Path(__file__).parents[2] / "fixtures/formats/study_v1"


class Probe(qe.Summarizer):
    """Learns the ids that it was trained on, and notes what it is asked."""

    name = "probe"
    calls: ClassVar[list] = []

    words: int = qe.option(3, "Words to copy")

    @property
    def learns(self):
        return True

    def learn(self, tasks, seed):
        return {f"{task.dataset}/{task.id}" for task in tasks}

    def write(self, task):
        if len(self.calls) == self.stop_at:
            raise KeyboardInterrupt
        self.calls.append((task, self.learned))
        return " ".join(task.documents.texts[0].split()[: self.words])


@pytest.fixture(autouse=True)
def calls(monkeypatch):
    monkeypatch.setattr(Probe, "calls", [])
    monkeypatch.setattr(Probe, "stop_at", None, raising=False)
    return Probe.calls


@pytest.fixture
def run(tmp_path, no_matplotlib):
    """Runs a study in one folder."""

    def study(rows=ROWS, **settings):
        usual = {"datasets": {"mine": rows}, "systems": Probe(), "metrics": "rouge(variants=[1])"}
        return qe.study(out=tmp_path, **usual | settings)

    return study


def manifest(path):
    return json.loads((path / "manifest.json").read_text(encoding="utf-8"))["datasets"]


def test_the_folder_holds_everything_and_its_scores_are_those_of_score(tmp_path):
    outcome = qe.study(
        out=tmp_path, systems="lead,mmr,oracle", metrics="rouge(variants=[1])", group="id"
    )
    demo = tmp_path / "demo"
    assert (demo / "chart.png").read_bytes().startswith(b"\x89PNG")
    assert (demo / "chart.pdf").read_bytes().startswith(b"%PDF")
    assert "<html" in (demo / "report.html").read_text(encoding="utf-8")
    for name in ("table.md", "table.tex"):
        assert "oracle (upper bound)" in (demo / name).read_text(encoding="utf-8")
    rescored = qe.score(examples=demo / "summaries.jsonl", metrics="rouge(variants=[1])")
    results = json.loads((demo / "results.json").read_text(encoding="utf-8"))
    for system in ("lead", "mmr", "oracle"):
        assert (
            results["systems"][system]["rouge1.f"]["value"] == rescored.systems[system]["rouge1.f"]
        )
    assert {each["baseline"] for each in results["comparisons"]} == {"lead"}
    scores = [row["rouge1.f"] for row in read_jsonl(demo / "scores.jsonl")]
    assert scores == list(rescored.per_example["rouge1.f"])
    assert manifest(tmp_path)["demo"]["metrics"] == rescored.signatures
    *contestants, oracle = (row[-1] for row in outcome.datasets["demo"].table().cells)
    assert (oracle.mark, oracle.bold) == ("+", False)
    assert [cell.text for cell in contestants if cell.bold] == [max(c.text for c in contestants)]
    page = (demo / "report.html").read_text(encoding="utf-8")
    assert re.findall(r'"number bold">(0[.\d]+)', page) == [max(c.text for c in contestants)]
    assert "ungrouped-rows" not in page


def test_without_matplotlib_only_charts_and_pdfs_are_missing(tmp_path, no_matplotlib):
    qe.study(out=tmp_path, systems="lead")
    assert (tmp_path / "demo/report.html").exists()
    assert not [*tmp_path.rglob("*.png"), *tmp_path.rglob("*.pdf")]
    assert ".png" not in (tmp_path / "overview.md").read_text(encoding="utf-8")


def test_cross_validation_tests_each_row_once_and_keeps_groups_apart(run, calls):
    run(folds=2)
    assert sorted(task.id for task, _ in calls) == sorted(row.id for row in ROWS)
    for task, trained in calls:
        assert (task.references, len(trained)) == ((), 4)
        assert not any(task.id.split("-")[0] in name for name in trained)


def test_rows_without_groups_are_split_by_their_documents_and_limited_by_training(run, calls):
    rows = [replace(row, fields={}, references=("a " * (1 + n),)) for n, row in enumerate(ROWS[:4])]
    run(rows)
    limits = {task.id: (task.word_limit, len(trained)) for task, trained in calls}
    assert [limits[row.id] for row in rows] == [(4, 2), (4, 2), (2, 2), (2, 2)]


def test_a_given_split_is_used_without_rows_that_share_a_tested_group(run, calls):
    splits = ["test", "train", "train", "train", "val", "val", "train", "train"]
    rows = [replace(r, fields={**r.fields, "split": s}) for r, s in zip(ROWS, splits, strict=True)]
    run(rows, word_limit=9)
    ((task, trained),) = calls
    assert (task.id, task.word_limit) == (ROWS[0].id, 9)
    assert trained == {f"mine/{ROWS[n].id}" for n in (2, 3, 6, 7)}
    run(rows, max_training_rows=2)
    assert len({name.split("-")[0] for name in calls[-1][1]}) == 1


def test_an_interrupted_study_goes_on_where_it_stopped(run, calls, tmp_path):
    Probe.stop_at = 3
    with pytest.raises(KeyboardInterrupt):
        run()
    with (tmp_path / "_work/mine.jsonl").open("a", encoding="utf-8") as journal:
        journal.write('{"key": "torn')
    Probe.stop_at = None
    run()
    run()
    assert sorted(task.id for task, _ in calls) == sorted(row.id for row in ROWS)
    assert manifest(tmp_path)["mine"]["systems"]["probe"]["reused"] == 8


def test_an_unfinished_batch_is_made_again_whole(run, calls, monkeypatch):
    monkeypatch.setattr(Probe, "tasks_at_once", 3)
    Probe.stop_at = 5
    with pytest.raises(KeyboardInterrupt):
        run(folds=2)
    Probe.stop_at = None
    run(folds=2)
    # The first fold's batches of three and one were kept, and one call of the next was lost.
    assert len(calls) == 9


@pytest.mark.parametrize(
    ("change", "made_again"),
    [
        ({"metrics": "rouge(variants=[2])"}, 0),
        ({"systems": {"renamed": Probe()}}, 0),
        ({"systems": Probe(words=4)}, 4),
        ({"seed": 1}, 4),
        ({"word_limit": 20}, 4),
        ({"rows": [replace(ROWS[0], query="Why not?"), *ROWS[1:4]]}, 3),
        ({"rows": [replace(ROWS[0], references=("New.",)), *ROWS[1:4]]}, 2),
        ({"rows": [replace(ROWS[0], documents=("New.",)), *ROWS[1:4]]}, 3),
    ],
)
def test_a_rerun_reuses_only_what_was_made_the_same_way(change, made_again, run, calls):
    run(ROWS[:4])
    run(**{"rows": ROWS[:4]} | change)
    assert len(calls) == 4 + made_again


def test_a_function_is_always_called_again_and_is_cut_to_the_limit(run):
    for word in ("old", "new"):
        outcome = run(systems={"mine": lambda *_, word=word: f"{word} " * 9}, word_limit=2)
    board = outcome.results["mine"]
    assert {row.summary for row in board.result.examples} == {"new new"}
    assert [(each.code, len(each.ids)) for each in board.warnings] == [("cut-to-limit", 8)]


def test_a_failing_system_is_reported_and_costs_the_others_nothing(run, tmp_path):
    def flaky(query, documents, word_limit):
        return {ROWS[0].query: "Fine."}[query]

    outcome = run(systems=[flaky, "lead"])
    assert "flaky raised KeyError" in outcome.failures["mine"]["flaky"]
    assert "flaky failed and is left out" in str(outcome)
    assert {row["system"] for row in read_jsonl(tmp_path / "mine/summaries.jsonl")} == {"lead"}
    assert "KeyError" in manifest(tmp_path)["mine"]["systems"]["flaky"]["failure"]
    assert run(systems=flaky).results == {}
    assert not (tmp_path / "mine/results.json").exists()


def test_one_row_is_too_little_for_a_learner_only(run):
    outcome = run(ROWS[:1], systems="k21,lead,mmr")
    assert "too little to learn from" in outcome.failures["mine"]["k21"]
    assert list(outcome.results["mine"].intervals) == ["lead", "mmr"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rows": [replace(ROWS[0], query=" ")]}, "id 'ferry-1'.*query"),
        ({"rows": [replace(ROWS[0], documents=())]}, "id 'ferry-1'.*no documents"),
        ({"rows": [replace(ROWS[0], references=())]}, "id 'ferry-1'.*references"),
        ({"rows": [ROWS[0], replace(ROWS[1], id=ROWS[0].id, system="b")]}, "another input"),
        ({"rows": [ROWS[0], replace(ROWS[1], fields={"split": "test"})]}, "has no split"),
        ({"rows": [replace(ROWS[0], fields={"split": "hold"})]}, "its split is 'hold'"),
        ({"datasets": "tdqsf"}, "Did you mean 'tdqfs'"),
        ({"datasets": "../up=rows.jsonl"}, "NAME=PATH"),
        ({"systems": "lead,lead(min_words=1)"}, "Two systems are named 'lead'"),
        ({"baseline": "prob"}, "Did you mean 'probe'"),
        ({"training": {"probe": ["demo"]}}, "training maps"),
        ({"folds": 1}, "folds must be"),
        ({"preset": "servey"}, "Did you mean 'survey'"),
        ({"worker": 2}, "Did you mean 'workers'"),
    ],
)
def test_bad_input_is_refused_before_any_work(settings, message, run, tmp_path):
    with pytest.raises(qe.InputError, match=message):
        run(**settings)
    assert not any(tmp_path.iterdir())


def test_a_stored_study_resumes_and_a_newer_one_is_refused(run, tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    monkeypatch.setattr(generation, "versions", lambda: {"fixture": "1"})
    # The stored summaries are by version 1 of lead, so no other version may reuse them.
    for version, reused in ((2, 0), (1, 2)):
        monkeypatch.setattr(type(qe.summarizer("lead")), "summarizer_version", version)
        run(STORED / "rows.jsonl", systems="lead")
        assert manifest(tmp_path)["mine"]["systems"]["lead"]["reused"] == reused
    assert manifest(tmp_path)["earlier"] == manifest(STORED)["earlier"]
    assert "again: earlier." in (tmp_path / "overview.md").read_text(encoding="utf-8")
    (tmp_path / "manifest.json").write_text('{"qmds_eval": "study", "format": 2}', encoding="utf-8")
    with pytest.raises(qe.InputError, match="upgrade qmds-eval"):
        run()


def test_a_system_never_trains_on_another_variant_of_the_tested_set(run, tmp_path):
    sets = {"tac2008_a": ROWS[:2], "tac2008_b": ROWS[2:4], "tac2009": ROWS[4:]}
    run(datasets=sets, training={"probe": {"tac*": ["tac*"]}})
    assert manifest(tmp_path)["tac2008_a"]["systems"]["probe"]["protocol"] == "trained on tac2009"


@pytest.mark.neural
def test_the_survey_preset_on_made_up_duc_and_tac(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setattr("qmds_eval.DatasetOutcome.plot", lambda *_: None)
    monkeypatch.setattr("qmds_eval.research.study.folder.write_overview", lambda *_: None)
    names = ["duc2005", "duc2006", "tac2008"]
    small_bertscore = f"bertscore(model={need_model(MINILM)}, layer=1)"
    outcome = qe.study(
        preset="survey",
        datasets={
            name: nist.write_nist(tmp_path / "data" / name, name, topics=2) for name in names
        },
        add=[small(name, tmp_path_factory) for name in ("l21", "l22", "o11")],
        add_metrics=small_bertscore,
        samples=dict.fromkeys(["pyramid", "bewte", "blanc", "anchored_rouge", "qaeval"], 0)
        | dict.fromkeys(["moverscore", "supert"], 1),
        out=tmp_path,
    )
    assert outcome.failures == {}
    # Every system and column that the preset's conclusions name is there.
    assert "no scores to test" not in (tmp_path / "tac2008/overview.json").read_text(
        encoding="utf-8"
    )
    assert outcome.datasets["duc2005"].columns[:14] == [
        *(f"rouge{variant}.f" for variant in (1, 2, 4, "L", "W", "S4", "SU4")),
        *("bertscore.f", "bleu", "chrf", "s3.pyramid", "s3.responsiveness", "meteor", "cider"),
    ]
    for name, limit, o11, l22 in [
        ("duc2005", 250, "duc2006, tac2008", "duc2006"),
        ("tac2008", 100, "duc2005, duc2006", "duc2005, duc2006"),
    ]:
        systems = manifest(tmp_path)[name]["systems"]
        protocols = [systems[each]["protocol"] for each in ("o11", "vb15", "l22", "k21")]
        assert protocols[:3] == [f"trained on {sets}" for sets in (o11, o11, l22)]
        assert protocols[3] == "2-fold cross-validation by topic"
        lengths = [
            len(row["summary"].split()) for row in read_jsonl(tmp_path / name / "summaries.jsonl")
        ]
        assert (len(systems), len(lengths)) == (14, 14 * manifest(tmp_path)[name]["test_rows"])
        assert limit - 15 < max(lengths) <= limit


@pytest.mark.parametrize(
    "name",
    [
        "manifest.json",
        "overview.md",
        "later/summaries.jsonl",
        "later/table.md",
        "_work/later.jsonl",
    ],
)
def test_a_read_only_output_is_refused_before_any_work(name, run, calls, tmp_path):
    run(datasets={"later": ROWS})
    calls.clear()
    (tmp_path / name).chmod(0o444)
    with pytest.raises(qe.InputError, match=f"{Path(name).name}: it is read-only"):
        run(datasets={"first": ROWS, "later": ROWS})
    assert calls == []
    assert (tmp_path / "later/table.md").exists()


def test_accept_takes_one_code_and_needs_strict(run, calls):
    with pytest.raises(qe.InputError, match="no effect without"):
        run(accept="cut-to-limit")
    assert calls == []
    with pytest.raises(qe.InputError, match="cut-to-limit"):
        run(word_limit=2, strict=True)
    board = run(word_limit=2, strict=True, accept="cut-to-limit").results["mine"]
    assert [each.code for each in board.warnings] == ["cut-to-limit"]


def test_whole_topics_are_resampled_however_few_they_are(run):
    systems = ["lead", "oracle"]

    def p_value(**settings):
        board = run(systems=systems, **settings).results["mine"]
        (found,) = (each for each in board.comparisons if each.column == "rouge1.f")
        assert found.wins == 8
        return found.p

    # Of all ways to swap the two systems' scores, only none and all give so large a difference.
    assert p_value() == pytest.approx(2 / 2**4)
    assert p_value(group="id") == pytest.approx(2 / 2**8)
    with pytest.raises(qe.InputError, match="whole topics"):
        run(group="topic")
