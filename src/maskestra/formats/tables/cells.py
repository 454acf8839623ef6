"""How a sheet holds what is more than text. Writing and reading are kept side by side."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from maskestra.dialogue import Label, Link
from maskestra.errors import InputError

ORDER = "turn_order"  # orders the rows where the user's own turn column cannot
PARENTS = "parents"
OF_DIALOGUE, PREDICTED, PROBABILITY, SEVERAL = "dialogue.", "predicted_", "_probability", "[]"

_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]|'*[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def guarded(text: str) -> str:
    """With an apostrophe in front of what a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text[:1] == "'" and guarded(text[1:]) == text else text


def joined(labels: Sequence[Any]) -> str:
    simple = all(isinstance(x, str) and x == x.strip() and x and not {*x} & {*";["} for x in labels)
    return "; ".join(labels) if labels and simple else json.dumps(labels, ensure_ascii=False)


def split(cell: Any) -> list[Any]:
    if not isinstance(cell, str):
        return cell if isinstance(cell, list) else [cell]
    with suppress(ValueError, RecursionError):
        if cell.startswith("[") and isinstance(labels := json.loads(cell), list):
            return labels
    return [label.strip() for label in cell.split(";") if label.strip()]


def as_tag(references: list[Any]) -> dict[str, list[Any]]:
    """Predicted references, in the shape of a tag with several labels."""
    cited = [entry for entry in references if isinstance(entry, dict)]
    ids, chances = ([entry.get(key) for entry in cited] for key in ("id", "probability"))
    return {"value": ids, "probability": chances}


def parent(link: Link, turns: Sequence[Any]) -> str:
    """The parent's turn number, and then the relation."""
    return f"{turns[link.source]} {'' if link.relation is None else link.relation}".strip()


def link_of(cell: Any, target: int, places: Mapping[float, int], where: str) -> Link:
    turn, _, relation = str(cell).partition(" ")
    with suppress(ValueError, KeyError):
        return Link(
            source=places[float(turn)],
            target=target,
            **({"relation": relation} if relation else {}),
        )
    raise InputError(f'{where}: the parent "{turn:.40}" is no turn number of this dialogue.')


def number(cell: Label | None) -> float | None:
    """Also with a decimal comma, as a spreadsheet may save it."""
    with suppress(ValueError, OverflowError):
        value = float(
            str(cell).replace(",", ".") if re.fullmatch(r"[01],\d+", str(cell)) else str(cell)
        )
        return value if abs(value) < float("inf") else None
    return None
