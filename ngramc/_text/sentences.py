"""Find where sentences end, in one pass.

Each decision looks only a few words either way. Quotes are not paired, so a stray one (5" wide) does no harm.
"""

import re
from collections.abc import Iterator

from .abbreviations import Abbreviations

# Stops that need a space after them, and those of scripts in which they mean nothing else.
_STOPS = ".!?…‼⁇⁈⁉\u037e"
_SURE_STOPS = "。！？｡।॥؟۔։።፧။។"
_CLOSERS = "\"'”’»›)\\]}_*」』）》】"
SENTENCE_END = re.compile(f"[{_STOPS}{_SURE_STOPS}][{_CLOSERS}“‘«‹ ]*$")


def _candidates(stops: str) -> re.Pattern[str]:
    """Stops with the marks that close after them, or an aside in brackets, which is passed over."""
    return re.compile(
        rf"[(（{stops}{_SURE_STOPS}](?:"
        r"(?<=[\w,] \()[^()]{0,200}\)|(?<=\w（)[^（）]{0,100}）|(?<![(（])"
        rf"(?P<more>(?:[{stops}{_SURE_STOPS}]| \.(?!\w))*)"
        # “ and « close a German quotation, and open a Chinese one. French sets » off with a space.
        rf"(?P<closers>(?:[{_CLOSERS}]|[“‘«‹](?= |$)| [»›](?!\w)|\[\d{{1,3}}\])*)"
        r"(?=(?P<space> ?)(?P<openers>[\W_]{0,8})(?P<next>[^\W_])|))"
    )


_CANDIDATES, _GREEK_CANDIDATES = _candidates(_STOPS), _candidates(_STOPS + ";")
_NOT_IN_WORDS = re.compile(r"[^\w.'’\u0900-\u0963]|_")  # Devanagari's vowel signs are not \w
_DOTTED = re.compile(r"(?:[^\W\d]{1,2}\.)+[^\W\d]{1,2}")  # U.S, e.g, Ph.D
_ITEM_NUMBER = re.compile(r"\W*(?:[\d.]+|[IVXLC]+)")
_LONGEST_WORD = 12
# After an initial or U.S., only a word like these shows that a sentence has begun.
_ENGLISH_OPENING = re.compile(
    r"(?:The|This|That|These|There|Then|They|He|She|It|We|You|His|Her|But|And|In|If|When|What|How|However)\b"
)
# "Who is it?" Anna asked.
_ATTRIBUTION = re.compile(
    r" (?:[A-Z][\w'’-]{0,20}\.? ){1,3}(?:\w{1,15}ly )?(?:said|says|asked|asks|cried|exclaimed|replied|answered|shouted|"
    r"whispered|muttered|called|added|thought|inquired|demanded|repeated|continued|yelled|screamed)\b"
    r"|と|って|\w{1,8}[说說问問道喊叫]。"
)


def split_sentences(paragraph: str, known: Abbreviations) -> Iterator[str]:
    """The sentences of a paragraph whose words are set off by single spaces."""
    start = 0
    for match in (_GREEK_CANDIDATES if known.code == "el" else _CANDIDATES).finditer(paragraph):
        if match["next"] and _ends_sentence(match, start, known):
            yield paragraph[start : match.end()]
            start = match.end("space")
    if paragraph:
        yield paragraph[start:]


def _ends_sentence(match: re.Match[str], start: int, known: Abbreviations) -> bool:
    more, closers, space, openers, following = match.groups()
    text, position = match.string, match.start()
    stop = text[position]
    if position == start or openers[:1] in (",", ";", ":", "，", "、"):
        return False
    if closers and (stop != "." or more) and _ATTRIBUTION.match(text, match.end()):
        return False
    if stop in _SURE_STOPS or (more and more[-1] in _SURE_STOPS):
        return True
    if not space:  # Chinese is also typed with ASCII's marks
        return stop in "!?" and min(following, text[position - 1]) >= "\u2e80"
    # Only in text without capitals does a sentence start in lower case.
    if following.islower() and (closers or openers or more or stop == "…" or not text[start].islower()):
        return False
    if stop != "." or more or closers:
        return True
    before = text[max(start, position - _LONGEST_WORD) : position]
    word = before.rpartition(" ")[2]
    if not word.isalpha():
        word = _NOT_IN_WORDS.split(word)[-1].lstrip(".'’")
    if word in known.before_anything or (word in known.before_numbers and not following.isupper() and not openers):
        return False
    if position - start < _LONGEST_WORD and _ITEM_NUMBER.fullmatch(before):
        return False
    if word.isdigit():
        return known.code != "de" or len(word) > 2  # am 3. Mai
    if (len(word) == 1 and word < "\u0900") or ("." in word and _DOTTED.fullmatch(word)):  # initials of alphabets
        if word == "я" or (word == "Я" and openers):  # the pronoun, like "I"
            return True
        if known.code != "en":
            return False
        return (word == "I" and before[-3:-2].islower()) or bool(_ENGLISH_OPENING.match(text, match.start("next")))
    return True
