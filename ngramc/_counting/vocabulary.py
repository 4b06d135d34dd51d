"""Choose a model's vocabulary from those of the buffers."""

import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from .._runtime.errors import Message, Option, Wording
from .._runtime.types import Array, Indices, Token
from .._runtime.workspace import Workspace
from .._stores.trie import NO_SLOT
from .._text.block import Block, TextRules
from .._text.encoder import LITERAL, Encoder
from .._text.vocabulary import MARKERS, UPPER_UNK, IdVocabulary, TextVocabulary, Vocabulary, VocabularyBuilder
from .options import VocabularyLimits
from .sources import tally_first_words
from .token_buffers import TokenBuffer


def choose_vocabulary(
    buffers: Sequence[TokenBuffer], limits: VocabularyLimits, rules: TextRules, workspace: Workspace
) -> tuple[Vocabulary, list[Indices]]:
    """The vocabulary, and for each buffer the mapping from its numbers."""
    vocabularies = [buffer.vocabulary for buffer in buffers]
    return limited_vocabulary(vocabularies, map(frequencies_in, buffers), limits, rules, workspace)


def limited_vocabulary(
    vocabularies: Sequence[Vocabulary],
    frequencies: Iterable[Array],
    limits: VocabularyLimits,
    rules: TextRules,
    workspace: Workspace,
) -> tuple[Vocabulary, list[Indices]]:
    """The vocabularies' words within the limits, and each one's mapping. `frequencies` is read only if needed."""
    workspace.expect_words(max(vocabulary.size for vocabulary in vocabularies))
    allowed: Iterable[Indices]
    if limits.listed is None:
        pooled, order, mappings = pool(vocabularies, workspace)
        allowed = (mapping[predictable(vocabulary)] for vocabulary, mapping in zip(vocabularies, mappings, strict=True))
    else:
        listed_vocabulary, listed = _read_listed(limits.listed, rules, vocabularies[0].holds_ids)
        pooled, order, (*mappings, listed_mapping) = pool([*vocabularies, listed_vocabulary], workspace)
        allowed = [listed_mapping[listed]]
    workspace.expect_words(len(order))

    chosen = np.zeros(len(order), np.bool_)
    for words in allowed:
        chosen[words] = True
    if pooled is not None and (upper_unk := pooled.find(UPPER_UNK)) is not None:
        chosen[upper_unk], pooled.unk_spelling = False, UPPER_UNK
    if limits.needs_frequencies:
        totals = np.zeros(len(order), np.int64)
        for mapping, counts in zip(mappings, frequencies, strict=True):
            totals[mapping[: len(counts)]] += counts.astype(np.int64)  # pooling may have added words since
        _keep_frequent(chosen, totals, order, limits)
    if isinstance(pooled, VocabularyBuilder):
        pooled.drop_table()  # before the chosen words get their own
    vocabulary, renumbering = restricted(pooled, order, chosen)
    renumbering[renumbering == NO_SLOT] = vocabulary.unk
    return vocabulary, [renumbering[mapping] for mapping in mappings]


def pool(
    vocabularies: Sequence[Vocabulary], workspace: Workspace | None = None
) -> tuple[TextVocabulary | None, Indices, list[Indices]]:
    """The words of all (None for ids), their numbers in the standard order, and each vocabulary's mapping."""
    if vocabularies[0].holds_ids:
        size = max(vocabulary.size for vocabulary in vocabularies)
        return None, np.arange(size, dtype=np.uint32), [_id_mapping(vocabulary, size) for vocabulary in vocabularies]
    builders = [each for each in vocabularies if isinstance(each, VocabularyBuilder)]
    if workspace is not None and len(builders) == len(vocabularies):
        pooled, mappings = builders[0], _merged_in_pairs(builders, workspace)
    else:
        pooled = VocabularyBuilder(workspace.allocate if workspace else np.empty)
        mappings = [pooled.add(vocabulary) for vocabulary in vocabularies]
    return pooled, pooled.standard_order(), mappings


def _merged_in_pairs(builders: Sequence[VocabularyBuilder], workspace: Workspace) -> list[Indices]:
    """Add all the builders to the first, in parallel rounds. Those that take in others grow too."""
    rounds, step = [], 1
    while step < len(builders):
        pairs = [(index - step, index) for index in range(step, len(builders), 2 * step)]
        size = sum(builders[given].size for _, given in pairs)
        rounds.append((pairs, workspace.run(lambda pair: builders[pair[0]].add(builders[pair[1]]), pairs, size)))
        step *= 2
    mappings = {0: np.arange(builders[0].size, dtype=np.uint32)}
    for pairs, results in reversed(rounds):
        mappings |= {
            given: mappings[taker].take(numbers) for (taker, given), numbers in zip(pairs, results, strict=True)
        }
    return [mappings[index] for index in range(len(builders))]


