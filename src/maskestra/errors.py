"""The one exception for a user's mistake, and users' text in messages."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice


class InputError(ValueError):
    """Bad input. The message says what is wrong, where, and what to do."""


@contextmanager
def foreign(problem: str) -> Iterator[None]:
    """Turn whatever a library's parser raises at a damaged file into an `InputError`."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"{problem} ({reason}).") from None


def listed(names: Iterable[object], most: int = 20) -> str:
    """Names for a message, cut short if they are many or long."""
    shown = [_shortened(str(name)) for name in islice(names, most + 1)]
    if len(shown) > most:
        shown[most] = "..."
    return ", ".join(shown) or "none"


def _shortened(name: str) -> str:
    return name if len(name) <= 60 else f"{name[:60]}..."


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as "1 label" or "1,200 labels"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def printable(text: object) -> str:
    """The text without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", str(text))
