"""SentencePiece and Hugging Face's tokenizers, behind one interface."""

import binascii
import codecs
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import compress, pairwise
from typing import Any, Protocol

import numpy as np

from ..._runtime.extras import import_extra
from ..._runtime.lazy import cached_property
from .margins import Margins
from .word_cache import CUT, IRREGULAR, JOINED

_WORD_START = "\u2581"  # SentencePiece's spelling of a space
_UNKNOWN = "\U0010fffd"  # a character for private use
_LARGEST_CACHED_MODEL = 12 << 20  # bytes; Margins has room for the pieces of this
# SentencePiece's own sets of normalising rules, none of which looks across a space. A spec opens with its name.
_BUILT_IN_RULES = re.compile(rb"\n.(?:identity|(?:nmt_)?nfk?[cd](?:_cf)?)\x12", re.DOTALL)
# Protocol buffers merge when joined. After a model, this turns off add_dummy_prefix and remove_extra_whitespaces.
_SPACES_AS_GIVEN = b"\x1a\x04\x18\x00\x20\x00"

_CHARACTER_MAP = re.compile(rb'"precompiled_charsmap"\s*:\s*("[^"]*")')

# The steps of a tokenizer.json that are known to treat each word alone.
_KEEP_SPACES = {"NFC", "NFD", "Lowercase"}
_REWRITE_CHARACTERS = _KEEP_SPACES | {"NFKC", "NFKD", "StripAccents", "BertNormalizer", "Nmt", "Precompiled"}
_CUT_INSIDE_WORDS = {"Digits", "Punctuation"}
_CUT_AT_SPACES = {"BertPreTokenizer", "Whitespace", "WhitespaceSplit", "Metaspace", "ByteLevel"}


class Library(Protocol):
    def segment(self, texts: list[bytes]) -> list[bytes]:
        """Each text's pieces, with spaces between them."""

    def segment_plain(self, texts: list[bytes]) -> list[bytes]:
        """The same for texts that may begin inside a word, where `cuts` allows."""

    def join(self, pieces: Sequence[str]) -> str: ...

    def pieces(self) -> list[str | None]:
        """By id, with None where an id is unused."""

    def segments_words_alone(self) -> bool:
        """Whether, rounding aside, a text's pieces are those of its words, each with the spaces before it."""

    def margins(self) -> Margins | None:
        """What finds the words whose pieces depend on rounding, if any can."""

    def cuts(self) -> bytes | None:
        """For each pair of bytes, whether a word may be cut between them. None if no word may be."""


def open_library(data: bytes, name: str) -> Library:
    text = data.removeprefix(codecs.BOM_UTF8)
    if text.lstrip().startswith(b"{"):
        return _HuggingFace(text, name)
    return _SentencePiece(data, name)


def _not_a_tokenizer(name: str) -> ValueError:
    return ValueError(f"{name} is neither a SentencePiece model nor a tokenizer.json; is it the right file, and whole?")


class _SentencePiece:
    def __init__(self, data: bytes, name: str) -> None:
        self._module = import_extra("sentencepiece", "a SentencePiece model")
        self._data, self._processor = data, self._module.SentencePieceProcessor()
        try:
            self._processor.LoadFromSerializedProto(data)
            self._pieces: list[str] = self._processor.IdToPiece(list(range(self._processor.GetPieceSize())))
        except (RuntimeError, OSError, ValueError) as error:
            raise _not_a_tokenizer(name) from error

    def segment(self, texts: list[bytes]) -> list[bytes]:
        return _encode(self._processor, texts)

    def segment_plain(self, texts: list[bytes]) -> list[bytes]:
        return _encode(self._with_spaces_as_given, texts)

    @cached_property
    def _with_spaces_as_given(self) -> Any:
        return self._module.SentencePieceProcessor(model_proto=self._data + _SPACES_AS_GIVEN)

    def join(self, pieces: Sequence[str]) -> str:
        return str(self._processor.DecodePieces(list(pieces))) if pieces else ""

    def pieces(self) -> list[str | None]:
        return list(self._pieces)

    def segments_words_alone(self) -> bool:
        normalise, encode = self._processor.Normalize, self._processor.Encode
        pieces = "\0" + "\0".join(self._pieces)
        return (
            len(self._data) < _LARGEST_CACHED_MODEL
            and normalise("a").startswith(_WORD_START)
            and normalise(" a  b ") == normalise("a") + normalise("b")
            and _WORD_START in self._pieces
            and encode(f"{_UNKNOWN} {_UNKNOWN}") == 2 * encode(_UNKNOWN)  # unknown text may merge across a space
            and " " not in pieces
            and _WORD_START not in pieces.replace(f"\0{_WORD_START}", "\0")
            and not self._has_rules_across_spaces()
        )

    @cached_property
    def _normaliser(self) -> Any:
        return self._module.SentencePieceNormalizer(model_proto=self._data)

    @cached_property
    def _has_built_in_rules(self) -> bool:
        return _BUILT_IN_RULES.match(self._normaliser.serialized_normalizer_spec()) is not None

    def _has_rules_across_spaces(self) -> bool:
        try:
            return not self._has_built_in_rules and any(" " in source for source, _ in self._normaliser.Decompile())
        except (RuntimeError, ValueError):
            return True

    def cuts(self) -> bytes | None:
        """Covers the characters of one or two bytes, in which most scripts with spaces are written."""
        if not self._has_built_in_rules:
            return None
        text = np.frombuffer("\0".join(self._pieces).encode(), np.uint8)
        within_pieces = np.full((256, 256), CUT, np.uint8)
        within_pieces[text[:-1], text[1:]] = within_pieces[ord(" ")] = JOINED
        table = np.full((256, 256), IRREGULAR, np.uint8)
        for each in self._pieces:
            is_plain = len(each) == 1 and " " < each < "\u0800" and unicodedata.category(each)[0] not in "MC"
            if is_plain and self._processor.Encode(each, out_type=str, emit_unk_piece=True) in (
                [_WORD_START, each],
                [_WORD_START + each],
            ):
                first, *second = each.encode()
                table[:, first] = within_pieces[:, first]
                table[first, second] = JOINED
        return table.tobytes()

    def margins(self) -> Margins | None:
        processor, ids = self._processor, list(range(len(self._pieces)))
        try:
            processor.NBestEncode("a", nbest_size=2)
        except RuntimeError:  # only a unigram model adds up scores
            return None
        used = [not each for each in processor.IsUnused(ids)]
        return Margins(
            list(map(str.encode, compress(self._pieces, used))), list(compress(processor.GetScore(ids), used))
        )


