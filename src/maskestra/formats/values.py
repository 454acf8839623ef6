"""The JSON values of a file."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from maskestra import limits
from maskestra.errors import InputError
from maskestra.formats.text import lines

_DECODER = json.JSONDecoder(parse_constant=lambda name: None)  # data frames write NaN for missing
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def records(path: Path, encoding: str) -> Iterator[tuple[Any, str]]:
    """Each line's value, and where it stands."""
    for number, line in enumerate(lines(path, encoding), 1):
        if not line.isspace() and line:
            hint = "Each line must be one whole JSON object."
            yield _decoded(line, path, number, hint), f"{path}, line {number}"


def value_in(path: Path, encoding: str) -> Any:
    """The value of a file that holds one. An empty file gives an empty list."""
    (text,) = lines(path, encoding, whole=True)
    hint = "If each line is a JSON object, end the name in .jsonl."
    return _decoded(text, path, 1, hint) if text and not text.isspace() else []


def _decoded(text: str, path: Path, line: int, hint: str) -> Any:
    if len(text) > limits.JSON_OBJECTS and (
        text.count("{") + text.count("[") > limits.JSON_OBJECTS
        or text.count(",") > limits.JSON_VALUES
    ):
        raise InputError(
            f"{path}, line {line}: one JSON value may hold at most {limits.JSON_OBJECTS:,} "
            f"objects and {limits.JSON_VALUES:,} values, and a dialogue "
            f"{limits.UTTERANCES:,} utterances. Split it."
        )
    longest = 12 * limits.CHARACTERS  # with every character escaped
    if any(text.find('"', end - longest, end) < 0 for end in range(longest, len(text), longest)):
        raise InputError(
            f"{path}, line {line}: the limit is {limits.CHARACTERS:,} characters a text."
        )
    try:
        value = _DECODER.decode(text)
        if "\\u" in text and _SURROGATE.search(text):
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        below = text.count("\n", 0, min(error.pos, len(text) - 1))
        problem, line = f"not JSON ({error.msg}, column {error.colno})", line + below
        hint *= "Extra" in error.msg or "Each" in hint
    except UnicodeError:
        problem, hint = "a \\u escape is half of a character", "Remove it."
    except RecursionError:
        problem, hint = f"values are nested deeper than the limit of {limits.NESTING}", ""
    except ValueError:
        problem, hint = "a number has thousands of digits", ""
    else:
        return value
    raise InputError(f"{path}, line {line}: {problem}. {hint}".strip())
