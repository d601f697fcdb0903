"""SacreROUGE's JSON Lines: tasks, summaries, metrics and pyramids, joined by their ids."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from qmds_eval.inputs import values
from qmds_eval.inputs.datasets.files import JSON_LINES, find_files
from qmds_eval.inputs.datasets.nist import newswire, sgml
from qmds_eval.inputs.datasets.nodes import Node, read_nodes
from qmds_eval.inputs.datasets.request import Request
from qmds_metrics.example import ContentUnit, Example

# SacreROUGE keeps human judgments and automatic scores in one object; only the names differ.
_HUMAN = re.compile(
    r"(\w+_)?responsiveness|(\w+_)?grade|(modified_)?pyramid_score(_jk)?|num_(scus|repetitions)\w*"
    r"|(linguistic_quality|expert|turker|litepyramid)(\..+|_recall)?"
)
_UPDATE_SET = re.compile(r"-([A-C])$")


@dataclass
class _Instance:
    origin: str
    query: str | None = None
    documents: tuple[str, ...] = ()
    references: dict[str, str] = field(default_factory=dict)
    units: dict[str, ContentUnit] = field(default_factory=dict)
    summaries: dict[str, Node] = field(default_factory=dict)
    metrics: dict[str, dict[str, Node]] = field(default_factory=lambda: defaultdict(dict))
    present: dict[str, set[str]] = field(default_factory=dict)


def read(request: Request) -> list[Example]:
    """Read one file or every file in a folder; by default, the summaries if there are any."""
    instances: dict[str, _Instance] = {}
    for file in find_files(request.path, ".+" + JSON_LINES):
        for node in read_nodes(file, request):
            for row_id, part in _by_set(node):
                if request.variant in (None, "all", _set_letter(row_id).lower()):
                    _add(instances.setdefault(row_id, _Instance(node.origin)), part)
    inputs = {row_id: _input_row(row_id, instance) for row_id, instance in instances.items()}
    peers = [row for key, each in instances.items() for row in _peer_rows(inputs[key], each)]
    if request.peers or (peers and request.peers is None):
        return peers
    return [row for row in inputs.values() if row.references or row.documents]


def _set_letter(row_id: str) -> str:
    match = _UPDATE_SET.search(row_id)
    return match[1] if match else ""


def _by_set(node: Node) -> Iterator[tuple[str, Node]]:
    """Split a row that holds an update task's sets together, as `documents_A` and so on."""
    letters = [letter for letter in "ABC" if node.has(f"documents_{letter}")]
    if not letters:
        yield node.name("instance_id"), node
    for letter in letters:
        part = {key.removesuffix(f"_{letter}"): value for key, value in node.value.items()}
        yield f"{node.name('instance_id')}-{letter}", Node(part, node.origin)


def _add(instance: _Instance, node: Node) -> None:
    system = node.name("summarizer_id") if node.has("summarizer_id") else None
    if node.has("scus"):
        if system:
            instance.present[system] = {unit.name("scu_id") for unit in node.each("scus")}
        else:
            instance.units = _pyramid(node)
        return
    if system and node.has("summary"):
        instance.summaries[system] = node
    if system and node.has("metrics"):
        instance.metrics[system] |= node.key("metrics").leaves()
    if node.has("documents"):
        instance.documents = tuple(map(_document, node.each("documents")))
    if node.has("topic"):
        topic = node.key("topic")
        parts = [_text(topic.key(key)) for key in ("title", "narrative") if topic.has(key)]
        instance.query = "\n".join(parts) or None
    instance.references |= _references(node)


def _references(node: Node) -> dict[str, str]:
    nodes = [
        each for key in ("references", "summaries") if node.has(key) for each in node.each(key)
    ]
    if node.has("reference"):
        nodes.append(node.key("reference"))
    return {_author(each) or str(n): _text(each) for n, each in enumerate(nodes, 1)}


def _author(reference: Node) -> str | None:
    keys = ("summarizer_id", "annotator") if isinstance(reference.value, dict) else ()
    return next((reference.name(key) for key in keys if reference.has(key)), None)


def _document(node: Node) -> str:
    """Clean DUC's and TAC's news, which is known by its file names, as their own reader does."""
    named = isinstance(node.value, dict) and node.has("filename")
    is_news = named and sgml.document_year(node.name("filename"))
    return newswire.clean(_text(node)) if is_news else _text(node)


def _text(node: Node) -> str:
    """Join a text that is a string, a list of sentences or a list of paragraphs of sentences."""
    if isinstance(node.value, dict):
        node = node.key("text")
    if isinstance(node.value, str):
        return node.value
    return "\n".join(line for part in node.each() for line in part.read(values.to_texts))


def _pyramid(node: Node) -> dict[str, ContentUnit]:
    names = [str(number) for number in range(1, len(node.each("summaries")) + 1)]
    if node.has("summarizer_ids"):
        names = [name.read(values.to_name) for name in node.each("summarizer_ids")]
    units = {}
    for unit in node.each("scus"):
        sources = (each.key("summary_index") for each in unit.each("contributors"))
        authors = tuple(sorted({names[source.position(len(names))] for source in sources}))
        units[unit.name("scu_id")] = ContentUnit(
            unit.text("label"), float(len(authors)), (), authors
        )
    return units


def _input_row(row_id: str, instance: _Instance) -> Example:
    authors, letter = sorted(instance.references), _set_letter(row_id)
    return Example(
        id=row_id,
        references=tuple(instance.references[author] for author in authors),
        documents=instance.documents,
        query=instance.query,
        content_units=tuple(instance.units.values()),
        fields={
            "group": _UPDATE_SET.sub("", row_id),
            **({"set": letter} if letter else {}),
            "reference_authors": authors,
        },
        origin=instance.origin,
    )


def _peer_rows(row: Example, instance: _Instance) -> Iterator[Example]:
    for system, node in instance.summaries.items():
        references = _references(node) or dict(instance.references)
        if human := node.has("summarizer_type") and node.text("summarizer_type") == "reference":
            references.pop(system, None)
        ratings, scores = _judgments(instance.metrics[system])
        present = instance.present.get(system)
        yield replace(
            row,
            system=system,
            summary=_text(node.key("summary")),
            references=tuple(references.values()),
            content_units=tuple(
                unit if present is None else replace(unit, votes=(key in present,))
                for key, unit in instance.units.items()
            ),
            ratings=ratings,
            scores=scores,
            fields={**row.fields, "reference_authors": list(references), "human": human},
            origin=node.origin,
        )


def _judgments(metrics: dict[str, Node]) -> tuple[dict[str, tuple[float, ...]], dict[str, float]]:
    ratings, scores = {}, {}
    for name, node in metrics.items():
        if _HUMAN.fullmatch(name) or isinstance(node.value, list):
            ratings[name] = node.read(values.to_ratings)
        else:
            scores[name] = node.read(values.to_number)
    for name in ("content_responsiveness", "overall_responsiveness"):
        if name in ratings:
            ratings.setdefault("responsiveness", ratings[name])
    return ratings, scores
