"""The rows that a report holds, with their texts, documents and explanations."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from qmds_eval.common.text import printable
from qmds_eval.report.scored_references import scored_references
from qmds_eval.report.table import excerpt
from qmds_eval.results.properties import numbered, run_names
from qmds_eval.results.result import Result
from qmds_metrics.arrays import Integers
from qmds_metrics.example import Example

MAX_ROWS = 30_000
MAX_TEXT_CHARACTERS = 10_000
MAX_DOCUMENT_CHARACTERS = 200_000
MAX_CHARACTERS_OF_ALL_DOCUMENTS = 20_000_000

# The parts of an explanation that hold numbers, names and the summary's own words.
_CLAIM_KEYS = {
    *("text", "claim", "verdict", "support", "unsupported", "answers", "repeats"),
    *("cited", "bad_citations"),
}
_PASSAGE_KEYS = {"document", "id", "weight", "documents"}


def shown_rows(result: Result, first: Sequence[int]) -> Integers:
    """Return every row or, past the limit, the rows `first` and then those of evenly spaced ids.

    A row brings the other systems' rows with its id, so that they can be set side by side.
    """
    if len(result.ids) <= MAX_ROWS:
        return np.arange(len(result.ids))
    names, ids = numbered(result.ids)
    wanted = np.array(list(dict.fromkeys(first)), np.int64)
    partners = np.flatnonzero(np.isin(ids, ids[wanted]))
    others = np.setdiff1d(np.arange(len(names)), ids[wanted])
    room = max(0, MAX_ROWS - len(partners)) // np.bincount(ids).max()
    spaced = others[np.linspace(0, len(others) - 1, min(room, len(others))).astype(np.int64)]
    ranked = chain(wanted, partners, np.flatnonzero(np.isin(ids, spaced)), [0])
    return np.sort(np.array(list(dict.fromkeys(ranked))[:MAX_ROWS], np.int64))


def example_data(
    result: Result,
    rows: Integers,
    columns: Sequence[str],
    first: Collection[int],
    *,
    documents: bool,
) -> dict[str, Any]:
    """Return the rows for the report's script, which names a text by its place in `texts`.

    The documents of the rows `first` are the last to be left out for lack of room.
    """
    wanted, explained = set(rows.tolist()), result.explanations
    examples = {row: each for row, each in enumerate(result.examples) if row in wanted}
    texts, sources = _Distinct(), _Distinct()
    stored: set[str] = set()
    if documents:
        ranked = (examples[row] for row in chain(first, examples) if row in wanted)
        stored = _documents_that_fit(ranked)

    def text(content: str | None) -> int:
        return texts[excerpt(content or "", MAX_TEXT_CHARACTERS)]

    def source(name: str | None, title: str | None, content: str | None) -> int:
        body = texts[excerpt(content, MAX_DOCUMENT_CHARACTERS)] if content in stored else None
        # A row that only cites its sources has no text to leave out.
        left_out = content is not None and body is None
        return sources[text(name), text(title if documents else None), body, left_out]

    systems = {system: number for number, system in enumerate(result.system_rows)}
    repeated = len(set(zip(result.row_systems, result.ids, strict=True))) < len(result.ids)
    runs = result.row_values(run_names) if repeated else [""] * len(result.ids)
    shown = [
        [
            printable(each.id),
            systems[each.system],
            printable(runs[row] or ""),
            text(each.query),
            text(each.summary),
            list(map(text, each.references)),
            [
                source(*parts)
                for parts in zip_longest(each.document_ids, each.document_titles, each.documents)
            ],
            {
                key: own[row] if documents else _without_quotations(own[row])
                for key, own in explained.items()
                if row in own
            },
        ]
        for row, each in examples.items()
    ]
    return {
        "rows": shown,
        "texts": list(map(printable, texts)),
        "documents": list(sources),
        "withDocuments": documents,
        "scoredReferences": scored_references(result, examples, columns),
    }


class _Distinct(dict[Any, int]):
    """Numbers each value when it is first looked up."""

    def __missing__(self, value: Any) -> int:
        self[value] = len(self)
        return self[value]


def _documents_that_fit(examples: Iterable[Example]) -> set[str]:
    """Return the documents of as many rows as there is room for."""
    stored: set[str] = set()
    room = MAX_CHARACTERS_OF_ALL_DOCUMENTS
    for example in examples:
        new = set(example.documents) - stored
        if (size := sum(min(len(each), MAX_DOCUMENT_CHARACTERS) for each in new)) <= room:
            stored |= new
            room -= size
    return stored


def _without_quotations(explanation: Any) -> dict[str, Any]:
    """Keep only what is known not to quote a document. A judge's reason may, so it goes."""
    if not isinstance(explanation, Mapping):
        return {}
    kept = _only(explanation, {"grade", "probabilities", "padding", "abstentions"})
    if claims := _mappings(explanation.get("sentences")):
        kept["sentences"] = list(map(_claim_without_quotations, claims))
    if missed := _mappings(explanation.get("missed")):
        kept["missed"] = [_only(each, _PASSAGE_KEYS) for each in missed]
    return kept


def _claim_without_quotations(claim: Mapping[str, Any]) -> dict[str, Any]:
    kept = _only(claim, _CLAIM_KEYS)
    for key in ("evidence", "contradicted_by"):
        if isinstance(passage := claim.get(key), Mapping):
            kept[key] = _only(passage, _PASSAGE_KEYS)
    others = _mappings(claim.get("other_evidence"))
    return kept | {"other_evidence": [_only(each, _PASSAGE_KEYS) for each in others]}


def _only(given: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in given.items() if key in keys}


def _mappings(given: Any) -> list[Mapping[str, Any]]:
    return [x for x in given if isinstance(x, Mapping)] if isinstance(given, list | tuple) else []
