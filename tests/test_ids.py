"""Models of integer ids behave as models of the same tokens written as words."""

import math
import pickle

import numpy as np
import pytest
from conftest import assert_same_model, assert_sums_to_one, random_corpus
from reference import ESTIMATORS, MARKERS, Reference

from ngramc import Model
from ngramc.smoothing import JelinekMercer

WORDS = random_corpus(0, words=8)
QUERIES = random_corpus(1, sentences=10, words=12)


def as_ids(sentences):
    return [[int(word[1:]) for word in sentence] for sentence in sentences]


IDS = as_ids(WORDS)


@pytest.fixture(scope="module")
def model():
    return Model.train(IDS)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_id_model_equals_the_reference(name):
    model = Model.train(IDS, smoothing=JelinekMercer(0.5) if name == "jelinek-mercer" else name)
    reference = Reference(WORDS, 3, name, weights=[0.5] * 3)
    expected = [reference.score(sentence) for sentence in QUERIES]
    assert model.ngram_counts == reference.ngram_counts
    assert [model.score(ids) for ids in as_ids(QUERIES)] == pytest.approx(expected)
    assert model.score_batch(as_ids(QUERIES)).tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    "convert",
    [
        tuple,
        *(lambda ids, t=t: np.array(ids, t) for t in ("i1", "u1", "u2", "i4", "u4", "i8", ">i4")),
        lambda ids: list(np.array(ids)),
        lambda ids: np.repeat(ids, 2)[::2],
        lambda ids: np.array(ids[::-1])[::-1],
        lambda ids: np.frombuffer(np.array(ids, "u8").tobytes(), "u8"),
    ],
)
def test_forms_of_id_sentence(convert, model):
    sentences = [convert(ids) for ids in IDS]
    assert_same_model(Model.train(iter(sentences)), model)
    assert model.score(sentences[0]) == model.score(IDS[0])
    assert model.prob(np.int64(1), sentences[0]) == model.prob(1, IDS[0])
    assert model.score_batch(sentences).tolist() == model.score_batch(IDS).tolist()
    assert model.evaluate(sentences) == model.evaluate(IDS)


@pytest.mark.parametrize("layout", ["C", "F"])
def test_matrix_is_a_batch_of_its_rows(layout, model):
    matrix = np.array(np.random.default_rng(0).integers(0, 10, (30, 6)), order=layout)
    assert_same_model(Model.train(matrix), Model.train(matrix.tolist()))
    assert model.score_batch(matrix).tolist() == [model.score(row) for row in matrix.tolist()]


def test_vocab_holds_every_id_up_to_the_largest():
    model = Model.train([[5, 2], [2]])
    assert list(model.vocab) == [0, 1, 2, 3, 4, 5, *MARKERS]
    assert [model.vocab.index(token) for token in model.vocab] == list(range(9))
    assert 5 in model
    assert 6 not in model
    assert_sums_to_one(model, [(), [5], [3], [99], ["<s>"], ["<s>", 5]])


@pytest.mark.parametrize("beyond", [8, 9, 10, 11, 2**24 - 1])
def test_id_past_the_vocabulary_is_unknown_and_never_a_marker(beyond, model):
    assert model.prob(beyond, [0]) == model.prob("<unk>", [0])
    assert model.prob(0, [beyond]) == model.prob(0, ["<unk>"])
    rows = model.token_scores([beyond, 0, beyond])
    assert [(row.token, row.oov) for row in rows] == [
        (beyond, True),
        (0, False),
        (beyond, True),
        ("</s>", False),
    ]


def test_counts_and_states_speak_ids():
    model = Model.train([[1, 0, 1], [1, 0]])
    assert model.count([1, 0]) == 2
    assert dict(model.ngrams(3))["<s>", 1, 0] == 2
    logprob, state = model.advance(model.start(), 1)
    assert logprob == model.logprob(1, ["<s>"])
    assert model.advance(state, "</s>")[0] == pytest.approx(model.logprob("</s>", ["<s>", 1]))


def test_empty_sentence_of_ids(model):
    assert_same_model(Model.train([[], np.array([], int), *IDS]), model)
    assert model.score([]) == model.score_batch([[], [0]])[0] == model.logprob("</s>", ["<s>"])


@pytest.mark.parametrize(
    "options", [{"vocab": [0, 1, 7]}, {"min_count": 2}, {"max_vocab": 3}, {"prune": (1,)}], ids=str
)
def test_dropped_id_scores_as_unknown(options):
    corpus = [[0, 1, 7], [0, 4, 1, 7], [7, 0]]
    model = Model.train(corpus, **options)
    words = {"vocab": ["0", "1", "7"]} if "vocab" in options else options
    twin = Model.train([[*map(str, ids)] for ids in corpus], **words)
    assert list(model.vocab) == [*range(8), *MARKERS]
    assert 4 not in model
    assert model.score([0, 4, 1]) == model.score([0, 99, 1])
    assert model.token_scores([4])[0].oov
    if "prune" not in options:
        assert model.count([0, "<unk>", 1]) == twin.count("0 <unk> 1") == 1
    for context in ([], [0], [0, 4]):
        known = [token for token in model.vocab if token in model]
        total = sum(model.prob(token, context) for token in [*known, "<unk>"])
        assert total == pytest.approx(1, abs=1e-5)


def test_listed_ids_that_were_never_seen_get_probability():
    model = Model.train([[0, 1]], vocab=range(50))
    assert len(model.vocab) == 53
    assert 49 in model
    assert math.isfinite(model.logprob(49))
    assert_sums_to_one(model, [(), [0], [49]])


def test_id_model_survives_saving_and_pickling(model, tmp_path):
    model.save(tmp_path / "model.ngc")
    for clone in (Model.load(tmp_path / "model.ngc"), pickle.loads(pickle.dumps(model))):
        assert_same_model(clone, model)
        assert clone.score(IDS[0]) == model.score(IDS[0])


@pytest.mark.parametrize("bad", [-1, -100, 2**24, 2**32 + 1, 2**63 + 1, 2**70])
def test_id_out_of_range_is_refused_in_training(bad):
    for sentence in ([0, bad], np.array([bad])):
        with pytest.raises(ValueError, match=r"\bids?\b"):
            Model.train([sentence])


@pytest.mark.parametrize("bad", [-1, -100, 2**32 + 1, 2**63 + 1])
def test_id_out_of_range_never_wraps_around_in_a_query(bad, model):
    for sentence in ([bad], np.array([bad])):
        try:
            score = model.score(sentence)
        except ValueError:
            continue
        assert score == model.score([99])


@pytest.mark.parametrize("sentence", ["0 1", ["0", "1"], [0.0, 1.0], np.array([0.5]), [[0], [1]], np.eye(2, dtype=int)])
def test_id_model_refuses_anything_but_ids(sentence, model):
    with pytest.raises(TypeError):
        model.score(sentence)
    with pytest.raises(TypeError):
        model.score_batch([[0], sentence])
    with pytest.raises(TypeError):
        Model.train([[0], sentence])


@pytest.mark.parametrize("flat", [[0, 1, 2], np.arange(3)], ids=["list", "array"])
def test_one_sentence_of_ids_is_no_batch_or_corpus(flat, model):
    for call in (model.score_batch, model.evaluate, Model.train):
        with pytest.raises(TypeError):
            call(flat)


def test_id_model_refuses_a_text_file(model, tmp_path):
    (tmp_path / "ids.txt").write_text("0 1\n")
    with pytest.raises(TypeError):
        model.evaluate(tmp_path / "ids.txt")
