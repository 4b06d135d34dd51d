"""Model.merge gives the model of the joined corpora, byte for byte."""

import pickle

import pytest
from conftest import CORPUS_C, random_corpus

from ngramc import Model
from ngramc.smoothing import AddK, KneserNey

PARTS = [random_corpus(seed, sentences=300, words=words) for seed, words in enumerate([10, 80, 40])]
IDS = [[[int(token[1:]) for token in sentence] for sentence in part] for part in PARTS]
SMOOTHINGS = ["modified-kneser-ney", "witten-bell", "good-turing", "jelinek-mercer", "mle", AddK(0.2), KneserNey(0.6)]


def assert_merges_exactly(parts, **options):
    merged = Model.merge(Model.train(part, **options) for part in parts)
    whole = Model.train([sentence for part in parts for sentence in part], **options)
    assert pickle.dumps(merged) == pickle.dumps(whole)


@pytest.mark.parametrize("order", [1, 2, 5])
@pytest.mark.parametrize("smoothing", SMOOTHINGS, ids=str)
def test_merge_is_the_model_of_the_joined_corpora(smoothing, order):
    assert_merges_exactly(PARTS, order=order, smoothing=smoothing)


@pytest.mark.parametrize(
    ("parts", "options"),
    [
        (PARTS[:1], {}),
        (PARTS * 20, {}),
        (PARTS, {"vocab": ["w1", "w3", "w70", "never"]}),
        (IDS, {}),
        (IDS, {"vocab": [1, 3, 20]}),
        ([["Ab c", "<unk> é"], ["É ab"]], {"tokenizer": "chars", "lowercase": True}),
    ],
    ids=["one", "many", "closed", "ids", "closed ids", "chars"],
)
def test_merge_keeps_every_kind_of_vocabulary(parts, options):
    assert_merges_exactly(parts, **options)


def test_new_text_is_added_to_a_saved_model_in_place(tmp_path):
    old = Model.train(PARTS[0], output=tmp_path / "model.ngc")
    before = old.score("w0 w1")
    Model.merge([old, Model.train(PARTS[1], smoothing="mle")], output=tmp_path / "model.ngc")
    Model.train(PARTS[0] + PARTS[1]).save(tmp_path / "whole.ngc")
    assert (tmp_path / "model.ngc").read_bytes() == (tmp_path / "whole.ngc").read_bytes()
    assert old.score("w0 w1") == before


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ({}, {"prune": (0, 1)}, "model 2 has none.*prune"),
        ({"min_count": 2}, {}, "model 1.*min_count"),
        ({}, {"max_vocab": 3}, "model 2.*max_vocab"),
        ({}, {"order": 2}, "order: 3 and 2"),
        ({}, {"tokenizer": "words"}, "tokenizer"),
        ({}, {"lowercase": True}, "lowercase"),
        ({}, {"vocab": ["cat"]}, "open and closed"),
        ({"vocab": ["ab", "c"]}, {"vocab": ["a", "bc"]}, "closed vocabularies"),
    ],
)
def test_parts_that_cannot_add_up_are_refused(first, second, cause):
    with pytest.raises(ValueError, match=cause):
        Model.merge([Model.train(CORPUS_C, **first), Model.train(CORPUS_C, **second)])


def test_ids_and_text_do_not_merge():
    with pytest.raises(ValueError, match="text and ids"):
        Model.merge([Model.train(PARTS[0]), Model.train(IDS[0])])


def test_too_many_ngrams_are_refused(monkeypatch):
    parts = [Model.train(random_corpus(seed, sentences=500, words=300)) for seed in (0, 1)]
    monkeypatch.setattr("ngramc._counting.building.NODE_LIMIT", 1000)
    with pytest.raises(ValueError, match=r"too many 2-grams.*4 billion.*prune"):
        Model.merge(parts)


def test_counts_do_not_wrap_around():
    with pytest.raises(ValueError, match=r"2\*\*63"):
        Model.merge([Model.from_counts({"a": 2**62})] * 4)
