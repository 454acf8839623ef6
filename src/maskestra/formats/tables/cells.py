"""How a sheet holds what is more than text. Writing and reading are kept side by side."""

import ast
import json
import math
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from maskestra.dialogue import Label, Link

Row = tuple[str, list[Any]]  # where it stands, and its cells
Rows = Callable[[], Iterable[Row]]  # gives a table's rows, as often as they are wanted

# What a formula shows when it fails. A CSV file that is saved from such a sheet has them as text.
ERRORS = frozenset(
    {"#N/A", "#NAME?", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}
    | {"#ERROR!"}  # of Google Sheets
)

# The names of columns, and their parts.
ORDER = "turn_order"  # orders the rows where the user's own turn column cannot
REPLY_TO = "reply_to_turn"  # holds `reply_to` as a turn number, which outlasts sorting
THREAD = "thread_turn"  # likewise for `thread`
OF_DIALOGUE = "dialogue."
PREDICTED = "predicted_"
SEVERAL = "[]"
PARENTS = "parents"
EACH_LABEL = ": "  # between a prediction's column and a label, for that label's probability
TAG_DETAILS = ("probability", "seen", "missing", "blank")  # each has a column beside the value's

_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]|'*[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_DECIMAL_COMMA = re.compile(r"[01],\d+(?:[eE]-\d+)?")
_WORDS = re.compile(r"[^\W\d]+(?:[ -][^\W\d]+)*")
_DECORATED_TURN = re.compile(r"[(#]?(\d+)(?:\.0|[.)])?")
_ITEM = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|-?\d++(?:\.\d*+)?+"""
_PRINTED_LIST = re.compile(rf"\[\s*+(?:(?:{_ITEM})(?:,\s*+|\s++|(?=\])))*+\]")
_NO_TEXT_TO_PANDAS = {"na", "nan", "none", "null", "true", "false", "inf", "infinity"}


def guarded(text: str) -> str:
    """The text with an apostrophe in front, if a spreadsheet would run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unguarded(text: str) -> str:
    """The text without the apostrophe that `guarded` put in front of it."""
    return text[1:] if text[:1] == "'" and guarded(text[1:]) == text else text


def quoted(text: str) -> str:
    """The text in double quotes, unless it is words that Excel and pandas leave as they are."""
    if _WORDS.fullmatch(text) and text.casefold() not in _NO_TEXT_TO_PANDAS:
        return text
    return json.dumps(text, ensure_ascii=False)


def unquoted(cell: Any) -> str:
    """The text that `quoted` was given."""
    text = str(cell)
    if text.startswith('"'):
        with suppress(ValueError):
            return str(json.loads(text))
    return text


def joined(labels: Sequence[Any]) -> str:
    """Several labels in one cell: `a; b` if that reads back the same, or else a JSON list."""
    if labels and all(map(_is_simple, labels)):
        return "; ".join(labels)
    return json.dumps(labels, ensure_ascii=False)


def _is_simple(label: Any) -> bool:
    if not isinstance(label, str) or not label:
        return False
    return label == label.strip() and ";" not in label and "[" not in label


def split(cell: Any, separator: str = ";") -> list[Any]:
    """The labels in a cell: `a; b`, a JSON list, or a list as pandas saves one."""
    if isinstance(cell, list):
        return cell
    if not isinstance(cell, str):
        return [cell]
    if cell.startswith("["):
        with suppress(ValueError, RecursionError):
            return list(json.loads(cell))
        labels = printed_list(cell)
        if labels is not None:
            return labels
    return [label.strip() for label in cell.split(separator) if label.strip()]


def printed_list(text: str) -> list[Any] | None:
    """The labels of a list as Python prints it, or as numpy does, without commas. Else None."""
    if _PRINTED_LIST.fullmatch(text):
        with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
            labels = [ast.literal_eval(item) for item in re.findall(_ITEM, text)]
            "".join(map(str, labels)).encode()  # fails at half of a character
            return labels
    return None


def printed_value(text: str) -> Any:
    """A list or an object as JSON has it, or as pandas saves it. None if it is neither."""
    parse_python = printed_list if _PRINTED_LIST.fullmatch(text) else ast.literal_eval
    for parse in (msgspec.json.decode, parse_python):
        with (
            suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            return msgspec.json.decode(msgspec.json.encode(parse(text)))
    return None


def markers_with_errors(missing: Sequence[str]) -> list[str]:
    """The cells that mean unlabelled. With `--missing=[]`, even an error cell is a value."""
    return [*missing, *ERRORS] if missing else []


def as_tag(references: list[Any]) -> dict[str, list[Any]]:
    """Predicted references, in the shape of a tag with several labels."""
    cited = [entry for entry in references if isinstance(entry, dict)]
    return {
        "value": [entry.get("id") for entry in cited],
        "probability": [entry.get("probability") for entry in cited],
    }


def as_references(tag: dict[str, Any]) -> list[dict[str, Any]]:
    """The predicted references that `as_tag` was given."""
    ids = split(tag["value"])
    probabilities = split(tag.get("probability", [None] * len(ids)))
    pairs = zip(ids, probabilities, strict=False)
    return [{"id": id, "probability": probability} for id, probability in pairs]


def parent(link: Link, turns: Sequence[Any]) -> str:
    """A link as its parent's turn number, and then its relation."""
    relation = "" if link.relation is None else link.relation
    return f"{turns[link.source]} {relation}".strip()


def turn_and_relation(parent: Any) -> tuple[float | None, str]:
    """The two parts of what `parent` wrote. The turn is None if it is not a number."""
    turn, _, relation = str(parent).partition(" ")
    return number(turn), relation


def bare_turn(cell: Any) -> str:
    """A turn's number without what people and pandas put around it, as in `7)` and `7.0`."""
    if type(cell) is str and cell.isdecimal():
        return cell
    text = text_of(cell)
    decorated = _DECORATED_TURN.fullmatch(text)
    return decorated[1] if decorated else text


def cell_name(row: int, column: int) -> str:
    """What a spreadsheet calls a cell, such as C35. Both count from zero."""
    from xlsxwriter.utility import xl_rowcol_to_cell

    return str(xl_rowcol_to_cell(row, column))


def number(cell: Label | None) -> float | None:
    """The finite number in a cell, or None. A spreadsheet may save it with a decimal comma."""
    if cell is None:
        return None
    try:
        text = str(cell)
        if "," in text and _DECIMAL_COMMA.fullmatch(text):
            text = text.replace(",", ".")
        value = float(text)
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def text_of(cell: Any) -> str:
    """A cell as text. A data frame holds the whole numbers of a column with a gap as floats."""
    if type(cell) is str:
        return cell.strip()
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return "" if cell is None else str(cell).strip()


def cell_of(value: Any, encoding: str) -> Any:
    """A value of a Parquet file or a DataFrame, as JSON could hold it."""
    if value is None or isinstance(value, Label):
        return value if value == value else None  # NaN is not equal to itself
    if isinstance(value, dict):
        return {str(key): cell_of(item, encoding) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [cell_of(item, encoding) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((cell_of(item, encoding) for item in value), key=str)
    if isinstance(value, bytes):
        return value.decode(encoding, "backslashreplace")
    return str(value)


def is_empty_row(row: Sequence[Any]) -> bool:
    """Whether no cell of the row holds anything."""
    return all(cell is None or cell == "" for cell in row)
