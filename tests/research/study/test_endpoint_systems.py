"""What a study and `summarize` do with a system behind an endpoint."""

import pytest

import qmds_eval as qe
from tests.support.openai_server import completion, failure, openai_server

ROWS = [
    {"id": name, "query": f"{name}?", "documents": f"A {name} left.", "references": "It left."}
    for name in ("bus", "ferry", "train", "tram")
]
REASONING = "Okay, the user wants me to answer, so I should first work out what that"


@pytest.fixture
def run(tmp_path, no_matplotlib):
    def study(server, **settings):
        systems = [f"endpoint(url={server.url}, model=m, retries=0)", "lead"]
        usual = {"metrics": "rouge(variants=[1])", "word_limit": 10, "out": tmp_path}
        return qe.study(datasets={"mine": ROWS}, systems=systems, **usual | settings)

    return study


def on_ferry(answer):
    return lambda prompt: answer if "ferry" in prompt else "It left."


def warned(study):
    return {each.code: each.ids for each in study.results["mine"].warnings}


def recall(study):
    return study.results["mine"].result.systems["endpoint"]["rouge1.r"]


def test_a_summary_that_was_cut_short_is_a_warning_also_when_it_is_reused(run):
    with openai_server(on_ferry(completion("It", "length"))) as server:
        assert warned(run(server))["summary-cut-short"] == ("ferry",)
        with pytest.raises(qe.InputError, match="summary-cut-short"):
            run(server, strict=True)
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    ("answer", "probe"),
    [
        (failure(400, "Filtered", code="content_filter"), "OK"),
        (completion(None, "content_filter"), "OK"),
        (completion(REASONING, "length"), completion(REASONING, "length")),
        (completion(REASONING, "length"), "Easy.</think>OK"),
    ],
)
def test_an_input_without_a_summary_is_no_zero(run, answer, probe):
    with openai_server(on_ferry(answer), probe=probe) as server:
        study = run(server)
    assert warned(study)["no-summary"] == ("ferry",)
    assert recall(study) == 1
    assert "on 3 examples" in str(study)


def test_a_system_that_answers_too_little_fails(run):
    with openai_server("It left.", completion(None, "content_filter")) as server:
        assert "3 of 4 inputs failed" in run(server).failures["mine"]["endpoint"]


def test_a_new_model_behind_the_url_writes_its_own_summaries(run):
    with openai_server("It left.", probe=completion("OK", model="a")) as server:
        assert recall(run(server)) == 1
        server.answers = ["It stayed."]
        assert recall(run(server)) == 1
        server.probe = completion("OK", model="b")
        assert recall(run(server)) == 0.5


def test_summaries_outlast_their_server_with_a_warning(run):
    with openai_server("It left.") as server:
        run(server)
        server.probe = failure(404, "No such model")
        study = run(server)
    assert (recall(study), "endpoint-unchecked" in warned(study)) == (1, True)


def test_the_summarize_command_reports_a_cut(cli, tmp_path):
    (path := tmp_path / "a.txt").write_text("A ferry left.", encoding="utf-8")
    with openai_server(completion("It", "length")) as server:
        command = ["summarize", "-q", "ferry", "-s", f"endpoint(url={server.url}, model=m)", path]
        assert "[summary-cut-short]" in cli(*command).err
        assert cli(*command, "--strict").status == 2
