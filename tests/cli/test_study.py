import json
import sys

import pytest

from qmds_eval.research.study.settings import read_settings, split_specs


@pytest.fixture(autouse=True)
def no_chart(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)


def test_the_built_in_case_needs_only_a_folder(cli, tmp_path):
    first, second = (cli("study", "--out", tmp_path) for _ in range(2))
    assert (first.status, second.out) == (0, first.out)
    assert "lead (baseline)" in first.out
    assert "demo: lexrank" in first.err
    assert "reused 40 summaries" in second.err


def test_a_toml_file_gives_paths_beside_itself_and_flags_override_it(cli, tmp_path):
    (tmp_path / "rows.jsonl").write_text(cli("dataset", "demo").out, encoding="utf-8")
    config = tmp_path / "study.toml"
    settings = 'out = "out"\nsystems = ["lead", "mmr"]\nseed = 4\n[datasets]\nmine = "rows.jsonl"'
    config.write_text(settings, encoding="utf-8")
    assert cli("study", config, "--add", "mmr(relevance=1),random", "--seed", 7).status == 0
    manifest = json.loads((tmp_path / "out/manifest.json").read_bytes())["datasets"]["mine"]
    assert (manifest["seed"], list(manifest["systems"])) == (7, ["lead", "mmr", "random"])
    assert "relevance=1.0" in manifest["systems"]["mmr"]["signature"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("sytems = []", "Did you mean 'systems'"),
        ("systems = [", "not valid TOML"),
        ("systems = []", "no systems"),
        ("systems = 3", "A summarizer is a spec"),
        ("seed = true", "seed must be"),
        ("[datasets]\ntdqfs = 'absent'", "no such file"),
    ],
)
def test_bad_settings(settings, message, cli, tmp_path):
    (tmp_path / "study.toml").write_text(settings, encoding="utf-8")
    outcome = cli("study", tmp_path / "study.toml", "--out", tmp_path / "out")
    assert (outcome.status, message in outcome.err) == (2, True)


def test_a_failure_gives_status_3_after_the_tables(cli, tmp_path):
    outcome = cli("study", "--out", tmp_path, "--systems", "lead,command(run=no-such-program)")
    assert (outcome.status, "lead" in outcome.out) == (3, True)
    assert "These failed: command on demo" in outcome.err


def test_specs_are_split_outside_brackets_and_quotes():
    assert split_specs("a(b=[1, 2], c='),'), d,") == ["a(b=[1, 2], c='),')", "d"]


def test_a_sample_and_an_added_metric_and_where_the_scores_are_cached(cli, tmp_path, monkeypatch):
    monkeypatch.delenv("QMDS_EVAL_SCORE_CACHE")
    monkeypatch.setattr("qmds_eval.Bleu.slow", True)
    asked = ("study", "--systems", "lead", "--out", tmp_path, "--add-metric", "bleu")
    assert "bleu (sample of 4)" in cli(*asked, "--sample", "demo:bleu=4", "--no-cache").out
    assert not (tmp_path / "_work/scores").exists()
    assert cli(*asked).status == 0
    assert (tmp_path / "_work/scores/scores.sqlite").exists()


def test_a_preset_yields_to_what_is_given():
    settings = read_settings(None, {"preset": "survey", "systems": "lead", "out": "x"})
    assert (list(settings.systems), len(settings.metrics), settings.folds) == (["lead"], 18, 7)


def test_a_warning_of_the_reader_reaches_the_study(cli, tmp_path):
    text = "id,query,document,reference\n1,café?,Le café est fermé déjà.,Le café est fermé.\n"
    (path := tmp_path / "rows.csv").write_text(text, encoding="cp1252")
    asked = ("study", "--dataset", f"mine={path}", "--systems", "lead", "--out", tmp_path / "out")
    assert cli(*asked).err.count("[assumed-encoding]") == 1
    assert cli(*asked, "--strict").status == 2
    accepted = ("--accept", "assumed-encoding", "--accept", "summary-is-source")
    assert cli(*asked, "--strict", *accepted).status == 0


def test_the_table_says_how_to_test_within_few_topics_and_what_that_means(cli, tmp_path):
    asked = ("study", "--systems", "lead,oracle", "--out", tmp_path)
    assert "4 groups are too few" in cli(*asked).out
    assert "only for the 4 topics tested" in " ".join(cli(*asked, "--group", "id").out.split())
