"""The one exception for a user's mistake, and users' text in messages."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice


class InputError(ValueError):
    """Bad input. The message says what is wrong, where, and what to do."""


@contextmanager
def foreign(problem: str) -> Iterator[None]:
    """Around a library's parser, which may raise anything at a damaged file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"{problem} ({reason}).") from None


def listed(names: Iterable[object], most: int = 20) -> str:
    """Names for a message, cut short if they are many or long."""
    shown = [name[:60] + "..." * (len(name) > 60) for name in map(str, islice(names, most + 1))]
    return ", ".join(shown[:most] + ["..."] * (len(shown) > most)) or "none"


def printable(text: object) -> str:
    """Without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", str(text))
