"""Read text files in large pieces of whole lines."""

import codecs
import io
import os
import reprlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, repeat
from typing import IO, Any, NamedTuple, cast

from .._runtime.errors import Message, Option, Wording
from .._runtime.types import FilePath
from .decompressing import decompressed
from .file_kinds import described, kind_of
from .transcoder import scan_lines

LARGE_PIECE = 1 << 19  # for work that has a high fixed cost
LONG_LINE = 1 << 18  # characters. A shorter line cannot hold a token that is past the limit.

# Undecodable bytes become a NUL and a lone surrogate, so that one scan finds both faults and their line.
_UNDECODABLE = "\0\ud800"
codecs.register_error("ngramc-mark", lambda error: (_UNDECODABLE, getattr(error, "end", 0)))


class Reader(NamedTuple):
    """An open file, as far as this module uses one."""

    name: str
    read: Callable[[int], bytes | str]
    is_text: bool = False  # even if it looks like JSON Lines


TextSource = FilePath | IO[Any] | Reader


def piece_sizes() -> Iterator[int]:
    """Small at first, so that a short input is still shared among threads."""
    return chain(repeat(1 << 16, 16), repeat(1 << 18))


def name_of(source: TextSource) -> str:
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return os.fsdecode(name) if isinstance(name, str | bytes | os.PathLike) else "the input"


def can_be_read_again(source: object) -> bool:
    """False for a pipe, and for /dev/stdin or /dev/fd/N, whose start a look would use up on some systems."""
    is_path = isinstance(source, str | os.PathLike) and source != "-"
    return (
        is_path
        and os.path.isfile(name := name_of(cast(FilePath, source)))
        and not name.startswith(("/dev/std", "/dev/fd/"))
    )


def first_bytes(source: Any, count: int) -> bytes:
    """The start of a file, or nothing if looking would use it up."""
    if not can_be_read_again(source):
        return b""
    with open(source, "rb") as file:
        return file.read(count)


def text_codec(encoding: str) -> str:
    """The encoding's standard name."""
    try:
        "".encode(encoding)  # unlike a look-up, this refuses codecs such as hex, which are not for text
    except LookupError:
        raise ValueError(f'unknown encoding {encoding!r}; use a name such as "utf-8" or "cp1252"') from None
    return codecs.lookup(encoding).name


@contextmanager
def opened(source: TextSource) -> Iterator[Any]:
    """A path's decompressed bytes, or an open file as it is."""
    if not isinstance(source, str | os.PathLike):
        yield source
        return
    if isinstance(source, str) and source != "-" and not os.path.exists(source) and len(source.split()) > 1:
        advice = Wording("; to pass text instead of a path, pass a list of sentences, such as text.splitlines()")
        raise FileNotFoundError(Message(f"there is no file named {reprlib.repr(source)}", advice))
    if os.path.isdir(source):
        files = Wording('sorted(Path(folder).glob("*.txt"))', os.path.join(source, "*.txt"))
        raise IsADirectoryError(Message(f"{name_of(source)} is a folder; name the files in it, as with ", files))
    with decompressed(source) as file:
        yield file


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Each decompressor has its own exceptions. Make them one, which names the file."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno is not None:
            raise
        if error.args and isinstance(error.args[0], Message):  # from a reader within this one
            raise
        remedy = Message("pass the right ", Option("encoding=")) if isinstance(error, UnicodeError) else None
        raise ValueError(Message(f"cannot read {name}: ", error, "; ", remedy or "is the file whole?")) from error


def line_chunks(source: TextSource, encoding: str = "utf-8", lenient: bool = False) -> Iterator[tuple[int, str]]:
    """Pieces of a file, each of whole lines that end in LF (but for the last), and its first line's number.

    With `lenient`, a line that is not text is no error, and holds a NUL.
    """
    for line, text in bounded_chunks(source, encoding, lenient):
        yield line, text if isinstance(text, str) else "".join(text)


