"""What KenLM's binaries share: the header, the sizes of their parts, and a cursor over those parts."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._runtime.base import ORDER_LIMIT
from .._runtime.types import Array
from .._stores.probing import insert_entries
from .mapping import KENLM_MAGIC

_VERSION_LINE = KENLM_MAGIC + b"format version 5\n"
_TEST_VALUES = struct.pack("<fffIIIQ", 0, 1, -0.5, 1, 2**32 - 1, 0, 1)
_HEADER = struct.Struct("<56s32sB3xfI?3sI")
# In three bytes of padding, which KenLM ignores: the model splits text as the "whitespace" tokenizer does.
_WHITESPACE_TAG = b"ngw"
_PROBING, _PROBING_WITH_REST, _TRIE, _QUANTISED, _SHORT_POINTERS, _QUANTISED_SHORT_POINTERS = range(6)

MOST_INDEX_BITS = 25  # of a quantised value
TRIE_UNIGRAM = np.dtype([("logprob", "<f4"), ("backoff", "<f4"), ("first_child", "<u8")])


@dataclass(frozen=True)
class KenlmOptions:
    """A choice of layout, as `build_binary` offers it."""

    is_trie: bool = False
    has_words: bool = True
    multiplier: float = 1.5  # buckets an entry, in a probing file
    index_bits: tuple[int, int] | None = None  # of a trie's quantised logprobs and backoffs
    most_cut: int | None = None  # bits that a trie may take off its pointers


COMPACT_TRIE = KenlmOptions(is_trie=True, index_bits=(8, 8), most_cut=255)


def header(options: KenlmOptions, counts: Sequence[int], tokenizer: str = "ascii") -> bytes:
    kind = (
        _TRIE + (options.index_bits is not None) + 2 * (options.most_cut is not None) if options.is_trie else _PROBING
    )
    tag = _WHITESPACE_TAG if tokenizer == "whitespace" else b""
    fields = len(counts), options.multiplier, kind, options.has_words, tag, options.is_trie
    data = _HEADER.pack(_VERSION_LINE, _TEST_VALUES, *fields) + np.array(counts, "<u8").tobytes()
    return data + bytes(-len(data) % 8)


def bucket_count(entries: int, multiplier: float) -> int:
    return max(entries + 1, int(np.float32(multiplier) * np.float32(entries)))


def pointer_bits(count: int, children: int, most_cut: int) -> int:
    """How much of its pointer each record keeps, if the high bits go into an array (Raj and Whittaker 2003)."""
    bits = children.bit_length()
    cuts = range(min(bits, most_cut) + 1)
    return bits - min(cuts, key=lambda cut: 64 * (children >> bits - cut) - (count + 1) * cut)


def word_table(hashes: Array, buckets: int) -> Array:
    """The hash table that gives each word its number, counting from 1."""
    table = np.zeros((buckets, 12), np.uint8)
    insert_entries(table, hashes, np.arange(1, len(hashes) + 1, dtype=np.uint32)[:, None])
    return table


class KenlmFile:
    """Raises ValueError, with the cause alone, where the file is broken."""

    def __init__(self, image: Array) -> None:
        self.image = image
        self.position = 0
        line, test_values, order, self.multiplier, kind, self._has_words, tag, version = _HEADER.unpack(
            self.take(_HEADER.size).tobytes()
        )
        if line.startswith(KENLM_MAGIC + b"incomplete"):
            raise ValueError("build_binary did not finish it")
        if not line.startswith(_VERSION_LINE):
            raise ValueError("it is not in version 5 of KenLM's format")
        if test_values != _TEST_VALUES:
            raise ValueError("it was built on a machine with another byte order or word size")
        self.tokenizer = "whitespace" if tag == _WHITESPACE_TAG else "ascii"
        self.is_trie = kind >= _TRIE
        self.has_rest_costs = kind == _PROBING_WITH_REST
        self.is_quantised = kind in (_QUANTISED, _QUANTISED_SHORT_POINTERS)
        self.has_short_pointers = kind in (_SHORT_POINTERS, _QUANTISED_SHORT_POINTERS)
        if kind > _QUANTISED_SHORT_POINTERS or version != self.is_trie or not 2 <= order <= ORDER_LIMIT:
            raise ValueError("its header names an unknown layout or an impossible order")
        self.counts: tuple[int, ...] = tuple(self.take(8 * order).view("<u8").tolist())
        self.take(-self.position % 8)

    def take(self, size: int) -> Array:
        """The next bytes."""
        if self.position + size > len(self.image):
            raise ValueError("it is cut short, or its header is wrong")
        self.position += size
        return self.image[self.position - size : self.position]

    def take_rows(self, count: int, width: int) -> Array:
        return self.take(count * width).reshape(count, width)

    def take_words(self, count: int) -> Array | None:
        """The rest, which spells each word and a NUL; None if the file was built without words."""
        if not self._has_words:
            return None
        text = self.take(len(self.image) - self.position)
        if len(text) - np.count_nonzero(text) < count or text[:6].tobytes() != b"<unk>\0":
            raise ValueError("its list of words is cut short or out of place")
        words = text.tobytes()  # the words are listed later, when a mapped file might have changed
        if KENLM_MAGIC in words:
            raise ValueError("it is several files joined")
        return np.frombuffer(words, np.uint8)
