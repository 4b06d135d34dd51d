"""How a model's tokens answer to an acoustic model's labels: as the words that they spell, or label by label."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from .._runtime.types import Array
from .._stores.probing import HashedVocabulary
from .._text.subwords.tokenizer import Subwords
from ..model import Model
from ._fusion import unigram_logprobs
from ._labels import CONTINUATION, WORD_START, Label
from ._lexicon import Lexicon

_CASES: tuple[Callable[[str], str], ...] = (str, str.lower, str.upper)
_NEMO_OFFSET = 100  # NeMo's n-gram models spell piece i as chr(100 + i)


class Units(NamedTuple):
    spell: Callable[[str], bytes]  # a label or a hotword, as the lexicons have it
    lexicon: Lexicon | None = None  # the words of a word model, unless it holds only their hashes
    tokens: list[list[int]] | None = None  # the word indices of each label, if the model scores label by label
    space: int | None = None  # what that model scores between words, unless the labels' own tokens say it


def split_as_the_model_does(model: Model, labels: list[Label]) -> list[Label]:
    """The "words" tokenizer makes a token of a punctuation mark, though no space comes before it."""
    if model.tokenizer != "words" or model._vocabulary.holds_ids:
        return labels
    marks = {each.text for each in labels if len(each.text) == 1 and len(model.tokenize(f"a{each.text}")) == 2}
    marks -= set("'’-")  # these are most often inside a word
    return [label._replace(stands_alone=True) if label.text in marks else label for label in labels]


def units_for(model: Model, labels: Sequence[Label]) -> Units:
    vocabulary, logprobs = model._vocabulary, unigram_logprobs(model)
    spell = partial(_spell, _lower)
    if model.tokenizer == "chars" and not vocabulary.holds_ids:
        choices = ([model._indices(case(label.text))[0] for case in _CASES] for label in labels)
        tokens = [min(each, key=lambda words: words.count(vocabulary.unk)) for each in choices]
        _require(any(word != vocabulary.unk for each in tokens for word in each))
        return Units(spell, tokens=tokens, space=vocabulary.find(" "))

    if (words := _words_of_labels(model, labels, logprobs)) is not None:
        separators = [i for i, label in enumerate(labels) if label.starts_word and not label.text]
        space = next((i for i in separators if labels[i].name != WORD_START), None)
        scored = [i != space and (label.starts_word or bool(label.text)) for i, label in enumerate(labels)]
        tokens = [[word] * is_scored for word, is_scored in zip(words, scored, strict=True)]
        return Units(spell, tokens=tokens, space=None if space is None else words[space])

    _require(not isinstance(model.tokenizer, Subwords))
    try:
        vocabulary.check()
    except ValueError:
        if not isinstance(vocabulary, HashedVocabulary):
            raise
        case = _likeliest_case(model, labels, logprobs)  # of a KenLM file without its words
        return Units(lambda text: case(text).encode("utf-8", "surrogatepass"))
    texts = [*map(str, vocabulary.tokens(0, vocabulary.size))]
    ranked = np.argsort(logprobs, kind="stable")  # of the words with one spelling, the likeliest stays
    ranked = ranked[~np.isin(ranked, (vocabulary.unk, vocabulary.bos, vocabulary.eos))]
    # Case matters only if both sides tell it, so that wav2vec2's capitals suit a model of lower-case text.
    if _has_both_cases(label.text for label in labels) and _has_both_cases(texts[word] for word in ranked[-1000:]):
        spell = partial(_spell, str)
    spellings = [*map(spell, texts)]
    by_spelling = {spellings[word]: word for word in ranked.tolist()}
    _require(not any(texts[word].startswith(WORD_START) for word in ranked[-10:]))  # other pieces
    alphabet = set(b"".join(spell(label.text) for label in labels))
    _require(any(map(alphabet.issuperset, by_spelling)))
    return Units(spell, Lexicon(by_spelling, logprobs))


def hotword_lexicon(units: Units, hotwords: Sequence[str]) -> Lexicon | None:
    """A prefix's best value is minus the length of its shortest hotword."""
    spellings = [units.spell(word) for phrase in hotwords for word in phrase.split()]
    values = np.array([-len(spelling) for spelling in spellings], np.float32)
    return Lexicon({spelling: i for i, spelling in enumerate(spellings)}, values) if spellings else None


def _words_of_labels(model: Model, labels: Sequence[Label], logprobs: Array) -> list[int] | None:
    """Each label's word index, if the model's tokens are the labels themselves."""
    vocabulary, columns = model._vocabulary, range(len(labels))
    if vocabulary.holds_ids:
        return model._indices(columns)[0]
    # A word model may know many labels, such as "a", but not those that show where words start.
    marked = [i for i in columns if labels[i].name.startswith((WORD_START, CONTINUATION))]
    marked = marked or [i for i in columns if labels[i].starts_word]
    namings = [[label.name for label in labels]]
    if any(label.starts_word and label.text for label in labels):
        namings.append([chr(_NEMO_OFFSET + i) for i in columns])
    for names, least_share in zip(namings, (0.5, 0.9), strict=False):
        words = _find(model, names)
        knows_marks = not marked or any(words[i] != vocabulary.unk for i in marked)
        if knows_marks and _share(model, words, logprobs) > least_share:
            return words
    return None


def _find(model: Model, tokens: Sequence[str | int]) -> list[int]:
    return [model._vocabulary.unk if word is None else word for word in map(model._vocabulary.find, tokens)]


def _share(model: Model, words: list[int], logprobs: Array) -> float:
    """How much of the unigram probability these words have, leaving the markers aside."""
    vocabulary, probabilities = model._vocabulary, 10 ** np.minimum(logprobs, 0, dtype=np.float64)
    probabilities[[vocabulary.unk, vocabulary.bos, vocabulary.eos]] = 0
    return float(probabilities[np.unique(words)].sum() / (probabilities.sum() or 1))


def _likeliest_case(model: Model, labels: Sequence[Label], logprobs: Array) -> Callable[[str], str]:
    return max(_CASES, key=lambda case: _share(model, _find(model, [case(each.text) for each in labels]), logprobs))


def _has_both_cases(texts: Iterable[str]) -> bool:
    letters = "".join(text for text in texts if not text.startswith(("<", "[")))  # not tags, such as [noise]
    return letters not in (letters.lower(), letters.upper())


def _lower(text: str) -> str:
    return text.lower().replace("ς", "σ")  # a label cannot know that it ends a word


def _spell(case: Callable[[str], str], text: str) -> bytes:
    # Decomposed, since labels may be accents or Hangul letters that a word has composed.
    return unicodedata.normalize("NFD", case(text)).encode("utf-8", "surrogatepass")


def _require(is_spelled: bool) -> None:
    if not is_spelled:
        raise ValueError(
            "the labels do not spell the model's tokens; train the model on text that is written as the "
            "transcripts are, or on the acoustic model's own pieces"
        )
