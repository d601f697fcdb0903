"""Longest common subsequences (LCS): plain, and weighted so that a run of k words is `weights[k]`.

The plain one is bit-parallel, over 64 reference words at a time (Crochemore et al., 2001; Hyyrö,
2004): bit `i` of a column is 0 where reference word `i` lengthens the subsequence. Text `t` is
`tokens[starts[t]:starts[t + 1]]`, and pair `p` is the texts `summaries[p]` and `references[p]`.
"""

import numpy as np

from qmds_metrics.arrays import Flags, Floats, Integers
from qmds_metrics.kernels.jit import bit_length, inlined, kernel, leaf

_ONE = np.uint64(1)
_ALL = np.uint64(2**64 - 1)


@inlined
def _advance(column: np.uint64, matches: np.uint64, carry: bool) -> tuple[np.uint64, bool]:
    shared = column & matches
    partial = column + shared
    total = partial + np.uint64(carry)
    return total | (column - shared), bool((partial < column) | (total < partial))


@kernel
def lcs_lengths(
    tokens: Integers, starts: Integers, summaries: Integers, references: Integers, words: int
) -> Integers:
    """Return the length of each pair's longest common subsequence."""
    lengths = np.zeros(len(summaries), np.int64)
    masks = np.zeros(words, np.uint64)
    carries = np.empty(len(tokens), np.bool_)
    for pair in range(len(summaries)):
        summary = range(starts[summaries[pair]], starts[summaries[pair] + 1])
        begin, end = starts[references[pair]], starts[references[pair] + 1]
        for block in range(begin, end, 64):
            for position in range(block, min(block + 64, end)):
                masks[tokens[position]] |= _ONE << np.uint64(position - block)
            column = _ALL
            for position in summary:
                at = np.uint64(position)
                column, carries[at] = _advance(
                    column, masks[tokens[at]], carries[at] & (block > begin)
                )
            column = ~column
            while column:
                column &= column - _ONE
                lengths[pair] += 1
            for position in range(block, min(block + 64, end)):
                masks[tokens[position]] = 0
    return lengths


