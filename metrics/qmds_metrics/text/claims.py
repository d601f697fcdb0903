"""Reads an English answer as claims, abstentions and filler, each with the labels that it cites."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from string import ascii_lowercase
from typing import Literal, NamedTuple

from qmds_metrics.text import phrases
from qmds_metrics.text.blocks import MAX_CONTEXT, Line, read_lines, without_outer_fence
from qmds_metrics.text.grammar import has_verb, is_fragment, opens_question
from qmds_metrics.text.markers import PLACEHOLDER, PLACEHOLDERS, mark_citations
from qmds_metrics.text.sentences import Splitter
from qmds_metrics.text.statements import statement_texts
from qmds_metrics.text.words import has_word

Kind = Literal["claim", "abstention", "filler"]

_MAX_INHERITED = 100
_GAP = re.compile(r"^ ++(?=[.,;:!?](?!\d))")
_SAYS_THAT = re.compile(r"[a-z]{2,12}s that ")
_SOURCE_HEADING = re.compile(
    r"(?i)(?:sources?|references?|citations?|footnotes?|bibliography|works cited)(?: used)?(?::|$)"
)
# "Sources: [1] Town news" lists a source, where "Source: [1]" cites one.
_LISTS_IN_LINE = re.compile(r"^[^:]*+: ?⸢\d++⸣:? (?!and\b)\W?\w")
_LABEL = re.compile(r"([^:]{1,80}?)(?::| [-–—]) (.+)")
_REFERS_BACK = re.compile(r"(?i)(?:it|its|this|these|they|their|he|she|his|her)\b")
_NO_TOPIC = re.compile(r"(?i)what i found|(?:an? )?(?:\w++ )?(?:answer|summary)\b|key points")


class Sentence(NamedTuple):
    """A sentence of an answer, or the part of one that abstains or asserts.

    Attributes:
        text: As a reader sees it, without markup, list marker or citation marker.
        kind: An abstention refuses, or says that the sources do not say. Filler claims nothing.
        claim: What must be checked against the documents. Only a claim has one.
        citations: Each label that it cites, as written, with ranges expanded.
    """

    text: str
    kind: Kind
    claim: str
    citations: tuple[str, ...]


class _LeadIn(NamedTuple):
    """A heading, lead-in or parent item, which covers the items that lie deeper than it."""

    text: str
    depth: int
    citations: tuple[str, ...]


def read_answer(
    text: str, splitter: Splitter = 2, document_ids: Sequence[str] = (), query: str = ""
) -> list[Sentence]:
    """Return the sentences of an answer, which may have Markdown and citation markers.

    The rules are approximate, and a sentence that none of them fits is a claim. A yes or no is
    filler, unless it is the whole answer to a `query`.
    """
    text = without_outer_fence(re.sub("[\xa0\u2009\u202f]", " ", text))
    marked, markers = mark_citations(text, document_ids)
    lines = list(read_lines(marked))
    sources = _source_list(lines)
    sentences = _sentences(lines, sources, markers, splitter)
    if query and not _says_something(sentences):
        sentences = [_as_reply(each, query) for each in sentences]
    if _says_something(sentences):
        return sentences
    # With nothing to head or to back up, "**Paris**" or "[1] Paris" is the answer itself.
    lines = [
        x._replace(role="prose") if x.role == "heading" and x.starts_bold else x for x in lines
    ]
    readings = (_sentences(lines, skipped, markers, splitter) for skipped in (sources, set()))
    return next(filter(_says_something, readings), sentences)


def _as_reply(sentence: Sentence, query: str) -> Sentence:
    """Turn a bare yes or no into a claim that can be checked."""
    if not (reply := phrases.YES_OR_NO.fullmatch(sentence.text)):
        return sentence
    claim = f'The answer to "{query}" is {reply[1].lower()}.'
    return sentence._replace(kind="claim", claim=claim)


def _says_something(sentences: Sequence[Sentence]) -> bool:
    return any(each.kind != "filler" for each in sentences)


def _sentences(
    lines: Sequence[Line], sources: set[int], markers: Sequence[tuple[str, ...]], splitter: Splitter
) -> list[Sentence]:
    """Read the lines. Those whose index is in `sources` are filler."""
    sentences: list[Sentence] = []
    lead_ins: list[_LeadIn] = []
    for index, line in enumerate(lines):
        pieces = _split(line, markers, splitter)
        if index in sources:
            sentences += [Sentence(piece, "filler", "", ()) for piece, _ in pieces if piece]
        elif not pieces[0][0] or (_SOURCE_HEADING.fullmatch(pieces[0][0]) and pieces[0][1]):
            if sentences:
                cited = _distinct(*sentences[-1].citations[:_MAX_INHERITED], *pieces[0][1])
                sentences[-1] = sentences[-1]._replace(citations=cited)
        else:
            has_items = index + 1 < len(lines) and lines[index + 1].depth > line.depth
            sentences += _read_line(line, pieces, lead_ins, has_items)
    return sentences


def _source_list(lines: Sequence[Line]) -> set[int]:
    """Return the indices of the lines that list sources or define footnotes, at the end."""
    found: set[int] = set()
    entries: list[int] = []
    for index in reversed(range(len(lines))):
        line = lines[index]
        text = PLACEHOLDER.sub("", line.text).strip()
        is_numbered = PLACEHOLDER.match(line.text) and has_word(text)
        if _SOURCE_HEADING.match(text) and not has_verb(text):
            if entries or found or text == line.text or _LISTS_IN_LINE.search(line.text):
                found.update(entries, [index])
            break
        if is_numbered and (text.startswith(":") or not has_verb(text)):
            found.add(index)
        elif is_numbered or "://" in text or not (has_verb(text) or phrases.FIGURE.search(text)):
            entries.append(index)
        elif not phrases.is_courtesy(text):
            break
    return found


def _split(
    line: Line, markers: Sequence[tuple[str, ...]], splitter: Splitter
) -> list[tuple[str, tuple[str, ...]]]:
    """Return a line's sentences with their labels, or one empty sentence if it has no words."""
    parts = PLACEHOLDERS.split(line.text)
    # The words on either side of a marker stay apart, and punctuation closes up.
    after = (_GAP.sub("", " " + part if part[:1].isalnum() else part) for part in parts[2::2])
    text = "".join(map(str.rstrip, [parts[0], *after])).strip()
    is_whole = line.role in ("row", "header")
    pieces = [text] if is_whole else statement_texts(text, splitter) or [""]
    # Splitting changes white space only, so a place is the number of other characters before it.
    ends = list(accumulate(len("".join(piece.split())) for piece in pieces))
    places = accumulate(len("".join(part.split())) for part in parts[::2])
    labels: list[list[str]] = [[] for _ in pieces]
    for run, place in zip(parts[1::2], places, strict=False):
        index = bisect_left(ends, place)
        # In "It shut. [1] says that ...", the marker is the next sentence's subject.
        if place == ends[index] and index + 1 < len(pieces) and _SAYS_THAT.match(pieces[index + 1]):
            index += 1
        for number in map(int, PLACEHOLDER.findall(run)):
            labels[index] += markers[number] if number < len(markers) else ()
    cited = [(piece, _distinct(*each)) for piece, each in zip(pieces, labels, strict=True)]
    return [each for each in cited if has_word(each[0])] or [("", cited[0][1])]


