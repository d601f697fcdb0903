"""What differs from year to year, and the ids that join a year's files."""

import re
from dataclasses import dataclass

_SET_NAME = re.compile(r"(D\d{3,4})[A-Z]?(-[A-C])?", re.IGNORECASE)


@dataclass(frozen=True)
class Campaign:
    """One year's task, or the part of it that was asked for."""

    year: int
    variant: str | None = None

    @property
    def name(self) -> str:
        """Such as `DUC 2006`."""
        return f"{'DUC' if self.year < 2008 else 'TAC'} {self.year}"

    @property
    def is_update(self) -> bool:
        """Whether a topic has several document sets, each later than the one before."""
        return self.year >= 2008 or (self.variant or "").startswith("update")

    @property
    def sets(self) -> tuple[str, ...]:
        """The endings of the ids of a topic's document sets."""
        if not self.is_update:
            return ("",)
        letter = (self.variant or "").removeprefix("update_")
        if letter in ("a", "b", "c"):
            return (f"-{letter.upper()}",)
        return ("-A", "-B", "-C") if self.year == 2007 else ("-A", "-B")

    @property
    def word_limit(self) -> int:
        """How long a summary could be."""
        return 100 if self.is_update else 250

    def topic_id(self, name: str) -> str | None:
        """Return `D0699` for `D0699Z` or `d0699-A`, and `None` for another year's topic."""
        match = _SET_NAME.fullmatch(name)
        digits = r"\d{3}" if self.year == 2005 else rf"{self.year % 100:02}\d\d"
        return match[1].upper() if match and re.fullmatch(digits, match[1][1:]) else None

    def set_id(self, name: str) -> str | None:
        """Return `D0899-A` for `D0899Z-A`, and `None` for a set that is not part of this task."""
        topic, (_, dash, letter) = self.topic_id(name), name.upper().partition("-")
        return topic + dash + letter if topic and dash + letter in self.sets else None


def is_set_name(name: str) -> bool:
    """Say whether a name is a topic's or a set's, of any year."""
    return bool(_SET_NAME.fullmatch(name))


def author_id(name: str) -> str:
    """Return a human's letter or a system's number, so that `01` and `1` are the same."""
    return name.upper().lstrip("0") or "0"
