"""Whole new sentences in the manner of a text: draw from its model until one is fit to read."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from typing import Any, NamedTuple

from .._estimating.mixture_weights import checked_weights
from .._generation.options import checked_seed
from .._runtime.checks import whole_number
from .._runtime.errors import Message, Option
from .._runtime.types import Corpus, FilePath
from .._text.abbreviations import abbreviations_of
from .._text.characters import UNSPACED, normalise
from .._text.corpus import EmptyCorpusError, refuse_table
from .._text.files import line_chunks, name_of
from .._text.layouts import guess_layout, sentences_of
from .._text.mistakes import check_format
from .._text.sentences import SENTENCE_END
from ..model import Model
from ..smoothing import AbsoluteDiscounting
from . import _json_files
from ._copying import CopyFinder
from ._pairing import closing, lacks_opening_dash, left_open
from ._words import unfinished_sentence

_SMOOTHING = AbsoluteDiscounting(0.01)  # all but unsmoothed; mixing needs a backoff model
_MOST_FAILURES = 10_000  # draws in a row, before giving up
_BATCH = 4
_PAUSES = ",;:.!?"
_STAND_INS = 16  # words drawn, to choose one for an unknown word of the prompt
_DRAWS_BEFORE_CLOSING = 100  # then the writer itself closes what the prompt opened
_LONGEST = 1000  # characters after the prompt, if the caller sets no limit

# Words keep their punctuation, which gives longer contexts and exact spacing. In Chinese and Japanese, each
# character starts a word, marked as having no space before it.
_JOINER = "\u2060"
_UNSPACED = re.compile(f"[{UNSPACED}]")
_UNSPACED_START = re.compile(rf"(?=[{UNSPACED}])(?<=\S)(?=\w)")
_FIRST_LETTER = re.compile(r"\W*(\w)")


class _Author(NamedTuple):
    """One source text, and its share of a mixture."""

    sentences: list[str]
    order: int
    weight: float


class _Prompt(NamedTuple):
    text: str  # with the space, if any, that follows it
    context: list[str]
    opened: str


class Writer:
    """Writes whole sentences that end properly, pair their quotes and brackets, and do not copy the source."""

    def __init__(self, authors: Sequence[_Author]) -> None:
        if not isinstance(authors, list) or not authors or not all(isinstance(each, _Author) for each in authors):
            raise TypeError("a writer comes from Writer.train(corpus), Writer.mix(writers) or Writer.load(path)")
        self._authors = authors
        models, self._needs_stop = [], True
        for author in authors:
            sentences, has_stops = _well_formed(author.sentences)
            self._needs_stop &= has_stops
            text = _as_words("\n".join(sentences))
            order = author.order + (2 * text.count(_JOINER) > text.count(" "))  # a character is less than a word
            models.append(Model.train(iter(text.split("\n")), order, smoothing=_SMOOTHING))
        self._model = Model.mix(models, [author.weight for author in authors]) if models[1:] else models[0]
        self._source = CopyFinder(" ".join(sentence for author in authors for sentence in author.sentences))

    @classmethod
    def train(cls, corpus: Corpus, order: int = 3, *, encoding: str = "utf-8", language: str = "en") -> "Writer":
        """From sentences, or from files or whole texts: a book, a paragraph a line or a sentence a line.

        Each word follows from the `order` - 1 before it; a Chinese or Japanese character, from `order`.
        `language` is as for `prose`.
        """
        order = whole_number("order", order, 2)
        text = normalise("\n".join(filter(None, _read(corpus, encoding, language))), "whitespace", False)
        if not text:
            raise EmptyCorpusError.of("the corpus")
        return cls([_Author(text.split("\n"), order, 1.0)])

    @classmethod
    def mix(cls, writers: Iterable["Writer"], weights: Iterable[float] | None = None) -> "Writer":
        """A blend of writers, which each have a say in every word: by `weights`, or equally."""
        writers = list(writers)
        if not writers or not all(isinstance(writer, Writer) for writer in writers):
            raise TypeError("mix takes a list of writers, such as [Writer.train(a), Writer.train(b)]")
        shares = checked_weights([1] * len(writers) if weights is None else weights, len(writers))
        pairs = [(writer, share) for writer, share in zip(writers, shares, strict=True) if share]
        return cls([each._replace(weight=each.weight * share) for writer, share in pairs for each in writer._authors])

    def sentence(self, prompt: str = "", *, max_chars: int | None = None, seed: int | None = None) -> str:
        """A new sentence that starts with `prompt`, and has at most `max_chars` characters in all.

        Raises ValueError if the text gives none.
        """
        return next(self._write(prompt, max_chars, seed))

    def sentences(
        self, n: int, prompt: str = "", *, max_chars: int | None = None, seed: int | None = None
    ) -> list[str]:
        """`n` different sentences, as `sentence` writes them."""
        return list(islice(self._write(prompt, max_chars, seed), whole_number("n", n, 0)))

    def _write(self, typed: str, max_chars: int | None, seed: int | None) -> Iterator[str]:
        prompt, seed = self._read_prompt(typed), checked_seed(seed)
        limit = len(prompt.text) + _LONGEST if max_chars is None else whole_number("max_chars", max_chars, 1)
        most_words = min(limit, len(prompt.text) + 100 * _LONGEST)
        given = len(_as_words(prompt.text).split()) if typed else 0
        written: set[str] = set()
        failures = too_long = copies = 0
        for rest in self._draws(prompt, most_words, seed):
            if failures == _MOST_FAILURES:
                break
            failures += 1
            text = _joined(prompt, rest) if prompt.text else rest.replace(" " + _JOINER, "")
            if len(text) > limit:
                too_long += 1
            elif self._source.is_copy(" ".join(_as_words(text).split()) if given else rest, given) or text in written:
                copies += 1
            elif rest and (whole := self._finished(text, prompt, failures > _DRAWS_BEFORE_CLOSING)):
                if len(whole) > limit or whole in written:
                    continue
                written.add(whole)
                yield whole
                failures = too_long = copies = 0
        raise ValueError(_nothing_new(len(written), typed, max_chars, too_long, copies))

    def _finished(self, text: str, prompt: _Prompt, may_close: bool) -> str | None:
        """The text, if it is well formed. With `may_close`, marks that the prompt opened are closed at its end."""
        if (self._needs_stop and not SENTENCE_END.search(text[-8:])) or (not prompt.text and lacks_opening_dash(text)):
            return None
        opened = left_open(text, len(prompt.text), prompt.opened)
        if opened is None or (opened and not (may_close and prompt.opened.startswith(opened))):
            return None
        return text + closing(opened) if opened else text

    def _draws(self, prompt: _Prompt, most_words: int, seed: int) -> Iterator[Any]:
        """Samples with `seen_only`, without end. The model's sampler is called directly, since most are rejected."""
        model, context = self._model, prompt.context
        sampler = model._sampler(most_words, 0, 1.0, None, None, True)
        for first in count(0, _BATCH):
            if context[-1:] == ["<unk>"]:
                yield from sampler.sample(model, self._stand_in(prompt, seed ^ first), True, seed, first, 1)
            else:
                yield from sampler.sample(model, context, True, seed, first, _BATCH)

    def _stand_in(self, prompt: _Prompt, seed: int) -> list[str]:
        """The context, with a word that could stand there in place of its unknown last one.

        An unknown word is usually a noun or a name. So is a word that often comes before a comma or a stop.
        """
        model, before, typed = self._model, prompt.context[:-1], prompt.text.split()[-1]
        marks = typed[len(typed.rstrip(_PAUSES)) :]

        def likeness(word: str) -> tuple[bool, float]:
            ending = sum(model.prob(word + mark) for mark in ",." if word + mark in model)
            return word.istitle() != typed.islower() and ending > 0, ending / (ending + model.prob(word))

        drawn = model.sample_batch(_STAND_INS, before, max_tokens=1, seen_only=True, seed=seed, threads=1)
        words = [word for each in drawn if (word := str(each).rstrip(_PAUSES)) and word + marks in model]
        return [*before, max(words, key=likeness) + marks] if words else prompt.context

    def _read_prompt(self, prompt: str) -> _Prompt:
        if not isinstance(prompt, str):
            raise TypeError(f"a prompt is a str, not {prompt!r}; for several sentences, use sentences(n)")
        if not prompt.strip():
            return _Prompt("", [], "")
        # A last quote that stands alone opens a quotation, as it would if a word followed.
        opened = left_open(prompt + "x" * (prompt[-2:-1] in " :："), strict=False) or ""
        words = _as_words(unfinished_sentence(prompt, abbreviations_of("en"))).split()
        context = [self._known_form(word) for word in words[-self._model.order :]]
        if opened and prompt.endswith(opened[-1]):
            return _Prompt(prompt, context if _JOINER in "".join(context[-1:]) else [], opened)
        if context[-2:] == ["<unk>", "<unk>"]:
            context = ["<unk>"]
        is_closed_up = prompt[-1].isspace() or re.search(rf"[{UNSPACED}]\W*$", prompt[-8:])
        return _Prompt(prompt if is_closed_up else prompt + " ", context, opened)

    def _known_form(self, word: str) -> str:
        """The word as the source has it: with or without its opening marks, in any case."""
        bare = re.sub(r"^[\W_]+", "", word)
        forms = (word, bare, _JOINER + bare, bare.lower(), bare.capitalize(), '"' + bare, "“" + bare)
        return next((form for form in forms if form and form in self._model), "<unk>")

    def save(self, path: FilePath) -> None:
        """Save atomically, as JSON. It holds the text, which the test against copying needs."""
        _json_files.save(path, "Writer", authors=[each._asdict() for each in self._authors])

    @classmethod
    def load(cls, path: FilePath) -> "Writer":
        """Open what `save` wrote."""
        with _json_files.loading(path, "Writer") as saved:
            return cls([_Author(**author) for author in saved["authors"]])

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self._authors,)

    def __repr__(self) -> str:
        return f"<ngramc.tasks.Writer sentences={sum(len(author.sentences) for author in self._authors):,}>"


