"""Reduces Markdown to its text, and removes citation markers."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from qmds_metrics.text.leftovers import CODE

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_SOURCE = r"(?i:(?:doc(?:ument)?|source|passage|ref(?:erence)?|context|chunk|cite|citation|id)s?)"
_NAMED = rf"{_SOURCE}[ _:#-]{{0,2}}\d{{1,4}}"
_CITED = rf"(?:{_NAMED}|[\^DS]?\d{{1,3}})"
_MORE_CITED = rf"(?:(?: ?[,;–-] ?|,? and ){_CITED})*+"
CITATION = (
    rf"(?<!range )(?<!interval )(?:\[\[{_CITED}\]\]|\[ ?{_CITED}{_MORE_CITED} ?\])"
    r"(?:\([^\s()\[]*+\))?"
    rf"|\({_NAMED}{_MORE_CITED}\)|【{_CITED}{_MORE_CITED}(?:[:†][^【】\n]*+)?】"
    r"|<sup>\[\d{1,3}\]</sup>|(?<=[.,])<sup>[\d, ]++</sup>|\[citation needed\]"
)
"""One marker, such as `[1]`, `[2, 3]`, `[doc_1]`, `[^1]`, `[1](url)`, `(Source 2)` or `【4†a】`."""

_FOOTNOTE = r"^\[\^?\d{1,3}\]: .*"
_CITATIONS = re.compile(
    rf"{CODE}|{_FOOTNOTE}|(?P<space> ?)(?:{CITATION})(?:,? ?(?:{CITATION}))*+(?P<word>(?=\w))?",
    re.MULTILINE,
)

_HTML_BREAK = r"</?(?:br|p|div|h[1-6]|ul|ol|li) ?/?>"
_HTML = re.compile(rf"(?P<line>{_HTML_BREAK})|</?(?:b|i|u|em|strong|sub|sup|mark|code)>")
_BULLET = re.compile(r"^( *)[•◦▪‣] ", re.MULTILINE)
_SIGN_OF_MARKUP = re.compile(
    rf"[*`|]|(?<![^\W_])_|~~|\]\(|<https?:|^[ \t]*+(?:[-+#>=•◦▪‣]|\d+[.)])|{_HTML.pattern}",
    re.MULTILINE,
)
# The Penn Treebank's opening quotes, a product such as 2*3*4, and a year that ends a sentence.
_NOT_MARKUP = re.compile(
    r"(?<!\S)``?(?=[^`\n]*')(?!`)|(?<=[a-zA-Z0-9])\*(?=[a-zA-Z0-9])|(?<=\d)\*\*(?=\d)"
    r"|(?<=^\d{4})[.)]|(?<=^\d{3})[.)]",
    re.MULTILINE,
)
_PLAIN_TOKENS = {"paragraph_open", "paragraph_close", "inline", "text", "softbreak", "hardbreak"}
_MAX_NESTING = 20


def without_citations(text: str) -> str:
    """Remove citation markers, and the footnotes that define them."""

    def replacement(found: re.Match[str]) -> str:
        # The words on either side must stay apart.
        return found["code"] or ("" if found["word"] is None else " ")

    cleaned = _CITATIONS.sub(replacement, text) if re.search(r"[\[(【<]", text) else text
    return text if cleaned == text else cleaned.strip()


def without_markdown(text: str) -> str:
    """Return the text that Markdown would show, with a blank line between its blocks.

    A text without markup is returned as it is, white space included.
    """
    tokens = parse_markdown(text)
    return "\n\n".join(filter(None, map(str.strip, _blocks(tokens)))) if tokens else text


def parse_markdown(text: str) -> list["Token"]:
    """Return markdown-it's tokens, or none for a text that must be read as it is."""
    if not _SIGN_OF_MARKUP.search(text):
        return []
    source = _NOT_MARKUP.sub(lambda found: "\\" + "\\".join(found[0]), _BULLET.sub(r"\1- ", text))
    tokens = _parser().parse(source)
    kinds = {each.type for token in tokens for each in (token, *(token.children or ()))}
    # The parser skips whatever is nested deeper than its limit.
    too_deep = any(token.level >= _MAX_NESTING - 1 for token in tokens)
    return [] if too_deep or (kinds <= _PLAIN_TOKENS and not _HTML.search(text)) else tokens


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": _MAX_NESTING})
    # An indented paragraph is not code here, and "[Chair]: Welcome" does not define a link.
    return parser.enable(["table", "strikethrough"]).disable(["code", "reference"])


def _blocks(tokens: Sequence["Token"]) -> Iterator[str]:
    """Yield the text of each heading, paragraph, list item, code block and table row."""
    cells: list[str] = []
    for token in tokens:
        if token.type == "fence":
            yield token.content
        elif token.type == "inline":
            cells.append("".join(map(inline_text, token.children or ())))
        elif token.type in ("paragraph_close", "heading_close", "tr_close"):
            yield ", ".join(filter(None, cells))
            cells = []


def inline_text(token: "Token") -> str:
    """Return what a reader sees of one token within a block."""
    if token.type in ("softbreak", "hardbreak"):
        return "\n"
    if token.type == "code_inline":
        # Without its backticks, such code would be taken for markup or a special token.
        is_ambiguous = re.search(r"[<\[*]|\b_", token.content)
        return f"`{token.content}`" if is_ambiguous else token.content
    return _HTML.sub(lambda tag: "\n" if tag["line"] else "", token.content)
