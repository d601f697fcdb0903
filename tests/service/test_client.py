import random
import subprocess
import sys

import pytest

import qmds_eval as qe
from qmds_eval.scoring.client import Client
from tests.support.openai_server import Raw, openai_server, use_proxy
from tests.support.service import closed_port
from tests.support.slow_metrics import as_lines, demo_rows, numbered_rows


@pytest.fixture
def url(live, monkeypatch):
    monkeypatch.setenv("QMDS_EVAL_TOKEN", live.token)
    return live.url


@pytest.fixture
def rows(tmp_path):
    written = demo_rows()
    written[3]["summary"] = ""
    (path := tmp_path / "rows.jsonl").write_text(as_lines(written), encoding="utf-8")
    return path


def test_library_command_line_and_service_agree(url, rows, cli, live):
    metrics = ["rouge(stem=true)", "bleu", "cider"]
    before = set(live.log.parent.glob("jobs/job-*"))
    here = qe.score(examples=rows, metrics=metrics)
    assert qe.score(examples=rows, metrics=metrics, server=url).to_dict() == here.to_dict()
    command = [
        "score",
        rows,
        "--format",
        "json",
        *(f"--metric={x}" for x in here.signatures.values()),
    ]
    assert cli(*command, "--server", url) == cli(*command)
    assert cli(*command).out == here.render("json")
    assert set(live.log.parent.glob("jobs/job-*")) == before


def test_documents_are_uploaded_only_where_the_result_depends_on_them(url, monkeypatch):
    def result(self, job, original=Client.result, **options):
        found = original(self, job, **options)
        uploaded.append([row.documents for row in found.examples])
        return found

    uploaded, client = [], Client(url)
    monkeypatch.setattr(Client, "result", result)
    rows = [
        {"summary": x, "references": "A cat.", "documents": "It sat."} for x in ("A", "It sat.")
    ]
    there = client.score(rows)
    assert there.to_dict() == qe.score(examples=rows).to_dict()
    assert [each.code for each in there.warnings] == ["summary-is-source"]
    assert [row.documents for row in there.examples] == [("It sat.",)] * 2
    client.result(job := client.submit(rows))
    client.delete(job)
    assert uploaded == [[(), ("It sat.",)], [("It sat.",)] * 2]


def test_a_gate_passes_and_fails_through_the_service(url, rows, cli, tmp_path):
    gate = ["gate", rows, "-m", "bleu"]
    assert cli(*gate, "--save-baseline", tmp_path / "b.json").status == 0
    rules = ["--server", url, "--baseline", tmp_path / "b.json", "--no-regression", "bleu"]
    assert cli(*gate, *rules).status == 0
    assert cli(*gate, *rules, "--min", "bleu=0.9").status == 1


def test_the_base_install_is_enough(url, rows):
    absent = ["fastapi", "starlette", "uvicorn", "httpx", "torch", "distributed"]
    script = f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
    script += "from qmds_eval.cli.main import main; main()"
    out = subprocess.check_output([sys.executable, "-c", script, "score", rows, "--server", url])
    assert b"rouge1" in out


def test_a_job_by_its_id(url, live):
    client = Client(url)
    assert qe.metric(live.judge.spec).spec in {each["spec"] for each in client.metrics()}
    job = client.submit(numbered_rows(5), live.judge.spec)
    result = client.result(job)
    client.delete(job)
    assert result["responsiveness"] == 3
    assert [example.summary for example in result.examples][4] == "Summary #4"
    with pytest.raises(qe.ResourceError, match="no such job"):
        client.status(job)


def test_refusals_keep_their_meaning(url, rows, cli, monkeypatch):
    def refused(*arguments):
        status, _, error = cli("score", rows, "--server", url, *arguments)
        assert status == 2
        return error

    assert "--allow" in refused("-m", "bertscore")
    assert "empty-summary" in refused("--strict")
    assert "not work with --server" in refused("-m", "cider", "--save-idf", rows.with_name("idf"))
    assert "do nothing" in refused("--workers", "2")
    rows.write_text('{"summary": "a"}', encoding="utf-8")
    assert f"{rows}:1 (id '1'" in refused()
    monkeypatch.setenv("QMDS_EVAL_TOKEN", "wrong")
    assert "token is missing or wrong" in refused()


