"""Read text in chunks of whole lines."""

from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple, cast

from .._text.files import Reader, line_chunks, split_lines
from .inputs import readers
from .records import RawLines, Recorder


class Chunk(NamedTuple):
    """Whole lines of one file."""

    name: str
    first_line: int
    text: str  # lines end in LF; the file's last may have no end
    raw: RawLines | None

    def lines(self) -> list[str]:
        return split_lines(self.text)


def read_chunks(
    names: Sequence[str], encoding: str, *, progress: bool = False, keep_raw: bool = False, lenient: bool = False
) -> Generator[Chunk, None, None]:
    """The files' lines, as soon as they arrive. `keep_raw` adds the bytes that they were decoded from."""
    with closing(readers(names, progress)) as sources:
        for source in sources:
            recorder = Recorder(encoding) if keep_raw else None
            if recorder:
                source = source._replace(read=partial(_read_recording, source, recorder))
            for first_line, text in line_chunks(source, encoding, lenient):
                yield Chunk(source.name, first_line, text, recorder.take(text) if recorder else None)


def _read_recording(source: Reader, recorder: Recorder, size: int) -> bytes:
    data = cast(bytes, source.read(size))
    recorder.add(data)
    return data
