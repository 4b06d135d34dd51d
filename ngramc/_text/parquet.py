"""Read Parquet files a few rows at a time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from .._runtime.extras import import_extra
from .file_kinds import kind_of
from .files import first_bytes, reading

PARQUET_SUFFIXES = (".parquet", ".pq")
_BATCH_BYTES = 1 << 18
_MOST_ROWS = 4096


class Rows(NamedTuple):
    name: str
    first_row: int  # from 1
    batch: Any  # a pyarrow.RecordBatch


def library() -> Any:
    return import_extra("pyarrow.parquet", "Parquet")


def is_parquet(source: object) -> bool:
    return kind_of(first_bytes(source, 8)) == "parquet"


def schema_of(name: str) -> Any:
    parquet = library()
    with reading(name), open(name, "rb") as file:
        return parquet.read_schema(file)


def column_of(field: str, names: list[str]) -> str:
    """The column that holds a field, which is nested if it has dots and no column has that name."""
    return field if field in names else field.partition(".")[0]


def read_rows(name: str, field: str, every_column: bool = False) -> Iterator[Rows]:
    names = schema_of(name).names
    if (column := column_of(field, names)) not in names:
        raise ValueError(f"{name} has no column {field!r}; there are {', '.join(names[:10])}")
    # With a buffer, a row group is read page by page, and not whole.
    with reading(name), open(name, "rb") as source:
        file = library().ParquetFile(source, buffer_size=1 << 20, pre_buffer=False)
        size = sum(file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups))
        count = min(_BATCH_BYTES * file.metadata.num_rows // (size + 1) + 1, _MOST_ROWS)
        row = 1
        for batch in file.iter_batches(count, columns=None if every_column else [column], use_threads=False):
            yield Rows(name, row, batch)
            row += batch.num_rows
