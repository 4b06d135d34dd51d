"""Choose among the hypotheses of a recogniser or a translator."""

import math
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import TypeVar

import numpy as np

from .._dense.protocol import LanguageModel, require_model
from .._runtime.checks import finite_number
from .._runtime.types import Floats, Sentence

Candidate = TypeVar("Candidate", bound=Sentence)


def rank(
    model: LanguageModel,
    candidates: Iterable[Candidate] | Mapping[Candidate, float],
    scores: Iterable[float] | None = None,
    *,
    weight: float = 1.0,
    token_bonus: float = 0.0,
    bos: bool = True,
    eos: bool = True,
) -> list[tuple[Candidate, float]]:
    """Each candidate sentence with its total, best first. Ties keep their order.

    The total is the candidate's own log10 score, if `scores` or a mapping gives one, plus `weight` times the
    model's, plus `token_bonus` for each token, which offsets the model's liking for short sentences.
    """
    require_model(model, "rank")
    if finite_number("weight", weight) < 0:
        raise ValueError(f"weight must be 0 or more, not {weight!r}")
    token_bonus = finite_number("token_bonus", token_bonus)
    if isinstance(candidates, Mapping):
        if scores is not None:
            raise TypeError("a mapping of candidates holds their scores; leave scores= out")
        scores, candidates = candidates.values(), list(candidates)
    elif isinstance(candidates, Iterator):
        candidates = list(candidates)
    logprobs = model.score_batch(candidates, bos, eos)  # it refuses wrong shapes, which list() would hide
    sentences = list(candidates)
    totals = weight * logprobs if weight else np.zeros(len(sentences))
    if scores is not None:
        totals += _own_scores(scores, len(sentences))
    if token_bonus:
        totals += token_bonus * np.diff(model.token_scores_batch(sentences, bos, eos=False).offsets)
    return [(sentences[place], float(totals[place])) for place in np.argsort(-totals, kind="stable")]


def _own_scores(scores: Iterable[float], candidates: int) -> Floats:
    if isinstance(scores, str | bytes | Mapping | Set):
        raise TypeError("scores is a list; pass a mapping from candidates to scores as the candidates")
    values = np.fromiter(scores, np.float64)
    if len(values) != candidates:
        raise ValueError(f"there are {candidates} candidates but {len(values)} scores; pass one for each")
    if not (values < math.inf).all():
        raise ValueError("a score is NaN or +inf; pass log10 scores, with -inf for what is impossible")
    return values
