"""The files and corpora that a run reads, and their cached stores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

from maskestra.corpora import locate, reading_of
from maskestra.data.metadata import Metadata, metadata_chunks
from maskestra.data.names import Names
from maskestra.data.ragged import Array
from maskestra.data.recipe import Recipe
from maskestra.data.schema import Field
from maskestra.data.store import stored
from maskestra.data.words import Words, word_chunks
from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.files import digest, file_digest
from maskestra.formats import files_in, read_files
from maskestra.formats.roles import roles_in
from maskestra.formats.settings import Columns, Reading, Unit


@dataclass
class Source:
    """One entry of a list of data.

    Args:
        path: A file, a folder, or a catalogue split such as swda:train.
        weight: How many times it is read in an epoch. At 0.25, a new quarter each time.
        heads: The heads that are on for it. By default, all whose field it has.
        columns: As data.columns, for this entry.
        missing: As data.missing, for this entry.
        encoding: As data.encoding, for this entry.
        roles: As data.roles, for this entry.
        unit: As data.unit, for this entry.
    """

    path: str
    weight: float = 1.0
    heads: list[str] | None = None
    columns: dict[str, str] | None = None
    missing: list[str] | None = None
    encoding: str | None = None
    roles: str | None = None
    unit: Unit | None = None


Sources = str | Source | list[str | Source] | None


class Opened:
    """A source's files as they are now. Their content is part of every cache key."""

    def __init__(self, source: Source, reading: Reading) -> None:
        if not 0 < source.weight < float("inf"):
            raise InputError(f"{source.path}: weight must be above 0, not {source.weight}.")
        self.source = source
        self.files = files_in(locate(source.path))
        encoding = source.encoding or reading.encoding
        own = replace(
            reading,
            columns=Columns.of(vars(reading.columns) | (source.columns or {})),
            missing=reading.missing if source.missing is None else tuple(source.missing),
            encoding=encoding,
            unit=source.unit or reading.unit,
            roles=roles_in(source.roles, encoding) or reading.roles,
        )
        self.reading = reading_of(source.path, own)
        self.digest = self._digest()

    @classmethod
    def all(cls, sources: Sources, reading: Reading) -> list[Opened]:
        entries = sources if isinstance(sources, list) else [] if sources is None else [sources]
        return [cls(Source(e) if isinstance(e, str) else e, reading) for e in entries]

    def _digest(self) -> str:
        """Only of settings that are given, so that it outlasts the adding of new ones."""
        given = {k: x for k, x in vars(self.reading).items() if x != getattr(Reading(), k)}
        return digest([(file.name, file_digest(file)) for file in self.files], given)

    def dialogues(self) -> Iterator[Dialogue]:
        yield from read_files(self.files, self.reading)
        if self._digest() != self.digest:
            raise InputError(f"{self.source.path} changed while it was being read. Run again.")

    def texts(self, chosen: Array | None = None) -> Iterator[str]:
        dialogues = self.dialogues() if chosen is None else compress(self.dialogues(), chosen)
        return (utterance.text for dialogue in dialogues for utterance in dialogue.utterances)

    def metadata(self, role_field: str, fields: Sequence[Field], group_by: str | None) -> Metadata:
        key = ("metadata", self.digest, role_field, fields, group_by)
        return Metadata(
            stored(key, lambda: metadata_chunks(self.dialogues(), role_field, fields, group_by))
        )

    def words(self, recipe: Recipe) -> Words:
        tokenizer, limit, names = recipe.tokenizer, recipe.schema.utterance_tokens, recipe.names
        key = ("words", self.digest, tokenizer.json, limit, names)
        return Words(stored(key, lambda: word_chunks(self.texts(), tokenizer, limit, Names(names))))
