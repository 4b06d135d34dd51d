"""The parser, and the arguments that several commands share."""

import argparse
import math
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, NoReturn, Protocol

from .. import smoothing
from .._text.characters import TOKENIZERS
from .._text.subwords.tokenizer import NORMALISERS, Subwords
from .terminal import note

if sys.platform == "win32":
    from . import windows

STANDARD_STREAM = "-"
_END_OF_LIST = "--end-of-list"


class Parser(argparse.ArgumentParser):
    """A mistake is one line, and a new flag never changes what an old script means."""

    def __init__(self, **settings: Any) -> None:
        # argparse makes a formatter for each argument, and one with no width imports shutil and its compressors.
        super().__init__(allow_abbrev=False, formatter_class=partial(argparse.HelpFormatter, width=80), **settings)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # by default, -1e-3 is taken for a flag
        self.add_argument(_END_OF_LIST, action="store_true", help=argparse.SUPPRESS)

    def fit_to_terminal(self) -> None:
        self.formatter_class = argparse.HelpFormatter

    def parse_command(self, words: Sequence[str]) -> argparse.Namespace:
        """Options may stand between file names, and a list stops at a file, as in `--prune 0 1 corpus.txt`."""
        if any(map(_may_ask_for_help, words)):
            self.fit_to_terminal()
        else:
            self.usage = argparse.SUPPRESS  # or argparse lays it out, though only the help shows it
        arguments = self.parse_intermixed_args(list(self._with_lists_ended(words)))
        if sys.platform == "win32":
            for action in self._get_positional_actions():
                if action.nargs in ("+", "*") and action.type is not typed_text:
                    setattr(arguments, action.dest, list(windows.expanded(getattr(arguments, action.dest), self.error)))
        return arguments

    def _with_lists_ended(self, words: Sequence[str]) -> Iterator[str]:
        action = None
        for word in chain.from_iterable(map(self._split_from_list, words)):
            if word in self._option_string_actions or word == "--":
                action = self._option_string_actions.get(word)
            elif action and action.nargs in ("+", "*") and _is_file_not_value(word, action.type):
                action = None
                yield _END_OF_LIST
            yield word

    def _split_from_list(self, word: str) -> Sequence[str]:
        """So that a list goes on after its first value, in `--prune=0 0 1`."""
        flag, is_joined, value = word.partition("=")
        action = self._option_string_actions.get(flag)
        return (flag, value) if is_joined and action and action.nargs in ("+", "*") else (word,)

    def error(self, message: str) -> NoReturn:
        note(f"{self.prog}: error: {message} (see {self.prog} --help)")
        sys.exit(2)

    def flag(self, keyword: str) -> str | None:
        """The flag that stands for one of the library's keywords."""
        flags = (flag for action in self._actions if action.dest == keyword for flag in action.option_strings)
        return next((flag for flag in flags if flag.startswith("--")), None)


def _may_ask_for_help(word: str) -> bool:
    """Short flags may be joined, as in -qh."""
    return word == "--help" if word.startswith("--") else word.startswith("-") and "h" in word


def _is_file_not_value(word: str, parse: Any) -> bool:
    try:
        parse(word)
    except (ValueError, argparse.ArgumentTypeError):
        return word == STANDARD_STREAM or os.path.exists(word) or (sys.platform == "win32" and windows.is_pattern(word))
    return False


class Commands(Protocol):
    def add_parser(self, name: str, *, help: str, description: str) -> Parser: ...


def add_command(commands: Commands, name: str, run: Callable[[argparse.Namespace], None]) -> Parser:
    """A command whose help is the docstring of `run`."""
    description = run.__doc__ or ""
    parser = commands.add_parser(name, help=description.partition("\n")[0].rstrip("."), description=description)
    parser.set_defaults(run=run)
    return parser


