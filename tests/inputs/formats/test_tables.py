"""One table, saved in the ways that people save it, always reads the same."""

import codecs
import gzip
import io
import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qmds_eval.inputs.formats import input_file, json_records
from qmds_eval.inputs.formats.tables import read_table
from qmds_metrics.errors import InputError
from tests.support.tables import as_csv, as_jsonl, as_xlsx, read_rows, write

HEADER = ["id", "system", "summary", "reference", "ratings.relevance"]
BODY = [
    ["007", "bart", 'The café said "no",\nthen; shut.', "It’s shut.", "4.5"],
    ["q2", "bart", "NA", "null", ""],
    ["q3", "bart", "1990", '"Five €" he said', "3"],
]
GRID = [HEADER, *BODY]
ROWS = [
    {"id": row_id, "system": system, "summary": summary, "references": [reference]}
    | {"ratings": {"relevance": rating}}
    for (row_id, system, summary, reference, _), rating in zip(BODY, (4.5, None, 3), strict=True)
]
TITLED = [["Summary"], ["Exported", "today"], [], *GRID[:2], [""] * 5, *GRID[2:], []]
COLUMNS = {name: [row[name] for row in ROWS] for name in ROWS[0]}
CSV, JSONL = as_csv(GRID), as_jsonl(ROWS)


def as_parquet(rows):
    data = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), data)
    return data.getvalue()


SAVED = {
    "plain.csv": CSV,
    "capitals.CSV": as_csv([[f" {name.upper()} " for name in HEADER], *BODY]),
    "bom.csv": CSV.encode("utf-8-sig"),
    "utf16.csv": CSV.encode("utf-16"),
    "utf16-unmarked.csv": CSV.encode("utf-16-be"),
    "utf32.csv": CSV.encode("utf-32"),
    "windows.csv": CSV.encode("cp1252"),
    "old-mac.csv": as_csv(GRID, lineterminator="\r", quoting=1),
    "german.csv": as_csv(GRID, delimiter=";").replace("4.5", "4,5"),
    "hint.csv": "sep=|\r\n" + as_csv(GRID, delimiter="|"),
    "titled.csv": as_csv(TITLED),
    "titled-semicolons.csv": as_csv(TITLED, delimiter=";"),
    "trailing-separator.csv": as_csv([[*cells, ""] for cells in GRID]),
    "joined.csv": as_csv(GRID[:2]) + as_csv([HEADER, *BODY[1:]]),
    "fenced.csv": f"```csv\n{CSV}```\n",
    "totals.csv": as_csv([*GRID, ["Average", "", "", "", "3.75"]]),
    "fenced.json": f"```json\n{json.dumps(ROWS, indent=1)}\n```",
    "commented.jsonl": f"// Exported today\n# {{}}\n{JSONL}",
    "quoted.tsv": as_csv(GRID, delimiter="\t"),
    "excel-unicode.txt": as_csv(GRID, delimiter="\t").encode("utf-16"),
    "zipped.csv.gz": gzip.compress(CSV.encode("utf-16")),
    "plain.jsonl": JSONL,
    "crlf.jsonl": "\r\n" + JSONL.replace("\n", "\r\n\r\n"),
    "joined-boms.jsonl": b"".join(codecs.BOM_UTF8 + as_jsonl([row]).encode() for row in ROWS),
    "powershell.jsonl": JSONL.encode("utf-16"),
    "pretty.jsonl": "".join(json.dumps(row, indent=2) for row in ROWS),
    "array.jsonl": json.dumps(ROWS),
    "lines.json": JSONL,
    "no-extension": gzip.compress(JSONL.encode()),
    "array.json": json.dumps(ROWS, indent=1),
    "wrapped.json": json.dumps({"version": 2, "examples": ROWS}),
    "columns.json": json.dumps(COLUMNS),
    "pandas.json": json.dumps({name: dict(enumerate(cells)) for name, cells in COLUMNS.items()}),
    "by-id.json": json.dumps({row["id"]: row for row in ROWS}),
    "plain.xlsx": as_xlsx(data=GRID),
    "numbers.xlsx": as_xlsx(
        notes=[["Summary"], ["See the next sheet"]],
        data=[*TITLED[:-2], ["q3", "bart", 1990, BODY[2][3], 3.0]],
    ),
    "plain.parquet": as_parquet(ROWS),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_reads_the_same(tmp_path, name):
    assert read_rows(write(tmp_path / name, SAVED[name])) == ROWS


@pytest.mark.parametrize(
    "name", ["plain.jsonl", "array.json", "pretty.jsonl", "commented.jsonl", "fenced.json"]
)
def test_json_reads_the_same_wherever_a_chunk_ends(tmp_path, monkeypatch, name):
    path = write(tmp_path / name, SAVED[name])
    whole = list(read_table(path))
    for size in range(1, 150):
        monkeypatch.setattr(json_records, "_CHUNK_CHARACTERS", size)
        assert list(read_table(path)) == whole


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)
RARE_JSON = ["-0", "-0.0", "1E400", "1e-400", "9" * 400, '"\\ud83d"', "[" * 300 + "]" * 300]