def restricted(words: TextVocabulary | None, order: Indices, chosen: Array) -> tuple[Vocabulary, Indices]:
    """The chosen words and the markers, in `order`, and the mapping to them: NO_SLOT for the others."""
    chosen[order[-len(MARKERS) :]] = True
    kept = order[chosen[order]]
    mapping = np.full(len(order), NO_SLOT, np.uint32)
    if words is None:
        mapping[kept] = kept
        return IdVocabulary(chosen[: -len(MARKERS)].astype(np.uint8)), mapping
    mapping[kept] = np.arange(len(kept))
    return words.select(kept), mapping


def predictable(vocabulary: Vocabulary) -> Array:
    """Which words have probability."""
    mask = np.ones(vocabulary.size, np.bool_)
    if isinstance(vocabulary, IdVocabulary):
        mask[: vocabulary.unk] = vocabulary.known
    mask[vocabulary.bos] = False
    return mask


def _id_mapping(vocabulary: Vocabulary, size: int) -> Indices:
    markers = [vocabulary.unk, vocabulary.bos, vocabulary.eos]
    mapping = np.empty(vocabulary.size, np.uint32)
    mapping[np.delete(np.arange(vocabulary.size), markers)] = np.arange(vocabulary.size - len(markers))
    mapping[markers] = range(size - len(markers), size)
    return mapping


def _read_listed(tokens: Sequence[Token], rules: TextRules, holds_ids: bool) -> tuple[Vocabulary, Indices]:
    block, vocabulary = Block(rules, None, holds_ids), TokenBuffer(holds_ids).vocabulary
    block.fill(iter([tokens]), 0)
    return vocabulary, Encoder(vocabulary).encode(block, LITERAL)[1:]


def frequencies_in(buffer: TokenBuffer) -> Array:
    frequencies = np.zeros(buffer.vocabulary.size, np.int64)
    tallies, tallied = np.zeros(len(frequencies), np.uint32), 0
    for stream in buffer.streams:
        tally_first_words(stream, tallies)
        tallied += len(stream)
        if tallied >= 2**31 or stream is buffer.streams[-1]:
            frequencies += tallies
            tallies[:], tallied = 0, 0
    return frequencies


def _keep_frequent(chosen: Array, frequencies: Array, order: Indices, limits: VocabularyLimits) -> None:
    words = order[: -len(MARKERS)]
    if limits.min_count > 1:
        chosen &= frequencies >= limits.min_count
    candidates = words[chosen[words]]
    if limits.max_size is not None:
        chosen[candidates[np.argsort(-frequencies[candidates], kind="stable")[limits.max_size :]]] = False


# The vocabulary of a mixture of models.


def united_vocabulary(vocabularies: Sequence[Vocabulary]) -> tuple[Vocabulary, list[Indices]]:
    """The words of all, and the mapping from each: NO_SLOT for an id that it does not know."""
    if len({vocabulary.holds_ids for vocabulary in vocabularies}) > 1:
        raise ValueError("some of the models hold text and some hold ids; train them all on the same kind of token")
    for vocabulary in vocabularies:
        vocabulary.check()
    pooled, order, mappings = pool(vocabularies)
    known = [predictable(each) | (np.arange(each.size) == each.bos) for each in vocabularies]
    chosen = np.zeros(len(order), np.bool_)
    for mapping, mask in zip(mappings, known, strict=True):
        chosen[mapping[mask]] = True
    union, renumbering = restricted(pooled, order, chosen)
    return union, [
        np.where(mask, renumbering[mapping], np.uint32(NO_SLOT)) for mapping, mask in zip(mappings, known, strict=True)
    ]


def common_rules(models: Sequence[tuple[TextRules, Vocabulary]]) -> TextRules:
    """How a mixture of models splits text, so that it finds the words of all."""
    first, vocabulary = models[0]
    if vocabulary.holds_ids:
        return first
    tokenizers = {rules.exact for rules, _ in models}
    if tokenizers == {"words", "words-1"}:
        cause = 'some of the models were saved with the first revision of "words", which splits text differently'
        raise ValueError(
            Message(cause, "; train those again, or train the others with ", Option("tokenizer", "words-1"))
        )
    if len(tokenizers) > 1 and tokenizers != {"ascii", "whitespace"}:
        cause = f"the models split text differently, by the tokenizers {sorted(tokenizers, key=str)}"
        remedy = Message("train them with the same one, or pass ", Option("tokenizer="), Wording(" to Model.load"))
        raise ValueError(Message(cause, "; ", remedy, " for an imported model"))
    if len({rules.lowercase for rules, _ in models}) > 1:
        raise ValueError("only some of the models lowercase their text; train them with the same lowercase=")
    if len(tokenizers) == 1:
        return first
    needs_ascii = any(_needs_ascii(vocabulary) for rules, vocabulary in models if rules.tokenizer == "ascii")
    return TextRules("ascii" if needs_ascii else "whitespace", first.lowercase)


def _needs_ascii(vocabulary: Vocabulary) -> bool:
    """Whether the "whitespace" tokenizer would split or respell some word, and so never find it."""
    tokens = vocabulary.tokens(0, vocabulary.size)
    return unicodedata.normalize("NFC", " ".join(map(str, tokens))).split() != tokens
