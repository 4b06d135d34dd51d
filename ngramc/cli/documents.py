"""Read the records that `score` and `filter` go through: lines, lines of JSON, or rows of Parquet."""

import argparse
from collections.abc import Generator, Sequence
from itertools import groupby

from .._text.parquet import Rows, is_parquet, read_rows
from .._text.records import Documents, documents_in_lines, documents_in_rows
from .inputs import Chunk, read_chunks

Records = Chunk | Rows


def read_records(
    names: Sequence[str], arguments: argparse.Namespace, progress: bool, *, whole: bool = False, skips_bad: bool = False
) -> Generator[Records, None, None]:
    """`whole` keeps what is needed to write the records out again."""
    for are_tables, group in groupby(names, lambda name: arguments.field is not None and is_parquet(name)):
        if are_tables:
            yield from (rows for name in group for rows in read_rows(name, arguments.field, whole))
        else:
            yield from read_chunks(
                list(group), arguments.encoding, progress=progress, keep_raw=whole, lenient=skips_bad
            )


def record_count(records: Records) -> int:
    if isinstance(records, Rows):
        return int(records.batch.num_rows)
    return records.text.count("\n") + (not records.text.endswith("\n"))


def documents_in(records: Records, field: str, skips_bad: bool = False) -> Documents:
    if isinstance(records, Rows):
        return documents_in_rows(records, field, skips_bad)
    return documents_in_lines(records.name, records.first_line, records.text, field, skips_bad)
