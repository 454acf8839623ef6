"""Read Parquet tables."""

from collections.abc import Iterator

from maskestra.dialogue import Dialogue
from maskestra.errors import foreign
from maskestra.formats.format import File, Format, Specificity, any_file
from maskestra.formats.tables import cells
from maskestra.formats.tables.cells import Row
from maskestra.formats.tables.header import parse_header
from maskestra.formats.tables.table import read_table
from maskestra.formats.text import check_unpacked, seekable


def read(file: File) -> Iterator[Dialogue]:
    """The dialogues of a Parquet file, which is read a batch of rows at a time."""
    path, reading = file.path, file.reading
    from pyarrow.parquet import ParquetFile

    problem = f"{path}: not a whole Parquet file"
    with foreign(problem):
        table = ParquetFile(seekable(path))
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        check_unpacked(path, sum(group.total_byte_size for group in groups))
        names = table.schema_arrow.names

    def rows() -> Iterator[Row]:
        number = 0
        unpacked = 0
        with foreign(problem):
            for batch in table.iter_batches(256):
                unpacked += batch.nbytes  # one stored value may stand for many
                check_unpacked(path, unpacked)
                columns = [column.to_pylist() for column in batch.columns]
                for values in zip(*columns, strict=True):
                    number += 1
                    row = [cells.cell_of(value, reading.encoding) for value in values]
                    if not cells.is_empty_row(row):
                        yield f"{path}, row {number}", row

    with table:
        header = parse_header(names, reading.columns, str(path))
        yield from read_table(header, rows, file.stem, file)


FORMAT = Format("parquet", (".parquet",), any_file, read, Specificity.GENERIC)
