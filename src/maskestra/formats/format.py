"""What a format is, and what it is given to read.

To add a format, write one module that ends in a `FORMAT`, and list that in `registry.py`:

    def fits(file: File) -> bool:
        return file.first_object.keys() >= {"guild", "channel", "messages"}

    def read(file: File) -> Iterator[Dialogue]:
        ...
        file.leave_out("deleted message")
        yield Dialogue.parse({"id": file.stem, "utterances": utterances}, str(file.path))

    FORMAT = Format("discord", (".json",), fits, read)

`fits` is the signature. It asks for what the producer always writes and others do not.
`read` cannot rely on it, because `--format` skips the signature. It puts each word of the file in
an utterance or a field, or counts it with `leave_out`, or raises an `InputError` with the line.
"""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from maskestra.dialogue import Dialogue
from maskestra.errors import counted
from maskestra.formats import text, values, word
from maskestra.formats.settings import Reading

log = logging.getLogger(__name__)

JSON = (".json", ".jsonl", ".ndjson")
WITH_FORMAT = "with --format (data.format in fit)"
ONE_JSON_VALUE = (".json", ".json3")  # the endings of files that are not read line by line
HEAD_LINES = 200
HEAD_WIDTH = 1000  # characters
NO_BREAK_SPACE = "\xa0"  # Word and web pages put it where a space was typed

T = TypeVar("T")


class File:
    """One file and the user's settings. What signatures look at is read only once."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self.path = path
        self.reading = reading
        self.ending = text.suffix(path)
        self.stem = text.plain(path).stem
        self.left_out: Counter[str] = Counter()
        self._parsed: dict[object, Any] = {}

    def once(self, parse: Callable[["File"], T]) -> T:
        """What `parse` makes of the file. Signatures and readers share it, so do not change it."""
        if parse not in self._parsed:
            self._parsed[parse] = parse(self)
        return self._parsed[parse]

    def leave_out(self, what: str, count: int = 1) -> None:
        """Count what the format's own rule leaves out, for a note to the user.

        `what` is a singular noun phrase whose plural ends in s, such as "page number".
        """
        if count:
            self.left_out[what] += count

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line's number, and the line without its ending. A Word file has lines too."""
        if self.ending == ".docx":
            yield from enumerate(self._word_lines, 1)
            return
        for number, line in enumerate(text.lines(self.path, self.reading.encoding), 1):
            yield number, line.rstrip("\r\n")

    @cached_property
    def _word_lines(self) -> list[str]:
        document = word.read_document(self.path)
        self.left_out += document.asides
        return document.lines

    @cached_property
    def head(self) -> list[str]:
        """The first lines that are not blank, without surrounding space, and cut if long."""
        stripped = (line.strip()[:HEAD_WIDTH] for _, line in self.lines())
        filled = islice(filter(None, stripped), HEAD_LINES)
        return [line.replace(NO_BREAK_SPACE, " ") for line in filled]

    @cached_property
    def value(self) -> Any:
        """The value of a file that is one piece of JSON."""
        return values.value_in(self.path, self.reading.encoding)

    @property
    def is_one_object(self) -> bool:
        """Whether this is JSON with a single record, rather than a list or JSON Lines."""
        return self.ending in ONE_JSON_VALUE and not isinstance(self.value, list)

    def records(self) -> Iterator[tuple[Any, str]]:
        """The lines of JSON Lines, the items of a JSON list, or one object, each with its place."""
        if self.ending not in ONE_JSON_VALUE:
            return values.records(self.path, self.reading.encoding)
        if self.is_one_object:
            return iter([(self.value, str(self.path))])
        return ((item, f"{self.path}, item {n}") for n, item in enumerate(self.value, 1))

    @cached_property
    def first_object(self) -> dict[str, Any]:
        """The first record, or an empty object if that is none."""
        first, _ = next(self.records(), (None, ""))
        return first if isinstance(first, dict) else {}


class Specificity(IntEnum):
    """How much a signature says. Of the formats that fit a file, the most specific one reads it."""

    GENERIC = 1  # any table, or any lines with names
    LAYOUT = 2  # a shape that several programs write
    PRODUCER = 3  # the marks of one program
    LOG = 4  # such marks on nearly every line. A log may be too long for other signatures to read


@dataclass(frozen=True)
class Parts:
    """How a producer spreads one dialogue over several files of a folder.

    Args:
        stem: Matches the name of such a file. Files belong together if its groups are equal.
        read: Gives the dialogue of the files that belong together.
    """

    stem: re.Pattern[str]
    read: Callable[[Iterable[File]], Iterator[Dialogue]]

    def read_one(self, file: File) -> Iterator[Dialogue]:
        """The dialogue of a file that stands alone."""
        return self.read([file])


@dataclass(frozen=True)
class Format:
    """A way in which dialogues are saved.

    Args:
        name: What `--format` calls it.
        endings: Its signature is tried only on files with these endings.
        fits: Its signature.
        read: Gives a file's dialogues.
        specificity: How much the signature says.
        companions: Picks from a folder's files those that `read` reaches through another file.
        parts: Says which files make one dialogue together.
    """

    name: str
    endings: tuple[str, ...]
    fits: Callable[[File], bool]
    read: Callable[[File], Iterator[Dialogue]]
    specificity: Specificity = Specificity.PRODUCER
    companions: Callable[[set[Path]], Iterable[Path]] | None = None
    parts: Parts | None = None


def any_file(file: File) -> bool:
    """The signature of a format whose ending is enough."""
    return True


def each_record(
    dialogue_of: Callable[[Any, str], Dialogue],
) -> Callable[[File], Iterator[Dialogue]]:
    """The reader of JSON in which each record is a dialogue. A lone one gets the file's name."""

    def read(file: File) -> Iterator[Dialogue]:
        for record, where in file.records():
            dialogue = dialogue_of(values.as_object(record, where), where)
            if file.is_one_object:
                dialogue.setdefault("id", file.stem)
            yield dialogue

    return read


def note_left_out(left_out: Counter[str], paths: list[Path]) -> None:
    """Tell the user what `File.leave_out` has counted in these files."""
    first, *others = paths
    where = f"{first} and {counted(len(others), 'other file')}" if others else first
    counts = ", ".join(counted(count, what) for what, count in left_out.items())
    log.warning(f"{where}: left out {counts}.")
