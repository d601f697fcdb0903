"""What the report holds, without a browser."""

import csv
import json
import re

import numpy as np
import pytest

import qmds_eval as qe
from qmds_eval.analysis.scoreboard import Scoreboard
from qmds_eval.report import example_data
from qmds_eval.report.style import DEFAULT_STYLE
from qmds_eval.report.table import Cell, Table, count_cell, p_cell
from qmds_eval.report.table_files import table_files
from tests.support.explained_rows import MISSED, PASSAGE, explained_result
from tests.support.scored_rows import rated_rows, rows_of, text_rows, write_rows


def data_of(outcome, **style):
    report = outcome.render("html", **style)
    return json.loads(re.search('id="data">(.*?)</script>', report, re.DOTALL)[1])


def test_a_document_is_stored_once():
    assert explained_result().render("html").count("Nothing else happened") == 60


def test_without_documents_nothing_quotes_them():
    verdict = qe.gate(explained_result(), minimum={"rouge1.f": 0.9})
    assert PASSAGE in verdict.render()
    report = verdict.render("html", documents=False)
    for private in (PASSAGE, MISSED, "Nothing else happened", "Harbour log"):
        assert private in verdict.render("html")
        assert private not in report
    assert "It sailed on Monday." in report


def test_without_documents_a_judges_unreadable_reply_is_left_out():
    judge = qe.metric("judge(rubric=faithfulness)").with_options(function=lambda prompt: PASSAGE)
    result = qe.score(examples=[{"summary": "It sailed.", "documents": [MISSED]}], metrics=[judge])
    assert PASSAGE in str(result.warnings)
    report = result.render("html", documents=False)
    assert "[unreadable-judgment]" in report
    assert PASSAGE not in report


def test_the_command_line_leaves_out_documents(cli, tmp_path):
    rows = [row | {"documents": [PASSAGE]} for row in text_rows("a", 5)]
    file, report = write_rows(tmp_path / "rows.jsonl", rows), tmp_path / "report.html"
    for flags in ([], ["--no-documents"]):
        assert cli("score", file, "--report", report, *flags).status == 0
        assert (PASSAGE in report.read_text(encoding="utf-8")) == (not flags)
    assert "no effect without --report" in cli("score", file, "--no-documents").err


def test_the_worst_rows_are_the_last_to_lose_their_documents(monkeypatch):
    monkeypatch.setattr(example_data, "MAX_CHARACTERS_OF_ALL_DOCUMENTS", 10)
    rows = [x | {"documents": [f"source {x['id']}"]} for x in rows_of(a=[0.6, 0.6, 0.0])]
    data = data_of(qe.gate(rows, minimum={"m": 0.5}))
    assert [text for text in data["texts"] if text] == ["source 2"]
    assert [left_out for *_, left_out in data["documents"]] == [True, False]


def test_past_the_limit_the_rows_that_are_kept_stay_paired(monkeypatch):
    monkeypatch.setattr(example_data, "MAX_ROWS", 16)
    comparison = qe.compare(text_rows("a", 5, 40) + text_rows("b", 6, 40))
    data = data_of(comparison)
    ids = [row[0] for row in data["rows"]]
    assert (data["total"], len(ids), ids[:8]) == (80, 16, ids[8:])
    assert {each.id for each in comparison.changes} < set(ids)
    assert sum(data["columns"][0]["systems"][0]["counts"]) == 40


def test_past_the_limit_each_failed_rule_keeps_its_worst_rows(monkeypatch):
    monkeypatch.setattr(example_data, "MAX_ROWS", 40)
    scores = np.random.default_rng(0).permutation(1000) / 1000
    verdict = qe.gate(
        rows_of(a=scores), minimum={"m": 0.9}, maximum={"m": 0.1}, higher_is_better="m"
    )
    data = data_of(verdict)
    floor, ceiling = (
        [data["columns"][0]["scores"][row] for row, _ in rule["rows"]] for rule in data["rules"]
    )
    assert floor == [n / 1000 for n in range(20)]
    assert ceiling == [n / 1000 for n in range(999, 979, -1)]


def test_a_floor_that_no_row_breaks_still_has_examples():
    # Each row's BLEU leaves out the orders that it is too short for. The corpus's BLEU is 0.
    rows = [{"summary": text, "references": [text]} for text in ("a b", "c d")]
    verdict = qe.gate(rows, "bleu", minimum={"bleu": 0.5})
    assert min(verdict.result.per_example["bleu"]) > 0.5
    assert [each.row for each in verdict.failures] == [0, 1]


