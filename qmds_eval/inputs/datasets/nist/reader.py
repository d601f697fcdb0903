"""Finds a campaign's files among any mix of archives and years, and joins them into rows."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath

from qmds_eval.common.text import abridge
from qmds_eval.inputs.datasets.files import DataFile, read_files
from qmds_eval.inputs.datasets.nist import pyramids, score_tables, sgml
from qmds_eval.inputs.datasets.nist.campaign import Campaign, author_id
from qmds_eval.inputs.datasets.request import Request
from qmds_metrics.example import ContentUnit, Example

_TOPICS = re.compile(r".*topics.*\.(sgml|xml)(\.txt)?", re.IGNORECASE)
_SUMMARY = re.compile(r"(?:\d+\.)?(D[-\w]+)\.M\.\d+\.[A-Z]\.(\w+)(\.pan)?", re.IGNORECASE)
_PYRAMID = re.compile(r"(D\d+[A-Z]?(?:-[A-C]\b)?).*\.pyr", re.IGNORECASE)


class CampaignFiles:
    """The parsed files, by set id. A file that is there both packed and unpacked counts once."""

    def __init__(self, path: Path, campaign: Campaign, *, peers: bool) -> None:
        self.topics: dict[str, sgml.Topic] = {}
        self.documents: dict[str, dict[str, str]] = defaultdict(dict)
        self.references: dict[str, dict[str, str]] = defaultdict(dict)
        self.pyramids: dict[str, tuple[ContentUnit, ...]] = {}
        self.summaries: dict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
        """Each peer's text and origin."""
        self.annotations: dict[tuple[str, str], dict[str, pyramids.Annotation]] = defaultdict(dict)
        """By set and author, and then by file name, since some summaries were annotated twice."""
        self.ratings: dict[tuple[str, str], dict[str, tuple[float, ...]]] = defaultdict(dict)
        self._campaign, self._peers = campaign, peers
        self._tables: set[tuple[str, bytes]] = set()
        for file in read_files(path, lambda name: self._reader(name) is not None):
            if add := self._reader(file.path):
                add(file)

    def _reader(self, path: PurePosixPath) -> Callable[[DataFile], None] | None:
        """Return the method that takes a file, or `None` if this campaign has no use for it."""
        set_id = self._campaign.set_id
        if _TOPICS.fullmatch(path.name):
            # DUC 2007's two tasks use the same topic ids.
            is_update = "update" in path.name.lower()
            fits = self._campaign.year != 2007 or is_update == self._campaign.is_update
            return self._add_topics if fits else None
        if score_tables.is_table(path.name):
            return self._add_ratings if self._peers else None
        if (name := _PYRAMID.fullmatch(path.name)) and (key := set_id(name[1])):
            return partial(self._add_pyramid, key)
        if (name := _SUMMARY.fullmatch(path.name)) and (key := set_id(name[1])):
            return self._summary_reader(path, key, author_id(name[2]))
        if key := set_id(path.parent.name):
            return partial(self._add_document, key)
        return None

    def _summary_reader(
        self, path: PurePosixPath, key: str, author: str
    ) -> Callable[[DataFile], None] | None:
        folder, above = path.parent.name.lower(), path.parent.parent.name.lower()
        if path.suffix.lower() == ".pan" or (above, folder) == ("manual", "peers"):
            if self._peers:
                return partial(self._add_annotation, key, author)
            # DUC 2005's pyramids exist only inside its annotations.
            return None if key in self.pyramids else partial(self._add_pyramid, key)
        if above in ("manual", "be"):
            return None
        if folder == "models" or (folder == "peers" and self._peers):
            return partial(self._add_summary, key, author)
        return None

    def _add_topics(self, file: DataFile) -> None:
        for topic in sgml.read_topics(file):
            if topic_id := self._campaign.topic_id(topic.name):
                self.topics[topic_id] = topic

    def _add_document(self, key: str, file: DataFile) -> None:
        self.documents[key][file.path.name] = sgml.read_document(file)

    def _add_summary(self, key: str, author: str, file: DataFile) -> None:
        text = "\n".join(filter(None, file.lines()))
        # DUC 2006 was evaluated twice, and the second release stands.
        revised = "NISTeval2" in file.path.parts
        is_model = file.path.parent.name.lower() == "models"
        if is_model and (revised or author not in self.references[key]):
            self.references[key][author] = text
        if self._peers and (revised or author not in self.summaries[key]):
            self.summaries[key][author] = (text, file.label)

    def _add_pyramid(self, key: str, file: DataFile) -> None:
        self.pyramids[key] = pyramids.read_pyramid(file)

    def _add_annotation(self, key: str, author: str, file: DataFile) -> None:
        self.annotations[key, author][file.path.name] = pyramids.read_annotation(file)

    def _add_ratings(self, file: DataFile) -> None:
        if (file.path.name, file.data) in self._tables:
            return
        self._tables.add((file.path.name, file.data))
        for key, author, name, value in score_tables.read_ratings(file, self._campaign):
            ratings = self.ratings[key, author]
            ratings[name] = (*ratings.get(name, ()), value)


