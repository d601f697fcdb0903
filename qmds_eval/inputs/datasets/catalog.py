"""`dataset`: a data set's rows by name, from the user's copy or from its publisher."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from typing_extensions import override

from qmds_eval.common.warnings import ScoreWarning
from qmds_eval.inputs.columns import name_key
from qmds_eval.inputs.datasets.entries import BUILT_IN, ENTRIES, Entry
from qmds_eval.inputs.datasets.request import ALL, SPLIT_NAMES, Request, split_in, wanted_splits
from qmds_eval.inputs.passes import ChangeCheck, Rows
from qmds_metrics.download import download
from qmds_metrics.errors import InputError, ResourceError, unknown
from qmds_metrics.example import DEFAULT_SYSTEM, Example
from qmds_metrics.files import PathLike

# Fields that describe one system's summary, and not its input.
_PEER_FIELDS = {"decoded_origin", "human", "known_bad", "system_type", "unit_coverage"}
# The set and the variant that each name stands for. With the variant in the name, it can be chosen
# wherever a set is named, and one study can hold two variants.
_NAMES: dict[str, tuple[str, str | None]] = {
    f"{name}_{variant}" if variant else name: (name, variant)
    for name, entry in ENTRIES.items()
    for variant in (None, *entry.variants)
}


def dataset(
    name: str,
    path: PathLike | None = None,
    *,
    split: str | None = None,
    variant: str | None = None,
    peers: bool | None = None,
    documents: PathLike | None = None,
) -> Iterable[Example]:
    """Return a data set's rows, which can be read more than once.

    Args:
        name: Such as `demo`, `tdqfs`, `qmsum` or `duc2006`, in any case and with any separators.
            It may end with a variant, as `tac2008_a` does.
        path: The set's folder, archive or file. Without it, the set is downloaded if it can be.
        split: `train`, `validation`, `test` or `all`; by default `test`, where there are splits.
        variant: One of the set's forms, such as DUC 2007's `update`.
        peers: `True` gives a row for each system's summary that was published with the set, with
            its human judgments. `False` gives a row for each input. By default, a set that was
            made for its judgments gives the summaries.
        documents: For AQuaMuSe, the folder that holds the text of its web pages.
    """
    name, named_variant = _NAMES[dataset_name(name)]
    entry = ENTRIES[name]
    split = _chosen(name, "split", split, _split_choices(entry))
    variant = _chosen(name, "variant", variant, {each: each for each in entry.variants})
    if named_variant and variant not in (None, named_variant):
        raise InputError(f"Two variants of {name} are given: {named_variant} and {variant}.")
    variant = variant or named_variant
    if peers and not entry.has_peers:
        raise InputError(f"No systems' summaries were published with {name}, so it has no peers.")
    if documents is not None and not entry.takes_documents:
        raise InputError(f"{name} has its own documents, and takes no folder of them.")
    if documents is not None and not Path(documents).expanduser().is_dir():
        raise InputError(f"{documents}: there is no such folder.")
    folder = None if documents is None else Path(documents).expanduser()
    request = Request(_locate(name, path, split, peers), split, variant, peers, folder)
    return _Rows(name, request)


def dataset_name(given: str) -> str:
    """Return the name that `given` means, as `tdqfs` for `TD-QFS` or `tac2008_a` for `TAC2008A`."""
    for name in _NAMES:
        if name_key(name) == name_key(given):
            return name
    start = name_key(given)
    variants = [name for name in _NAMES if start.startswith(name_key(without_variant(name)))]
    raise unknown("data set", given, variants if len(variants) > 1 else ENTRIES)


def without_variant(name: str) -> str:
    """Return `tac2008` for `tac2008_a`, and any other name as it is."""
    return _NAMES[name][0] if name in _NAMES else name


class _Rows(Rows):
    def __init__(self, name: str, request: Request) -> None:
        self._name, self._request = name, request
        self._kept: list[Example] | None = None
        self._unchanged = ChangeCheck(str(request.path))

    @property
    @override
    def warnings(self) -> list[ScoreWarning]:
        return list(self._request.warnings)

    @override
    def read(self) -> Iterator[Example]:
        rows = self._kept or ENTRIES[self._name].read(self._request)
        if isinstance(rows, list):
            self._kept = rows
        else:
            rows = self._unchanged(rows)
        empty = True
        for row in _inputs(rows) if self._request.peers is False else rows:
            empty = False
            yield row
        if empty:
            kind = "systems' summaries" if self._request.peers else "rows"
            raise self._request.lacks(f"{kind} of {self._name} for this split and variant")


def _inputs(rows: Iterable[Example]) -> Iterator[Example]:
    """Keep one row for each input, without anything that belongs to a system's summary."""
    seen = set()
    for row in rows:
        if row.summary is None:
            yield row
        elif row.id not in seen:
            seen.add(row.id)
            yield replace(
                row,
                system=DEFAULT_SYSTEM,
                summary=None,
                content_units=tuple(replace(unit, votes=()) for unit in row.content_units),
                ratings={},
                scores={},
                fields={key: value for key, value in row.fields.items() if key not in _PEER_FIELDS},
            )


def _split_choices(entry: Entry) -> dict[str, str]:
    return {name: split for name, split in SPLIT_NAMES.items() if split in entry.splits} | {
        ALL: ALL
    }


def _chosen(name: str, kind: str, given: str | None, choices: Mapping[str, str]) -> str | None:
    if given is None:
        return None
    for choice, meaning in choices.items():
        if name_key(choice) == name_key(given):
            return meaning
    if choices.keys() <= {ALL}:
        raise InputError(f"{name} has no {kind}s, so {given!r} cannot be chosen.")
    raise unknown(f"{kind} of {name}", given, dict.fromkeys(choices.values()))


def _locate(name: str, path: PathLike | None, split: str | None, peers: bool | None) -> Path:
    if ENTRIES[name].home == BUILT_IN:
        if path is not None:
            raise InputError(f"The {name} set is built in, and takes no path.")
        return Path(name)
    if path is None:
        return _download(name, split, peers)
    if not Path(path).expanduser().exists():
        raise InputError(f"{path}: there is no such file or folder.")
    return Path(path).expanduser()


def _download(name: str, split: str | None, peers: bool | None) -> Path:
    entry = ENTRIES[name]
    published = {split_in(file): file for file in entry.files}
    wanted = wanted_splits(split, entry.splits) if entry.splits else [None]
    missing = [each for each in wanted if each not in published]
    if missing or peers:
        part = "peers" if peers else f"{missing[0]} split"
        subject = f"The {part} of {name}" if entry.files else name
        raise ResourceError(
            f"{subject} cannot be downloaded for you. Get the set from {entry.home} and give its "
            f"path: qmds-eval dataset {name} PATH"
        )
    notice = f"Credit: {entry.credit}. Licence: {entry.licence}."
    files = [published[each] for each in wanted]
    saved = [
        download(entry.files[file], f"datasets/{name}/{file}", notice=notice) for file in files
    ]
    return saved[0] if len(saved) == 1 else saved[0].parent
