"""What a study says that it will cost, and the trained models that it keeps to cost less."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pytest

import qmds_eval as qe
from qmds_metrics.models import cost
from qmds_metrics.models.hub import locate
from tests.support.models import MINILM, need_model
from tests.support.summarizers import small

ROWS = list(qe.dataset("demo", peers=False))
YEARS = {"duc": ROWS[:4], "tac1": ROWS[4:6], "tac2": ROWS[6:]}


class Counter(qe.Summarizer):
    """Says how many rows it was trained on. It claims an hour a row to train, a minute to write."""

    name = "counter"
    trainings: ClassVar[list] = []

    @property
    def learns(self):
        return True

    def learn(self, tasks, seed):
        self.trainings.append(len(list(tasks)))
        return {"rows": np.array(self.trainings[-1]), "word": np.array(["rows"])}

    def write(self, task):
        return f"{self.learned['rows']} {self.learned['word'][0]}"

    def training_seconds(self, examples):
        return 3600 * len(examples)

    def writing_seconds(self, examples):
        return 60 * len(examples)


@pytest.fixture
def run(tmp_path, no_matplotlib, monkeypatch):
    monkeypatch.setattr(Counter, "trainings", [])
    usual = {"systems": Counter(), "training": {"counter": {"tac*": ["duc"]}}, "folds": 2}
    return lambda **settings: qe.study(out=tmp_path, **{"datasets": YEARS, **usual} | settings)


def test_a_study_lists_its_cost_and_counts_a_shared_model_once(run, caplog):
    run()
    assert caplog.messages[0].split("\n") == [
        "On this machine, the study's models need roughly 8.1 h.",
        "     4.0 h  duc: training counter",
        "     4.0 h  tac1: training counter",
        "     4 min  duc: summarizing with counter",
        "     2 min  tac1: summarizing with counter",
        "     2 min  tac2: summarizing with counter",
    ]
    assert Counter.trainings == [2, 2, 4]


def test_too_long_a_study_is_not_started_but_a_finished_one_opens(run):
    with pytest.raises(qe.InputError, match=r"(?s)roughly 8.1 h.*limit of 8 hours.*--max-hours"):
        run(max_hours=8)
    assert Counter.trainings == []
    run(max_hours=8.2)
    assert run(max_hours=0).failures == {}


@pytest.mark.parametrize("hours", [-1, "12", True, float("nan")])
def test_the_limit_is_a_number(run, hours):
    with pytest.raises(qe.InputError, match="max_hours must be a number from 0"):
        run(max_hours=hours)


def test_a_later_run_reads_the_stored_model_unless_it_is_damaged(run, tmp_path, caplog):
    def summaries(name, rows):
        study = run(datasets={**YEARS, name: rows})
        assert study.failures == {}
        return {row.summary for row in qe.read_examples(tmp_path / name / "summaries.jsonl")}

    run()
    assert summaries("tac3", ROWS[5:7]) == {"4 rows"}
    assert Counter.trainings == [2, 2, 4]
    for path in (tmp_path / "_work/models").iterdir():
        path.write_bytes(path.read_bytes()[:100])
    assert summaries("tac4", ROWS[5:7]) == {"4 rows"}
    assert Counter.trainings == [2, 2, 4, 4] and "is damaged" in caplog.text


@pytest.mark.parametrize(
    ("stored", "failure"), [({"format": 2}, "has format 2"), ({"arrays/x": [None]}, None)]
)
def test_a_newer_model_is_refused_and_a_pickle_is_never_read(run, tmp_path, stored, failure):
    run()
    for path in (tmp_path / "_work/models").iterdir():
        np.savez(path, **{"format": 1} | stored)
    failures = run(datasets={**YEARS, "tac3": ROWS[5:7]}).failures
    assert failure in failures["tac3"]["counter"] if failure else Counter.trainings[3:] == [4]


@pytest.mark.neural
def test_a_metric_costs_what_its_weights_and_tokens_say(monkeypatch):
    # Six blocks of 12 x 384 x 384 weights, a pooler, and vectors for 512 positions and 2 segments.
    weights = 6 * 12 * 384**2 + 384**2 + 514 * 384
    assert cost.layer_weights(locate(need_model(MINILM))) == weights
    monkeypatch.setattr(cost, "_operations_per_second", lambda *_: 4 * weights)
    row = qe.Example(id="1", references=("One two three.",), documents=("Four. Five. Six.",))
    bertscore = qe.BertScore(model=MINILM, layer=6)
    assert bertscore.estimate_seconds([row, row], 5, 10) == pytest.approx(1.4 * (2 * 5 * 10 + 3))
    blanc = qe.metric("blanc(sentences=2)")
    assert blanc.words_to_read([row], 5, 10) == {"model": 2 * 2 * 2 * 5 * (10 + 18)}


@pytest.mark.neural
def test_l22s_cost_follows_its_pairs_and_epochs(tmp_path_factory):
    one = qe.summarizer(small("l22", tmp_path_factory, max_pairs=None, training_documents=1))
    seconds = one.training_seconds(ROWS)
    assert seconds > 0
    assert replace(one, epochs=3).training_seconds(ROWS) == pytest.approx(3 * seconds)
    assert replace(one, max_pairs=2).training_seconds(ROWS) == pytest.approx(seconds / 4)
    assert replace(one, training_documents=2).training_seconds(ROWS) == pytest.approx(2 * seconds)
