"""Files that KenLM's programs made, and the texts they were made from. See models/kenlm/README.md."""

import functools
import random
import tarfile
from pathlib import Path

from arpa_files import QUERIES
from conftest import CORPUS_C, as_lines, random_corpus

FOLDER = Path(__file__).parent / "models" / "kenlm"

LAYOUTS = [
    "probing",
    "-p 2.21 probing",
    "-v probing",
    "trie",
    "-v trie",
    "-q 8 -b 8 trie",
    "-q 5 -b 3 trie",
    "-a 64 trie",
    "-a 2 trie",
    "-q 10 -b 7 -a 22 trie",
]


def phrase_lines(count):
    """Lines of recurring phrases, so that long n-grams repeat as they do in prose. Words vary in length and script."""
    rng = random.Random(0)
    syllables = ["a", "to", "in", "Re", "ver", "stand", "ing", "é", "ми", "猫", "'s", ",", "7"]
    words = ["".join(rng.choices(syllables, k=rng.randint(1, 2 + rank // 100))) for rank in range(700)]
    weights = [1 / (rank + 1) for rank in range(len(words))]
    phrases = [" ".join(rng.choices(words, weights, k=rng.randint(1, 5))) for _ in words]
    return [" ".join(rng.choices(phrases, weights, k=rng.randint(1, 3))) for _ in range(count)]


PHRASES = phrase_lines(600)

# lmplz estimates discounts from the raw counts of the last word to appear, so "finis" occurs once.
TEXTS = {
    "phrases": [*PHRASES[:300], "finis"],
    "zipf": [*as_lines(random_corpus(1, sentences=300, words=300)), "finis"],
    "upper-unk": [*PHRASES[:150], "w0 <UNK> w1"],
    "cats": CORPUS_C,
    "cats-unk": [*CORPUS_C, "the <unk> cat"],
}

# Every kind of space, blank lines, and bytes that are not UTF-8.
RAW_TEXT = "\nd \x85 e \xa0 \u0387 \xb7\n\n \t\r\na\0b\rc\r\nd\ve \fa \x1c\n".encode() + b"\xff a\xc3 d\nfinis\n"

# For --limit_vocab_file. It names one word that no text has.
LIMIT_VOCAB = ["absent", *(f"w{rank}" for rank in range(0, 300, 3)), "w1"]
VOCABULARY_OPTIONS = [
    "-o 3 --vocab_pad 5000",
    "-o 3 --interpolate_unigrams 0",
    "-o 3 --limit_vocab_file words",
    "-o 3 --limit_vocab_file words --prune 1 1 2 --vocab_pad 200",
]

# The corpus of the 4-gram model whose ARPA file, as we write it, was given to build_binary.
EXPORTED = QUERIES[:-2]


def member_name(options):
    return options.replace("-", "").replace(" ", "_")


@functools.cache
def archive(source):
    """The files that were made from one text or ARPA file, by name."""
    with tarfile.open(FOLDER / f"{source}.tar.xz") as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def kenlm_output(source, options, folder):
    """Copy into `folder` what lmplz or build_binary made of `source` with these options."""
    path = folder / f"{source}.{member_name(options)}"
    path.write_bytes(archive(source)[member_name(options)])
    return path