@given(
    st.lists(JSON_VALUES.map(json.dumps) | st.sampled_from(RARE_JSON), min_size=1, max_size=4),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n", " "]),
)
def test_json_lines_have_the_standard_librarys_values(tmp_path_factory, cells, gap):
    lines = [f'{{"cell": {cell}}}' for cell in cells]
    path = write(tmp_path_factory.getbasetemp() / "a.jsonl", "".join(x + gap for x in lines))
    step = gap.count("\n") or gap.count("\r")
    expected = [(f"{path}:{1 + step * n}", json.loads(line)) for n, line in enumerate(lines)]
    assert repr(list(map(tuple, read_table(path)))) == repr(expected)


@pytest.mark.parametrize("row", ['{"a": 1, "a": 2}', '{"b": [{"a": 1, "\\u0061": 1}]}'])
def test_a_repeated_key_is_found_far_into_a_file(tmp_path, row):
    path = write(tmp_path / "a.jsonl", '{"summary": "text"}\n' * 9000 + f"{row}\n")
    with pytest.raises(InputError, match="jsonl:9001: invalid JSON: the key 'a' is repeated"):
        list(read_table(path))


def test_only_line_ends_split_rows(tmp_path):
    text = "a\u2028b\x0cc\x85d\x0be\x1cf"
    for name, content in {
        "a.txt": f"{text}\nlast",
        "a.csv": f"summary\n{text}\nlast",
        "a.tsv": f"id\tsummary\n1\t{text}\n2\tlast",
        "a.jsonl": as_jsonl([{"summary": text}, {"summary": "last"}]),
    }.items():
        rows = read_rows(write(tmp_path / name, content))
        assert [row["summary"] for row in rows] == [text, "last"]


def test_lines_of_text_are_not_taken_for_a_table(tmp_path):
    lines = ["[CLS] one, two", "a stray\rreturn", "", "source, of the river", '{"odd": 1}']
    rows = read_rows(write(tmp_path / "hyp", "\r\n".join(lines)))
    assert [row["summary"] for row in rows] == lines


@pytest.mark.parametrize(
    "texts", [['"Stop," he said', "b"], ['"never closed', "b"], ['"opened here', 'closed here"']]
)
def test_quotes_are_text_in_a_tsv_that_a_script_joined(tmp_path, texts):
    content = "summary\treference\n" + "".join(f"{text}\tref\n" for text in texts)
    assert [row["summary"] for row in read_rows(write(tmp_path / "a.tsv", content))] == texts


def test_a_cell_may_hold_a_whole_transcript(tmp_path):
    document = "word " * 100_000
    path = write(tmp_path / "a.csv", as_csv([["summary", "document"], ["s", document]]))
    assert read_rows(path)[0]["documents"] == [document]


def test_records_know_their_lines(tmp_path):
    path = write(tmp_path / "a.csv", SAVED["titled.csv"])
    assert [record.origin for record in read_table(path)] == [f"{path}:{n}" for n in (5, 8, 9)]


def test_a_caller_can_name_the_header_that_it_expects(tmp_path):
    path = write(tmp_path / "a.csv", "Round;two\nrater;verdict\nA;yes\n")
    records = read_table(path, is_column={"rater", "verdict"}.__contains__)
    assert [record.values for record in records] == [{"rater": "A", "verdict": "yes"}]


def with_entity(workbook):
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as old, zipfile.ZipFile(result, "w") as new:
        for name in old.namelist():
            doctype = b'<!DOCTYPE worksheet [<!ENTITY e "x">]><worksheet'
            new.writestr(name, old.read(name).replace(b"<worksheet ", doctype + b" "))
    return result.getvalue()


