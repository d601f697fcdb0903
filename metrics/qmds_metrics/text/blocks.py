"""Reads Markdown as lines that know their place: headings, list items, table rows and prose."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import TYPE_CHECKING, Literal, NamedTuple

from qmds_metrics.text.markers import CODE, PLACEHOLDER, PLACEHOLDERS
from qmds_metrics.text.markup import inline_text, parse_markdown

if TYPE_CHECKING:
    from markdown_it.token import Token

_BOLD = "⸤"
_HTML = re.compile(
    rf"{CODE}|(?P<item><li>)|(?P<heading><h[1-6]>)|(?P<end></h[1-6]>|</[uo]l>)"
    r"|(?P<bold></?(?:b|strong)>)"
)
_AS_MARKDOWN = {"item": "\n- ", "heading": "\n# ", "end": "\n\n", "bold": "**"}
# Markdown leaves these in a paragraph when a list starts at 2, or is indented too far.
_LIST_MARKER = re.compile(r"(?:\d{1,2}[.)]|\(?[a-z]\)|[-*+•◦▪‣–]) ++(?=\S)|[•◦▪‣]")
_FIRST_ITEM = re.compile(r"(?:^|(?<=[:.] ))1[.)] (?=\S)")
_ITEM_NUMBER = re.compile(r"(?<= )(\d{1,2})[.)] (?=\S)")
# Markdown does not pair the stars of "**Cost:**high".
_UNPAIRED_BOLD = re.compile(r"(?<![\w*])\*\*(?=\w)([^*]++)\*\*")

MAX_CONTEXT = 300
"""The characters of a header or lead-in that are repeated with each row or item."""


class Line(NamedTuple):
    """One line of an answer, without markup.

    Attributes:
        text: What a reader sees. The cells of a table row are joined by commas.
        role: A line that is all in bold is a heading.
        depth: The number of lists that it is in.
        starts_bold: Whether it opens in bold, as a label does.
        reading: A table row as a sentence, with its header.
    """

    text: str
    role: Literal["prose", "heading", "item", "header", "row"]
    depth: int = 0
    starts_bold: bool = False
    reading: str = ""


def without_outer_fence(text: str) -> str:
    """Unwrap an answer that is all in a code block of Markdown, which may have been cut short."""
    fenced = re.fullmatch(r"(?s)\s*+```(?:markdown|md)\r?\n(?:(.*)```\s*+|((?!.*```).*))", text)
    return (fenced[1] or fenced[2] or "") if fenced else text


def read_lines(text: str) -> Iterator[Line]:
    """Yield the lines of a text that are not blank."""
    # To Markdown, the answer "42." is a list with one empty item.
    if re.fullmatch(r"\d++[.)]", PLACEHOLDERS.sub("", text).strip()):
        yield Line(text.strip(), "prose")
        return
    text = _HTML.sub(lambda found: _AS_MARKDOWN.get(found.lastgroup or "", found[0]), text)
    if not re.search(r"(?m)^[ \t]*+2[.)] ", text):
        text = "\n".join(map(_with_items_apart, text.split("\n")))
    tokens = parse_markdown(text)
    if not tokens:
        yield from _lines(text, 0)
    depth = 0
    header: list[str] = []
    cells: list[str] = []
    for index, token in enumerate(tokens):
        parent = tokens[index - 1].type
        if token.type in ("list_item_open", "list_item_close"):
            depth += token.nesting
        elif token.type == "fence":
            yield Line(" ".join(token.content.split()), "prose", depth)
        elif token.type == "inline" and parent in ("th_open", "td_open"):
            cells.append(" ".join(_text(token).replace(_BOLD, "").split()))
        elif token.type == "inline":
            # Text above a rule is a heading to Markdown, but its writer seldom meant one.
            is_heading = parent == "heading_open" and tokens[index - 1].markup != "-"
            for line in _lines(_text(token), depth):
                yield line._replace(role="heading") if is_heading else line
        elif token.type == "tr_close":
            shown = ", ".join(filter(None, cells))
            if parent == "th_close":
                header = [PLACEHOLDERS.sub("", cell)[:MAX_CONTEXT].strip() for cell in cells]
                yield Line(shown, "header", depth)
            else:
                yield Line(shown, "row", depth, reading=_row_as_sentence(header, cells))
            cells = []


def _with_items_apart(line: str) -> str:
    """Restore the line breaks of a numbered list, which logs and spreadsheets often lose."""
    if not (first := _FIRST_ITEM.search(line)) or "|" in line:
        return line
    starts = [first.start()]
    for number in _ITEM_NUMBER.finditer(line, first.end()):
        if int(number[1]) == len(starts) + 1:
            starts.append(number.start())
    if len(starts) == 1:
        return line
    return "\n".join(line[start:end] for start, end in pairwise([0, *starts, len(line)]))


def _text(inline: "Token") -> str:
    return "".join(
        _BOLD if token.tag == "strong" else inline_text(token) for token in inline.children or ()
    )


def _lines(text: str, depth: int) -> Iterator[Line]:
    for line in filter(None, map(str.strip, text.splitlines())):
        marker = _LIST_MARKER.match(line)
        line = _UNPAIRED_BOLD.sub(rf"{_BOLD}\1{_BOLD}", line[marker.end() :] if marker else line)
        starts_bold = line.startswith(_BOLD)
        outside_bold = PLACEHOLDER.sub("", "".join(line.split(_BOLD)[::2]))
        shown, level = line.replace(_BOLD, "").strip(), depth + bool(marker)
        if level:
            yield Line(shown, "item", level, starts_bold)
        elif starts_bold and not outside_bold.strip(" :"):
            yield Line(shown, "heading", 0, starts_bold)
        else:
            yield Line(shown, "prose", 0, starts_bold)


def _row_as_sentence(header: Sequence[str], cells: Sequence[str]) -> str:
    """Write a row as "For Oslo, Population is 700,000 and Area is 454 km²."."""
    first, *others = (PLACEHOLDERS.sub("", cell).rstrip(" .").lstrip() for cell in cells)
    facts = [
        f"{name} is {value}" if name and not re.fullmatch("(?i)values?|details?", name) else value
        for name, value in zip_longest(header[1:], others, fillvalue="")
        if value.strip("-–— ")
    ]
    if not facts:
        return f"{header[0]}: {first}." if header[0] and first else first
    listed = " and ".join(filter(None, [", ".join(facts[:-1]), facts[-1]]))
    if not first:
        return f"{listed}."
    if len(others) == 1 and listed == others[0]:
        return f"{first} is {listed}."
    subject = f"{header[0]} {first}".strip() if first.isdigit() else first
    return f"For {subject}, {listed}."
