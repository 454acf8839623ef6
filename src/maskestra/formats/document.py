"""A file that is one JSON value: a dialogue, or a list of them."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.formats.jsonl import dialogue_of
from maskestra.formats.settings import Reading
from maskestra.formats.text import lines


def value_in(path: Path, encoding: str) -> Any:
    try:
        return json.loads("".join(lines(path, encoding)))
    except json.JSONDecodeError as error:
        hint = " If each line is a JSON object, end the name in .jsonl." * ("Extra" in error.msg)
        raise InputError(f"{path}, line {error.lineno}: not JSON ({error.msg}).{hint}") from None
    except RecursionError:
        raise InputError(f"{path}: this JSON is nested too deeply.") from None


def read(path: Path, reading: Reading) -> Iterator[Dialogue]:
    value = value_in(path, reading.encoding)
    for number, record in enumerate(value if isinstance(value, list) else [value], 1):
        yield dialogue_of(record, f"{path}, dialogue {number}")