BROKEN = {
    "extra.csv": ("id,summary\n1,a\n2,b, c\n", r"csv:3: .* has 2 cells, but this row has 3"),
    "short.csv": ("id,summary\n1,broken\nline\n", r"csv:3: .* this row has 1"),
    "quote.csv": ('id,summary\n1,"open\n2,b\n', "csv:2: the row's quotes do not pair up"),
    "twice.csv": ("summary,summary\na,b\n", "csv:2: .* could each be the summary"),
    "rating.csv": ("summary,ratings.a\ns,good\n", "csv:2: .*expected a number, found 'good'"),
    "header.csv": ("id,summary\n", "no rows in .*header.csv"),
    "russian.csv": ("summary\nПривет".encode("cp1251"), "csv:2: .*--encoding"),
    "chinese.csv": ("summary\n桥梁今天开通了。".encode("gbk"), "csv:2: .*--encoding"),
    "damaged.csv": ("summary\ncafé\n".encode() + b"\xff", "csv:3: the text is not valid UTF-8"),
    "cut.jsonl": ('{"summary": "a"}\n\n{"summary": "b', "jsonl:3: invalid JSON: Unterminated"),
    "brace.jsonl": ('{"summary": "a"\n{"summary": "b"}', "jsonl:1: invalid JSON: .* on line 2"),
    "python.jsonl": ("{'summary': 'a'}", "jsonl:1: invalid JSON: .*double quotes"),
    "deep.jsonl": ('{"a":' + "[" * 100_000, "jsonl:1: invalid JSON: it is nested too deeply"),
    "null.jsonl": ('{"id": 4, "summary": null}', r"jsonl:1 \(id '4'\): .*summary is missing"),
    "repeated.json": ('{"q1": "a", "q1": "b"}', "json:1: .*the key 'q1' is repeated"),
    "cut.json": ('[{"summary": "a"},\n{"summary": "b"}', "json:2: .*ends before its ]"),
    "two.json": ('[{"summary": "a"}]\n[]', "json:2: .*more after the closing ]"),
    "uneven.json": ('{"summary": ["a"], "reference": []}', "1 in 'summary', 0 in 'reference'"),
    "splits.json": (json.dumps({"train": ROWS, "test": ROWS}), "several lists of rows"),
    "empty.txt": ("", "no rows in .*empty.txt"),
    "picture.png": (b"\x89PNG\r\n\x1a\n" + bytes(range(32)) * 9, "png: this is not text"),
    "cut.jsonl.gz": (gzip.compress(JSONL.encode())[:-20], "gzip data is damaged"),
    "old.xls": (b"\xd0\xcf\x11\xe0\xa1\xb1", r"Save it as plain \.xlsx"),
    "cut.xlsx": (SAVED["plain.xlsx"][:900], "not a readable xlsx workbook"),
    "entity.xlsx": (with_entity(SAVED["plain.xlsx"]), "not a readable xlsx .*Entities"),
    "sheets.xlsx": (as_xlsx(a=GRID, b=GRID), "'a', 'b' each hold a table.*--sheet"),
    "formula.xlsx": (as_xlsx(a=[["summary"], ["=A1"]]), "xlsx:2: .*formula with no saved"),
    "error.xlsx": (as_xlsx(a=[["summary"], ["#NAME?"]]), "xlsx:2: .*spreadsheet error #NAME"),
    "lookup.xlsx": (as_xlsx(a=[["gold"], ["#N/A"]]), "xlsx:2: .*spreadsheet error #N/A"),
    "full.xlsx": (as_xlsx(a=[["summary"], ["a" * 40_000]]), "xlsx:2: .*cut off"),
    "cut.parquet": (SAVED["plain.parquet"][:-9], "not a readable Parquet file"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_refused_with_its_place_and_cause(tmp_path, name):
    content, message = BROKEN[name]
    with pytest.raises(InputError, match=message):
        read_rows(write(tmp_path / name, content))


def test_a_failed_lookup_is_a_missing_rating(tmp_path):
    path = write(tmp_path / "a.xlsx", as_xlsx(a=[["summary", "ratings.a"], ["s", "#N/A"]]))
    assert read_rows(path)[0]["ratings"] == {"a": None}


def test_overrides_settle_what_cannot_be_told(tmp_path):
    def summary(name, content, **options):
        return read_rows(write(tmp_path / name, content), **options)[0]["summary"]

    assert summary("a.csv", BROKEN["russian.csv"][0], encoding="cp1251") == "Привет"
    assert summary("a.xlsx", as_xlsx(a=GRID, b=[["summary"], ["B"]]), sheet="B") == "B"
    assert summary("a.txt", "id,summary", format="text") == "id,summary"


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"encoding": "zlib"}, "Unknown encoding"),
        ({"encoding": "ascii"}, "csv:2: the text is not valid ascii"),
        ({"format": "jsonlines"}, "Did you mean 'jsonl'"),
        ({"sheet": "a"}, "no effect"),
    ],
)
def test_wrong_overrides_are_refused(tmp_path, option, message):
    with pytest.raises(InputError, match=message):
        read_rows(write(tmp_path / "a.csv", CSV), **option)


def test_a_guessed_encoding_is_announced_once(tmp_path, caplog):
    read_rows(write(tmp_path / "a.csv", SAVED["windows.csv"]))
    assert caplog.text.count("read as Windows-1252") == 1


def test_expansion_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(input_file, "FREE_EXPANDED_BYTES", 1000)
    with pytest.raises(InputError, match="expands to more than 500 times"):
        read_rows(write(tmp_path / "a.jsonl.gz", gzip.compress(b"\n" * 3_000_000)))
    monkeypatch.setattr(input_file, "MAX_EXPANSION", 1)
    with pytest.raises(InputError, match="expands to more than"):
        read_rows(write(tmp_path / "a.xlsx", SAVED["plain.xlsx"]))


def test_a_row_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(input_file, "MAX_ROW_CHARACTERS", 100)
    with pytest.raises(InputError, match="txt:2: the row is past the limit"):
        read_rows(write(tmp_path / "a.txt", "short\n" + "a" * 101))
