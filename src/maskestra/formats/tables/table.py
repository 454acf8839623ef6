"""Read a table from any kind of file. A row is an utterance, a dialogue or an annotation."""

from collections.abc import Iterator

from maskestra.dialogue import Dialogue
from maskestra.formats.format import File
from maskestra.formats.tables import label_studio, whole
from maskestra.formats.tables.cells import Rows
from maskestra.formats.tables.header import Header
from maskestra.formats.tables.milliseconds import with_seconds


def read_table(header: Header, rows: Rows, stem: str, file: File) -> Iterator[Dialogue]:
    """A table's dialogues. If it is a single one without an id, that is called `stem`."""
    if label_studio.is_flat_export(header.names):
        return label_studio.read_flat(header, rows, stem, file)
    return whole.dialogues_or_utterances(header, with_seconds(header, rows), stem, file)
