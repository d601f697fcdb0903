import json
import shutil

import pytest

import qmds_eval as qe
from tests.support.archives import write_files
from tests.support.nist import NAMES, UNMATCHED, DocumentSet, annotation_xml, write_nist

SET = DocumentSet(2006, 1)
PAN = "allpans/114.D0601.M.250.Z.1.pan"
DOCUMENT = "DUC2006_Summarization_Documents/duc2006_docs/D0601Z/APW19960101.0001"


@pytest.fixture(scope="module")
def every_year(tmp_path_factory):
    """All six years in one folder, each both packed and unpacked."""
    folder = tmp_path_factory.mktemp("nist")
    for name in NAMES:
        write_nist(folder / "packed", name, packed=True, topics=2)
        write_nist(folder / "unpacked", name, topics=2)
    return folder


@pytest.fixture
def duc2006(tmp_path):
    return write_nist(tmp_path, "duc2006", topics=1)


def peers(name, folder, **options):
    rows = list(qe.dataset(name, folder, peers=True, **options))
    return {row.system: row for row in rows if row.id == rows[0].id}


def edit(file, old, new):
    text = file.read_text(encoding="utf-8")
    assert old in text
    file.write_text(text.replace(old, new, 1), encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "variant", "ids", "limit"),
    [
        ("duc2005", None, "D301 D302", 250),
        ("duc2006", None, "D0601 D0602", 250),
        ("duc2007", None, "D0701 D0702", 250),
        ("duc2007", "update", "D0701-A D0701-B D0701-C D0702-A D0702-B D0702-C", 100),
        ("duc2007", "update_c", "D0701-C D0702-C", 100),
        ("tac2008", None, "D0801-A D0801-B D0802-A D0802-B", 100),
        ("tac2009", "B", "D0901-B D0902-B", 100),
        ("tac2010", "a", "D1001-A D1002-A", 100),
    ],
)
def test_each_year_is_read_from_a_folder_of_all_years(every_year, name, variant, ids, limit):
    rows = list(qe.dataset(name, every_year / "packed", variant=variant))
    assert [row.id for row in rows] == ids.split()
    first = rows[0]
    source = DocumentSet(int(name[-4:]), 1, first.id[5:])
    assert first.references == tuple("\n".join(source.reference(a)) for a in "ABCD")
    assert first.documents == tuple("\n".join(source.paragraphs(i)) for i in range(4))
    narrative = f"\nDescribe its {'latest ' if 'update' in str(variant) else ''}troubles."
    assert first.query == source.subject + ("" if name == "tac2010" else narrative)
    assert (first.fields["group"], first.fields["word_limit"]) == (source.topic, limit)
    assert [(u.weight, "".join(u.contributors), u.votes) for u in first.content_units] == [
        (4, "ABCD", ()),
        (3, "ABC", ()),
        (2, "AB", ()),
        (1, "A", ()),
    ]


@pytest.mark.parametrize("name", NAMES)
def test_an_unpacked_copy_beside_the_archives_changes_nothing(every_year, name):
    packed = list(qe.dataset(name, every_year / "packed", peers=True))
    assert list(qe.dataset(name, every_year, peers=True)) == packed


def test_fields_of_topics_and_documents(every_year):
    old, new = (next(iter(qe.dataset(n, every_year / "unpacked"))) for n in ("duc2005", "tac2010"))
    assert old.fields["granularity"] == "specific"
    assert old.fields["document_years"] == [1991, 1992, 1993, 1990]
    assert (new.fields["category"], new.fields["set"]) == ("Attacks", "A")
    assert new.fields["document_years"] == [2004, 2005, 2006, 2007]


QUALITY = {
    "grammaticality": 5,
    "non_redundancy": 4,
    "referential_clarity": 3,
    "focus": 2,
    "structure_and_coherence": 1,
}
DUC = QUALITY | {"modified_pyramid": 0.6667}
TAC = {"modified_pyramid": 0.667, "modified_pyramid_jk": 0.65, "linguistic_quality": 3}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("duc2005", DUC | {"pyramid": 0.6667}),
        ("duc2006", DUC | {"overall_responsiveness": 3}),
        ("duc2007", DUC),
        ("tac2008", TAC),
        ("tac2009", TAC),
        ("tac2010", TAC),
    ],
)
def test_manual_scores_become_ratings(every_year, name, expected):
    rows = peers(name, every_year / "packed")
    expected = expected | {"responsiveness": 4, "scus": 2, "repetitions": 0}
    assert rows["1"].ratings == {key: (value,) for key, value in expected.items()}
    assert rows["A"].ratings["responsiveness"] == (5,)


