"""What an acoustic model's labels spell. The conventions are those that pyctcdecode recognises."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from .._text.characters import is_unspaced

WORD_START = "▁"  # SentencePiece's mark
CONTINUATION = "##"  # WordPiece's
UNKNOWN_TEXT = "⁇"
_BLANK = re.compile(r"|[<\[](pad|blank|blk)[>\]]", re.IGNORECASE)
_UNKNOWN = re.compile(r"[<\[]unk[>\]]|▁⁇▁", re.IGNORECASE)
_SILENT = re.compile(r"[<\[](/?s|bos|eos|sos/eos|cls|sep|mask|pad)[>\]]", re.IGNORECASE)


class Label(NamedTuple):
    """A label with no text is a separator if it starts a word, and otherwise acts as a blank."""

    name: str
    text: str = ""
    starts_word: bool = False  # a space comes before it
    stands_alone: bool = False  # a word by itself even without spaces, as a Chinese character is


def read_labels(
    labels: Iterable[str] | Mapping[str, int], blank: str | int | None, separator: str | int | None
) -> list[Label]:
    """One for each column of the emissions. If no label is the blank, it is an extra last column."""
    names = _names(labels)
    is_wordpiece = any(name.startswith(CONTINUATION) and name != CONTINUATION for name in names)
    are_pieces = is_wordpiece or any(name.startswith(WORD_START) for name in names)
    if blank is None:
        blanks = [name for name in names if _BLANK.fullmatch(name)]
        blank = blanks[0] if blanks else "_" if "_" in names and not are_pieces else len(names)
    if blank == len(names):
        names.append("")
    if separator is None and not are_pieces and " " not in names and "|" in names:
        separator = "|"
    blank_column = _column("blank", blank, names)
    separator_column = None if separator is None else _column("separator", separator, names)
    if blank_column == separator_column:
        raise ValueError("blank and separator must be different labels")

    def read(column: int, name: str) -> Label:
        if column == separator_column or (name.isspace() and column != blank_column):
            return Label(name, starts_word=True)
        if column == blank_column or not name or _SILENT.fullmatch(name):
            return Label(name)
        if _UNKNOWN.fullmatch(name):
            return Label(name, UNKNOWN_TEXT, are_pieces, are_pieces)
        if is_wordpiece:
            text = name.removeprefix(CONTINUATION) or name
            starts_word = text == name and not is_unspaced(name[0])
        else:
            text = name.lstrip(WORD_START + " ")
            starts_word = text != name
        return Label(name, text, starts_word, bool(text) and all(map(is_unspaced, text)))

    read_ones = [read(column, name) for column, name in enumerate(names)]
    if any(label.starts_word for label in read_ones):
        return read_ones
    return [label._replace(stands_alone=bool(label.text)) for label in read_ones]


def _names(labels: Iterable[str] | Mapping[str, int]) -> list[str]:
    if isinstance(labels, Mapping):
        if set(labels.values()) != set(range(len(labels))):
            raise ValueError("a mapping of labels must number them from 0, with no gap, as tokenizer.get_vocab() does")
        return _names(sorted(labels, key=labels.__getitem__))
    names = list(labels) if isinstance(labels, Iterable) else []
    if not names or not all(isinstance(name, str) for name in names):
        raise TypeError("labels is a list of str, one for each column of the emissions, or tokenizer.get_vocab()")
    return names


def _column(option: str, label: str | int, names: list[str]) -> int:
    if isinstance(label, str) and label in names:
        return names.index(label)
    if not isinstance(label, str | bool) and label in range(-len(names), len(names)):
        return int(label) % len(names)
    raise ValueError(f"{option} must be one of the labels or its column, not {label!r}")
