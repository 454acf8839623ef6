"""The one exception for a user's mistake."""

from collections.abc import Iterable
from itertools import islice


class InputError(ValueError):
    """Bad input. The message says what is wrong, where, and what to do."""


def listed(names: Iterable[object], most: int = 20) -> str:
    """Names for a message, cut short if there are many."""
    shown = [str(name)[:60] for name in islice(names, most + 1)]
    return ", ".join(shown[:most] + ["..."] * (len(shown) > most)) or "none"