def _encode(processor: Any, texts: list[bytes]) -> list[bytes]:
    return list(map(b" ".join, processor.Encode(texts, out_type=bytes, num_threads=1)))


class _HuggingFace:
    def __init__(self, data: bytes, name: str) -> None:
        module = import_extra("tokenizers", "a tokenizer.json")
        try:
            _check_character_maps(data)
            with _failure_named("cannot be read"):
                self._tokenizer = module.Tokenizer.from_buffer(data)
        except ValueError as error:
            raise _not_a_tokenizer(name) from error
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        if getattr(self._tokenizer.model, "dropout", None):
            self._tokenizer.model.dropout = None

    def segment(self, texts: list[bytes]) -> list[bytes]:
        # A batch of several inputs would take every core. One input stays on this thread, without the GIL, and
        # the library segments each part of a pretokenized input as it would that part alone.
        parts = list(map(bytes.decode, texts))
        with _failure_named("cannot segment this text"):
            [encoding] = self._tokenizer.encode_batch([parts], is_pretokenized=True, add_special_tokens=False)
        tokens, starts = encoding.tokens, np.searchsorted(encoding.word_ids, np.arange(len(texts) + 1))
        return [" ".join(tokens[start:end]).encode() for start, end in pairwise(starts.tolist())]

    segment_plain = segment

    def join(self, pieces: Sequence[str]) -> str:
        decoder = self._tokenizer.decoder
        with _failure_named("cannot join these pieces"):
            return " ".join(pieces) if decoder is None or not pieces else str(decoder.decode(list(pieces)))

    def pieces(self) -> list[str | None]:
        by_id = {number: piece for piece, number in self._tokenizer.get_vocab().items()}
        if (largest := max(by_id, default=-1)) >= 1 << 24:
            raise ValueError(f"the tokenizer.json has an id of {largest:,}; ids are below 2**24, so is it damaged?")
        return list(map(by_id.get, range(largest + 1)))

    def segments_words_alone(self) -> bool:
        steps = _steps(self._tokenizer.pre_tokenizer, "pretokenizers")
        cut = next((step for step in steps if step["type"] not in _CUT_INSIDE_WORDS), {"type": None})
        # ByteLevel makes one piece of a run of spaces, so a character that vanishes between two would matter.
        harmless = _KEEP_SPACES if cut["type"] == "ByteLevel" else _REWRITE_CHARACTERS
        added = self._tokenizer.get_added_tokens_decoder().values()
        return (
            cut["type"] in _CUT_AT_SPACES
            and bool(cut.get("use_regex", True) and cut.get("split", True))
            and not any(step.get("behavior", "Isolated") != "Isolated" for step in steps)
            and all(step["type"] in harmless for step in _steps(self._tokenizer.normalizer, "normalizers"))
            and not any(token.rstrip or " " in token.content for token in added)
        )

    def cuts(self) -> None:
        return None

    def margins(self) -> None:
        return None  # each word's scores are added up from zero


def _check_character_maps(data: bytes) -> None:
    """A map opens with a size. `tokenizers` reserves twice that unchecked, and aborts the process if it cannot."""
    for quoted in _CHARACTER_MAP.findall(data):
        table = binascii.a2b_base64(json.loads(quoted) + "==")
        if 4 + int.from_bytes(table[:4], "little") > len(table):
            raise ValueError("a character map is cut short")


@contextmanager
def _failure_named(failure: str) -> Iterator[None]:
    """`tokenizers` raises a bare Exception or, from Rust, a panic, which is not even that and has no public class."""
    try:
        yield
    except BaseException as error:
        is_failure = isinstance(error, Exception) or type(error).__name__ == "PanicException"
        if isinstance(error, MemoryError) or not is_failure:
            raise
        raise ValueError(f"the tokenizer.json {failure}: {error}") from error


def _steps(component: Any, key: str) -> list[dict[str, Any]]:
    if component is None:
        return []
    settings = json.loads(component.__getstate__())
    return list(settings.get(key, [settings]))
