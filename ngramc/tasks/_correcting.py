"""Correct spelling in context, as a noisy channel (Mays, Damerau and Mercer 1991)."""

import math
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial

from .._runtime.checks import finite_number, whole_number
from ..model import Model
from ._batching import text_batches
from ._choosing import TRUST, Line, Piece
from ._dictionary import Candidate, Dictionary
from ._words import apostrophe_of, check_model_of_words, fold, has_plain_case, piece_pattern, punctuated_word_pattern

_NEW_WORDS = -1.5  # log10 of the share of unigram probability that belongs to words outside the vocabulary
_ALONE = 1.9  # log10 of how much likelier a rare or unknown word is to be a typo if it is the whole text
_MOST_CANDIDATES = 12
_MOST_REMEMBERED = 100_000

_LINE_END = re.compile(r"([\r\n]+)")
_SENTENCE_END = re.compile(r"[.!?][\"'”’)]?$")
_COMPOUND = re.compile(r"\W*(\w+(?:-\w+)+)\W*")
_NOT_PROSE = re.compile(r"[\d_@/\\=<>`#]|\w\.\w|\b[IVXLC]+\b")  # addresses, paths, code, numerals, abbreviations


class Corrector:
    """Corrects non-words, and real words that do not fit their context, with a model of words.

    `error_rate` is the share of words expected to be typos: raise it for bolder corrections.
    """

    def __init__(self, model: Model, *, error_rate: float = 0.02) -> None:
        check_model_of_words(model, "Corrector")
        if not 0 < finite_number("error_rate", error_rate) < 1:
            raise ValueError(f"error_rate must be between 0 and 1, not {error_rate!r}")
        if model.logprob("<unk>") == -math.inf:
            raise ValueError('Corrector needs a smoothed model; pass model.smoothed("modified-kneser-ney")')
        self._model, self._error_rate = model, error_rate
        self._reader = _Reader(model, math.log10(error_rate / (1 - error_rate)))
        self._read = lru_cache(_MOST_REMEMBERED)(self._reader.read)

    def correct(self, text: str) -> str:
        """The text with its typos replaced. Case, spacing and punctuation stay as they are."""
        if not isinstance(text, str):
            raise TypeError(f"a text is a str, not {type(text).__name__}; for many texts, use correct_batch")
        if "\n" not in text and "\r" not in text:
            return self._corrected(text)
        return self._corrected_lines(text, apostrophe_of(text))

    def correct_batch(self, texts: Iterable[str]) -> list[str]:
        """Each text corrected, as by `correct`."""
        return [self.correct(text) for batch in text_batches(texts, "text") for text in batch]

    def suggest(self, word: str, k: int = 5, context: str = "") -> list[tuple[str, float]]:
        """The `k` known words likeliest to be meant by `word`, itself included, after the text `context`.

        Their probabilities are shares of all the candidates'.
        """
        k = whole_number("k", k, 1)
        if not isinstance(word, str) or not isinstance(context, str):
            raise TypeError("suggest takes a word and the text before it, each as a str")
        if len(word.split()) > 1:
            raise ValueError(f"suggest takes one word, not {word!r:.60}; pass the text before it as context")
        if not (match := punctuated_word_pattern().fullmatch(word.strip())):
            return []
        candidates = self._reader.alternatives(match["word"], max(k, 4 * _MOST_CANDIDATES))
        line = self._line(_LINE_END.split(context)[-1].split())
        logprobs = line.next_logprobs([index for index, _, _ in candidates])
        odds = {word: 10 ** (TRUST * p + prior) for p, (_, prior, word) in zip(logprobs, candidates, strict=True)}
        total = sum(odds.values()) or 1.0
        return [(word, odds[word] / total) for word in sorted(odds, key=odds.__getitem__, reverse=True)[:k]]

    def _line(self, chunks: list[str]) -> Line:
        # A line that starts in lower case may go on from the one before.
        return Line(self._model, list(map(self._read, chunks)), bool(chunks) and not chunks[0][0].islower())

    def _corrected_lines(self, text: str, usual_apostrophe: str) -> str:
        parts = _LINE_END.split(text)
        parts[::2] = (self._corrected(line, usual_apostrophe) for line in parts[::2])
        return "".join(parts)

    def _corrected(self, line: str, usual_apostrophe: str = "") -> str:
        chunks = line.split()
        if len(chunks) == 1 and (word := chunks[0]).isalpha():
            if word.istitle() and (lower := word.lower()) != word:  # the model knows more of it in lower case
                meant = self._corrected(lower, usual_apostrophe)
                return line if meant == lower else line.replace(word, meant.capitalize())
            corrections = Line(self._model, [self._read(word, _ALONE)], False).corrections()
        else:
            corrections = self._line(chunks).corrections()
        if not corrections:
            return line
        is_single_spaced = " ".join(chunks) == line
        apostrophe = apostrophe_of(line) or usual_apostrophe or "'"
        for number, piece, word in corrections:
            if "'" not in chunks[number][piece.start : piece.end]:
                word = word.replace("'", apostrophe)
            chunks[number] = chunks[number][: piece.start] + word + chunks[number][piece.end :]
        if is_single_spaced:
            return " ".join(chunks)
        corrected = iter(chunks)
        return re.sub(r"\S+", lambda _: next(corrected), line)

    def __reduce__(self) -> tuple[object, ...]:
        return partial(type(self), error_rate=self._error_rate), (self._model,)


