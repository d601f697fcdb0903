"""Finds citation markers, and the documents that their labels name."""

import re
from collections.abc import Sequence

PLACEHOLDER = re.compile(r"⸢(\d++)⸣")
"""Stands for a marker while Markdown is parsed, which takes these brackets for punctuation."""

_RUN = r"⸢\d++⸣(?:[,;]? ?⸢\d++⸣)*+"
PLACEHOLDERS = re.compile(rf"( ?\({_RUN}\)| ?\[{_RUN}\]| ?⸢\d++⸣(?:(?:[,;–-]| and)? ?⸢\d++⸣)*+)")
"""Placeholders side by side, with the punctuation that joins or encloses them."""

CODE = (
    r"(?P<code>(?ms:```.*?```|^ *+(?:```|~~~)[\w+-]*+\r?$.*?(?:```|~~~|\Z))"
    r"|`[^`'\s](?:[^`'\n]*+|[^`\n]*+(?<=\S))`)"
)
"""Markdown's code, with a fence that was never closed, but no Penn Treebank `quotation'."""

_MAX_RANGE = 100
_NOUN = (
    r"(?:doc(?:ument)?|source|src|passage|ref(?:erence)?|context|chunk|snippet|excerpt|cite"
    r"|citation|(?:search )?result|web(?:page)?|file|id)s?(?:[ _]?id)?"
)
_NUMBERED = re.compile(rf"(?:{_NOUN}[ _:#=-]{{0,2}}|[DSC])?(\d{{1,4}})", re.I)
_RANGE = re.compile(r"(\D*+)(\d{1,3}) ?(?:[–—-]|to|through) ?(?:\1)?(\d{1,3})")
_KEY = re.compile(rf"{_NOUN} ?[:=] ?|doc_id ", re.I)
_SEPARATOR = re.compile(r" ?[,;，、] ?(?:and )?| and | & ")
_POINTER = re.compile(
    r"(?:see(?: also)?|from|per|according to|based on|(?:as )?(?:\w+ed |shown |seen )?in) ", re.I
)
_LOCATION = re.compile(r"(?:pp?\.|page|line|para(?:graph)?|section|step)s? ?[\d–-]++", re.I)
_FILE = re.compile(r"[\w ./-]+\.(?:pdf|docx?|txt|md|html?|csv|xlsx?|pptx?)(?:#page=\d+)?", re.I)
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻˒", "0123456789-,")
# After a number, a variable or a unit, a raised digit is an exponent.
_AFTER_WORD = r"(?:(?<=[^\W\d]{4})|(?<=[.,;:!?%\"”*\]])|(?<=\b(?:19|20)\d\d)|(?<=[A-Z][a-z]{2}))"
_URL = r"\((?:[^\s()\[]|\([^\s()]*+\))*+\)"
_CANDIDATE = re.compile(
    rf"{CODE}|(?<!range )(?<!interval )"
    r"(?:\[\[(?P<double>[^\[\]\n]++)\]\]|\[(?P<span>\d++\][–-]\[\d++)\]"
    rf"|\\?\[(?P<square>[^\[\]\n]++)\])(?P<url>{_URL})?"
    r"|【(?P<wide>[^【】\n]++)】|\((?P<round>[^()\[\n]++)\)"
    r"|<sup>\[(?P<raised_square>[\d, –-]++)\]</sup>"
    rf"|{_AFTER_WORD}(?:<sup>(?P<raised>[\d, –-]++)</sup>"
    r"|(?P<superscript>[⁰¹²³⁴-⁹]++(?:[,˒⁻][⁰¹²³⁴-⁹]++)*+))"
    r"|<(?:cite|citation|ref|source)>(?P<tagged>[^<>\n]{1,80})</(?:cite|citation|ref|source)>"
    r"|<(?:cite|citation|ref|source) [\w-]++=[\"']?(?P<attribute>[^<>\"'\n]++)[^<>\n]*+>"
    r"|<co: ?(?P<cohere>[\d,]++)>|(?P<end></(?:cite|citation|ref|source|co(?:: ?[\d,]++)?)>)"
)


def mark_citations(text: str, document_ids: Sequence[str]) -> tuple[str, list[tuple[str, ...]]]:
    """Put a `PLACEHOLDER` where each marker is, and return the labels of each placeholder."""
    ids = {each.casefold() for each in document_ids if each}
    shapes = set(map(_shape, ids))
    markers: list[tuple[str, ...]] = []

    def replacement(found: re.Match[str]) -> str:
        style = next(name for name, value in found.groupdict().items() if value)
        if style == "code":
            return found[0]
        if style == "end" or found[0] == "[citation needed]":
            labels: list[str] | None = []
        else:
            labels = _labels(found[style].strip(" ^\\"), style, ids, shapes)
        if labels is None:
            return found[style] if style == "tagged" else found[0]
        markers.append(tuple(labels))
        place = f"⸢{len(markers) - 1}⸣"
        # A tag that opens a cited span moves behind the span's first word, into its sentence.
        return place + "⸤" if style in ("attribute", "cohere") and found[0][-2] != "/" else place

    marked = _CANDIDATE.sub(replacement, re.sub("[⸢⸣⸤]", "", text))
    return re.sub(r"(⸢\d++⸣)⸤([^\s<⸢]*+)", r"\2\1", marked), markers


