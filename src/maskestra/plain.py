"""Turn what numpy and pandas hand out into the plain values that JSON can hold."""

import sys
from collections.abc import Mapping
from datetime import date, time, timedelta
from typing import Any

import msgspec

from maskestra import limits
from maskestra.errors import InputError


def is_frame(value: object) -> bool:
    """Whether it is a pandas DataFrame. Whoever has one has already imported pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame)


def is_plain(value: object) -> bool:
    """Whether it can be written as JSON as it is. This is far quicker than a walk through it."""
    try:
        msgspec.json.encode(value)
    except (TypeError, ValueError, RecursionError):
        return False
    return True


def plain_value(value: Any, where: str, depth: int = 0) -> Any:
    """A copy with Python's own strings, numbers and lists, and None for whatever is missing.

    An object of an unknown kind is left as it is.
    """
    if depth > limits.NESTING:
        raise InputError(f"{where}: values are nested deeper than the limit of {limits.NESTING}.")
    if isinstance(value, str):
        return _plain_text(value, where)
    if isinstance(value, float):
        return float(value) if value == value else None  # NaN is not equal to itself
    if _is_missing(value):
        return None
    if isinstance(value, Mapping):
        return {
            plain_value(key, where, depth + 1): plain_value(item, where, depth + 1)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [plain_value(item, where, depth + 1) for item in value]
    if isinstance(value, date | time | timedelta):
        return str(value)
    if hasattr(value, "tolist"):  # a scalar or an array of numpy's, or a pandas Series
        return plain_value(value.tolist(), where, depth + 1)
    return value


def _is_missing(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and (value is pandas.NA or value is pandas.NaT)


def _plain_text(text: str, where: str) -> str:
    try:
        return text.encode().decode()
    except UnicodeError as error:
        raise InputError(
            f"{where}: the text {str(text)!a:.60} holds half of a character (a lone surrogate). "
            "Remove it."
        ) from error
