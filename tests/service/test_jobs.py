import csv
import gzip
import json
import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

import qmds_eval as qe
from qmds_eval.analysis.compare import differences
from qmds_eval.service import job_outputs, jobs
from qmds_eval.service.job_store import JobStore
from qmds_eval.service.uploads import UPLOAD
from tests.support.service import finished, in_process, wait_for
from tests.support.slow_metrics import as_lines, demo_rows, numbered_rows, stalling_judge

SAMPLE = Path(__file__).parents[1] / "fixtures/formats/jobs_v1"
CSV = "id,summary,reference\nq1,The cat sat.,The cat sat down.\n"


def submit(http, body, **parameters):
    answer = http.post("/v1/jobs", content=body, params=parameters)
    assert answer.status_code == 202, answer.text
    return answer.json()["id"]


def test_a_job_gives_the_librarys_result_in_every_form(http, tmp_path):
    expected = qe.score(examples=demo_rows(), metrics=["bleu", "cider"])
    job = submit(http, gzip.compress(as_lines(demo_rows()).encode()), metric=["bleu", "cider"])
    status = finished(http, job)
    assert (status["state"], status["done"], status["total"]) == ("done", 64, 64)

    def get(part, **parameters):
        return http.get(f"/v1/jobs/{job}/{part}", params=parameters)

    assert get("result").json() == expected.to_dict()
    rows = map(json.loads, get("result", format="per_example").iter_lines())
    assert [row["cider"] for row in rows] == expected.per_example["cider"].tolist()
    (tmp_path / "saved").write_bytes(get("result", format="saved").content)
    assert qe.load_result(tmp_path / "saved").to_dict() == expected.to_dict()
    assert get("report").text == expected.render("html")
    assert get("result", format="csv").text == expected.render("csv")
    assert http.delete(f"/v1/jobs/{job}").status_code == 204
    assert get("result").status_code == 404


def test_each_rows_scores_come_as_one_csv_table_without_formulas(http, monkeypatch):
    monkeypatch.setattr(job_outputs, "_CSV_ROWS_AT_ONCE", 1)
    job = finished(http, submit(http, CSV + "=1+1,A cat.,A dog.\n"))["id"]
    rows = csv.DictReader(http.get(f"/v1/jobs/{job}/result?format=per_example_csv").iter_lines())
    assert [(row["id"], row["rouge1.r"]) for row in rows] == [("q1", "0.75"), ("'=1+1", "0.5")]


def test_a_job_compares_as_the_library_does(http):
    expected = qe.compare(demo_rows(), "chrf", baseline="lead")
    job = submit(http, as_lines(demo_rows()), metric="chrf", compare=True, baseline="lead")
    finished(http, job)
    assert http.get(f"/v1/jobs/{job}/result").json() == expected.to_dict()
    assert http.get(f"/v1/jobs/{job}/result?format=csv").text == expected.render("csv")


def test_a_report_can_leave_out_the_documents(http):
    rows = as_lines([{"summary": "It sailed.", "references": "It left.", "documents": ["Secret"]}])
    for documents in (True, False):
        status = finished(http, submit(http, rows, documents=documents))
        assert status["documents"] is documents
        assert ("Secret" in http.get(f"/v1/jobs/{status['id']}/report").text) is documents


def test_deleting_a_comparison_stops_its_tests(tmp_path, monkeypatch):
    pairs, deleted, paired = [], threading.Event(), differences.Paired

    def pair_slowly(*arguments, **options):
        pairs.append(deleted.is_set())
        deleted.wait(240)
        return paired(*arguments, **options)

    monkeypatch.setattr(differences, "Paired", pair_slowly)
    with in_process(tmp_path) as http:
        job = submit(http, as_lines(demo_rows()), compare=True)
        wait_for(lambda: pairs)
        http.delete(f"/v1/jobs/{job}")
        deleted.set()
    assert pairs == [False]  # The first of six was begun before the deletion, and none after it.
    assert not list(tmp_path.glob("job-*"))


def test_a_comparison_and_a_single_row_are_held_to_their_limits(tmp_path):
    rows = as_lines({"id": 1, "system": x, "summary": "a", "references": "a"} for x in "abc")
    with in_process(tmp_path, tests=2) as http:
        assert "'tests'" in finished(http, submit(http, rows, compare=True))["error"]["message"]
        assert "one row" in finished(http, submit(http, rows, single=True))["error"]["message"]
        assert http.post("/v1/jobs?baseline=a", content=rows).status_code == 422


def test_a_single_row_does_not_wait_for_other_jobs(tmp_path, monkeypatch):
    release = threading.Event()

    def write_slowly(upload, outcome, between, **options):
        if len(outcome.result.ids) > 1:
            release.wait(240)
        job_outputs.write_outputs(upload, outcome, between, **options)

    monkeypatch.setattr(jobs, "write_outputs", write_slowly)
    with in_process(tmp_path) as http:
        first, _, third = (submit(http, CSV + "q2,a,b\n") for _ in range(3))
        wait_for(lambda: http.get(f"/v1/jobs/{first}").json()["stage"] == "reporting")
        single = finished(http, submit(http, CSV, single=True))
        waiting = http.get(f"/v1/jobs/{third}").json()
        release.set()
    assert (single["state"], waiting["state"]) == ("done", "queued")


