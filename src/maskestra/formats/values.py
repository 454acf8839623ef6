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
            yield _decoded(line.rstrip(), path, number, hint), f"{path}, line {number}"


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
    try:
        value = _DECODER.decode(text)
        if "\\u" in text and _SURROGATE.search(text):
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        problem, line = f"not JSON ({error.msg}, column {error.colno})", line + error.lineno - 1
        hint *= "Extra" in error.msg or "\n" not in text
    except UnicodeError:
        problem, hint = "a \\u escape is half of a character", "Remove it."
    except RecursionError:
        problem, hint = f"values are nested deeper than the limit of {limits.NESTING}", ""
    except ValueError:
        problem, hint = "a number has thousands of digits", ""
    else:
        return value
    raise InputError(f"{path}, line {line}: {problem}. {hint}".strip())
