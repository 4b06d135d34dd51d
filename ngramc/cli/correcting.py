"""`correct`."""

import argparse

from .arguments import STANDARD_STREAM, Commands, add_command, add_encoding, add_model, number
from .chunks import read_chunks
from .inputs import input_names, load_text_model
from .outputs import check_output, is_terminal
from .terminal import visible_lines


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "correct", correct)
    add_model(parser)
    parser.add_argument(
        "texts", nargs="*", default=[], metavar="FILE", help="text to correct (default: standard input)"
    )
    purpose = "the share of words expected to be typos; higher is bolder (default: 0.02)"
    parser.add_argument("--error-rate", type=number, default=0.02, metavar="P", help=purpose)
    add_encoding(parser)


def correct(arguments: argparse.Namespace) -> None:
    """Print text with its spelling corrected.

    The model's vocabulary is the dictionary. Case, spacing and punctuation are kept.
    """
    from ..tasks import Corrector  # `ngramc --help` starts sooner without it
    from ..tasks._words import apostrophe_of

    names = input_names(arguments.texts, arguments.model)
    check_output(STANDARD_STREAM, [*names, arguments.model])
    corrector = Corrector(load_text_model(arguments.model, arguments), error_rate=arguments.error_rate)
    apostrophe = ""
    for chunk in read_chunks(names, arguments.encoding):
        apostrophe = apostrophe_of(chunk.text) or apostrophe
        text = corrector._corrected_lines(chunk.text.removesuffix("\n"), apostrophe)
        print(visible_lines(text) if is_terminal(STANDARD_STREAM) else text, flush=True)
