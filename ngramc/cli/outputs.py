"""Write files, never over an input and never by halves."""

import argparse
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

from .. import Model
from .._formats import loading, saving
from .._formats import output as checks
from .arguments import STANDARD_STREAM, Parser
from .terminal import note, shows_progress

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


def is_terminal(output: str) -> bool:
    return output in _STANDARD_OUTPUT and sys.stdout.isatty()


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


def add_model_output(parser: Parser) -> None:
    parser.add_argument(
        "--output",
        metavar="FILE",
        help="ARPA if it ends in .arpa or .lm, a KenLM binary if in .klm, .binary or .trie, else a native file "
        "(default: ARPA on standard output)",
    )
    parser.add_argument("--format", choices=saving.FORMATS, help="whatever the name")
    parser.add_argument("--unk", metavar="WORD", help="the unknown word's spelling in ARPA (default: the input's)")
    parser.add_argument("--compact", action="store_true", help="quantise and pack a native file or a KenLM trie")


def check_model_output(output: str, inputs: Iterable[str | None], compact: bool, format: str | None) -> None:
    if is_terminal(output):
        raise ValueError("name a file for the model with --output, or redirect standard output to get ARPA")
    if compact and format_of(output, False, format) == "arpa":
        raise ValueError("--compact is for native files, not ARPA; name one, such as --output model.ngc")
    format_of(output, compact, format)
    check_replaces_a_model(output, inputs)


def check_replaces_a_model(output: str, inputs: Iterable[str | None]) -> None:
    """As `check_output`, and refuse to put a model in the place of anything else."""
    check_output(output, inputs)
    # With `--output *.txt`, the model's name forgotten, the shell makes the first text file the output.
    if is_file(output) and os.path.isfile(output) and os.path.getsize(output) and not loading.is_model(output):
        raise ValueError(f"the output, {output}, exists and is not a model; name another file, or delete it first")


def format_of(output: str, compact: bool, format: str | None) -> str:
    return saving.chosen_format(output, compact, format or (None if is_file(output) else "arpa"))


def is_file(output: str | None) -> bool:
    return output is not None and output not in _STANDARD_OUTPUT


def save_arpa(model: Model, output: str, unk: str | None, as_lmplz: bool) -> None:
    """ARPA, whatever the name."""
    from .._formats import arpa_writer

    with writing(output) as file:
        arpa_writer.write(file, model._owned(), unk, as_lmplz)


def save_model(model: Model, output: str, arguments: argparse.Namespace) -> None:
    format = format_of(output, arguments.compact, arguments.format)
    save_in_format(model, output, format, arguments.compact, arguments.unk)
    report_saved(model, output, arguments.quiet)


def save_in_format(model: Model, output: str, format: str, compact: bool, unk: str | None = None) -> None:
    if is_file(output):
        model.save(output, format=format, unk=unk, compact=compact)
    else:
        with writing(output) as file:
            saving.write(file, model._owned(), compact, format, unk)


def report_saved(model: Model, output: str, quiet: bool) -> None:
    if shows_progress(quiet):
        place = f"{output} ({megabytes(os.path.getsize(output))})" if is_file(output) else "standard output"
        note(f"Wrote {sum(model.ngram_counts):,} n-grams up to order {model.order} to {place}")


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e5 else f"{size:,} bytes"
