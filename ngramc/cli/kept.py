"""Write the records that `filter` keeps, in the form that they came in."""

import argparse
import codecs
import json
import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import compress
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from .._formats.saving import COMPRESSIONS
from .._runtime.extras import import_extra
from .._text import parquet
from .._text.json_lines import with_value
from .documents import as_json_lines, raw_lines
from .measures import Measured
from .outputs import is_terminal, send, writing
from .terminal import show_lines

WriteRecords = Callable[[Measured, NDArray[np.bool_]], None]  # is told which of the records to write

_ROW_GROUP_BYTES = 32 << 20


def part_name(output: str, part: str) -> str:
    """kept.jsonl.gz gives kept.head.jsonl.gz."""
    stem, suffixes = os.path.splitext(output)
    if suffixes.lower() in COMPRESSIONS:
        stem, inner = os.path.splitext(stem)
        suffixes = inner + suffixes
    return f"{stem}.{part}{suffixes}"


def common_schema(names: Sequence[str], output: str) -> Any:
    """The columns of Parquet files, or None for text. Refuses inputs that cannot go into this one output."""
    tables = list(filter(parquet.is_parquet, names))
    if not tables:
        if output.lower().endswith(parquet.PARQUET_SUFFIXES):
            raise ValueError(f"lines are written as lines, but {output} names Parquet; give --output another name")
        return None
    if len(tables) < len(names):
        raise ValueError(f"{tables[0]} is Parquet, and other inputs are not; filter them apart")
    if not output.lower().endswith(parquet.PARQUET_SUFFIXES):
        raise ValueError("rows of Parquet are written as Parquet; name a file, such as --output kept.parquet")
    schema = parquet.schema_of(tables[0])
    for name in tables[1:]:
        if parquet.schema_of(name) != schema:
            raise ValueError(f"{name} has other columns than {tables[0]}; filter them apart")
    return schema


@contextmanager
def record_writer(output: str, schema: Any, arguments: argparse.Namespace) -> Iterator[WriteRecords]:
    with writing(output) as file:
        if schema is not None:
            with _row_writer(file, schema, arguments.score_field) as writer:
                yield writer
            return
        encoding = arguments.encoding if arguments.score_field is None else "utf-8"
        write = partial(show_lines, encoding=encoding) if is_terminal(output) else partial(send, file)
        if arguments.score_field is None:
            yield _PassingThrough(write)
        else:
            yield partial(_write_scored, write, arguments.score_field)


class _PassingThrough:
    """Writes the lines of several files as one file."""

    def __init__(self, write: Callable[[bytes], object]) -> None:
        self._write = write
        self._missing_end: bytes | None = None  # of a file's last line, which the next file's first must not join

    def __call__(self, measured: Measured, keep: NDArray[np.bool_]) -> None:
        raw = raw_lines(measured.records)
        if data := raw.select(keep):
            self._write((raw.spelling.bom if self._missing_end is None else self._missing_end) + data)
            self._missing_end = raw.spelling.missing_end(data)


def _write_scored(write: Callable[[bytes], object], field: str, measured: Measured, keep: NDArray[np.bool_]) -> None:
    def scored(line: bytes, figure: float) -> bytes:
        score = repr(figure) if math.isfinite(figure) else "null"
        unclosed = line.removeprefix(codecs.BOM_UTF8).rpartition(b"}")[0]  # nothing, in a blank line
        if any(key in unclosed for key in keys) and (replaced := with_value(unclosed + b"}\n", field, score)):
            return replaced
        return unclosed and b"%b, %b: %b}\n" % (unclosed, keys[0], score.encode())

    as_is = json.dumps(field, ensure_ascii=False).encode("utf-8", "backslashreplace")  # JSON's escape for a surrogate
    keys = list(dict.fromkeys([as_is, json.dumps(field).encode()]))
    lines = compress(as_json_lines(measured.records).lines, keep)
    write(b"".join(map(scored, lines, measured.figures[keep].tolist())))


@contextmanager
def _row_writer(file: BinaryIO, schema: Any, score_field: str | None) -> Iterator[WriteRecords]:
    arrow = import_extra("pyarrow", "Parquet")
    copied = [index for index, name in enumerate(schema.names) if name != score_field]
    if score_field is not None:  # the metadata holds pandas' index and the labels of `datasets`
        schema = arrow.schema([*map(schema.field, copied), (score_field, arrow.float64())], schema.metadata)
    pending: list[Any] = []
    size = 0

    def add(measured: Measured, keep: NDArray[np.bool_]) -> None:
        nonlocal size
        assert isinstance(measured.records, parquet.Rows)
        columns = measured.records.batch.select(copied).columns
        if score_field is not None:
            columns.append(arrow.array(measured.figures, mask=np.isnan(measured.figures)))
        table = arrow.Table.from_arrays(columns, schema=schema)
        try:
            table = table.filter(keep)
        except NotImplementedError:  # Arrow cannot filter some types, such as string_view
            table = arrow.concat_tables([table.slice(0, 0), *(table.slice(row, 1) for row in np.flatnonzero(keep))])
        pending.append(table)
        size += table.get_total_buffer_size() + 1024  # an empty table takes room too
        if size > _ROW_GROUP_BYTES:
            flush()

    def flush() -> None:
        nonlocal size
        if pending:
            writer.write_table(arrow.concat_tables(pending))
        pending.clear()
        size = 0

    with parquet.library().ParquetWriter(file, schema) as writer:
        yield add
        flush()
