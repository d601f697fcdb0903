"""Lays out agreement and cost as tables: one of each for the classic sets and for the RAG sets."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from qmds_eval.report.table import UNDEFINED, Cell, Table, number, short_span
from qmds_eval.research.agreement.correlations import BASELINE, Agreement
from qmds_eval.research.agreement.scoring import applicable, every_metric
from qmds_eval.research.agreement.sets import JudgmentSet
from qmds_metrics.example import Example
from qmds_metrics.spec import parse_spec

_NOT_RUN = "not run"
_LEFT_OUT = "†"

Sets = Mapping[JudgmentSet, Sequence[Example]]


def agreement_tables(found: Sequence[Agreement], sets: Sets) -> Iterator[Table]:
    """Yield the tables, with a row even for a metric that was not run."""
    classic = {judged: rows for judged, rows in sets.items() if not judged.rag_file}
    rag = {judged: rows for judged, rows in sets.items() if judged.rag_file}
    for subject, some in (("Summaries", classic), ("RAG answers", rag)):
        if names := {judged.name for judged in some}:
            yield from _tables(subject, [each for each in found if each.dataset in names], some)


def _tables(subject: str, found: Sequence[Agreement], sets: Sets) -> Iterator[Table]:
    known = {metric.name: metric for metric in every_metric()}
    names = dict.fromkeys([BASELINE, *known, *(each.metric for each in found)])
    targets = [(judged, rating) for judged in sets for rating in judged.ratings]
    runs = {(each.metric, each.dataset): _cost(each) for each in found}
    cells = {(each.metric, each.column, each.dataset, each.rating): _cell(each) for each in found}

    def absence(name: str, judged: JudgmentSet) -> Cell:
        applies = name not in known or applicable(known[name], sets[judged])
        return Cell(_NOT_RUN if applies and (name, judged.name) not in runs else UNDEFINED)

    agreement: list[list[Cell | str]] = []
    costs: list[list[Cell | str]] = []
    for name in names:
        absent = {judged: absence(name, judged) for judged in sets}
        columns = dict.fromkeys(each.column for each in found if each.metric == name)
        for column in columns or [name]:
            row = (cells.get((name, column, s.name, rating), absent[s]) for s, rating in targets)
            agreement.append([_row_name(name, column), *row])
        if name != BASELINE:
            costs.append([name, *(runs.get((name, s.name), absent[s]) for s in sets)])
    header = ["column", *(_heading(judged, rating) for judged, rating in targets)]
    statistic = "Spearman's correlation"
    if any(judged.statistic == "auc" for judged in sets):
        statistic += " (or AUC)"
    title = f"{subject}: {statistic} with human judgments, with 95% intervals"
    yield Table(title, header, agreement, [*_notes(found, sets), *_precision_notes(found, sets)])
    title = f"{subject}: processor milliseconds for one summary, and the inputs scored"
    yield Table(title, ["metric", *(judged.title for judged in sets)], costs)


def _notes(found: Sequence[Agreement], sets: Sets) -> Iterator[str]:
    for level, how in (("summary", "Correlated within each input"), ("global", "Pooled")):
        if titles := [judged.title for judged in sets if judged.level == level]:
            yield f"{how}: {', '.join(titles)}."
    yield "Intervals resample the inputs, or the groups of inputs that share a source."
    if any(judged.statistic == "auc" for judged in sets):
        yield (
            "AUC is the chance that an answer rated 1 scores above one rated 0. Guessing gives "
            "0.5, and 0.3 is as good as 0.7 with lower scores taken as better."
        )
    yield (
        "The baselines are the number of words in a summary, and the share of them that are in "
        "its documents."
    )
    yield "A number above a value is the inputs scored, where that is not the whole set."
    yield "* The metric's weights were fitted on this set. Its page has cross-validated figures."
    if any(each.left_out for each in found):
        yield (
            f"{_LEFT_OUT} Summaries that lack what the metric needs, such as references, are left "
            "out. Compare the value only with others that have this mark."
        )
    yield f"{UNDEFINED}: the set lacks what the column needs."


def _precision_notes(found: Sequence[Agreement], sets: Sets) -> Iterator[str]:
    """Name the runs whose signatures have a lower precision than float32."""
    titles = {judged.name: judged.title for judged in sets}
    signatures = {(x.metric, x.dataset): x.signature for x in found if x.signature}
    runs: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (metric, dataset), signature in signatures.items():
        precision = parse_spec(signature).options.get("precision")
        if precision in {"int8", "bfloat16"}:
            runs[metric, precision].append(titles[dataset])
    for (metric, precision), where in runs.items():
        yield f"{metric} ran in {precision} on {', '.join(where)}."


def _heading(judged: JudgmentSet, rating: str) -> str:
    return f"{judged.title} {rating}{' (AUC)' if judged.statistic == 'auc' else ''}"


def _row_name(metric: str, column: str) -> str:
    # Both ROUGEs have a column named rouge1.f.
    return (
        f"{metric}: {column}" if metric in {"rouge155", BASELINE} and column != metric else column
    )


def _cell(found: Agreement) -> Cell:
    mark = ("" if found.whole else str(found.inputs)) + "*" * found.fitted
    mark += _LEFT_OUT if found.left_out else ""
    return Cell(number(found.value, digits=2), short_span(found.low, found.high, 2), mark)


def _cost(found: Agreement) -> Cell:
    return Cell(f"{float(f'{1000 * found.seconds:.2g}'):,g}", f"({found.inputs})")
