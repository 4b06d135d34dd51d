"""Correct spelling in context, as a noisy channel (Mays, Damerau and Mercer 1991)."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._runtime.checks import finite_number
from ..model import Model
from ._batching import text_batches
from ._dictionary import Dictionary
from ._words import fold, has_plain_case, piece_pattern, punctuated_word_pattern, written_like

_TRUST = 0.8  # the weight of the models' scores, which overstate their evidence against what is rare
_NEW_WORDS = -1.0  # log10 of the share of unigram probability that belongs to words outside the vocabulary
_NAME_BONUS = 1.5  # log10 of how much likelier a capital within a sentence makes it that an unknown word is meant
_WORDS_AT_ONCE = 256
_MOST_REMEMBERED = 50_000

_CHUNK_OR_LINE_END = re.compile(r"\S+|[\r\n]+")
_SENTENCE_END = re.compile(r"[.!?][\"'”’)]?$")
_COMPOUND = re.compile(r"\W*(\w+(?:-\w+)+)\W*")
_NOT_PROSE = re.compile(r"[\d_@/\\=<>`#]|\w\.\w")  # addresses, paths, code, ordinals and abbreviations


class _Candidates(NamedTuple):
    """What a typed word may be a slip for: as each is written, as the model's token, and the slip's log10 chance."""

    written: list[str]
    tokens: list[str]
    logprobs: list[float]


@dataclass(slots=True)
class _Word:
    """A word that may be a typo."""

    typed: str
    start: int  # in its text
    place: int  # among the tokens
    may_be_name: bool
    candidates: _Candidates
    own_logprob: float = 0.0  # what keeping it adds to the model's score
    correction: str | None = None


class Corrector:
    """Corrects non-words, and real words that do not fit their context, with a model of words.

    `error_rate` is the share of words expected to be typos: raise it for bolder corrections.
    """

    def __init__(self, model: Model, *, error_rate: float = 0.02) -> None:
        if not isinstance(model, Model):
            raise TypeError("Corrector takes a Model; open a file with Model.load first")
        if model.tokenizer == "chars" or not isinstance(model.tokenizer, str) or not isinstance(model.vocab[0], str):
            raise ValueError('Corrector needs a model of words; train one on text, with tokenizer="words"')
        if not 0 < finite_number("error_rate", error_rate) < 1:
            raise ValueError(f"error_rate must be between 0 and 1, not {error_rate!r}")
        self._unknown_logprob = model.logprob("<unk>")
        if self._unknown_logprob == -math.inf:
            raise ValueError('Corrector needs a smoothed model; pass model.smoothed("modified-kneser-ney")')
        self._model = model
        self._typo_odds = math.log10(error_rate / (1 - error_rate))
        self._dictionary = Dictionary(model)
        self._remembered: dict[tuple[str, str, str], _Candidates] = {}

    def correct(self, text: str) -> str:
        """The text with its typos replaced. Case, spacing and punctuation stay as they are."""
        if not isinstance(text, str):
            raise TypeError(f"a text is a str, not {type(text).__name__}; for many texts, use correct_batch")
        return self.correct_batch([text])[0]

    def correct_batch(self, texts: Iterable[str]) -> list[str]:
        """Each text corrected, as by `correct` but faster."""
        corrected: list[str] = []
        for batch in text_batches(texts, "text"):
            tokens: list[str] = []
            words_by_text = [list(self._read(text, tokens)) for text in batch]
            self._choose_corrections([word for words in words_by_text for word in words], tokens)
            corrected += map(_rewritten, batch, words_by_text)
        return corrected

    # From text to the model's tokens

    def _read(self, text: str, tokens: list[str]) -> Iterator[_Word]:
        """Append the text's tokens, with markers around each sentence, and yield the words that may be typos."""
        tokens.append("<s>")
        in_sentence = False
        for chunk in _CHUNK_OR_LINE_END.finditer(text):
            if chunk[0].isspace():
                tokens += "</s>", "<s>"
                in_sentence = False
                continue
            is_prose = self._may_hold_typos(chunk[0])
            for piece in self._pieces(chunk):
                if not (typed := piece.groupdict().get("word")):
                    if piece[0] in self._model or piece[0][-1].isalnum():  # unknown punctuation would hide context
                        tokens.append(piece[0])
                    elif piece[0] in "!?" and "." in self._model:
                        tokens.append(".")
                    continue
                start, end = piece.span("word")
                before, after = text[piece.start() : start], text[end : piece.end()]
                tokens.append(self._token(typed, before, after))
                if is_prose and (candidates := self._candidates(typed, before, after)).written:
                    yield _Word(typed, start, len(tokens) - 1, in_sentence and typed[0].isupper(), candidates)
            in_sentence = not _SENTENCE_END.search(chunk[0])
            # A model trained on a sentence a line has never seen what follows a full stop.
            if not in_sentence and self._model.prob("</s>", tokens[-self._model.order :]) > 0.5:
                tokens += "</s>", "<s>"
        tokens.append("</s>")

    def _pieces(self, chunk: re.Match[str]) -> Iterable[re.Match[str]]:
        """The parts of a run of characters between spaces that the model takes as tokens."""
        text, start, end = chunk.string, chunk.start(), chunk.end()
        if self._dictionary.attaches_punctuation and (whole := punctuated_word_pattern().fullmatch(text, start, end)):
            return [whole]
        return piece_pattern().finditer(text, start, end)

    def _may_hold_typos(self, chunk: str) -> bool:
        compound = _COMPOUND.fullmatch(chunk)
        is_known_compound = compound and (compound[1] in self._model or compound[1].lower() in self._model)
        return not is_known_compound and not _NOT_PROSE.search(chunk)

    def _token(self, word: str, before: str, after: str) -> str:
        """The model's nearest token to a written word, with the punctuation `before` and `after` it."""
        folded = fold(word)
        if folded not in self._dictionary:
            return "<unk>"
        for token in (before + word + after, before + folded + after, word, folded):
            if token in self._model:
                return token
        return self._dictionary.commonest_token[folded]

    # Choosing

    def _choose_corrections(self, words: list[_Word], tokens: list[str]) -> None:
        """Make the surest corrections first, and score their neighbours again in the new context."""
        self._score_unknown([word for word in words if tokens[word.place] == "<unk>"])
        by_place, reach = {word.place: word for word in words}, self._model.order - 1
        undecided = words
        while undecided:
            proposals = [
                proposal
                for start in range(0, len(undecided), _WORDS_AT_ONCE)
                for proposal in self._proposals(undecided[start : start + _WORDS_AT_ONCE], tokens)
            ]
            disturbed: set[int] = set()
            for _, place, best in sorted(proposals, reverse=True):
                if place not in disturbed:
                    word = by_place.pop(place)
                    word.correction, tokens[place] = word.candidates.written[best], word.candidates.tokens[best]
                    disturbed.update(range(*_window(tokens, place, reach)))
            undecided = [by_place[place] for place in disturbed if place in by_place]

    def _candidates(self, typed: str, before: str, after: str) -> _Candidates:
        if (known := self._remembered.get((typed, before, after))) is not None:
            return known
        if len(self._remembered) >= _MOST_REMEMBERED:
            self._remembered.clear()
        can_judge = has_plain_case(typed) and self._dictionary.can_judge(fold(typed))
        suggestions = self._dictionary.suggestions(fold(typed)) if can_judge else []
        written = [written_like(typed, word) for word, _ in suggestions]
        tokens = [self._token(word, before, after) for word in written]
        candidates = _Candidates(written, tokens, [logprob for _, logprob in suggestions])
        self._remembered[typed, before, after] = candidates
        return candidates

    def _score_unknown(self, words: list[_Word]) -> None:
        """An unknown word is likelier to be meant the more its letters look like those of known words."""
        logprobs = self._dictionary.spellings.score_batch(fold(word.typed) for word in words)
        for word, logprob in zip(words, logprobs.tolist(), strict=True):
            word.own_logprob = _TRUST * (_NEW_WORDS + logprob - self._unknown_logprob) + _NAME_BONUS * word.may_be_name

    def _proposals(self, words: list[_Word], tokens: list[str]) -> Iterator[tuple[float, int, int]]:
        """For each word that a candidate beats: the gain in log10 probability, its place, and the candidate's index."""
        variants: list[list[str]] = []
        priors, firsts = [], []
        for word in words:
            start, end = _window(tokens, word.place, self._model.order - 1)
            left, right = tokens[start : word.place], tokens[word.place + 1 : end]
            firsts.append(len(variants))
            variants += [[*left, token, *right] for token in (tokens[word.place], *word.candidates.tokens)]
            priors += [word.own_logprob - self._typo_odds, *word.candidates.logprobs]
        totals = _TRUST * self._model.score_batch(variants, bos=False, eos=False) + priors
        gains = np.maximum.reduceat(totals, firsts) - totals[firsts]
        for number in np.flatnonzero(gains > 0).tolist():
            word, first = words[number], firsts[number] + 1
            yield float(gains[number]), word.place, int(totals[first : first + len(word.candidates.tokens)].argmax())


def _window(tokens: list[str], place: int, reach: int) -> tuple[int, int]:
    """The bounds of the tokens that share an n-gram with the one at `place`."""
    start = last = place
    while start > place - reach and tokens[start] != "<s>":
        start -= 1
    while last < place + reach and tokens[last] != "</s>":
        last += 1
    return start, last + 1


def _rewritten(text: str, words: list[_Word]) -> str:
    parts: list[str] = []
    done = 0
    for word in words:
        if word.correction is not None:
            parts += text[done : word.start], word.correction
            done = word.start + len(word.typed)
    return "".join([*parts, text[done:]])
