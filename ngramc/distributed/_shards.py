"""Cut files into shares that separate processes can read."""

import codecs
import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

from .._runtime.types import FilePath
from .._text.files import line_chunks, opened

_SNIFFED = 64  # bytes


@dataclass(frozen=True)
class ByteRange:
    """The lines of a file that start in a range of its bytes, or with no `stop`, all of them."""

    path: str
    start: int = 0
    stop: int | None = None

    @contextmanager
    def source(self) -> Iterator[str | IO[Any]]:
        if self.stop is None:
            yield self.path
            return
        with open(self.path, "rb") as file:
            yield io.BufferedReader(_Range(file, _line_start(file, self.start), _line_start(file, self.stop)))


Shard = tuple[ByteRange, ...]


def file_sizes(paths: FilePath | Iterable[FilePath]) -> list[tuple[str, int]]:
    """Each file's absolute path, since other processes have other working folders, and its size."""
    sizes = []
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"pass the paths of files that every worker can read, not {type(path).__name__}")
        if not os.path.isfile(path):
            raise FileNotFoundError(
                f"there is no file named {os.fspath(path)!r}; "
                'pass the paths of files, such as sorted(Path("corpus").glob("*.txt"))'
            )
        sizes.append((os.path.abspath(path), os.path.getsize(path)))
    if not sizes:
        raise ValueError("there are no files; the list of paths is empty")
    return sizes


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


def sources(shard: Shard) -> Iterator[str | IO[Any]]:
    """Paths and open files. Each is closed when the next is asked for."""
    for byte_range in shard:
        with byte_range.source() as source:
            yield source


def lines(shard: Shard, encoding: str) -> Iterator[str]:
    for source in sources(shard):
        for _, text in line_chunks(source, encoding):
            yield from text.removesuffix("\n").split("\n")


def _can_cut(path: str, encoding: str) -> bool:
    """Whether the file can be read from its middle: it is not compressed, and a newline byte ends a line."""
    try:
        if codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig", "ascii"):
            return False
        with open(path, "rb") as raw, opened(path) as unpacked:
            return bool(raw.read(_SNIFFED) == unpacked.read(_SNIFFED))
    except Exception:  # whoever reads the file reports this, with the remedy
        return False


def _line_start(file: IO[bytes], position: int) -> int:
    """Where the first line at or after a position starts."""
    if position == 0:
        return 0
    file.seek(position - 1)
    while (piece := file.readline(io.DEFAULT_BUFFER_SIZE)) and not piece.endswith(b"\n"):
        pass
    return file.tell()


class _Range(io.RawIOBase):
    def __init__(self, file: io.BufferedReader, start: int, stop: int) -> None:
        self.name = f"{file.name} (counting from byte {start})" if start else file.name
        self._file, self._left = file, stop - start
        file.seek(start)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._file.readinto(memoryview(buffer)[: self._left])
        self._left -= size
        return size
