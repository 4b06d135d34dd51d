"""Find the words in raw text, and move between their written and their dictionary forms."""

import re
import unicodedata
from functools import cache

from .._runtime.errors import Message, Option
from .._text.abbreviations import Abbreviations
from .._text.characters import UNSPACED
from .._text.sentences import split_sentences
from ..model import Model

_LAST_MARK = 0x1FFFF


def check_model_of_words(model: Model, user: str) -> None:
    if not isinstance(model, Model):
        raise TypeError(f"{user} takes a Model; open a file with Model.load first")
    if model.tokenizer == "chars" or not isinstance(model.tokenizer, str) or not isinstance(model.vocab[0], str):
        raise ValueError(
            Message(f"{user} needs a model of words; train one on text, with ", Option("tokenizer", "words"))
        )


@cache
def _mark() -> str:
    # re has no class for combining marks, without which the words of Hindi, say, fall apart.
    marks = "".join(mark for mark in map(chr, range(_LAST_MARK)) if unicodedata.category(mark)[0] == "M")
    return rf"(?![\0-\x7f])[{marks}\u00ad\u200c\u200d]"  # the lookahead spares ASCII a walk through the class


def _word() -> str:
    letter, mark = rf"[^\W\d_{UNSPACED}]", _mark()
    return rf"{letter}(?:['’]?{letter}|{mark})*(?!{mark})"


@cache
def piece_pattern() -> re.Pattern[str]:
    """Matches a word, which it names, a number, or any other one character."""
    return re.compile(rf"(?P<word>{_word()})|\d+(?:[.,:]\d+)*|\S")


@cache
def punctuated_word_pattern() -> re.Pattern[str]:
    """Matches a word, which it names, with any punctuation on either side."""
    return re.compile(rf"\W*(?P<word>{_word()})\W*")


@cache
def keyboard_word_pattern() -> re.Pattern[str]:
    """Matches a word with its hyphens and digits, which it names, or one character of a script without spaces."""
    letter = rf"[^\W_{UNSPACED}]"
    return re.compile(rf"(?P<word>{letter}(?:['’-]?{letter}|{_mark()})*)|[^\W_]")


def unfinished_sentence(text: str, abbreviations: Abbreviations) -> str:
    """The start of the sentence that a further word would belong to: nothing, if the text has just ended one."""
    *_, sentence = split_sentences(" ".join([*text.split(), "X"]), abbreviations)
    return sentence.removesuffix("X")


def apostrophe_of(text: str) -> str:
    """The apostrophe that suits a text, going by its own or else by its quotation marks; "" if it has neither."""
    for straight, curly in ("'’", '"“'):
        if straight in text or curly in text:
            return "'" if text.count(straight) > text.count(curly) else "’"
    return ""


def fold(word: str) -> str:
    """The form that the dictionary holds."""
    return word.lower() if word.isascii() else unicodedata.normalize("NFC", word.lower()).replace("’", "'")


def written_like(typed: str, folded: str) -> str:
    """A dictionary word, in the case and with the apostrophe of what was typed."""
    word = folded.replace("'", "’") if "’" in typed else folded
    if typed.isupper():
        return word.upper()
    return word.capitalize() if typed[0].isupper() else word


def has_plain_case(word: str) -> bool:
    """Whether `written_like` can copy its case: not so for McCoy or iPhone."""
    return word.isupper() or word[1:] == word[1:].lower()
