"""The vocabulary, and limiting it with vocab, min_count, max_vocab and prune."""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import chain

import pytest
from conftest import CORPUS_C, assert_matches_reference, assert_same_model, random_corpus
from reference import ESTIMATORS, MARKERS, Reference

from ngramc import Model
from ngramc.smoothing import JelinekMercer

CORPUS = random_corpus(0, words=25)
QUERIES = [*random_corpus(1, sentences=8, words=30), ["never", "seen", "w0"]]
FREQUENCIES = Counter(chain(*CORPUS))


def test_vocab_is_a_sorted_sequence_with_the_markers_last():
    words = ["!", "Z", "a", "ab", "b", "é", "я", "\uffee", "🙂"]
    vocab = Model.train([words[::-1]]).vocab
    assert isinstance(vocab, Sequence)
    assert list(vocab) == [*words, *MARKERS]
    assert [vocab.index(token) for token in vocab] == list(range(len(vocab)))
    assert (vocab[0], vocab[-1], list(vocab[1:3])) == ("!", "</s>", ["Z", "a"])
    assert "<unk>" in vocab
    assert "zz" not in vocab
    with pytest.raises(ValueError, match="zz"):
        vocab.index("zz")
    for index in (len(vocab), -len(vocab) - 1):
        with pytest.raises(IndexError):
            vocab[index]


def test_membership(model_c):
    assert all(token in model_c for token in ("cat", "<s>", "</s>"))
    assert not any(token in model_c for token in ("<unk>", "Cat", "ca", "cats", "", "the cat"))


def test_similar_words_are_never_confused():
    """Words of every length that differ in one byte, wherever it is."""
    words = ["a" * n for n in range(1, 70)]
    words += [word[:i] + "b" + word[i + 1 :] for word in words for i in range(len(word))]
    known, unknown = words[::2], words[1::2]
    model = Model.train([" ".join(known)], order=1)
    assert list(model.vocab[:-3]) == sorted(known)
    assert not any(row.oov for row in model.token_scores(" ".join(known)))
    assert all(row.oov for row in model.token_scores(" ".join(unknown), eos=False))


def test_no_unknown_word_passes_for_one_of_many_known():
    model = Model.train([" ".join(f"long-prefix-{i}" for i in range(200_000))], order=1)
    assert len(model.vocab) == 200_003
    others = " ".join(f"long-prefix-{i}" for i in range(200_000, 400_000))
    assert model.evaluate([others]).oov == 200_000


@pytest.mark.parametrize("name", ESTIMATORS)
def test_closed_vocabulary_equals_the_reference(name):
    vocab = ["w0", "w2", "w3", "w7", "never", "seen"]
    smoothing = JelinekMercer(0.5) if name == "jelinek-mercer" else name
    model = Model.train(CORPUS, smoothing=smoothing, vocab=vocab)
    reference = Reference(CORPUS, 3, name, vocab=vocab, weights=[0.5] * 3)
    assert_matches_reference(model, reference, QUERIES)
    assert "never" in model
    assert "w1" not in model
    assert (model.prob("never") > 0) == (name != "mle")


@pytest.mark.parametrize(
    "vocab",
    [{"cat", "the"}, ("the", "cat", "the"), iter(["cat", "the"]), [*MARKERS, "the", "cat"]],
    ids=["set", "repeats", "iterator", "markers"],
)
def test_forms_of_closed_vocabulary(vocab):
    expected = Model.train(["the cat <unk>", "the <unk> <unk>", "the cat <unk>", "<unk> " * 3])
    assert_same_model(Model.train(CORPUS_C, vocab=vocab), expected)


def test_vocab_of_one_model_closes_another(model_c):
    assert list(Model.train(["the fox"], vocab=model_c.vocab).vocab) == list(model_c.vocab)


def test_listed_words_are_normalised_like_the_text():
    model = Model.train(["Café the"], vocab=["CAFE\u0301"], lowercase=True)
    assert list(model.vocab) == ["café", *MARKERS]
    assert model.count("café") == 1


def test_one_string_is_not_a_vocabulary():
    with pytest.raises(TypeError, match="vocab"):
        Model.train(CORPUS_C, vocab="the cat")


@pytest.mark.parametrize("min_count", [1, 2, 5, 10_000])
def test_rare_words_are_counted_as_unknown(min_count):
    vocab = [word for word, count in FREQUENCIES.items() if count >= min_count]
    model = Model.train(CORPUS, min_count=min_count)
    assert_matches_reference(model, Reference(CORPUS, vocab=vocab), QUERIES)
    assert model.count("<unk>") == sum(c for c in FREQUENCIES.values() if c < min_count)


@pytest.mark.parametrize("size", [1, 5, 17, 1000])
def test_max_vocab_keeps_the_commonest_words_whatever_the_line_order(size):
    model = Model.train(CORPUS, max_vocab=size)
    kept = model.vocab[:-3]
    assert sorted(FREQUENCIES[word] for word in kept) == sorted(FREQUENCIES.values())[-size:]
    assert_matches_reference(model, Reference(CORPUS, vocab=kept), QUERIES)
    assert_same_model(Model.train(CORPUS[::-1], max_vocab=size), model)


def test_min_count_and_max_vocab_both_apply():
    corpus = ["a a a a b b b c c d <unk> <unk> <unk> <unk> <unk>"]
    assert list(Model.train(corpus, min_count=2, max_vocab=2).vocab[:-3]) == ["a", "b"]
    assert list(Model.train(corpus, min_count=4, max_vocab=2).vocab[:-3]) == ["a"]


def test_pruned_word_scores_as_unknown():
    model = Model.train(CORPUS_C, prune=(1,))
    assert "a" not in model
    assert model.score("a dog") == model.score("zz dog")


def test_pruning_nothing_keeps_the_model_and_its_counts(model_c):
    model = Model.train(CORPUS_C, prune=(0, 0, 0))
    assert_same_model(model, model_c)
    assert model.count("the cat") == 2


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("min_count", -1),
        ("max_vocab", -1),
        ("prune", (0, 2, 1)),
        ("prune", (-1, 0)),
        ("prune", (0, 1, 1, 1)),
    ],
)
def test_bad_limit_is_named(option, value):
    with pytest.raises(ValueError, match=option):
        Model.train(CORPUS_C, 3, **{option: value})


def test_words_are_sorted_by_their_bytes():
    rng = random.Random(0)
    words = {"".join(rng.choices("ab\x01é猫", k=rng.randint(1, 9))) for _ in range(20_000)}
    words |= {"x" * 50_000 + ending for ending in ("", "a", "b")} | {"y" * length for length in range(1, 300)}
    assert Model.train([list(words)], 1, tokenizer="ascii").vocab[:-3] == sorted(words, key=str.encode)
