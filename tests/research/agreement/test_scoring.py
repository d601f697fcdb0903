import math
from pathlib import Path

import numpy as np
import pytest

import qmds_eval as qe
from qmds_eval.research.agreement.scoring import SavedScores, applicable, score_missing
from qmds_eval.research.agreement.sets import sample_order

FORMATS = Path(__file__).parents[2] / "fixtures" / "formats"
ROWS = [qe.Example(id=name, system=system, summary=name) for name in "abcdef" for system in "xy"]
SCORED = []


class Counted(qe.Metric):
    name = "counted"
    slow = True
    value: float = qe.option(0.5, "The score")

    def outputs(self):
        return (qe.Column("counted"),)

    def statistics(self, batch):
        SCORED.extend(batch.ids)
        return np.full(len(batch), self.value)


def newly_scored(path, metric, inputs):
    SCORED.clear()
    score_missing(path, metric, ROWS, inputs)
    return "".join(sorted(SCORED))


def test_the_sample_is_in_the_order_of_sha1():
    # The digests start 3c36, 4a0a, 58e6, 84a5, 86f7 and e9d7.
    assert sample_order(ROWS) == list("dfecab")


def test_a_run_scores_only_what_is_missing(tmp_path):
    path = tmp_path / "counted.json"
    assert newly_scored(path, Counted(), 2) == "ddff"
    assert newly_scored(path, Counted(), 3) == "ee"
    assert newly_scored(path, Counted(), 1) == ""
    assert len(SavedScores.read(path).rows) == 6


def test_another_signature_starts_again(tmp_path):
    path = tmp_path / "counted.json"
    newly_scored(path, Counted(), 2)
    assert newly_scored(path, Counted(value=1), 1) == "ddff"
    assert [row["counted"] for row in SavedScores.read(path).rows] == [1] * 4


class ReadsCitations(Counted):
    name = "citations"


def test_only_citations_gets_the_markers_and_only_where_there_are_any():
    rows = [qe.Example(id="a", summary="Yes.", fields={"cited_summary": "Yes [1]."})]
    assert applicable(ReadsCitations(), rows)[1][0].summary == "Yes [1]."
    assert applicable(Counted(), rows)[1][0].summary == "Yes."
    assert applicable(ReadsCitations(), ROWS) is None


@pytest.mark.parametrize("spec", ["chrf", "pyramid(judge=nli)"])
def test_a_metric_that_needs_references_gets_the_rows_that_have_them(spec):
    referenced = qe.Example(id="g", summary="Yes.", references=("No.",))
    assert applicable(qe.metric(spec), [*ROWS, referenced])[1] == [referenced]
    assert applicable(qe.metric(spec), ROWS) is None


def test_the_first_format_still_opens():
    saved = SavedScores.read(FORMATS / "agreement_scores_v1.json")
    assert (saved.columns, saved.cpu_seconds, saved.rows[0]["chrf"]) == (["chrf"], 0.5, 0.25)
    assert math.isnan(saved.rows[1]["chrf"])


@pytest.mark.parametrize(("text", "cause"), [('{"format": 2}', "upgrade"), ("{", "damaged")])
def test_a_bad_file_is_refused(tmp_path, text, cause):
    (tmp_path / "bad.json").write_text(text, encoding="utf-8")
    with pytest.raises(qe.InputError, match=cause):
        SavedScores.read(tmp_path / "bad.json")
