"""The bert-score package."""

import warnings
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import numpy as np
from typing_extensions import override

from qmds_metrics.arrays import Floats
from qmds_metrics.batch import Batch
from qmds_metrics.corpus import Corpus
from qmds_metrics.errors import require
from qmds_metrics.models.checkpoint import names_kernel
from qmds_metrics.models.hub import full_name
from qmds_metrics.models.model import quiet_transformers
from qmds_metrics.semantic.bertscore import BertScore
from qmds_reference.originals.original import NoOriginalError, Original

_TOLERANCES = {"float32": 1e-5, "bfloat16": 2e-3, "int8": 0.015}
_CUTS_LONG_TEXT = "bert-score cuts text at the model's window, so ours has long=truncate here."
_READS_SPECIAL_TOKENS = (
    "bert-score reads a literal [SEP] as a special token, so ours has special_tokens=special here."
)
_DROPS_THE_SPACE = (
    "Under transformers 5, bert-score drops the space that it used to put before RoBERTa's text, "
    "so ours has prefix_space=false here. Published scores have the space, as our default does."
)


class PackageBertScore(Original):
    """bert-score's own scorer, on the files of our model."""

    package = "bert-score"
    ours: BertScore
    idf_texts: tuple[str, ...] = ()

    @override
    def fit(self, corpus: Corpus) -> Self:
        chunks = corpus.references(self.preparation) if self.ours.idf else ()
        return self.with_state(idf_texts=tuple(x for chunk in chunks for row in chunk for x in row))

    @override
    def statistics(self, batch: Batch) -> Floats:
        scorer = package_scorer(self.ours)
        # It warns on replacing its idf table, and of a read-only array in its baselines.
        with warnings.catch_warnings(action="ignore"):
            if self.ours.idf:
                scorer.compute_idf(list(self.idf_texts))
            scores = scorer.score(batch.summaries, list(map(list, batch.references)))
        return np.column_stack([column.numpy() for column in scores])


@lru_cache(maxsize=1)
def package_scorer(metric: BertScore) -> Any:
    """Return a `BERTScorer` set up like `metric`, in float32."""
    package = require("bert_score", extra="verify")
    baselines = Path(package.__path__[0]) / "rescale_baseline" / metric.language
    by_model = {
        full_name(path.relative_to(baselines).as_posix().removesuffix(".tsv")): str(path)
        for path in (baselines.rglob("*.tsv") if metric.rescale else ())
    }
    with quiet_transformers():
        return package.BERTScorer(
            model_type=str(metric.checkpoints["model"].folder),
            num_layers=metric.encoder.layers[0],
            idf=metric.idf,
            nthreads=0,
            device=metric.encoder.model.device,
            lang=metric.language,
            rescale_with_baseline=metric.rescale,
            baseline_path=by_model.get(metric.model),
        )


def original(metric: BertScore) -> Original:
    """Return bert-score, and the nearest configuration of ours that it can compute."""
    for name in filter(metric.is_set, ("baseline", "references", "idf_table")):
        raise NoOriginalError(metric, f"bert-score has no option like {name}")
    require("bert_score", extra="verify")
    if names_kernel(metric.checkpoints["model"].folder):
        raise NoOriginalError(metric, "bert-score would download a kernel that the model names")
    ours = metric.with_options(long="truncate", special_tokens="special")
    remarks = [_CUTS_LONG_TEXT] * (metric.long != "truncate")
    remarks += [_READS_SPECIAL_TOKENS] * (metric.special_tokens != "special")
    if metric.adds_space and not version("transformers").startswith("4."):
        ours = ours.with_options(prefix_space=False)
        remarks.append(_DROPS_THE_SPACE)
    # Rescaling stretches the differences too.
    tolerance = _TOLERANCES[metric.precision] / (1 - max(metric.zero_point))
    pinned = ours.with_state(
        pins={name: pin for name, pin in metric.pins.items() if name in metric.heads}
    )
    return PackageBertScore(ours=pinned, tolerance=tolerance, remarks=tuple(remarks))