def read(year: int, request: Request) -> list[Example]:
    """Return a row for each document set or, with `peers`, for each summary of one."""
    campaign = Campaign(year, request.variant)
    files = CampaignFiles(request.path, campaign, peers=bool(request.peers))
    keys = files.documents.keys() | files.references.keys()
    if not keys:
        raise request.lacks(f"documents or references of {campaign.name}")
    rows = [_input_row(key, campaign, files, str(request.path)) for key in sorted(keys)]

    def report(gap: str, ids: Collection[str]) -> None:
        if ids:
            request.warn_of_gap(
                f"{campaign.name} in {request.path}: {gap} for {abridge(sorted(ids))}"
            )

    for key in sorted(keys):
        for name in sorted(name for name, body in files.documents[key].items() if not body):
            message = f"{campaign.name} has documents without a body, which are left out"
            request.warnings.add("empty-document", message, name, ids=[key])
    for part in ("query", "documents", "references"):
        report(f"no {part}", [row.id for row in rows if not getattr(row, part)])
    report("a topic and nothing else", files.topics.keys() - {row.fields["group"] for row in rows})
    if request.peers:
        rows = [peer for row in rows for peer in _peer_rows(row, files)]
        judged = files.ratings.keys() | files.annotations.keys()
        orphans = judged - {(row.id, row.system) for row in rows}
        report("judgments but no summary", [f"{key}/{author}" for key, author in orphans])
    unnamed = {r.id for r in rows if any(u.weight and not u.contributors for u in r.content_units)}
    report("a pyramid without its references' names, so weights count contributors,", unnamed)
    return rows


def _input_row(key: str, campaign: Campaign, files: CampaignFiles, origin: str) -> Example:
    topic_id, _, letter = key.partition("-")
    topic = files.topics.get(topic_id)
    documents = {name: body for name, body in sorted(files.documents[key].items()) if body}
    references = dict(sorted(files.references[key].items()))
    return Example(
        id=key,
        references=tuple(references.values()),
        documents=tuple(documents.values()),
        query=topic.query if topic else None,
        content_units=files.pyramids.get(key, ()),
        fields={
            "group": topic_id,
            **({"set": letter} if letter else {}),
            "year": campaign.year,
            "word_limit": campaign.word_limit,
            **(topic.fields if topic else {}),
            "reference_authors": list(references),
            "document_names": list(documents),
            "document_years": list(map(sgml.document_year, documents)),
        },
        origin=topic.origin if topic else origin,
    )


def _peer_rows(row: Example, files: CampaignFiles) -> Iterator[Example]:
    annotated = {
        a: dict(sorted(each.items())) for (k, a), each in files.annotations.items() if k == row.id
    }
    # An annotation holds a copy of its summary, which serves where the summary's file is missing.
    summaries = {
        author: (annotation.summary, name)
        for author, each in annotated.items()
        for name, annotation in each.items()
    } | files.summaries[row.id]
    for author in sorted(summaries, key=lambda name: (name.isalpha(), len(name), name)):
        others = {a: text for a, text in sorted(files.references[row.id].items()) if a != author}
        annotations = list(annotated.get(author, {}).values())
        yield replace(
            row,
            system=author,
            summary=summaries[author][0],
            references=tuple(others.values()),
            content_units=_voted(annotations) if annotations else row.content_units,
            ratings=files.ratings.get((row.id, author), {}),
            fields={**row.fields, "reference_authors": list(others), "human": author.isalpha()},
            origin=summaries[author][1],
        )


def _voted(annotations: list[pyramids.Annotation]) -> tuple[ContentUnit, ...]:
    """Give each unit a vote from every annotation that uses the same pyramid as the first."""
    first = annotations[0]
    texts = [unit.text for unit in first.units]
    alike = [each.units for each in annotations if [unit.text for unit in each.units] == texts]
    units = (
        replace(copies[0], votes=tuple(vote for copy in copies for vote in copy.votes))
        for copies in zip(*alike, strict=True)
    )
    return (*units, *first.unmatched)
