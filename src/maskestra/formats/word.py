"""The text of a Word file, as it reads with its tracked changes accepted."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

from maskestra.errors import foreign
from maskestra.formats.text import check_unpacked, seekable

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_PARAGRAPH, _RUN, _ROW, _CELL = (f"{_WORD}{name}" for name in ("p", "r", "tr", "tc"))
_REMOVED = (f"{_WORD}del", f"{_WORD}moveFrom")
# The elements that stand for text outside the body's flow, and what a note calls them.
_ASIDES = {
    f"{_WORD}commentReference": "comment",
    f"{_WORD}footnoteReference": "footnote",
    f"{_WORD}endnoteReference": "endnote",
    f"{_WORD}headerReference": "page header",
    f"{_WORD}footerReference": "page footer",
    f"{_WORD}numPr": "automatic list label",
    f"{_WORD}txbxContent": "text frame",
    f"{_WORD}del": "tracked deletion",
}


class Document(NamedTuple):
    """A Word file's lines, and the counts of what stands beside them."""

    lines: list[str]
    asides: Counter[str]


def read_document(path: Path) -> Document:
    """Each paragraph is a line, unless it has line breaks. So is each row of a table."""
    import docx

    with foreign(f"{path}: not a Word file, or one with a password"):
        source = seekable(path)
        with ZipFile(source) as archive:
            check_unpacked(path, sum(member.file_size for member in archive.infolist()))
        body = docx.Document(str(source) if isinstance(source, Path) else source).element.body
        lines = [line for block in _blocks(body) for line in block.split("\n")]
        return Document(lines, Counter(_ASIDES[aside.tag] for aside in body.iter(*_ASIDES)))


def _blocks(parent: Any) -> Iterator[str]:
    """The text of each paragraph and row. Tabs separate a row's cells."""
    for element in _outermost(parent, (_PARAGRAPH, _ROW)):
        if element.tag == _PARAGRAPH:
            yield "".join(run.text for run in _outermost(element, (_RUN,)))
        else:
            cells = _outermost(element, (_CELL,))
            yield "\t".join(" ".join(_blocks(cell)).replace("\n", " ") for cell in cells)


def _outermost(parent: Any, tags: tuple[str, ...]) -> Iterator[Any]:
    """The elements with these tags. python-docx's own lists miss those in insertions and fields."""
    for child in parent:
        if child.tag in tags:
            yield child
        elif child.tag not in _REMOVED:
            yield from _outermost(child, tags)
