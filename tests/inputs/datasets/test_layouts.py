"""The publishers' layouts, on made-up text."""

import gzip
import hashlib
import math

import openpyxl
import pytest

import qmds_eval as qe
from tests.support import layouts
from tests.support.archives import write_files, zip_bytes


@pytest.fixture
def read(tmp_path):
    def rows(name, files, inside="", **options):
        return list(qe.dataset(name, write_files(tmp_path, files) / inside, **options))

    return rows


def test_tdqfs(read):
    first, second = read("tdqfs", {"TD-QFS.zip": zip_bytes(layouts.TDQFS)})
    assert (first.id, first.query, first.references) == ("alz-1", "memory", ("A.\nB.",))
    assert (second.id, second.fields["reference_authors"]) == ("alz-2", ["u2"])
    assert first.documents == ("One.", "Café.")


def test_tdqfs_queries_must_match_the_references(read):
    with pytest.raises(qe.InputError, match=r"queries.txt: it has 1 queries, but .* 1, 2"):
        read("tdqfs", layouts.TDQFS | {"alz/queries.txt": "care"})


def test_qmsum_ids_are_the_same_in_every_layout(read):
    rows = read("qmsum", layouts.QMSUM)
    assert len(rows) == 4
    assert rows[1].documents == ("Ann: Hello .\nBo: Ten euros .\nAnn: Yes .",)
    for inside in ("data/Product", "data/Product/test", "data/Product/all/ES1.json"):
        part = read("qmsum", layouts.QMSUM, inside)
        assert [row.id for row in part] == [row.id for row in rows[:2]]
        assert part[0].fields["domain"] == "Product"
    assert part[0].fields["meeting"] == "ES1"


def test_qmsum_gold_spans_include_their_last_turn(read):
    general, specific, *_ = read("qmsum", layouts.QMSUM, variant="gold-spans")
    assert general.documents[0].count("\n") == 2
    assert specific.documents == ("Bo: Ten euros .\nAnn: Yes .",)


def test_qmsum_drops_the_transcribers_marks_and_keeps_its_ids(read):
    said = "{vocalsound} The L_C_D_ {disfmarker} two T_V_s in my_notes {sic} ."
    files = {"test.jsonl": layouts.jsonl(layouts.meeting(said))}
    clean, published = (read("qmsum", files, variant=each)[0] for each in (None, "published"))
    assert "Ann: The LCD two TVs in my_notes {sic} .\n" in clean.documents[0]
    assert said in published.documents[0]
    assert clean.id == published.id


def test_a_meeting_is_never_counted_twice(read):
    text = layouts.jsonl(layouts.meeting("Hi ."))
    assert (
        len(read("qmsum", {"test.jsonl": text, "test.jsonl.gz": gzip.compress(text.encode())})) == 2
    )
    with pytest.raises(qe.InputError, match=r"jsonl:2: this meeting is also at .*jsonl:1"):
        read("qmsum", {"test.jsonl": text * 2})


def test_splits(read):
    def splits(inside="", **options):
        return [row.fields["split"] for row in read("qmsum", layouts.QMSUM, inside, **options)][::2]

    assert splits(split="dev") == splits("data/ALL/jsonl/val.jsonl") == ["validation"]
    assert splits(split="all") == ["validation", "test", "test"]
    with pytest.raises(qe.InputError, match=r"no train split \(it has: validation, test\)"):
        splits(split="train")
    with pytest.raises(qe.InputError, match="no test split"):
        splits("data/ALL/jsonl/val.jsonl", split="test")


def test_a_wrong_value_is_named_by_line_and_key(read):
    broken = layouts.meeting("Hi .")
    broken["meeting_transcripts"][1]["content"] = None
    message = r"test.jsonl:2: meeting_transcripts\[1\].content: expected text, found nothing"
    with pytest.raises(qe.InputError, match=message):
        read("qmsum", {"test.jsonl": layouts.jsonl(layouts.meeting("Hi ."), broken)})


def test_squality(read):
    (question,) = read("squality", layouts.SQUALITY)
    assert (question.id, question.documents) == ("9-1", ("Once there was a ferry.",))
    assert question.references == ("Answer 1.", "Answer 2.")
    bart, human = read("squality", layouts.SQUALITY, peers=True)
    assert bart.references == human.references == ("Answer 1.",)
    assert (bart.id, bart.ratings["correctness"]) == ("9-1", (10, 20))


def test_mediqa(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["question_id", "answer_id", "Answer"])
    book.active.append([5, "5_Answer2", "Dust."])
    book.active.append([5, "5_Answer1", "Colds cause it."])
    book.save(write_files(tmp_path, layouts.MEDIQA_TEXTS) / layouts.MEDIQA_ANSWERS)
    (row,) = read("mediqa_mas", {}, variant="both")
    assert (row.id, row.query, row.documents) == ("5", "Why cough?", ("Dust.", "Colds cause it."))
    assert row.references == ("Colds || dust.\nAlso smoke.", "Colds cause it.")
    assert read("mediqa_mas", {}, layouts.MEDIQA_ANSWERS)[0].references == row.references[:1]


