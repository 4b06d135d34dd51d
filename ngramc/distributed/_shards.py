"""Cut files into shares that separate processes can read."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from .._runtime.types import FilePath
from .._text.decompressing import unpacked
from .._text.file_kinds import kind_of
from .._text.files import Reader, line_chunks, split_lines, text_codec

_HEAD = 512  # bytes that show what kind a file is


@dataclass(frozen=True)
class ByteRange:
    """The lines of a file that start in a range of its bytes, or with no `stop`, all of them."""

    path: str  # or a URL
    start: int = 0
    stop: int | None = None

    @contextmanager
    def source(self) -> Iterator[IO[bytes]]:
        with _opened(self.path) as file:
            if self.stop is None:
                with unpacked(io.BufferedReader(_Range(file, self.path))) as content:
                    yield io.BufferedReader(_Range(content, self.path))
            else:
                start, stop = _line_start(file, self.start), _line_start(file, self.stop)
                file.seek(start)
                name = f"{self.path} (counting from byte {start})" if start else self.path
                yield io.BufferedReader(_Range(file, name, stop - start))


Shard = tuple[ByteRange, ...]


def file_sizes(paths: FilePath | Iterable[FilePath]) -> list[tuple[str, int]]:
    """Each file's URL or absolute path, since other processes have other working folders, and its size."""
    sizes = []
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"pass the paths of files that every worker can read, not {type(path).__name__}")
        found = [(os.path.abspath(path), os.path.getsize(path))] if os.path.isfile(path) else _matches(os.fspath(path))
        if not found:
            raise FileNotFoundError(
                f"there is no file named {os.fspath(path)!r}; "
                'pass paths, URLs or patterns, such as "corpus/*.txt" or "s3://bucket/corpus/*.gz"'
            )
        sizes += found
    if not sizes:
        raise ValueError("there are no files; the list of paths is empty")
    return sizes


def _matches(pattern: str) -> list[tuple[str, int]]:
    system, path = fsspec.core.url_to_fs(pattern)
    if not fsspec.core.has_magic(path):
        return [(pattern, system.size(path))] if system.isfile(path) else []
    names = [name for name, details in sorted(system.glob(path, detail=True).items()) if details["type"] == "file"]
    _, chained, outer = pattern.partition("::")  # as in zip://*.txt::s3://bucket/corpus.zip
    is_local = isinstance(system, LocalFileSystem)
    urls = names if is_local else [system.unstrip_protocol(name) + chained + outer for name in names]
    return list(zip(urls, system.sizes(names), strict=True))


def _opened(path: str) -> AbstractContextManager[Any]:
    return open(path, "rb") if os.path.isfile(path) else fsspec.open(path, "rb", expand=False)


def shards_of(files: Iterable[tuple[str, int]], size: int, encoding: str) -> list[Shard]:
    """Shards of about `size` bytes, in order. Small files go together, and large ones are cut if they can be."""
    shards: list[list[ByteRange]] = [[]]
    room = size
    for path, length in files:
        can_cut, start = length > room and _can_cut(path, encoding), 0
        while True:
            if room <= 0:
                shards.append([])
                room = size
            stop = min(start + room, length) if can_cut else length
            shards[-1].append(ByteRange(path, start, stop) if can_cut else ByteRange(path))
            room, start = room - (stop - start), stop
            if stop == length:
                break
    return list(map(tuple, shards))


def sources(shard: Shard) -> Iterator[Reader]:
    """Open files. Each is closed when the next is asked for."""
    for byte_range in shard:
        with byte_range.source() as source:
            # Only a file's first lines say whether it is JSON or ARPA.
            yield Reader(source.name, source.read, is_text=byte_range.start > 0)


def record_sources(shard: Shard) -> Iterator[Reader | Path]:
    """As `sources`, with a Parquet file as its path, since it is not read from start to end."""
    for byte_range in shard:
        if _kind(byte_range.path) != "parquet":
            yield from sources((byte_range,))
        elif os.path.isfile(byte_range.path):
            yield Path(byte_range.path)
        else:
            raise ValueError(f"{byte_range.path} is Parquet at a URL; copy it to a folder that every worker can read")


def lines(shard: Shard, encoding: str) -> Iterator[str]:
    for source in sources(shard):
        for _, text in line_chunks(source, encoding):
            yield from split_lines(text)


def _kind(path: str) -> str | None:
    with _opened(path) as file:
        return kind_of(file.read(_HEAD))


def _can_cut(path: str, encoding: str) -> bool:
    """Whether the file can be read from its middle: it is plain text, and a newline byte ends a line."""
    return text_codec(encoding) in ("utf-8", "utf-8-sig", "ascii") and _kind(path) is None


def _line_start(file: IO[bytes], position: int) -> int:
    """Where the first line at or after a position starts."""
    if position == 0:
        return 0
    file.seek(position - 1)
    while piece := file.read(io.DEFAULT_BUFFER_SIZE):
        if (end := piece.find(b"\n")) >= 0:
            return file.tell() - len(piece) + end + 1
    return file.tell()


class _Range(io.RawIOBase):
    """The next `size` bytes of a file, under a name for messages."""

    def __init__(self, file: IO[bytes], name: str, size: int = sys.maxsize) -> None:
        self._file, self.name, self._left = file, name, size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(min(len(buffer), self._left))
        buffer[: len(data)] = data
        self._left -= len(data)
        return len(data)