def is_saved_writer(path: str) -> bool:
    return _json_files.is_saved(path, "Writer")


def _read(corpus: Any, encoding: str, language: str) -> Iterator[str]:
    known = abbreviations_of(language)
    refuse_table(corpus)
    is_file = isinstance(corpus, str | os.PathLike) or hasattr(corpus, "read")
    for item in [corpus] if is_file else corpus:
        if is_file or isinstance(item, os.PathLike):
            text = "".join(chunk for _, chunk in line_chunks(item, encoding))
            try:
                check_format(text[:100_000], name_of(item))
            except ValueError:  # its remedies are those of Model.train
                raise ValueError(f"{name_of(item)} holds JSON or an ARPA model; a writer needs plain text") from None
        elif isinstance(item, str):
            text = item.strip()
        else:
            raise TypeError(f"a writer learns from files, or from sentences that are each a str, not from {item!r:.60}")
        if isinstance(item, str) and not is_file and "\n" not in text:
            yield " ".join(text.split())
        else:
            yield from sentences_of([text], guess_layout(text), known)


def _well_formed(sentences: list[str]) -> tuple[list[str], bool]:
    """The sentences without headings and fragments, and whether they end in a stop, as names and verse may not."""
    ended = [sentence for sentence in sentences if SENTENCE_END.search(sentence[-8:])]
    if 2 * len(ended) <= len(sentences):
        return sentences, False
    begun = [each for each in ended if (first := _FIRST_LETTER.match(each)) and not first[1].islower()]
    return begun if 2 * len(begun) > len(ended) else ended, True


def _as_words(text: str) -> str:
    return f" {_JOINER}".join(_UNSPACED_START.split(text)) if _UNSPACED.search(text) else text


def _joined(prompt: _Prompt, rest: str) -> str:
    return prompt.text + rest.replace(" " + _JOINER, "").removeprefix(_JOINER)


def _nothing_new(written: int, prompt: str, max_chars: int | None, too_long: int, copies: int) -> Message:
    found = f"only {written:,} new sentence{'s' * (written > 1)}" if written else "no new sentence"
    found += f" after {prompt!r}" if prompt else ""
    if max_chars and too_long > copies:
        return Message(f"found {found} within {max_chars} characters; raise ", Option("max_chars"))
    remedy = Message("give it more text, or train with ", Option("order", 2))
    return Message(f"the text is too small: it gives {found}; ", remedy, ", or change the prompt" * bool(prompt))
