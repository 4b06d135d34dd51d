"""The words of a model's vocabulary, and which of them a typed word may be a slip for."""

import math

import numpy as np

from .._text.vocabulary import MARKERS
from ..model import Model
from ._neighbours import Neighbours
from ._words import fold, punctuated_word_pattern

Suggestions = list[tuple[str, float]]  # words, each with the log10 chance that a typo in it gives the typed word

_MOST_SUGGESTIONS = 24
_LONGEST_WORD = 40
_SHORTEST_WITH_TWO_EDITS = 5
_SECOND_EDIT = -1.0  # log10 of the share of typos with two edits
_PLACES_AND_KINDS = 20  # four kinds of edit, at each letter of an average word
_SWAP = 0.6  # log10 of the favour shown to a swap: two words are seldom a swap apart by chance
_LETTERS = 26  # about how many keys a stray finger can hit
_DOUBLINGS = 4  # about one added letter in this many repeats its neighbour


class Dictionary:
    """Words are folded: "The", "the" and "the," are one word here, whichever of them the model has as tokens."""

    def __init__(self, model: Model) -> None:
        self.commonest_token: dict[str, str] = {}
        self._logprob: dict[str, float] = {}
        attached = apart = 0.0
        tokens = [str(token) for token in model.vocab if token not in MARKERS]
        logprobs = model.score_batch(([token] for token in tokens), bos=False, eos=False)
        for place in np.argsort(logprobs, kind="stable").tolist():
            token, logprob = tokens[place], float(logprobs[place])
            if (match := punctuated_word_pattern().fullmatch(token)) and len(match["word"]) <= _LONGEST_WORD:
                word = fold(match["word"])
                self.commonest_token[word], self._logprob[word] = token, logprob
                attached += 10**logprob * (match["word"] != token)
            elif not any(map(str.isalnum, token)):
                apart += 10**logprob
        if not self._logprob:
            raise ValueError("the model has no words to correct with; train it on text that has spaces between words")
        self.attaches_punctuation = attached > apart
        words = sorted(self._logprob, key=len)
        self._neighbours = Neighbours(words)
        self._alphabet = set("".join(words))
        self.spellings = Model.train(map(list, words), 6, tokenizer="chars")

    def __contains__(self, word: str) -> bool:
        return word in self._logprob

    def can_judge(self, word: str) -> bool:
        """Not a lone letter, a word in a foreign alphabet, or a new possessive of a known word."""
        if word in self:
            return len(word) > 1
        is_native = all(letter.isascii() or letter in self._alphabet for letter in word)
        return 1 < len(word) <= _LONGEST_WORD and is_native and word.removesuffix("'s") not in self

    def suggestions(self, typed: str) -> Suggestions:
        """The likeliest other words within one edit, or two if the typed one is long and unknown."""
        from rapidfuzz.distance import OSA  # only spelling needs it
        from rapidfuzz.process import extract_iter

        reach = 1 if typed in self or len(typed) < _SHORTEST_WITH_TWO_EDITS else 2
        near = extract_iter(typed, self._neighbours.shortlist(typed, reach), scorer=OSA.distance, score_cutoff=reach)
        suggestions = [
            (word, _typo_logprob(word, typed, int(edits)))
            for word, edits, _ in near
            if edits and word.count("'") >= typed.count("'")
        ]
        suggestions.sort(key=lambda pair: -pair[1] - self._logprob[pair[0]])
        return suggestions[:_MOST_SUGGESTIONS]


def _typo_logprob(meant: str, typed: str, edits: int) -> float:
    """Dropping, adding, changing and swapping letters are equally common, at every letter of a text.

    A letter that was added or changed could have been any other, so each such typo is rarer.
    """
    strays = typed
    for letter in meant:
        strays = strays.replace(letter, "", 1)
    choices = 1
    for letter in strays:
        choices *= _DOUBLINGS if letter * 2 in typed and letter in meant else _LETTERS
    is_swap = edits == 1 and len(typed) == len(meant) and not strays
    return is_swap * _SWAP + (edits - 1) * _SECOND_EDIT - math.log10(_PLACES_AND_KINDS**edits * choices)