def byte_lines(source: TextSource) -> Iterator[list[bytes]]:
    """A file's lines with their own ends, some at a time and not decoded. Text that is open already gives UTF-8."""
    name, unfinished, at_start = name_of(source), list[bytes](), True
    with opened(source) as file:
        while True:
            with reading(name):
                piece = file.read(LARGE_PIECE)
                piece = piece.encode("utf-8", "surrogatepass") if isinstance(piece, str) else piece
                if at_start:
                    _refuse_binary(piece, name)
            unfinished, at_start = [*unfinished, piece], False
            if piece and b"\n" not in piece and b"\r" not in piece:
                continue
            lines = b"".join(unfinished).splitlines(keepends=True)
            unfinished = [lines.pop()] if piece and not piece.endswith(b"\n") else []
            if lines:
                yield lines
            if not piece:
                return


def split_lines(chunk: str) -> list[str]:
    lines = chunk.split("\n")
    return lines if lines[-1] else lines[:-1]


def bounded_chunks(
    source: TextSource, encoding: str, lenient: bool = False
) -> Iterator[tuple[int, str | Iterator[str]]]:
    """As `line_chunks`, but a long line comes as an iterator of its parts, to be used up before going on."""
    pieces = _checked(source, encoding, lenient)
    line, unfinished = 1, ""
    after_long_line: list[tuple[str, int]] = []

    def long_line(start: str, text: str, line_ends: int) -> Iterator[str]:
        yield start
        while not line_ends:
            yield text
            if (piece := next(pieces, None)) is None:
                return
            text, line_ends = piece
        end = text.index("\n") + 1
        after_long_line.append((text[end:], line_ends - 1))
        yield text[:end]

    while piece := after_long_line.pop() if after_long_line else next(pieces, None):
        text, line_ends = piece
        if len(unfinished) + (text.index("\n") if line_ends else len(text)) > LONG_LINE:
            yield line, long_line(unfinished, text, line_ends)
            line, unfinished = line + 1, ""
            continue
        if cut := text.rfind("\n") + 1:
            yield line, unfinished + text[:cut]
            line, unfinished = line + line_ends, ""
        unfinished += text[cut:]
    if unfinished:
        yield line, unfinished


def _checked(source: TextSource, encoding: str, lenient: bool) -> Iterator[tuple[str, int]]:
    """Pieces of text, each with its number of line ends."""
    name, line = name_of(source), 1
    for text in _decoded(source, encoding, name):
        line_ends, has_nul = scan_lines(text)
        if has_nul and not lenient:
            raise _not_text(text, name, line, encoding)
        yield text, line_ends
        line += line_ends


def _decoded(source: TextSource, encoding: str, name: str) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder(text_codec(encoding))("ngramc-mark")
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    at_start, unfinished = True, b""
    with opened(source) as file:
        for size in piece_sizes():
            with reading(name):
                piece = file.read(size)
                if at_start and not isinstance(piece, str):
                    _refuse_binary(piece, name)
                if isinstance(piece, str):
                    text = piece
                else:  # ending at a line end, where there is one, spares two copies of the wider decoded text
                    cut = piece.rfind(b"\n") + 1 or len(piece)
                    text, unfinished = decoder.decode(unfinished + memoryview(piece)[:cut], not piece), piece[cut:]
            holds_a_cr = newlines.getstate()[1]  # from the end of the last piece
            if holds_a_cr or "\r" in text:  # the decoder's own search is slow on text that is not Latin
                text = newlines.decode(text, not piece)
            if at_start and text:
                text, at_start = text.removeprefix("\ufeff"), False
            yield text
            if not piece:
                return


def _refuse_binary(head: bytes, name: str) -> None:
    if description := described(head):
        column = Message(", not text; pass its path, and name its column of text with ", Option("field="))
        raise ValueError(Message(f"{name} {description}", column if kind_of(head) == "parquet" else ""))


def _not_text(text: str, name: str, line: int, encoding: str) -> ValueError:
    position = text.index("\0")
    line += text.count("\n", 0, position)
    if text.startswith(_UNDECODABLE, position):
        examples = Message(Option("encoding", "cp1252"), " or ", Option("encoding", "utf-16"))
        fault = Message(f"bytes that are not {encoding}; pass the file's encoding, such as ", examples)
    else:
        fault = Message("a NUL byte; if the file is UTF-16 text, pass ", Option("encoding", "utf-16-le"))
    return ValueError(Message(f"{name}, line {line}: ", fault))
