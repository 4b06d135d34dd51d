"""From an acoustic model's output to text. This file checks what callers pass, and _search.pyx does the work."""

import math
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from .._runtime.checks import finite_number, whole_number
from .._runtime.types import Array
from .._runtime.workers import Workers
from ..model import Model
from ._fusion import Alphabet
from ._labels import read_labels
from ._search import Search
from ._tuning import best_weights
from ._units import hotword_lexicon, split_as_the_model_does, units_for

_WIDEST_BEAM = 100_000
_LARGEST_WEIGHT = 1e6
_FRAMES_A_TASK = 1500
_WORK_A_CALL = 1 << 18  # frames times beam width; Ctrl-C is heard between calls


class Beam(NamedTuple):
    """One transcript."""

    text: str
    words: list[tuple[str, int, int]]  # each with its first frame, and the frame after its last
    score: float  # what transcripts are ranked by
    acoustic_score: float  # the natural log probability of the alignments that the search kept
    model_score: float  # log10, as `Model.score` gives it


@dataclass(frozen=True)
class Options:
    alpha: float
    beta: float
    unk_score_offset: float
    hotword_weight: float
    token_min_logp: float
    beam_prune_logp: float

    def __post_init__(self) -> None:
        for field in fields(self):
            name, value = field.name, getattr(self, field.name)
            if name.endswith("_logp"):
                if value != -math.inf and finite_number(name, value) > 0:
                    raise ValueError(f"{name} is a log probability, so it must be 0 or less, not {value!r}")
            elif abs(finite_number(name, value)) > _LARGEST_WEIGHT:
                raise ValueError(f"{name} must be between -1e6 and 1e6, not {value!r}")


