"""The report in a browser."""

import csv
import html
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import qmds_eval as qe
from tests.support.browser import DESKTOP, PHONE, chromium, serious_violations
from tests.support.explained_rows import explained_result
from tests.support.scored_rows import HOSTILE, rated_rows, rows_of, text_rows

ROUGE_1 = "rouge(variants=[1])"
SIZES = pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page(offline=True)


@pytest.fixture
def show(tab, tmp_path):
    """Opens an outcome's report, offline. Any error in it, or request from it, fails the test."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error.message),
        "console": lambda message: faults.append(message.text),
        "request": lambda each: each.is_navigation_request() or faults.append(each.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.set_default_timeout(120_000)

    def open_report(outcome, address="", size=DESKTOP):
        text = outcome if isinstance(outcome, str) else outcome.render("html")
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.html"
        path.write_text(text, encoding="utf-8")
        tab.set_viewport_size(size)
        tab.goto(path.as_uri() + address)
        return tab

    yield open_report
    tab.emulate_media(media="screen", color_scheme="light")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []


@pytest.fixture(scope="module")
def comparison():
    return qe.compare(qe.dataset("demo"), ROUGE_1, baseline="extractive")


def texts(page, selector):
    return page.locator(selector).all_inner_texts()


def ids(page):
    return texts(page, ".example h3")


def saved(page, selector):
    with page.expect_download() as download:
        page.click(selector)
    return download.value.path().read_text(encoding="utf-8-sig")


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def test_a_comparison_has_charts_and_examples_that_sort_filter_and_mark(show, comparison):
    page = show(comparison)
    assert page.locator("#intervals .whisker").count() == 4
    assert page.locator("#intervals .significant").count() == sum(
        each.significant for each in comparison.comparisons if each.column == "rouge1.f"
    )
    assert page.locator("#distributions .bar").count() > 4
    assert "winner-is-longer" in page.inner_text("#warnings")
    assert comparison.result.signatures["rouge"] in page.inner_text("#signatures")

    page.select_option("#column", "rouge1.r")
    page.select_option("#against", "")
    scores = [f"{score:.4f}" for score in sorted(comparison.result.per_example["rouge1.r"])]
    assert texts(page, ".score") == scores[:20]
    page.select_option("#sort", "-score")
    page.click("#next")
    assert texts(page, ".score") == scores[::-1][20:]

    page.select_option("#system", "lead")
    page.fill("#search", "ferry-1")
    assert texts(page, ".query") == ["Why did the Lake Orrin ferry stop running?"]
    assert "ferry" in texts(page, ".summary mark")
    assert "quay" in page.inner_text(".summary")
    assert "quay" not in texts(page, ".summary mark")


@SIZES
def test_any_pair_is_set_side_by_side_with_its_losses_first(show, size):
    scores = {"a": [0.5, 0.5, 0.5], "b": [0.75, 0.1, 0.4], "c": [0.8, 0.3, 0.1]}
    rows = [x | {"summary": f"{x['system']} on {x['id']}"} for x in rows_of(**scores)]
    page = show(qe.compare(rows, higher_is_better="m"), size=size)
    page.select_option("#system", "c")
    page.select_option("#against", "b")
    assert ids(page) == ["2", "0", "1"]
    assert texts(page, ".change") == ["-0.3000", "+0.0500", "+0.2000"]
    assert texts(page, ".summary .text")[:2] == ["c on 2", "b on 2"]
    assert "negative on 1, zero on 0 and positive on 2" in page.inner_text("#selection")
    first, second = (page.locator(".summary").nth(place).bounding_box() for place in (0, 1))
    assert (first["y"] == second["y"]) == (size is DESKTOP)

    page = show(qe.compare(rows, lower_is_better="m"), "#system=c&against=b", size)
    assert ids(page) == ["1", "0", "2"]


@SIZES
def test_the_view_survives_reloads_and_back(show, comparison, size):
    page = show(comparison, size=size)

    def view():
        controls = "[...document.querySelectorAll('select, input')].map((each) => each.value)"
        return page.evaluate(controls), page.inner_text("#examples"), texts(page, "figcaption")

    views = [view()]
    for step in (
        lambda: page.click("#next"),
        lambda: page.select_option("#column", "rouge1.p"),
        lambda: page.select_option("#system", "lead"),
        lambda: page.locator("#search").press_sequentially("fer"),
        lambda: page.click(".example h3 a"),
    ):
        step()
        assert view() != views[-1]
        views.append(view())
    assert len(ids(page)) == 1
    page.reload()
    assert page.locator("#examples").bounding_box()["y"] < size["height"] / 2
    for earlier in reversed(views[1:]):
        assert view() == earlier
        page.go_back()
    assert view() == views[0]


def test_an_address_that_names_nothing_known_gives_the_default_view(show, comparison):
    expected = ids(show(comparison))
    address = "#column=x&system=x&against=x&sort=constructor&rule=9&page=-3&at=x&target=%"
    assert ids(show(comparison, address)) == expected
    assert show(comparison, "#page=99").inner_text("#position") == "21–24 of 24"


@pytest.mark.parametrize("source", ["src", "srcdoc"])
def test_links_work_in_a_sandboxed_frame(show, comparison, source):
    report = comparison.render("html")
    value = html.escape(report if source == "srcdoc" else show(report).url)
    page = show(
        f'<iframe sandbox="allow-scripts" width=900 height=600 {source}="{value}"></iframe>'
    )
    frame = page.frame_locator("iframe")
    frame.get_by_role("link", name="Signatures").click()
    assert frame.locator("#signatures").bounding_box()["y"] < 600
    link = frame.locator("#findings td a").first
    link.click()
    assert set(texts(frame, ".example h3")) == {link.inner_text()}


def test_each_failed_rule_leads_to_its_own_worst_rows(show):
    def rows(a, b, c):
        lines = enumerate(zip(a, b, c, strict=True))
        return [{"id": str(n), "scores": dict(zip("abc", x, strict=True))} for n, x in lines]

    rising = np.arange(12) / 12
    verdict = qe.gate(
        rows(rising, rising, 0.5 - rising / 4),
        minimum={"a": 0.6},
        maximum={"b": 0.3},
        no_regression=["c"],
        baseline=qe.gate(
            rows(rising, rising, [0.75] * 12), minimum={"c": 0.1}, higher_is_better=["a", "b", "c"]
        ).as_baseline(),
    )
    page = show(verdict)
    assert ids(page) == list("01234567")
    page.locator("#failed-rules a").nth(1).click()
    assert ids(page) == ["11", "10", *"987654"]
    assert page.input_value("#column") == "b"
    page.select_option("#rule", "3")
    assert (ids(page)[0], texts(page, ".change")[0]) == ("11", "-0.4792")
    page.select_option("#column", "a")
    assert (page.input_value("#rule"), len(ids(page))) == ("0", 12)


def test_a_claim_opens_its_document_at_the_passage(show):
    page = show(explained_result(), "#id=q0")
    assert texts(page, ".flag") == ["contradicted", "[7] names no document", "repeats sentence 1"]
    assert "25% of the relevant content; in document 1 (d1, Harbour log)" in page.inner_text(
        ".explanation"
    )
    page.click("blockquote button")
    assert texts(page, ".documents mark") == ["The ferry sailed on Tuesday at noon"]
    mark, box = (page.locator(f".documents {x}").bounding_box() for x in ("mark", ".text"))
    assert box["y"] < mark["y"] < box["y"] + box["height"] <= DESKTOP["height"]

    page = show(explained_result().render("html", documents=False), "#id=q0")
    assert texts(page, "blockquote") == ["Closest passage, in document 1 (d1)"]
    assert "documents are left out" in page.inner_text("#limits-note")


def test_the_scored_reference_is_shown_and_every_one_is_searched(show):
    summary = "Zoe\u0308 didn’t open the cafe\u0301"
    references = ["Rain fell on\nQuimper.", "Zoë didn't open the café today"]
    rows = [{"id": "q", "summary": summary, "references": references}]
    page = show(qe.score(examples=rows, metrics=ROUGE_1))
    assert texts(page, ".references .text") == references[1:]
    assert "Reference 2 of 2" in page.inner_text(".references h4")
    assert texts(page, ".summary mark") == summary.split()
    for search, found in (
        ("on quimper", 1),
        ("CAFÉ TODAY", 1),
        ("didn’t open the café t", 1),
        ("x", 0),
    ):
        page.fill("#search", search)
        assert len(ids(page)) == found

    page = show(qe.score(examples=rows, metrics="rouge(references=mean)"))
    assert texts(page, ".references .text") == references


def test_tiny_scores_keep_their_digits(show):
    page = show(qe.compare(rows_of(a=[0, 1.5e-7, 3e-7], b=[1e-7] * 3)), "#system=a&against=")
    assert texts(page, ".score") == ["0.0000", "1.5e-7", "3.0e-7"]
    assert "1.5e-07" in page.inner_text("#findings table")


def test_percent_and_digits_reach_the_charts_and_the_examples(show):
    comparison = qe.compare(rows_of(a=[0.5, 0.5], b=[0.1234, 0.8]), higher_is_better="m")
    page = show(comparison.render("html", percent=True, digits=1))
    assert (texts(page, ".score")[:2], texts(page, ".change")[0]) == (["12.3", "50.0"], "-37.7")
    assert page.inner_text("#intervals figcaption").startswith("m (×100)")
    assert "50" in page.locator("#distributions .tick").all_text_contents()


def test_a_large_scatter_plot_samples_every_system(show):
    human = np.random.default_rng(0).random((2, 3000))
    rows = sorted(rated_rows(human, a=human), key=lambda row: row["id"])
    page = show(
        qe.correlate(rows, human="h", levels="global", coefficients="pearson", resamples=100)
    )
    names = page.locator("#summary-scatter circle").all_text_contents()
    for system in ("s0", "s1"):
        assert sum(name.endswith(system) for name in names) == pytest.approx(1500, abs=30)


def test_a_correlation_study_has_a_heat_map_and_scatter_plots(show):
    human, first, second = np.random.default_rng(0).random((3, 5, 4))
    rows = rated_rows(human, a=first, b=second, flat=np.ones((5, 4)))
    for study, squares in ((qe.correlate(rows, human="h"), 3 * 9), (qe.correlate(rows), 3 * 4)):
        page = show(study, size=PHONE)
        assert page.locator(".heat tbody td").count() == squares
        assert page.locator("#system-scatter circle").count() == 5
        assert page.locator("#summary-scatter circle").count() == 20
        assert not overflows(page)
    assert serious_violations(page) == []


def test_tables_charts_and_examples_are_saved_as_files(show):
    name = "=a&b<c>"
    rows = rows_of(**{name: [0.25, 0.75, 0.5], "z": [0.5, 1, 0.75]})
    page = show(qe.compare([x | {"summary": '@say, "hi"'} for x in rows], baseline="z"))
    first, _ = csv.DictReader(saved(page, "#findings .exports button").splitlines())
    assert (first["system"], first["m"]) == (f"'{name}", "0.5")
    assert float(first["m low"]) < 0.5 < float(first["m high"])
    assert r"=a\&b\textless{}c\textgreater{} &" in saved(page, "#findings :text('LaTeX')")

    chart = ElementTree.fromstring(saved(page, "#intervals button"))
    assert name in [each.text for each in chart.iterfind(".//{*}text")]
    assert [each.get("fill") for each in chart.iterfind(".//{*}circle")] == ["#1d6fb8"] * 2

    examples = list(csv.DictReader(saved(page, "#export-examples button").splitlines()))
    assert [(x["m"], x["m of z"], x["difference"], x["summary"]) for x in examples] == [
        (own, other, "-0.25", '\'@say, "hi"')
        for own, other in (("0.25", "0.5"), ("0.75", "1"), ("0.5", "0.75"))
    ]


def test_every_column_is_printed_within_the_page(show):
    variants = "rouge(variants=[1,2,3,4,L,Lsum,W,SU4])"
    result = qe.score(examples=text_rows("a", 5) + text_rows("b", 6), metrics=variants)
    page = show(result, size={"width": 680, "height": 960})  # A4, less its margins
    page.emulate_media(media="print")
    assert set(texts(page, "#findings th:visible")) == {"system", *result.columns}
    assert not overflows(page)


@pytest.mark.parametrize(("size", "scheme"), [(DESKTOP, "light"), (PHONE, "dark")])
def test_users_text_stays_text_and_the_page_is_accessible(show, size, scheme):
    result = explained_result(HOSTILE)
    judge = qe.metric("judge(rubric=coherence)").with_options(
        function=lambda prompt: {"reason": HOSTILE, "grade": 2}
    )
    judged = qe.score(examples=list(result.examples), metrics=[judge])
    result = replace(result, metrics={**result.metrics, **judged.metrics})
    page = show(qe.gate(result, minimum={"rouge1.f": 0.9, "judge": 0.9}), size=size)
    page.emulate_media(color_scheme=scheme)
    assert page.inner_text("h1") == "Gate failed"
    page.click("blockquote button")
    for part in (".query", ".summary .text", ".summary h4", "blockquote", ".documents li"):
        assert "<script>window.hacked=1</script>" in page.locator(part).first.inner_text()
    assert f"Grade 2 of 5. {HOSTILE[:20]}" in page.inner_text(".explanation")
    assert page.evaluate("[window.hacked, document.images.length]") == [None, 0]
    assert not overflows(page)
    if size is PHONE:
        assert page.locator("#findings .prose").last.bounding_box()["x"] < size["width"]
    assert serious_violations(page) == []

    link = page.locator("#findings td a").first
    link.click()
    assert ids(page) == [link.inner_text()]
    assert ElementTree.fromstring(saved(page, "#intervals button")).tag.endswith("svg")


def test_thirty_thousand_examples_are_all_there_a_page_at_a_time(show):
    page = show(qe.score(examples=text_rows("a", 5, count=30_000), metrics=ROUGE_1))
    assert page.inner_text("#position") == "1–20 of 30,000"
    assert page.locator("*").count() < 2_000
    page.fill("#search", "w29999x9")
    assert ids(page) == ["q29999"]
