"""The flags of KenLM's `lmplz`, with the meaning that they have there, and its way of reading text."""

import argparse
import codecs
import os
import re
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import IO, Any, cast

from .._estimating.parameters import FALLBACK_DISCOUNTS, LmplzKneserNey
from .._formats.arpa_writer import LMPLZ_STAND_INS
from .._runtime.memory import parse_budget
from .._text.files import line_chunks, opened, text_codec
from ..smoothing import ModifiedKneserNey, Smoothing
from .arguments import Parser, listed_number
from .inputs import shown_name

_SYMBOL = re.compile(r"<(?<!\S<)(?:/?s|unk)>(?!\S)", re.ASCII)
_BEFORE_BLANK_LINE = re.compile(r"\n(?=[ \t]*\n)")
_READ_SIZE = 1 << 18

# These tune lmplz's own sorting and layout, and leave the model as it is.
_IGNORED_SETTINGS = ("--vocab_estimate", "--minimum_block", "--sort_block", "--block_count")
_IGNORED_SWITCHES = ("--verbose_header", "--renumber")
_UNSUPPORTED = {
    "--intermediate": "`ngramc mix` interpolates ordinary models",
    "--collapse_values": "`ngramc build_binary -q 8 trie` makes a small file",
}
_TRUTH = {"1": True, "true": True, "yes": True, "on": True, "0": False, "false": False, "no": False, "off": False}
# `train` has these only for lmplz's sake. Each is None unless it is given.
_OWN_FLAGS = (
    *("text", "arpa", "discount_fallback", "skip_symbols"),
    *("limit_vocab_file", "vocab_pad", "interpolate_unigrams", "ignored"),
)


def add_flags(parser: Parser) -> None:
    group = parser.add_argument_group(
        "as in lmplz",
        "With any but -S and -T, words are split only at ASCII spaces, and a blank line is a sentence. "
        f"Accepted and ignored: {', '.join(_IGNORED_SETTINGS + _IGNORED_SWITCHES)}.",
    )
    add = group.add_argument
    add("--text", action="append", metavar="FILE", help="text to train on")
    add("--arpa", metavar="FILE", help="write ARPA here, whatever the name")
    add(
        "-S",
        "--memory",
        type=memory_size,
        metavar="SIZE",
        help="budget, past which the work moves to disk: 500M, 2G, 80%%; a bare number is KiB",
    )
    add("-T", "--temp_prefix", "--temp-dir", dest="temp_dir", type=temp_folder, metavar="PATH", help="folder or prefix")
    add(
        "--discount_fallback",
        "--discount-fallback",
        nargs="*",
        type=listed_number,
        metavar="D",
        help="discounts for an order whose own cannot be estimated (always on; default: 0.5 1 1.5)",
    )
    add("--skip_symbols", "--skip-symbols", action="store_true", default=None, help="drop <s>, </s> and <unk>")
    add("--limit_vocab_file", metavar="FILE", help="prune every n-gram with a word that this file lacks")
    add("--vocab_pad", type=int, metavar="N", help="give <unk> the probability that it would have among N words")
    add(
        "--interpolate_unigrams",
        nargs="?",
        const=True,
        type=_truth,
        metavar="0",
        help="0 gives <unk> all that the unigrams' discounts free",
    )
    add(*_IGNORED_SETTINGS, dest="ignored", help=argparse.SUPPRESS)
    add(*_IGNORED_SWITCHES, dest="ignored", action="store_true", default=None, help=argparse.SUPPRESS)
    add(*_UNSUPPORTED, dest="ignored", nargs="?", action=_Unsupported, help=argparse.SUPPRESS)


class _Unsupported(argparse.Action):
    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, value: Any, flag: str | None = None
    ) -> None:
        parser.error(f"lmplz's {flag} is not supported; {_UNSUPPORTED[str(flag)]}")


def _truth(text: str) -> bool:
    if text.lower() not in _TRUTH:
        raise argparse.ArgumentTypeError(f"expected 0 or 1, not {text!r}")
    return _TRUTH[text.lower()]


def memory_size(text: str) -> int:
    try:
        return parse_budget(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a size such as 500M, 2G or 80%, not {text!r}") from None


def temp_folder(prefix: str) -> str:
    folder = prefix if os.path.isdir(prefix) else os.path.dirname(prefix) or os.curdir
    if not os.path.isdir(folder):
        raise argparse.ArgumentTypeError(f"there is no folder {folder}")
    return folder


def is_imitated(arguments: argparse.Namespace) -> bool:
    return arguments.is_lmplz or any(getattr(arguments, name) is not None for name in _OWN_FLAGS)


def without_symbols(text: str) -> str:
    return _SYMBOL.sub("", text)


def read_text(names: Sequence[str], arguments: argparse.Namespace) -> Iterator[str]:
    """Pieces of whole lines, in which the "ascii" tokenizer finds lmplz's sentences and words. Any bytes will do."""
    for name in names:
        for text in _respelled_lines(name, arguments):
            text = "\n" + (without_symbols(text) if arguments.skip_symbols else text).removesuffix("\n") + "\n"
            # The library skips a blank line, but not one that holds a marker.
            yield _BEFORE_BLANK_LINE.sub("\n</s>", text)[1:]


def _respelled_lines(name: str, arguments: argparse.Namespace) -> Iterator[str]:
    def read(_: int) -> str:
        return next(pieces, "").replace("\0", " ").replace("\r", " ")  # lmplz splits words there, and not lines

    with opened(name) as file:
        codec = text_codec(arguments.encoding)
        pieces = codecs.iterdecode(iter(lambda: file.read(_READ_SIZE), b""), codec, "surrogateescape")
        for _, text in line_chunks(cast(IO[Any], SimpleNamespace(name=shown_name(name), read=read))):
            for original, stand_in in LMPLZ_STAND_INS.items() if arguments.writes_as_lmplz else ():
                text = text.replace(original, stand_in)
            yield text


def estimator(arguments: argparse.Namespace) -> Smoothing:
    """The estimator of --smoothing, with what lmplz's flags change in it."""
    listed = None
    if arguments.limit_vocab_file is not None:
        text = "".join(_respelled_lines(arguments.limit_vocab_file, arguments))
        listed = frozenset(re.findall(r"\S+", text.lower() if arguments.lowercase else text, re.ASCII))
    interpolates, pad = arguments.interpolate_unigrams is not False, arguments.vocab_pad or 0
    if pad < 0 or (pad and not interpolates):
        raise ValueError("--vocab_pad takes a number of words, and has no meaning with --interpolate_unigrams 0")
    own = LmplzKneserNey(_fallback(arguments.discount_fallback), pad, interpolates, listed)
    smoothing: Smoothing = arguments.smoothing
    if own == LmplzKneserNey():
        return smoothing
    if smoothing != ModifiedKneserNey():
        raise ValueError("these flags of lmplz's are for its own estimator; leave out either them or --smoothing")
    return own


def _fallback(given: Sequence[float] | None) -> tuple[float, ...]:
    """The three discounts of --discount_fallback. The last given repeats."""
    discounts = (*given, *[given[-1]] * (3 - len(given))) if given else FALLBACK_DISCOUNTS
    if len(discounts) > 3 or not all(0 < discount <= count for count, discount in enumerate(discounts, 1)):
        raise ValueError("--discount_fallback takes up to three numbers above 0, and at most 1, 2 and 3")
    return discounts
