"""A study's outputs across data sets."""

import json
import re
import shutil
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest
from scipy.stats import kendalltau

import qmds_eval as qe
from qmds_eval.research.study.overview.agreement import with_other_metrics
from tests.support.browser import DESKTOP, PHONE, chromium, serious_violations

STORED = Path(__file__).parents[2] / "fixtures/formats/study_record_v1.json"
ODD = r"<img src=x onerror=alert(1)> $\bad{$ & *a|b* [c](d)"
ROWS = list(qe.dataset("demo", peers=False))
SYSTEMS = {"my_lead+": "lead"} | {name: name for name in ("random", "lexrank", "mmr", "oracle")}
CLAIM = {"title": ODD, "claim": ODD, "better": ["mmr"], "than": ["random"], "columns": ["rouge1.f"]}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("qmds_eval.DatasetOutcome.plot", lambda *_: None)
        return qe.study(
            out=tmp_path_factory.mktemp("study"),
            datasets={"my_set": ROWS, "duc2006": ROWS[:4], "duc2005": ROWS[4:]},
            systems=SYSTEMS,
            metrics=["rouge(variants=[1, 2])", "chrf"],
            samples="my_set:chrf=5",
            conclusions=[CLAIM],
        )


def read(path):
    return path.read_text(encoding="utf-8")


def markdown_row(text, table, first):
    lines = text.partition(f"**{table}**")[2].splitlines()
    return next(x for x in lines if x.startswith(f"| {first} |")).strip("| ").split(" | ")[1:]


def test_sets_are_grouped_as_in_the_survey_with_a_row_for_each_metric(study):
    text = read(study.folder / "overview.md")
    assert re.findall(r"(?m)^## (.*)", text)[2:4] == ["DUC", "Other data sets"]
    assert re.findall(r"!\[(.*?):.*\]\((.*)\)", text) == [
        ("duc2005, duc2006", "overview-1.png"),
        ("my_set", "overview-2.png"),
    ]
    scores = study.datasets["my_set"].samples[5].result.systems
    shown = markdown_row(text, "my_set", "chrf (sample of 5)")
    assert [cell.strip("*") for cell in shown] == [f"{scores[x]['chrf']:.4f}" for x in SYSTEMS]
    assert "chrf (sample of 5 in my_set)" in text
    for name in ("overview.pdf", "overview-1.pdf", "overview-2.pdf"):
        assert (study.folder / name).read_bytes().startswith(b"%PDF")


def test_users_text_stays_text_in_markdown_and_latex(study):
    markdown, latex = (read(study.folder / f"overview.{end}") for end in ("md", "tex"))
    assert not re.search(r"<img|\*a\|b\*|\[c\]\(d\)", markdown)
    assert r"\bad" not in latex
    assert r"metric & my\_lead+ &" in latex
    assert r"\$\textbackslash{}bad\{\$ \& " in latex


def test_kendalls_tau_is_scipys_without_the_oracle(study):
    found = json.loads(read(study.folder / "overview.json"))
    expected = []
    for name, outcome in study.datasets.items():
        rankings = [
            [outcome.column_boards[column].intervals[x][column].value for x in list(SYSTEMS)[:-1]]
            for column in ("rouge2.f", "chrf")
        ]
        expected.append(kendalltau(*rankings).statistic)
        assert found["kendall"][name]["chrf"]["rouge2.f"] == pytest.approx(expected[-1])
    assert found["mean_kendall"]["rouge2.f"]["chrf"] == pytest.approx(sum(expected) / 3)
    assert found["samples"]["my_set"] == {"chrf": 5}


def test_each_other_metric_counts_once():
    taus = {"a1": {"a2": 1.0, "b1": 0.8, "b2": 0.4, "c1": 0.0}}
    metric_of = {name: name[0] for name in ("a1", "a2", "b1", "b2", "c1")}
    assert with_other_metrics(taus, metric_of) == {"a1": pytest.approx(0.3)}


def test_earlier_sets_stay_and_a_new_one_is_described(study, tmp_path, no_matplotlib):
    shutil.copytree(study.folder, tmp_path, dirs_exist_ok=True)
    shutil.copy(STORED, tmp_path / "duc2005/overview.json")
    rows = [
        {"id": 1, "documents": ["It rained. It snowed.", "We left."], "references": ["A b", "C"]},
        {"id": 2, "documents": ["It rained. It snowed.", "We left."], "references": ["D e f"]},
        {"id": 3, "documents": ["They stayed."], "references": ["G h i j"]},
    ]
    new = {"new": [row | {"query": "What?"} for row in rows]}
    qe.study(out=tmp_path, datasets=new, systems="lead", word_limit=7)
    text, before = read(tmp_path / "overview.md"), read(study.folder / "overview.md")
    described = markdown_row(text, "The tested rows", "new")
    assert described == ["2", "1.5", "4", "3", "1.3", "2.5", "7", "your own"]
    assert markdown_row(text, "my_set", "rouge1.f") == markdown_row(before, "my_set", "rouge1.f")
    assert markdown_row(text, "duc2005", "chrf (sample of 2)") == ["**0.2500**", "n/a"]
    (tmp_path / "my_set/overview.json").write_text("{", encoding="utf-8")
    with pytest.raises(qe.InputError, match=r"overview\.json is damaged"):
        qe.study(out=tmp_path, datasets=new, systems="lead")


def test_the_page_is_accessible_fetches_nothing_and_links_to_every_report(study):
    with chromium() as browser:
        page, requests = browser.new_page(offline=True), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((study.folder / "overview.html").as_uri())
        for size, scheme in [(DESKTOP, "light"), (PHONE, "dark")]:
            page.set_viewport_size(size)
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
            assert serious_violations(page) == []
        assert (len(requests), page.locator("img").count()) == (1, 0)
        assert page.get_by_role("rowheader", name=ODD).count() == 1
        links = page.locator(".links a").evaluate_all("links => links.map(link => link.href)")
        assert {Path(unquote(urlparse(x).path)) for x in links} == {
            *study.folder.rglob("report.html")
        }
        bars = page.locator(".panel", has_text="chrf (sample of 5)").locator("i")
        widths = bars.evaluate_all("bars => bars.map(bar => bar.getBoundingClientRect().width)")
    scores = [x["chrf"] for x in study.datasets["my_set"].samples[5].result.systems.values()][:-1]
    assert [x / max(widths) for x in widths] == pytest.approx(
        [x / max(scores) for x in scores], abs=0.01
    )
