"""`filter`."""

import argparse
import math
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing

import numpy as np
from numpy.typing import NDArray

from .._runtime.types import Floats
from .._runtime.workers import streamed
from .arguments import Commands, add_command, add_files, add_json, add_model, add_quiet, add_threads, number
from .documents import Records, read_records
from .inputs import add_record_flags, input_names
from .kept import common_schema, part_name, record_writer
from .measures import Measure, Measured
from .outputs import check_output, is_file, is_terminal, send, writing
from .shares import Shares
from .terminal import note, shows_progress, to_json
from .totals import Totals

_PARTS = ["head", "middle", "tail"]


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "filter", filter_records)
    add_model(parser)
    add_files(parser)
    add_record_flags(parser)
    parser.add_argument("--skip-bad", action="store_true", help="with --field: skip and count unreadable records")
    add = parser.add_argument_group("what to keep").add_argument
    add("--max-perplexity", type=number, metavar="P", help="keep records whose perplexity is at most P")
    add("--min-perplexity", type=number, metavar="P", help="and at least P, which drops boilerplate")
    add("--keep", type=_share, metavar="SHARE", help="keep this share of the records, such as 30%%: the likeliest")
    add("--against", metavar="MODEL", help="judge by bits a token under the first model, less those under this one")
    add("--max-difference", type=number, metavar="BITS", help="with --against: keep up to this (default: 0)")
    add("--invert", action="store_true", help="keep the other records instead")
    add = parser.add_argument_group("what to write").add_argument
    add("--output", default="-", metavar="FILE", help="compressed if the name says so")
    add(
        "--split",
        nargs="*",
        type=_share,
        metavar="SHARE",
        help="write a head, a middle and a tail, named after --output: thirds, or cut at two shares such as 30%% 60%%",
    )
    add("--score-field", metavar="NAME", help="with --field: write each record's figure into it, under this name")
    add("--scores", action="store_true", help="print each record's figure instead, to choose a threshold")
    add_json(parser)
    add_threads(parser)
    add_quiet(parser)


def _share(text: str) -> float:
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = math.nan
    if not 0 < share <= 1:
        raise argparse.ArgumentTypeError(f"expected a share above 0, such as 30% or 0.3, not {text!r}")
    return share


def filter_records(arguments: argparse.Namespace) -> None:
    """Keep the lines or documents that a model finds likely.

    Kept lines pass through byte for byte. A line of totals goes to standard error.
    """
    _check_flags(arguments)
    bounds, shares = _bounds(arguments), _shares(arguments)
    names = input_names(arguments.files, arguments.model, arguments.against)
    outputs = [arguments.output] if arguments.split is None else [part_name(arguments.output, each) for each in _PARTS]
    for output in outputs:
        check_output(output, [*names, arguments.model, arguments.against, arguments.tokenizer_file])
    schema = None if arguments.scores or arguments.field is None else common_schema(names, arguments.output)
    measure = Measure(arguments)
    totals = Totals(measure.name, [] if arguments.scores else [""] if arguments.split is None else _PARTS)
    progress = shows_progress(arguments.quiet) and not is_terminal(arguments.output)

    def records(whole: bool) -> Generator[Records, None, None]:
        return read_records(names, arguments, progress, whole=whole, skips_bad=arguments.skip_bad)

    def measured(whole: bool) -> Iterator[Measured]:
        for part in streamed(measure, records(whole), arguments.threads):
            totals.count(part)
            yield part
        totals.check()

    def is_within(figures: Floats) -> NDArray[np.bool_]:
        return np.ones(len(figures), np.bool_) if bounds is None else (bounds[0] <= figures) & (figures <= bounds[1])

    with closing(measure.unknowns), ExitStack() as stack:
        if arguments.scores:
            file = stack.enter_context(writing(arguments.output))
            for part in measured(whole=False):
                send(file, _listed(part.figures, measure.name if arguments.json else None))
        else:
            parts, ranks = measured(whole=True), None
            if shares:
                import tempfile  # slow to import

                from .pipes import rereadable

                names[:] = [stack.enter_context(rereadable(name)) for name in names]
                ranks = Shares(stack.enter_context(tempfile.TemporaryFile()), is_within)
                for part in measured(whole=False):
                    ranks.note(part)
                ranks.cut(shares)
                parts = ranks.recalled(records(whole=True))
            writers = [stack.enter_context(record_writer(output, schema, arguments)) for output in outputs]
            for part in parts:
                places = np.where(is_within(part.figures), ranks.place(part.figures) if ranks else 0, -1)
                for place, write in enumerate(writers):
                    keep = ((places == place) != arguments.invert) & ~part.is_bad
                    write(part, keep)
                    totals.count_kept(place, part.figures[keep])
    if not arguments.quiet:
        note(totals.line())


def _listed(figures: Floats, json_key: str | None) -> bytes:
    lines = (f"{to_json({json_key: each})}\n" if json_key else f"{each!r}\n" for each in figures.tolist())
    return "".join(lines).encode()


def _check_flags(arguments: argparse.Namespace) -> None:
    if arguments.json and not arguments.scores:
        raise ValueError("--json goes with --scores; to filter JSON Lines, name the text's field with --field")
    if arguments.field is None and (arguments.skip_bad or arguments.score_field is not None):
        raise ValueError("--skip-bad and --score-field are for JSON Lines and Parquet; name the text with --field")
    if arguments.score_field is not None and arguments.score_field in (arguments.field, arguments.field.split(".")[0]):
        raise ValueError("--score-field would replace the text; choose another name, such as perplexity")
    if arguments.scores and (arguments.keep or arguments.split is not None or arguments.score_field is not None):
        raise ValueError("--scores prints figures instead of records; leave out --keep, --split and --score-field")
    if arguments.split is not None and (arguments.keep or arguments.invert):
        raise ValueError("--split writes every part; leave out --keep and --invert")
    if arguments.split is not None and not is_file(arguments.output):
        raise ValueError("--split names its files after --output: kept.jsonl gives kept.head.jsonl and so on")


def _shares(arguments: argparse.Namespace) -> list[float]:
    if arguments.split is None:
        return [arguments.keep] if arguments.keep else []
    shares: list[float] = arguments.split or [1 / 3, 2 / 3]
    if len(shares) != 2 or shares[0] >= shares[1]:
        raise ValueError("--split takes the shares at which the head and the middle end, such as 30% 60%, or none")
    return shares


def _bounds(arguments: argparse.Namespace) -> tuple[float, float] | None:
    """None lets through even the records that have no figure."""
    least, most, difference = arguments.min_perplexity, arguments.max_perplexity, arguments.max_difference
    has_perplexity = least is not None or most is not None
    if arguments.against and has_perplexity:
        raise ValueError("--against takes its threshold from --max-difference, not from a perplexity")
    if difference is not None and not arguments.against:
        raise ValueError("--max-difference needs a second model; name it with --against")
    if difference is not None:
        return -math.inf, difference
    if has_perplexity or _shares(arguments):
        least, most = -math.inf if least is None else least, math.inf if most is None else most
        if most < max(least, 1):
            raise ValueError(
                "nothing would be kept: --max-perplexity must be at least 1, and at least --min-perplexity"
            )
        return least, most
    if arguments.scores or (arguments.score_field is not None and not arguments.invert):
        return None
    if not arguments.against:
        raise ValueError(
            "give --max-perplexity, --keep or --against; --scores prints figures to choose a threshold from"
        )
    return -math.inf, 0.0