def _read_line(
    line: Line,
    pieces: Sequence[tuple[str, tuple[str, ...]]],
    lead_ins: list[_LeadIn],
    has_items: bool,
) -> Iterator[Sentence]:
    """Yield a line's sentences, and update the stack of lead-ins that cover the next line."""
    if line.role == "header":
        yield Sentence(pieces[0][0], "filler", "", pieces[0][1])
        return
    # A table, or a list without markers, is covered by the lead-in above it.
    is_item = line.role in ("item", "row") or (
        line.role == "prose" and not pieces[0][0].endswith(":") and is_fragment(pieces[0][0])
    )
    while lead_ins and lead_ins[-1].depth >= max(line.depth, is_item):
        lead_ins.pop()
    above = lead_ins[-1] if lead_ins else _LeadIn("", 0, ())
    for index, (text, marked) in enumerate(pieces):
        body, mentioned = phrases.without_attributions(line.reading or text)
        cited = _distinct(*marked, *mentioned) or above.citations
        is_last = index == len(pieces) - 1
        if line.role == "row":
            yield Sentence(text, "claim", body, cited)
            continue
        if index == 0 and (line.role == "item" or line.starts_bold):
            body = _without_label(body)
        leads = is_last and (text.endswith(":") or line.role == "heading" or has_items)
        is_topic = line.role == "heading" or (leads and not phrases.OPEN_ENDED.search(above.text))
        parts = _clauses(text, body)
        for shown, kind, claim in parts:
            if kind == "claim" and leads and text.endswith(":"):
                claim = _fact_in_lead_in(claim)
            elif kind == "claim" and is_topic and not _states_fact(claim):
                claim = ""
            elif kind == "claim" and index == 0 and is_item and is_fragment(claim):
                claim = _completed(claim, above.text)
            yield Sentence(shown, "filler" if kind == "claim" and not claim else kind, claim, cited)
        if leads:
            topic = "" if parts[-1][1] == "abstention" else body.rstrip(": ")
            if line.role == "item" and phrases.OPEN_ENDED.search(above.text) and topic:
                topic = _completed(topic, above.text).rstrip(".")
            covers = cited if text.endswith(":") or not has_verb(text) else ()
            lead_ins.append(_LeadIn(topic[-MAX_CONTEXT:], line.depth, covers[:_MAX_INHERITED]))


def _clauses(text: str, body: str) -> list[tuple[str, Kind, str]]:
    """Return the text, kind and claim of a sentence, or of its parts if only one abstains."""
    if not has_word(body) or phrases.YES_OR_NO.fullmatch(text):
        return [(text, "filler", "")]
    runs = _runs(text)
    kinds = {kind for kind, _, _ in runs}
    if kinds == {"claim"}:
        return [(text, "claim", body)]
    if "claim" not in kinds:
        return [(text, "abstention" if "abstention" in kinds else "filler", "")]
    parts: list[tuple[str, Kind, str]] = []
    for kind, joint, clause in runs:
        shown = (joint.lstrip(",;: ") + clause).strip()
        parts.append((shown, kind, _as_sentence(clause) if kind == "claim" else ""))
    if "abstention" in kinds:
        return [part for part in parts if part[1] != "filler"]
    return [(text, "claim", " ".join(claim for _, _, claim in parts if claim))]


