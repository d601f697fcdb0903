"""Lays out the overview: the survey's tables and figures, and two analyses of our own."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, count

from qmds_eval.report.html import HeatMap, Shade
from qmds_eval.report.style import Style
from qmds_eval.report.table import Cell, Table, number, percent
from qmds_eval.research.study.conclusions import CONTRADICTED, NOT_TESTABLE, SUPPORTED, Finding
from qmds_eval.research.study.outcome import marks_note, percent_note, score_folder, with_sample
from qmds_eval.research.study.overview.agreement import (
    LEAST_SYSTEMS,
    Taus,
    kendall_taus,
    mean_taus,
    with_other_metrics,
)
from qmds_eval.research.study.overview.document import Block, Links, Section, Text
from qmds_eval.research.study.overview.figures import bar_figure
from qmds_eval.research.study.overview.record import SetRecord

FIGURE_PREFIX = "overview-"

_SURVEY = "Roy and Kundu (2023)"
# Each section's title, what it repeats of the survey, and the data sets in each of its figures.
_SURVEY_SECTIONS = (
    ("DUC", "Table 5 and Figure 9", [["duc2005", "duc2006", "duc2007"]]),
    ("TAC", "Table 6 and Figure 10", [["tac2008", "tac2009", "tac2010"]]),
    ("TD-QFS and QMSum", "Table 7 and Figures 11 and 12", [["tdqfs"], ["qmsum"]]),
)
_SURVEY_SETS = [name for *_, figures in _SURVEY_SECTIONS for name in chain(*figures)]
_AGREEMENT = {True: "(scores agree)", False: "(scores disagree)", None: ""}


def contents(records: Sequence[SetRecord], unscored: Sequence[str], style: Style) -> list[Section]:
    """Return the sections that have something to show. `unscored` names sets without a record."""
    records = sorted(records, key=lambda x: [*_SURVEY_SETS, x.name].index(x.name))
    sections = [
        Section("Data sets", list(_data_sets(records, unscored))),
        Section("Conclusions", list(_conclusions(records))),
        *_score_sections(records, style),
        Section("Agreement between metrics", list(_agreement(records))),
        Section("Signatures", list(_signatures(records))),
    ]
    return [section for section in sections if section.blocks]


def _data_sets(records: Sequence[SetRecord], unscored: Sequence[str]) -> Iterator[Block]:
    def written(value: float | str) -> str:
        return value if isinstance(value, str) else f"{value:,.1f}".removesuffix(".0")

    rows = [[x.name, *map(written, x.statistics.values())] for x in records]
    note = f"As Table 3 of {_SURVEY}. Queries that share their group or documents are one topic."
    yield Table("The tested rows", ["data set", *records[0].statistics], rows, [note])
    if unscored:
        yield Text(f"Not shown, until the study is run on them again: {', '.join(unscored)}.")
    yield Links(
        {
            with_sample(f"Report on {x.name}", size): f"{score_folder(x.name, size)}/report.html"
            for x in records
            for size in sorted({each.sample or 0 for each in x.columns.values()})
        }
    )


def _conclusions(records: Sequence[SetRecord]) -> Iterator[Block]:
    def cell(finding: Finding | None) -> Cell:
        if not finding:
            return Cell("")
        decided = finding.verdict in (SUPPORTED, CONTRADICTED)
        detail = "" if decided else _AGREEMENT[finding.scores_agree]
        return Cell(finding.verdict, detail, bold=decided)

    rows, texts = [], []
    for place, conclusion in enumerate(dict.fromkeys(x for r in records for x in r.findings), 1):
        title = f"{place}. {conclusion.title}"
        found = {record.name: record.findings.get(conclusion) for record in records}
        cells = (
            map(cell, found.values())
            if any(found.values())
            else (Cell(NOT_TESTABLE, "(about other sets)") for _ in found)
        )
        rows.append([Cell(title), *cells])
        points = [f"{name}: {x.verdict}. {x.explanation}" for name, x in found.items() if x]
        if absent := [name for name in conclusion.datasets if name not in found]:
            points.append(f"{', '.join(absent)}: {NOT_TESTABLE}. The study has no such set.")
        texts.append(Text(conclusion.claim, points, f"{title}."))
    if not rows:
        return
    notes = [
        "A conclusion says that some systems beat others in some columns. Each such comparison has "
        f"a paired permutation test at {percent(records[0].alpha)}, with Holm's correction over "
        "those of one conclusion on one set.",
        "Supported: the significant differences alone make it true. Contradicted: they alone make "
        "it false. Not testable: topics, systems or scores are too few for it to be supported, "
        "which does not refute it. Where the tests decide nothing, the brackets say whether "
        "the untested scores agree with it. A blank means that it is about other sets.",
    ]
    yield Table("What the tests say", ["conclusion", *(x.name for x in records)], rows, notes)
    yield from texts


def _score_sections(records: Sequence[SetRecord], style: Style) -> Iterator[Section]:
    by_name, numbers = {record.name: record for record in records}, count(1)
    others = [[name] for name in by_name if name not in _SURVEY_SETS]
    last = "Other data sets" if len(others) < len(records) else "Scores"
    for title, original, figures in (*_SURVEY_SECTIONS, (last, "", others)):
        groups = [own for names in figures if (own := [by_name[x] for x in names if x in by_name])]
        blocks: list[Block] = [Text(f"As {original} of {_SURVEY}.")] if groups and original else []
        blocks += [_scores(record, style) for record in chain(*groups)]
        blocks += [bar_figure(f"{FIGURE_PREFIX}{next(numbers)}", own, style) for own in groups]
        yield Section(title, blocks)


def _scores(record: SetRecord, style: Style) -> Table:
    rows: list[list[Cell | str]] = [["words", *(f"{x:.0f}" for x in record.words.values())]]
    for name, column in record.columns.items():
        scaled = style.where(column.share)
        cells = [
            Cell(
                scaled.number(column.scores[system][0]),
                mark=column.marks.get(system, ""),
                bold=system in column.leaders,
            )
            for system in record.words
        ]
        rows.append([with_sample(name, column.sample), *cells])
    notes = ["Bold marks the best score."]
    notes += [f"{x} is an upper bound, and never in bold." for x in _in_role(record, "upper bound")]
    notes += [marks_note(x, record.alpha, "row") for x in _in_role(record, "baseline")]
    if lower := [name for name, x in record.columns.items() if x.higher_is_better is False]:
        notes.append(f"Lower is better for {', '.join(lower)}.")
    if style.percent:
        notes.append(percent_note({name: x.share for name, x in record.columns.items()}))
    return Table(record.name, ["metric", *record.words], rows, [" ".join(notes), *record.cautions])


def _in_role(record: SetRecord, role: str) -> list[str]:
    return [system for system, own in record.roles.items() if own == role]


def _agreement(records: Sequence[SetRecord]) -> Iterator[Block]:
    by_set = {x.name: taus for x in records if (taus := kendall_taus(x))}
    if not (records := [x for x in records if x.name in by_set]):
        return
    yield Text(
        "Kendall's tau compares the rankings of the systems by two columns: 1 is the same order, "
        "and -1 the reverse. Upper bounds are left out, and so is a set with fewer than "
        f"{LEAST_SYSTEMS} other systems. A ranking from a small sample is noisy, which lowers its "
        "agreement. These figures describe this study's systems only, and are not tested. The "
        "overall figure is the mean of the sets' figures."
    )
    parts = [(x.name, by_set[x.name], [x]) for x in records]
    if records[1:]:
        parts.insert(0, ("overall", mean_taus(by_set.values()), records))
    metric_of = {name: x.metric for record in records for name, x in record.columns.items()}
    means = [with_other_metrics(taus, metric_of) for _, taus, _ in parts]
    rows = [
        [
            _label(column, records),
            *(number(own[column], digits=2) if column in own else "" for own in means),
        ]
        for column in sorted(means[0], key=lambda column: -means[0][column])
    ]
    if rows:
        note = "Each other metric counts once, however many columns it has."
        header = ["column", *(name for name, _, _ in parts)]
        yield Table("Each column's mean tau with the other metrics", header, rows, [note])
    for name, taus, own in parts:
        yield _matrix(f"Kendall's tau: {name}", taus, own)


def _label(column: str, records: Sequence[SetRecord]) -> str:
    """Name a column, with the sizes of its samples in some sets."""
    sizes = {x.name: x.columns[column].sample for x in records if column in x.columns}
    if not (sampled := {name: size for name, size in sizes.items() if size}):
        return column
    ends = dict.fromkeys(f"{end(sampled.values()):,}" for end in (min, max))
    where = "" if sampled == sizes else f" in {', '.join(sampled)}"
    return f"{column} (sample of {' to '.join(ends)}{where})"


def _matrix(title: str, taus: Taus, records: Sequence[SetRecord]) -> HeatMap:
    def shade(tau: float | None) -> Shade:
        text = number(math.nan if tau is None else tau, digits=2)
        return Shade(text, value=round(tau or 0, 3))

    rows = {
        _label(down, records): [
            shade(taus[down].get(across)) if column < row else Shade()
            for column, across in enumerate(taus)
        ]
        for row, down in enumerate(taus)
    }
    return HeatMap(title, list(taus), rows)


def _signatures(records: Sequence[SetRecord]) -> Iterator[Block]:
    users: dict[str, dict[str, list[str]]] = {}
    for record in records:
        for key, signature in record.signatures.items():
            users.setdefault(key, {}).setdefault(signature, []).append(record.name)
    points = [
        f"{', '.join(names)}: {signature}" if len(own) > 1 else signature
        for own in users.values()
        for signature, names in own.items()
    ]
    yield Text("How the scores were made. A signature that differs by set names its sets.", points)
