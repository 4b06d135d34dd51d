"""Offer words as someone types, from a model and from what they have typed before."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator

from .._generation.prefixes import words_spelled_from
from .._runtime.checks import whole_number
from .._runtime.types import FilePath
from .._text.abbreviations import abbreviations_of
from .._text.sentences import split_sentences
from ..model import Model
from . import _json_files
from ._history import Context, Followers
from ._words import apostrophe_of, check_model_of_words, fold, keyboard_word_pattern, piece_pattern, unfinished_sentence

_TAIL = 120  # characters: nothing earlier affects what is offered
_LONGEST_WORD = 60
_SPARE = 3  # tokens to ask for beyond k, since some are punctuation, or one word in two forms
# The user's word counts take _OWN_SHARE of the probability from the model, once they total far more than _FEW_WORDS.
# The counts of their _LATEST_WORDS take as much again.
_OWN_SHARE, _FEW_WORDS, _LATEST_WORDS = 0.07, 100, 400
# Their bigrams, and then their trigrams, are interpolated with that mixture as in a Pitman-Yor model.
_DISCOUNT, _STRENGTH = 0.8, 12.0


class Completer:
    """A keyboard's suggestions. `language` is as for `prose`. It holds one user's history, for one thread at a time."""

    def __init__(self, model: Model, *, language: str = "en") -> None:
        check_model_of_words(model, "Completer")
        self._model, self._abbreviations = model, abbreviations_of(language)
        self._followers: defaultdict[Context, Followers] = defaultdict(Followers)  # of folded words
        self._written: dict[str, str] = {}  # how the user last wrote each
        self._latest: deque[str] = deque(maxlen=_LATEST_WORDS)
        self._latest_counts = Followers()
        self.complete("")  # builds the indexes, so that the first keystroke does not wait

    def complete(self, text: str, k: int = 3) -> list[tuple[str, float]]:
        """The `k` likeliest words to finish the one that `text` ends in, or to come next, with their probabilities."""
        k = whole_number("k", k, 1)
        line, typed = _unfinished(text)
        chunks = unfinished_sentence(line, self._abbreviations).split()[-max(self._model.order, 3) :]
        prefix, context = fold(typed), ["<s>", *self._tokens(chunks)]
        words = ["<s>", *(fold(match[0]) for match in keyboard_word_pattern().finditer(" ".join(chunks)))]
        offers = self._predicted(context, prefix, line[-1:], k)
        if self._written:
            self._add_history(offers, context, tuple(words[-2:]), prefix, k)
        # Someone who uses capitals starts a sentence with one.
        capital = typed[0].isupper() if typed else len(words) == 1 and line != line.lower()
        best = sorted(offers.values(), key=lambda offer: -offer[1])[:k]
        return [(_as_typed(word, typed, capital), probability) for word, probability in best]

    def accept(self, text: str, word: str) -> str:
        """The text with an offered word in place of its unfinished one, or after it. No space follows the word."""
        typed = _unfinished(text)[1]
        return text.removesuffix(typed) + " " * (not typed and text.endswith(tuple(".,:;!?)"))) + word

    def learn(self, text: str) -> None:
        """Count the words of finished text, so that they and their sequences are offered sooner."""
        for line in _checked(text).splitlines():
            for sentence in split_sentences(" ".join(line.split()), self._abbreviations):
                context: Context = ("<s>",)
                for match in keyboard_word_pattern().finditer(sentence):
                    word, folded = match[0], fold(match[0])
                    if len(word) <= _LONGEST_WORD and not word.isdigit():
                        if context != ("<s>",):
                            self._written[folded] = word
                        elif folded not in self._written:  # its capital may be only the sentence's
                            self._written[folded] = folded if folded in self._model else word
                        for start in range(len(context) + 1):
                            self._followers[context[start:]].add(folded)
                        self._latest.append(folded)
                    context = context[-1], folded
        self._latest_counts = Followers(Counter(self._latest))

    def _tokens(self, chunks: list[str]) -> Iterator[str]:
        """The model's tokens for some text, whether it has them in another case or apart from their punctuation."""
        for token in map(str, self._model.tokenize(" ".join(chunks))):
            if known := self._known(token):
                yield known
                continue
            for match in piece_pattern().finditer(token):
                if (known := self._known(match[0])) or match[0][0].isalnum():  # unknown punctuation would hide context
                    yield known or "<unk>"

    def _known(self, token: str) -> str | None:
        if token in self._model:
            return token
        forms = fold(token), token.capitalize(), token.upper(), token.replace("'", "’")
        return next(filter(self._model.__contains__, forms), None)

    def _predicted(self, context: list[str], prefix: str, before: str, k: int) -> dict[str, tuple[str, float]]:
        """The model's best words, folded, each with its likeliest form and the probability of its leading forms."""
        predictor, vocabulary = self._model._indexes().predictor, self._model._vocabulary
        find_word = keyboard_word_pattern().search
        ranges = {"": (0, vocabulary.unk)}  # of the vocabulary, for each way to write the prefix
        if prefix and before.strip():  # a model may have "Go as one token
            ranges[before] = words_spelled_from(before, vocabulary)
        for letter in prefix:
            forms = "'’" if letter == "'" else dict.fromkeys((letter, letter.upper()))
            starts = [start + form for start in ranges for form in forms]
            ranges = {start: found for start in starts if (found := words_spelled_from(start, vocabulary))[1]}
        wanted = min(k, vocabulary.size) + _SPARE
        while True:
            lists = [predictor.among(self._model, context, wanted, *each) for each in ranges.values()]
            offers: dict[str, tuple[str, float]] = {}
            for token, probability in sorted((pair for each in lists for pair in each), key=lambda pair: -pair[1]):
                word = str(token)
                if not word.isalpha():
                    if not (match := find_word(word)) or match[0].isdigit():
                        continue
                    word = match[0]
                if (folded := fold(word)).startswith(prefix):
                    form, total = offers.get(folded, (word, 0.0))
                    offers[folded] = form, total + probability
            if len(offers) >= k or all(len(each) < wanted for each in lists):
                return offers
            wanted *= 4

    def _add_history(
        self, offers: dict[str, tuple[str, float]], context: list[str], words: Context, prefix: str, k: int
    ) -> None:
        """Add the user's commonest words after `words`, and weigh all the offers by the user's counts."""
        contexts = [words[start:] for start in range(len(words), -1, -1)]
        unigrams, *longer = levels = [self._followers[each] for each in contexts if not each or each in self._followers]
        for level in (self._latest_counts, *levels):
            for folded in level.commonest(prefix, k):
                if folded not in offers:
                    token = self._known(self._written[folded])
                    offers[folded] = self._written[folded], self._model.prob(token, context) if token else 0.0
        # Each level gives a word `scale` for each of its discounted counts, and leaves `rest` to those below.
        rest, terms = 1.0, []
        for level in reversed(longer):
            scale = rest / (level.total + _STRENGTH)
            rest = scale * (_STRENGTH + _DISCOUNT * len(level.counts))
            terms.append((level.counts, scale, _DISCOUNT))
        for level in (self._latest_counts, unigrams):
            scale = rest * _OWN_SHARE / (level.total + _FEW_WORDS)
            rest -= scale * level.total
            terms.append((level.counts, scale, 0.0))
        for folded, (form, probability) in offers.items():
            own = 0.0
            for counts, scale, discount in terms:
                if folded in counts:
                    own += scale * (counts[folded] - discount)
            if own > rest * probability or (own and self._model.lowercase):
                form = self._written[folded] if words != ("<s>",) or form == folded else form
            offers[folded] = form, rest * probability + own

    def save(self, path: FilePath) -> None:
        """Save what was learned, without the model: atomically, as JSON."""
        counts = [[context, level.counts] for context, level in self._followers.items()]
        _json_files.save(path, "Completer", written=self._written, latest=list(self._latest), counts=counts)

    @classmethod
    def load(cls, path: FilePath, model: Model, *, language: str = "en") -> "Completer":
        """A completer for any model, which has learned what `save` wrote."""
        completer = cls(model, language=language)
        with _json_files.loading(path, "Completer") as saved:
            for context, counts in saved["counts"]:
                checked = {word: whole_number("a count", counts[word], 1, 2**63) for word in counts}
                completer._followers[tuple(context)] = Followers(checked)
            completer._latest.extend(saved["latest"])
            completer._latest_counts = Followers(Counter(completer._latest))
            for level in (completer._latest_counts, *completer._followers.values()):
                completer._written.update({word: _checked(saved["written"][word]) for word in level.counts})
        return completer


def _checked(text: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"a text is a str, not {type(text).__name__}")
    return text


def _unfinished(text: str) -> tuple[str, str]:
    """The end of the last line, cut where a word that is still being typed starts; and that word."""
    line = _checked(text)[-_TAIL:].replace("\r", "\n").rpartition("\n")[2]
    matches = list(keyboard_word_pattern().finditer(line, line.rfind(" ") + 1))
    if matches and matches[-1]["word"] and line[matches[-1].end() :] in ("", "'", "’", "-"):
        return line[: matches[-1].start()], line[matches[-1].start() :]
    return line, ""


def _as_typed(word: str, typed: str, capital: bool) -> str:
    """The word with the capitals and the apostrophe that the user chose. One such as iPhone keeps its own."""
    if apostrophe := apostrophe_of(typed):
        word = re.sub("['’]", apostrophe, word)
    if sum(map(str.isupper, typed)) > 1 and typed.isupper():
        return word.upper()
    return word.capitalize() if capital and word.islower() else word
