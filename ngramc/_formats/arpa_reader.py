"""Read an ARPA file, whichever tool wrote it."""

import json
import re
import reprlib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, groupby, islice
from typing import Any

import numpy as np

from .._counting.sources import PAYLOAD_CELLS
from .._runtime.base import ORDER_LIMIT
from .._runtime.errors import Message, Option
from .._runtime.types import Indices
from .._runtime.workspace import Workspace
from .._stores.contents import Contents
from .._text.block import TextRules
from .._text.subwords.tokenizer import Subwords
from .._text.vocabulary import LARGEST_ID, MARKERS, IdVocabulary, TextVocabulary, Vocabulary, VocabularyBuilder
from . import assembling, stored_rules
from .arpa_entries import TEXT_PADDING, EntryError, count_lines, find_heading, parse_entries
from .arpa_writer import HEADER_PREFIX, unescaped
from .partitions import Partitions

_BOM = b"\xef\xbb\xbf"
_DATA = re.compile(rb"(?:\A(?:\xef\xbb\xbf)?|[\r\n])[ \t]*\\data\\[ \t]*(?=[\r\n]|\Z)")
_COUNT = re.compile(rb"ngram\s+(\d{1,9})\s*=\s*(\d{1,19})")
_HEADING = re.compile(rb"\\(?:end\\|(\d{1,9})-grams:)[ \t]*(?=[\r\n])")
_SETTING_TYPES = {"tokenizer": str, "lowercase": bool, "ids": bool, "escaped": bool, "subwords": dict}


@dataclass(frozen=True)
class _Lines:
    """Some whole lines of a section."""

    length: int  # of its n-grams; 0 in the header
    text: bytes
    start: int
    stop: int
    first_line: int
    count: int


def recognises(head: bytes) -> bool:
    return _DATA.search(head) is not None


def read(pieces: Iterator[bytes], name: str, tokenizer: str | Subwords | None, *, use_settings: bool) -> Contents:
    """The model in pieces of UTF-8, the first of which `recognises` accepts."""
    head = next(pieces)
    data = _DATA.search(head)
    assert data is not None
    preamble = head[: data.end()].removeprefix(_BOM).splitlines()
    _refuse_variants(preamble, name)
    settings = _settings(preamble, name) if use_settings else {}
    if "subwords" in settings:
        tokenizer = stored_rules.for_arpa_of_subwords(settings["subwords"], tokenizer, name)
    default_tokenizer = "whitespace" if settings.get("ids") else "ascii"
    rules = TextRules(settings.get("tokenizer", tokenizer or default_tokenizer), settings.get("lowercase", False))
    second = list(islice(pieces, 1))
    sections = _sections(_whole_lines(chain([head[data.end() :]], second, pieces)), name, len(preamble))
    with Workspace(None if second else 1) as workspace:  # one piece is too little work to share
        stated, order, written, tables = _read_sections(sections, name, workspace)
        vocabulary: Vocabulary = written
        if settings or rules.name != "ascii":
            vocabulary, numbers = _respelled(written, settings, rules, name)
            assembling.renumber_tables(tables, numbers, workspace)
        listed = [sum(len(each) for each in tables if _length(each) == n) for n in range(1, order + 1)]
        trie = assembling.assemble(tables, order, vocabulary, workspace)
    for problem in _problems(stated, listed, written):
        warnings.warn(Message(f"{name} ", problem), stacklevel=6)
    return Contents(trie, vocabulary, rules, tuple(listed))


def _length(table: Indices) -> int:
    return int(table.shape[1]) - PAYLOAD_CELLS


def _problems(stated: dict[int, int], listed: list[int], vocabulary: TextVocabulary) -> Iterator[str]:
    for n, count in enumerate(listed, 1):
        if count != stated.get(n, 0):
            yield f"states {stated.get(n, 0)} {n}-grams but lists {count}; those listed are loaded"
    try:
        vocabulary.text.tobytes().decode()
    except UnicodeDecodeError as error:
        word = vocabulary.token(int(np.searchsorted(vocabulary.offsets, error.start, "right")) - 1)
        yield Message(
            f"has words that do not decode, such as {reprlib.repr(word)}, and match only the same bytes; "
            "if the file is in another encoding, pass it, such as ",
            Option("encoding", "cp1252", dest="model_encoding"),
        )


def _fault(name: str, line: int, cause: str, remedy: str = "mend the line or write the file again") -> ValueError:
    return ValueError(f"{name}, line {line}: {cause}; {remedy}")


def _refuse_variants(preamble: list[bytes], name: str) -> None:
    for number, line in enumerate(preamble, 1):
        if variant := re.match(rb"\s*([iq]ARPA)[\s\d]*$", line):
            cause = f"this is IRSTLM's {variant[1].decode()} format, whose numbers are not ARPA's"
            raise _fault(name, number, cause, "convert it with compile-lm --text=yes")


def _settings(preamble: list[bytes], name: str) -> dict[str, Any]:
    settings = {}
    for number, line in enumerate(preamble, 1):
        if line.startswith(f"{HEADER_PREFIX}{{".encode()):
            try:
                settings = json.loads(line[len(HEADER_PREFIX) :])
                if any(type(value) is not _SETTING_TYPES[key] for key, value in settings.items()):
                    raise ValueError(settings)
                TextRules(settings.get("tokenizer", "ascii"))
            except (ValueError, KeyError, RecursionError):
                raise _fault(name, number, "these settings are not known", "mend them or upgrade ngramc") from None
    return settings


