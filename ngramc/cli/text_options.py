"""The flags that choose tokens and a vocabulary, for each command that trains."""

import argparse
import re
from typing import Any

from .. import Model
from .._text.characters import normalise
from .arguments import Parser, add_tokenizer, positive
from .chunks import read_chunks
from .inputs import input_names, is_native_model, shown_name

_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?"
# A word with its id, count or score, as Kaldi, fairseq and SentencePiece list them; and as `uniq -c` does.
_NUMBERED_LINES = (rf"([^ \t\n]+)[ \t]+{_NUMBER}", r"[0-9]+[ \t]+([^ \t\n]+)")
_NOT_A_WORD = re.compile(r"<eps>|<epsilon>|#[0-9]+")  # OpenFst's empty label, and Kaldi's disambiguation symbols


def add_text_options(parser: Parser) -> None:
    add = parser.add_argument_group("tokens and vocabulary").add_argument
    add_tokenizer(add, "whitespace", "how to split a line")
    add("--lowercase", action="store_true", help="fold case, in training and in every later query")
    add("--vocab", metavar="FILE", help="a list of the words to know, or a native model; the rest count as <unk>")
    add("--min-count", type=positive, default=1, metavar="N", help="count rarer words as <unk>")
    add("--max-vocab", type=positive, metavar="N", help="count all but the N commonest words as <unk>")


def text_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `Model.train` that say how to read text."""
    names = ("tokenizer", "lowercase", "min_count", "max_vocab", "encoding", "threads")
    options = {name: getattr(arguments, name) for name in names}
    if arguments.vocab:
        options["vocab"] = _listed_tokens(arguments.vocab, arguments.encoding, arguments.tokenizer, arguments.lowercase)
    return options


def _listed_tokens(name: str, encoding: str, tokenizer: object, lowercase: bool) -> list[str]:
    if is_native_model(name):
        return list(map(str, Model.load(name).vocab))
    text = "".join(chunk.text for chunk in read_chunks(input_names([name]), encoding))
    if tokenizer == "chars":
        text = normalise(text, "chars", lowercase)
    if words := _numbered_words(text):
        tokens = [word for word in words if not _NOT_A_WORD.fullmatch(word)]
        if tokenizer == "chars":
            tokens = [" " if word == "<space>" else word for word in tokens if len(word) == 1 or word == "<space>"]
    elif tokenizer == "chars":
        tokens = list(text.replace("\n", ""))
    else:
        tokens = text.split() if tokenizer in ("whitespace", "words", "words-1") else re.findall(r"\S+", text, re.ASCII)
    if not tokens:
        raise ValueError(f"{shown_name(name)} lists no tokens, so every token would be <unk>")
    return tokens


def _numbered_words(text: str) -> list[str]:
    """The words of a file that has a word and a number on every line; else none."""
    lines = sum(map(bool, map(str.strip, text.split("\n"))))
    found = (re.findall(rf"(?m)^[ \t]*{line}[ \t]*$", text) for line in _NUMBERED_LINES)
    return next((words for words in found if len(words) == lines), [])