@kernel
def mark_union_lcs(
    tokens: Integers,
    sentences: Integers,
    firsts: Integers,
    summaries: Integers,
    references: Integers,
    words: int,
    marks: Flags,
) -> None:
    """Flag the reference words in an LCS of their sentence with any sentence of the summary.

    `marks` has a flag for each word of each pair's reference, pair after pair. Of several
    subsequences, the one taken is the one that ROUGE-1.5.5 and rouge-score trace back.
    """
    masks = np.zeros(words, np.uint64)
    carries = np.empty(len(tokens), np.bool_)
    # For each block and summary word, the reference words at which a trace upwards would stop.
    stops = np.empty(0, np.uint64)
    marked = 0
    for pair in range(len(summaries)):
        lines = range(firsts[summaries[pair]], firsts[summaries[pair] + 1])
        origin = sentences[lines.start]
        width = sentences[lines.stop] - origin
        for sentence in range(firsts[references[pair]], firsts[references[pair] + 1]):
            begin, end = sentences[sentence], sentences[sentence + 1]
            if len(stops) < (end - begin + 63) // 64 * width:
                stops = np.empty((end - begin + 63) // 64 * width, np.uint64)
            for block in range(begin, end, 64):
                for position in range(block, min(block + 64, end)):
                    masks[tokens[position]] |= _ONE << np.uint64(position - block)
                shift = (block - begin) // 64 * width - origin
                for line in lines:
                    column = _ALL
                    for position in range(sentences[line], sentences[line + 1]):
                        at = np.uint64(position)
                        matches = masks[tokens[at]]
                        column, carries[at] = _advance(
                            column, matches, carries[at] & (block > begin)
                        )
                        stops[np.uint64(shift + position)] = matches | ~column
                for position in range(block, min(block + 64, end)):
                    masks[tokens[position]] = 0

            for line in lines:
                position, first = sentences[line + 1] - 1, sentences[line]
                for block in range((end - begin - 1) // 64 * 64, -1, -64):
                    # The block's words that the trace has not yet passed.
                    allowed = _ALL >> np.uint64(max(64 + block + begin - end, 0))
                    shift = block // 64 * width - origin
                    while position >= first:
                        above = stops[np.uint64(shift + position)] & allowed
                        if not above:
                            break
                        top = bit_length(above) - 1
                        word = block + top
                        equal = tokens[np.uint64(begin + word)] == tokens[np.uint64(position)]
                        marks[np.uint64(marked + word)] |= equal
                        allowed = _ALL >> np.uint64(63 - top) >> np.uint64(equal)
                        position -= 1
            marked += end - begin


@kernel
def count_marked(
    tokens: Integers,
    sentences: Integers,
    firsts: Integers,
    references: Integers,
    marks: Flags,
    clip_starts: Integers,
    clip_texts: Integers,
    words: int,
    run_weights: Floats,
) -> tuple[Integers, Floats]:
    """Count each pair's marked words, using none more often than either text has it.

    `clip_texts[p]` names the two texts whose word counts clip the hits of pair `p`. The second
    result sums `run_weights` over runs of hits as ROUGE-1.5.5 does: a marked word that is clipped
    neither counts nor ends its run.
    """
    hits, weighted = np.zeros(len(references), np.int64), np.zeros(len(references))
    unused = np.zeros((2, words), np.int32)
    marked = 0
    for pair in range(len(references)):
        for side in range(2):
            text = clip_texts[pair, side]
            for position in range(clip_starts[text], clip_starts[text + 1]):
                unused[side, tokens[np.uint64(position)]] += 1
        for sentence in range(firsts[references[pair]], firsts[references[pair] + 1]):
            run, end = 0, sentences[sentence + 1]
            for position in range(sentences[sentence], end):
                word = tokens[np.uint64(position)]
                hit = marks[marked] & (unused[0, word] > 0) & (unused[1, word] > 0)
                unused[0, word] -= hit
                unused[1, word] -= hit
                hits[pair] += hit
                run, marked = run + hit, marked + 1
                if len(run_weights) and hit and (position + 1 == end or not marks[marked]):
                    weighted[pair] += run_weights[run]
                    run = 0
        for side in range(2):
            text = clip_texts[pair, side]
            for position in range(clip_starts[text], clip_starts[text + 1]):
                unused[side, tokens[np.uint64(position)]] = 0
    return hits, weighted


@kernel
def weighted_lcs(
    tokens: Integers, starts: Integers, summaries: Integers, references: Integers, weights: Floats
) -> Floats:
    """Return the weighted length for each pair of whole texts."""
    values = np.zeros(len(summaries))
    table, runs = np.empty(len(weights)), np.empty(len(weights), np.int64)
    no_trace = np.empty(0, np.uint64)
    for pair in range(len(summaries)):
        summary = tokens[starts[summaries[pair]] : starts[summaries[pair] + 1]]
        reference = tokens[starts[references[pair]] : starts[references[pair] + 1]]
        values[pair] = _fill(reference, summary, weights, table, runs, no_trace)
    return values


@kernel
def mark_union_weighted_lcs(
    tokens: Integers,
    sentences: Integers,
    firsts: Integers,
    summaries: Integers,
    references: Integers,
    weights: Floats,
    marks: Flags,
) -> None:
    """Flag reference words as `mark_union_lcs` does, but by the weighted subsequence."""
    table, runs = np.empty(len(weights)), np.empty(len(weights), np.int64)
    upwards = np.empty(0, np.uint64)
    marked = 0
    for pair in range(len(summaries)):
        for sentence in range(firsts[references[pair]], firsts[references[pair] + 1]):
            reference = tokens[sentences[sentence] : sentences[sentence + 1]]
            for line in range(firsts[summaries[pair]], firsts[summaries[pair] + 1]):
                summary = tokens[sentences[line] : sentences[line + 1]]
                blocks = len(summary) // 64 + 1
                if len(upwards) < len(reference) * blocks:
                    upwards = np.empty(len(reference) * blocks, np.uint64)
                _fill(reference, summary, weights, table, runs, upwards)
                row, column = len(reference) - 1, len(summary) - 1
                while row >= 0 and column >= 0:
                    if reference[row] == summary[column]:
                        marks[marked + row] = True
                        row, column = row - 1, column - 1
                    elif upwards[row * blocks + column // 64] >> np.uint64(column % 64) & _ONE:
                        row -= 1
                    else:
                        column -= 1
            marked += len(reference)


@leaf
def _fill(
    reference: Integers,
    summary: Integers,
    weights: Floats,
    table: Floats,
    runs: Integers,
    upwards: Integers,
) -> float:
    """Fill the table a row at a time. If `upwards` has room, keep a bit a cell for tracing back."""
    for column in range(len(summary)):
        table[column], runs[column] = 0.0, 0
    left, blocks = 0.0, len(summary) // 64 + 1
    for row in range(len(reference)):
        word, left, diagonal, run = reference[row], 0.0, 0.0, 0
        for block in range(blocks):
            bits = np.uint64(0)
            for column in range(
                np.uint64(block * 64), np.uint64(min(block * 64 + 64, len(summary)))
            ):
                above, run_above = table[column], runs[column]
                if word == summary[column]:
                    # The Perl script's order of operations, which decides its ties.
                    left, runs[column] = diagonal + weights[run + 1] - weights[run], run + 1
                else:
                    bits |= np.uint64(above >= left) << (column & np.uint64(63))
                    left, runs[column] = max(above, left), 0
                table[column], diagonal, run = left, above, run_above
            if len(upwards):
                upwards[row * blocks + block] = bits
    return left
