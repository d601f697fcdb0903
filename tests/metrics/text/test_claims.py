import random

import pytest

from qmds_metrics.text.claims import Sentence, read_answer
from qmds_metrics.text.markers import cited_document, cited_documents

FACTS = ["The bridge closed in May.", "Rust weakens two cables.", "Repairs will take 12 weeks."]
COST = "The bridge cost $9 million."


def claims(text):
    return [each.claim for each in read_answer(text) if each.kind == "claim"]


def kinds(text):
    return [each.kind for each in read_answer(text)]


@pytest.mark.parametrize(
    "layout",
    [
        "{} {} {}",
        "## Closure\n{}\n\n**Cause of the damage**\n{}\n\nPassage 1:\n{}",
        "Sure! Here is what I found:\n- {}\n- {}\n- {}\n\nLet me know if you need more.",
        "The main points are:\r\n1. {}\r\n2. {}\r\n3. {}",
        "**{}** *{}* {}",
        "# {}\n**{}**\n\n> {}",
        "{}[1] {} [2][3] {}【4†source】\n\nSources:\n1. Town news\n2. https://example.org/a",
        "{}[^1] {} {}\n\n[^1]: Town news, page 4.",
        "- **Closure**: {}\n- **Cause:** {}\n- Step 3: {}",
        "<ul><li>{}</li><li>{}</li></ul><p>{}</p>",
        "• {}\n• {}<br>{}",
        "```markdown\n- {}\n- {}\n- {}\n```",
        "```markdown\r\n- {} [1]\r\n- {} [2]\r\n- {}\r\n```",
        "{} {} {}\n\nSources: [1] Town news, [2] City log",
    ],
)
def test_layout_changes_no_claim(layout):
    assert claims(layout.format(*FACTS)) == FACTS


@pytest.mark.parametrize(
    "text",
    [
        "the mayor did n't say -lrb- on monday -rrb- what it cost .",
        "however , `` we do not know , '' police said .",
        "Police: The driver was asleep.",
        "According to the mayor, the bridge is safe.",
        "The mayor did not mention the cost.",
        "There is no evidence that the drug works.",
        "Sources say that the minister will resign.",
        "Drivers are unable to give way here.",
        "The hall has 40 m² and holds 10⁶ books [sic] from [2019].",
        "Scores lie in the range [0, 1].",
        '"I don\'t know," the mayor said.',
        "The band recorded Who Are You?",
        "He called it s*** and d*****.",
        "Here is the bridge that fell in 1990.",
    ],
)
def test_a_statement_about_the_world_is_left_as_it_is(text):
    assert read_answer(text) == [Sentence(text, "claim", text, ())]


@pytest.mark.parametrize(
    "text",
    [
        "Sure, I'd be happy to help!",
        "Here is what I found.",
        "Based on the given passages, here is how to do it:",
        "To reset the router, follow these steps:",
        "## How the bridge was built",
        "### Risks Associated with Rust",
        "I hope this helps!",
        "If you have other questions, feel free to ask.",
        "Would you like to know more?",
    ],
)
def test_filler(text):
    assert kinds(text) == ["filler"]


@pytest.mark.parametrize(
    "text",
    [
        "I hope this helps, and the bridge cost $9 million.",
        "Here is what I found: the bridge cost $9 million",
        "Sure, the bridge cost $9 million.",
        "Yes, the bridge cost $9 million.",
        "The bridge cost $9 million, and I hope this helps.",
        "The bridge cost $9 million for the following reasons:",
        "The bridge cost $9 million, and here is why:",
        "The bridge cost $9 million, would you like to know more?",
        "Based on the provided context, the bridge cost $9 million.",
        "In summary, the document states that the bridge cost $9 million.",
        "Additionally, the bridge cost $9 million, according to the passages.",
        "Sources:\n- The bridge cost $9 million.",
        "According to [1], the bridge cost $9 million.",
    ],
)
def test_wrapping_hides_no_claim(text):
    assert claims(text) == [COST]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Side effects include:\n- nausea\n- Dry mouth.",
            ["Side effects include nausea.", "Side effects include dry mouth."],
        ),
        (
            "Side effects include: 1. Nausea 2. Dry mouth",
            ["Side effects include nausea.", "Side effects include dry mouth."],
        ),
        (
            "1. It was set to 2. It broke.\n2. It fell.",
            ["It was set to 2.", "It broke.", "It fell."],
        ),
        ("## Common causes\n* Rust", ["Common causes: Rust."]),
        (
            "- Oslo:\n  - cold winters\n- Rome:\n  - heat",
            ["Oslo: cold winters.", "Rome: heat."],
        ),
        ("Do the following:\n1. Open the lid", ["Open the lid"]),
        ("- **Rust**: It weakens cables.", ["Rust: It weakens cables."]),
        (
            "| City | Founded | Area |\n|-|-|-|\n| **Oslo** | 1040 | 454 km² |",
            ["For Oslo, Founded is 1040 and Area is 454 km²."],
        ),
        ("| Drug | Dose | Source |\n|-|-|-|\n| A | .5 mg | [1], [2] |", ["For A, Dose is .5 mg."]),
    ],
)
def test_a_fragment_is_read_with_what_introduces_it(text, expected):
    assert claims(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Unable to answer based on given passages.",
        "I'm sorry, but I don't have that information.",
        "The documents do not mention the cost, the date or the builder.",
        "Unfortunately, the cost is not stated in the provided context.",
        "There is no information about tolls in the passages.",
        "None of the sources say who built it.",
        "I can’t help with that.",
    ],
)
def test_abstention(text):
    assert read_answer(text) == [Sentence(text, "abstention", "", ())]


