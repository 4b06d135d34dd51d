"""`train`, and `lmplz`, which is the same with fewer flags."""

import argparse
from itertools import chain

from .. import Model, smoothing
from .._formats import arpa_writer, saving
from .._formats.output import check_format_fits
from .._runtime.types import Corpus
from .._text.block import TextRules
from . import lmplz
from .arguments import (
    STANDARD_STREAM,
    Commands,
    Parser,
    add_command,
    add_files,
    add_quiet,
    add_threads,
    estimator,
    listed_number,
)
from .chunks import read_chunks
from .inputs import add_record_flags, as_corpus, input_names, joined
from .model_outputs import add_model_output, check_model_output, format_of, report_saved
from .outputs import are_one_place, is_file, writing
from .terminal import shows_progress
from .text_options import add_text_options, text_options


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "train", train)
    add_files(parser)
    add = parser.add_argument
    _add_order_and_pruning(parser)
    add_model_output(parser)
    add(
        "--smoothing",
        type=estimator,
        default=smoothing.NAMES[0],
        metavar="NAME",
        help=f"{', '.join(smoothing.NAMES)}; with a parameter, as in add-k:k=0.5 (default: %(default)s)",
    )
    add("--prose", action="store_true", help="find the sentences of running text, instead of taking one a line")
    add_record_flags(parser)
    add_text_options(parser)
    add_threads(parser)
    add_quiet(parser)
    lmplz.add_flags(parser)
    parser.set_defaults(is_lmplz=False, tokenizer=None)

    imitation = add_command(commands, "lmplz", train_as_lmplz)
    imitation.allow_abbrev = True
    defaults = {name: value for name, value in vars(parser.parse_args([])).items() if name not in ("files", "run")}
    imitation.set_defaults(**defaults | {"is_lmplz": True, "lines": True})
    add_files(imitation)
    _add_order_and_pruning(imitation)
    add_threads(imitation)
    add_quiet(imitation)
    lmplz.add_flags(imitation)


def _add_order_and_pruning(parser: Parser) -> None:
    add = parser.add_argument
    add("-o", "--order", "--o", type=_order, default=3, metavar="N", help="the longest n-gram (default: 3)")
    add(
        "--prune",
        nargs="+",
        action="extend",
        type=listed_number,
        metavar="COUNT",
        help="drop n-grams seen at most this often: a count for each order, of which the last repeats",
    )


def _order(text: str) -> int:
    if not text.lstrip("-").isdecimal():
        raise argparse.ArgumentTypeError(f"the order is a whole number, not {text!r}; --output names the model's file")
    return int(text)


def train_as_lmplz(arguments: argparse.Namespace) -> None:
    """Train as KenLM's program of this name does.

    Text comes from standard input or --text, and ARPA goes to standard output or --arpa.
    """
    arguments.files = list(filter(None, arguments.files))  # scripts pass "" for a flag that they leave out
    train(arguments)


def train(arguments: argparse.Namespace) -> None:
    """Train a model on text.

    The text has one sentence a line. With neither --output nor --arpa, ARPA goes to standard output.
    """
    names = input_names([*arguments.files, *(arguments.text or ())], arguments.vocab, arguments.limit_vocab_file)
    inputs = [*names, arguments.vocab, arguments.limit_vocab_file, getattr(arguments.smoothing, "heldout", None)]
    inputs.append(arguments.tokenizer_file)
    output = STANDARD_STREAM if arguments.output is None and arguments.arpa is None else arguments.output
    if output is not None:
        check_model_output(output, inputs, arguments.compact, arguments.format)
    if arguments.arpa is not None:
        check_model_output(arguments.arpa, inputs, False, "arpa")
        if output is not None and are_one_place(output, arguments.arpa):
            raise ValueError("--output and --arpa name the same file; give one, or two different names")
    if (arguments.compact or arguments.format) and output is None:
        raise ValueError("--compact and --format are not for the file of --arpa; name one with --output")
    arguments.tokenizer = arguments.tokenizer or ("ascii" if lmplz.is_imitated(arguments) else "whitespace")
    formats = {} if output is None else {output: format_of(output, arguments.compact, arguments.format)}
    formats |= {} if arguments.arpa is None else {arguments.arpa: "arpa"}
    if arguments.unk is not None and "arpa" not in formats.values():
        raise ValueError("--unk is a spelling for ARPA files; leave it out, or name one")
    # Only ARPA can hold the words that are ordinary to lmplz alone, such as <UNK> beside <unk>.
    is_only_arpa = set(formats.values()) == {"arpa"}
    arguments.writes_as_lmplz = _reads_as_lmplz(arguments) and is_only_arpa and not arguments.lowercase
    rules, method = TextRules(arguments.tokenizer, arguments.lowercase), lmplz.estimator(arguments)
    for name, format in formats.items():
        check_format_fits(name, rules, arguments.order, method, format)
    # Under a memory budget, building in the output file spares a copy.
    builds_in_output = is_file(output) and not (arguments.compact or arguments.format or is_only_arpa)
    model = Model.train(
        _corpus(names, arguments),
        arguments.order,
        smoothing=method,
        prune=arguments.prune,
        field=arguments.field,
        memory=arguments.memory,
        temp_dir=arguments.temp_dir,
        output=output if builds_in_output else None,
        progress=shows_progress(arguments.quiet),
        **text_options(arguments),
    )
    for name, format in formats.items():
        if format == "arpa":
            with writing(name) as file:
                arpa_writer.write(file, model._owned(), arguments.unk, arguments.writes_as_lmplz)
        elif not builds_in_output:
            with writing(name) as file:
                saving.write(file, model._owned(), arguments.compact, format)
        report_saved(model, name, arguments.quiet)


def _reads_as_lmplz(arguments: argparse.Namespace) -> bool:
    is_plain_text = arguments.field is None and not arguments.prose
    return is_plain_text and arguments.tokenizer == "ascii" and lmplz.is_imitated(arguments)


def _corpus(names: list[str], arguments: argparse.Namespace) -> Corpus:
    if arguments.field is not None:
        if arguments.prose or arguments.skip_symbols:
            raise ValueError("--prose and --skip_symbols are for plain text; leave out either them or --field")
        return as_corpus(names, arguments.encoding)
    if arguments.prose and arguments.skip_symbols:
        raise ValueError("--skip_symbols is for text of one sentence a line; leave out either it or --prose")
    if arguments.prose:
        from .. import prose  # its patterns are slow to compile

        return chain.from_iterable(prose(name, encoding=arguments.encoding) for name in names)
    if _reads_as_lmplz(arguments):
        return joined(lmplz.read_text(names, arguments), arguments.lines)
    if arguments.skip_symbols:
        chunks = read_chunks(names, arguments.encoding)
        return joined((lmplz.without_symbols(chunk.text) for chunk in chunks), arguments.lines)
    return as_corpus(names, arguments.encoding, is_text=arguments.lines)
