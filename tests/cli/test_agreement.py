import json
from collections import defaultdict
from statistics import fmean

import pytest
from scipy.stats import spearmanr

from tests.support.data import read_jsonl


def test_a_pooled_cell_is_spearmans_correlation_of_the_model_written_rows(cli, shared, tmp_path):
    arguments = ("--out", tmp_path, "-m", "chrf", "--set", "squality", "--format", "json")
    (found,) = json.loads(cli("agreement", shared / "data", *arguments).out)["correlations"]
    saved = json.loads((tmp_path / "squality" / "chrf.json").read_bytes())["rows"]
    scores = {(row["id"], row["system"]): row["chrf"] for row in saved}
    pairs = [
        (scores[f"{r['doc_id']}-{int(r['question_index']) + 1}", r["system"]], r["mean"]["overall"])
        for r in read_jsonl(shared / "data/squality/human_eval/judgments.jsonl.gz")
        if r["system"] != "human"
    ]
    assert found["value"] == pytest.approx(spearmanr(pairs).statistic, abs=1e-3)
    assert found["low"] < found["value"] < found["high"]
    assert (found["inputs"], found["whole"], found["fitted"]) == (60, True, False)


def test_a_summary_level_cell_is_the_mean_over_inputs(cli, shared, tmp_path):
    arguments = ("--out", tmp_path, "-m", "chrf", "--set", "realsumm", "--format", "json")
    (found,) = json.loads(cli("agreement", shared / "data", *arguments).out)["correlations"]
    saved = json.loads((tmp_path / "realsumm" / "chrf.json").read_bytes())["rows"]
    scores = {(row["id"], row["system"]): row["chrf"] for row in saved}
    by_input = defaultdict(list)
    for row in read_jsonl(shared / "data/realsumm/realsumm.jsonl.gz"):
        if not row["known_bad"]:
            score = scores[row["doc_id"], row["system"]]
            by_input[row["doc_id"]].append((score, row["litepyramid_recall"]))
    expected = fmean(spearmanr(pairs).statistic for pairs in by_input.values())
    assert found["value"] == pytest.approx(expected, abs=1e-3)


def test_the_table_says_what_was_not_run_and_what_does_not_apply(cli, shared, tmp_path):
    arguments = ("--out", tmp_path, "-m", "chrf", "-m", "supert", "--set", "summhay")
    table = cli("agreement", shared / "data", *arguments, "--format", "markdown").out
    assert "| bleu | not run |" in table
    assert "| supert | n/a |" in table
    assert "| chrf | 0." in table


def test_the_rag_sets_have_their_own_table(cli, shared, tmp_path):
    sets = ("--set", "summhay", "--set", "mtrag", "--set", "ragtruth")
    arguments = ("--out", tmp_path, "-m", "chrf", *sets, "--format", "markdown")
    lines = cli("agreement", shared / "data", *arguments).out.splitlines()
    assert [line for line in lines if line.startswith("| column")] == [
        "| column | SummHay coverage |",
        "| column | MTRAG faithfulness | MTRAG completeness | RAGTruth faithful (AUC) |",
    ]
    assert sum(line.startswith("| baseline: length |") for line in lines) == 2
    assert sum(line.count("<sup>†</sup>") for line in lines if line.endswith("| n/a |")) == 2
    assert len(json.loads((tmp_path / "mtrag/chrf.json").read_bytes())["rows"]) == 236


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("mslr", "has no folder mslr"),
        ("msl", "Did you mean 'mslr'"),
        ("ragtruth", "ragtruth_qa.jsonl.gz, which should hold RAGTruth"),
    ],
)
def test_a_missing_or_unknown_set_is_refused(cli, tmp_path, name, cause):
    outcome = cli("agreement", tmp_path, "--out", tmp_path, "-m", "chrf", "--set", name)
    assert (outcome.status, cause in outcome.err) == (2, True)


def test_a_read_only_output_is_refused_before_any_scoring(cli, shared, tmp_path):
    (tmp_path / "mslr").mkdir()
    (tmp_path / "mslr/chrf.json").touch(0o444)
    arguments = ("--out", tmp_path, "-m", "bleu", "-m", "chrf", "--set", "summhay", "--set", "mslr")
    outcome = cli("agreement", shared / "data", *arguments)
    assert (outcome.status, "chrf.json: it is read-only" in outcome.err) == (2, True)
    assert list(tmp_path.glob("*/bleu.json")) == []
