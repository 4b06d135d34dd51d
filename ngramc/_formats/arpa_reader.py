"""Read an ARPA file, whichever tool wrote it."""

import json
import re
import reprlib
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby, islice
from typing import Any, Literal

import numpy as np

from .._counting.sources import PAYLOAD_CELLS
from .._counting.vocabulary import with_known_unigrams
from .._runtime.base import ORDER_LIMIT
from .._runtime.errors import Message, Option, Wording, warn
from .._runtime.types import Indices
from .._runtime.workspace import Workspace
from .._stores.contents import Contents
from .._text.block import TextRules
from .._text.id_vocabularies import LARGEST_ID, IdVocabulary
from .._text.markers import OTHER_SPELLINGS
from .._text.subwords.tokenizer import Subwords
from .._text.vocabulary import MARKERS, UPPER_UNK, TextVocabulary, Vocabulary, VocabularyBuilder
from . import assembling, stored_rules
from .arpa_entries import TEXT_PADDING, EntryError, count_lines, find_heading, parse_entries
from .arpa_writer import HEADER_PREFIX, unescaped
from .partitions import Partitions

# How much of a file's "# ngramc" line to follow. With "text", ids and subwords are words between spaces, as callers
# of KenLM pass them.
SettingsUse = Literal["all", "text", "none"]

_BOM = b"\xef\xbb\xbf"
_DATA = re.compile(rb"(?:\A(?:\xef\xbb\xbf)?|[\r\n])[ \t]*\\data\\[ \t]*(?=[\r\n]|\Z)")
_COUNT = re.compile(rb"ngram\s+(\d{1,9})\s*=\s*(\d{1,19})")
_HEADING = re.compile(rb"\\(?:end\\|(\d{1,9})-grams:)[ \t]*(?=[\r\n])")
_OPENING = re.compile(rb"\\data\\[ \t]*[\r\n]\s*(ngram\s|\Z)")
_NO_END = -1
_SETTING_TYPES = {
    "tokenizer": str,
    "lowercase": bool,
    "ids": bool,
    "id_count": int,
    "escaped": bool,
    "unk": str,
    "subwords": dict,
}
_NO_MARKERS = Message(
    "has no </s>, so the end of each sentence scores as an unknown word; rename the file's markers to <s> and </s>",
    Wording(", or score with bos=False and eos=False", ", or score with --no-bos and --no-eos"),
)
_CONVERSIONS = {
    "iARPA": "convert it with `compile-lm --text=yes IN OUT`",
    # IRSTLM's own tools only write qARPA again.
    "qARPA": "load the ARPA file that quantize-lm was given, or put the numbers back with "
    r"""`awk '/^\\.*-grams:/ {print; k++; getline n; for (i = 0; i < n; i++) """
    r"""{getline; p[i] = $1; b[i] = $2}; next} """
    r"""k && NF > k {$1 = p[$1]; if (NF > k + 1) $NF = b[$NF]} NR > 1' IN > OUT`""",
}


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


def is_surely_arpa(head: bytes) -> bool:
    """Stricter than `recognises`, which takes any text with a \\data\\ line, so as to say what is wrong with it."""
    return _OPENING.search(head) is not None


def read(
    pieces: Iterator[bytes], name: str, tokenizer: str | Subwords | None, use: SettingsUse, clamp: bool
) -> Contents:
    """The model in pieces of UTF-8, the first of which `recognises` accepts."""
    head = next(pieces)
    data = _DATA.search(head)
    assert data is not None
    preamble = head[: data.end()].removeprefix(_BOM).splitlines()
    _refuse_variants(preamble, name)
    settings = {} if use == "none" else _settings(preamble, name)
    if use == "text" and (settings.get("ids") or "subwords" in settings):
        settings = {key: settings[key] for key in settings.keys() & {"escaped", "unk"}}
    rules = _rules(settings, tokenizer, name)
    second = list(islice(pieces, 1))
    sections = _sections(_whole_lines(chain([head[data.end() :]], second, pieces)), name, len(preamble))
    with Workspace(None if second else 1) as workspace:  # one piece is too little work to share
        stated, order, written, tables = _read_sections(sections, name, clamp, workspace)
        problems = list(_problems(stated, _listed(tables, order), written))
        written, has_eos = _with_our_markers(written, tables, settings, workspace)
        vocabulary: Vocabulary = written
        if settings.get("ids") or settings.get("escaped") or _needs_normalising(written, settings, rules):
            vocabulary, numbers = _respelled(written, settings, rules, name)
            vocabulary.unk_spelling = written.unk_spelling
            assembling.renumber_tables(tables, numbers, workspace)
        built = assembling.assemble(tables, order, vocabulary, workspace)
    for problem in problems if has_eos else [*problems, _NO_MARKERS]:
        warn(Message(f"{name} ", problem))
    return Contents(built.trie, vocabulary, rules, with_known_unigrams(built.ngram_counts, vocabulary))


