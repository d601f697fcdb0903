"""The built-in ways to cut text into words."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import compress
from operator import itemgetter, not_
from typing import Literal

import numpy as np

from qmds_metrics.kernels.tokens import ALONE, GAP, PART
from qmds_metrics.text.strings import CharacterMap, Strings
from qmds_metrics.text.tokens import Tokens, spans

WordScheme = Literal["unicode", "ascii", "whitespace"]

_HAN_OR_KANA = re.compile(
    "[\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9f"
    "\U00020000-\U000323af]"
)
SEGMENTER_SCRIPTS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
"""The ranges of Thai, Lao, Myanmar and Khmer, whose words only a segmenter can find."""
_SEGMENTER_SCRIPT = re.compile(f"[{SEGMENTER_SCRIPTS}]")
_VARIATION_SELECTOR = re.compile("[\ufe00-\ufe0f\u20e3\U000e0100-\U000e01ef]")

# Below this, lower-casing every character is quicker than lower-casing and renumbering the words.
_FEW_CHARACTERS = 50_000

has_word = re.compile(r"[^\W_]").search
"""Finds a text's first letter or digit, or None. A bound method, so `map` runs it at C speed."""


def all_have_words(texts: Sequence[str]) -> bool:
    """Say whether each text has a letter or digit. Most begin with one, which is quicker to see."""
    begin_with_one = map(str.isalnum, map(itemgetter(slice(1)), texts))
    return all(map(has_word, compress(texts, map(not_, begin_with_one))))


def is_han_or_kana(character: str) -> bool:
    """Say whether a character is of Chinese or Japanese, where it can stand for a word."""
    return bool(_HAN_OR_KANA.match(character))


def needs_segmenter(character: str) -> bool:
    """Say whether a character is of an alphabet that puts no spaces between words."""
    return bool(_SEGMENTER_SCRIPT.match(character))


def is_unspaced(character: str) -> bool:
    """Say whether a character is of any script that puts no spaces between words."""
    return is_han_or_kana(character) or needs_segmenter(character)


def is_word_character(character: str) -> bool:
    """Say whether a character is a letter, a digit, or a mark that belongs to one."""
    return unicodedata.category(character)[0] in "LNM" and not _VARIATION_SELECTOR.match(character)


def _unicode_role(character: str) -> int:
    if not is_word_character(character):
        return GAP
    return ALONE if is_han_or_kana(character) else PART


def _lower(character: str) -> int:
    # Greek has two small sigmas and one capital.
    return ord("σ" if character == "ς" else character.lower()[0])


ROLES: dict[WordScheme, CharacterMap] = {
    "unicode": CharacterMap(_unicode_role),
    "ascii": CharacterMap(lambda each: PART if each.isascii() and each.isalnum() else GAP),
    "whitespace": CharacterMap(lambda each: GAP if each.isspace() else PART),
}
_LOWER_CASE = CharacterMap(_lower, np.uint32)


def find_tokens(strings: Strings, scheme: WordScheme) -> Tokens:
    """Cut texts into words.

    `unicode` takes lower-cased runs of letters and digits of any script, with Chinese and Japanese
    by character. `ascii` takes only a-z and 0-9. `whitespace` keeps case and punctuation.
    """
    roles = ROLES[scheme](strings)
    if scheme == "whitespace":
        return Tokens.find(strings, roles)
    if len(roles) < _FEW_CHARACTERS:
        return Tokens.find(Strings(_LOWER_CASE(strings), strings.starts), roles)
    tokens = Tokens.find(strings, roles)
    return tokens.with_spans(_LOWER_CASE(tokens.vocabulary), *spans(tokens.vocabulary))


def split_all_words(texts: Sequence[str]) -> list[list[str]]:
    """Return each text's lower-cased words, in any script."""
    tokens = find_tokens(Strings.of(texts), "unicode")
    return [tokens.text(index) for index in range(len(texts))]


def split_words(text: str) -> list[str]:
    """Return a text's lower-cased words. For many texts, `split_all_words` is faster."""
    return split_all_words([text])[0]


def ngrams(words: Sequence[str], size: int) -> list[tuple[str, ...]]:
    """Return every run of `size` words, in order."""
    return [tuple(words[start : start + size]) for start in range(len(words) - size + 1)]
