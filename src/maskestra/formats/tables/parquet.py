"""Parquet tables."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from maskestra.dialogue import Dialogue, Label
from maskestra.errors import foreign
from maskestra.formats.settings import Reading
from maskestra.formats.tables.rows import Row, gather, header_of
from maskestra.formats.text import check_unpacked, plain, seekable


def read(path: Path, reading: Reading) -> Iterator[Dialogue]:
    from pyarrow.parquet import ParquetFile

    problem = f"{path}: not a whole Parquet file"
    with foreign(problem):
        table = ParquetFile(seekable(path))
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        check_unpacked(path, sum(group.total_byte_size for group in groups))
        names = table.schema_arrow.names

    def rows() -> Iterator[Row]:
        number = size = 0
        with foreign(problem):
            for batch in table.iter_batches(256):
                check_unpacked(path, size := size + batch.nbytes)  # one value may stand for many
                for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                    number += 1
                    cells = [_plain(value, reading.encoding) for value in row]
                    if any(cell not in (None, "") for cell in cells):
                        yield f"{path}, row {number}", cells

    with table:
        yield from gather(header_of(names, reading, str(path)), rows, plain(path).stem, reading)


def _plain(value: Any, encoding: str) -> Any:
    """As JSON could hold it."""
    if value is None or isinstance(value, Label):
        return value if value == value else None
    if isinstance(value, dict):
        return {str(key): _plain(item, encoding) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, encoding) for item in value]
    return value.decode(encoding, "backslashreplace") if isinstance(value, bytes) else str(value)
