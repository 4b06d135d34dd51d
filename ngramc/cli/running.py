"""Parse a command line, run its command, and turn what goes wrong into a message and a status."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from .. import __version__
from .arguments import Parser, open_tokenizer
from .errors import explain
from .terminal import note, prepare_streams

if sys.platform == "win32":
    from . import windows

# Each command and its module, in the order of the help.
COMMANDS = {
    "demo": "demo",
    "train": "training",
    "lmplz": "training",
    "score": "scoring",
    "evaluate": "scoring",
    "predict": "generating",
    "sample": "generating",
    "filter": "filtering",
    "compare": "comparing",
    "info": "models",
    "convert": "models",
    "prune": "models",
    "mix": "models",
    "build_binary": "kenlm_programs",
    "count": "counting",
    "merge": "counting",
    "explain": "explaining",
    "classify": "classifying",
    "correct": "correcting",
}
_INTERRUPTED = 130  # a shell's statuses for SIGINT and SIGPIPE
_PIPE_CLOSED = 141


def command_modules(argv: Sequence[str]) -> list[ModuleType]:
    """Import the module of the command that is named or, if none is, those of all."""
    names = [COMMANDS[argv[0]]] if argv and argv[0] in COMMANDS else dict.fromkeys(COMMANDS.values())
    return [import_module(f"{__package__}.{name}") for name in names]


def run(argv: Sequence[str]) -> int:
    """Run a command, and return its exit status."""
    prepare_streams()
    parser, arguments = _parse(list(argv))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda warning, *_, **__: note(f"{parser.prog}: warning: {explain(warning, parser)}")
            if sys.platform == "win32":
                windows.let_ctrl_c_end_reads()
            open_tokenizer(arguments)
            arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        if os.name == "posix":  # a shell stops its script only if the command died of the signal
            import signal

            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.raise_signal(signal.SIGINT)
        return _INTERRUPTED
    except (OSError, ValueError, TypeError, OverflowError, MemoryError, ModuleNotFoundError) as error:
        is_closed_pipe = isinstance(error, BrokenPipeError)
        if sys.platform == "win32":
            is_closed_pipe |= windows.is_closed_pipe(error)
        _flush_or_drop_output()
        if is_closed_pipe:
            return _PIPE_CLOSED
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
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", prog=parser.prog)
    for module in command_modules(argv):
        module.add_commands(commands)
    if not argv or argv[0] not in COMMANDS:
        parser.fit_to_terminal()
        parser.parse_args(argv or ["--help"])
        parser.error("name a command")
    # Only a parser without subcommands lets options stand between file names.
    command = commands.choices[argv[0]]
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
