"""What each tokenizer does with a character. The transcoder asks once, and keeps the answer in a table."""

import re
import unicodedata
from enum import IntFlag
from itertools import groupby

# Tokens given one by one are normalised but never split. These are their rules, by the model's tokenizer.
WHOLE_TOKEN_RULES = {"whitespace": "token", "words": "token", "chars": "chars", "ascii": "ascii"}
# "words-1" is the first revision of "words", which models that were saved with it keep.
TOKENIZERS = ("whitespace", "ascii", "words", "chars", "words-1")

# Han and kana, which are written without spaces, as the inside of a regular expression's [].
UNSPACED = (
    "\u2e80-\u3002\u3005-\u3007\u3041-\u30ff\u3190-\u319f\u31c0-\u31ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
    "\uff65-\uff9f\U0001aff0-\U0001b001\U0001b11f-\U0001b16f\U0001d372-\U0001d376\U00020000-\U0003ffff"
)
# Letters that NFC joins to the one before: Hangul vowels and finals, and a Kirat Rai vowel.
_COMPOSING_LETTERS = (range(0x1160, 0x1200), range(0x16D67, 0x16D69))
_ZERO_WIDTH_SPACE = "\u200b"
_EMOJI_BLOCKS = range(0x1F000, 0x1FB00)
_MAYBE_MARK = r"[^\x00-\u02ff\w\s]"
_SAMPLE_STEP = 64


class Trait(IntFlag):
    """How a character depends on its neighbours. transcoder.pyx mirrors these values."""

    REWRITTEN = 1  # its normal form is not one fixed character
    COMPOSES = 2  # NFC may merge it with what precedes
    NON_STARTER = 4  # so may what follows it
    ATTACHES = 8  # belongs to the token before
    JOINS_WORDS = 16  # stays inside don't and well-known
    JOINS_DIGITS = 32  # stays inside 3.14 and 1,000
    OPENS_MARKER = 64
    WORD = 128
    DIGIT = 256
    ALONE = 512  # a token by itself
    IN_CONTEXT = 1024  # may belong to a dash, an ellipsis, a possessive or an address
    OPENS_UPPER_UNK = 2048  # "words-1" splits <UNK> into three tokens


def normalise(text: str, rules: str, lowercase: bool) -> str:
    text = text.lower() if lowercase else text
    return text if rules == "ascii" else composed(text)


def composed(text: str) -> str:
    """NFC in linear time. unicodedata sorts a run of combining marks by insertion, so long runs are sorted first."""
    if len(text) > 4 * _SAMPLE_STEP and re.search(_MAYBE_MARK + "{4}", text[::_SAMPLE_STEP]):
        text = re.sub(_MAYBE_MARK + "{32,}", _in_canonical_order, text)
    return unicodedata.normalize("NFC", text)


def _in_canonical_order(run: re.Match[str]) -> str:
    decomposed = "".join([unicodedata.normalize("NFD", character) for character in run[0]])
    groups = groupby(decomposed, lambda character: unicodedata.combining(character) > 0)
    return "".join("".join(sorted(group, key=unicodedata.combining)) for _, group in groups)


def is_unspaced(character: str) -> bool:
    """Whether the character's script is written without spaces, a character to a token."""
    return re.match(f"[{UNSPACED}]", character) is not None


def describe(character: str, rules: str, lowercase: bool) -> tuple[bytes, int]:
    """The UTF-8 that stands for a character, with a space on each side if it stands alone; its traits."""
    traits = Trait(0)
    normal = normalise(character, rules, lowercase)
    if len(normal) != 1 or (lowercase and character == "Σ"):  # sigma has a form for the end of a word
        traits |= Trait.REWRITTEN
        normal = character
    category = unicodedata.category(normal)
    if rules != "ascii" and (category[0] == "M" or any(ord(normal) in span for span in _COMPOSING_LETTERS)):
        traits |= Trait.COMPOSES
        if unicodedata.combining(normal):
            traits |= Trait.NON_STARTER

    is_words = rules in ("words", "words-1")
    is_space = normal.isspace() or (is_words and normal == _ZERO_WIDTH_SPACE)
    if (is_words or rules == "whitespace") and is_space and normal != "\n":
        normal = " "
    elif is_words and normal != "\n":
        # A character that is newer than this Python counts as a letter, so that a model means the same on every one.
        is_new = rules == "words" and category == "Cn" and ord(normal) not in _EMOJI_BLOCKS
        traits |= _word_traits(normal, "Lo" if is_new else category)
        if rules == "words" and normal in "-—.…'‘’:@#&":
            traits |= Trait.IN_CONTEXT
        elif rules == "words" and normal == "<":
            traits |= Trait.OPENS_UPPER_UNK

    escaped_byte = rules != "chars" and "\udc80" <= normal <= "\udcff"
    spelling = normal.encode("utf-8", "surrogateescape" if escaped_byte else "surrogatepass")
    return (b" %b " % spelling if Trait.ALONE in traits else spelling), int(traits)


def _word_traits(character: str, category: str) -> Trait:
    if category[0] == "M" or category == "Cf" or "\U0001f3fb" <= character <= "\U0001f3ff":  # skin tones
        return Trait.ATTACHES | Trait.WORD
    if category[0] in "LN" and not is_unspaced(character):
        return Trait.WORD | Trait.DIGIT if category == "Nd" else Trait.WORD
    if "\U0001f1e6" <= character <= "\U0001f1ff":  # two of these make a flag
        return Trait.WORD
    if character in "'’-‐‑_":
        return Trait.ALONE | Trait.JOINS_WORDS
    if character in ".,:":
        return Trait.ALONE | Trait.JOINS_DIGITS
    return Trait.ALONE | Trait.OPENS_MARKER if character == "<" else Trait.ALONE
