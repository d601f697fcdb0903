from itertools import pairwise

import pytest

from qmds_metrics.query import _wording
from qmds_metrics.text.statements import as_statements

SOURCE = "On Friday the doctor told Captain Holt that 4 boats could not sail."


def pair(claim):
    return as_statements([claim, SOURCE])


@pytest.mark.parametrize(
    ("claim", "new"),
    [
        ("The doctor told Holt.", set()),
        ("The physician told Holt.", set()),
        ("The cook told Holt.", {"cook"}),
    ],
)
def test_a_synonym_is_no_new_term(claim, new):
    claim, source = pair(claim)
    assert _wording.new_terms(claim, [source]) == new


def test_a_lone_t_is_no_negation():
    claim, source = as_statements(["T cells attack tumors.", "These cells attack tumors."])
    assert _wording.flipped_terms(claim, [source]) == 0
    claim, source = as_statements(["The cells don't attack tumors.", "The cells do attack tumors."])
    assert (_wording.flipped_terms(claim, [source]), _wording.denies(claim, source)) == (1, True)


def test_a_name_is_swapped_only_where_the_source_has_another():
    assert _wording.swaps_a_name(*pair("They told Captain Reyes."))
    assert not _wording.swaps_a_name(*pair("They told Captain Holt and Reyes."))


@pytest.mark.parametrize(
    ("claim", "displaces"),
    [
        ("She has Mayer disease.", True),
        ("She has Whipple disease.", False),
        ("She has Mayer and Whipple disease.", False),
        ("The disease struck Mayer.", False),
    ],
)
def test_a_name_displaces_the_one_that_its_neighbour_has_in_the_source(claim, displaces):
    claim, source = as_statements([claim, "Whipple disease is rare."])
    assert _wording.displaces_a_name(claim, [source], set(pairwise(source.words))) == displaces


def test_general_words_are_no_specific_terms():
    (claim,) = as_statements(["Various boats are particularly slow."])
    assert _wording.specific_terms(claim) == {"boat", "slow"}


@pytest.mark.parametrize(
    ("claim", "count"),
    [
        ("She told Captain Holt.", 0),
        ("So said Captain Holt.", 1 / 3),
        ("Then Friday spoke.", 2 / 3),
        ("Then Reyes spoke.", 1),
    ],
)
def test_a_name_strays_from_its_evidence_and_from_its_neighbours(claim, count):
    claim, source = pair(claim)
    found = _wording.stray_names(claim, [source], set(pairwise(source.words)))
    assert found == pytest.approx(count)


@pytest.mark.parametrize(
    ("claim", "count"),
    [
        ("The boats can't sail.", 0),
        ("The boats will sail.", 1),
        ("The doctor never told Holt.", 1),
        ("No doctor was there, and the boats sail.", 2),
    ],
)
def test_terms_are_flipped_by_a_negation_that_is_added_or_lost(claim, count):
    claim, source = pair(claim)
    assert _wording.flipped_terms(claim, [source]) == count


def test_a_denial_is_a_negation_between_the_same_words():
    assert _wording.denies(*pair("The boats could sail."))
    assert _wording.denies(*pair("The doctor never told Holt."))
    assert not _wording.denies(*pair("The boats could not sail."))


@pytest.mark.parametrize(
    ("ours", "theirs", "is_new"),
    [
        ("4 boats", "4 boats", False),
        ("5 boats", "4 boats", True),
        ("5.1 kg", "1.5 kg", True),
        ("5 kg", "1.5 kg", True),
        (".5 kg", "0.50 kg", False),
        ("1000 seats", "1,000 seats", False),
        ("1,500 seats", "500 seats in 1 hall", True),
        ("10mg", "10 mg", False),
        ("-1.5 degrees", "1.5 degrees", True),
        ("−1.5 degrees", "-1.5 degrees", False),
        ("5 to 10 days", "5-10 days", False),
        ("$9", "€9", True),
        ("$9", "9 dollars", False),
        ("£9", "# 9", False),
        ("12 pills", "vitamin B12", True),
    ],
)
def test_a_number_is_new_unless_the_evidence_has_its_value(ours, theirs, is_new):
    claim, source = as_statements([f"It is {ours}.", f"It is {theirs}."])
    assert _wording.has_new_number(claim, [source]) == is_new
