"""The amendments of the US Constitution, as reference texts."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from maskestra.formats.references import Reference

FILE = "usconstitution.full.json"
_FIRST_TWENTY = """
    first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth
    fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth
"""
ORDINALS = _FIRST_TWENTY.split()
ORDINALS += [f"twenty-{ordinal}" for ordinal in ORDINALS[:7]]


def _numeral(number: int) -> str:
    if 10 < number < 20:
        return f"{number}th"
    ending = {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{ending}"


_NUMBERS = {  # by spelling, such as "fifth" or "5th"
    spelling: number
    for number, word in enumerate(ORDINALS, 1)
    for spelling in (word, _numeral(number))
}
_ORDINAL = rf"\b(?:{'|'.join(sorted(_NUMBERS, key=len, reverse=True))})\b"
_MENTION = re.compile(rf"(?:{_ORDINAL}(?:,| and| or| )*)+amendment")


def amendments_in(text: str) -> list[str]:
    """Return the ids of those named, also in a list such as "Fifth and Sixth Amendments"."""
    numbers: set[int] = set()
    for mention in _MENTION.findall(text.lower()):
        numbers.update(_NUMBERS[spelling] for spelling in re.findall(_ORDINAL, mention))
    return [f"amendment-{number}" for number in sorted(numbers)]


def references(folder: Path) -> Iterator[Reference]:
    """Yield each amendment with its text, and the names that a speaker may call it by."""
    document = msgspec.json.decode((folder / FILE).read_bytes())
    for amendment in document["amendments"]:
        number = int(amendment["num"].split()[1])
        spellings = ORDINALS[number - 1], _numeral(number)
        names = tuple(
            f"{word} {noun}" for word in spellings for noun in ("amendment", "amendments")
        )
        yield Reference(f"amendment-{number}", " ".join(_paragraphs(amendment)), names)


def _paragraphs(part: dict[str, Any]) -> Iterator[str]:
    yield from (paragraph.strip() for paragraph in part.get("content", []))
    for inner in (*part.get("sections", []), *part.get("clauses", [])):
        yield from _paragraphs(inner)
