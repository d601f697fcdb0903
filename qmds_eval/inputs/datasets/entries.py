"""Each data set's reader, choices, origin, licence and credit."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial

from qmds_eval.inputs.datasets import (
    aquamuse,
    demo,
    exported,
    mediqa,
    mslr,
    qmsum,
    rag_demo,
    realsumm,
    sacrerouge,
    squality,
    summeval,
    summhay,
    tdqfs,
)
from qmds_eval.inputs.datasets.nist import reader as nist
from qmds_eval.inputs.datasets.request import SPLITS, Request
from qmds_metrics.download import RemoteFile
from qmds_metrics.example import Example

BUILT_IN = "built in"


@dataclass(frozen=True)
class Entry:
    """A data set.

    Attributes:
        read: Returns the rows. A list is kept; anything else is read again for each pass.
        home: Where the set is published.
        splits: Its splits, if it has any.
        variants: The forms that it can be read in, the default first.
        has_peers: Whether systems' summaries were published with it.
        takes_documents: Whether the documents come from a folder of the user's.
        files: What can be downloaded, by the name that it is saved under. Only files whose digest
            has been taken from the published bytes are listed.
    """

    read: Callable[[Request], Iterable[Example]]
    home: str
    licence: str
    credit: str
    splits: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()
    has_peers: bool = False
    takes_documents: bool = False
    files: Mapping[str, RemoteFile] = field(default_factory=dict)


def _built_in(read: Callable[[Request], Iterable[Example]]) -> Entry:
    return Entry(read, BUILT_IN, "Apache-2.0", "model-written and model-labelled", has_peers=True)


def _nist(year: int, *variants: str) -> Entry:
    duc, tac = "https://www-nlpir.nist.gov/projects/duc/data.html", "https://tac.nist.gov/data/"
    return Entry(
        partial(nist.read, year),
        duc if year < 2008 else tac,
        "by agreement with NIST",
        "NIST and its assessors",
        variants=variants,
        has_peers=True,
    )


_RAW = "https://raw.githubusercontent.com"
_QMSUM = f"{_RAW}/Yale-LILY/QMSum/83d7768c1f2b4dfeb091385d3dc7e239b8e5bb7e/data/ALL/jsonl"
_SQUALITY = f"{_RAW}/nyu-mll/SQuALITY/dc08d4f574639d773bc64ef3ab3527043108fb4e/data/v1-3/txt"
_TDQFS = f"{_RAW}/talbaumel/talbaumel.github.io/737cea7/TD-QFS/files"
_EXPORTED = Entry(
    exported.read,
    "https://github.com/ramakanth-pasunuru/QmdsCnnIr",
    "see the publisher",
    "Pasunuru et al. (2021)",
    splits=SPLITS,
)

ENTRIES = {
    "demo": _built_in(demo.read),
    "rag_demo": _built_in(rag_demo.read),
    "tdqfs": Entry(
        tdqfs.read,
        "https://talbaumel.github.io/TD-QFS/files/TD-QFS.zip",
        "none stated; the documents belong to health web sites",
        "Baumel, Cohen and Elhadad (2016)",
        files={
            "TD-QFS.zip": RemoteFile(
                f"{_TDQFS}/TD-QFS.zip",
                "d21d53bd822b6c8010b913f6b31884533325459af17f6c108c465707676b091d",
                686_316,
            )
        },
    ),
    "qmsum": Entry(
        qmsum.read,
        "https://github.com/Yale-LILY/QMSum",
        "MIT",
        "Zhong et al. (2021)",
        splits=SPLITS,
        variants=("transcript", "gold_spans", "published"),
        files={
            "val.jsonl": RemoteFile(
                f"{_QMSUM}/val.jsonl",
                "fc7444e241bdbe6997c01720d07f1a58b7357284acb73f909766e5a4700db49f",
                2_714_748,
            ),
            "test.jsonl": RemoteFile(
                f"{_QMSUM}/test.jsonl",
                "6bcd428211260ad2efae3af76cbaf6a7f5ae4bb5e1e59c45a4b8e89539cb9208",
                2_746_108,
            ),
        },
    ),
    "squality": Entry(
        squality.read,
        "https://github.com/nyu-mll/SQuALITY",
        "CC BY 4.0; the stories are under the Project Gutenberg licence",
        "Wang, Pang, Chen, Phang and Bowman (2022)",
        splits=SPLITS,
        has_peers=True,
        files={
            "train.jsonl": RemoteFile(
                f"{_SQUALITY}/train.jsonl",
                "7d36b79a8fa42ee4b7203a83ab4816ff2b413d927938e3445d973d6918251832",
                2_892_091,
            ),
            "dev.jsonl": RemoteFile(
                f"{_SQUALITY}/dev.jsonl",
                "e9cbb1daff74b70a6cd15641ba2f602a925761759200a17c9225aca90018a42b",
                1_474_020,
            ),
            "test.jsonl": RemoteFile(
                f"{_SQUALITY}/test.jsonl",
                "5a485f30edebd16367427997ae82fac47bcd9ada9e7755c70a7d6569c0668c9c",
                3_039_248,
            ),
        },
    ),
    "mediqa_mas": Entry(
        mediqa.read,
        "https://github.com/abachaa/MEDIQA2021",
        "CC BY 4.0",
        "Ben Abacha et al. (2021)",
        splits=mediqa.SPLITS,
        variants=(*mediqa.KINDS, "both"),
    ),
    "summeval": Entry(
        summeval.read,
        "https://github.com/Yale-LILY/SummEval",
        "MIT; the articles belong to CNN and the Daily Mail",
        "Fabbri et al. (2021)",
        has_peers=True,
    ),
    "realsumm": Entry(
        realsumm.read,
        "https://github.com/neulab/REALSumm",
        "CC BY 4.0; the articles belong to CNN and the Daily Mail",
        "Bhandari et al. (2020)",
        variants=("clean", "published"),
        has_peers=True,
    ),
    "summhay": Entry(
        summhay.read,
        "https://github.com/salesforce/summary-of-a-haystack",
        "Apache-2.0",
        "Laban, Fabbri, Xiong and Wu (2024)",
        has_peers=True,
    ),
    "mslr": Entry(
        mslr.read,
        "https://github.com/allenai/mslr-annotated-dataset",
        "Apache-2.0; the conclusions belong to Cochrane",
        "Wang et al. (2023)",
        has_peers=True,
    ),
    "aquamuse": Entry(
        aquamuse.read,
        "https://github.com/google-research-datasets/aquamuse",
        "none stated",
        "Kulkarni et al. (2020)",
        splits=SPLITS,
        variants=aquamuse.KINDS,
        takes_documents=True,
    ),
    "qmdscnn": _EXPORTED,
    "qmdsir": _EXPORTED,
    "sacrerouge": Entry(
        sacrerouge.read,
        "https://github.com/danieldeutsch/sacrerouge",
        "that of the converted set",
        "the converted set's authors",
        variants=("all", "a", "b", "c"),
        has_peers=True,
    ),
    "duc2005": _nist(2005),
    "duc2006": _nist(2006),
    "duc2007": _nist(2007, "main", "update", "update_a", "update_b", "update_c"),
    **{f"tac{year}": _nist(year, "both", "a", "b") for year in (2008, 2009, 2010)},
}