@pytest.mark.parametrize(
    "text",
    [
        "The passages don't give the cost, but the bridge closed in May.",
        "Although the documents do not give the cost, the bridge closed in May.",
        "I don't know the cost; however, passage 2 says that the bridge closed in May.",
    ],
)
def test_a_sentence_that_abstains_and_asserts_is_two(text):
    assert kinds(text) == ["abstention", "claim"]
    assert claims(text) == [FACTS[0]]


@pytest.mark.parametrize(
    ("marker", "labels"),
    [
        ("[1]", ["1"]),
        ("[1][2]", ["1", "2"]),
        ("[1, 2]", ["1", "2"]),
        ("[1-3]", ["1", "2", "3"]),
        ("[1]–[3]", ["1", "2", "3"]),
        ("[[1], [2]]", ["1", "2"]),
        ("[^1]", ["1"]),
        ("[[1]]", ["1"]),
        ("[doc_3]", ["doc_3"]),
        ("[Source 2]", ["Source 2"]),
        ("[Source\u202f2]", ["Source 2"]),
        ("(Passage 1)", ["Passage 1"]),
        ("(see passages 1 and 3)", ["passages 1", "3"]),
        ("(Source 2, p. 4)", ["Source 2"]),
        ("【4†source】", ["4"]),
        ("【4:0†report.pdf】", ["report.pdf"]),
        ("<sup>1,2</sup>", ["1", "2"]),
        ("²", ["2"]),
        ("[1](https://example.org/a_(b))", ["1"]),
        ("([1], [2])", ["1", "2"]),
        ("[source: kb-2041]", ["kb-2041"]),
        ("[citation:3]", ["3"]),
        ("[ID:0]", ["0"]),
        ("<cite>2</cite>", ["2"]),
        ("[kb-2041, report.pdf]", ["kb-2041", "report.pdf"]),
        ("[kb-7]", ["kb-7"]),
    ],
)
@pytest.mark.parametrize(
    "layout", ["It cost a million{}. It shut.", "It cost a million.{} It shut."]
)
def test_marker_styles(marker, labels, layout):
    first, second = read_answer(layout.format(marker), document_ids=["kb-2041", "report.pdf"])
    assert first == ("It cost a million.", "claim", "It cost a million.", tuple(labels))
    assert second == ("It shut.", "claim", "It shut.", ())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("According to passage 2, it shut.", [("passage 2",)]),
        ('It shut. <cite id="2">It cost a lot.</cite>', [(), ("2",)]),
        ("Risks include [1]:\n- rust\n- ice [2]\n\nIt shut.", [("1",), ("1",), ("2",), ()]),
        ("It shut.\n\n(Passage 2)", [("Passage 2",)]),
        ("It shut.\nSource: [2]", [("2",)]),
        ("It shut. [1] says that it fell.", [(), ("1",)]),
        ("It shut.\nSources: [1] and [2]", [("1", "2")]),
        ("```markdown\nIt shut [1].\n```", [("1",)]),
        ("```markdown\nIt shut [1].", [("1",)]),
        ("- Run it.\n  ```sh\n  run a[0]\n  ```\n- It shut [1].", [(), (), ("1",)]),
        ("He said `` no '' [1] and `` yes '' .", [("1",)]),
    ],
)
def test_what_a_citation_covers(text, expected):
    assert [each.citations for each in read_answer(text)] == expected


