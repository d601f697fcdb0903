"""The folder that a study writes: a manifest, an overview, each data set, and work to resume."""

import json
import logging
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from qmds_eval.common.files import (
    KIND,
    check_header,
    make_folder,
    reading,
    to_json,
    write_json_lines,
    write_text,
)
from qmds_eval.inputs.rows import example_to_row
from qmds_eval.report.markup import to_latex, to_markdown
from qmds_eval.report.style import Style
from qmds_eval.research.study.evaluation import rows_of
from qmds_eval.research.study.generation import SystemRun, versions
from qmds_eval.research.study.journal import Journal
from qmds_eval.research.study.outcome import DatasetOutcome, score_folder
from qmds_eval.research.study.overview.files import overview_files, write_overview
from qmds_eval.research.study.overview.record import SetRecord, read_record
from qmds_eval.research.study.settings import Settings
from qmds_eval.research.study.topics import TopicSet, digest_of
from qmds_eval.results.saving import per_example_rows
from qmds_metrics.errors import ResourceError
from qmds_metrics.files import check_writable, file_digest
from qmds_reference.summarizers.documents import DocumentCache

FORMAT = 1

_CHARTS = ("chart.png", "chart.pdf")
_SCORE_FILES = ("results.json", "scores.jsonl", "report.html")
_RECORD = "overview.json"
_OUTCOME_FILES = (*_SCORE_FILES, _RECORD, "table.md", "table.tex", *_CHARTS)


class StudyFolder:
    """Opens a study's folder, or makes it. Data sets of earlier runs stay as they are.

    Opening it refuses any output of the named data sets that could not be written.

    Attributes:
        document_cache: Keeps the parses and sentence vectors of document sets here.
        score_cache: The folder for the scores of slow metrics.
    """

    def __init__(self, path: Path, datasets: Collection[str]) -> None:
        self._path, self._work = path, path / "_work"
        self._manifest: dict[str, Any] = {KIND: "study", "format": FORMAT, "datasets": {}}
        manifest = path / "manifest.json"
        if manifest.exists():
            with reading(str(manifest), "study"):
                stored = json.loads(manifest.read_bytes())
                check_header(stored, str(manifest), "study", FORMAT)
                self._manifest["datasets"].update(stored["datasets"])
        self.document_cache = DocumentCache(self._work / "prepared")
        self.score_cache = self._work / "scores"
        earlier = (path / name / _RECORD for name in self._manifest["datasets"].keys() - datasets)
        self._records = {x.parent.name: read_record(x) for x in earlier if x.exists()}
        _check_outputs(path, overview_files(path))
        for name in datasets:
            _check_outputs(self._work, [f"{name}.jsonl"])
            _check_outputs(path / name, ["summaries.jsonl", *_OUTCOME_FILES])
            for sample in _sample_folders(path / name):
                _check_outputs(sample, _SCORE_FILES)
        self._write_manifest()

    def journal(self, name: str) -> Journal:
        """Return the summaries of a data set that any run has made here."""
        return Journal(self._work / f"{name}.jsonl")

    def write_summaries(
        self, topics: TopicSet, runs: Sequence[SystemRun], settings: Settings
    ) -> None:
        """Replace a data set's summaries, and remove the scores and tables of the old ones."""
        folder = self._path / topics.name
        _remove(self._path, overview_files(self._path))
        _remove(folder, _OUTCOME_FILES)
        for sample in _sample_folders(folder):
            _remove(sample, _SCORE_FILES)
            with suppress(OSError):  # The user has put files of their own in it.
                sample.rmdir()
        # With the documents, each system's rows would be larger than the whole data set.
        rows = (example_to_row(replace(row, documents=())) for row in rows_of(topics, runs))
        write_json_lines(folder / "summaries.jsonl", rows)
        self._manifest["datasets"][topics.name] = {
            "versions": versions(),
            "preset": settings.preset,
            "seed": settings.seed,
            "test_rows": len(topics.test),
            "data_digest": digest_of(topics.test),
            "summaries_digest": file_digest(folder / "summaries.jsonl"),
            "systems": {run.summarizer.system: _describe(run) for run in runs},
        }
        self._write_manifest()

    def write_outcome(self, outcome: DatasetOutcome, style: Style) -> None:
        """Write a data set's scores, tables, report and chart."""
        folder, table = self._path / outcome.name, outcome.table(style)
        for size, board in outcome.boards.items():
            own = self._path / score_folder(outcome.name, size if size in outcome.samples else None)
            make_folder(own)
            write_json_lines(own / "scores.jsonl", per_example_rows(board.result))
            write_text(own / "results.json", to_json(board.to_dict()))
            shown = replace(board, only=[x for x in outcome.columns if x in board.result])
            write_text(own / "report.html", shown.render("html", **vars(style)))
        write_text(folder / "table.md", to_markdown(table))
        write_text(folder / "table.tex", "% Needs \\usepackage{booktabs}\n" + to_latex(table))
        self._manifest["datasets"][outcome.name] |= {
            "metrics": outcome.signatures,
            "samples": {
                key: {"inputs": size, "ids": list(dict.fromkeys(board.result.ids))}
                for size, board in outcome.samples.items()
                for key in board.result.metrics
            },
            "skipped_metrics": outcome.skipped,
        }
        self._write_manifest()
        try:
            for name in _CHARTS:
                outcome.plot(folder / name)
        except ResourceError as error:
            logging.getLogger("qmds_eval").warning("No chart was drawn. %s", error)

    def write_record(self, record: SetRecord) -> None:
        """Keep what the overview shows of a data set."""
        write_text(self._path / record.name / _RECORD, record.to_json())
        self._records[record.name] = record

    def write_overview(self, style: Style) -> None:
        """Write the tables and figures across all data sets, those of earlier runs included."""
        names = self._manifest["datasets"]
        if records := [self._records[name] for name in names if name in self._records]:
            write_overview(self._path, records, [x for x in names if x not in self._records], style)

    def _write_manifest(self) -> None:
        write_text(self._path / "manifest.json", to_json(self._manifest))


def _describe(run: SystemRun) -> dict[str, Any]:
    described = {
        "signature": run.signature,
        "upper_bound": run.summarizer.upper_bound,
        "failure": run.failure,
        "reused": run.reused,
        "seconds": round(run.seconds, 1),
    }
    if not run.summarizer.learns:
        return described
    folds = [
        {
            "test_groups": sorted({topic.group for topic in fold.test}),
            "training_rows": len(fold.training),
            "training_digest": digest_of(fold.training),
        }
        for fold in run.plan.folds
    ]
    return described | {"protocol": run.plan.protocol, "folds": folds}


def _sample_folders(folder: Path) -> list[Path]:
    return list(filter(Path.is_dir, folder.glob("sample-[0-9]*")))


def _remove(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)


def _check_outputs(folder: Path, names: Iterable[str]) -> None:
    make_folder(folder)
    for name in names:
        check_writable(folder / name)
