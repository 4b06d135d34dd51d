"""The vocabulary of a mixture of models."""

from collections.abc import Sequence

import numpy as np

from .._core.stores.trie import NO_SLOT
from .._core.text.lexicon import Lexicon
from .._training.vocabulary import pool, predictable, restricted
from .._types import Words


def united_vocabulary(lexicons: Sequence[Lexicon]) -> tuple[Lexicon, list[Words]]:
    """The words of all, and the mapping from each: NO_SLOT for an id that it does not know."""
    if len({lexicon.holds_ids for lexicon in lexicons}) > 1:
        raise ValueError("some of the models hold text and some hold ids; train them all on the same kind of token")
    for lexicon in lexicons:
        lexicon.check()
    pooled, order, mappings = pool(lexicons)
    known = [predictable(each) | (np.arange(each.size) == each.bos) for each in lexicons]
    chosen = np.zeros(len(order), np.bool_)
    for mapping, mask in zip(mappings, known, strict=True):
        chosen[mapping[mask]] = True
    union, renumbering = restricted(pooled, order, chosen)
    return union, [
        np.where(mask, renumbering[mapping], np.uint32(NO_SLOT)) for mapping, mask in zip(mappings, known, strict=True)
    ]
