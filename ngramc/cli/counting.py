"""`count` and `merge`: the commands that work on counts."""

import argparse
import os
import re

from .. import Model
from .._counting.count_tables import ESCAPED_HEADER
from .._formats.table_writer import write_table
from .._text.decompressing import decompressed
from .._text.files import reading
from .arguments import STANDARD_STREAM, Commands, add_command, add_files, add_model, add_quiet, add_threads, positive
from .inputs import add_record_flags, as_corpus, check_inputs, input_names, load_model
from .lmplz import memory_size
from .model_outputs import add_model_output, check_model_output, report_saved, save_model
from .outputs import check_output, is_file, is_terminal, writing
from .terminal import show_lines, shows_progress
from .text_options import add_text_options, text_options


def add_commands(commands: Commands) -> None:
    counting, merging = add_command(commands, "count", count), add_command(commands, "merge", merge)
    add_files(counting)
    add = counting.add_argument
    add("-o", "--order", type=positive, default=3, metavar="N", help="the longest n-gram (default: 3)")
    add("--output", default=STANDARD_STREAM, metavar="FILE", help="plain or compressed (default: standard output)")
    add_record_flags(counting)
    add_text_options(counting)
    add_model(merging, several=True)
    add_model_output(merging)
    for parser in (counting, merging):
        add = parser.add_argument
        add("-S", "--memory", type=memory_size, metavar="SIZE", help="past this, such as 2G, work in temporary files")
        add("-T", "--temp-dir", metavar="FOLDER", help="for those files")
        add_threads(parser)
        add_quiet(parser)


def count(arguments: argparse.Namespace) -> None:
    """Count the n-grams of a text.

    Each line has an n-gram, a tab and its count, as from SRILM's `ngram-count -write`. Model.from_counts reads them.
    """
    names = input_names(arguments.files, arguments.vocab)
    check_output(arguments.output, [*names, arguments.vocab, arguments.tokenizer_file])
    _check_replaces_a_table(arguments.output)
    model = Model.train(
        as_corpus(names, arguments.encoding, is_text=arguments.lines),
        arguments.order,
        smoothing="mle",
        field=arguments.field,
        memory=arguments.memory,
        temp_dir=arguments.temp_dir,
        progress=shows_progress(arguments.quiet),
        **text_options(arguments),
    )
    with writing(arguments.output) as file:
        write_table(show_lines if is_terminal(arguments.output) else file.write, model._contents, arguments.threads)


def _check_replaces_a_table(output: str) -> None:
    # With `--output *.txt`, the table's name forgotten, the shell makes the first text file the output.
    if is_file(output) and os.path.isfile(output):
        with decompressed(output) as file, reading(output):
            line = file.readline(1 << 16)
        if line not in (b"", ESCAPED_HEADER.encode()) and not re.fullmatch(rb"[^\t]+\t\d+\s*", line):
            raise ValueError(f"the output, {output}, exists and holds no counts; name another file, or delete it first")


def merge(arguments: argparse.Namespace) -> None:
    """Add up models' counts.

    The result is the model of all their corpora together, with the first one's estimator.
    """
    output = arguments.output or STANDARD_STREAM
    check_inputs(arguments.models)
    check_model_output(output, arguments.models, arguments.compact, arguments.format)
    # Under a memory budget, building in the output file spares a copy.
    builds_in_output = is_file(output) and not (arguments.compact or arguments.format or arguments.unk)
    merged = Model.merge(
        [load_model(path, arguments) for path in arguments.models],
        threads=arguments.threads,
        memory=arguments.memory,
        temp_dir=arguments.temp_dir,
        output=output if builds_in_output else None,
    )
    if builds_in_output:
        report_saved(merged, output, arguments.quiet)
    else:
        save_model(merged, output, arguments)
