"""The flags of KenLM's `lmplz`, with the meaning that they have there."""

import argparse
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from .. import Model
from .._estimating.parameters import FALLBACK_DISCOUNTS
from .._runtime.memory import parse_budget
from ..smoothing import ModifiedKneserNey
from .arguments import Parser, listed_number
from .inputs import Chunk

_SYMBOL = re.compile(r"<(?<!\S<)(?:/?s|unk)>(?!\S)", re.ASCII)

# These tune lmplz's own sorting and layout, and leave the model as it is.
_IGNORED_SETTINGS = ("--vocab_estimate", "--minimum_block", "--sort_block", "--block_count")
_IGNORED_SWITCHES = ("--verbose_header", "--renumber")
# Each flag that would change the model: the values that do not, and what to do instead.
_UNSUPPORTED = {
    "--interpolate_unigrams": ((None, "1", "true", "yes", "on"), "unigrams are always interpolated"),
    "--vocab_pad": (("0",), "--vocab gives models one vocabulary"),
    "--limit_vocab_file": ((), "--vocab counts other words as <unk> instead of dropping their n-grams"),
    "--intermediate": ((), "`ngramc mix` interpolates ordinary models"),
    "--collapse_values": ((), "--compact makes a small file"),
}


def add_flags(parser: Parser) -> None:
    group = parser.add_argument_group(
        "as in lmplz", f"Accepted and ignored: {', '.join(_IGNORED_SETTINGS + _IGNORED_SWITCHES)}."
    )
    add = group.add_argument
    add("--text", action="append", default=[], metavar="FILE", help="text to train on")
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
        default=[],
        metavar="D",
        help="discounts for an order whose own cannot be estimated (always on; default: 0.5 1 1.5)",
    )
    add("--skip_symbols", "--skip-symbols", action="store_true", help="read <s>, </s> and <unk> as spaces")
    add(*_IGNORED_SETTINGS, dest="ignored", help=argparse.SUPPRESS)
    add(*_IGNORED_SWITCHES, dest="ignored", action="store_true", help=argparse.SUPPRESS)
    add(*_UNSUPPORTED, dest="ignored", nargs="?", action=_Unsupported, help=argparse.SUPPRESS)


class _Unsupported(argparse.Action):
    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, value: Any, flag: str | None = None
    ) -> None:
        harmless, instead = _UNSUPPORTED[str(flag)]
        if value not in harmless:
            parser.error(f"lmplz's {f'{flag} {value}' if value else flag} is not supported; {instead}")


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


def without_symbols(chunks: Iterator[Chunk]) -> Iterator[str]:
    return (_SYMBOL.sub("", chunk.text) for chunk in chunks)


def own_fallback(given: Sequence[float]) -> tuple[float, ...] | None:
    """The three discounts of --discount_fallback, unless they are the library's. The last given repeats."""
    discounts = (*given, *[given[-1]] * (3 - len(given))) if given else FALLBACK_DISCOUNTS
    if len(discounts) > 3 or not all(0 < discount <= count for count, discount in enumerate(discounts, 1)):
        raise ValueError("--discount_fallback takes up to three numbers above 0, and at most 1, 2 and 3")
    return None if discounts == FALLBACK_DISCOUNTS else discounts


def with_fallback(model: Model, fallback: tuple[float, ...], is_pruned: bool, threads: int | None) -> Model:
    """The model, with `fallback` at each order that fell back."""
    fitted: Any = model.smoothing.discounts if isinstance(model.smoothing, ModifiedKneserNey) else ()
    if FALLBACK_DISCOUNTS not in fitted:
        return model
    if is_pruned:
        raise ValueError("this text needs fallback discounts, and with --prune they can only be 0.5 1 1.5")
    discounts = [fallback if triple == FALLBACK_DISCOUNTS else triple for triple in fitted]
    return model.smoothed(ModifiedKneserNey(discounts), threads=threads)
