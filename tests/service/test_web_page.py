"""The page at `/`, in headless Chromium."""

import csv
import json
from contextlib import contextmanager

import pytest

import qmds_eval as qe
from tests.service.test_uploads import workbook
from tests.support.browser import DESKTOP, PHONE, chromium, serious_violations
from tests.support.service import wait_for
from tests.support.slow_metrics import as_lines, demo_rows, numbered_rows

MARKUP = "<img src=x onerror=alert(1)>"
BOTH_SIZES = pytest.mark.parametrize("page", [DESKTOP, PHONE], ids=["wide", "phone"], indirect=True)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@contextmanager
def signed_in(browser, live, viewport=DESKTOP):
    """A new user's page. A script's error or a request to anywhere else fails the test."""
    page, faults = browser.new_page(viewport=viewport), []
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("console", lambda each: "Security Policy" in each.text and faults.append(each.text))
    own = (live.url, "blob:")
    page.on("request", lambda each: each.url.startswith(own) or faults.append(each.url))
    page.goto(live.url)
    page.fill("#token", live.token)
    page.press("#token", "Enter")
    page.wait_for_selector("#form")
    yield page
    assert page.locator("img").count() == 0
    page.close()
    assert faults == []


@pytest.fixture
def page(browser, live, request):
    with signed_in(browser, live, getattr(request, "param", DESKTOP)) as opened:
        yield opened


@pytest.fixture
def stalled_job(page, live, request):
    """The path of a job that the page has submitted, and that has scored 16 of its 17 rows."""
    live.judge.resume.clear()
    # The query differs between tests, or the service's cache would answer.
    choose(page, as_lines(x | {"query": request.node.name} for x in numbered_rows(1001)[-17:]))
    page.uncheck("[value=rouge]")
    page.fill("#spec", live.judge.spec)
    with page.expect_response(lambda each: each.status == 202) as submitted:
        page.click("#score")
    page.wait_for_selector("#stage:has-text(' of 17 rows')")
    yield submitted.value.headers["location"]
    live.judge.resume.set()


def choose(page, content, name="rows.jsonl"):
    page.check("[value=upload]")
    data = content if isinstance(content, bytes) else content.encode()
    page.set_input_files("#file", {"name": name, "mimeType": "text/plain", "buffer": data})


def paste(page, summary, **others):
    for name, text in {"summary": summary, **others}.items():
        page.fill(f"#{name}", text)
    page.click("#score")
    shows(page, summary[:10])


def shows(page, title):
    page.locator("#outcome-title", has_text=title).wait_for()


def score_of(page, column):
    return page.inner_text(f"#scores tr:has-text('{column}') td:last-child")


def downloaded(page, name):
    with page.expect_download() as download:
        page.click(f"#downloads >> text={name}")
    return download.value.suggested_filename, download.value.path().read_text(encoding="utf-8")


def check_layout(page):
    assert serious_violations(page) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@BOTH_SIZES
def test_pasted_scores_stay_with_their_text_through_edits_back_and_reloads(page):
    page.fill("#summary", "A cat.")
    page.click("#score")
    page.wait_for_selector("#error:has-text(\"rouge needs 'references'\")")
    first = f"The cat sat. {MARKUP}"
    paste(page, first, references="A dog.\n---\nthe cat lay down")
    assert score_of(page, "rouge1.r") == "0.5000"
    assert page.locator("#matches mark").all_inner_texts() == ["The", "cat", "the", "cat"]
    assert MARKUP in page.inner_text("#matches")
    assert page.evaluate("document.activeElement.id") == "outcome-title"
    assert 0 <= page.locator("#outcome-title").bounding_box()["y"] < page.viewport_size["height"]
    assert page.text_content("#announcement").startswith("Finished “The cat sat.")
    check_layout(page)

    page.fill("#summary", "A dog.")
    assert "changed the text" in page.inner_text("#stale")
    paste(page, "A dog.")
    assert (score_of(page, "rouge1.r"), page.inner_text("#stale")) == ("1.0000", "")
    page.go_back()
    for leave_and_return in (page.title, page.reload, lambda: visit_and_return(page)):
        leave_and_return()
        shows(page, "The cat sat.")
        assert (page.input_value("#summary"), score_of(page, "rouge1.r")) == (first, "0.5000")
    assert page.locator("#jobs li").count() == 3


def visit_and_return(page):
    page.click("text=OpenAPI")
    page.wait_for_url("**/openapi.json")
    page.go_back()


def test_a_query_and_documents_need_no_reference_and_can_stay_out_of_the_report(page):
    page.check("#no-documents")
    page.uncheck("[value=rouge]")
    page.check("[value=data_stats]")
    paste(page, "Café isn’t shut", query="Is it open?", documents="Cafe\u0301 isn't\n---\nopen")
    assert score_of(page, "coverage") != "n/a"
    assert page.locator("#matches mark").count() == 4
    assert page.locator("#matches h3").all_inner_texts()[::3] == ["Query", "Document 2"]
    assert "isn't" not in downloaded(page, "report.html")[1].partition('"texts"')[2]


def test_a_pasted_summary_does_not_wait_for_a_file_that_is_being_sent(page):
    held = []
    page.route("**/v1/jobs?*name=*", lambda route, _: held.append(route))
    choose(page, as_lines(demo_rows()))
    page.click("#score")
    page.check("[value=paste]")
    paste(page, "A cat.", references="A cat.")
    page.click("#summary")
    held[0].continue_()
    shows(page, "Scores of rows.jsonl")
    assert page.evaluate("document.activeElement.id") == "summary"


