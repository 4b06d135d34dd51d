"""Make a trie of the n-grams that another tool's file lists, and fit its words to a tokenizer."""

from collections.abc import Mapping, Sequence

import numpy as np

from .._counting.building import Built
from .._counting.closing import build_closed
from .._counting.sources import PAYLOAD_CELLS, renumber
from .._runtime.types import Indices, Token
from .._runtime.workspace import Workspace
from .._stores.contents import Contents, silence_bos
from .._stores.trie import Trie
from .._text.block import TextRules
from .._text.characters import normalise
from .._text.vocabulary import MARKERS, TextVocabulary, Vocabulary

UNLISTED_UNK = -100  # the log10 probability of an <unk> that a file lacks, as in KenLM
_UNLISTED = int(np.array([np.nan, 0], np.float32).view(np.uint64)[0])


def assemble(tables: list[Indices], order: int, vocabulary: Vocabulary, workspace: Workspace) -> Built:
    """The trie of tables whose rows are an n-gram's words, logprob and backoff.

    The first of equal rows stands. `tables` is emptied.
    """
    _add_markers(tables, vocabulary)
    built, suffixes = build_closed(tables, order, vocabulary.size, workspace, counted=False, absent=_UNLISTED)
    trie = built.trie
    unlisted = workspace.run(
        lambda depth: np.flatnonzero(np.isnan(trie.logprobs(depth))), range(max(order - 1, 1)), sum(built.ngram_counts)
    )
    trie.logprobs(0)[unlisted[0]] = -np.inf
    # A prefix or suffix that had to be added scores what it would by backing off.
    for depth, nodes in enumerate(unlisted):
        if depth and len(nodes):
            parents = np.searchsorted(trie.first_children(depth - 1), nodes.astype(np.uint32), "right") - 1
            shorter = trie.logprobs(depth - 1)[suffixes[depth][nodes]]
            trie.logprobs(depth)[nodes] = shorter + trie.backoffs(depth - 1)[parents]
    return built


def _add_markers(tables: list[Indices], vocabulary: Vocabulary) -> None:
    """Add <unk> if it is not listed. A sentence marker that is not listed acts as <unk>, as in KenLM."""
    listed = np.concatenate([[], *(table[:, 0] for table in tables if table.shape[1] == 1 + PAYLOAD_CELLS)])
    if vocabulary.unk not in listed:
        weights = np.array([UNLISTED_UNK, 0], np.float32).view(np.uint32)
        tables.insert(0, np.array([[vocabulary.unk, *weights]], np.uint32))
    for marker, column in ((vocabulary.bos, 0), (vocabulary.eos, -1 - PAYLOAD_CELLS)):
        if marker not in listed:
            copies = [table[table[:, column] == vocabulary.unk] for table in tables]
            for copy in copies:
                copy[:, column] = marker
            tables += copies


def with_bos_silenced(contents: Contents) -> Contents:
    """Take from a new model whatever probability its file gave <s>."""
    assert isinstance(contents.store, Trie)
    silence_bos(contents.store, contents.vocabulary.bos)
    return contents


def normalised_vocabulary(tokens: Sequence[Token], rules: TextRules) -> TextVocabulary:
    """Each token as the tokenizer would spell it in a text, unless another token has that spelling."""
    taken = set(tokens)
    if len(taken) < len(tokens):
        raise ValueError("it lists a word twice")
    spellings = []
    for token in map(str, tokens):
        normal = normalise(token, rules.name, False)
        spellings.append(token if normal in taken else normal)
        taken.add(normal)
    return TextVocabulary.from_spellings(each.encode("utf-8", "surrogateescape") for each in spellings)


def in_standard_order(
    vocabulary: TextVocabulary, markers: Mapping[str, str] | None = None
) -> tuple[TextVocabulary, Indices]:
    """The sorted vocabulary, and each word's number in it. Each key of `markers` becomes that marker."""
    others = {vocabulary.find(spelling): marker for spelling, marker in (markers or {}).items()}
    words = vocabulary.standard_order()
    words = words[~np.isin(words, np.array(list(others), np.uint32))]
    standard = vocabulary.select(words)
    numbers = np.empty(vocabulary.size, np.uint32)
    numbers[words] = np.arange(len(words))
    for word, marker in others.items():
        numbers[word] = len(words) - len(MARKERS) + MARKERS.index(marker)
    return standard, numbers


def renumber_tables(tables: Sequence[Indices], numbers: Indices, workspace: Workspace) -> None:
    workspace.run(
        lambda table: renumber(table, table.shape[1] - PAYLOAD_CELLS, numbers, table),
        tables,
        sum(table.size for table in tables),
    )
