import pytest

from qmds_metrics.text.statements import as_statements, split_statements


def test_tokenization_is_undone_and_the_text_is_kept():
    (statement,) = split_statements("It does n't cost $ 5 -LRB- Ann 's claims -RRB- .\n***")
    assert statement.text.startswith("It does n't")
    assert statement.plain == "it doesn't cost $5 (ann's claims)."
    assert statement.terms == {"cost", "5", "ann", "claim"}


@pytest.mark.parametrize(
    ("first", "second", "is_copy"),
    [
        ("It cost $ 5 - or so , in 2019-20 .", "it cost $5 (or so) in 2019–20", True),
        ("It lost # 9 , or -5 % .", "It lost £9, or −5%.", True),
        ("It was 5 degrees.", "It was -5 degrees.", False),
        ("It cost $9.", "It cost €9.", False),
        ("It has p < 0.05.", "It has p > 0.05.", False),
        ("Take 1/2 tablets.", "Take 1-2 tablets.", False),
        ("Take .5 mg.", "Take 5 mg.", False),
    ],
)
def test_a_copy_has_the_same_words_and_signs(first, second, is_copy):
    first, second = as_statements([first, second])
    assert (first.words, first.is_copy_of(second)) == (second.words, is_copy)


def test_an_endless_sentence_is_cut_into_even_parts_and_loses_nothing():
    words = [f"w{number}" for number in range(250)]
    parts = split_statements(" ".join(words))
    assert [len(part.words) for part in parts] == [84, 84, 82]
    assert [word for part in parts for word in part.words] == words


def test_a_break_that_a_web_page_lost_is_found_but_not_inside_a_name():
    text = "It ends.Then Ph.D. and St.John-like U.S.A. work (XP).A cure is near."
    assert [each.text for each in split_statements(text)] == [
        "It ends.",
        "Then Ph.D. and St.John-like U.S.A. work (XP).",
        "A cure is near.",
    ]
