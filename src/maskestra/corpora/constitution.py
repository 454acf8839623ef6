"""The amendments of the US Constitution, as reference texts."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from maskestra.formats.references import Reference

_FIRST = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth "
_FIRST += "thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
ORDINALS = [*_FIRST.split(), *(f"twenty-{ordinal}" for ordinal in _FIRST.split()[:7])]


def _numeral(number: int) -> str:
    ending = "th" if 10 < number < 20 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{ending}"


_NUMBERS = {way: n for n, word in enumerate(ORDINALS, 1) for way in (word, _numeral(n))}
_ORDINAL = rf"\b(?:{'|'.join(sorted(_NUMBERS, key=len, reverse=True))})\b"
_NAMED = re.compile(rf"(?:{_ORDINAL}(?:,| and| or| )*)+amendment")


def amendments_in(text: str) -> list[str]:
    """The ids of those named, also in a list such as "Fifth and Fourteenth Amendments"."""
    ordinals = (
        way for named in _NAMED.findall(text.lower()) for way in re.findall(_ORDINAL, named)
    )
    return [f"amendment-{number}" for number in sorted({_NUMBERS[way] for way in ordinals})]


def references(folder: Path) -> Iterator[Reference]:
    document = msgspec.json.decode((folder / "usconstitution.full.json").read_bytes())
    for amendment in document["amendments"]:
        number = int(amendment["num"].split()[1])
        ways = [way for way, n in _NUMBERS.items() if n == number]
        names = tuple(f"{way} amendment{s}" for way in ways for s in ("", "s"))
        yield Reference(f"amendment-{number}", " ".join(_paragraphs(amendment)), names)


def _paragraphs(part: dict[str, Any]) -> Iterator[str]:
    yield from (paragraph.strip() for paragraph in part.get("content", []))
    for inner in (*part.get("sections", []), *part.get("clauses", [])):
        yield from _paragraphs(inner)
