"""Finds the words in a buffer of code points, and numbers the distinct ones."""

import numpy as np

from qmds_metrics.arrays import Integers
from qmds_metrics.kernels.hashing import mix_bits, table_size
from qmds_metrics.kernels.jit import bit_count, inlined, kernel, leaf

# A character's role: between words, part of a word, or a word by itself.
GAP, PART, ALONE = 0, 1, 2
# BLEU's and chrF++'s roles that depend on the neighbours. The `resolve_` kernels replace them.
DIGIT, POINT, HYPHEN, PUNCTUATION = range(3, 7)

_ASCII = 128
_ZERO, _ONE, _BYTE, _LAST_BIT, _HASHED = map(np.uint64, (0, 1, 8, 63, 1 << 63))
_PACKED_LETTERS = np.uint64(7)
_HASH_PRIME = np.uint64(0xD6E8FEB86659FD93)


@kernel
def look_up(table: Integers, keys: Integers) -> Integers:
    """Return `table[keys]`, without NumPy's copy of the keys."""
    values = np.empty(len(keys), table.dtype)
    for index in range(len(keys)):
        values[index] = table[keys[index]]
    return values


@kernel
def find_non_ascii(characters: Integers) -> Integers:
    """Return the distinct code points beyond ASCII."""
    bits = np.zeros((len(characters) + 63) // 64, np.uint32)
    highest = np.uint32(0)
    for block in range(len(bits)):
        joined = np.uint32(0)
        for position in _positions(block, len(characters)):
            joined |= characters[position]
        bits[block], highest = joined, highest | joined
    seen = np.zeros(highest + 1, np.bool_)
    for block in range(len(bits)):
        if bits[block] >= _ASCII:
            for position in _positions(block, len(characters)):
                seen[characters[position]] = True
    return np.flatnonzero(seen[_ASCII:]) + _ASCII


@kernel
def find_words(roles: Integers) -> tuple[Integers, Integers]:
    """Return where each word begins and ends. The last character must be a gap."""
    # A bit for each character, as in simdjson: that avoids a mispredicted branch for each word.
    begins, ends = np.empty((2, (len(roles) + 63) // 64), np.uint64)
    last_part = last_in_word = _ZERO
    for block in range(len(begins)):
        parts = in_words = _ZERO
        for position in _positions(block, len(roles)):
            place = position & _LAST_BIT
            parts |= np.uint64(roles[position] == PART) << place
            in_words |= np.uint64(roles[position] != GAP) << place
        boundaries = ~(parts & (parts << _ONE | last_part))
        begins[block] = boundaries & in_words
        ends[block] = boundaries & (in_words << _ONE | last_in_word)
        last_part, last_in_word = parts >> _LAST_BIT, in_words >> _LAST_BIT
    return _set_bits(begins), _set_bits(ends)


@inlined
def _positions(block: int, length: int) -> range:
    """Return a block of 64 positions. Unsigned ones let the compiler vectorize a loop."""
    return range(np.uint64(64 * block), np.uint64(min(64 * block + 64, length)))


@inlined
def _set_bits(blocks: Integers) -> Integers:
    """Return the positions of the bits that are 1."""
    total = 0
    for bits in blocks:
        total += bit_count(bits)
    positions, found = np.empty(total, np.uint32), _ZERO
    for block, bits in enumerate(blocks):
        while bits:
            positions[found] = 64 * block + bit_count(~bits & (bits - _ONE))
            found += _ONE
            bits &= bits - _ONE
    return positions


@kernel
def number_words(
    characters: Integers, begins: Integers, ends: Integers
) -> tuple[Integers, Integers, Integers]:
    """Give equal words equal numbers, from 0.

    Returns the number of each word, and for each number its first occurrence and a 64-bit key that
    is the same in every batch.
    """
    numbers, firsts = np.empty(len(begins), np.uint32), np.empty(len(begins), np.uint32)
    keys = np.empty(len(begins), np.uint64)
    table = np.zeros(table_size(len(begins) // 2 + 1), np.uint32)
    mask, distinct = np.uint64(len(table) - 1), 0
    for word in range(len(begins)):
        begin, end = begins[word], ends[word]
        key = _short_key(characters, begin, end) or _key(characters, begin, end)
        slot = mix_bits(key) & mask
        while table[slot]:
            known = table[slot] - _ONE
            if keys[known] == key and (
                key < _HASHED or _same(characters, begins, ends, word, firsts[known])
            ):
                break
            slot = (slot + _ONE) & mask
        if not table[slot]:
            firsts[distinct], keys[distinct] = word, key
            distinct += 1
            table[slot] = distinct
        numbers[word] = table[slot] - 1
    return numbers, firsts[:distinct], keys[:distinct]


@leaf
def _key(characters: Integers, begin: int, end: int) -> np.uint64:
    """Return a short Latin-1 word itself, packed, or any other's hash with the top bit set."""
    packed = hashed = _ONE
    widest = np.uint64(0)
    for position in range(np.uint64(begin), np.uint64(end)):
        character = np.uint64(characters[position])
        packed, hashed = packed << _BYTE | character, (hashed ^ character) * _HASH_PRIME
        widest |= character
    return packed if (end - begin < 8) & (widest < 256) else hashed | _HASHED


@leaf
def _short_key(characters: Integers, begin: int, end: int) -> np.uint64:
    """Return `_key` for most short words, and otherwise 0.

    It always reads seven characters, since a loop of the word's own length is mispredicted.
    """
    length = np.uint64(end - begin)
    if length > _PACKED_LETTERS or end < _PACKED_LETTERS:
        return _ZERO
    packed = widest = _ZERO
    for offset in range(_PACKED_LETTERS):
        character = np.uint64(characters[end - _PACKED_LETTERS + offset])
        packed, widest = packed << _BYTE | character, widest | character
    top = _ONE << _BYTE * length
    return packed & (top - _ONE) | top if widest < 256 else _ZERO


@leaf
def _same(characters: Integers, begins: Integers, ends: Integers, word: int, other: int) -> bool:
    length = ends[word] - begins[word]
    same = length == ends[other] - begins[other]
    for offset in range(length * same):
        same &= characters[begins[word] + offset] == characters[begins[other] + offset]
    return bool(same)


@kernel
def copy_words(characters: Integers, begins: Integers, ends: Integers) -> tuple[Integers, Integers]:
    """Copy words into a new buffer, each followed by a line feed. Return it and their starts."""
    starts = np.zeros(len(begins) + 1, np.int64)
    for word in range(len(begins)):
        starts[word + 1] = starts[word] + ends[word] - begins[word] + 1
    copied = np.empty(starts[-1], np.uint32)
    for word in range(len(begins)):
        for offset in range(ends[word] - begins[word]):
            copied[starts[word] + offset] = characters[begins[word] + offset]
        copied[starts[word + 1] - 1] = 10
    return copied, starts


@kernel
def resolve_mteval_13a(roles: Integers) -> None:
    """Keep a period or comma only before a digit, and detach a hyphen after one.

    mteval's patterns consume the character before a mark, so in a run of marks every other one is
    passed over. That quirk is kept.
    """
    passed_over = after_digit = False
    for position in range(len(roles)):
        role = roles[position]
        if role == POINT:
            roles[position] = PART if passed_over and roles[position + 1] == DIGIT else ALONE
        elif role > ALONE:
            roles[position] = ALONE if role == HYPHEN and after_digit else PART
        after_digit = role == DIGIT
        passed_over = after_digit | ((role == POINT) & (not passed_over))


@kernel
def resolve_chrf_words(roles: Integers) -> None:
    """Detach one punctuation mark from a word's end or, failing that, from its start."""
    begin = 0
    for position in range(len(roles)):
        if roles[position] != GAP:
            continue
        if position > begin:
            edge = position - 1 if roles[position - 1] == PUNCTUATION else begin
            detached = roles[edge] == PUNCTUATION
            for inside in range(begin, position):
                roles[inside] = PART
            roles[edge] = ALONE if detached else PART
        begin = position + 1
