"""Removes from a news story what the wire service added for editors and typesetters."""

import re

_LINE_END_CODE = re.compile(r"&Q[LCR];", re.IGNORECASE)
_DASH_CODE = re.compile(r"&MD;", re.IGNORECASE)
# Changes of typeface, tabs and control characters. "R&D;" and "AT&T;" are text.
_OTHER_CODE = re.compile(r"&(?:[A-Z]{2}|ur|lr|ht|[Cc]x[0-9A-Fa-f]{2});")

_NOTE = re.compile(
    r"\((?=[^()]{0,100}\))[^()]*?"
    r"(?:story (?:can|could|may) end here|optional (?:trim|adds?|material)\b)[^()]*\)"
    r"|\((?:begin|end) (?:trim|ital(?:ics)?|bold)(?: here)?\)",
    re.IGNORECASE,
)
_NOT_STORY = re.compile(
    r"[\W_]*|nn|\(MORE\)|ENDIT|(?:NYT|AP-NY)-\d\d-\d\d-\d\d \d{4}E[DS]T"
    r"|Story Filed By Cox Newspapers|For Use By Clients of the New York Times News Service",
    re.IGNORECASE,
)

# SacreROUGE has a sentence on each line, and may have ended one at "Colo." or "Jan.".
_SPACE = r"(?: |(?<=\.)\n)"
_WORD = r"[A-Z0-9][\w.'/-]{0,30}"
_NAME = rf"{_WORD}(?:{_SPACE}(?:(?:and|of|the|de) )?{_WORD}){{0,5}}"
_CITY = rf"(?:Ma?c|La|De)?[A-Z][A-Z.'/-]{{1,30}}(?:{_SPACE}[A-Z][A-Z.'/-]{{0,30}}){{0,5}}"
_PLACE = rf"(?:{_CITY}|{_WORD}(?: {_WORD}){{0,3}}(?=,))"
_REGION_AND_DATE = rf"(?:, {_NAME}){{0,4}}"
_AGENCY = r"\((?:AP|AFP|CNA|JP|UPI|Xinhua|XINHUA|Reuters|Bloomberg|Kyodo|Undated)\)"
_DASH = r"(?:_|--|\u2014)"
_SENTENCE_START = r"(?:\s(?![a-z])|\Z|(?<=[-_\u2014])(?=[A-Z`\"]))"
_AGENCY_DATELINE = re.compile(
    rf"^(?:{_PLACE}{_REGION_AND_DATE},?{_SPACE}?)?{_AGENCY}"
    rf"(?: ?(?:{_DASH}|[-:]))?+{_SENTENCE_START}",
    re.MULTILINE,
)
# The Financial Times opens stories in capitals, and sets asides between two hyphens.
_PLAIN_DATELINE = re.compile(
    rf"^{_CITY}{_REGION_AND_DATE}(?:{_SPACE}\({_NAME}\))?{_SPACE}?"
    rf"(?:{_DASH}|(?<= )-(?= )(?!.{{0,200}} - )){_SENTENCE_START}",
    re.MULTILINE,
)
_OPENING_LINES = 4


def clean(story: str) -> str:
    """Return a story, a paragraph or sentence a line, without codes, notes and datelines.

    A dateline that names a news agency is removed from any line, since a round-up has many. One
    that does not could be an acronym before a dash, so only the first is, near the story's start.
    """
    story = _LINE_END_CODE.sub("\n", _DASH_CODE.sub(" -- ", story))
    story = "\n".join(_lines(_NOTE.sub(" ", _OTHER_CODE.sub(" ", story))))
    datelines = (pattern.search(story) for pattern in (_AGENCY_DATELINE, _PLAIN_DATELINE))
    first = min(filter(None, datelines), key=re.Match.start, default=None)
    if first and story.count("\n", 0, first.start()) < _OPENING_LINES:
        story = story[: first.start()] + story[first.end() :]
    return "\n".join(_lines(_AGENCY_DATELINE.sub("", story)))


def _lines(text: str) -> list[str]:
    lines = (" ".join(line.split()) for line in text.split("\n"))
    return [line for line in lines if not _NOT_STORY.fullmatch(line)]
