"""The words of a model's vocabulary, and which of them a typed word may be a slip for."""

import math
import re
import unicodedata
from collections.abc import Iterator

import numpy as np

from ..model import Model
from ._neighbours import LONGEST_WORD, Neighbours
from ._slips import confusables
from ._words import fold, punctuated_word_pattern, written_like

Candidate = tuple[int, float, str]  # a word index, the log10 chance that a typo in it gives the typed word, a spelling

_SHORTEST_WITH_TWO_EDITS = 5
_OFTEN = 1.1  # log10 of how much oftener a word such as "their" is confused than other words are mistyped
_RARE = 1.0  # a word is rare if its log10 probability is within this of the rarest's
# Context is trusted to make up this much, in log10, of a candidate's lag behind the typed word or the best candidate.
_BEAM = 3.5


class Dictionary:
    """Words are folded: "The", "the" and "the," are one word here, whichever of them the model has as tokens."""

    def __init__(self, model: Model) -> None:
        vocabulary = model._vocabulary
        self._find, self._unk = vocabulary.find, vocabulary.unk
        self._numbers: dict[str, int] = {}  # the commonest word is 0
        self._indices: list[int] = []  # of each word's token: the folded one, or else the commonest
        self._logprobs: list[float] = []
        attached = apart = 0.0
        tokens, probabilities = vocabulary.tokens(0, self._unk), model.distribution()[: self._unk]
        ranked = np.argsort(-probabilities, kind="stable")[: np.count_nonzero(probabilities)]
        whole_word = punctuated_word_pattern().fullmatch
        for index, logprob in zip(ranked.tolist(), np.log10(probabilities[ranked]).tolist(), strict=True):
            token = str(tokens[index])
            if (match := whole_word(token)) and len(word := fold(match["word"])) <= LONGEST_WORD:
                attached += 10**logprob * (match["word"] != token)
                if (number := self._numbers.setdefault(word, len(self._indices))) == len(self._indices):
                    self._indices.append(index)
                    self._logprobs.append(logprob)
                elif token == word:
                    self._indices[number] = index
            elif not any(map(str.isalnum, token)):
                apart += 10**logprob
        if not self._numbers:
            raise ValueError("the model has no words to correct with; train it on text that has spaces between words")
        self.attaches_punctuation = attached > apart
        words = list(self._numbers)
        self._neighbours = Neighbours(words, self._indices, self._logprobs)
        self._alphabet = set("".join(words))
        self.spellings = Model.train(map(list, words), 6, tokenizer="chars")

    def __contains__(self, word: str) -> bool:
        return word in self._numbers

    def can_judge(self, word: str) -> bool:
        """Not a lone letter, a word in a foreign alphabet, or a known word with a new 's or new accents."""
        if word in self._numbers or word in confusables():
            return len(word) > 1
        if not 1 < len(word) <= LONGEST_WORD or word.removesuffix("'s") in self._numbers:
            return False
        if word.isascii():
            return True
        is_native = all(letter.isascii() or letter in self._alphabet for letter in word)
        return is_native and re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word)) not in self._numbers

    def is_established(self, word: str) -> bool:
        """Whether it is too common, or too well known, to be a typo in the training text."""
        number = self._numbers.get(word)
        return number is not None and (word in confusables() or self._logprobs[number] > self._logprobs[-1] + _RARE)

    def index(self, word: str, folded: str, before: str = "", after: str = "") -> int:
        """The model's nearest token to a written word, with the punctuation `before` and `after` it."""
        if (number := self._numbers.get(folded)) is None:
            return self._unk
        if before or after or word != folded:
            for token in (before + word + after, before + folded + after, word):
                if (index := self._find(token)) is not None:
                    return index
        return self._indices[number]

    def candidates(
        self, typed: str, folded: str, before: str, after: str, most: int, *, thorough: bool = False
    ) -> list[Candidate]:
        """The likeliest other words within one edit, or two if the typed one is long and unknown, and confusable ones.

        `thorough` also gives those that could hardly win.
        """
        own = self._numbers.get(folded)
        if thorough:
            near = self._neighbours.near(folded, 2, most, -math.inf, math.inf)
        elif own is None:
            near = self._neighbours.near(folded, 1 + (len(folded) >= _SHORTEST_WITH_TWO_EDITS), most, -math.inf, _BEAM)
        else:
            near = self._neighbours.near(folded, 1, most, self._logprobs[own] - _BEAM, _BEAM)
        if "'" in folded:  # a possessive is seldom a slip for a plural
            near = [each for each in near if "'" in each[2]]
        if others := confusables().get(folded):
            near = [*self._confusions(own, others), *(each for each in near if each[2] not in others)]
        if typed == folded and not before and not after:
            return near
        written = [(written_like(typed, word), word, slip) for _, slip, word in near]
        return [(self.index(word, folded, before, after), slip, word) for word, folded, slip in written]

    def _confusions(self, typed: int | None, others: dict[str, bool]) -> Iterator[Candidate]:
        for other, is_often in others.items():
            if (number := self._numbers.get(other)) is not None:
                # People seldom write a rare word for a common one: "herd" for "heard".
                rarity = 0 if typed is None else min(self._logprobs[typed] - self._logprobs[number], 0)
                yield self._indices[number], _OFTEN + rarity / 4 if is_often else rarity / 2, other