class CTCDecoder:
    """Beam search over a CTC model's output, guided by a language model. Threads can share it.

    `labels` names the columns of that output. The options have the meanings that they have in pyctcdecode.
    """

    def __init__(
        self,
        model: Model,
        labels: Iterable[str] | Mapping[str, int],
        *,
        alpha: float = 0.5,
        beta: float = 1.5,
        blank: str | int | None = None,
        separator: str | int | None = None,
        unk_score_offset: float = -10.0,
        hotword_weight: float = 10.0,
        token_min_logp: float = -5.0,
        beam_prune_logp: float = -10.0,
    ) -> None:
        if not isinstance(model, Model):
            raise TypeError(f"CTCDecoder takes a Model, then the labels, not a {type(model).__name__}; see Model.load")
        self._options = Options(alpha, beta, unk_score_offset, hotword_weight, token_min_logp, beam_prune_logp)
        self._model, self._labels = model, split_as_the_model_does(model, read_labels(labels, blank, separator))
        self._prepare()

    def _prepare(self) -> None:
        self._model._check_file()
        self._units = units_for(self._model, self._labels)
        self._alphabet = Alphabet(self._model, self._labels, self._units)
        self._model._check_file()

    @property
    def alpha(self) -> float:
        """The weight of the model's natural log probability."""
        return self._options.alpha

    @property
    def beta(self) -> float:
        """The bonus for each word."""
        return self._options.beta

    def decode(self, logprobs: Any, *, beam_width: int = 100, hotwords: Iterable[str] = ()) -> str:
        """The best transcript of a frames × labels array or tensor of log probabilities or logits."""
        return self.decode_beams(logprobs, 1, beam_width=beam_width, hotwords=hotwords)[0].text

    def decode_beams(
        self, logprobs: Any, k: int = 10, *, beam_width: int = 100, hotwords: Iterable[str] = ()
    ) -> list[Beam]:
        """Up to `k` transcripts, best first, with their scores and the frames of their words."""
        stream = self.stream(k, beam_width=beam_width, hotwords=hotwords)
        stream.feed(logprobs)
        return stream.beams()

    def decode_batch(
        self,
        batch: Any,
        lengths: Iterable[int] | None = None,
        *,
        beam_width: int = 100,
        hotwords: Iterable[str] = (),
        threads: int | None = None,
    ) -> list[str]:
        """The best transcript of each array in a list, or of each row of a padded batch with `lengths` in frames."""
        new_stream, utterances = self._streams(1, beam_width, hotwords), self._utterances(batch, lengths)
        with Workers(threads) as workers:

            def decode(index: int) -> str:
                stream = new_stream()
                try:
                    stream._feed(utterances[index], workers.stop_flag)
                except ValueError as error:
                    raise ValueError(f"the utterance at index {index}: {error}") from None
                return stream.beams()[0].text

            # Handing a short utterance to a thread takes about as long as decoding it, so a task has several.
            frames = sum(map(len, utterances))
            size = max(min(_FRAMES_A_TASK * len(utterances) // (frames + 1), len(utterances) // workers.threads), 1)
            tasks = [range(len(utterances))[first : first + size] for first in range(0, len(utterances), size)]
            return [text for texts in workers.run(lambda task: [*map(decode, task)], tasks) for text in texts]

    def stream(self, k: int = 1, *, beam_width: int = 100, hotwords: Iterable[str] = ()) -> "CTCStream":
        """A search that takes its frames in chunks, and ends with what `decode_beams` gives for them all."""
        return self._streams(k, beam_width, hotwords)()

    def tuned(
        self, emissions: Any, references: Iterable[str], *, beam_width: int = 100, threads: int | None = None
    ) -> "CTCDecoder":
        """A decoder with the `alpha` and `beta` that make the fewest word errors on some transcribed utterances."""
        utterances, references = self._utterances(emissions, None), _texts("references", references)
        if len(references) != len(utterances) or not utterances:
            raise ValueError(f"tuning needs one reference an utterance, not {len(references)} for {len(utterances)}")

        def transcripts(alpha: float, beta: float) -> list[str]:
            return self._weighted(alpha, beta).decode_batch(utterances, beam_width=beam_width, threads=threads)

        return self._weighted(*best_weights(transcripts, references, self.alpha, self.beta))

    def __getstate__(self) -> tuple[object, ...]:
        return self._model, self._labels, self._options

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._model, self._labels, self._options = state
        self._prepare()

    def __repr__(self) -> str:
        unit = "word" if self._units.tokens is None else "label"
        return f"<ngramc.CTCDecoder labels={len(self._labels)} alpha={self.alpha:g} beta={self.beta:g} scores={unit}s>"

    def _weighted(self, alpha: float, beta: float) -> "CTCDecoder":
        other = object.__new__(type(self))
        vars(other).update(vars(self), _options=replace(self._options, alpha=alpha, beta=beta))
        return other

    def _streams(self, k: int, beam_width: int, hotwords: Iterable[str]) -> Callable[[], "CTCStream"]:
        width = whole_number("beam_width", beam_width, 1, _WIDEST_BEAM)
        k = min(whole_number("k", k, 1), width)
        lexicon = hotword_lexicon(self._units, _texts("hotwords", hotwords))
        return lambda: CTCStream(self, Search(self._alphabet, self._options, lexicon, width, k), k, width)

    def _utterances(self, batch: Any, lengths: Iterable[int] | None) -> list[Array]:
        if getattr(batch, "ndim", None) == 2:
            raise ValueError(
                f"a batch has the shape (utterances, frames, labels), not {tuple(batch.shape)}; use decode"
            )
        utterances = [self._frames(each) for each in batch]
        if lengths is None:
            return utterances
        lengths = _array(lengths).tolist() if hasattr(lengths, "shape") else list(lengths)
        if len(lengths) != len(utterances):
            raise ValueError(f"there are {len(lengths)} lengths for {len(utterances)} utterances")
        return [
            frames[: whole_number("each length, in frames,", length, 0, len(frames))]
            for frames, length in zip(utterances, lengths, strict=True)
        ]

    def _frames(self, logprobs: Any) -> Array:
        frames, size = _array(logprobs), len(self._labels)
        if frames.dtype.kind != "f":
            raise TypeError(f"emissions are floating-point log probabilities or logits, not {frames.dtype}")
        if frames.ndim != 2:
            remedy = "; use decode_batch, or take one row" if frames.ndim == 3 else ""
            raise ValueError(f"emissions have the shape (frames, labels), not {frames.shape}{remedy}")
        if frames.shape[1] != size:
            remedy = "list the labels in the order of the columns"
            if frames.shape[1] == size - 1 and not self._labels[-1].name:
                remedy = "none was taken for the blank, so name it with blank="
            elif frames.shape[0] == size:
                remedy = "transpose them to (frames, labels)"
            raise ValueError(f"the emissions have {frames.shape[1]} columns for {size} labels with the blank; {remedy}")
        return frames


class CTCStream:
    """The search through one utterance that arrives in chunks. It comes from `CTCDecoder.stream`."""

    def __init__(self, decoder: CTCDecoder, search: Search, k: int, width: int) -> None:
        self._decoder, self._search, self._k, self._lock = decoder, search, k, threading.Lock()
        self._frames_a_call = _WORK_A_CALL // max(width, 64)

    def feed(self, logprobs: Any) -> None:
        """Take the next frames."""
        self._feed(self._decoder._frames(logprobs), b"\0")

    def partial(self) -> str:
        """The best text so far, whose last word may be unfinished. Later frames can change it."""
        return self._results(1, False)[0].text

    def beams(self) -> list[Beam]:
        """The best transcripts if the utterance ends here."""
        return self._results(self._k, True)

    def _feed(self, frames: Array, stop_flag: bytes | bytearray) -> None:
        with self._lock:
            for start in range(0, len(frames), self._frames_a_call):
                if stop_flag[0]:
                    return
                self._search.feed(_as_logits(frames[start : start + self._frames_a_call]))

    def _results(self, k: int, is_over: bool) -> list[Beam]:
        with self._lock:
            results = self._search.results(k, is_over)
        self._decoder._model._check_file()
        return [Beam(*each) for each in results]


def _array(values: Any) -> Array:
    if hasattr(values, "detach"):  # a tensor, perhaps of a type that NumPy lacks
        values = values.detach().cpu()
        values = (values.float() if values.is_floating_point() else values).numpy()
    return np.asarray(values)


def _as_logits(frames: Array) -> Array:
    frames = np.ascontiguousarray(frames, np.float32)
    # Probabilities, taken for logits, would give nonsense without an error.
    if frames[0, 0] >= 0 and frames[0].min() >= 0 and abs(frames[0].sum() - 1) < 0.01:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(frames)
    return frames


def _texts(name: str, texts: Iterable[str] | None) -> Sequence[str]:
    listed = [] if texts is None else list(texts)
    if isinstance(texts, str | Mapping) or not all(isinstance(text, str) for text in listed):
        raise TypeError(f"{name} must be a list of str")
    return listed
