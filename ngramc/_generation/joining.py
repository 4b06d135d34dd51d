"""Join tokens into text, to suit the tokenizer that split them."""

import re
from collections.abc import Callable, Iterable, Sized
from itertools import cycle

from .._runtime.types import Sentence
from .._text.characters import UNSPACED
from .._text.subwords.tokenizer import Subwords
from ..results import Continuation

# Punctuation that carries its own space.
_WIDE = "\u3001-\u3004\u3008-\u301f\uff01-\uff0f\uff1a-\uff20\uff3b-\uff40\uff5b-\uff65"
_OPENING = r"(\[{“‘„«¿¡$£#"
_CLOSING = r")\]}”’».,;:!?%…،؛؟।"
_NEEDLESS_SPACE = (
    rf" (?:(?=[{_CLOSING}]+(?: |$))|(?<=[{_OPENING}] )(?<![^ ]. )|(?=[{_WIDE}])|(?<=[{_WIDE}] )"
    r"|(?=/(?: |$))|(?<=/ )(?<![^ ]. )"
    rf"|(?<=[{UNSPACED}] )(?=[{UNSPACED}{_OPENING}—])|(?<=[”’)…—] )(?=[{UNSPACED}]))"
)
_BESIDE_DASH = r" (?:(?=--+(?![\w-]))|(?<=-- )|(?<=\d )(?=– \d)|(?<=\d – )(?=\d))"
# An em dash keeps its spaces in Cyrillic and Greek, and in dialogue that opens with one.
_SPACED_DASHES = r"^— |[\u0370-\u052f]"
_STRAIGHT_QUOTE = r"""(?<![^ ])["'_](?![^ ])"""  # plain-text books mark _italics_ so
# What opens a quotation in English or French closes one in German.
_GERMAN_QUOTATIONS = ("‚ [^‚‘’]* ‘", "„ [^„“”]* “", r"» \w[^«»]* «(?= [.,;:!?]|$)")
_OPENS, _CLOSES = "\n", "\t"  # stand by a quote on its inner side; no token holds either


def joining_for(tokenizer: str | Subwords) -> tuple[str, Callable[[str], str] | None]:
    """What goes between tokens, and what is then done to the text, if anything."""
    if isinstance(tokenizer, Subwords):
        return " ", lambda pieces: tokenizer._segmenter.join(pieces)
    return "" if tokenizer == "chars" else " ", _as_prose if tokenizer == "words" else None


def join_tokens(tokens: Iterable[str], tokenizer: str | Subwords) -> str:
    between, respace = joining_for(tokenizer)
    text = between.join(tokens)
    return respace(text) if respace else text


def trimmed(continuation: Continuation, prompt: Sentence, tokenizer: str | Subwords) -> Continuation:
    """Subwords open with a space unless they go on with the prompt's last word. With no prompt, it is dropped."""
    if (
        isinstance(tokenizer, Subwords)
        and isinstance(continuation, str)
        and isinstance(prompt, Sized)
        and not len(prompt)
    ):
        return continuation.removeprefix(" ")
    return continuation


def _as_prose(text: str) -> str:
    """Tokens with spaces between them, less the spaces that prose would not have."""
    text = _without_spaces_at_marks(text)
    if "—" in text and not re.search(_SPACED_DASHES, text):
        text = text.replace(" —", "—").replace("— ", "—")
    return re.sub(_BESIDE_DASH, "", text) if "--" in text or "–" in text else text


def _without_spaces_at_marks(text: str) -> str:
    if not re.search("[\"'_„‚»]", text):
        return re.sub(_NEEDLESS_SPACE, "", text)
    quotes = list(re.finditer(_STRAIGHT_QUOTE, text))
    sides = {mark: cycle(_sides([quote for quote in quotes if quote[0] == mark], mark)) for mark in "\"'_"}
    marked = re.sub(_STRAIGHT_QUOTE, lambda quote: next(sides[quote[0]]), text)
    for quotation in _GERMAN_QUOTATIONS:
        marked = re.sub(quotation, _with_sides_marked, marked)
    return re.sub(f"{_OPENS} ?| ?{_CLOSES}", "", re.sub(_NEEDLESS_SPACE, "", marked))


def _with_sides_marked(quotation: re.Match[str]) -> str:
    opening, inside, closing = quotation[0][0], quotation[0][1:-1], quotation[0][-1]
    return opening + _OPENS + inside + _CLOSES + closing


def _sides(quotes: list[re.Match[str]], mark: str) -> tuple[str, str]:
    """Quotes open and close in turn. Of an odd number, the first may close one that the text does not hold."""
    opening, closing = mark + _OPENS, _CLOSES + mark
    if len(quotes) % 2:
        before, after = quotes[0].string[: quotes[0].start()], quotes[0].string[quotes[0].end() :]
        is_possessive = mark == "'" and before.endswith("s ")
        is_attributed = before.endswith(", ") and after[1:2].islower()  # Go home," he said.
        if (
            is_possessive
            or is_attributed
            or before.endswith((". ", "! ", "? "))
            or re.match(rf"$| [{_CLOSING}]", after)
        ):
            return closing, opening
    return opening, closing