def expand_labels(text: str) -> list[str]:
    """Split a list such as "passages 1, 3-4" into its labels."""
    labels = []
    for part in _SEPARATOR.split(text):
        span = _RANGE.fullmatch(part := part.strip(" ^"))
        if span and _NUMBERED.fullmatch(span[1] + span[2]):
            first, last = int(span[2]), int(span[3])
            numbers = range(first, last + 1) if 0 < last - first < _MAX_RANGE else (first, last)
            labels += [f"{span[1]}{number}" for number in numbers]
        elif part:
            labels.append(part)
    return labels


def cited_document(label: str, document_ids: Sequence[str | None], count: int) -> int | None:
    """Return the index from 0 of the document that a label names, or None if it names none.

    An id comes first, and then a position from 1. A label in the style of the row's ids, such as
    `doc_2` beside `doc_1` and `doc_7`, is never a position.
    """
    if label in document_ids:
        return document_ids.index(label)
    ids = [_simplified(each or "") for each in document_ids]
    for name in (label, _without_key(label), label.partition("#")[0]):
        if (simple := _simplified(name)) and simple in ids:
            return ids.index(simple)
    # OpenAI's file search writes the message's index, and then the result's from 0.
    if result := re.fullmatch(r"\d++:(\d{1,4})", label):
        return int(result[1]) if int(result[1]) < count else None
    if not (numbered := _NUMBERED.fullmatch(label)):
        return None
    number = int(numbered[1])
    if str(number) in ids:
        return ids.index(str(number))
    is_like_an_id = not label.isdigit() and _shape(_simplified(label)) in map(_shape, ids)
    ids_count_from_zero = set(ids) == set(map(str, range(count)))
    return (
        number - 1 if 0 < number <= count and not (is_like_an_id or ids_count_from_zero) else None
    )


def cited_documents(
    labels: Sequence[str], document_ids: Sequence[str | None], count: int
) -> list[int | None]:
    """Resolve all of an answer's labels, which count from 0 if one is 0 and none is `count`."""
    numbers = {int(found[1]) for found in map(_NUMBERED.fullmatch, labels) if found}
    if 0 in numbers and count not in numbers and not any(document_ids):
        document_ids = [str(index) for index in range(count)]
    return [cited_document(label, document_ids, count) for label in labels]


def _labels(content: str, style: str, ids: set[str], shapes: set[str]) -> list[str] | None:
    """Return the labels between a pair of brackets, or None if these hold ordinary text."""
    in_prose = style == "round"
    content = content.translate(_SUPERSCRIPTS).replace("\\_", "_")
    if style == "span":
        content = content.replace("]", "").replace("[", "")
    if style == "wide":
        content, _, name = content.partition("†")
        if name.casefold() in ids or re.fullmatch(r"\d++:\d++", content):
            return [name if name.casefold() in ids else content]

    def is_like_an_id(label: str) -> bool:
        return label.casefold() in ids or _shape(label.casefold()) in shapes

    def without_key(text: str) -> str:
        # A key may be part of the ids themselves, as in "file:a.txt".
        return text if is_like_an_id(_SEPARATOR.split(text)[0]) else _without_key(text)

    if content.casefold() not in ids and (pointer := _POINTER.match(content)):
        content = content[pointer.end() :]
    key, rest = _KEY.match(content), without_key(content)
    # In parentheses, "(2)" and "(Paris)" are prose even if a document has that id.
    if rest.casefold() in ids and (key or not in_prose or not (rest.isdigit() or rest.isalpha())):
        return [rest]
    labels = [
        without_key(label)
        for part in _SEPARATOR.split(rest)
        if is_like_an_id(part) or not _LOCATION.fullmatch(part)
        for label in ([part] if part.casefold() in ids else expand_labels(part))
    ]

    def is_label(label: str) -> bool:
        if is_like_an_id(label):
            return True
        if label.isdigit():
            return len(label) < 4
        return bool(_NUMBERED.fullmatch(label) or (not in_prose and _FILE.fullmatch(label)))

    if not labels:
        return None
    if in_prose:
        is_named = key or (re.match(_NOUN, labels[0], re.I) and not labels[0].isalpha())
        return labels if is_named and all(map(is_label, labels)) else None
    if all(map(is_label, labels)) or style == "attribute":
        return labels
    if key and is_label(labels[0]):
        return list(filter(is_label, labels))
    # "[source: NAME]" cites even what is no document, unless it is long enough to say something.
    return labels if key and all(len(each.split()) <= 3 for each in labels) else None


def _without_key(label: str) -> str:
    return label[key.end() :] if (key := _KEY.match(label)) else label


def _simplified(label: str) -> str:
    return re.sub(r"(?<!\d)[\W_]|[\W_](?!\d)", "", label.casefold())


def _shape(label: str) -> str:
    """Return what the ids of one style share. Those that are numbers share their length."""
    return "0" * len(label) if label.isdigit() else re.sub(r"\d+", "0", label)
