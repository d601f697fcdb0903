"""Users' names and text on their way into messages."""

import re
from collections.abc import Iterable, Sequence

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SHOWN = 5


def printable(text: str) -> str:
    """Spell out escape codes, direction overrides and other controls; keep tabs and newlines."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def abridge(items: Sequence[str], separator: str = ", ") -> str:
    """List the first few items and count the rest."""
    rest = f" and {len(items) - _SHOWN:,} more" if len(items) > _SHOWN else ""
    return separator.join(items[:_SHOWN]) + rest


def names(given: str | Iterable[str] | None) -> tuple[str, ...]:
    """Accept one name, several or none."""
    if given is None:
        return ()
    # NumPy's strings would show as np.str_('...') in messages.
    return tuple(dict.fromkeys(map(str, [given] if isinstance(given, str) else given)))
