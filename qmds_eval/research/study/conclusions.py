"""Claims that some systems beat others, and whether a data set's scores bear them out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import product
from typing import Any, NamedTuple

from qmds_eval.analysis.compare.differences import pair_systems, resamples_for, tested
from qmds_eval.analysis.scoreboard import Scoreboard
from qmds_eval.common.text import abridge
from qmds_eval.report.table import counted
from qmds_eval.results.properties import GROUP
from qmds_eval.stats.significance import holm
from qmds_metrics.errors import InputError, unknown

SUPPORTED, CONTRADICTED = "supported", "contradicted"
NOT_SIGNIFICANT, NOT_TESTABLE = "not significant", "not testable"

_TEXTS = ("title", "claim")
_PARTS = ("columns", "pairs")

Key = tuple[str, str, str]
"""A column, the system that is said to be better in it, and the other system."""


@dataclass(frozen=True)
class Conclusion:
    """The claim that each of `better` beats each of `than` in each of `columns`.

    Attributes:
        title: A few words that name it.
        claim: The claim in words.
        datasets: The sets that it is about; all sets, if empty.
        most: With `columns` or `pairs`, it need hold for only more than half of those.
    """

    title: str
    claim: str
    better: tuple[str, ...]
    than: tuple[str, ...]
    columns: tuple[str, ...]
    datasets: tuple[str, ...] = ()
    most: tuple[str, ...] = ()

    @property
    def comparisons(self) -> list[Key]:
        """Every comparison that the claim is made of."""
        return list(product(self.columns, self.better, self.than))

    def holds(self, won: Callable[[Key], bool]) -> bool:
        """Say whether the claim is true, given which comparisons are won."""

        def enough(part: str, outcomes: list[bool]) -> bool:
            return 2 * sum(outcomes) > len(outcomes) if part in self.most else all(outcomes)

        pairs = list(product(self.better, self.than))
        by_column = [enough("pairs", [won((x, *pair)) for pair in pairs]) for x in self.columns]
        return enough("columns", by_column)


def read_conclusion(given: Any) -> Conclusion:
    """Check a conclusion as a file of settings has it."""
    if not isinstance(given, Mapping):
        raise InputError(f"A conclusion is a table of settings, not {given!r}.")
    known = [each.name for each in fields(Conclusion)]
    for key, value in given.items():
        if key not in known:
            raise unknown("key of a conclusion", str(key), known)
        texts = [value] if key in _TEXTS else value
        if not (isinstance(texts, list) and all(isinstance(each, str) for each in texts)):
            kind = "a text" if key in _TEXTS else "a list of names"
            raise InputError(f"A conclusion's {key} must be {kind}, not {value!r}.")
    if lacking := [key for key in (*_TEXTS, "better", "than", "columns") if not given.get(key)]:
        raise InputError(f"A conclusion lacks {', '.join(lacking)}.")
    for part in set(given.get("most", ())).difference(_PARTS):
        raise unknown("value of most", part, _PARTS)
    if both := set(given["better"]) & set(given["than"]):
        raise InputError(f"A conclusion says that {min(both)} is better than itself.")
    lists = {key: tuple(dict.fromkeys(x)) for key, x in given.items() if key not in _TEXTS}
    return Conclusion(given["title"], given["claim"], **lists)


class Finding(NamedTuple):
    """What one data set says of a conclusion.

    Attributes:
        verdict: `supported`, `contradicted`, `not significant` or `not testable`.
        scores_agree: Whether the scores themselves, untested, make the claim true. It is `None`
            if that depends on scores that the study lacks.
        explanation: The evidence, in sentences.
    """

    verdict: str
    scores_agree: bool | None
    explanation: str


class _Test(NamedTuple):
    """One comparison. `lead` is above 0 if the system that is said to be better has the lead."""

    lead: float
    p: float
    units: int


def findings(
    conclusions: Sequence[Conclusion],
    dataset: str,
    boards: Mapping[str, Scoreboard],
    samples: Mapping[str, int],
) -> list[Finding | None]:
    """Test each conclusion that is about a set. `boards` and `samples` are by column."""
    relevant = [each for each in conclusions if not each.datasets or dataset in each.datasets]
    wanted = {key for each in relevant for key in each.comparisons}
    family = max((len(each.comparisons) for each in relevant), default=0)
    tests: dict[Key, _Test] = {}
    for board in dict.fromkeys(boards.values()):
        tests |= _tests(board, wanted, family)
    return [_judge(x, tests, boards, samples) if x in relevant else None for x in conclusions]


def _tests(board: Scoreboard, wanted: Iterable[Key], family: int) -> dict[Key, _Test]:
    result = board.result
    keys = [key for key in wanted if key[0] in result and result.system_rows.keys() >= {*key[1:]}]
    if not keys or len(set(result.ids)) < 2:
        return {}
    resampling = replace(board.resampling, resamples=resamples_for(board.resampling, family))
    own = Scoreboard(result, resampling, sorted({column for column, _, _ in keys}))
    pairs = {frozenset(key[1:]) for key in keys}
    pairings = pair_systems(own.inputs, None, shared_ids=False)
    chosen = [each for each in pairings if {each.system, each.baseline} in pairs]
    tests = {}
    for differences in tested(own, chosen, "permutation"):
        for x in (each for each in differences if each.n):
            lead = -x.delta if result.columns[x.column].higher_is_better is False else x.delta
            units = board.estimates[x.system][x.column].units
            tests[x.column, x.system, x.baseline] = _Test(lead, x.p, units)
            tests[x.column, x.baseline, x.system] = _Test(-lead, x.p, units)
    return tests


def _judge(
    conclusion: Conclusion,
    tests: Mapping[Key, _Test],
    boards: Mapping[str, Scoreboard],
    samples: Mapping[str, int],
) -> Finding:
    own = {key: tests[key] for key in conclusion.comparisons if key in tests}
    board = next(iter(boards.values()))

    def significant(p_values: list[float]) -> set[Key]:
        adjusted = zip(own, holm(p_values), strict=True)
        return {key for key, p in adjusted if p <= board.resampling.alpha}

    ahead = {key for key, test in own.items() if test.lead > 0}
    found = significant([test.p for test in own.values()])
    won, lost = found & ahead, found - ahead
    # With n units, a permutation test gives no p-value below 2 / 2**n.
    possible = significant([0.5 ** (test.units - 1) for test in own.values()])
    if conclusion.holds(won.__contains__):
        verdict = SUPPORTED
    elif not conclusion.holds(lambda key: key not in lost):
        verdict = CONTRADICTED
    else:
        verdict = NOT_SIGNIFICANT if conclusion.holds(possible.__contains__) else NOT_TESTABLE
    agree: bool | None = conclusion.holds(ahead.__contains__)
    if not agree and conclusion.holds(lambda key: key in ahead or key not in own):
        agree = None

    sentences = []
    if own:
        sentences.append(
            f"It has {len(ahead):,} of {counted(len(own), 'comparison')} in its favour."
        )
    if possible:
        sentences.append(f"Significant: {len(won):,} for it, and {len(lost):,} against.")
    topics = len(set(board.result.row_values(GROUP)))
    by_query = any(test.units > topics for test in own.values())
    if by_query:
        only = f"the {counted(topics, 'topic')} tested"
        sentences.append(f"Single queries are resampled, so this holds only for {only}.")
    if weak := own.keys() - possible:
        where = f" in {abridge(sorted({key[0] for key in weak}))}" if possible else ""
        units = counted(max(own[key].units for key in weak), "input" if by_query else "topic")
        sentences.append(
            f"With only {units}, no difference{where} can be significant. That is no evidence "
            "against the claim."
        )
    absent = [x for x in conclusion.better + conclusion.than if x not in board.result.system_rows]
    absent += [x for x in conclusion.columns if x not in boards or samples.get(x) == 1]
    if len(own) < len(conclusion.comparisons):
        sentences.append(f"There are no scores to test for {abridge(absent) or 'some of it'}.")
    if sampled := [f"{x} on {samples[x]:,}" for x in conclusion.columns if x in samples]:
        sentences.append(f"Scored on a sample of the inputs: {', '.join(sampled)}.")
    return Finding(verdict, agree, " ".join(sentences))
