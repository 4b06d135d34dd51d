"""`filter`."""

import argparse
import math
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np

from .._runtime.workers import streamed
from .arguments import Commands, add_command, add_files, add_json, add_model, add_quiet, add_threads, number
from .inputs import Chunk, input_names, read_chunks
from .measures import Measure
from .outputs import check_output, is_terminal, send, writing
from .records import Spelling
from .terminal import note, shows_progress, to_json, visible_lines


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "filter", filter_records)
    add_model(parser)
    add_files(parser)
    add = parser.add_argument_group("what to keep").add_argument
    add("--max-perplexity", type=number, metavar="P", help="keep records whose perplexity is at most P")
    add("--min-perplexity", type=number, metavar="P", help="and at least P, which drops boilerplate")
    add("--against", metavar="MODEL", help="judge by bits a token under the first model, less those under this one")
    add("--max-difference", type=number, metavar="BITS", help="with --against: keep up to this (default: 0)")
    add("--invert", action="store_true", help="keep the other records instead")
    add("--scores", action="store_true", help="print each record's figure instead, to choose a threshold")
    kind = parser.add_mutually_exclusive_group().add_argument
    kind("--field", metavar="NAME", help="read JSON Lines, and judge each object by this text; a.b is nested")
    kind("--lines", action="store_true", help="judge lines as text, even if they look like JSON")
    parser.add_argument("--output", default="-", metavar="FILE", help="compressed if the name says so")
    add_json(parser)
    add_threads(parser)
    add_quiet(parser)


class _Kept(NamedTuple):
    data: bytes
    spelling: Spelling
    records: int
    judged: int


def filter_records(arguments: argparse.Namespace) -> None:
    """Keep the lines or JSON documents that a model finds likely.

    Kept records pass through byte for byte.
    """
    least, most = _bounds(arguments)
    names = input_names(arguments.files, arguments.model, arguments.against)
    check_output(arguments.output, [*names, arguments.model, arguments.against])
    measure = Measure(arguments)
    on_terminal = is_terminal(arguments.output)
    progress = shows_progress(arguments.quiet) and not on_terminal
    chunks = read_chunks(names, arguments.encoding, progress=progress, keep_raw=not arguments.scores)

    def listed(chunk: Chunk) -> bytes:
        name = "difference" if arguments.against else "perplexity"
        values = measure(chunk).tolist()
        return "".join([f"{to_json({name: each})}\n" if arguments.json else f"{each!r}\n" for each in values]).encode()

    def kept(chunk: Chunk) -> _Kept:
        assert chunk.raw is not None
        values = measure(chunk)
        keep = ((least <= values) & (values <= most)) != arguments.invert
        return _Kept(chunk.raw.select(keep), chunk.raw.spelling, int(np.count_nonzero(keep)), len(keep))

    with closing(measure.unknowns), writing(arguments.output) as output:
        if arguments.scores:
            for text in streamed(listed, chunks, arguments.threads):
                send(output, text)
            return
        write = partial(_show, arguments.encoding) if on_terminal else partial(send, output)
        records, judged = _pass_through(streamed(kept, chunks, arguments.threads), write)
    if shows_progress(arguments.quiet):
        note(f"Kept {records:,} of {judged:,} records")


def _bounds(arguments: argparse.Namespace) -> tuple[float, float]:
    least, most, difference = arguments.min_perplexity, arguments.max_perplexity, arguments.max_difference
    has_perplexity = least is not None or most is not None
    if arguments.json and not arguments.scores:
        raise ValueError("--json goes with --scores; to filter JSON Lines, name the text's field with --field")
    if arguments.against:
        if has_perplexity:
            raise ValueError("--against takes its threshold from --max-difference, not from a perplexity")
        return -math.inf, difference or 0.0
    if difference is not None:
        raise ValueError("--max-difference needs a second model; name it with --against")
    if not has_perplexity and not arguments.scores:
        raise ValueError("give --max-perplexity or --against; --scores prints figures to choose a threshold from")
    least, most = -math.inf if least is None else least, math.inf if most is None else most
    if most < max(least, 1):
        raise ValueError("nothing would be kept: --max-perplexity must be at least 1, and at least --min-perplexity")
    return least, most


def _pass_through(parts: Iterable[_Kept], write: Callable[[bytes], object]) -> tuple[int, int]:
    """Write the kept records as one file. Returns how many they are, and of how many."""
    records = judged = 0
    missing_end = b""  # of a file's last line, which the next file's first must not join
    for part in parts:
        if part.data:
            write((missing_end if records else part.spelling.bom) + part.data)
            missing_end = part.spelling.missing_end(part.data)
        records, judged = records + part.records, judged + part.judged
    return records, judged


def _show(encoding: str, data: bytes) -> None:
    print(visible_lines(data.decode(encoding, "replace")), end="", flush=True)
