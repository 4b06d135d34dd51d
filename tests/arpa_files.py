"""ARPA files for tests of importing, and a plain reader and scorer to check against."""

import random

import pytest
from conftest import as_lines, random_corpus

MODEL_A = """\\data\\
ngram 1=5
ngram 2=3

\\1-grams:
-1.0\t<unk>\t0
-99\t<s>\t-0.3
-0.6\t</s>\t0
-0.5\ta\t-0.2
-0.5\tb\t-0.1

\\2-grams:
-0.2\t<s> a
-0.3\ta b
-0.25\tb </s>

\\end\\
"""

QUERIES = ["", *as_lines(random_corpus(0, 40, 30, 12) + random_corpus(1, 60, 8) + random_corpus(2, 2, 40, 900))]


def random_arpa(seed, order, *, with_contexts=True, with_unk=True, lines=QUERIES):
    """Random weights on the n-grams of `lines`, less a few. Many n-grams lack a suffix, or a backoff."""
    rng = random.Random(seed)
    words = [f"w{rank}" for rank in range(25)] + ["<s>", "</s>"] + ["<unk>"] * with_unk
    levels = [{(word,) for word in words}]
    sentences = [["<s>", *(word if word in words else "<unk>" for word in line.split()), "</s>"] for line in lines]
    for n in range(2, order + 1):
        seen = sorted({tuple(each[i : i + n]) for each in sentences for i in range(len(each) - n + 1)})
        seen = [ngram for ngram in seen if rng.random() < 0.85 and (with_unk or "<unk>" not in ngram)]
        levels.append({ngram for ngram in seen if ngram[:-1] in levels[-1] or not with_contexts})
    rows = ["\\data\\", *(f"ngram {n}={len(level)}" for n, level in enumerate(levels, 1))]
    for n, level in enumerate(levels, 1):
        rows += ["", f"\\{n}-grams:"]
        for ngram in rng.sample(sorted(level), len(level)):
            backoff = f"\t{rng.uniform(-1, 0.1):.6f}" if n < order and rng.random() < 0.7 else ""
            rows.append(f"{rng.uniform(-4, -0.6):.7f}\t{' '.join(ngram)}{backoff}")
    return "\n".join([*rows, "", "\\end\\", ""])


def read_entries(text):
    """Each n-gram's logprob and backoff."""
    entries, n = {("<unk>",): (-100, 0)}, 0
    for line in text.rpartition("\\data\\")[2].replace("<UNK>", "<unk>").splitlines():
        if line.startswith("\\"):
            n += 1
        elif n and line.strip():
            logprob, *fields = line.split()
            entries[tuple(fields[:n])] = min(float(logprob), 0), float(fields[n]) if fields[n:] else 0
    return entries


def reference_score(entries, order, line):
    words = ["<s>", *(word if (word,) in entries else "<unk>" for word in line.split()), "</s>"]
    total = 0
    for end in range(2, len(words) + 1):
        ngram = tuple(words[max(end - order, 0) : end])
        while ngram not in entries:
            total += entries.get(ngram[:-1], (0, 0))[1]
            ngram = ngram[1:]
        total += entries[ngram][0]
    return total


def assert_scores_alike(model, peer, lines):
    """The same log probabilities, match lengths and OOV flags as a model of the kenlm module gives."""
    ours = model.token_scores_batch(lines)
    logprobs, lengths, oovs = zip(*(row for line in lines for row in peer.full_scores(line)), strict=True)
    assert ours.logprob == pytest.approx(logprobs, abs=1e-5, rel=0)
    assert (tuple(ours.length), tuple(ours.oov)) == (lengths, oovs)