@pytest.mark.parametrize(
    ("label", "ids", "expected"),
    [
        ("1", [], 0),
        ("passage 3", [None, None, None], 2),
        ("4", [], None),
        ("0", [], None),
        ("1", ["7", "1", "9"], 1),
        ("1", ["17", "42", "9"], 0),
        ("Source 42", ["17", "42", "9"], 1),
        ("3", ["0", "1", "2"], None),
        ("Doc 7", ["doc_1", "doc_7", "doc_9"], 1),
        ("doc_2", ["doc_1", "doc_7", "doc_9"], None),
        ("Report.pdf#page=2", ["a", "report.pdf", "b"], 1),
        ("4:0", [], 0),
        ("kb-2", ["kb-1", "kb-3", "kb-4"], None),
    ],
)
def test_cited_document(label, ids, expected):
    assert cited_document(label, ids, 3) == expected


@pytest.mark.parametrize(
    ("marker", "ids", "expected"),
    [
        ("[file:b.txt]", ["file:a.txt", "file:b.txt"], [1]),
        ("[source: id:6]", ["id:5", "id:6"], [1]),
        ("[id:6, id:1]", ["id:5", "id:6"], [1, None]),
        ("[page2, page1]", ["page1", "page2"], [1, 0]),
        ("[section-3]", ["section-1", "section-2"], [None]),
        ("[in brief]", ["at length", "in brief"], [1]),
        ("[70412][70413] in [2019]", ["70412", "88231"], [0, None]),
    ],
)
def test_an_id_may_look_like_anything_else(marker, ids, expected):
    (sentence,) = read_answer(f"It shut {marker}.", document_ids=ids)
    assert cited_documents(sentence.citations, ids, 2) == expected


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        ("Read `cells[1]` first.", "Read `cells[1]` first."),
        ("Read `row['a'][0]` first.", "Read `row['a'][0]` first."),
        ("Use `<li>` or `<b>` here.", "Use `<li>` or `<b>` here."),
        ("```html\n<h1>a[0]</h1>\n```", "<h1>a[0]</h1>"),
        ("~~~\nx = a[0]\n~~~", "x = a[0]"),
        ("```python\nx = a[0]", "x = a[0]"),
    ],
)
def test_code_has_no_markers_and_no_markup(text, claim):
    assert read_answer(text) == [Sentence(claim, "claim", claim, ())]


@pytest.mark.parametrize(
    ("text", "claim", "labels"),
    [
        ("42.", "42.", ()),
        ("42. [1]", "42.", ("1",)),
        ("**9 euros** [1]", "9 euros", ("1",)),
        ("The answer is:\n\n**Paris**\n\nI hope this helps!", "Paris", ()),
        ("**Paris** [1]\n\nSources:\n[1] Town news", "Paris", ("1",)),
        ("[1] Aspirin thins blood.", "Aspirin thins blood.", ("1",)),
    ],
)
def test_a_short_answer_is_not_lost_as_a_heading_or_a_list(text, claim, labels):
    found = [each for each in read_answer(text) if each.kind != "filler"]
    assert found == [Sentence(claim, "claim", claim, labels)]


def test_an_item_that_is_only_a_conjunction_adds_nothing_to_its_lead_in():
    assert claims("Causes include:\n- rust\n- [1], and") == ["Causes include rust."]


def test_an_answer_that_cites_zero_counts_from_zero():
    assert cited_documents(["0", "2"], [], 3) == [0, 2]
    assert cited_documents(["0", "3"], [], 3) == [None, 2]


def test_a_long_sentence_is_cut_and_keeps_its_citation():
    first, second = read_answer("word " * 150 + "[1]")
    assert (len(first.claim.split()), first.citations, second.citations) == (75, (), ("1",))


def test_any_text_can_be_read():
    pieces = [*"[]()|*#:.,?-\n ⸢⸣¹", "[1]", "\n- ", "\n|-|-|\n", "It is", "Sources", "I don't know"]
    generator = random.Random(0)
    for _ in range(500):
        for each in read_answer("".join(generator.choices(pieces, k=20))):
            assert each.text
            assert bool(each.claim) == (each.kind == "claim")


@pytest.mark.parametrize(
    "reply", ["No.", "**No**", "No, it isn't.", "Answer: No", "No, it is not!"]
)
def test_a_bare_no_is_a_claim_only_as_the_whole_answer_to_a_query(reply):
    query = "Is the bridge open?"
    (alone,) = read_answer(f"{reply} [1]", query=query)
    assert alone[1:] == ("claim", 'The answer to "Is the bridge open?" is no.', ("1",))
    opening, reason = read_answer(f"{reply}\n\nThe bridge shut in May.", query=query)
    assert (opening.kind, reason.claim) == ("filler", "The bridge shut in May.")
    assert kinds(reply) == ["filler"]
