"""Write files, never over an input and never by halves."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

from .._formats import output as checks
from .._formats import saving
from .arguments import STANDARD_STREAM
from .terminal import writes_to_terminal

_STANDARD_OUTPUT = (STANDARD_STREAM, "/dev/stdout")


def check_output(output: str, inputs: Iterable[str | None]) -> None:
    """Refuse, before any work is done, an output that cannot be written or that is one of the inputs."""
    if is_file(output):
        checks.check_output(output)
    files = (0 if name == STANDARD_STREAM else name for name in inputs if name)
    checks.check_inputs_are_spared(1 if output == STANDARD_STREAM else output, files)


def are_one_place(output: str, other: str) -> bool:
    if is_file(output) and is_file(other):
        return os.path.realpath(output) == os.path.realpath(other)
    return is_file(output) == is_file(other)


def is_file(output: str | None) -> bool:
    return output is not None and output not in _STANDARD_OUTPUT


def is_terminal(output: str) -> bool:
    return output in _STANDARD_OUTPUT and writes_to_terminal(sys.stdout)


@contextmanager
def writing(output: str) -> Iterator[BinaryIO]:
    """Standard output, or a file that is compressed if its name says so."""
    if output in _STANDARD_OUTPUT:
        # Buffered even under PYTHONUNBUFFERED, whose raw stream may write only part of what it is given.
        with open(sys.stdout.fileno(), "wb", closefd=False) as stream:
            yield stream
    else:
        with saving.creating(output) as file:
            yield file


def send(output: BinaryIO, data: bytes) -> None:
    """Write, and let a program that waits for the answer have it now."""
    output.write(data)
    if isinstance(output, io.BufferedWriter):  # flushing a compressor would make its file larger
        output.flush()
