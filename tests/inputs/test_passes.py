"""A result keeps the rows that were scored, and hears of its reader's doubts."""

import io
import os
import subprocess
import sys

import pandas as pd
import pytest

import qmds_eval as qe
from qmds_metrics.example import Example
from tests.support import layouts
from tests.support.archives import write_files
from tests.support.tables import as_jsonl, as_xlsx, read_rows, write

WESTERN = "summary,reference\nThe café shut.,A café has shut.\n".encode("cp1252")
FOLDER_CHANGES = {
    "edited": lambda folder: write(folder / "2.txt", "c d"),
    "added": lambda folder: write(folder / "3.txt", "a b"),
    "removed": lambda folder: (folder / "2.txt").unlink(),
}


def summaries(result):
    return [row.summary for row in result.examples]


@pytest.mark.parametrize("change", FOLDER_CHANGES)
def test_a_result_notices_that_a_folder_changed(tmp_path, change):
    folder = write_files(tmp_path / "bart", {"1.txt": "a", "2.txt": "a b"})
    rows = qe.read_examples(folder, references=dict.fromkeys("123", "a b"))
    result = qe.score(examples=rows)
    assert summaries(result) == ["a", "a b"]
    FOLDER_CHANGES[change](folder)
    with pytest.raises(qe.InputError, match="bart has changed"):
        result.save(tmp_path / "result.jsonl")


def test_a_file_that_grows_while_it_is_read_is_refused(tmp_path):
    rows = iter(qe.read_examples(path := write(tmp_path / "a.txt", "a\nb\n")))
    next(rows)
    write(path, "a\nb\nc\n")
    with pytest.raises(qe.InputError, match="has changed"):
        list(rows)


def test_a_result_notices_that_a_data_set_changed(tmp_path):
    result = qe.score(examples=qe.dataset("realsumm", write_files(tmp_path, layouts.REALSUMM)))
    file = tmp_path / "realsumm.jsonl"
    file.write_bytes(file.read_bytes().replace(b"A boat.", b"A ship."))
    with pytest.raises(qe.InputError, match="has changed"):
        summaries(result)


def test_a_result_notices_that_a_users_own_rows_changed():
    class Live:
        summary = "a"

        def __iter__(self):
            yield Example(id="1", summary=self.summary, references=("a",))

    result = qe.score(examples=(live := Live()))
    live.summary = "b"
    with pytest.raises(qe.InputError, match="has changed"):
        summaries(result)


def test_a_result_keeps_rows_in_memory_as_they_were():
    dicts = [{"summary": text, "references": ["a"]} for text in "ab"]
    columns = {"summary": ["a", "b"], "references": [["a"], ["a"]]}
    frame, examples = pd.DataFrame(dicts), list(qe.read_examples(dicts))
    results = [qe.score(examples=each) for each in (dicts, columns, frame, examples)]
    dicts[0]["references"].append("new")
    columns["summary"].reverse()
    frame.loc[0, "summary"] = "edited"
    examples.reverse()
    for result in results:
        rows = [(row.summary, row.references) for row in result.examples]
        assert rows == [("a", ("a",)), ("b", ("a",))]


@pytest.mark.parametrize("where", ["rows", "references", "folder"])
def test_an_assumed_encoding_reaches_the_result_and_strict_mode(tmp_path, where):
    file = write(tmp_path / "in" / ("1.txt" if where == "folder" else "a.csv"), WESTERN)
    source, references = {
        "rows": (file, None),
        "references": ([{"summary": "s"}], file),
        "folder": (file.parent, {"1": "r"}),
    }[where]
    rows = qe.read_examples(source, references=references)
    (warning,) = qe.score(examples=rows).warnings
    assert (warning.code, str(file) in warning.message) == ("assumed-encoding", True)
    with pytest.raises(qe.InputError, match="assumed-encoding"):
        qe.score(examples=rows, strict=True)
    stated = qe.read_examples(source, references=references, encoding="cp1252")
    assert not qe.score(examples=stated).warnings


@pytest.mark.parametrize(
    "command", [("score",), ("verify",), ("sheet", "export", "--out", "s.csv")]
)
def test_a_command_shows_a_readers_warning_once(cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    assert cli(*command, write(tmp_path / "a.csv", WESTERN)).err.count("[assumed-encoding]") == 1


def test_a_gap_in_a_data_set_reaches_the_result_and_strict_mode(cli, tmp_path):
    folder = write_files(tmp_path / "set", layouts.QMDSCNN)
    mine = write(tmp_path / "mine.txt", "It.\nBoth.\n")
    arguments = ("score", mine, "--dataset", f"qmdscnn={folder}", "--split", "all")
    assert cli(*arguments).err.count("no train split") == 1
    refused = cli(*arguments, "--strict")
    assert (refused.status, "incomplete-dataset" in refused.err) == (2, True)


def test_a_long_ascii_start_hides_nothing(tmp_path):
    start = b"The port shut today.\n" * 60_000
    western = qe.read_examples(write(tmp_path / "a.txt", start + "The café shut.".encode("cp1252")))
    assert list(western)[-1].summary == "The café shut."
    assert [each.code for each in western.warnings] == ["assumed-encoding"]
    with pytest.raises(qe.InputError, match="txt:60001: the text is not valid UTF-8"):
        read_rows(write(tmp_path / "b.txt", start + "Привет, как дела у вас".encode("cp1251")))


def test_readings_of_a_pipe_do_not_disturb_each_other(monkeypatch):
    texts = [f"{number} " * 3000 for number in range(9)]
    for data in (
        as_jsonl({"summary": text} for text in texts).encode(),
        as_xlsx(rows=[["summary"], *zip(texts)]),
    ):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data), "utf-8"))
        rows = qe.read_examples("-")
        pairs = [(a.summary, b.summary) for a, b in zip(rows, rows, strict=True)]
        assert pairs == list(zip(texts, texts, strict=True))


def test_a_killed_run_leaves_no_copy_of_standard_input(tmp_path):
    program = "import qmds_eval, time; r = qmds_eval.read_examples('-'); print(); time.sleep(99)"
    with subprocess.Popen(
        [sys.executable, "-u", "-c", program],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    ) as process:
        process.stdin.write(b"A private summary.\n")
        process.stdin.close()
        assert process.stdout.readline()
        process.kill()
    assert not list(tmp_path.iterdir())
