"""Open a KenLM probing file, to be scored where it lies."""

from .._stores.contents import Contents
from .._stores.probing import HashedVocabulary, Probing
from .._text.block import TextRules
from .._text.vocabulary import Vocabulary
from . import assembling
from .kenlm_file import KenlmFile, bucket_count

_KEY = 8  # bytes
_WEIGHT = 4


def read(file: KenlmFile, rules: TextRules) -> Contents:
    if not 1 <= file.multiplier < 2**32:
        raise ValueError("its header has an impossible bucket multiplier")

    def buckets(count: int) -> int:
        return bucket_count(count, file.multiplier)

    unigram_count, *middle_counts, top_count = file.counts
    weights = _WEIGHT * (3 if file.has_rest_costs else 2)
    version, stored = file.take(8).view("<u4").tolist()
    if version != 0 or stored > unigram_count + 1:
        raise ValueError("its vocabulary does not match its header")
    word_table = file.take_rows(buckets(unigram_count), _KEY + 4)
    unigrams = file.take_rows(unigram_count + 1, weights)
    tables = [file.take_rows(buckets(count), _KEY + weights) for count in middle_counts]
    tables.append(file.take_rows(buckets(top_count), _KEY + _WEIGHT))
    text = file.take_words(stored)

    vocabulary: Vocabulary = HashedVocabulary(word_table, stored, text)
    if text is not None and rules.name not in ("ascii", file.tokenizer):
        # The tokenizer normalises text, and the file's hashes are of words that may not be normal.
        vocabulary = assembling.normalised_vocabulary(vocabulary.tokens(0, vocabulary.size), rules)
    contents = Contents(Probing(unigrams[:stored], tables), vocabulary, rules, file.counts)
    contents.cache["image"] = file.image
    return contents
