"""The documents in one field of some records: lines of JSON, or rows of Parquet."""

import os
import reprlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from .._runtime.errors import Message, Option
from .._runtime.types import Corpus
from .block import TextRules
from .columns import is_table
from .documents import sentences_in
from .files import line_chunks, name_of, split_lines
from .json_lines import text_in_line, value_of
from .parquet import Rows, column_of, is_parquet, read_rows


class Documents(NamedTuple):
    """What some records hold. A blank line or a null is neither a text nor a fault."""

    records: int
    texts: list[str]
    indices: list[int]  # of the texts' records
    faults: dict[int, Message]  # by index, for the bad records that were skipped


def documents_in_lines(name: str, first_line: int, text: str, field: str, skips_bad: bool = False) -> Documents:
    def read(line: str) -> str | None:
        return text_in_line(line, field) if line and not line.isspace() else None

    return _documents(split_lines(text), read, f"{name}, line", first_line, skips_bad)


def documents_in_rows(rows: Rows, field: str, skips_bad: bool = False) -> Documents:
    column = column_of(field, rows.batch.schema.names)

    def read(value: object) -> str | None:
        value = value if column == field else value_of({column: value}, field)
        if not isinstance(value, str | None):
            raise ValueError(f"the field {field!r} holds {reprlib.repr(value)}, not text")
        return value

    return _documents(rows.batch[column].to_pylist(), read, f"{rows.name}, row", rows.first_row, skips_bad)


def _documents(
    records: list[Any], read: Callable[[Any], str | None], place: str, first: int, skips_bad: bool
) -> Documents:
    documents = Documents(len(records), [], [], {})
    for index, record in enumerate(records):
        try:
            text = read(record)
        except (ValueError, RecursionError) as error:
            documents.faults[index] = Message(f"{place} {first + index}: ", error)
            if not skips_bad:
                raise ValueError(documents.faults[index]) from None
        else:
            if text is not None:
                documents.texts.append(text)
                documents.indices.append(index)
    return documents


@dataclass(frozen=True)
class FieldCorpus:
    """The sentences of the documents in some files."""

    files: Iterable[Any]
    field: str
    rules: TextRules
    encoding: str

    def __iter__(self) -> Iterator[str]:
        parts = chain.from_iterable(map(self._documents, self.files))
        return chain.from_iterable(sentences_in(part.texts, self.rules)[0] for part in parts)

    def _documents(self, file: Any) -> Iterator[Documents]:
        if is_parquet(file):
            return (documents_in_rows(rows, self.field) for rows in read_rows(name_of(file), self.field))
        if not _is_file(file):
            cause = Message(Option("field="), f" is for files of JSON Lines or Parquet, not {reprlib.repr(file)}")
            raise TypeError(Message(cause, '; pass a path or Paths, or else a column, such as table["text"]'))
        chunks = line_chunks(file, self.encoding)
        return (documents_in_lines(name_of(file), line, text, self.field) for line, text in chunks)


def with_field(corpus: Corpus, field: str | None, rules: TextRules, encoding: str) -> Corpus:
    if field is None:
        return corpus
    is_one = isinstance(corpus, str) or _is_file(corpus) or is_table(corpus) or not isinstance(corpus, Iterable)
    return FieldCorpus(
        [Path(corpus) if isinstance(corpus, str) else corpus] if is_one else corpus, field, rules, encoding
    )


def _is_file(source: object) -> bool:
    return isinstance(source, os.PathLike) or hasattr(source, "read")