@pytest.mark.parametrize(
    ("spec", "column", "places"),
    [
        # Both references give the first row a precision of 1, and the shorter one has the best F.
        ("rouge(variants=[1,2])", "rouge1.p", [1, 1, -1]),
        # "c b a" has all the words of "a b c" and none of its bigrams.
        ("rouge(variants=[1,2])", "rouge2.f", [1, 0, -1]),
        ("rouge(references=mean)", "rouge1.f", None),
    ],
)
def test_each_column_has_its_own_scored_reference(spec, column, places):
    rows = [
        {"summary": "a b", "references": ["a b c d e", "a b c"]},
        {"summary": "a b c", "references": ["a b x y", "c b a"]},
        {"summary": "a", "references": ["a"]},
    ]
    columns = data_of(qe.score(examples=rows, metrics=spec))["columns"]
    assert next(x["references"] for x in columns if x["name"] == column) == places


def test_heat_maps_are_sorted_and_say_when_they_are_partial():
    human, noise, other = np.random.default_rng(0).random((3, 6, 20))
    rows = rated_rows(human, far=other, near=human + noise, twin=other + noise / 9, error=-human)
    rows = [row | {"summary": "word " * (1 + place % 7)} for place, row in enumerate(rows)]
    options = {"resamples": 100, "lower_is_better": "error", "higher_is_better": "near"}
    (plain,) = qe.correlate(rows, human="h", **options).page().heat_maps
    assert (plain.title, list(plain.rows)[:2]) == ("Correlation with h", ["error", "near"])

    page = qe.correlate(rows, control_length=True, **options).page()
    assert all(each.title.startswith("Partial correlation") for each in page.heat_maps)
    assert "not held fixed" in page.scatters[0].note
    between = page.heat_maps[-1]
    order = [between.header[0], *between.rows]
    assert {frozenset(order[:2]), frozenset(order[2:])} == {
        frozenset({"far", "twin"}),
        frozenset({"near", "error"}),
    }
    assert [sum(bool(x.text) for x in row) for row in between.rows.values()] == [1, 2, 3]


def test_a_tables_csv_has_numbers_and_keeps_columns_of_one_name():
    score = Cell("-0.5", "[-.7,-.3]", "*", numbers={"value": -0.54, "low": -0.71, "high": -0.3})
    rows = [["-a", score, count_cell(1200)], ["007", DEFAULT_STYLE.cell(np.nan), p_cell(2e-5)]]
    assert table_files(Table("", ["m", "m", "n"], rows))["csv"].splitlines() == [
        "m,m (2),m low,m high,m mark,n",
        "'-a,-0.54,-0.71,-0.3,*,1200",
        "007,,,,,2e-05",
    ]


def test_every_number_in_a_reports_tables_is_saved_as_a_number():
    human, noise = np.random.default_rng(0).random((2, 3, 30))
    rows = rated_rows(human, near=(human + noise) / 2, far=noise)
    options = {"resamples": 100, "higher_is_better": ["near", "far"]}
    baseline = qe.gate(rated_rows(human, near=human), minimum={"near": 0.1}).as_baseline()
    worse = rated_rows(human, near=human / 2)
    for outcome in (
        Scoreboard(qe.score(examples=text_rows("a", 5))),
        qe.compare(rows, **options),
        qe.correlate(rows, human="h", baseline="far", levels="global", **options),
        qe.calibrate(rows, human="h", good=0.5, **options),
        qe.gate(worse, baseline=baseline, no_regression=["near"]),
    ):
        for table in outcome.tables():
            for row in table.cells:
                shown = [x for place, x in enumerate(row) if not table.holds_text(place)]
                unsaved = [x.text for x in shown if not x.numbers]
                assert not [x for x in unsaved if re.match(r"[-+<\[]?[\d.]", x)], table.title


def test_percent_and_digits_reach_the_heat_maps_the_charts_and_the_saved_tables():
    human = [[1, 2, 3], [2, 3, 4], [4, 5, 6]]
    rows = rated_rows(human, share=np.divide(human, 8), count=np.negative(human))
    study = qe.correlate(rows, human="h", levels="system", coefficients="pearson", resamples=100)
    data = data_of(study, percent=True, digits=1)
    columns = {each["name"]: each for each in data["columns"]}
    assert (columns["share"]["scores"][0], columns["count"]["scores"][0]) == (12.5, -1)
    assert [x["value"] for x in columns["share"]["systems"]] == [25, 37.5, 62.5]
    assert data["targets"][0]["points"][list(columns).index("share")][0] == [25, 2]
    heat_map = list(csv.reader(data["tables"][0]["csv"].splitlines()))
    assert heat_map[1:] == [["share", "100.0"], ["count", "-100.0"]]
    assert all("multiplied by 100" in each["tex"] for each in data["tables"])