def _rules(settings: dict[str, Any], given: str | Subwords | None, name: str) -> TextRules:
    if "subwords" in settings:
        given = stored_rules.for_arpa_of_subwords(settings["subwords"], given, name)
    stored = settings.get("tokenizer")
    if given is not None and stored == "whitespace" and not settings.get("lowercase"):
        stored = None  # the text may have been split beforehand, as the caller now says
    default = "whitespace" if settings.get("ids") else "ascii"
    return TextRules(
        stored_rules.tokenizer_named(stored) if stored else given or default, settings.get("lowercase", False)
    )


def _needs_normalising(written: TextVocabulary, settings: dict[str, Any], rules: TextRules) -> bool:
    """The words that ngramc wrote are already as its tokenizer spells them, unless an editor decomposed accents."""
    if settings.get("tokenizer") == rules.name == "whitespace":
        return not unicodedata.is_normalized("NFC", written.text.tobytes().decode("utf-8", "replace"))
    return rules.name != "ascii" and "tokenizer" not in settings and "subwords" not in settings


def _with_our_markers(
    written: TextVocabulary, tables: list[Indices], settings: dict[str, Any], workspace: Workspace
) -> tuple[TextVocabulary, bool]:
    """Take other toolkits' spellings for the markers that are not listed. Also says whether there is a </s>."""
    unigrams = [table for table in tables if _length(table) == 1]
    listed = np.concatenate([[], *(table[:, 0] for table in unigrams)])
    markers: dict[str, str] = {}
    for marker, spellings in OTHER_SPELLINGS.items():
        if written.find(marker) not in listed:
            spellings = (settings["unk"],) if marker == "<unk>" and "unk" in settings else spellings
            found = [each for each in spellings if each not in MARKERS and written.find(each) is not None]
            markers |= dict.fromkeys(found[:1], marker)
    if written.find(UPPER_UNK) is not None:  # even beside <unk>, as in KenLM
        markers[UPPER_UNK] = "<unk>"
    has_eos = written.eos in listed or "</s>" in markers.values()
    if markers:
        written, numbers = assembling.in_standard_order(written, markers)
        written.unk_spelling = next((each for each in markers if markers[each] == "<unk>"), "<unk>")
        assembling.renumber_tables(tables, numbers, workspace)
    # Of an n-gram's entries KenLM takes the first, but of this 1-gram's the last: lmplz lists <unk>, then <UNK>.
    tables[:0] = [table[table[:, 0] == written.unk][-1:] for table in reversed(unigrams)]
    return written, has_eos


def _length(table: Indices) -> int:
    return int(table.shape[1]) - PAYLOAD_CELLS


def _listed(tables: list[Indices], order: int) -> list[int]:
    return [sum(len(each) for each in tables if _length(each) == n) for n in range(1, order + 1)]


def _problems(stated: dict[int, int], listed: list[int], words: TextVocabulary) -> Iterator[str]:
    for n, count in enumerate(listed, 1):
        if count != stated.get(n, 0):
            yield f"states {stated.get(n, 0)} {n}-grams but lists {count}; those listed are loaded"
    try:
        words.text.tobytes().decode()
    except UnicodeDecodeError as error:
        word = words.token(int(np.searchsorted(words.offsets, error.start, "right")) - 1)
        yield Message(
            f"has words that do not decode, such as {reprlib.repr(word)}, and match only the same bytes; "
            "if the file is in another encoding, pass it, such as ",
            Option("encoding", "cp1252", dest="model_encoding"),
        )


def _fault(name: str, line: int, cause: str, remedy: str = "mend the line or write the file again") -> ValueError:
    return ValueError(Message(f"{name}, line {line}: {cause}; ", remedy))


def _refuse_variants(preamble: list[bytes], name: str) -> None:
    for number, line in enumerate(preamble, 1):
        if variant := re.match(rb"\s*([iq]ARPA)[\s\d]*$", line):
            cause = f"this is IRSTLM's {variant[1].decode()} format, whose numbers are not ARPA's"
            raise _fault(name, number, cause, _CONVERSIONS[variant[1].decode()])


def _settings(preamble: list[bytes], name: str) -> dict[str, Any]:
    settings = {}
    for number, line in enumerate(preamble, 1):
        if line.startswith(f"{HEADER_PREFIX}{{".encode()):
            try:
                settings = json.loads(line[len(HEADER_PREFIX) :])
                if any(type(value) is not _SETTING_TYPES[key] for key, value in settings.items()):
                    raise ValueError(settings)
                if not 0 <= settings.get("id_count", 0) <= LARGEST_ID + 1:
                    raise ValueError(settings)
                TextRules(stored_rules.tokenizer_named(settings.get("tokenizer", "ascii")))
            except (ValueError, KeyError, RecursionError):
                raise _fault(name, number, "these settings are not known", "mend them or upgrade ngramc") from None
    return settings


