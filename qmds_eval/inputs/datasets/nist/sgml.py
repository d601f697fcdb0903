"""Topics and news documents. They are loose SGML, so no XML parser reads them."""

import html
import re
import textwrap
from collections.abc import Iterator
from html.entities import html5
from typing import NamedTuple

from qmds_eval.inputs.datasets.files import DataFile
from qmds_eval.inputs.datasets.nist import newswire
from qmds_metrics.errors import InputError

CATEGORIES = {
    "1": "Accidents and Natural Disasters",
    "2": "Attacks",
    "3": "Health and Safety",
    "4": "Endangered Resources",
    "5": "Investigations and Trials",
}

_TAG = re.compile(r"</?[A-Za-z][^<>]*>|<!--[^<>]*-->")
_DOCUMENT = re.compile(r"<(doc|text|graphic)[\s>]", re.IGNORECASE)
_NOT_BODY = re.compile(
    r"<(annotation|dateline|headline|trailer)\b[^<>]*>(?:(?!</?\1\b).)*+</\1\s*>",
    re.IGNORECASE | re.DOTALL,
)
_PARAGRAPH = re.compile(r"</?p\s*>", re.IGNORECASE)
_BLOCK = re.compile(r"</?(?:p|subhead|table|tablerow)\b[^<>]*>", re.IGNORECASE)
_INDENT = re.compile(r"\n(?:\t|  |\n)")
# Only with the semicolon: a bare ampersand, as in "R&D", is text.
_ENTITY = re.compile(r"&#?\w{1,10};")
# AQUAINT's ids hold the date, the LA Times' hold MMDDYY, and the Financial Times' hold YY first.
_YEAR = re.compile(r"(\d{4})\d{4}\.|^LA\d{4}(\d\d)-|^FT(\d\d)", re.IGNORECASE)


class Topic(NamedTuple):
    """A topic as the topics file names it, with its query and its other fields."""

    name: str
    query: str
    fields: dict[str, str]
    origin: str


class _Element(NamedTuple):
    attributes: str
    content: str
    line: int


def read_topics(file: DataFile) -> Iterator[Topic]:
    """Read DUC's or TAC's topics. The query is the title and, on a second line, the narrative."""
    for topic in _elements(file.text(), "topic", file.label):
        name = _attribute(topic, "id") or _child(topic, "num", file.label)
        title = _child(topic, "title", file.label)
        narrative = _child(topic, "narr(?:ative)?", file.label)
        origin = f"{file.label}:{topic.line}"
        if not name or not (title or narrative):
            raise InputError(f"{origin}: the topic has no {'title' if name else 'id'}.")
        category = _attribute(topic, "category")
        fields = {
            "granularity": _child(topic, "granularity", file.label),
            "category": CATEGORIES.get(category, category),
        }
        query = "\n".join(filter(None, (title, narrative)))
        yield Topic(name, query, {key: value for key, value in fields.items() if value}, origin)


def read_document(file: DataFile) -> str:
    """Return a document's body or else its caption, a paragraph a line. It may have neither."""
    text = file.text()
    if text.strip() and not _DOCUMENT.search(text):
        raise InputError(f"{file.label}: expected a news document in NIST's markup, with <DOC>.")
    for tag in ("text", "graphic"):
        parts = (_paragraphs(element.content) for element in _elements(text, tag, file.label))
        if body := newswire.clean("\n".join(parts)):
            return body
    return ""


def document_year(name: str) -> int | None:
    """Return the year that a document's id gives."""
    match = _YEAR.search(name)
    if match is None:
        return None
    return int(match[1]) if match[1] else 1900 + int(match[2] or match[3])


def _paragraphs(body: str) -> str:
    """Put each paragraph on a line. Stories without <P> indent theirs, or leave a line blank."""
    body = _NOT_BODY.sub(" ", body)
    if not _PARAGRAPH.search(body):
        body = _INDENT.sub("<P>", textwrap.dedent(body))
    return "\n".join(map(_plain, _BLOCK.split(body)))


def _elements(text: str, tag: str, label: str, line: int = 1) -> Iterator[_Element]:
    """Yield each element of one name. One left open is an error: it would swallow the next."""
    start, position = None, 0
    for mark in re.finditer(rf"<(/?){tag}(\s[^<>]*)?>", text, re.IGNORECASE):
        if start and not mark[1]:
            break
        if start:
            yield _Element(start[2] or "", text[start.end() : mark.start()], line)
            start = None
        else:
            line += text.count("\n", position, mark.start())
            start, position = mark, mark.start()
            if mark[1]:
                raise InputError(f"{label}:{line}: {mark[0]} closes nothing.")
    if start:
        raise InputError(f"{label}:{line}: {start[0]} is never closed.")


def _child(parent: _Element, tag: str, label: str) -> str:
    children = _elements(parent.content, tag, label, parent.line)
    return _plain(" ".join(child.content for child in children))


def _attribute(element: _Element, name: str) -> str:
    match = re.search(rf"""\s{name}\s*=\s*["']?([^\s"']*)""", element.attributes, re.IGNORECASE)
    return match[1] if match else ""


def _plain(markup: str) -> str:
    return " ".join(_ENTITY.sub(_character, _TAG.sub(" ", markup)).split())


def _character(entity: re.Match[str]) -> str:
    """Decode an entity by its whole name: `html.unescape` would find "&not" in "&notes;"."""
    name = entity[0][1:]
    if name.startswith("#"):
        return html.unescape(entity[0])
    return "'" if name == "APOS;" else html5.get(name, entity[0])
