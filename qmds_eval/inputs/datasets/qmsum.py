"""QMSum: general and specific queries on meeting transcripts."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qmds_eval.inputs.datasets.files import JSON_LINES, find_files
from qmds_eval.inputs.datasets.nodes import Node, read_nodes, read_nodes_beside, read_object
from qmds_eval.inputs.datasets.request import Request, split_field, split_in
from qmds_metrics.example import Example
from qmds_metrics.files import digest

DOMAINS = ("Academic", "Committee", "Product")
_ID_LENGTH = 8

# The transcribers' marks for sounds and breaks, and their way to write letters: L_C_D_.
_MARK = re.compile(r"\{(?:comment|disfmarker|gap|nonvocalsound|pause|vocalsound)\}")
_SPELLED = re.compile(r"(?<=\b[A-Z])_|(?<=_[A-Z])_")


def read(request: Request) -> Iterator[Example]:
    """Read the files of whole splits or, failing those, of single meetings."""
    files = find_files(request.path, r"(train|val|validation|dev|test)" + JSON_LINES)
    if not files:
        in_splits = find_files(request.path, r".+\.json")
        files = [file for file in in_splits if split_in(file.absolute().parent.name)]
    # The repository holds every meeting under ALL, and again under its domain.
    files = [file for file in files if "ALL" in file.parts[-3:]] or files
    splits = request.by_split(files, "QMSum files, such as test.jsonl", name_of=_split_name)
    origins: dict[str, str] = {}
    for split, group in splits.items():
        for file in group:
            for meeting, fields in _meetings(file, split, request):
                for row in _rows(meeting, split_field(split) | fields, request.variant):
                    if row.id in origins:
                        raise meeting.error(f"this meeting is also at {origins[row.id]}.")
                    origins[row.id] = row.origin
                    yield row


def _split_name(file: Path) -> str:
    return file.absolute().parent.name if file.suffix == ".json" else file.name


def _meetings(
    file: Path, split: str | None, request: Request
) -> Iterator[tuple[Node, dict[str, str]]]:
    """Yield each meeting, with its name and domain where the path or an index gives them."""
    folder = file.absolute().parent.parent.name
    domain = {"domain": folder} if folder in DOMAINS else {}
    if file.suffix == ".json":
        yield read_object(file), {"meeting": file.stem} | domain
        return
    known = {
        node.name("line"): {"meeting": node.name("meeting_id"), "domain": node.name("domain")}
        for node in read_nodes_beside(file, "meeting_index", request)
        if split_in(node.text("split")) == split
    }
    for line, meeting in enumerate(read_nodes(file, request)):
        yield meeting, known.get(str(line), domain)


def _rows(meeting: Node, fields: dict[str, str], variant: str | None) -> Iterator[Example]:
    turns = [
        " ".join(f"{turn.text('speaker')}: {turn.text('content')}".split())
        for turn in meeting.each("meeting_transcripts")
    ]
    # The files of whole splits do not name their meetings, so only the content can give an id
    # that is the same in every layout.
    group = digest("\n".join(turns).encode(errors="replace"))[:_ID_LENGTH]
    if variant != "published":
        turns = [" ".join(_SPELLED.sub("", _MARK.sub(" ", turn)).split()) for turn in turns]
    transcript = ("\n".join(turns),)
    for kind in ("general", "specific"):
        for number, query in enumerate(meeting.each(f"{kind}_query_list"), 1):
            own: dict[str, Any] = {"query_type": kind}
            documents: tuple[str, ...] = transcript
            if kind == "specific":
                own["spans"] = [_span(s, len(turns)) for s in query.each("relevant_text_span")]
                if variant == "gold_spans":
                    documents = ("\n".join(t for a, b in own["spans"] for t in turns[a : b + 1]),)
            yield Example(
                id=f"{group}-{kind[0]}{number}",
                references=(query.text("answer"),),
                documents=documents,
                query=query.text("query"),
                fields={"group": group} | fields | own,
                origin=meeting.origin,
            )


def _span(span: Node, turns: int) -> list[int]:
    if len(span.each()) != 2:
        raise span.error("expected a first and a last turn.")
    return [end.position(turns) for end in span.each()]
