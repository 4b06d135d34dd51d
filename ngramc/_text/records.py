"""The documents in one field of some records: lines of JSON, or rows of Parquet."""

import codecs
import os
import reprlib
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple, cast

from .._runtime.errors import Message, Option
from .._runtime.types import Corpus, FilePath
from .block import TextRules
from .columns import is_table
from .corpus import OwnSentences, is_file
from .documents import sentences_in
from .files import TextSource, byte_lines, line_chunks, name_of, text_codec
from .json_lines import text_in_line, value_of
from .json_strings import strings_at
from .parquet import Rows, column_of, is_parquet, read_rows


class Documents(NamedTuple):
    """What some records hold. A blank line or a null is neither a text nor a fault."""

    records: int
    texts: list[str]
    indices: list[int]  # of the texts' records
    faults: dict[int, Message]  # by index, for the bad records that were skipped


class JsonLines(NamedTuple):
    name: str
    first_line: int
    lines: list[bytes]  # in UTF-8, with their ends
    bom: bytes = b""  # that opened the file

    @classmethod
    def from_text(cls, name: str, first_line: int, text: str) -> "JsonLines":
        return cls(name, first_line, text.encode("utf-8", "surrogatepass").splitlines(keepends=True))


def is_utf8(encoding: str) -> bool:
    return text_codec(encoding) in ("utf-8", "utf-8-sig")


def read_json_lines(source: TextSource, encoding: str) -> Iterator[JsonLines]:
    name, line, bom = name_of(source), 1, b""
    if not is_utf8(encoding):
        yield from (JsonLines.from_text(name, *chunk) for chunk in line_chunks(source, encoding))
        return
    for lines in byte_lines(source):
        if line == 1 and lines[0].startswith(codecs.BOM_UTF8):
            bom, lines[0] = codecs.BOM_UTF8, lines[0].removeprefix(codecs.BOM_UTF8)
        yield JsonLines(name, line, lines, bom)
        line += len(lines)


def documents_in_lines(records: JsonLines, field: str, skips_bad: bool = False) -> Documents:
    def read(record: str | bytes) -> str | None:
        if isinstance(record, str):
            return record
        line = record.decode("utf-8", "ngramc-mark")
        return text_in_line(line.rstrip("\r\n"), field) if line.strip() else None

    pairs = zip(records.lines, strings_at(records.lines, field), strict=True)
    texts_or_lines = [line if text is None else text for line, text in pairs]
    return _documents(texts_or_lines, read, f"{records.name}, line", records.first_line, skips_bad)


def documents_in_rows(rows: Rows, field: str, skips_bad: bool = False) -> Documents:
    column = column_of(field, rows.batch.schema.names)

    def read(value: object) -> str | None:
        value = value if column == field else value_of({column: value}, field)
        if not isinstance(value, str | None):
            raise ValueError(f"the field {field!r} holds {reprlib.repr(value)}, not text")
        return value

    def read_cell(cell: Any) -> str | None:
        try:
            return read(cell.as_py())
        except UnicodeDecodeError:
            raise ValueError("bytes that are not UTF-8") from None

    cells, place = rows.batch[column], f"{rows.name}, row"
    try:
        values = cells.to_pylist()
    except UnicodeDecodeError:  # find the row
        return _documents(list(cells), read_cell, place, rows.first_row, skips_bad)
    return _documents(values, read, place, rows.first_row, skips_bad)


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


class FieldCorpus(OwnSentences):
    """The sentences of the documents in some files."""

    def __init__(self, files: Iterable[Any], field: str, rules: TextRules, encoding: str) -> None:
        self.files, self.field, self.rules, self.encoding = files, field, rules, encoding

    def __iter__(self) -> Iterator[str]:
        parts = chain.from_iterable(map(self._documents, self.files))
        return chain.from_iterable(sentences_in(part.texts, self.rules)[0] for part in parts)

    def _documents(self, file: Any) -> Iterator[Documents]:
        if is_parquet(file):
            return (documents_in_rows(rows, self.field) for rows in read_rows(name_of(file), self.field))
        if isinstance(file, str) or not is_file(file):
            cause = Message(Option("field="), f" is for files of JSON Lines or Parquet, not {reprlib.repr(file)}")
            raise TypeError(Message(cause, '; pass a path or Paths, or else a column, such as table["text"]'))
        return (documents_in_lines(lines, self.field) for lines in read_json_lines(file, self.encoding))


def with_field(corpus: Any, field: str | None, rules: TextRules, encoding: str) -> Corpus:
    if field is None:
        return cast(Corpus, corpus)
    from pathlib import Path

    is_one = is_file(corpus) or is_table(corpus) or not isinstance(corpus, Iterable)
    return FieldCorpus(
        [Path(corpus) if isinstance(corpus, str) else corpus] if is_one else corpus, field, rules, encoding
    )


def with_its_files(corpus: Corpus) -> tuple[Corpus, list[FilePath]]:
    """The corpus, to be read in place of the one given, and the names of its files."""
    if is_file(corpus):
        return corpus, [name_of(cast(Any, corpus))]
    if isinstance(corpus, FieldCorpus):
        files, names = with_its_files(corpus.files)
        return FieldCorpus(cast(Any, files), corpus.field, corpus.rules, corpus.encoding), names
    if not isinstance(corpus, Iterator | Collection) or is_table(corpus):
        return corpus, []
    items: Iterator[Any] = iter(corpus)
    first = list(islice(items, 1))
    if first and isinstance(first[0], os.PathLike):
        paths = [*first, *items]
        return paths, [path for path in paths if isinstance(path, os.PathLike)]
    return chain(first, items) if items is corpus else corpus, []