def test_a_human_is_not_scored_against_their_own_summary(duc2006):
    rows = peers("duc2006", duc2006)
    assert list(rows) == ["1", "2", "3", "A", "B", "C", "D"]
    assert rows["3"].summary == ""
    assert rows["B"].fields["reference_authors"] == ["A", "C", "D"]
    assert rows["B"].summary not in rows["B"].references
    assert (rows["B"].fields["human"], rows["1"].fields["human"]) == (True, False)


def test_annotations_give_the_pyramid_scores_worked_out_on_paper(duc2006):
    rows = [peers("duc2006", duc2006)[system] for system in "12"]
    assert rows[0].content_units[-1] == qe.ContentUnit(UNMATCHED, 0, (True,))
    for variant, expected in (("modified", [6 / 9, 1 / 9]), ("original", [6 / 9, 1 / 4])):
        result = qe.score(examples=rows, metrics=f"pyramid(variant={variant})")
        assert result.per_example["pyramid"].tolist() == pytest.approx(expected)


def test_second_judgments_are_second_raters(duc2006):
    edit(duc2006 / "NISTeval/responsiveness/content.table", "D0601 Z Z 2 2", "D0601 Z Y 01 3")
    write_files(duc2006, {PAN.replace("114", "115"): annotation_xml(SET, "2")})
    row = peers("duc2006", duc2006)["1"]
    assert row.ratings["responsiveness"] == (4, 3)
    assert [unit.votes for unit in row.content_units[:2]] == [(True, False), (False, False)]


def test_the_second_release_of_2006_stands(duc2006):
    write_files(
        duc2006, {"NISTeval2/ROUGE/peers/D0601.M.250.Z.1": b"Caf\xe9 \x81 na\xc3\xafve.\r\n"}
    )
    assert peers("duc2006", duc2006)["1"].summary == "Café \ufffd naïve."


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<doc><text>R&D &AMP; &not so\n on</text></doc>", "R&D & &not so on"),
        ("<DOC><GRAPHIC><P>A photo.</P></GRAPHIC></DOC>", "A photo."),
        ("<TEXT><P>a <F P=1>b</F> < c<P>d</TEXT>", "a b < c\nd"),
        ("<TEXT>\n</TEXT><GRAPHIC><P>A photo.</P></GRAPHIC>", "A photo."),
        (
            "<TEXT>Q&notes; &APOS;a&#39; &LT;b&GT; &amp;UR; caf&eacute;</TEXT>",
            "Q&notes; 'a' <b> café",
        ),
        ("<TEXT><P>a <annotation><P>b</P>\n</annotation> c</P></TEXT>", "a c"),
        ("<TEXT><DATELINE>ORRIN</DATELINE>a<SUBHEAD>b</SUBHEAD>c</TEXT>", "a\nb\nc"),
        ("<TEXT>\n   a\nb\n   c\n\nd\n</TEXT>", "a b\nc\nd"),
        ("<TEXT>\n   a\n   b\n</TEXT>", "a b"),
    ],
)
def test_loose_markup(duc2006, markup, text):
    write_files(duc2006, {DOCUMENT: markup})
    assert next(iter(qe.dataset("duc2006", duc2006))).documents[0] == text


@pytest.mark.parametrize(
    "markup",
    [
        "",
        "<DOC><HEADLINE>News in brief</HEADLINE></DOC>",
        "<DOC><TEXT>\n &QL; <ANNOTATION>More to come</ANNOTATION></TEXT></DOC>",
    ],
)
def test_a_document_without_a_body_is_left_out_with_a_warning(duc2006, markup):
    write_files(duc2006, {DOCUMENT: markup})
    rows = qe.dataset("duc2006", duc2006)
    (row,) = rows
    assert row.documents == tuple("\n".join(SET.paragraphs(i)) for i in (1, 2, 3))
    assert row.fields["document_years"] == [1997, 1998, 1999]
    (warning,) = rows.warnings
    assert warning.code == "empty-document"
    assert "APW19960101.0001" in str(warning)
    assert "D0601" in str(warning)


def test_a_file_that_is_no_news_document_is_refused(duc2006):
    write_files(duc2006, {DOCUMENT: "The ferry stopped."})
    with pytest.raises(qe.InputError, match=r"0001: expected a news document"):
        list(qe.dataset("duc2006", duc2006))


def test_rows_to_score_come_from_one_set_by_name(every_year):
    def ids(name):
        rows = qe.read_examples(dataset=f"{name}={every_year / 'packed'}")
        return [row.id for row in rows]

    assert ids("TAC-2008-B") == ["D0801-B", "D0802-B"]
    assert ids("duc2007_update_a") == ["D0701-A", "D0702-A"]


