"""Many texts in one array of code points, which is what the kernels read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from qmds_metrics.arrays import Integers
from qmds_metrics.kernels.tokens import find_non_ascii, look_up

_ASCII = 128
_CODE_POINTS = 0x110000


@dataclass(frozen=True, eq=False)
class Strings:
    """Texts laid end to end, each followed by a line feed.

    Attributes:
        characters: The code points.
        starts: Where each text begins, and at last where the buffer ends.
        non_ascii: Every character beyond ASCII that may occur in the texts.
    """

    characters: Integers
    starts: Integers
    non_ascii: frozenset[str] = frozenset()

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Strings":
        """Pack texts."""
        joined = "\n".join([*texts, ""])
        # NumPy holds text as code points, and widens it faster than any codec does.
        characters = np.array([joined]).view(np.uint32)[: len(joined)]
        starts = np.fromiter(chain((-1,), map(len, texts)), np.int64, len(texts) + 1)
        non_ascii = () if joined.isascii() else find_non_ascii(characters).tolist()
        return cls(characters, (starts + 1).cumsum(), frozenset(map(chr, non_ascii)))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def unpack(self) -> list[str]:
        """Return the texts."""
        joined = self.characters.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
        lines = joined.split("\n")[:-1]
        if len(lines) == len(self):
            return lines
        return [joined[start : stop - 1] for start, stop in pairwise(self.starts.tolist())]

    def find_characters(self, unwanted: Callable[[str], bool]) -> dict[int, str]:
        """Return, by the index of each text that has any, its `unwanted` non-ASCII characters."""
        codes = [ord(character) for character in self.non_ascii if unwanted(character)]
        if not codes:
            return {}
        positions = np.flatnonzero(self.characters >= _ASCII)
        positions = positions[np.isin(self.characters[positions], codes)]
        texts = self.starts.searchsorted(positions, "right") - 1
        found: dict[int, str] = {}
        for key in np.unique(texts * _CODE_POINTS + self.characters[positions]).tolist():
            text, code = divmod(key, _CODE_POINTS)
            found[text] = found.get(text, "") + chr(code)
        return found


class CharacterMap:
    """A function from a character to a number, applied to whole buffers through a table.

    The table is filled as characters turn up, since filling all of Unicode would take a second.
    """

    def __init__(self, function: Callable[[str], int], dtype: type[np.integer] = np.uint8) -> None:
        self._function = function
        self._table = np.zeros(_CODE_POINTS, dtype)
        self._table[:_ASCII] = [function(chr(code)) for code in range(_ASCII)]
        self._known: frozenset[str] = frozenset()

    def __call__(self, strings: Strings) -> Integers:
        """Return the number for each character of the buffer."""
        # Threads may race here harmlessly: at worst an entry is written twice, with one value.
        if new := strings.non_ascii - self._known:
            for character in new:
                self._table[ord(character)] = self._function(character)
            self._known |= new
        return look_up(self._table, strings.characters)
