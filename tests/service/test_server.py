"""The service as a real process."""

import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from qmds_eval.scoring.client import Client
from qmds_eval.service.job_store import JobStore
from tests.support.models import MINILM, need_model
from tests.support.service import finished, served, wait_for, with_little_room
from tests.support.slow_metrics import as_lines, numbered_rows, stalling_judge


def port_of(service):
    return int(service.url.rpartition(":")[2])


def test_killed_mid_job_it_loses_nothing_and_a_waiting_client_never_knows(tmp_path):
    with stalling_judge(after=48) as judge, ThreadPoolExecutor(1) as pool:
        arguments = (tmp_path, "--allow", judge.spec, "--no-cache")
        with served(*arguments) as first:
            client = Client(first.url, timeout=240)
            waiting = pool.submit(client.result, client.submit(numbered_rows(100), judge.spec))
            assert judge.stalled.wait(240)
        judge.resume.set()
        with served(*arguments, port=port_of(first)):
            scores = waiting.result(240).per_example["responsiveness"]
    assert scores.tolist() == [1, 2, 3, 4, 5] * 20
    # The batch that was under way at the kill may be asked for twice.
    assert sorted(number for number in judge.seen if number < 48) == list(range(48))


def test_a_shutdown_answers_what_it_began_and_leaves_jobs_for_the_next_start(tmp_path):
    def refuses_connections():
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port_of(service))):
            return False
        return True

    with (
        ThreadPoolExecutor(1) as pool,
        stalling_judge(after=0) as judge,
        served(tmp_path, "--allow", judge.spec) as service,
    ):
        body = {"examples": numbered_rows(5), "metrics": [judge.spec]}
        request = pool.submit(service.http.post, "/v1/score", json=body)
        assert judge.stalled.wait(240)
        job = Client(service.url).submit(numbered_rows(5_000), judge.spec)
        service.process.terminate()
        wait_for(refuses_connections)
        judge.resume.set()
        assert request.result().json()["systems"]["system"]["responsiveness"]["value"] == 3
        assert service.process.wait(240) == 0
    with closing(JobStore(tmp_path / "jobs")) as store:
        assert (store.get(job).state, store.get(job).attempts) == ("queued", 0)


def test_a_full_disk_gives_clear_errors_and_no_part_of_a_result(tmp_path, live):
    # `live` has compiled the kernels, which this service would have no room to store.
    row = {"summary": "a", "references": "a"}
    with served(tmp_path, command=with_little_room(100_000)) as service:
        upload = service.http.post("/v1/jobs", content=as_lines([row] * 100_000))
        job = service.http.post("/v1/jobs", content=as_lines([row] * 2_000)).json()["id"]
        error = finished(service.http, job)["error"]
        assert service.http.post("/v1/score", json={"examples": [row]}).status_code == 200
    assert upload.status_code == 503
    assert "cannot store the upload: File too large" in upload.text
    assert error == {"code": "unavailable", "message": "Cannot write saved.jsonl: File too large."}
    assert not list(tmp_path.glob("jobs/job-*/*"))


def test_logs_and_counters_hold_no_text_of_a_clients(live):
    row = {"id": "private", "summary": "private", "references": "private"}
    for examples, metric in (([row], "chrf"), ([row, row], "chrf"), ([row], "private")):
        live.http.post("/v1/score?private", json={"examples": examples, "metrics": [metric]})
    live.http.get("/v1/jobs/private")
    live.http.get("/private")
    finished(live.http, live.http.post("/v1/jobs", content="private").json()["id"])
    counters, log = live.http.get("/metrics").text, live.log.read_text(encoding="utf-8")
    assert "private" not in counters + log
    assert 'qmds_eval_requests_total{route="/v1/score",status="422"}' in counters
    assert 'qmds_eval_rows_total{metric="chrf"}' in counters
    lines = list(map(json.loads, log.splitlines()))
    assert ("/v1/jobs/{job_id}", 404) in {(x.get("route"), x.get("status")) for x in lines}


@pytest.mark.neural
def test_torchs_threads_sleep_while_they_wait_for_each_other(tmp_path, monkeypatch):
    # OpenMP prints its settings as it starts. GNU's calls its default passive too, yet spins.
    monkeypatch.setenv("OMP_DISPLAY_ENV", "verbose")
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    with served(tmp_path, "--allow", f"bertscore(model={need_model(MINILM)}, layer=1)") as service:
        log = service.log.read_text(encoding="utf-8")
    assert set(re.findall(r"OMP_WAIT_POLICY ?= ?'(\w+)'", log)) == {"PASSIVE"}
    assert set(re.findall(r"GOMP_SPINCOUNT = '(\w+)'", log)) <= {"0"}


def test_a_port_in_use_is_a_clear_error(live, cli, monkeypatch):
    monkeypatch.setattr("qmds_eval.service.server.log_as_json", lambda: None)
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")  # So that the command's own is undone.
    status, _, error = cli("serve", "--port", port_of(live))
    assert (status, "Cannot listen on 127.0.0.1" in error) == (3, True)
