"""The files and corpora that a run reads, and their cached arrays."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from maskestra.corpora import corpus_of, locate, reading_of
from maskestra.data.coding import Coding
from maskestra.data.metadata import Metadata, metadata_chunks
from maskestra.data.ragged import Array
from maskestra.data.recipe import Recipe
from maskestra.data.store import Arrays, stored
from maskestra.data.words import Words
from maskestra.dialogue import Dialogue
from maskestra.errors import InputError
from maskestra.files import digest, file_digest
from maskestra.formats import read_files
from maskestra.formats.folders import companions_in, files_in
from maskestra.formats.roles import roles_in
from maskestra.formats.settings import Columns, Reading
from maskestra.identity.fingerprints import Fingerprint, Fingerprints
from maskestra.identity.turns import WithGaps
from maskestra.training.config import Source


@dataclass(frozen=True)
class View:
    """What a model wants of any source, beyond its words."""

    coding: Coding
    role_field: str
    reads_gaps: bool
    group_by: str | None = None


class SourceFiles:
    """A source's files as they are now. Their content is part of every cache key."""

    def __init__(self, source: Source, reading: Reading, view: View) -> None:
        if not 0 < source.weight < float("inf"):
            raise InputError(f"{source.path}: weight must be above 0, not {source.weight}.")
        self.source = source
        self.reading = reading_of(source.path, _overridden(reading, source))
        self.files = files_in(locate(source.path), self.reading)
        self.companions = companions_in(locate(source.path))

        coding = view.coding
        if corpus_of(source.path):  # the settings describe the user's files
            coding = Coding(coding.fields)
        elif source.missing is not None:
            coding = replace(coding, missing=tuple(source.missing))
        self.view = replace(view, coding=coding)
        self.digest = self._digest()

    def derived(self, file: Path) -> SourceFiles:
        """A dialogue file made from this source. Its dialogues have been read and coded already."""
        source = Source(str(file), self.source.weight, self.source.heads)
        view = replace(self.view, coding=Coding(self.view.coding.fields), group_by=None)
        return SourceFiles(source, Reading(missing=()), view)

    def _digest(self) -> str:
        """Only of settings that differ from the defaults, so that it outlasts new ones."""
        changed = {k: x for k, x in vars(self.reading).items() if x != getattr(Reading(), k)}
        if self.view.coding.blank is not None:
            changed["blank"] = self.view.coding.blank
        files = [*self.files, *self.companions]
        return digest([(file.name, file_digest(file)) for file in files], changed)

    def dialogues(self, tentative: bool = False) -> Iterator[Dialogue]:
        """Each dialogue with its labels coded. See `Coding.apply` for `tentative`."""
        return (dialogue for _, dialogue in self._numbered(tentative))

    def _numbered(self, tentative: bool) -> Iterator[tuple[int, Dialogue]]:
        """Each dialogue, after the number of its file."""
        begun: list[Path] = []

        def files() -> Iterator[Path]:
            for file in self.files:
                begun.append(file)
                yield file

        for dialogue in read_files(files(), self.reading):
            yield len(begun) - 1, self.view.coding.apply(dialogue, tentative)
        if self._digest() != self.digest:
            raise InputError(f"{self.source.path} changed while it was being read. Run again.")

    def texts(self, chosen: Array | None = None) -> Iterator[str]:
        """The utterances of the chosen dialogues, as the model reads them."""
        dialogues = self.dialogues() if chosen is None else compress(self.dialogues(), chosen)
        for dialogue in dialogues:
            spaced = WithGaps(dialogue, self.view.reads_gaps).dialogue
            yield from (utterance.text for utterance in spaced.utterances)

    def metadata(self) -> Metadata:
        """All but the words. Its arrays also hold those of `_Identities`."""
        return Metadata(stored(("metadata", self.digest, self.view), self._metadata_chunks))

    def _metadata_chunks(self) -> Iterator[Arrays]:
        view, identities = self.view, _Identities()

        def spaced() -> Iterator[Dialogue]:
            for file, dialogue in self._numbered(tentative=False):
                with_gaps = WithGaps(dialogue, view.reads_gaps)
                identities.add(with_gaps, file)
                yield with_gaps.dialogue

        for chunk in metadata_chunks(spaced(), view.role_field, view.coding.fields, view.group_by):
            yield chunk
            yield identities.take()

    def words(self, recipe: Recipe) -> Words:
        """The tokens of every utterance."""
        tokenizer, limit, names = recipe.tokenizer, recipe.schema.utterance_tokens, recipe.names
        key = ("words", self.digest, self.view.reads_gaps, tokenizer.json, limit, names)
        return Words(stored((key, recipe.reads_text), lambda: recipe.word_chunks(self.texts())))


class _Identities:
    """Collects the dialogues' fingerprints while their metadata is being made."""

    def __init__(self) -> None:
        self.position = 0
        self.prints: list[Fingerprint] = []
        self.files: list[int] = []
        self.rows: list[int] = []
        self.gaps: list[int] = []

    def add(self, spaced: WithGaps, file: int) -> None:
        fingerprint = Fingerprint.of(spaced.original, self.position)
        self.position += 1
        self.prints.append(fingerprint)
        self.files.append(file)
        self.gaps.append(len(spaced.dialogue.utterances) - len(spaced.original.utterances))
        owners: Iterable[int] = fingerprint.utterances
        self.rows += (spaced.places[owner] for owner in owners) if spaced.places else owners

    def take(self) -> Arrays:
        """The arrays of those that were added since the last call."""
        arrays = Fingerprints.of(self.prints).arrays | {
            "files": np.array(self.files, np.int32),  # (dialogues,): the number of each one's file
            "gaps": np.array(self.gaps, np.int32),  # (dialogues,): how many each has
            "rows": np.array(self.rows, np.int32),  # (sentences,): its utterance, counting gaps
        }
        self.prints, self.files, self.rows, self.gaps = [], [], [], []
        return arrays


def _overridden(reading: Reading, source: Source) -> Reading:
    encoding = source.encoding or reading.encoding
    return replace(
        reading,
        columns=Columns.of(vars(reading.columns) | (source.columns or {})),
        missing=reading.missing if source.missing is None else tuple(source.missing),
        encoding=encoding,
        unit=source.unit or reading.unit,
        roles=roles_in(source.roles, encoding) or reading.roles,
        format=source.format or reading.format,
    )