def test_summeval_without_its_articles(read):
    (row,) = read("summeval", layouts.SUMMEVAL)
    assert (row.system, row.summary, row.documents) == ("M0", "A boat.", ())
    assert (row.ratings["relevance"], row.ratings["turker_relevance"]) == ((4, 5), (4,))


def test_realsumms_duplicate_has_the_votes_of_its_original(read):
    copy, original = read("realsumm", layouts.REALSUMM, variant="published")
    assert copy.fields["known_bad"]
    assert copy.content_units[0].votes == original.content_units[0].votes == (True, False, True)
    assert read("realsumm", layouts.REALSUMM) == [original]


@pytest.mark.parametrize(
    ("name", "file"), [("realsumm", "abs.pkl"), ("qmdscnn", "CNNDM.test.0.pt")]
)
def test_pickles_are_refused(read, name, file):
    with pytest.raises(qe.InputError, match="can run code"):
        read(name, {file: b"\x80\x04."}, file)


def test_summhay(read):
    (row,) = read("summhay", layouts.SUMMHAY)
    assert (row.summary, row.references, row.query) == ("- One.\n- Two.", ("A\nB\nC",), "costs")
    assert [unit.present for unit in row.content_units] == [True, True, False]
    assert row.ratings == {"coverage": (0.5,)}


def test_mslr(read):
    (row,) = read("mslr", layouts.MSLR)
    assert (row.id, row.summary, row.references) == ("CD1", "It fails.", ("It works.",))
    assert (row.ratings["fluency"], row.ratings["pio"]) == ((2, 0), (0.5, 0.5))
    assert row.ratings["direction_summary"] == (-1, -1)
    assert all(map(math.isnan, row.ratings["intervention"]))


def test_aquamuse_takes_its_documents_from_a_folder(tmp_path, cli):
    page = f"pages/{hashlib.sha256(b'u2').hexdigest()}.txt"
    write_files(tmp_path, {"v2.zip": zip_bytes(layouts.AQUAMUSE), page: "The page."})
    (row,) = qe.dataset("aquamuse", tmp_path / "v2.zip", documents=tmp_path / "pages")
    assert (row.query, row.references, row.documents) == ("why", ("because",), ("The page.",))
    assert (row.fields["urls"], row.fields["missing_urls"]) == (["u1", "u2"], ["u1"])
    outcome = cli("dataset", "aquamuse", tmp_path, "--documents", tmp_path / "pages")
    assert "no text for 1 of 2 URLs" in outcome.err


@pytest.mark.parametrize(
    ("shard", "cause"),
    [
        (layouts.AQUAMUSE_SHARD[:-1], "cut short"),
        (layouts.AQUAMUSE_SHARD.replace(b"why", b"how"), "checksum"),
    ],
    ids=["cut", "changed"],
)
def test_a_damaged_shard_is_refused(read, shard, cause):
    with pytest.raises(qe.InputError, match=rf"\(record 1\): .*{cause}"):
        read("aquamuse", dict.fromkeys(layouts.AQUAMUSE, shard))


def test_qmdscnn(read):
    validation, test = read("qmdscnn", layouts.QMDSCNN, split="all")
    assert (test.id, test.documents, test.references) == ("test-1", ("One.", "Two."), ("Both.",))
    assert (validation.summary, validation.references) == (None, ("It.",))


@pytest.mark.parametrize("marked", ["<t> one . </t> <t> two . </t>", "one . <Q> two .<Q>"])
def test_qmdscnn_references_lose_their_sentence_marks(read, marked):
    shard = layouts.jsonl({"src": ["One."], "tgt_str": marked, "query": "Q"})
    (row,) = read("qmdscnn", {"CNNDM.test.0.jsonl": shard})
    assert (row.references, row.numbered) == (("one .\ntwo .",), True)


def test_sacrerouge(read):
    first, second = read("sacrerouge", layouts.SACREROUGE, peers=False)
    assert (first.id, first.documents) == ("d0801-A", ("One.\nTwo.\nThree.",))
    assert (second.id, second.fields["group"], second.query) == ("d0801-B", "d0801", "Ferry\nWhy?")
    (peer,) = read("sacrerouge", layouts.SACREROUGE)
    assert (peer.summary, peer.references) == ("A boat.", ("By A.\nMore.", "By B.\nMore."))
    assert peer.ratings["responsiveness"] == (3,)
    assert peer.ratings["linguistic_quality.Q1"] == (4,)
    assert peer.scores == {"rouge-1.f1": 30}
    assert peer.content_units == (qe.ContentUnit("A boat", 2, (True,), ("A", "B")),)


def test_archives_cannot_nest_without_end(read):
    archive = zip_bytes({"a.txt": ""})
    for _ in range(4):
        archive = zip_bytes({"a.zip": archive})
    with pytest.raises(qe.InputError, match="nested more than 4 deep"):
        read("tdqfs", {"a.zip": archive})


def test_linked_folders_are_followed_once(read, tmp_path):
    write_files(tmp_path / "store", layouts.SUMMEVAL)
    (tmp_path / "set").mkdir()
    (tmp_path / "set/link").symlink_to(tmp_path / "store")
    (tmp_path / "store/loop").symlink_to(tmp_path / "set")
    assert len(read("summeval", {}, "set")) == 1
