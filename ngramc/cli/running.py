"""Parse a command line, run its command, and turn what goes wrong into a message and a status."""

import argparse
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from .. import __version__
from .arguments import Parser, open_tokenizer
from .errors import explain
from .terminal import note, prepare_streams

# The modules of commands, in the order of the help. They are imported only until one has the command that is asked for.
_GROUPS: tuple[str, ...] = ("demo", "training", "scoring", "generating", "filtering", "comparing", "models")
_GROUPS += ("kenlm_programs", "counting", "explaining", "classifying", "correcting")
# These often run on small inputs.
_HOMES = {"train": "training", "lmplz": "training", "score": "scoring", "evaluate": "scoring", "filter": "filtering"}
_INTERRUPTED = 130  # a shell's statuses for SIGINT and SIGPIPE
_PIPE_CLOSED = 141


def run(argv: Sequence[str]) -> int:
    """Run a command, and return its exit status."""
    prepare_streams()
    parser, arguments = _parse(list(argv))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda warning, *_, **__: note(f"{parser.prog}: warning: {explain(warning, parser)}")
            open_tokenizer(arguments)
            arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        if os.name == "posix":  # a shell stops its script only if the command died of the signal
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.raise_signal(signal.SIGINT)
        return _INTERRUPTED
    except BrokenPipeError:
        _flush_or_drop_output()
        return _PIPE_CLOSED
    except (OSError, ValueError, TypeError, OverflowError, MemoryError, ModuleNotFoundError) as error:
        _flush_or_drop_output()
        note(f"{parser.prog}: error: {explain(error, parser)}")
        return 1
    return 0


def _parse(argv: list[str]) -> tuple[Parser, argparse.Namespace]:
    parser = Parser(
        prog="ngramc",
        description="Train and use n-gram language models. Every log is base 10.",
        epilog="Start with `ngramc demo`. `ngramc COMMAND --help` lists a command's options.",
    )
    parser.add_argument("--version", action="version", version=f"ngramc {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    name = argv[0] if argv else ""
    for group in [_HOMES[name]] if name in _HOMES else _GROUPS:
        import_module(f"{__package__}.{group}").add_commands(commands)
        if name in commands.choices:
            break
    else:
        parser.parse_args(argv or ["--help"])
        parser.error("name a command")
    # Only a parser without subcommands lets options stand between file names.
    command = commands.choices[name]
    if argv[:2] == ["filter", "single"]:
        from .kenlm_programs import filter_parser, is_kenlms_filter

        command = filter_parser() if is_kenlms_filter(argv) else command
    return command, command.parse_command(argv[1:])


def _flush_or_drop_output() -> None:
    """Python flushes again as it exits, and would print a second error."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
