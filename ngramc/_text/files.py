"""Read text files in large pieces of whole lines."""

import codecs
import io
import os
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, repeat
from typing import IO, Any

from xopen import xopen

from .._runtime.errors import Message, Option, Wording
from .._runtime.types import FilePath
from .transcoder import scan_lines

# Undecodable bytes become a NUL and a lone surrogate, so that one scan finds both faults and their line.
_UNDECODABLE = "\0\ud800"
codecs.register_error("ngramc-mark", lambda error: (_UNDECODABLE, getattr(error, "end", 0)))


def piece_sizes() -> Iterator[int]:
    """Small at first, so that a short input is still shared among threads."""
    return chain(repeat(1 << 16, 16), repeat(1 << 18))


def name_of(source: FilePath | IO[Any]) -> str:
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return os.fsdecode(name) if isinstance(name, str | bytes | os.PathLike) else "the input"


def text_codec(encoding: str) -> str:
    """The encoding's standard name."""
    try:
        "".encode(encoding)  # unlike a look-up, this refuses codecs such as hex, which are not for text
    except LookupError:
        raise ValueError(f'unknown encoding {encoding!r}; use a name such as "utf-8" or "cp1252"') from None
    return codecs.lookup(encoding).name


@contextmanager
def opened(source: FilePath | IO[Any]) -> Iterator[IO[Any]]:
    """A path's decompressed bytes, or an open file as it is."""
    if not isinstance(source, str | os.PathLike):
        yield source
        return
    if isinstance(source, str) and source != "-" and not os.path.exists(source) and len(source.split()) > 1:
        advice = Wording("; to pass text instead of a path, pass a list of sentences, such as text.splitlines()")
        raise FileNotFoundError(Message(f"there is no file named {reprlib.repr(source)}", advice))
    with xopen(source, "rb", threads=0) as file:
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
        remedy = Message("pass the right ", Option("encoding=")) if isinstance(error, UnicodeError) else None
        raise ValueError(Message(f"cannot read {name}: ", error, "; ", remedy or "is the file whole?")) from error


def line_chunks(source: FilePath | IO[Any], encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """Pieces of a file, each of whole lines that end in LF (but for the last), and its first line's number."""
    name, line = name_of(source), 1
    unfinished: list[str] = []
    for text in _decoded(source, encoding, name):
        line_ends, has_nul = scan_lines(text)
        if has_nul:
            raise _not_text(text, name, line, encoding)
        cut = text.rfind("\n") + 1
        if cut:
            yield line, "".join([*unfinished, text[:cut]])
            unfinished, line = [], line + line_ends
        unfinished.append(text[cut:])
    if any(unfinished):
        yield line, "".join(unfinished)


def _decoded(source: FilePath | IO[Any], encoding: str, name: str) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder(text_codec(encoding))("ngramc-mark")
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    at_start = True
    with opened(source) as file:
        for size in piece_sizes():
            with reading(name):
                piece = file.read(size)
                text = piece if isinstance(piece, str) else decoder.decode(piece, not piece)
            text = newlines.decode(text, not piece)
            if at_start and text:
                text, at_start = text.removeprefix("\ufeff"), False
            yield text
            if not piece:
                return


def _not_text(text: str, name: str, line: int, encoding: str) -> ValueError:
    position = text.index("\0")
    line += text.count("\n", 0, position)
    if text.startswith(_UNDECODABLE, position):
        examples = Message(Option("encoding", "cp1252"), " or ", Option("encoding", "utf-16"))
        fault = Message(f"bytes that are not {encoding}; pass the file's encoding, such as ", examples)
    else:
        fault = Message("a NUL byte; if the file is UTF-16 text, pass ", Option("encoding", "utf-16-le"))
    return ValueError(Message(f"{name}, line {line}: ", fault))