def test_a_refusal_gets_through_a_large_upload(url):
    rows = [
        {"summary": "a", "references": random.Random(n).randbytes(9_000).hex()} for n in range(900)
    ]
    with pytest.raises(qe.InputError, match="--allow"):
        Client(url, timeout=20).submit(rows, "cider(idf_table=table.npz)")


@pytest.mark.parametrize("wrong", ["127.0.0.1:8000", "file:///x", "http://u:p@x", "http://x:y"])
def test_a_wrong_url_is_refused(wrong):
    with pytest.raises(qe.InputError, match="looks like http"):
        Client(wrong)


def test_a_token_is_never_sent_in_the_clear(monkeypatch):
    monkeypatch.setenv("QMDS_EVAL_TOKEN", "made-up")
    with pytest.raises(qe.InputError, match="others can read plain HTTP"):
        Client("http://scores.invalid")
    assert Client("https://scores.invalid").url == "https://scores.invalid"


def test_a_token_for_loopback_passes_no_proxy(monkeypatch):
    answer = Raw(body={"metrics": []})
    with openai_server(answer) as proxy, openai_server(answer) as server:
        use_proxy(monkeypatch, proxy)
        Client(server.url, "made-up").metrics()
    assert not proxy.requests
    assert server.requests[0].headers["Authorization"] == "Bearer made-up"


def test_a_client_cannot_name_a_key(url, live):
    with pytest.raises(qe.InputError, match="a service uses its own key"):
        Client(url).submit(numbered_rows(1), live.judge.spec[:-1] + ", key_env=HOME)")


def test_a_service_that_is_not_there_fails_at_once(rows, cli):
    with closed_port() as port:
        status, _, error = cli("score", rows, "--server", f"http://127.0.0.1:{port}")
    assert (status, "did not answer" in error) == (3, True)


def test_a_full_queue_is_waited_out():
    with openai_server(Raw(429, "", {"Retry-After": "0"}), Raw(body={"metrics": []})) as server:
        assert Client(server.url).metrics() == []
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (Raw(302, "", {"Location": "/elsewhere"}), "answered 302"),
        (Raw(body="<html>"), "not a qmds-eval service"),
        (Raw(body={"other": 1}), "not a qmds-eval service"),
    ],
)
def test_another_kind_of_server_is_named_as_such_and_never_followed(answer, words):
    with openai_server(answer) as server, pytest.raises(qe.ResourceError, match=words):
        Client(server.url, "token").metrics()
    assert len(server.requests) == 1


def test_accepted_warnings_pass_a_strict_job_and_no_others_do(url):
    rows = [{"summary": "", "references": "A cat sat."}]
    client = Client(url)
    job = client.submit(rows, strict=True, accept="empty-summary")
    assert [each.code for each in client.result(job).warnings] == ["empty-summary"]
    client.delete(job)
    with pytest.raises(qe.InputError, match="empty-summary"):
        client.score(rows, strict=True, accept="no-words")
    with pytest.raises(qe.InputError, match="no effect without"):
        client.submit(rows, accept="empty-summary")


def test_rows_without_ids_stay_numbered_in_a_job(url, live):
    unnamed = [{"summary": text, "references": "A cat sat."} for text in ("A cat.", "A dog.")]
    named = [row | {"id": number} for number, row in enumerate(unnamed, 1)]
    client = Client(url)
    for rows, numbered in ((unnamed, True), (named, False)):
        uploaded = live.http.post("/v1/jobs", content=as_lines(rows)).json()["id"]
        for job in (client.submit(rows), uploaded):
            examples = client.result(job).examples
            client.delete(job)
            found = [(row.id, row.numbered, dict(row.fields)) for row in examples]
            assert found == [("1", numbered, {}), ("2", numbered, {})]


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere the file has a name")
def test_a_result_keeps_its_texts_in_no_named_file(url, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    client = Client(url)
    job = client.submit([{"summary": "A private text.", "references": "A text."}])
    result = client.result(job)
    client.delete(job)
    assert list(tmp_path.iterdir()) == []
    assert [row.summary for row in result.examples] == ["A private text."]
