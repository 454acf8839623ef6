"""The JSON values of a file."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from maskestra import limits
from maskestra.errors import InputError
from maskestra.formats.text import lines

T = TypeVar("T")

_DECODER = json.JSONDecoder(parse_constant=lambda name: None)  # data frames write NaN for missing
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def records(path: Path, encoding: str) -> Iterator[tuple[Any, str]]:
    """Each line's value, and where it stands."""
    for number, line in enumerate(lines(path, encoding), 1):
        if line and not line.isspace():
            yield _decoded(line, path, number, whole_file=False), f"{path}, line {number}"


def value_in(path: Path, encoding: str) -> Any:
    """The value of a file that holds one. An empty file gives an empty list."""
    (text,) = lines(path, encoding, whole=True)
    if not text or text.isspace():
        return []
    return _decoded(text, path, 1, whole_file=True)


def as_object(value: Any, where: str) -> dict[str, Any]:
    """The value, which must be a JSON object."""
    if not isinstance(value, dict):
        raise InputError(f"{where}: expected an object, found {value!r:.60}.")
    return value


def first_of(items: Any) -> dict[str, Any]:
    """For a signature: the first object of a list, or an empty one if there is none."""
    first = items[0] if isinstance(items, list) and items else None
    return first if isinstance(first, dict) else {}


def as_shape(value: Any, shape: type[T], where: str) -> T:
    """The JSON value as a `msgspec.Struct` of its producer's keys. Numbers may be given as text."""
    try:
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{where}: {error!s:.200}.") from None


def _decoded(text: str, path: Path, line: int, whole_file: bool) -> Any:
    _check_size(text, path, line)
    try:
        value = _DECODER.decode(text)
        if "\\u" in text and _SURROGATE.search(text):
            json.dumps(value, ensure_ascii=False).encode()  # fails at a lone surrogate
        return value
    except json.JSONDecodeError as error:
        line += text.count("\n", 0, min(error.pos, len(text) - 1))
        problem = f"not JSON ({error.msg}, column {error.colno})."
        if not whole_file:
            problem += " Each line must be one whole JSON object."
        elif error.msg.startswith("Extra"):
            problem += " If each line is a JSON object, end the name in .jsonl."
    except UnicodeError:
        problem = "a \\u escape is half of a character. Remove it."
    except RecursionError:
        problem = f"values are nested deeper than the limit of {limits.NESTING}."
    except ValueError:
        problem = "a number has thousands of digits."
    raise InputError(f"{path}, line {line}: {problem}")


def _check_size(text: str, path: Path, line: int) -> None:
    """Refuse what is beyond the limits before it is parsed, which could fill memory."""
    if len(text) > limits.JSON_OBJECTS:
        objects = text.count("{") + text.count("[")
        if objects > limits.JSON_OBJECTS or text.count(",") > limits.JSON_VALUES:
            raise InputError(
                f"{path}, line {line}: one JSON value may hold at most {limits.JSON_OBJECTS:,} "
                f"objects and {limits.JSON_VALUES:,} values, and a dialogue "
                f"{limits.UTTERANCES:,} utterances. Split it."
            )
    longest_string = 12 * limits.CHARACTERS  # with every character escaped
    for end in range(longest_string, len(text), longest_string):
        if text.find('"', end - longest_string, end) < 0:
            raise InputError(
                f"{path}, line {line}: the limit is {limits.CHARACTERS:,} characters a text."
            )