class _Reader:
    """Turns typed text into the model's tokens, each with its candidates."""

    def __init__(self, model: Model, typo_odds: float) -> None:
        self._model, self._typo_odds, self._dictionary = model, typo_odds, Dictionary(model)
        self._unk, self._unknown_logprob = model._vocabulary.unk, model.logprob("<unk>")

    def read(self, chunk: str, suspicion: float = 0.0) -> tuple[tuple[Piece, ...], bool]:
        """The pieces of a run of characters between spaces, and whether it ends a sentence.

        `suspicion` adds to the log10 odds of a typo.
        """
        if chunk.isascii() and chunk.isalpha() and not chunk.isupper():
            return (self._word(chunk, 0, len(chunk), "", "", suspicion),), False
        return tuple(self._pieces(chunk, suspicion)), _SENTENCE_END.search(chunk) is not None

    def alternatives(self, typed: str, most: int) -> list[Candidate]:
        """All that may be meant by a word that is in doubt."""
        folded, odds = fold(typed), self._typo_odds + _ALONE
        near = self._dictionary.candidates(typed, folded, "", "", most, thorough=True)
        own = [(self._dictionary.index(typed, folded), 0.0, typed)] if folded in self._dictionary else []
        return own + [(index, min(slip, 0) + odds, word) for index, slip, word in near]

    def _pieces(self, chunk: str, suspicion: float) -> Iterator[Piece]:
        model, dictionary = self._model, self._dictionary
        compound = _COMPOUND.fullmatch(chunk)
        is_known_compound = compound and any(form(compound[1]) in model for form in (str, str.lower, str.upper))
        is_prose = not is_known_compound and not _NOT_PROSE.search(chunk)
        whole = dictionary.attaches_punctuation and punctuated_word_pattern().fullmatch(chunk)
        for match in [whole] if whole else piece_pattern().finditer(chunk):
            if typed := match["word"]:
                start, end = match.span("word")
                marks = chunk[match.start() : start], chunk[end : match.end()]
                if is_prose:
                    yield self._word(typed, start, end, *marks, suspicion)
                else:
                    yield Piece(dictionary.index(typed, fold(typed), *marks))
            elif (index := model._vocabulary.find(match[0])) is not None:
                yield Piece(index)
            elif match[0][-1].isalnum():  # but not unknown punctuation, which would hide context
                yield Piece(self._unk)
            elif match[0] in "!?" and (index := model._vocabulary.find(".")) is not None:
                yield Piece(index)

    def _word(self, typed: str, start: int, end: int, before: str, after: str, suspicion: float) -> Piece:
        dictionary, folded = self._dictionary, fold(typed)
        index = dictionary.index(typed, folded, before, after)
        if not (typed == folded or has_plain_case(typed)) or not dictionary.can_judge(folded):
            return Piece(index)
        if suspicion and dictionary.is_established(folded):  # only context could tell against it
            return Piece(index)
        near = dictionary.candidates(typed, folded, before, after, _MOST_CANDIDATES)
        prior, is_new = -self._typo_odds - suspicion, index == self._unk
        if near and is_new:  # it is likelier to be meant the more its letters look like those of known words
            prior += TRUST * (_NEW_WORDS + dictionary.spellings.score(folded) - self._unknown_logprob)
        return Piece(index, near, start, end, prior, is_new and typed[0].isupper())
