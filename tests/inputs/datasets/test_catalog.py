import hashlib
from dataclasses import replace

import pytest

import qmds_eval as qe
from qmds_eval.inputs.datasets.entries import ENTRIES
from qmds_metrics.download import RemoteFile
from tests.support import layouts
from tests.support.archives import write_files
from tests.support.file_server import file_server, go_online

PUBLISHED = {
    name: layouts.QMSUM[f"data/ALL/jsonl/{name}"].encode() for name in ("val.jsonl", "test.jsonl")
}


@pytest.fixture(autouse=True)
def publisher(tmp_path, monkeypatch):
    """Points every download at a local server, which has a made-up QMSum."""
    go_online(monkeypatch, tmp_path / "cache")
    with file_server(PUBLISHED) as server:
        for name, entry in ENTRIES.items():
            contents = {file: PUBLISHED.get(file, b"") for file in entry.files}
            files = {
                file: RemoteFile(
                    f"{server.url}/{file}", hashlib.sha256(data).hexdigest(), len(data)
                )
                for file, data in contents.items()
            }
            monkeypatch.setitem(ENTRIES, name, replace(entry, files=files))
        yield server


def test_the_demo_scores_without_warnings_and_ranks_its_systems_as_labelled():
    rows = qe.dataset("demo")
    assert len(list(rows)) == len(list(rows)) == 32
    result = qe.score(examples=rows, metrics=["pyramid", "responsiveness"], strict=True)
    for column in ("pyramid", "responsiveness"):
        means = result.per_example[column].reshape(4, 8).mean(axis=1).tolist()
        assert means == sorted(means, reverse=True)


def test_without_peers_there_is_one_bare_row_an_input():
    rows = list(qe.dataset("demo", peers=False))
    assert len({row.id for row in rows}) == len(rows) == 8
    assert all(row.summary is None and not row.ratings for row in rows)
    assert {unit.present for row in rows for unit in row.content_units} == {None}


def test_a_download_shows_its_licence_and_credit_and_happens_once(publisher, cli):
    first, second = cli("dataset", "QMSum"), cli("dataset", "qmsum")
    assert "Credit: Zhong et al. (2021). Licence: MIT." in first.err
    assert len(first.out.splitlines()) == 4
    assert second == (0, first.out, "")
    assert len(list(qe.dataset("qmsum", split="dev"))) == 2
    assert publisher.requests == ["test.jsonl", "val.jsonl"]


@pytest.mark.parametrize(
    ("name", "options"),
    [("qmsum", {"split": "all"}), ("squality", {"peers": True}), ("summeval", {}), ("tac2008", {})],
)
def test_what_has_no_digest_is_not_downloaded(publisher, name, options):
    with pytest.raises(qe.ResourceError, match=f"from https://.* qmds-eval dataset {name} PATH"):
        qe.dataset(name, **options)
    assert publisher.requests == []


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("qmsun", {}, "Did you mean 'qmsum'"),
        ("qmsum", {"path": "no-such-folder"}, "no such file or folder"),
        ("demo", {"path": "."}, "takes no path"),
        ("tdqfs", {"split": "test"}, "has no splits"),
        ("mediqa_mas", {"split": "train"}, "Choose from: validation, test, all"),
        ("tdqfs", {"variant": "update"}, "has no variants"),
        ("tac2008_c", {}, "Choose from: tac2008, tac2008_both, tac2008_a, tac2008_b"),
        ("tac2008_a", {"variant": "b"}, "Two variants of tac2008 are given: a and b"),
        ("qmsum", {"peers": True}, "has no peers"),
        ("qmsum", {"documents": "."}, "has its own documents"),
    ],
)
def test_an_option_that_cannot_take_effect_is_refused(name, options, message):
    with pytest.raises(qe.InputError, match=message):
        qe.dataset(name, **options)


@pytest.mark.parametrize("name", sorted(ENTRIES.keys() - {"demo", "rag_demo"}))
def test_an_empty_folder_is_an_error(name, tmp_path):
    with pytest.raises(qe.InputError, match="found no"):
        list(qe.dataset(name, tmp_path))


def test_rows_come_before_the_whole_file_is_read(tmp_path):
    write_files(tmp_path, {"test.jsonl": layouts.jsonl(*map(layouts.meeting, "abc")) + "{"})
    rows = iter(qe.dataset("qmsum", tmp_path))
    assert next(rows).query == "Sum it up."
    with pytest.raises(qe.InputError, match=r"test\.jsonl:4"):
        list(rows)
