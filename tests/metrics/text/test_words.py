import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.stem.porter import PorterStemmer

from qmds_metrics.text import wordnet
from qmds_metrics.text.stemming import stem_all
from qmds_metrics.text.strings import Strings
from qmds_metrics.text.tables import read_table, stop_words
from qmds_metrics.text.words import all_have_words, find_tokens, ngrams, split_all_words


@given(st.lists(st.text(), max_size=6))
def test_whitespace_tokens_are_pythons(texts):
    tokens = find_tokens(Strings.of(texts), "whitespace")
    assert [tokens.text(index) for index in range(len(texts))] == [text.split() for text in texts]
    assert len(tokens.words) == len(set(tokens.words))


@given(st.lists(st.text("abAB1éÉжЖ_-' \n"), max_size=6))
def test_words_are_lower_cased_runs_of_letters_and_digits(texts):
    assert split_all_words(texts) == [re.findall(r"[^\W_]+", text.lower()) for text in texts]


def test_words_of_every_length_are_found_wherever_they_lie():
    pick = random.Random(0).choices
    letters = [*"abÿā", "中", "\U00020000", " ", " ", "a" * 7, "b" * 70]
    texts = ["".join(pick(letters, k=size % 90)) for size in range(900)]
    expected = [re.findall("[abÿā]+|[中\U00020000]", text) for text in texts]
    tokens = find_tokens(Strings.of(texts), "unicode")
    assert [tokens.text(index) for index in range(len(texts))] == expected
    assert len(tokens.words) == len(set(tokens.words))


@given(st.lists(st.text(st.characters(exclude_categories=()))), st.integers(0, 130))
def test_strings_hold_every_code_point(texts, padding):
    texts = [" " * padding, *texts, "\0"]
    strings = Strings.of(texts)
    assert strings.unpack() == texts
    assert strings.non_ascii == {each for each in "".join(texts) if not each.isascii()}


@given(st.lists(st.text("a1é²_. "), max_size=3))
def test_a_text_without_a_word_is_noticed(texts):
    assert all_have_words(texts) == all(any(map(str.isalnum, text)) for text in texts)


def test_porter_equals_nltks():
    lemmas = [line.split()[1].lower() for line in read_table("wordnet_synsets.txt.xz")[::25]]
    endings = ("", "s", "ed", "ing", "ly", "ies", "ied", "ally")
    words = [lemma + ending for lemma in lemmas for ending in endings]
    words += ["skies", "dying", "news", "innings", "cannings", "ies", "ied", "eed", "sss", "cafés"]
    assert stem_all(words) == list(map(PorterStemmer().stem, words))


def test_the_perl_scripts_stemmer_strips_more():
    words = ["governmental", "agreement", "accidental", "experimental"]
    assert stem_all(words, dialect="perl") == ["govern", "agreem", "accid", "experi"]


@pytest.mark.parametrize(("name", "size"), [("nltk", 179), ("smart", 596)])
def test_stop_lists_have_their_published_sizes(name, size):
    assert len(stop_words(name)) == size


def test_synonyms_are_found_through_base_forms():
    assert "automobile" in wordnet.synonyms("cars")
    assert wordnet.synsets("mice") & wordnet.synsets("mouse")
    assert not wordnet.synsets("qqq")


def test_ngrams():
    assert ngrams("abc", 2) == [("a", "b"), ("b", "c")]
    assert ngrams("a", 2) == []