def test_a_study_takes_one_set_by_name(every_year, tmp_path):
    sets = [f"tac2008_{letter}={every_year / 'packed'}" for letter in "ab"]
    qe.study(datasets=sets, systems="lead", metrics="bleu", out=tmp_path)
    for letter in "AB":
        lines = (tmp_path / f"tac2008_{letter.lower()}/summaries.jsonl").read_text().splitlines()
        assert {json.loads(line)["id"] for line in lines} == {f"D0801-{letter}", f"D0802-{letter}"}


def test_sacrerouges_conversion_is_cleaned_and_split_alike(tmp_path):
    text = ["ORRIN, Colo.", "(AP) -- The ferry stopped. &QL;"]
    documents = [{"filename": name, "text": text} for name in ("APW19990101.0001", "M0001")]
    row = {"instance_id": "d0801", "documents_A": [], "documents_B": documents}
    write_files(tmp_path, {"task1.A-B.jsonl": json.dumps(row | {"summaries": ["It stopped."]})})
    (found,) = qe.dataset("sacrerouge_b", tmp_path)
    assert (found.id, found.fields["set"]) == ("d0801-B", "B")
    assert found.documents == ("The ferry stopped.", "\n".join(text))


def test_faults_of_real_pyramids_are_tolerated(tmp_path):
    pyramid = """<pyramid><text><line>D0601.M.250.Z.A</line><line>Cats purr.\x1a Cats nap.</line>
        <line>D0601.M.250.Z.B</line><line>Dogs bark.</line></text>
        <scu uid="1" label="(1) &amp;quot;Cats&amp;quot; (1.1)">
          <contributor><part label="Cats purr" start="16"/></contributor>
          <contributor><part label="Cats nap" start="28"/></contributor></scu>
        <scu uid="2" label="Dogs"><contributor><part label="Dogs bark" start="40"/></contributor>
        </scu></pyramid>"""
    write_files(tmp_path, {"D0601.pyr": pyramid, "models/D0601.M.250.Z.A": "Cats purr."})
    assert next(iter(qe.dataset("duc2006", tmp_path))).content_units == (
        qe.ContentUnit('"Cats"', 1, (), ("A",)),
        qe.ContentUnit("Dogs", 1, (), ("B",)),
    )


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("duc2006_topics.sgml", "</narr>", "", r"topics.sgml:4: <narr> is never closed"),
        ("duc2006_topics.sgml", "<topic>", "", r"topics.sgml:8: </topic> closes nothing"),
        ("duc2006_topics.sgml", "D0601Z", "", r"topics.sgml:1: the topic has no id"),
        (DOCUMENT, "</TEXT>", "", r"0001:10: <TEXT> is never closed"),
        ("NISTeval/responsiveness/content.table", "Z 2 2", "2 2", r"table:8: expected 5 columns"),
        ("NISTeval/responsiveness/content.table", "Z 2 2", "Z 2 x", r"table:8: responsiveness: "),
        ("scoring/2006_modified_scores.txt", "D0601", "topic", r"txt:1: expected a topic"),
        (PAN, "</scu>", "", r"1.pan:\d+: not valid XML \(mismatched tag\)"),
        (PAN, '<peerscu uid="1"', '<peerscu uid="9"', r"uid='9'> is not in the pyramid"),
        (PAN, "]>", '<!ENTITY a "aaaa">]>', r"entities are never expanded"),
        (PAN, "]>", '<!ENTITY a SYSTEM "neighbour.txt">]>', r"entities are never expanded"),
    ],
)
def test_a_broken_file_is_named_with_its_line_and_cause(duc2006, file, old, new, message):
    edit(duc2006 / file, old, new)
    with pytest.raises(qe.InputError, match=message):
        peers("duc2006", duc2006)


def test_an_empty_table_is_refused(duc2006):
    write_files(duc2006, {"NISTeval/responsiveness/content.table": ""})
    with pytest.raises(qe.InputError, match="the table is empty"):
        peers("duc2006", duc2006)


def test_missing_parts_are_reported(duc2006, cli):
    assert cli("dataset", "duc2006", duc2006, "--peers").err == ""
    shutil.rmtree(duc2006 / "DUC2006_Summarization_Documents")
    outcome = cli("dataset", "DUC-2006", duc2006)
    assert outcome.status == 0
    assert "no documents for D0601" in outcome.err
    assert cli("dataset", "tac2008", duc2006).status == 2