@BOTH_SIZES
def test_a_files_systems_are_compared_and_the_result_outlives_reloads_and_failures(page):
    choose(page, as_lines(demo_rows()), f"{MARKUP}.jsonl")
    page.check("#compare")
    page.select_option("#baseline", "lead")
    page.click("#score:has-text('Compare')")
    shows(page, f"Comparison of the systems in {MARKUP}.jsonl")
    page.click("#reading summary")
    check_layout(page)
    page.reload()
    shows(page, MARKUP)

    choose(page, "{broken", "broken.jsonl")
    page.click("#score")
    page.wait_for_selector("#error:has-text('broken.jsonl:1')")
    expected = qe.compare(demo_rows(), baseline="lead")
    assert json.loads(downloaded(page, "comparison.json")[1]) == expected.to_dict()
    assert downloaded(page, "comparison.csv")[1] == expected.render("csv")

    report = page.frame_locator("iframe")
    report.locator("a[href*=signatures]").click()
    top = "each => each.getBoundingClientRect().top < innerHeight"
    wait_for(lambda: report.locator("#signatures").evaluate(top))
    assert page.frames[1].evaluate("origin") == "null"
    with page.expect_download():
        report.get_by_text("Save as CSV").first.click()


def test_columns_are_mapped_and_a_mended_file_is_tried_again(page, tmp_path):
    file, header = tmp_path / "run.csv", f"id,{MARKUP},truth\n"
    file.write_text(f"{header}q1,The cat sat.,The cat sat down.\nq2,A dog.,\n", encoding="utf-8")
    page.check("[value=upload]")
    page.set_input_files("#file", file)
    page.wait_for_selector("#unreadable:not(:empty)")
    for column, role in ((MARKUP, "summary"), ("truth", "references")):
        page.get_by_label(f"Read {column} as").select_option(role)
        page.wait_for_selector(f"#first-rows td:has-text('{role}')")
    assert page.inner_text("#read-as") == "run.csv is read as csv in utf-8: 2 rows of 1 system."
    page.click("#score")
    page.wait_for_selector("#error:has-text(\"run.csv:3 (id 'q2'\")")

    mended = file.read_text("utf-8").replace("A dog.,", "A dog.,A cat.")
    file.write_text(mended.replace("truth", "reference"), "utf-8")
    page.click("#score")
    page.wait_for_selector("#error:has-text('run.csv has changed')")
    page.set_input_files("#file", file)
    page.wait_for_selector("#read-as:has-text('2 rows')")
    page.click("#score")
    shows(page, "Scores of run.csv")
    name, text = downloaded(page, "per_example.csv")
    recalls = [row["rouge1.r"] for row in csv.DictReader(text.splitlines())]
    assert (name, recalls) == ("run-per_example.csv", ["0.75", "0.5"])


def test_a_sheet_and_an_encoding_can_be_chosen(page):
    choose(page, workbook(), "both.xlsx")
    page.wait_for_selector("#unreadable:has-text('Choose one with “Sheet”')")
    page.fill("#sheet", "test")
    page.press("#sheet", "Enter")
    page.wait_for_selector("#first-rows:has-text('The cat sat.')")
    choose(page, "summary,reference\n猫が座った,猫が寝た\n".encode("shift_jis"), "rows.csv")
    page.wait_for_selector("#unreadable:has-text('rows.csv:2')")
    page.fill("#encoding", "shift_jis")
    page.press("#encoding", "Enter")
    page.wait_for_selector("#first-rows:has-text('猫が座った')")
    assert page.locator("#jobs li").count() == 0


@BOTH_SIZES
def test_a_running_job_outlives_a_dropped_connection_and_a_reload(page, live, stalled_job):
    page.context.set_offline(True)
    page.wait_for_selector("#offline:has-text('cannot be reached')")
    page.click("#cancel")
    page.wait_for_selector("#error:has-text('not deleted')")
    page.context.set_offline(False)
    page.wait_for_selector("#offline:empty", state="attached")
    page.route("**/v1/jobs/*", lambda route: route.fulfill(status=500), times=1)
    page.reload()
    page.wait_for_selector("#stage:has-text(' of 17 rows')")
    assert live.http.get(stalled_job).json()["state"] == "running"
    live.judge.resume.set()
    shows(page, "Scores of rows.jsonl")


def test_cancelling_removes_the_job(page, live, stalled_job):
    page.click("#cancel")
    page.wait_for_selector("#error:has-text('Cancelled')")
    assert (page.locator("#jobs li").count(), live.http.get(stalled_job).status_code) == (0, 404)


def test_a_job_is_listed_only_for_its_user_until_it_is_deleted_or_gone(page, browser, live):
    paste(page, "The first.", references="A text.")
    first = page.url.rpartition("=")[2]
    paste(page, "The second.")
    second = page.url.rpartition("=")[2]
    with signed_in(browser, live) as other:
        assert other.locator("#jobs li").count() == 0
    assert live.http.get("/v1/jobs").status_code == 405

    live.http.delete(f"/v1/jobs/{first}")
    page.go_back()
    page.reload()
    page.wait_for_selector("#notice:has-text('expired or been deleted')")
    page.click("#jobs li:only-child a:has-text('The second.')")
    shows(page, "The second.")
    page.click("#jobs button")
    page.wait_for_selector("#jobs:empty", state="attached")
    assert page.is_hidden("#outcome")
    assert live.http.get(f"/v1/jobs/{second}").status_code == 404
    page.goto(f"{live.url}/#job={second}")
    page.wait_for_selector("#notice:has-text('expired or been deleted')")