def _whole_lines(pieces: Iterator[bytes]) -> Iterator[tuple[bytes, int, bool]]:
    """Padded texts, where the whole lines of each stop, and whether the file itself ended the last of them."""
    padding = bytes(TEXT_PADDING)
    unfinished: list[bytes] = []
    for piece in pieces:
        # A CR at the very end may be half of a CRLF.
        cut = piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1
        if cut:
            text = b"".join([*unfinished, memoryview(piece)[:cut], padding])
            yield text, len(text) - TEXT_PADDING, True
            unfinished = []
        unfinished.append(piece[cut:])
    if any(unfinished):
        text = b"".join([*unfinished, b"\n", padding])
        yield text, len(text) - TEXT_PADDING, b"".join(unfinished).endswith(b"\r")


def _sections(texts: Iterator[tuple[bytes, int, bool]], name: str, line: int) -> Iterator[_Lines]:
    """The lines of the header and of each section. If there is no \\end\\, an empty range with `_NO_END` follows."""
    length, ends_whole = 0, False
    for text, end, ends_whole in texts:  # noqa: B007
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
                _refuse_second_model([(text[stop:], end - stop, True)], name, line)
                raise _fault(name, line, "this is neither an entry nor a heading such as \\2-grams: or \\end\\")
            if heading[1] is None:
                _refuse_second_model(chain([(text[stop:], end - stop, True)], texts), name, line)
                return
            if not length < int(heading[1]) <= (ORDER_LIMIT if length else 1):
                raise _fault(name, line, f"sections must rise from 1-grams to at most {ORDER_LIMIT}-grams")
            length, start = int(heading[1]), heading.end()
    if not ends_whole:
        raise _cut_off(name, line - 1)
    yield _Lines(_NO_END, b"", 0, 0, line - 1, 0)


def _cut_off(name: str, line: int) -> ValueError:
    return _fault(name, line, "the file is cut off before \\end\\", "copy or write it again")


def _refuse_second_model(texts: Iterable[tuple[bytes, int, bool]], name: str, line: int) -> None:
    """This reads to the end, where a compressed file has its checksum."""
    for text, end, _ in texts:
        if (start := text.find(b"\\data\\", 0, end)) >= 0 and _OPENING.search(text, start, end):
            remedy = Message(
                "load each from a file of its own, and join them with ", Wording("Model.mix", "`ngramc mix`")
            )
            raise _fault(name, line + count_lines(text, 0, start), "a second model starts here", remedy)
        line += count_lines(text, 0, end)


def _read_sections(
    sections: Iterator[_Lines], name: str, clamp: bool, workspace: Workspace
) -> tuple[dict[int, int], int, TextVocabulary, list[Indices]]:
    """The counts that the header states, the order, the words as they are written, and the rows."""

    def parse(lines: _Lines) -> Indices:
        table = np.empty((lines.count, lines.length + PAYLOAD_CELLS), np.uint32)
        try:
            return table[: parse_entries(lines.text, lines.start, lines.stop, vocabulary, table, clamp)]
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
    for length, group in groupby(sections, lambda lines: lines.length):
        order = max([order, length, *stated])
        if length == _NO_END:
            if not stated or _listed(tables, order) != [stated.get(n, 0) for n in range(1, order + 1)]:
                raise _cut_off(name, next(group).first_line)
        elif length == 0:
            for lines in group:
                stated |= _stated_counts(lines, name)
        elif length == 1:
            tables += map(parse, group)
            vocabulary, numbers = assembling.in_standard_order(vocabulary)
            assembling.renumber_tables(tables, numbers, workspace)
            partitions = Partitions(tables, vocabulary.size, workspace)
        else:
            tables += partitions.distribute(workspace.stream(parse, group), length + PAYLOAD_CELLS)
    if not any(len(table) for table in tables):
        raise ValueError(f"{name} lists no n-grams; write it again")
    return stated, order, vocabulary, tables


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
        return _ids(tokens[: -len(MARKERS)], settings.get("id_count", 0), name)
    if settings.get("escaped"):
        tokens = list(map(unescaped, tokens))
        if len(set(tokens)) < len(tokens):
            raise ValueError(f"{name} spells one token in two ways; write it again")
    rules = rules if _needs_normalising(written, settings, rules) else TextRules("ascii")
    return assembling.in_standard_order(assembling.normalised_vocabulary(tokens, rules))


def _ids(tokens: list[str], count: int, name: str) -> tuple[Vocabulary, Indices]:
    for token in tokens:
        if not re.fullmatch("0|[1-9][0-9]{0,8}", token) or int(token) > LARGEST_ID:
            raise ValueError(f"{name} says that it holds ids, but {token!r} is none; write it again")
    ids = list(map(int, tokens))
    known = np.zeros(max(max(ids, default=-1) + 1, count), np.uint8)
    known[ids] = 1
    vocabulary = IdVocabulary(known)
    return vocabulary, np.array([*ids, vocabulary.unk, vocabulary.bos, vocabulary.eos], np.uint32)
