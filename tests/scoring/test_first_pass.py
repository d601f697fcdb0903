"""An input of several windows is read by columns and scored in one pass, which changes nothing."""

import itertools

import pytest

import qmds_eval as qe
from qmds_eval.inputs.passes import deferring_errors
from qmds_eval.scoring import batching, run
from tests.support.scoring import generated
from tests.support.tables import as_jsonl, write

ROWS = 60
PLAIN = {"summary": "a b", "references": ["a", "b"]}
SHAPES = {
    "numbered": [PLAIN],
    "systems": [PLAIN | {"system": name} for name in "aab"],
    "merged": [{"pred": "a", "ref1": "b", "ref2": " ", "ratings.x": 1, "ratings.y": [2, 3]}],
    "fields": [PLAIN | {"topic": 1, "fields": {"k": 2}, "scores": {"s": 0.5}, "query": ""}],
    "optional": [*[PLAIN] * 9, PLAIN | {"documents": ["d"]}, PLAIN | {"id": "own"}],
    "labelled": [PLAIN | {"documents": each} for each in (*[["d"]] * 9, [{"id": 1, "text": "d"}])],
    "broken": [PLAIN | {"ratings.x": each} for each in (*range(9), "high")],
    "ambiguous": [PLAIN | {"source": "a", "article": "b"}],
}


@pytest.fixture(autouse=True)
def small_windows(monkeypatch):
    monkeypatch.setattr(batching, "WINDOW_ROWS", 8)


def some_rows():
    pairs = enumerate(zip(*generated(ROWS), strict=True))
    return [{"id": n, "summary": summary, "references": texts} for n, (summary, texts) in pairs]


class Length(qe.Metric):
    name = "length"

    def outputs(self):
        return (qe.Column("length", high=1e9),)

    def statistics(self, batch):
        if "refuse" in batch.summaries:
            raise batch.error(batch.summaries.index("refuse"), "the metric refuses it")
        return list(map(len, batch.summaries))


@pytest.mark.parametrize("shape", SHAPES)
def test_columns_hold_the_rows_that_iterating_gives(tmp_path, shape):
    files = [write(tmp_path / name, as_jsonl(SHAPES[shape] * 9)) for name in ("a.jsonl", "b.jsonl")]
    rows = deferring_errors(qe.read_examples(files))
    assert rows.blocks(8)
    from_columns = list(itertools.chain.from_iterable(batching.windows(rows)))
    assert repr(from_columns) == repr(list(rows))


def test_long_rows_come_in_small_blocks():
    rows = qe.read_examples([PLAIN | {"documents": ["d" * 300_000]}] * 9)
    assert [len(columns["id"]) for columns, _ in rows.blocks(8)] == [1] * 9


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize(("seconds", "passes"), [(0, 2), (4, 2), (10, 2), (1000, 1)])
def test_what_the_first_pass_has_no_time_for_is_left_to_a_second(
    monkeypatch, workers, seconds, passes
):
    class Counted(tuple):
        passes = 0

        def __iter__(self):
            self.passes += 1
            return super().__iter__()

    examples, steps = Counted(qe.read_examples(some_rows())), []
    monkeypatch.setattr(run, "monotonic", itertools.count().__next__)
    monkeypatch.setattr(run, "_FIRST_PASS_SECONDS", seconds)
    result = run.run(
        examples, [Length()], workers=workers, batch_size=3, progress=lambda *x: steps.append(x)
    )
    assert examples.passes == passes
    assert result.per_example["length"].tolist() == [len(row.summary) for row in examples]
    assert steps == sorted(steps) and steps[-1] == (ROWS, ROWS)
    assert {total for _, total in steps} == {ROWS}


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize(
    ("last", "message"),
    [
        ({"id": 0}, "jsonl:60 .*: duplicate id"),
        ({"summary": None}, "jsonl:60 .* the summary is missing"),
        ({"summary": ""}, "Strict mode .*empty-summary"),
        ({}, "jsonl:2 .*: the metric refuses it"),
    ],
)
def test_an_error_in_the_input_comes_before_a_metrics(tmp_path, workers, last, message):
    rows = some_rows()
    rows[1]["summary"] = "refuse"
    rows[-1] |= last
    path = write(tmp_path / "a.jsonl", as_jsonl(rows))
    with pytest.raises(qe.InputError, match=message):
        qe.score(examples=path, metrics=Length(), workers=workers, strict=True)


def test_a_slow_metric_sees_no_row_of_a_bad_input():
    seen = []

    class Slow(Length):
        slow = True

        def statistics(self, batch):
            seen.extend(batch.ids)
            return super().statistics(batch)

    with pytest.raises(qe.InputError, match="duplicate id"):
        qe.score(examples=[*some_rows(), PLAIN | {"id": 0}], metrics=["rouge", Slow()])
    assert not seen


def test_the_first_of_two_errors_in_a_block_is_named(tmp_path):
    rows = some_rows()[:5]
    rows[-1]["id"] = [1]
    with pytest.raises(qe.InputError, match="jsonl:5: column 'id'"):
        qe.score(examples=write(tmp_path / "a.jsonl", as_jsonl(rows) + "{broken\n"))
