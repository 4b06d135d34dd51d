"""Bring a table's markers to ngramc's convention: <s> once at the start, and </s> once at the end."""

import numpy as np

from .._runtime.types import Indices
from .._text.characters import normalise
from .._text.markers import OTHER_SPELLINGS
from .._text.vocabulary import MARKERS, TextVocabulary, Vocabulary
from .sources import PAYLOAD_CELLS, renumber
from .vocabulary import restricted


def with_markers_respelled(vocabulary: Vocabulary, stream: Indices, lowercase: bool) -> Vocabulary:
    """Renumber another toolkit's markers in the stream. A table that uses ngramc's own keeps those as words."""
    if not isinstance(vocabulary, TextVocabulary):
        return vocabulary
    meanings: dict[int, int] = {}
    for name, marker in zip(MARKERS, (vocabulary.unk, vocabulary.bos, vocabulary.eos), strict=True):
        spelled = (vocabulary.find(normalise(each, "ascii", lowercase)) for each in OTHER_SPELLINGS[name])
        if (found := [word for word in spelled if word is not None]) and marker not in stream:
            meanings |= dict.fromkeys(found, marker)
    if not meanings:
        return vocabulary
    words = np.arange(vocabulary.size, dtype=np.uint32)
    respelled, mapping = restricted(vocabulary, ~np.isin(words, list(meanings)))
    mapping[list(meanings)] = mapping[list(meanings.values())]
    renumber(stream, 1, mapping, stream)
    return respelled


def with_single_markers(tables: list[Indices], vocabulary: Vocabulary) -> list[Indices]:
    """The tables, one for each length, without the repeated markers with which nltk and IRSTLM pad.

    "<s> <s> a" occurs as often as "<s> a", and stands for it if no bigrams are listed. N-grams that
    reach into the next sentence are dropped.
    """
    bos, eos = vocabulary.bos, vocabulary.eos
    lengths = [table.shape[1] - PAYLOAD_CELLS for table in tables]
    if not any(_has_misplaced_marker(table[:, :-PAYLOAD_CELLS], bos, eos).any() for table in tables):
        return tables
    unpadded = []
    for table, length, shorter in zip(tables, lengths, [0, *lengths], strict=False):
        words = table[:, :length]
        opening = np.logical_and.accumulate(words == bos, axis=1).sum(axis=1)
        closing = np.logical_and.accumulate(words[:, ::-1] == eos, axis=1).sum(axis=1)
        # A whole short sentence is listed once for each way to share the padding between its ends.
        wanted = (opening < length) & (closing < length) & ((opening == 0) | (closing < 2))
        wanted &= ~((words[:, :-1] == eos) & (words[:, 1:] == bos)).any(axis=1)
        starts, stops = np.maximum(opening - 1, 0), length - np.maximum(closing - 1, 0)
        wanted &= stops - starts > shorter
        for start, stop in np.unique(np.column_stack([starts, stops])[wanted], axis=0).tolist():
            rows = table[wanted & (starts == start) & (stops == stop)]
            if (misplaced := _has_misplaced_marker(rows[:, start:stop], bos, eos)).any():
                ngram = tuple(map(vocabulary.token, rows[misplaced][0, :length].tolist()))
                raise ValueError(
                    f"in {ngram!r}, <s> is not first or </s> is not last; "
                    "count with markers at the ends, as ngramc.ngrams(tokens, n, pad=True) does"
                )
            unpadded.append(np.hstack([rows[:, start:stop], rows[:, length:]]))
    return unpadded


def _has_misplaced_marker(words: Indices, bos: int, eos: int) -> Indices:
    misplaced: Indices = (words[:, 1:] == bos).any(axis=1) | (words[:, :-1] == eos).any(axis=1)
    return misplaced
