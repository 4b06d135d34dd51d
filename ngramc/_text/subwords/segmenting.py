"""Take sentences to pieces, and pieces back to text."""

from collections import deque

from ..._runtime.lazy import cached_property
from ..files import split_lines
from .libraries import open_library
from .margins import Margins
from .normaliser import normaliser_for
from .word_cache import WordCache


class Segmenter:
    def __init__(self, data: bytes, name: str, normalize: str | None) -> None:
        self.library = open_library(data, name)
        self._normaliser = normaliser_for(normalize)
        self._idle_caches: deque[WordCache] = deque()  # a thread takes one for a call, so they need no locks

    @cached_property
    def is_cached(self) -> bool:
        return self.library.segments_words_alone()

    @cached_property
    def _tables(self) -> tuple[Margins | None, bytes | None]:
        return self.library.margins(), self.library.cuts()

    def segment(self, sentences: list[str], lowercase: bool = False) -> list[bytes]:
        """Each sentence's pieces, in UTF-8 with spaces between them."""
        texts = self._normaliser.apply([each.lower() for each in sentences] if lowercase else sentences)
        if not self.is_cached:
            return self.library.segment(texts)
        try:
            cache = self._idle_caches.pop()
        except IndexError:
            cache = WordCache(*self._tables)
        pieces = cache.segment(texts, self.library)
        if not cache.is_full():
            self._idle_caches.append(cache)
        return pieces

    def segment_lines(self, text: str, lowercase: bool) -> bytes:
        """The same for lines that end in LF, and still do afterwards."""
        lines = self.segment(split_lines(text), lowercase) if text else []
        return b"".join([line.replace(b"\n", b" ") + b"\n" for line in lines])

    def join(self, pieces: str) -> str:
        """The text of pieces that have spaces between them. It opens with a space if they begin a new word."""
        word, text = self._any_word  # the libraries drop the space before a first word
        pieces = pieces.encode(errors="surrogateescape").decode(errors="replace")  # and take only valid text
        return self.library.join([*word, *filter(None, pieces.split(" "))]).removeprefix(text)

    @cached_property
    def _any_word(self) -> tuple[list[str], str]:
        pieces = self.library.segment([b"a"])[0].decode().split()
        return pieces, self.library.join(pieces)
