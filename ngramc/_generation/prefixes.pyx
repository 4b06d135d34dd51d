"""The words that a typed prefix allows. The vocabulary, which is sorted by bytes, must have passed `check`."""

from libc.stdint cimport uint8_t
from libc.string cimport memcmp

from .._text.transcoder cimport Text, view_text
from .._text.vocabulary cimport TextVocabulary


def words_starting_with(prefix, TextRules rules not None, Vocabulary vocabulary not None):
    """The first such word, how many there are, and whether </s> is one too."""
    cdef Allowed allowed = allowed_by(prefix, rules, vocabulary, Scratch())
    return allowed.first, allowed.count, allowed.eos


def words_spelled_from(str start not None, TextVocabulary vocabulary not None):
    """The first word and the number of words that start with exactly this text, which is not normalised."""
    try:
        spelling = start.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return 0, 0
    cdef word_t first = _bisect(vocabulary, spelling, len(spelling), False)
    return first, max(_bisect(vocabulary, spelling, len(spelling), True), first) - first


cdef Allowed allowed_by(object prefix, TextRules rules, Vocabulary vocabulary, Scratch room) except *:
    if not isinstance(prefix, str):
        raise TypeError(f"prefix is the start of a token, as a str, not {prefix!r}")
    if not prefix:
        return Allowed(0, vocabulary.unk, True)
    if not isinstance(vocabulary, TextVocabulary):
        raise TypeError("prefix is for text, and this model's tokens are ids")
    cdef Text text
    # With subwords, `for_tokens` leaves case alone.
    cased = (<str>prefix).lower() if rules.has_subwords and rules.lowercase else prefix
    view_text(<str>cased, &text)
    cdef size_t length = rules.for_tokens.write(&text, room, 0)
    cdef uint8_t* spelling = <uint8_t*>room.data
    cdef word_t first = _bisect(<TextVocabulary>vocabulary, spelling, length, False)
    # Lowered, a last sigma takes the form for the end of a word, but this word may go on. Those words come next.
    if (<str>prefix).endswith("Σ") and memcmp(spelling + length - 2, b"\xcf\x82", 2) == 0:
        spelling[length - 1] += 1  # ς becomes σ
    cdef word_t stop = max(_bisect(<TextVocabulary>vocabulary, spelling, length, True), first)
    return Allowed(first, stop - first, length <= 4 and memcmp(spelling, b"</s>", length) == 0)


cdef word_t _bisect(TextVocabulary vocabulary, const uint8_t* prefix, size_t wanted, bint past_matches) noexcept:
    cdef word_t middle, low = 0, high = vocabulary.unk  # the first of the markers
    cdef size_t length
    cdef int order
    while low < high:
        middle = low + (high - low) // 2
        length = vocabulary.starts[middle + 1] - vocabulary.starts[middle]
        order = memcmp(vocabulary.bytes + vocabulary.starts[middle], prefix, min(length, wanted))
        if order < 0 or (order == 0 and (length < wanted or past_matches)):
            low = middle + 1
        else:
            high = middle
    return low