def _whole_lines(pieces: Iterator[bytes]) -> Iterator[tuple[bytes, int]]:
    """Padded texts, and where the whole lines of each stop."""
    padding = bytes(TEXT_PADDING)
    unfinished: list[bytes] = []
    for piece in pieces:
        # A CR at the very end may be half of a CRLF.
        cut = piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1
        if cut:
            text = b"".join([*unfinished, memoryview(piece)[:cut], padding])
            yield text, len(text) - TEXT_PADDING
            unfinished = []
        unfinished.append(piece[cut:])
    if any(unfinished):
        text = b"".join([*unfinished, b"\n", padding])
        yield text, len(text) - TEXT_PADDING


def _sections(texts: Iterator[tuple[bytes, int]], name: str, line: int) -> Iterator[_Lines]:
    length = 0
    for text, end in texts:
        start = 0
        while True:
            stop = find_heading(text, start, end)
            count = count_lines(text, start, stop)
            yield _Lines(length, text, start, stop, line, count)
            line += count
            if stop == end:
                break
            heading = _HEADING.match(text, stop)
            if heading is None:
                raise _fault(name, line, "this is neither an entry nor a heading such as \\2-grams: or \\end\\")
            if heading[1] is None:
                for _ in texts:  # a compressed file's checksum is at its end
                    pass
                return
            if not length < int(heading[1]) <= (ORDER_LIMIT if length else 1):
                raise _fault(name, line, f"sections must rise from 1-grams to at most {ORDER_LIMIT}-grams")
            length, start = int(heading[1]), heading.end()
    raise _fault(name, line - 1, "the file is cut off before \\end\\", "copy or write it again")


def _read_sections(
    sections: Iterator[_Lines], name: str, workspace: Workspace
) -> tuple[dict[int, int], int, TextVocabulary, list[Indices]]:
    """The counts that the header states, the order, the words as they are written, and the rows."""

    def parse(lines: _Lines) -> Indices:
        table = np.empty((lines.count, lines.length + PAYLOAD_CELLS), np.uint32)
        try:
            return table[: parse_entries(lines.text, lines.start, lines.stop, vocabulary, table)]
        except EntryError as error:
            cause, position = error.args
            line = lines.first_line + count_lines(lines.text, lines.start, position)
            raise _fault(name, line, cause, "mend the line, or if the file is cut off, copy it again") from None
        except ValueError as error:
            raise ValueError(Message(f"cannot load {name}: ", error)) from None

    stated: dict[int, int] = {}
    tables: list[Indices] = []
    vocabulary: TextVocabulary = VocabularyBuilder()
    order = 0
    for order, group in groupby(sections, lambda lines: lines.length):
        if order == 0:
            for lines in group:
                stated |= _stated_counts(lines, name)
        elif order == 1:
            tables += map(parse, group)
            vocabulary, numbers = assembling.in_standard_order(vocabulary, without=vocabulary.find("<UNK>"))
            assembling.renumber_tables(tables, numbers, workspace)
            partitions = Partitions(tables, vocabulary.size, workspace)
        else:
            tables += partitions.distribute(workspace.stream(parse, group), order + PAYLOAD_CELLS)
    if not any(len(table) for table in tables):
        raise ValueError(f"{name} lists no n-grams; write it again")
    return stated, max([*stated, order]), vocabulary, tables


def _stated_counts(lines: _Lines, name: str) -> Iterator[tuple[int, int]]:
    for number, line in enumerate(lines.text[lines.start : lines.stop].splitlines(), lines.first_line):
        if count := _COUNT.fullmatch(line.strip()):
            if not 1 <= int(count[1]) <= ORDER_LIMIT:
                raise _fault(name, number, f"orders go from 1 to {ORDER_LIMIT}")
            yield int(count[1]), int(count[2])
        elif line.strip():
            raise _fault(name, number, "this is neither a count, such as ngram 1=5, nor the heading \\1-grams:")


def _respelled(
    written: TextVocabulary, settings: dict[str, Any], rules: TextRules, name: str
) -> tuple[Vocabulary, Indices]:
    """The tokens that the written words stand for, and each word's number among them."""
    tokens = list(map(str, written.tokens(0, written.size)))
    if settings.get("ids"):
        return _ids(tokens[: -len(MARKERS)], name)
    if settings.get("escaped"):
        tokens = list(map(unescaped, tokens))
        if len(set(tokens)) < len(tokens):
            raise ValueError(f"{name} spells one token in two ways; write it again")
    return assembling.in_standard_order(assembling.normalised_vocabulary(tokens, rules))


def _ids(tokens: list[str], name: str) -> tuple[Vocabulary, Indices]:
    for token in tokens:
        if not re.fullmatch("0|[1-9][0-9]{0,8}", token) or int(token) > LARGEST_ID:
            raise ValueError(f"{name} says that it holds ids, but {token!r} is none; write it again")
    ids = list(map(int, tokens))
    known = np.zeros(max(ids, default=-1) + 1, np.uint8)
    known[ids] = 1
    vocabulary = IdVocabulary(known)
    return vocabulary, np.array([*ids, vocabulary.unk, vocabulary.bos, vocabulary.eos], np.uint32)