@pytest.mark.parametrize(
    ("body", "code", "start"),
    [
        (CSV + "q2,A dog.,\n", "bad-input", "upload:3 (id 'q2'): rouge needs 'references'"),
        (CSV + f"q2,{'a' * 20_001},b\n", "too-large", "upload:3 (id 'q2') is past the limit"),
        (b"PK\x03\x04 broken", "bad-input", "upload"),
        (b"\x1f\x8b broken", "bad-input", "upload"),
    ],
    ids=["field", "limit", "workbook", "gzip"],
)
def test_a_bad_upload_fails_with_its_line_and_no_path_of_the_servers(http, body, code, start):
    job = submit(http, body)
    error = finished(http, job)["error"]
    assert (error["code"], error["message"][: len(start)]) == (code, start)
    assert job not in error["message"]
    assert http.get(f"/v1/jobs/{job}/result").status_code == 409


@pytest.mark.parametrize(("body", "state"), [(CSV, "done"), (CSV + "q2,short\n", "failed")])
def test_a_job_ends_though_its_upload_cannot_be_removed(http, monkeypatch, body, state):
    unlink = Path.unlink

    def as_on_windows_while_open(path, **options):
        if path.name == UPLOAD:
            raise PermissionError(13, "The file is in use")
        unlink(path, **options)

    monkeypatch.setattr(Path, "unlink", as_on_windows_while_open)
    assert finished(http, submit(http, body))["state"] == state


def test_what_can_be_refused_at_once_is_and_leaves_no_file(tmp_path):
    with in_process(tmp_path, upload_bytes=100) as http:
        answers = [
            http.post("/v1/jobs?metric=bertscore", content=CSV),
            http.post("/v1/jobs?metrics=bleu", content=CSV),
            http.post("/v1/jobs"),
            http.post("/v1/jobs", content=iter([CSV.encode()] * 2)),
        ]
    assert [answer.status_code for answer in answers] == [403, 422, 422, 413]
    assert not list(tmp_path.glob("job-*"))


def test_progress_a_full_queue_and_cancelling(tmp_path):
    with stalling_judge(after=16) as judge, in_process(tmp_path, [judge.spec], job_queue=1) as http:
        job = submit(http, as_lines(numbered_rows(100)), metric=judge.spec)
        assert judge.stalled.wait(240)
        status, full = http.get(f"/v1/jobs/{job}").json(), http.post("/v1/jobs", content=CSV)
        http.delete(f"/v1/jobs/{job}")
        judge.resume.set()
        assert finished(http, submit(http, CSV))["state"] == "done"
    assert (status["state"], status["done"], status["total"]) == ("running", 16, 100)
    assert (full.status_code, full.headers["Retry-After"]) == (429, "10")
    assert max(judge.seen) < 32
    assert not list(tmp_path.glob(f"*{job}"))


def test_rows_done_leaves_out_the_quick_metrics(tmp_path):
    rows = as_lines(row | {"references": "Summary"} for row in numbered_rows(100))
    with stalling_judge(after=16) as judge, in_process(tmp_path, [judge.spec]) as http:
        job = submit(http, rows, metric=["bleu", judge.spec])
        assert judge.stalled.wait(240)
        status = http.get(f"/v1/jobs/{job}").json()
        http.delete(f"/v1/jobs/{job}")
        judge.resume.set()
    assert (status["done"], status["rows_done"], status["rows"]) == (116, 16, 100)


def test_a_job_expires_with_its_files(tmp_path):
    with in_process(tmp_path, job_seconds=1) as http:
        job = submit(http, CSV)
        wait_for(lambda: not list(tmp_path.glob("job-*")))
        assert http.get(f"/v1/jobs/{job}").status_code == 404


def sample_with(tmp_path, statement):
    folder = shutil.copytree(SAMPLE, tmp_path / "jobs")
    with closing(sqlite3.connect(folder / "jobs.sqlite")) as connection, connection:
        connection.execute(statement)
    return folder, next(folder.glob("job-*")).name.removeprefix("job-")


def test_a_job_of_format_1_is_taken_up_and_leftovers_are_removed(tmp_path):
    folder, job = sample_with(tmp_path, "UPDATE jobs SET state = 'running'")
    for name in (f"job-{'0' * 32}", "not ours"):
        (folder / name).mkdir()
    with in_process(folder) as http:
        finished(http, job)
        scores = http.get(f"/v1/jobs/{job}/result").json()["systems"]["system"]
    assert scores["rouge1.r"]["value"] == 0.75
    assert {path.name for path in folder.iterdir()} == {"jobs.sqlite", f"job-{job}", "not ours"}


def test_a_finished_job_without_a_csv_file_gets_one(tmp_path):
    with in_process(tmp_path) as http:
        job = finished(http, submit(http, CSV))["id"]
        expected = (tmp_path / f"job-{job}/result.csv").read_text(encoding="utf-8")
        (tmp_path / f"job-{job}/result.csv").unlink()
        assert http.get(f"/v1/jobs/{job}/result?format=csv").text == expected


def test_a_job_that_keeps_bringing_the_service_down_is_given_up(tmp_path):
    folder, job = sample_with(tmp_path, "UPDATE jobs SET attempts = 5")
    with in_process(folder) as http:
        assert "died 5 times" in finished(http, job)["error"]["message"]


def test_a_newer_format_and_a_folder_in_use_are_refused(tmp_path):
    with pytest.raises(qe.InputError, match="has format 2; upgrade"):
        JobStore(sample_with(tmp_path, "PRAGMA user_version = 2")[0])
    with closing(JobStore(tmp_path)), pytest.raises(qe.ResourceError, match="another service"):
        JobStore(tmp_path)
