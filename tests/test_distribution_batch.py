"""`distribution_batch` against `distribution`, which shares none of its code for writing rows."""

import pickle

import numpy as np
import pytest
from conftest import as_lines, random_corpus

from ngramc import Model

LINES = as_lines(random_corpus(3, 300, 60))
CONTEXTS = [(), ["<s>"], ["never", "seen"], *(line.split()[:n] for line in LINES[:15] for n in (1, 2, 4))]


def assert_agrees(model, contexts):
    expected = np.array([model.distribution(context) for context in contexts])
    for _ in range(2):  # the second time reads cached tables
        rows = model.distribution_batch(contexts)
        assert rows.dtype == np.float32
        np.testing.assert_allclose(rows, expected, rtol=1e-5)
        np.testing.assert_allclose(10.0 ** model.distribution_batch(contexts, log=True), expected, rtol=1e-5)


@pytest.mark.parametrize("order", [1, 2, 4])
@pytest.mark.parametrize("smoothing", ["modified-kneser-ney", "witten-bell", "stupid-backoff", "add-k", "mle"])
def test_rows_are_the_distributions(smoothing, order):
    assert_agrees(Model.train(LINES, order, smoothing=smoothing, min_count=8), CONTEXTS)


def test_compact_and_id_models(tmp_path):
    Model.train(LINES).save(tmp_path / "model.ngc", compact=True)
    assert_agrees(Model.load(tmp_path / "model.ngc"), CONTEXTS)
    assert_agrees(Model.train([[1, 5, 9, 5], [5, 1]] * 3), ["", [5], ["<s>", 1], np.array([9, 5]), [7]])


def test_states_are_contexts():
    model = Model.train(LINES)
    state = model.advance(model.start(), "w1")[1]
    rows = model.distribution_batch([state, pickle.loads(pickle.dumps(state)), "<s> w1"])
    assert (rows == rows[2]).all()
    with pytest.raises(ValueError, match="another model"):
        Model.train(LINES[:9]).distribution_batch([state])


def test_threads_give_the_same_rows():
    model = Model.train([[0, 1, 2, 60_000], [2, 1, 0]] * 3)
    contexts = [[i % 3, i % 2] for i in range(80)]
    rows = model.distribution_batch(contexts, threads=3)
    assert (rows == model.distribution_batch(contexts, threads=1)).all()
    np.testing.assert_allclose(rows[-1], model.distribution(contexts[-1]), rtol=1e-5)


def test_no_contexts_and_one_context():
    model = Model.train(LINES)
    assert model.distribution_batch([]).shape == (0, len(model.vocab))
    with pytest.raises(TypeError, match="list of contexts"):
        model.distribution_batch("w1 w2")