def _as_sentence(clause: str) -> str:
    claim = phrases.capitalized(phrases.without_attributions(clause)[0])
    return claim if claim.endswith(":") else _with_full_stop(claim)


def _runs(text: str) -> list[tuple[Kind, str, str]]:
    """Cut a sentence where its kind changes. Return each run's kind, conjunction and words."""
    parts = phrases.CLAUSE_BREAK.split(text)
    clauses: list[tuple[Kind | None, str, str]] = []
    kind: Kind | None = None
    start = text[:MAX_CONTEXT]
    for joint, clause in zip(["", *parts[1::2]], parts[::2], strict=True):
        bare = re.sub(r"(?i)^(?:although|while|though|since|because|as(?= the)) ", "", clause)
        rest = phrases.without_attributions(bare + ", ")[0].removesuffix(", ")
        asks = text.endswith("?") and opens_question(rest) and not phrases.TELLS.search(rest)
        if phrases.abstains(bare, start if clauses else ""):
            kind = "abstention"
        elif asks or phrases.is_courtesy(rest) or (not clauses and phrases.is_courtesy(start)):
            kind = "filler"
        elif has_word(rest) and _asserts(rest, joint, kind):
            kind = "claim"
        clauses.append((kind, joint, clause))
    # Words before the first clause that has a kind, such as "However", belong to it.
    first: Kind = next((each for each, _, _ in clauses if each), "claim")
    runs: list[tuple[Kind, str, str]] = []
    for _, group in groupby(clauses, lambda each: each[0] or first):
        (kind, joint, clause), *others = group
        runs.append((kind or first, joint, clause + "".join(each[1] + each[2] for each in others)))
    return runs


def _asserts(clause: str, joint: str, before: Kind | None) -> bool:
    """Tell whether words make a claim of their own, or only continue the clause before them."""
    if phrases.FIGURE.search(clause) or (before == "filler" and joint == ": "):
        return True
    if before and "but" in joint and not phrases.abstains(clause):
        return len(clause.split()) > 3 or has_verb(clause)
    return has_verb(re.sub(r"^(?:which|who) ", "it ", clause) if before == "filler" else clause)


def _without_label(text: str) -> str:
    """Drop the topic of "Topic: A sentence.", if the sentence can be understood without it."""
    if not (found := _LABEL.fullmatch(text)):
        return text
    label, rest = found[1], phrases.without_attributions(found[2])[0]
    is_topic = not (has_verb(label) or re.search(r"\d|[(\"“]", label))
    stands_alone = has_verb(rest) and not is_fragment(rest)
    return rest if is_topic and stands_alone and not _REFERS_BACK.match(rest) else text


def _states_fact(heading: str) -> bool:
    return has_verb(heading) or (heading.endswith(".") and not is_fragment(heading))


def _fact_in_lead_in(text: str) -> str:
    """Return what a lead-in claims without its items, if anything."""
    stem = phrases.POINTING_END.sub("", text.rstrip(": "))
    if not (phrases.POINTS_AHEAD.search(stem) or phrases.OPEN_ENDED.search(stem)):
        is_instruction = len(stem.split()) > 4 and not is_fragment(stem)
        return _with_full_stop(stem) if is_instruction or has_verb(stem) else ""
    first, *others = re.split(r", (?:and|but|so) |; ", stem)
    if others and has_verb(first) and not phrases.POINTS_AHEAD.search(first):
        return _with_full_stop(first)
    return _with_full_stop(stem) if phrases.FIGURE.search(stem) else ""


def _completed(fragment: str, lead_in: str) -> str:
    """Read a list item with the words that introduce it."""
    if not lead_in:
        return fragment
    fragment = re.sub(r"[,;](?: and| or)?$", "", fragment)
    lead_in = re.sub(r"(?i)^here(?:['’]s| is| are) (?:some |a few |the )?", "", lead_in)
    stem = re.sub(r" (?:as follows|the following(?: \w++)?)$", "", lead_in)
    if _NO_TOPIC.match(stem):
        return fragment
    if not phrases.OPEN_ENDED.search(stem) or ": " in fragment:
        return _with_full_stop(f"{phrases.capitalized(lead_in.rstrip('.'))}: {fragment}")
    # A name of several words keeps its capitals.
    if fragment[1:2] in ascii_lowercase + " " and not any(
        word.istitle() for word in fragment.split()[1:2]
    ):
        fragment = fragment[:1].lower() + fragment[1:]
    return _with_full_stop(f"{phrases.capitalized(stem)} {fragment}")


def _with_full_stop(text: str) -> str:
    return text if text.rstrip("\"”')").endswith((".", "!", "?")) else text.rstrip(",; ") + "."


def _distinct(*labels: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(labels))