def add_model(parser: Parser, several: bool = False) -> None:
    kinds = "a native file, an ARPA file or a KenLM binary"
    parser.add_argument("models" if several else "model", nargs="+" if several else None, metavar="MODEL", help=kinds)
    group = parser.add_argument_group("opening a model")
    add_tokenizer(group.add_argument, None, "for a file that stores none")
    group.add_argument("--model-encoding", default="utf-8", metavar="NAME", help="of such a file (default: utf-8)")
    group.add_argument("--mmap", action="store_true", help="share the file's memory with other processes")
    group.add_argument("--no-verify", dest="verify", action="store_false", help="skip a native file's checksum")


def add_tokenizer(add: Callable[..., object], default: str | None, purpose: str) -> None:
    kinds = f"{', '.join(TOKENIZERS)}, or the path of a SentencePiece model or a tokenizer.json"
    text = f"{purpose}: {kinds} (default: {default or 'ascii'})"
    add("--tokenizer", type=_tokenizer, default=default, metavar="NAME", help=text)
    add(
        "--normalize", choices=NORMALISERS, help="with a tokenizer's file: first rewrite the text as this pipeline does"
    )


def _tokenizer(text: str) -> str:
    if text not in TOKENIZERS and not os.path.exists(text):
        raise argparse.ArgumentTypeError(f"{text!r} is no file, nor one of {', '.join(TOKENIZERS)}")
    return text


def open_tokenizer(arguments: argparse.Namespace) -> None:
    """Replace the name of a tokenizer's file by its `Subwords`."""
    name, normalize = getattr(arguments, "tokenizer", None), getattr(arguments, "normalize", None)
    arguments.tokenizer_file = None if name is None or name in TOKENIZERS else name
    if arguments.tokenizer_file is not None:
        arguments.tokenizer = Subwords(arguments.tokenizer_file, normalize=normalize)
    elif normalize is not None:
        raise ValueError("--normalize goes with --tokenizer FILE; a native model stores both")


def add_files(parser: Parser) -> None:
    parser.add_argument(
        "files", nargs="*", default=[], metavar="FILE", help="plain or compressed (default: standard input)"
    )
    add_encoding(parser)


def add_encoding(parser: Parser) -> None:
    parser.add_argument("--encoding", default="utf-8", metavar="NAME", help="of the text (default: utf-8)")


def add_threads(parser: Parser) -> None:
    parser.add_argument("--threads", type=positive, metavar="N", help="(default: one a core)")


def add_json(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, for programs")


def add_quiet(parser: Parser) -> None:
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress and no summary")


def add_no_bos(parser: Parser) -> None:
    parser.add_argument("--no-bos", dest="bos", action="store_false", help="do not put <s> before the text")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of 1 or more, not {text!r}")
    return int(text)


def number(text: str) -> float:
    if math.isnan(value := float(text)):
        raise ValueError(text)
    return value


def typed_text(text: str) -> str:
    """Python leaves a UTF-8 argument undecoded in an ASCII locale."""
    return text.encode("utf-8", "surrogateescape").decode("utf-8", "surrogateescape")


def estimator(text: str) -> smoothing.Smoothing:
    """An estimator from its name, or from NAME:PARAMETER=VALUE."""
    name, _, setting = text.partition(":")
    parameter, _, value = setting.partition("=")
    if not smoothing.standard_name(name):
        raise argparse.ArgumentTypeError(f"unknown estimator {name!r}; choose from {', '.join(smoothing.NAMES)}")
    try:
        return smoothing.resolve(name, **({parameter: _literal(value)} if setting else {}))
    except TypeError:
        raise argparse.ArgumentTypeError(f"{name} has no parameter {parameter!r}; write such as add-k:k=0.5") from None
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _literal(text: str) -> object:
    import ast

    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def listed_number(text: str) -> float:
    """A number as it was written: whole, or not."""
    if not isinstance(value := _literal(text), int | float):
        raise argparse.ArgumentTypeError(f"expected a number, or several with spaces and no quotes, not {text!r}")
    return value
