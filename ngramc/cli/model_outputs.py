"""Check where a command is to put a model, write it there, and report it."""

import argparse
import os
from collections.abc import Iterable

from .. import Model
from .._formats import loading, saving
from .arguments import Parser
from .outputs import check_output, is_file, is_terminal, writing
from .terminal import note, shows_progress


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


def save_model(model: Model, output: str, arguments: argparse.Namespace) -> None:
    format = format_of(output, arguments.compact, arguments.format)
    with writing(output) as file:
        saving.write(file, model._owned(), arguments.compact, format, arguments.unk)
    report_saved(model, output, arguments.quiet)


def report_saved(model: Model, output: str, quiet: bool) -> None:
    if shows_progress(quiet):
        place = f"{output} ({megabytes(os.path.getsize(output))})" if is_file(output) else "standard output"
        note(f"Wrote {sum(model.ngram_counts):,} n-grams up to order {model.order} to {place}")


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e5 else f"{size:,} bytes"
