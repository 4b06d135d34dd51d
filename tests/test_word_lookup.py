"""Joining tokens and finding words take shortcuts that depend on lengths and widths. None may change a result."""

import random

import numpy as np
import pytest

from ngramc import Model

ALPHABETS = ["ab", "aé", "aя", "я中", "a😀"]
SPACES = [character for character in map(chr, range(0x110000)) if character.isspace()]


def words_of_every_length(rng):
    return sorted({"".join(rng.choices(letters, k=size)) for letters in ALPHABETS for size in list(range(1, 41)) * 4})


def test_each_word_is_found_as_itself_and_no_other_is():
    rng = random.Random(0)
    words = words_of_every_length(rng)
    known = set(words[::2])
    model = Model.train([[word] * (1 + row % 7) for row, word in enumerate(sorted(known))], 1, smoothing="laplace")
    rng.shuffle(words)
    scores = model.token_scores(" ".join(words), eos=False)
    assert [each.oov for each in scores] == [word not in known for word in words]
    assert [each.logprob for each in scores] == [model.logprob(word) for word in words]


@pytest.mark.parametrize("kind", [str, np.str_])
def test_tokens_of_mixed_widths_stay_as_given(kind):
    rng = random.Random(1)
    words = words_of_every_length(rng)
    model = Model.train(["a b"], 1, smoothing="laplace")
    for size in list(range(6)) * 200:
        tokens = rng.choices(words, k=size)
        assert model.tokenize(list(map(kind, tokens))) == tokens


def test_every_space_within_a_token_is_refused():
    model = Model.train(["a b"], 1, smoothing="laplace")
    for space in SPACES:
        with pytest.raises(TypeError, match="is not one token"):
            model.score(["a", f"a{space}b", "b"])


def test_a_long_word_keeps_the_hash_that_saved_tables_use():
    def stored_hash(spelling):
        def mix(value, factor):
            return value * factor % 2**64

        mixed = len(spelling)
        for start in range(0, len(spelling) - 8, 8):
            mixed = mix(mixed ^ int.from_bytes(spelling[start : start + 8], "little"), 0x9E3779B97F4A7C15)
            mixed ^= mixed >> 32
        mixed = mix(mixed ^ int.from_bytes(spelling[-8:], "little"), 0xC2B2AE3D27D4EB4F)
        return mix(mixed ^ mixed >> 32, 0x9E3779B97F4A7C15) >> 32

    words = ["abcdefghijklmnopqrstuvwxyz0123456789+-*/="[:size] for size in range(12, 42)]
    table = Model.train([words], 1, smoothing="laplace")._vocabulary.table
    assert set(table[table[:, 2] >> 24 == 0xFF, 1].tolist()) == {stored_hash(word.encode()) for word in words}


# Each word's log10 probability is minus its position. The first of a pair is not in normal form, and the second is.
SPELLINGS = ["</s>", "<s>", "<unk>", "e\u0301", "é", "\u212b", "Å", "A", "a", "Я", "я", "ab", "कि"]


def model_with_two_spellings(path, header="", **options):
    entries = "".join(f"-{number}\t{word}\n" for number, word in enumerate(SPELLINGS, 1))
    path.write_text(f"{header}\\data\\\nngram 1={len(SPELLINGS)}\n\n\\1-grams:\n{entries}\n\\end\\\n", "utf-8")
    return Model.load(path, **options)


@pytest.mark.parametrize(
    ("header", "tokenizer", "respelled"),
    [
        ("", None, []),
        ("", "whitespace", ["e\u0301", "\u212b"]),
        ("", "words", ["e\u0301", "\u212b"]),
        ('# ngramc {"tokenizer": "ascii", "lowercase": true}\n', None, ["A", "Я"]),
    ],
)
@pytest.mark.parametrize("suffix", [".arpa", ".ngc"])
def test_every_call_finds_the_same_one_of_two_spellings(header, tokenizer, respelled, suffix, tmp_path):
    model = model_with_two_spellings(tmp_path / "model.arpa", header, tokenizer=tokenizer)
    if suffix == ".ngc":
        model.save(tmp_path / "model.ngc")
        model = Model.load(tmp_path / "model.ngc")
    state = model.start()
    for number, word in enumerate(SPELLINGS, 1):
        if word == "<s>" or word == "</s>" or (model.lowercase and word in "\u212bÅ"):
            continue
        expected = -number - (word in respelled)
        assert model.score(word, eos=False) == model.score([word], eos=False) == model.logprob(word) == expected
        assert model.advance(state, word)[0] == model.advance_batch([state], [word])[0][0] == expected


def test_a_model_of_characters_refuses_a_longer_token_that_its_file_lists(tmp_path):
    model = model_with_two_spellings(tmp_path / "model.arpa", tokenizer="chars")
    state = model.start()
    assert model.advance(state, "\u212b")[0] == model.score("\u212b", eos=False) == model.logprob("Å")
    with pytest.raises(TypeError, match="is not one token"):
        model.advance(state, "ab")
    with pytest.raises(TypeError, match="is not one token"):
        model.advance_batch([state], ["ab"])
