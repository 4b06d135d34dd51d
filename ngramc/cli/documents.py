"""Read the records that `score` and `filter` go through: lines, lines of JSON, or rows of Parquet."""

import argparse
from collections.abc import Generator, Sequence
from contextlib import closing
from itertools import groupby

import numpy as np

from .._text.parquet import Rows, is_parquet, read_rows
from .._text.records import Documents, JsonLines, documents_in_lines, documents_in_rows, is_utf8, read_json_lines
from .chunks import Chunk, read_chunks
from .inputs import readers
from .records import RawLines, Spelling

Records = Chunk | JsonLines | Rows


def read_records(
    names: Sequence[str], arguments: argparse.Namespace, progress: bool, *, whole: bool = False, skips_bad: bool = False
) -> Generator[Records, None, None]:
    """`whole` keeps what is needed to write the records out again."""
    for are_tables, group in groupby(names, lambda name: arguments.field is not None and is_parquet(name)):
        if are_tables:
            yield from (rows for name in group for rows in read_rows(name, arguments.field, whole))
        elif arguments.field is not None and is_utf8(arguments.encoding):
            with closing(readers(list(group), progress)) as sources:
                yield from (lines for source in sources for lines in read_json_lines(source, "utf-8"))
        else:
            yield from read_chunks(
                list(group), arguments.encoding, progress=progress, keep_raw=whole, lenient=skips_bad
            )


def record_count(records: Records) -> int:
    if isinstance(records, Rows):
        return int(records.batch.num_rows)
    if isinstance(records, JsonLines):
        return len(records.lines)
    return records.text.count("\n") + (not records.text.endswith("\n"))


def documents_in(records: Records, field: str, skips_bad: bool = False) -> Documents:
    if isinstance(records, Rows):
        return documents_in_rows(records, field, skips_bad)
    return documents_in_lines(as_json_lines(records), field, skips_bad)


def as_json_lines(records: Records) -> JsonLines:
    if isinstance(records, Chunk):
        return JsonLines.from_text(records.name, records.first_line, records.text)
    assert isinstance(records, JsonLines)
    return records


def raw_lines(records: Records) -> RawLines:
    """The bytes of lines that were read whole."""
    if isinstance(records, JsonLines):
        starts = np.cumsum([0, *map(len, records.lines)], dtype=np.intp)
        return RawLines(b"".join(records.lines), starts, Spelling(records.bom, b"\n", b"\r"))
    assert isinstance(records, Chunk)
    assert records.raw is not None
    return records.raw
